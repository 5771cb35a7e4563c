//! One running server: its listeners, links and threads.

use std::net::SocketAddr;
use std::sync::Arc;

use super::heartbeat::Heartbeat;
use super::{ServeError, metrics};
use crate::config::{Access, MemoryPlan, Settings, SettingsError, Source};
use crate::http::{self, ListenAddress, Listener, Server};
use crate::routes::Router;
use crate::shortener::{Clock, Shortener, StartError, Surroundings, secret};
use crate::store::OpenError;

/// A proxy runs as another user. The socket's directory says who may connect.
const PUBLIC_SOCKET_MODE: u32 = 0o666;
const CONTROL_SOCKET_MODE: u32 = 0o600;

pub struct Instance {
    pub(super) shortener: Arc<Shortener>,
    /// Never empty. The one that most clients can reach is first.
    pub(super) addresses: Vec<ListenAddress>,
    pub(super) metrics_address: Option<SocketAddr>,
    written_listen: ListenAddress,
    public: Server,
    control: Server,
    heartbeat: Heartbeat,
}

impl Instance {
    pub fn start(settings: &Settings, clock: Arc<dyn Clock>) -> Result<Self, ServeError> {
        Self::start_on(Vec::new(), settings, clock, Box::new(|| ()))
    }

    /// Any `passed` listeners take the place of `listen`. `progress` is called while links load.
    pub(super) fn start_on(
        passed: Vec<Listener>,
        written: &Settings,
        clock: Arc<dyn Clock>,
        progress: Box<dyn Fn() + Send>,
    ) -> Result<Self, ServeError> {
        let plan = MemoryPlan::new(written)?;
        http::init_runtime();
        // Bound before the links load, so that early visitors wait and are not refused.
        let listeners = public_listeners(passed, &written.listen)?;
        let addresses: Vec<_> = listeners.iter().map(Listener::address).collect();
        // The address in use decides whether this is a local trial.
        let settings = Settings { listen: addresses[0].clone(), ..written.clone() };
        let metrics_port = settings.metrics_listen.map(metrics::Port::reserve).transpose()?;
        let base_url = settings.base_url_at(&settings.listen);
        let surroundings = Surroundings { base_url, clock, seed: secret(), progress };
        let shortener = Shortener::open(&settings, plan.clone(), surroundings)
            .map_err(|error| explain(error, &plan, &settings))?;
        let control_address = ListenAddress::Unix(settings.control_socket());
        let control_listener = Listener::bind(&control_address, CONTROL_SOCKET_MODE)
            .map_err(|error| ServeError::Control(control_address, error))?;
        let control_router = Arc::new(Router::control(shortener.clone()));
        let public_router = Arc::new(Router::public(shortener.clone()));
        let control =
            Server::start(vec![control_listener], control_router, plan.control_connections)?;
        let public = Server::start(listeners, public_router, plan.connections)?;
        let connections = Box::new(public.connection_gauge());
        let sources = metrics::Sources { shortener: shortener.clone(), connections };
        Ok(Self {
            metrics_address: metrics_port.map(|port| port.serve(sources)).transpose()?,
            heartbeat: Heartbeat::start(shortener.clone())?,
            control,
            public,
            shortener,
            addresses,
            written_listen: written.listen.clone(),
        })
    }

    pub fn address(&self) -> &ListenAddress {
        &self.addresses[0]
    }

    /// Reads the settings again, and takes over those that can change while serving.
    pub fn reload(&self, source: &Source) -> Result<Access, SettingsError> {
        let mut read = source.load()?;
        if read.listen == self.written_listen {
            read.listen = self.address().clone();
        }
        let reloaded = self.shortener.reload(&read);
        for key in reloaded.map_err(|error| SettingsError(error.to_string()))? {
            log::warn!("the change to `{key}` takes effect at the next restart");
        }
        Ok(self.shortener.settings().access())
    }

    /// Finishes the requests that have begun, and saves.
    pub fn stop(self) -> Result<(), ServeError> {
        self.public.stop();
        self.control.stop();
        self.heartbeat.stop();
        self.shortener.close().map_err(ServeError::Save)
    }
}

fn public_listeners(
    mut passed: Vec<Listener>,
    listen: &ListenAddress,
) -> Result<Vec<Listener>, ServeError> {
    if passed.is_empty() {
        let bound = Listener::bind(listen, PUBLIC_SOCKET_MODE);
        return Ok(vec![bound.map_err(|error| ServeError::Listen(listen.clone(), error))?]);
    }
    let is_default = *listen == Settings::default().listen;
    if !is_default && passed.iter().all(|it| it.address() != *listen) {
        log::warn!(
            "`listen = \"{listen}\"` has no effect, since systemd passed the sockets; set \
             ListenStream= with `systemctl edit linklet.socket`"
        );
    }
    passed.sort_by_key(|listener| match listener.address() {
        ListenAddress::Tcp(address) => u8::from(address.ip().is_loopback()),
        ListenAddress::Unix(_) => 2,
    });
    Ok(passed)
}

fn explain(error: StartError, plan: &MemoryPlan, settings: &Settings) -> ServeError {
    match error {
        StartError::Store(OpenError::TooSmall { table_bytes_needed }) => {
            ServeError::TooSmall { mib_needed: plan.mib_needed(settings, table_bytes_needed) }
        }
        other => ServeError::Start(other),
    }
}
