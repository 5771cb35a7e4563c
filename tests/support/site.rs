//! A whole server in the test's own process, on a clock that the test moves.

use std::io::Write;
use std::net::{SocketAddr, TcpStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use linklet::config::{Settings, SettingsError, Source};
use linklet::http::{ListenAddress, connect_unix};
use linklet::limit::Now;
use linklet::server::Instance;
use linklet::shortener::Clock;
use serde_json::{Value, json};

use super::client::{Client, agent_config};

/// 2031-03-14T09:30:00Z.
pub const START_UNIX: u64 = 1_931_247_000;
/// A public instance behind a proxy, so that a test can ask from any address.
pub const PUBLIC: &str =
    "public = true\nbase_url = 'https://sho.rt'\ntrusted_proxies = ['127.0.0.1']\n";
/// For tests of other things: the clock stands still, so no bucket refills.
pub const NO_LIMITS: &str = "
    [limits]
    anonymous = { per_minute = 'off', per_day = 'off' }
    all_anonymous = { per_minute = 'off', per_day = 'off' }
    redirect.per_second = 'off'
    other.per_second = 'off'
    tiers.standard = { per_second = 'off', per_minute = 'off', per_day = 'off' }
";

pub struct Site {
    instance: Option<Instance>,
    pub clock: Arc<TestClock>,
    pub folder: tempfile::TempDir,
    agent: ureq::Agent,
}

#[derive(Default)]
pub struct TestClock {
    elapsed: Mutex<Duration>,
    wall_ahead: Mutex<Duration>,
}

impl TestClock {
    pub fn advance(&self, by: Duration) {
        *self.elapsed.lock().unwrap() += by;
    }

    /// Sets the wall clock wrong, or right again with zero. No time passes.
    pub fn set_ahead(&self, by: Duration) {
        *self.wall_ahead.lock().unwrap() = by;
    }
}

impl Clock for TestClock {
    fn now(&self) -> Now {
        let monotonic = *self.elapsed.lock().unwrap();
        let ahead = *self.wall_ahead.lock().unwrap();
        Now { monotonic, unix: Duration::from_secs(START_UNIX) + monotonic + ahead }
    }
}

impl Site {
    /// A public instance with no limits.
    pub fn open() -> Self {
        Self::with(&format!("{PUBLIC}{NO_LIMITS}"))
    }

    /// `settings` is a settings file without `listen`, `data_dir` and `memory`.
    pub fn with(settings: &str) -> Self {
        let agent =
            agent_config().user_agent("curl/8.5.0").timeout_global(Some(Duration::from_secs(60)));
        let mut site = Self {
            instance: None,
            clock: Arc::default(),
            folder: tempfile::tempdir().unwrap(),
            agent: agent.build().into(),
        };
        site.write_settings(settings);
        site.restart();
        site
    }

    /// Stops cleanly, if it runs, and starts on the same data.
    pub fn restart(&mut self) {
        if let Some(instance) = self.instance.take() {
            instance.stop().unwrap();
        }
        self.instance = Some(Instance::start(&self.settings(), self.clock.clone()).unwrap());
    }

    pub fn reload(&self, settings: &str) -> Result<(), SettingsError> {
        self.write_settings(settings);
        self.instance.as_ref().unwrap().reload(&self.source()).map(drop)
    }

    pub fn address(&self) -> SocketAddr {
        match self.instance.as_ref().unwrap().address() {
            ListenAddress::Tcp(address) => *address,
            ListenAddress::Unix(_) => unreachable!("the settings say TCP"),
        }
    }

    pub fn settings(&self) -> Settings {
        self.source().load().unwrap()
    }

    /// A client with no key.
    pub fn visitor(&self) -> Client {
        Client::new(self.agent.clone(), self.address())
    }

    /// A client with no key, as the proxy reports it.
    pub fn visitor_at(&self, address: &str) -> Client {
        self.visitor().with("X-Forwarded-For", address)
    }

    pub fn holder_of(&self, secret: &str) -> Client {
        self.visitor().with("Authorization", &format!("Bearer {secret}"))
    }

    /// Makes a key over the control socket, and returns its secret.
    pub fn secret(&self, key: Value) -> String {
        let mut socket = connect_unix(&self.settings().control_socket()).unwrap();
        let body = key.to_string();
        write!(socket, "POST /api/keys HTTP/1.0\r\nContent-Length: {}\r\n\r\n{body}", body.len())
            .unwrap();
        let reply = std::io::read_to_string(socket).unwrap();
        let issued: Value = serde_json::from_str(reply.split_once("\r\n\r\n").unwrap().1).unwrap();
        issued["key"].as_str().unwrap_or_else(|| panic!("{issued}")).to_owned()
    }

    /// A client with a new key of the standard tier.
    pub fn user(&self, name: &str) -> Client {
        self.holder_of(&self.secret(json!({"name": name})))
    }

    /// A client with a new admin key named `root`.
    pub fn admin(&self) -> Client {
        self.holder_of(&self.secret(json!({"name": "root", "admin": true})))
    }

    /// The answer to bytes that no HTTP library would send.
    pub fn raw(&self, request: &[u8]) -> String {
        let mut socket = TcpStream::connect(self.address()).unwrap();
        socket.write_all(request).unwrap();
        socket.shutdown(std::net::Shutdown::Write).unwrap();
        std::io::read_to_string(socket).unwrap()
    }

    fn settings_file(&self) -> PathBuf {
        self.folder.path().join("linklet.toml")
    }

    fn source(&self) -> Source {
        Source { file: Some(self.settings_file()), ..Source::default() }
    }

    fn write_settings(&self, settings: &str) {
        let fixed = "listen = '127.0.0.1:0'\ndata_dir = 'data'\n";
        let memory = super::least_memory(settings);
        std::fs::write(self.settings_file(), format!("{fixed}{memory}{settings}")).unwrap();
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        if let Some(instance) = self.instance.take() {
            let stopped = instance.stop();
            assert!(stopped.is_ok() || std::thread::panicking(), "{stopped:?}");
        }
    }
}
