//! linklet itself, run as an operator would.

use std::ffi::OsString;
use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::SystemTime;

use rustix::process::Signal;
use serde_json::Value;

use crate::links::{agent, agent_with};
use crate::process::{Process, free_address, output_of, scratch_folder};
use crate::tls::{Authority, Issued};

pub const BASE_URL: &str = "https://sho.rt";
pub const HOST: &str = "sho.rt";

/// The limits on redirects are the defaults. A key's limits and the detector do all their work,
/// but refuse nothing.
const SETTINGS: &str = "
    trusted_proxies = ['127.0.0.1']
    public = true
    abuse.detector = 'flag'
    abuse.challenge = 'always'
    limits.other.per_second = 1_000_000
    limits.tiers.bench = { per_second = 1_000_000, per_minute = 9_000_000, per_day = 9_000_000 }
";

/// A data directory and its settings.
pub struct Site(tempfile::TempDir);

pub struct Server<'a> {
    pub process: Process,
    pub address: SocketAddr,
    site: &'a Site,
}

pub struct Https {
    pub address: SocketAddr,
    pub authority: Authority,
    pub issued: Issued,
}

impl Https {
    pub fn agent(&self) -> ureq::Agent {
        agent_with(self.authority.agent_tls())
    }
}

impl Site {
    pub fn new() -> Self {
        let site = Self(scratch_folder());
        let data_dir = Value::from(site.path("data").to_str());
        let settings = format!("base_url = '{BASE_URL}'\ndata_dir = {data_dir}\n{SETTINGS}");
        fs::write(site.path("linklet.toml"), settings).unwrap();
        site
    }

    /// From the next start. A row's browsers come back sooner than the limit on redirects allows.
    pub fn turn_https_on(&self) -> Https {
        let (address, authority) = (free_address(), Authority::new());
        let issued = authority.issue(&format!("{HOST} {}", address.ip()));
        fs::write(self.path("pair.pem"), format!("{}{}", issued.certificate, issued.key)).unwrap();
        self.add_settings(&format!(
            "limits.redirect.per_second = 1_000_000\n[https]\nlisten = '{address}'\n\
             certificate_file = 'pair.pem'\nkey_file = 'pair.pem'"
        ));
        Https { address, authority, issued }
    }

    pub fn add_settings(&self, lines: &str) {
        let settings = fs::read_to_string(self.path("linklet.toml")).unwrap();
        fs::write(self.path("linklet.toml"), format!("{settings}{lines}\n")).unwrap();
    }

    /// For a row that adds links.
    pub fn copy(&self) -> Self {
        let copy = Self::new();
        output_of(Command::new("cp").arg("-a").arg(self.path("data")).arg(copy.path("data")));
        output_of(Command::new("sync").arg("-f").arg(copy.path("data")));
        copy
    }

    pub fn start(&self, memory_mib: usize) -> Server<'_> {
        self.start_with(memory_mib, |_| {})
    }

    pub fn start_with(&self, memory_mib: usize, adjust: impl FnOnce(&mut Command)) -> Server<'_> {
        self.launch(memory_mib, adjust).unwrap_or_else(|| panic!("linklet ended: {}", self.log()))
    }

    /// `wrapper` is a program that runs it, and that program's arguments.
    pub fn start_under(&self, wrapper: &[&str], memory_mib: usize) -> Server<'_> {
        self.start_with(memory_mib, |command| {
            let mut arguments = command.get_args().map(|word| word.to_str().unwrap());
            arguments.find(|word| *word == program());
            let program = program().into_string().unwrap();
            let words: Vec<_> =
                wrapper[1..].iter().copied().chain([&*program]).chain(arguments).collect();
            *command = Process::server_command(wrapper[0], &words, &self.path("log"));
        })
    }

    /// Returns once it answers. None if its links don't fit.
    pub fn try_start(&self, memory_mib: usize) -> Option<Server<'_>> {
        self.launch(memory_mib, |_| {})
    }

    fn launch(&self, memory_mib: usize, adjust: impl FnOnce(&mut Command)) -> Option<Server<'_>> {
        let (address, config) = (free_address(), self.path("linklet.toml"));
        let (listen, memory) = (format!("--listen={address}"), format!("--memory={memory_mib}MiB"));
        let arguments = ["serve", &listen, &memory, "--config", config.to_str().unwrap()];
        // The kernel maps cached pages around each one used, so a cold program would look smaller.
        std::io::copy(&mut fs::File::open(program()).unwrap(), &mut std::io::sink()).unwrap();
        let mut command = Process::server_command(program(), &arguments, &self.path("log"));
        adjust(&mut command);
        let mut process = Process::spawn(&mut command);
        if process.wait_until(|_| agent().get(format!("http://{address}/healthz")).call().is_ok()) {
            return Some(Server { process, address, site: self });
        }
        assert!(self.log().contains("don't fit"), "linklet ended: {}", self.log());
        None
    }

    /// What `linklet check` says of the memory plan.
    pub fn plan(&self, memory_mib: usize) -> Value {
        self.json(&["check", &format!("--memory={memory_mib}MiB")])
    }

    /// Each file's name, length and time of change.
    pub fn files(&self) -> Vec<(OsString, u64, SystemTime)> {
        let entries = fs::read_dir(self.path("data")).unwrap().map(Result::unwrap);
        let described = entries.map(|entry| {
            let metadata = entry.metadata().unwrap();
            (entry.file_name(), metadata.len(), metadata.modified().unwrap())
        });
        described.collect()
    }

    fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&output_of(self.command(arguments).arg("--json"))).unwrap()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(program());
        command.args(arguments).arg("--config").arg(self.path("linklet.toml"));
        command
    }

    fn log(&self) -> String {
        fs::read_to_string(self.path("log")).unwrap()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }
}

impl Server<'_> {
    /// Runs `linklet import`, and gives the number of links that are there afterwards.
    pub fn import(&self, file: &Path) -> usize {
        let mut command = self.site.command(&["import"]);
        // It fails when the store fills up, which the count shows.
        Process::spawn(command.arg(file).stdout(Stdio::null()).stderr(Stdio::null())).wait();
        self.links()
    }

    pub fn status(&self) -> Value {
        self.site.json(&["status"])
    }

    pub fn links(&self) -> usize {
        self.status()["links"].as_u64().unwrap() as usize
    }

    /// A new admin key.
    pub fn key(&self) -> String {
        let name = format!("admin-{}", fastrand::u64(..));
        let arguments = ["key", "create", &name, "--admin", "--tier", "bench"];
        output_of(&mut self.site.command(&arguments)).trim().into()
    }

    /// Asks for `path`, and reads the whole answer.
    pub fn fetch(&self, key: &str, method: &str, path: &str) {
        let request = ureq::http::Request::builder().method(method).header("X-API-Key", key);
        let request = request.uri(format!("http://{}{path}", self.address)).body(()).unwrap();
        let response = agent().run(request).unwrap();
        assert!(response.status().is_success(), "{path}: {}", response.status());
        std::io::copy(&mut response.into_body().into_reader(), &mut std::io::sink()).unwrap();
    }

    pub fn stop(self) {
        self.process.signal(Signal::TERM);
        assert!(self.process.wait().success(), "linklet failed: {}", self.site.log());
    }
}

fn program() -> OsString {
    std::env::var_os("LINKLET").unwrap_or(env!("CARGO_BIN_EXE_linklet").into())
}
