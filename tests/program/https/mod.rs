//! The real program with `[https]`, on sockets that are passed to it as systemd would.

mod acme;
mod files;
mod pebble;
mod setup;

use std::net::{SocketAddr, TcpListener};

use rustix::process::Signal;
use serde_json::Value;

use crate::server::service::{ANY_PORT, Service};
use crate::support::NO_LIMITS;
use crate::support::tls::NAME;
use crate::support::wire::Client;

const PLACE: &str = "https://example.com/place";

/// Its ports stay open while it restarts.
struct Secure {
    service: Service,
    sockets: [TcpListener; 2],
    https: SocketAddr,
    http: SocketAddr,
}

impl Secure {
    fn new() -> Self {
        let sockets = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [https, http] = sockets.each_ref().map(|socket| socket.local_addr().unwrap());
        Self { service: Service::new(""), sockets, https, http }
    }

    /// `rest` goes on from `[https]`, and may have more tables.
    fn configure(&self, rest: &str) {
        self.configure_without_http(&format!("http_listen = '{}'\n{rest}", self.http));
    }

    fn configure_without_http(&self, rest: &str) {
        let is_local = rest.contains("certificate_file") || rest.contains("://127.0.0.1:");
        assert!(is_local, "no test may ask the default authority");
        self.service.configure(&format!(
            "{ANY_PORT}base_url = 'https://{NAME}'\nmetrics_listen = '127.0.0.1:0'\n{NO_LIMITS}\n\
             [https]\nlisten = '{}'\n{rest}",
            self.https
        ));
    }

    fn start(&mut self) {
        let sockets = self.sockets.iter().map(|socket| socket.try_clone().unwrap().into());
        self.service.spawn(sockets.collect(), &[("LISTEN_FDNAMES", "https:https")]);
        self.service.notified("READY=1");
    }

    fn reload(&self) {
        self.service.signal(Signal::HUP);
        self.service.notified("READY=1");
    }

    fn add_link(&self) {
        self.service.folder.ok(&["add", PLACE, "--code", "place"]);
    }

    fn certificate(&self) -> Value {
        self.service.folder.run(&["status", "--json"]).json()["certificates"][0].clone()
    }

    fn metrics(&self) -> String {
        let address = self.service.address_after("metrics are at http://").parse().unwrap();
        Client::connect(address).send("GET /metrics HTTP/1.1\r\n\r\n").answer().text().into()
    }

    /// The dashboard's first page, by way of the plain port.
    fn overview(&self) -> String {
        let key = self.service.folder.ok(&["key", "create", "viewer", "--admin"]);
        let mut client =
            Client::connect(self.service.address_after("listening on ").parse().unwrap());
        let form = crate::support::wire::post("/admin/sign-in", format!("key={key}").as_bytes());
        let answer = client.send(form).answer();
        let cookie = answer.header("Set-Cookie").unwrap().split(';').next().unwrap();
        let request = format!("GET /admin HTTP/1.1\r\nHost: a\r\nCookie: {cookie}\r\n\r\n");
        client.send(request).answer().text().into()
    }
}
