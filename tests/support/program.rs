//! The real program: the folder that it runs in, its commands, and its server.

use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread::{self, JoinHandle};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_linklet");

/// An instance's settings and data.
pub struct Folder {
    directory: tempfile::TempDir,
    program: String,
}

impl Folder {
    pub fn new(program: &str, settings: &str) -> Self {
        let folder = Self { directory: tempfile::tempdir().unwrap(), program: program.into() };
        folder.write("linklet.toml", settings);
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        self.command_under(&[], arguments)
    }

    /// The program with these arguments, after the words of `wrapper`.
    pub fn command_under(&self, wrapper: &[&str], arguments: &[&str]) -> Command {
        let words = [wrapper, &[&self.program], arguments].concat();
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).current_dir(&self.directory);
        command.env_clear().env("LINKLET_CONFIG", self.path("linklet.toml"));
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    /// The output of a command that must succeed.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        self.run(arguments).with_status(0).out
    }

    #[track_caller]
    pub fn start(&self) -> Server {
        Server::start(self.command(&["serve"])).unwrap()
    }
}

/// Dropping it sends SIGKILL.
pub struct Server {
    child: Child,
    pub address: SocketAddr,
    log: Option<JoinHandle<String>>,
}

/// How a start failed.
#[derive(Debug)]
pub struct Refusal {
    pub status: Option<i32>,
    pub log: String,
}

impl Server {
    /// Returns once it listens, or has ended.
    pub fn start(mut command: Command) -> Result<Self, Refusal> {
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        let mut log = String::new();
        while let Some(line) = lines.next() {
            if let Some((_, address)) = line.split_once("listening on ") {
                let log = thread::spawn(|| lines.fold(log, |log, line| log + &line + "\n"));
                return Ok(Self { child, address: address.parse().unwrap(), log: Some(log) });
            }
            log = log + &line + "\n";
        }
        Err(Refusal { status: child.wait().unwrap().code(), log })
    }

    pub fn process_id(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Sends SIGKILL to a server that must have lived until now.
    #[track_caller]
    pub fn kill(self) {
        assert_eq!(self.end(Signal::KILL).signal(), Some(libc::SIGKILL));
    }

    #[track_caller]
    pub fn stop(self) {
        assert_eq!(self.end(Signal::TERM).code(), Some(0));
    }

    /// How it ends after `signal`. Nothing in it may have panicked.
    #[track_caller]
    pub fn end(mut self, signal: Signal) -> ExitStatus {
        self.signal(signal);
        let status = self.child.wait().unwrap();
        let log = self.log.take().unwrap().join().unwrap();
        let is_expected = status.success() || status.signal() == Some(signal.as_raw());
        assert!(is_expected && !log.contains("panicked"), "{status}:\n{log}");
        status
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
        if let Some(Ok(log)) = self.log.take().map(JoinHandle::join).filter(|_| thread::panicking())
        {
            eprintln!("the server's log:\n{log}");
        }
    }
}

/// How a command ended.
#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub out: String,
    pub errors: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        Self::from(command.output().unwrap())
    }

    pub fn from(output: std::process::Output) -> Self {
        let [out, errors] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code(), out, errors }
    }

    #[track_caller]
    pub fn with_status(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{self:#?}");
        self
    }

    /// It ended with `status`, and its errors have each of `phrases`.
    #[track_caller]
    pub fn fails(self, status: i32, phrases: &[&str]) {
        assert_has(&self.with_status(status).errors, phrases);
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}

#[track_caller]
pub fn assert_has(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "no {phrase:?} in:\n{text}");
    }
}
