//! The connection loop with a test handler, on a clock that can be moved.

use std::io::Write;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use ipnet::IpNet;
use linklet::http::{
    Capacity, Claimant, Handler, Line, ListenAddress, Listener, Rank, Request, Response, Server,
    client_address,
};

use super::tls::{Authority, NAME, TlsClient, Trust};
use super::wire::Client;

static PROXIES: LazyLock<[IpNet; 1]> = LazyLock::new(|| ["127.0.0.1/32".parse().unwrap()]);

pub struct Routes {
    pub requests: AtomicUsize,
    /// How many handlers have reached the gate.
    pub held: AtomicUsize,
    pub gate: may::sync::SyncFlag,
    /// Each lets one handler of `/step`, `/heavy` or `/disk` go on.
    pub steps: may::sync::Semphore,
    /// How many requests were refused a turn.
    pub refused: AtomicUsize,
    turns: Mutex<Vec<String>>,
}

impl Default for Routes {
    fn default() -> Self {
        Self {
            requests: 0.into(),
            held: 0.into(),
            gate: Default::default(),
            steps: may::sync::Semphore::new(0),
            refused: 0.into(),
            turns: Mutex::default(),
        }
    }
}

impl Routes {
    /// The addresses that have had a turn, in order.
    pub fn turns(&self) -> Vec<String> {
        self.turns.lock().unwrap().clone()
    }
}

impl Handler for Routes {
    fn respond(&self, request: &Request<'_>, response: &mut Response<'_>) {
        let earlier_requests = self.requests.fetch_add(1, SeqCst);
        let size = request.query().and_then(|query| query.parse().ok()).unwrap_or(0);
        let ip = client_address(request, &*PROXIES).ip;
        response.set_client(ip);
        match request.path() {
            "/step" => self.steps.wait(),
            path @ ("/heavy" | "/heavy/admin" | "/heavy/loose" | "/disk") => {
                let line = if path == "/disk" { Line::Disk } else { Line::Heavy };
                let rank = if path.ends_with("admin") { Rank::Admin } else { Rank::Ordinary };
                if response.take_turn(line, Claimant { client: response.client(), rank }) {
                    self.turns.lock().unwrap().push(ip.to_string());
                    if path.ends_with("loose") {
                        response.loosen_turn();
                    }
                    self.steps.wait();
                    response.body("text/plain", &pattern(size));
                } else {
                    self.refused.fetch_add(1, SeqCst);
                    response.status(503);
                }
            }
            "/echo" => response.body("text/plain", request.body()),
            "/peer" => response.body("text/plain", format!("{:?}", request.peer()).as_bytes()),
            "/channel" => {
                response.body("text/plain", format!("{:?}", request.channel()).as_bytes())
            }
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
                response.give_way();
                self.held.fetch_add(1, SeqCst);
                self.gate.wait();
                response.body("text/plain", request.body());
            }
            path => response.body("text/plain", path.as_bytes()),
        }
    }

    fn trusted_proxies(&self) -> &[IpNet] {
        &*PROXIES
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
        Self::on(any_port().0, connections)
    }

    pub fn on(listener: Listener, connections: usize) -> Self {
        Self::start(vec![listener], Capacity { connections, large_requests: 2, idle_sessions: 0 })
    }

    fn start(listeners: Vec<Listener>, capacity: Capacity) -> Self {
        let (routes, address) = (Arc::new(Routes::default()), listeners[0].address());
        let skipped_seconds = Arc::new(AtomicU64::new(0));
        let (origin, skipped) = (Instant::now(), Arc::clone(&skipped_seconds));
        let clock = Arc::new(move || origin.elapsed() + Duration::from_secs(skipped.load(SeqCst)));
        let server = Server::start_with_clock(listeners, routes.clone(), capacity, clock);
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

/// One server with a plain port, and beside it those for HTTPS and HTTP.
pub struct SecureFixture {
    pub plain: Fixture,
    pub https: SocketAddr,
    pub http: SocketAddr,
    pub authority: Authority,
    pub trust: Trust,
}

impl SecureFixture {
    pub fn new(connections: usize, idle_sessions: usize) -> Self {
        Self::on(any_port(), connections, idle_sessions)
    }

    /// The kernel holds only about so many `bytes` of each HTTPS connection's input.
    pub fn with_receive_buffer(bytes: usize) -> Self {
        let port = any_port();
        rustix::net::sockopt::set_socket_recv_buffer_size(&port.0, bytes).unwrap();
        Self::on(port, 4, 4)
    }

    fn on(
        (secure, https): (Listener, SocketAddr),
        connections: usize,
        idle_sessions: usize,
    ) -> Self {
        let (authority, (beside, http)) = (Authority::new(), any_port());
        let secure = secure.https(authority.issue(NAME).server_config());
        let capacity = Capacity { connections, large_requests: 2, idle_sessions };
        let plain = Fixture::start(vec![any_port().0, secure, beside.http()], capacity);
        Self { plain, https, http, trust: authority.trust(), authority }
    }

    pub fn connect(&self) -> TlsClient {
        self.trust.connect(self.https)
    }
}

fn any_port() -> (Listener, SocketAddr) {
    let listener = Listener::bind(&"127.0.0.1:0".parse().unwrap(), 0).unwrap();
    let address = listener.address().to_string().parse().unwrap();
    (listener, address)
}
