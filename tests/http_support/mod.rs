//! A server with a test handler and a clock that can be moved, and a plain client.

#![allow(dead_code, reason = "each test binary uses a part")]

use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use linklet::http::{Capacity, Handler, ListenAddress, Listener, Request, Response, Server};

/// Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Default)]
pub struct Routes {
    pub requests: AtomicUsize,
    /// How many handlers have reached the gate.
    pub held: AtomicUsize,
    pub gate: may::sync::SyncFlag,
}

impl Handler for Routes {
    fn respond(&self, request: &Request<'_>, response: &mut Response<'_>) {
        let earlier_requests = self.requests.fetch_add(1, SeqCst);
        let size = request.query().and_then(|query| query.parse().ok()).unwrap_or(0);
        match request.path() {
            "/echo" => response.body("text/plain", request.body()),
            "/peer" => response.body("text/plain", format!("{:?}", request.peer()).as_bytes()),
            "/bytes" => response.body("text/plain", &pattern(size)),
            "/count" => response.body("text/plain", earlier_requests.to_string().as_bytes()),
            "/redirect" => {
                static LOCATION: [u8; 80 << 10] = [b'x'; 80 << 10];
                response.header_parts("Location", &[b"/", &LOCATION[..size]]).status(302);
                response.header_number("X-Size", size as u64);
            }
            "/split" => _ = response.header("X-Text", request.body()).header("Content-Length", "9"),
            "/status" => response.status(size as u16).body("text/plain", b"body"),
            path @ ("/stream" | "/abort" | "/panic") => {
                let mut body = response.stream("text/plain");
                let _ = pattern(size).chunks(999).try_for_each(|part| body.write_all(part));
                assert!(path != "/panic", "this route panics on purpose");
                if path == "/abort" {
                    response.abort();
                }
            }
            "/hold" => {
                self.held.fetch_add(1, SeqCst);
                self.gate.wait();
                response.body("text/plain", request.body());
            }
            path => response.body("text/plain", path.as_bytes()),
        }
    }
}

pub fn pattern(len: usize) -> Vec<u8> {
    let mut bytes = b"abcdefghijklmnopqrstuvw".repeat(len / 23 + 1);
    bytes.truncate(len);
    bytes
}

pub struct Fixture {
    pub server: Server,
    pub routes: Arc<Routes>,
    pub address: ListenAddress,
    pub skipped_seconds: Arc<AtomicU64>,
}

impl Fixture {
    pub fn new(connections: usize) -> Self {
        let listener = Listener::bind(&"127.0.0.1:0".parse().unwrap(), 0).unwrap();
        Self::on(listener, connections)
    }

    pub fn on(listener: Listener, connections: usize) -> Self {
        let (routes, address) = (Arc::new(Routes::default()), listener.address());
        let skipped_seconds = Arc::new(AtomicU64::new(0));
        let (origin, skipped) = (Instant::now(), Arc::clone(&skipped_seconds));
        let clock = Arc::new(move || origin.elapsed() + Duration::from_secs(skipped.load(SeqCst)));
        let capacity = Capacity { connections, large_requests: 2 };
        let server = Server::start_with_clock(vec![listener], routes.clone(), capacity, clock);
        Self { server: server.unwrap(), routes, address, skipped_seconds }
    }

    pub fn tcp_address(&self) -> SocketAddr {
        let ListenAddress::Tcp(address) = self.address else { panic!("not a TCP server") };
        address
    }

    pub fn connect(&self) -> Client {
        Client::connect(self.tcp_address())
    }

    pub fn send(&self, bytes: impl AsRef<[u8]>) -> Client {
        let mut client = self.connect();
        client.send(bytes);
        client
    }

    /// Returns once the server has dealt with everything sent so far.
    pub fn settle(&self) {
        for _ in 0..2 {
            self.send("GET / HTTP/1.0\r\n\r\n").rest();
        }
    }

    pub fn skip_seconds(&self, seconds: u64) {
        self.skipped_seconds.fetch_add(seconds, SeqCst);
        self.server.tick();
    }
}

pub fn get(path: &str) -> String {
    format!("GET {path} HTTP/1.1\r\nHost: test\r\n\r\n")
}

pub fn post(path: &str, body: &[u8]) -> Vec<u8> {
    let head =
        format!("POST {path} HTTP/1.1\r\nHost: test\r\nContent-Length: {}\r\n\r\n", body.len());
    [head.as_bytes(), body].concat()
}

#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_millis(2));
    }
}

pub struct Client<S = TcpStream>(pub BufReader<S>);

pub struct Answer {
    pub status: u16,
    pub head: String,
    pub body: Vec<u8>,
}

impl Answer {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }

    pub fn error(&self) -> (u16, String) {
        let json: serde_json::Value = serde_json::from_slice(&self.body).unwrap();
        assert!(json["message"].as_str().is_some_and(|message| !message.is_empty()));
        (self.status, json["error"].as_str().unwrap().to_owned())
    }
}

impl Client {
    pub fn connect(address: SocketAddr) -> Self {
        let stream = TcpStream::connect(address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.set_write_timeout(Some(PATIENCE)).unwrap();
        stream.set_nodelay(true).unwrap();
        Self(BufReader::new(stream))
    }
}

impl<S: Read + Write> Client<S> {
    pub fn send(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.0.get_mut().write_all(bytes.as_ref()).unwrap();
        self
    }

    /// Reads a response that has no body.
    pub fn head(&mut self) -> Answer {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            head += &self.line();
        }
        assert!(head.starts_with("HTTP/1.1 "), "{head}");
        Answer { status: head[9..12].parse().unwrap(), head, body: Vec::new() }
    }

    pub fn answer(&mut self) -> Answer {
        let mut answer = self.head();
        if let Some(len) = answer.header("Content-Length") {
            answer.body = self.exactly(len.parse().unwrap());
        } else if answer.header("Transfer-Encoding") == Some("chunked") {
            loop {
                let len = usize::from_str_radix(self.line().trim_end(), 16).unwrap();
                answer.body.extend(self.exactly(len));
                assert_eq!(self.line(), "\r\n");
                if len == 0 {
                    break;
                }
            }
        } else {
            answer.body = self.rest();
        }
        answer
    }

    /// Reads up to a clean close.
    pub fn rest(&mut self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.0.read_to_end(&mut bytes).unwrap();
        bytes
    }

    pub fn is_reset(&mut self) -> bool {
        let ending = self.0.read_to_end(&mut Vec::new());
        ending.is_err_and(|error| error.kind() == ErrorKind::ConnectionReset)
    }

    fn line(&mut self) -> String {
        let mut line = String::new();
        assert!(self.0.read_line(&mut line).unwrap() > 0, "the connection was closed");
        line
    }

    fn exactly(&mut self, len: usize) -> Vec<u8> {
        let mut bytes = vec![0; len];
        self.0.read_exact(&mut bytes).unwrap();
        bytes
    }
}
