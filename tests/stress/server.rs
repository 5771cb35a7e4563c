//! The program under test, and the folder that it runs in.

use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::thread::{self, JoinHandle};

use rustix::process::{Pid, Signal, kill_process};

use crate::client::Client;
use crate::support::PUBLIC;

/// A public instance's settings and data.
pub struct Folder(tempfile::TempDir);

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

impl Folder {
    pub fn new(settings: &str) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        let settings = format!("listen = '127.0.0.1:0'\ndata_dir = 'data'\n{PUBLIC}{settings}");
        std::fs::write(folder.path("linklet.toml"), settings).unwrap();
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The program with these arguments, after any that `wrapper` puts before it.
    pub fn command(&self, wrapper: &[&str], arguments: &[&str]) -> Command {
        let program = std::env::var("LINKLET").expect("LINKLET names the program");
        let words = [wrapper, &[&program], arguments].concat();
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).env("LINKLET_CONFIG", self.path("linklet.toml"));
        command.env_remove("RUST_LOG").current_dir(&self.0);
        command
    }

    /// The output of a command that must succeed.
    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> String {
        let output = self.command(&[], arguments).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    /// A new admin key, from the running server.
    pub fn admin_key(&self) -> String {
        self.run(&["key", "create", "root", "--admin"])
    }

    #[track_caller]
    pub fn start(&self) -> Server {
        self.try_start(&[]).unwrap()
    }

    pub fn try_start(&self, wrapper: &[&str]) -> Result<Server, Refusal> {
        let mut child = self.command(wrapper, &["serve"]).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        let mut log = String::new();
        while let Some(line) = lines.next() {
            if let Some((_, address)) = line.split_once("listening on ") {
                let log = thread::spawn(|| lines.fold(log, |log, line| log + &line + "\n"));
                return Ok(Server { child, address: address.parse().unwrap(), log: Some(log) });
            }
            log = log + &line + "\n";
        }
        Err(Refusal { status: child.wait().unwrap().code(), log })
    }
}

impl Server {
    pub fn visitor(&self) -> Client {
        Client::new(self.address)
    }

    pub fn holder_of(&self, key: &str) -> Client {
        self.visitor().with("X-API-Key", key)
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
        use std::os::unix::process::ExitStatusExt;
        self.end(Signal::KILL, |status| status.signal() == Some(libc::SIGKILL));
    }

    #[track_caller]
    pub fn stop(self) {
        self.end(Signal::TERM, |status| status.success());
    }

    #[track_caller]
    fn end(mut self, signal: Signal, is_expected: impl Fn(std::process::ExitStatus) -> bool) {
        self.signal(signal);
        let status = self.child.wait().unwrap();
        let log = self.log.take().unwrap().join().unwrap();
        assert!(is_expected(status) && !log.contains("panicked"), "{status}:\n{log}");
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
