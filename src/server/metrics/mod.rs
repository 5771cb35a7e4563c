//! The metrics port, on may_minihttp. It shares only the scheduler with the public port.

mod seats;
mod text;

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::os::fd::RawFd;
use std::sync::Arc;

use may_minihttp::{HttpService, HttpServiceFactory, Request, Response};

use super::ServeError;
use seats::{Seat, Seats};
pub use text::Sources;

const PLAIN_TEXT: &str = "Content-Type: text/plain; charset=utf-8";
const PROMETHEUS_TEXT: &str = "Content-Type: text/plain; version=0.0.4; charset=utf-8";

/// A port that is ours alone. may_minihttp's own bind would share one with another server.
pub struct Port(TcpListener);

impl Port {
    pub fn reserve(address: SocketAddr) -> Result<Self, ServeError> {
        TcpListener::bind(address).map(Self).map_err(|error| ServeError::Metrics(address, error))
    }

    /// Serves until the process ends, since may_minihttp can't be stopped.
    pub fn serve(self, sources: Sources) -> Result<SocketAddr, ServeError> {
        let address = self.0.local_addr()?;
        drop(self);
        let factory = Factory { sources: Arc::new(sources), seats: Arc::default() };
        factory.start(address).map_err(|error| ServeError::Metrics(address, error))?;
        Ok(address)
    }
}

struct Factory {
    sources: Arc<Sources>,
    seats: Arc<Seats>,
}

struct Connection {
    sources: Arc<Sources>,
    seat: Seat,
}

impl HttpServiceFactory for Factory {
    type Service = Connection;

    /// May yield, and no connection is accepted meanwhile.
    fn new_service(&self, socket: usize) -> Connection {
        Connection { sources: self.sources.clone(), seat: self.seats.take(socket as RawFd) }
    }
}

impl HttpService for Connection {
    fn call(&mut self, request: Request, response: &mut Response) -> io::Result<()> {
        self.seat.mark_used();
        let path = request.path().split('?').next().unwrap_or_default();
        match (request.method(), path) {
            ("GET" | "HEAD", "/metrics") => {
                response.header(PROMETHEUS_TEXT).body_vec(text::render(&self.sources).into());
            }
            ("GET" | "HEAD", "/healthz") => response.header(PLAIN_TEXT).body("ok\n"),
            ("GET" | "HEAD", _) => {
                response.status_code(404, "Not Found").header(PLAIN_TEXT);
                response.body("this port has only /metrics and /healthz\n");
            }
            _ => {
                response.status_code(405, "Method Not Allowed").header("Allow: GET, HEAD");
            }
        }
        // may_minihttp would send the body, which the client would take for its next answer.
        if request.method() == "HEAD" {
            response.body("");
        }
        Ok(())
    }
}
