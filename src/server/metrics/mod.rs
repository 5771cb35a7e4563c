//! The metrics port, on may_minihttp. It shares only the scheduler with the public port.

mod seats;
mod text;

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::os::fd::RawFd;
use std::sync::Arc;
use std::time::SystemTime;

use may_minihttp::{HttpService, HttpServiceFactory, Request, Response};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::net::{SendFlags, Shutdown, send, shutdown};

use super::ServeError;
use crate::http::{give_way, segments_sent};
use seats::{Seat, Seats};
pub use text::Sources;

const OK: (usize, &str) = (200, "OK");
const NOT_FOUND: (usize, &str) = (404, "Not Found");
const NOT_ALLOWED: (usize, &str) = (405, "Method Not Allowed");
const PLAIN_TEXT: &str = "Content-Type: text/plain; charset=utf-8";
const PROMETHEUS_TEXT: &str = "Content-Type: text/plain; version=0.0.4; charset=utf-8";
/// may_minihttp keeps any number of answers for a client that pipelines, or doesn't read.
const UNSENT_ANSWERS_MAX: usize = 8;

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
    sent_at_last_request: Option<u32>,
    unsent_answers: usize,
}

struct Answer {
    status: (usize, &'static str),
    header: &'static str,
    body: String,
}

impl HttpServiceFactory for Factory {
    type Service = Connection;

    /// May yield, and no connection is accepted meanwhile.
    fn new_service(&self, socket: usize) -> Connection {
        let seat = self.seats.take(socket as RawFd);
        Connection {
            sources: self.sources.clone(),
            seat,
            sent_at_last_request: None,
            unsent_answers: 0,
        }
    }
}

impl HttpService for Connection {
    fn call(&mut self, request: Request, response: &mut Response) -> io::Result<()> {
        give_way();
        let follows_unsent_answer = self.note_request();
        if self.unsent_answers > UNSENT_ANSWERS_MAX {
            // It fails only for a client that has gone. may_minihttp's next write ends the loop.
            let _ = shutdown(self.seat.socket(), Shutdown::Both);
            return Ok(());
        }
        self.seat.mark_used();
        let path = request.path().split('?').next().unwrap_or_default();
        let answer = self.answer(request.method(), path);
        response.status_code(answer.status.0, answer.status.1).header(answer.header);
        if request.method() != "HEAD" {
            response.body_vec(answer.body.into());
        } else if !follows_unsent_answer {
            self.send_head_and_close(&answer);
        }
        Ok(())
    }
}

impl Connection {
    fn answer(&self, method: &str, path: &str) -> Answer {
        let (status, header, body) = match (method, path) {
            ("GET" | "HEAD", "/metrics") => (OK, PROMETHEUS_TEXT, text::render(&self.sources)),
            ("GET" | "HEAD", "/healthz") => (OK, PLAIN_TEXT, "ok\n".into()),
            ("GET" | "HEAD", _) => {
                (NOT_FOUND, PLAIN_TEXT, "this port has only /metrics and /healthz\n".into())
            }
            _ => (NOT_ALLOWED, "Allow: GET, HEAD", String::new()),
        };
        Answer { status, header, body }
    }

    /// True if nothing was sent since the last request, whose answer may_minihttp then still holds.
    fn note_request(&mut self) -> bool {
        let socket = self.seat.socket();
        let sent = segments_sent(socket).unwrap_or(0);
        let is_unsent = self.sent_at_last_request.replace(sent) == Some(sent);
        let is_full =
            poll(&mut [PollFd::new(&socket, PollFlags::OUT)], Some(&Timespec::default())) == Ok(0);
        if is_unsent || is_full {
            self.unsent_answers += 1;
        } else if self.unsent_answers <= UNSENT_ANSWERS_MAX {
            self.unsent_answers = 0;
        }
        is_unsent
    }

    /// may_minihttp gives only the length of a body that it sends. So this head goes past it, and
    /// its own answer then fails on the closed socket.
    fn send_head_and_close(&self, Answer { status: (code, reason), header, body }: &Answer) {
        let head = format!(
            "HTTP/1.1 {code} {reason}\r\nDate: {}\r\nContent-Length: {}\r\n{header}\r\n\
             Connection: close\r\n\r\n",
            httpdate::fmt_http_date(SystemTime::now()),
            body.len(),
        );
        // These fail only for a client that has gone or has stopped reading.
        let _ = send(self.seat.socket(), head.as_bytes(), SendFlags::NOSIGNAL);
        let _ = shutdown(self.seat.socket(), Shutdown::Write);
    }
}
