//! Load from wrk: one thread, 64 connections, each sending as soon as it is answered.

use std::fs::{self, File};
use std::net::SocketAddr;
use std::process::Command;
use std::time::Duration;

use rustix::process::Signal;

use crate::process::{PATIENCE, Process, scratch_folder};

pub const CONNECTIONS: usize = 64;
pub const RUN: Duration = Duration::from_secs(2);
/// For wrk's thread to connect.
const LEAD_IN: Duration = Duration::from_millis(100);
const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/compare/requests.lua");

/// Whole requests, which wrk sends in turn.
pub struct Requests(tempfile::TempDir);

pub struct Outcome {
    pub answered: f64,
    pub per_second: f64,
    pub p99_ms: f64,
}

impl Requests {
    pub fn new(requests: impl Iterator<Item = String>) -> Self {
        let (folder, text) = (scratch_folder(), requests.collect::<Vec<_>>().join("\0"));
        let path = folder.path().join("requests");
        fs::write(&path, text).and_then(|()| File::open(&path)?.sync_all()).unwrap();
        Self(folder)
    }

    pub fn send(&self, address: SocketAddr) -> Outcome {
        self.outcome_of(self.start(address, RUN))
    }

    /// Sends for as long as `work` takes.
    pub fn send_during(&self, address: SocketAddr, work: impl FnOnce()) -> Outcome {
        let mut wrk = self.start(address, PATIENCE);
        // It sets the handler once it has read its requests and started its thread.
        let has_started = wrk.wait_until(|wrk| wrk.catches(Signal::INT));
        assert!(has_started, "wrk ended before it sent anything");
        std::thread::sleep(LEAD_IN);
        work();
        wrk.signal(Signal::INT);
        self.outcome_of(wrk)
    }

    /// Microseconds of the server's CPU for each request.
    pub fn cpu_us(&self, server: &Process, address: SocketAddr) -> f64 {
        let before = server.cpu();
        let answered = self.send(address).answered;
        (server.cpu() - before).as_secs_f64() * 1e6 / answered
    }

    fn start(&self, address: SocketAddr, duration: Duration) -> Process {
        let mut wrk = Command::new("wrk");
        wrk.args(["-t1", &format!("-c{CONNECTIONS}"), &format!("-d{}", duration.as_secs())]);
        wrk.args(["-s", SCRIPT, &format!("http://{address}"), "--", "requests"]);
        let output = File::create(self.0.path().join("output")).unwrap();
        Process::spawn(wrk.current_dir(&self.0).stdout(output))
    }

    /// A run in which any request failed or was refused is no measurement.
    fn outcome_of(&self, wrk: Process) -> Outcome {
        assert!(wrk.wait().success(), "wrk failed");
        let output = fs::read_to_string(self.0.path().join("output")).unwrap();
        let figures = output.lines().last().unwrap_or_default().split(' ').flat_map(str::parse);
        let [answered, failures, run_us, p99_us] = figures.collect::<Vec<f64>>()[..] else {
            panic!("wrk gave no figures:\n{output}");
        };
        assert!(answered > 0.0 && failures == 0.0, "requests failed:\n{output}");
        Outcome { answered, per_second: answered * 1e6 / run_us, p99_ms: p99_us / 1e3 }
    }
}
