//! Keeps the server within reach of commands, whatever becomes of its data directory.

use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::Arc;

use super::error::ServeError;
use super::spare::Spare;
use crate::http::{Capacity, ListenAddress, Listener, Server};
use crate::routes::{Router, Services};
use crate::shortener::Shortener;

const SOCKET_MODE: u32 = 0o600;

pub struct Control {
    shortener: Arc<Shortener>,
    services: Services,
    capacity: Capacity,
    socket: PathBuf,
    server: Option<Server>,
    is_on_spare: bool,
}

impl Control {
    pub fn start(
        shortener: Arc<Shortener>,
        services: Services,
        capacity: Capacity,
    ) -> Result<Self, ServeError> {
        let socket = shortener.settings().control_socket();
        let mut control =
            Self { shortener, services, capacity, socket, server: None, is_on_spare: false };
        match control.bind_file() {
            Ok(listener) => control.serve(listener)?,
            Err(error)
                if matches!(error.kind(), ErrorKind::AddrInUse | ErrorKind::AlreadyExists) =>
            {
                return Err(ServeError::Control(ListenAddress::Unix(control.socket), error));
            }
            Err(error) => control.move_to_spare(&error),
        }
        Ok(control)
    }

    /// Call it each second. A move waits for the commands that are running, as a stop does.
    pub fn tend(&mut self, is_lost: bool) {
        if is_lost {
            // The path may be another store's by now, so nothing is made there.
            return self.move_to_spare(&io::Error::other("the data directory is lost"));
        }
        // A renamed directory takes its socket along.
        let is_served = !self.is_on_spare && self.server.is_some() && self.socket.exists();
        if is_served || !self.shortener.store().is_in_place() {
            return;
        }
        match self.bind_file().and_then(|listener| self.serve(listener)) {
            Ok(()) => {
                self.is_on_spare = false;
                log::info!("commands use {} again", self.socket.display());
            }
            Err(error) => self.move_to_spare(&error),
        }
    }

    fn bind_file(&self) -> io::Result<Listener> {
        Listener::bind(&ListenAddress::Unix(self.socket.clone()), SOCKET_MODE)
    }

    fn move_to_spare(&mut self, cause: &io::Error) {
        let is_news = !std::mem::replace(&mut self.is_on_spare, true);
        if is_news {
            self.server = None;
        }
        if self.server.is_some() {
            return;
        }
        let listener = Spare::Control.listen(&self.shortener.settings().data_dir);
        let listener = listener.and_then(|listener| Listener::adopt(listener.into()));
        let served = listener.and_then(|listener| self.serve(listener.private()));
        let problem = format!("can't keep the control socket {}: {cause}", self.socket.display());
        match served {
            Ok(()) => log::warn!("{problem}; commands reach this server without it"),
            Err(error) if is_news => log::error!("{problem}; its spare failed too: {error}"),
            Err(_) => {}
        }
    }

    fn serve(&mut self, listener: Listener) -> io::Result<()> {
        // The plan has room for one.
        self.server = None;
        let router = Arc::new(Router::control(self.shortener.clone(), self.services.clone()));
        self.server = Some(Server::start(vec![listener], router, self.capacity)?);
        Ok(())
    }
}
