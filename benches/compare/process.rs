//! The programs that a benchmark starts, the core that each gets, and what the kernel counts.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

pub const PATIENCE: Duration = Duration::from_secs(120);

static SERVER_CORE: OnceLock<usize> = OnceLock::new();

/// Keeps this process and the clients that it starts on one core, and another for the servers.
pub fn take_load_core() {
    let allowed = sched_getaffinity(None).expect("a process may read its own affinity");
    let cores: Vec<_> = (0..CpuSet::MAX_CPU).filter(|core| allowed.is_set(*core)).collect();
    let [load, .., server] = cores[..] else { panic!("the benchmark needs two cores") };
    SERVER_CORE.get_or_init(|| server);
    let mut only = CpuSet::new();
    only.set(load);
    sched_setaffinity(None, &only).expect("a process may narrow its own affinity");
}

/// A running program. Dropping it kills it.
pub struct Process(Child);

impl Process {
    /// Starts a server with all of its threads on the servers' core.
    pub fn server(program: impl AsRef<OsStr>, arguments: &[&str], log: &Path) -> Self {
        Self::spawn(&mut Self::server_command(program, arguments, log))
    }

    pub fn server_command(program: impl AsRef<OsStr>, arguments: &[&str], log: &Path) -> Command {
        let log = File::create(log).unwrap();
        let mut command = Command::new("taskset");
        command.arg("-c").arg(SERVER_CORE.wait().to_string()).arg(program).args(arguments);
        command.stdout(log.try_clone().unwrap()).stderr(log);
        command
    }

    pub fn spawn(command: &mut Command) -> Self {
        let child = command.stdin(Stdio::null()).spawn();
        Self(child.unwrap_or_else(|error| not_installed(command, &error)))
    }

    /// Polls until `is_ready`. False if the process ends first.
    pub fn wait_until(&mut self, mut is_ready: impl FnMut(&Self) -> bool) -> bool {
        let deadline = Instant::now() + PATIENCE;
        while !is_ready(self) {
            if self.0.try_wait().unwrap().is_some() {
                return false;
            }
            assert!(Instant::now() < deadline, "a program was not ready within {PATIENCE:?}");
            std::thread::sleep(Duration::from_millis(2));
        }
        true
    }

    /// After a start, linklet indexes its links and learns from them. That is no request's work.
    pub fn wait_until_idle(&self) {
        let mut before = Duration::ZERO;
        while self.cpu() - std::mem::replace(&mut before, self.cpu()) > Duration::from_millis(50) {
            std::thread::sleep(Duration::from_secs(1));
        }
    }

    pub fn id(&self) -> u32 {
        self.0.id()
    }

    pub fn catches(&self, signal: Signal) -> bool {
        let caught = u64::from_str_radix(&self.word("status", "SigCgt:"), 16).unwrap();
        caught & (1 << (signal.as_raw() - 1)) != 0
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.0), signal).unwrap();
    }

    pub fn wait(mut self) -> ExitStatus {
        self.0.wait().unwrap()
    }

    /// The time that all of its threads have run, in the kernel too.
    pub fn cpu(&self) -> Duration {
        Duration::from_nanos(self.scheduler_total(0))
    }

    /// How often any of its threads has been given a core.
    pub fn wakeups(&self) -> u64 {
        self.scheduler_total(2)
    }

    /// Pages of the program's own files count too.
    pub fn peak_mib(&self) -> f64 {
        self.field("status", "VmHWM:") as f64 / 1024.0
    }

    pub fn written_bytes(&self) -> u64 {
        self.field("io", "write_bytes:")
    }

    fn scheduler_total(&self, column: usize) -> u64 {
        let threads = fs::read_dir(format!("/proc/{}/task", self.0.id())).unwrap();
        let of_thread = |thread: std::io::Result<fs::DirEntry>| -> u64 {
            let counts = fs::read_to_string(thread.unwrap().path().join("schedstat")).unwrap();
            counts.split_whitespace().nth(column).unwrap().parse().unwrap()
        };
        threads.map(of_thread).sum()
    }

    fn field(&self, file: &str, name: &str) -> u64 {
        self.word(file, name).parse().unwrap()
    }

    fn word(&self, file: &str, name: &str) -> String {
        let text = fs::read_to_string(format!("/proc/{}/{file}", self.0.id())).unwrap();
        let value = text.lines().find_map(|line| line.strip_prefix(name)).unwrap();
        value.split_whitespace().next().unwrap().to_owned()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Either fails only if it has ended already.
        let _ = (self.0.kill(), self.0.wait());
    }
}

/// What a command that must succeed prints.
pub fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| not_installed(command, &error));
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    let (printed, complaints) = (text(&output.stdout), text(&output.stderr));
    assert!(output.status.success(), "{command:?} failed: {printed}{complaints}");
    printed
}

fn not_installed(command: &Command, error: &std::io::Error) -> ! {
    let program = command.get_program().display();
    panic!("can't run {program}: {error}; apt install wrk nginx-light redis-server util-linux")
}

pub fn free_address() -> SocketAddr {
    TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap()
}

/// On the build's disk: /tmp may be in memory, where a sync costs nothing.
pub fn scratch_folder() -> tempfile::TempDir {
    tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

pub fn seconds(work: impl FnOnce()) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64()
}
