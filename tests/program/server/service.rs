//! systemd's side of a service: passed sockets, the notification socket, signals and the log.

use std::fs;
use std::io::{BufReader, Read, Write};
use std::net::TcpStream;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixDatagram;
use std::process::Child;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::program::{Folder, PROGRAM};
use crate::support::wire::Client;

pub const ANY_PORT: &str = "listen = '127.0.0.1:0'\n";
pub const PATIENCE: Duration = Duration::from_secs(60);

pub struct Service {
    pub folder: Folder,
    notifications: UnixDatagram,
    process: Option<Child>,
}

impl Service {
    pub fn new(settings: &str) -> Self {
        let folder = Folder::new(PROGRAM, "");
        let notifications = UnixDatagram::bind(folder.path("notify")).unwrap();
        notifications.set_read_timeout(Some(PATIENCE)).unwrap();
        let service = Self { folder, notifications, process: None };
        service.configure(settings);
        service
    }

    pub fn running(settings: &str) -> Self {
        let mut service = Self::new(settings);
        service.start();
        service
    }

    pub fn configure(&self, settings: &str) {
        self.folder
            .write("linklet.toml", format!("{}{settings}", crate::support::least_memory(settings)));
    }

    /// A shell moves up to two `sockets` from its input and output to where systemd puts them.
    pub fn spawn(&mut self, sockets: Vec<OwnedFd>, variables: &[(&str, &str)]) {
        let script = "LISTEN_PID=$$ exec \"$0\" serve --config linklet.toml 3<&0 4>&1 >&2 <log";
        let mut command = self.folder.command_under(&["/bin/sh", "-c", script], &[]);
        command.envs(variables.iter().copied());
        command.env("NOTIFY_SOCKET", self.folder.path("notify"));
        command.env("LISTEN_FDS", sockets.len().to_string());
        let mut sockets = sockets.into_iter();
        sockets.next().map(|socket| command.stdin(socket));
        sockets.next().map(|socket| command.stdout(socket));
        command.stderr(fs::File::create(self.folder.path("log")).unwrap());
        self.process = Some(command.spawn().unwrap());
    }

    /// Waits for a notification with `line`, and returns all up to and with it.
    pub fn notified(&self, line: &str) -> String {
        let (mut all, mut buffer) = (String::new(), [0; 1024]);
        while !all.lines().any(|sent| sent == line) {
            let length = (self.notifications.recv(&mut buffer))
                .unwrap_or_else(|error| panic!("no {line}: {error}\n{}", self.log()));
            all += str::from_utf8(&buffer[..length]).unwrap();
        }
        all
    }

    pub fn is_running(&self) -> bool {
        self.process.is_some()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(self.process.as_ref().unwrap()), signal).unwrap();
    }

    pub fn exit_status(&mut self) -> Option<i32> {
        self.process.take().unwrap().wait().unwrap().code()
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.folder.path("log")).unwrap()
    }

    pub fn wait_for_log(&self, words: &str) {
        crate::support::eventually(|| self.log().contains(words));
    }

    /// The status of a request to the public port.
    pub fn status_of(&self, method_and_path: &str, body: &str) -> u16 {
        ask(connect(&self.address_after("listening on ")), method_and_path, body).0
    }

    pub fn start(&mut self) {
        self.spawn(Vec::new(), &[]);
        self.notified("READY=1");
    }

    pub fn stop(&mut self) -> Option<i32> {
        self.signal(Signal::TERM);
        self.exit_status()
    }

    /// The address that follows `words` in the log.
    pub fn address_after(&self, words: &str) -> String {
        let log = self.log();
        log.split_once(words).unwrap().1.split(['/', ' ', '\n']).next().unwrap().into()
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        if self.process.is_some() {
            self.signal(Signal::KILL);
            self.exit_status();
        }
    }
}

pub fn connect(address: &str) -> TcpStream {
    let stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream
}

pub fn send(stream: &mut impl Write, method_and_path: &str, body: &str) {
    let head = format!("Host: localhost\r\nContent-Length: {}", body.len());
    let request = format!("{method_and_path} HTTP/1.1\r\n{head}\r\n\r\n{body}");
    stream.write_all(request.as_bytes()).unwrap();
}

/// One answer's status and body. The connection stays open.
pub fn receive(stream: impl Read + Write) -> (u16, String) {
    let answer = Client(BufReader::new(stream)).answer();
    (answer.status, answer.text().to_owned())
}

pub fn ask(mut stream: impl Read + Write, method_and_path: &str, body: &str) -> (u16, String) {
    send(&mut stream, method_and_path, body);
    receive(stream)
}
