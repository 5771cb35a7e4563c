//! Let's Encrypt's test authority on loopback, with a DNS server that gives every name loopback.

use std::fs::{self, File};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::process::{Child, Command};

use serde_json::{Value, json};

use crate::support::eventually;
use crate::support::tls::{Authority, Trust};

pub struct Pebble {
    folder: tempfile::TempDir,
    /// Of its own certificate, not of those that it issues.
    authority: Authority,
    api: SocketAddr,
    management: SocketAddr,
    dns: SocketAddr,
    _resolver: Running,
    process: Option<Running>,
}

struct Running(Child);

impl Pebble {
    /// It validates on these ports, and its certificates last `life_seconds`. It is not started.
    pub fn new(http: SocketAddr, https: SocketAddr, life_seconds: u64) -> Self {
        let (folder, authority) = (tempfile::tempdir().unwrap(), Authority::new());
        let held = [(); 4].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [api, management, dns, dns_management] = held.map(|it| it.local_addr().unwrap());
        let own = authority.issue("127.0.0.1");
        let config = json!({"pebble": {
            "listenAddress": api, "managementListenAddress": management,
            "certificate": "own.pem", "privateKey": "own.key",
            "httpPort": http.port(), "tlsPort": https.port(),
            "certificateValidityPeriod": life_seconds,
        }});
        for (name, text) in [
            ("own.pem", own.certificate),
            ("own.key", own.key),
            ("ca.pem", authority.pem()),
            ("config.json", config.to_string()),
        ] {
            fs::write(folder.path().join(name), text).unwrap();
        }
        let mut resolver = Command::new("pebble-challtestsrv");
        resolver.args(["-http01=", "-https01=", "-tlsalpn01=", "-defaultIPv6="]);
        resolver.args([format!("-dns01={dns}"), format!("-management={dns_management}")]);
        let _resolver = Running::until_open(&mut resolver, &folder, "dns.log", &[dns]);
        Self { folder, authority, api, management, dns, _resolver, process: None }
    }

    /// Each start makes a new root, and forgets every account.
    pub fn start(&mut self, nonces_rejected_percent: u8) {
        self.run(Command::new("pebble"), nonces_rejected_percent);
    }

    /// It takes every challenge as met, so no order fails because the server was down just then.
    pub fn start_trusting(&mut self) {
        let mut command = Command::new("pebble");
        command.env("PEBBLE_VA_ALWAYS_VALID", "1");
        self.run(command, 0);
    }

    fn run(&mut self, mut command: Command, nonces_rejected_percent: u8) {
        command.args(["-strict", "-config=config.json", &format!("-dnsserver={}", self.dns)]);
        command.env("PEBBLE_VA_NOSLEEP", "1");
        command.env("PEBBLE_WFE_NONCEREJECT", nonces_rejected_percent.to_string());
        let ports = [self.api, self.management];
        self.process = Some(Running::until_open(&mut command, &self.folder, "log", &ports));
    }

    pub fn stop(&mut self) {
        self.process = None;
    }

    /// From the next start.
    pub fn validate_on(&self, http: SocketAddr) {
        let path = self.folder.path().join("config.json");
        let mut config: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        config["pebble"]["httpPort"] = json!(http.port());
        fs::write(path, config.to_string()).unwrap();
    }

    /// Lines for `[https]`.
    pub fn settings(&self) -> String {
        self.settings_with(&format!("https://{}/dir", self.api))
    }

    pub fn settings_with(&self, directory: &str) -> String {
        let ca_file = json!(self.folder.path().join("ca.pem"));
        format!("acme_directory = '{directory}'\nacme_ca_file = {ca_file}\n")
    }

    pub fn directory(&self) -> Value {
        serde_json::from_str(&self.get(self.api, "/dir")).unwrap()
    }

    /// A browser that believes its certificates.
    pub fn trust(&self) -> Trust {
        Trust::in_pem(&self.get(self.management, "/roots/0"), rustls::ALL_VERSIONS)
            .without_tickets()
    }

    /// Since its start.
    pub fn orders(&self) -> usize {
        self.log().matches("Added order").count()
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.folder.path().join("log")).unwrap()
    }

    fn get(&self, address: SocketAddr, path: &str) -> String {
        let mut client =
            self.authority.trust().connect_as("127.0.0.1", Ipv4Addr::LOCALHOST, address);
        client.send(format!("GET {path} HTTP/1.1\r\nHost: {address}\r\nUser-Agent: tests\r\n\r\n"));
        client.answer().text().into()
    }
}

impl Running {
    fn until_open(
        command: &mut Command,
        folder: &tempfile::TempDir,
        log: &str,
        ports: &[SocketAddr],
    ) -> Self {
        let log = File::create(folder.path().join(log)).unwrap();
        command.current_dir(folder).stdout(log.try_clone().unwrap()).stderr(log);
        let running = Self(command.spawn().expect("these tests need Debian's `pebble`"));
        eventually(|| ports.iter().all(|port| TcpStream::connect(port).is_ok()));
        running
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}
