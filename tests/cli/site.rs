//! A folder with settings and data, the server that runs there, and the commands run against it.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_linklet");
const SETTINGS: &str = r#"
listen = "127.0.0.1:0"
base_url = "https://sho.example/s"
data_dir = "data"
memory = "16MiB"
"#;

pub struct Site {
    folder: tempfile::TempDir,
    server: Option<(Child, String)>,
}

/// How a command ended.
#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub out: String,
    pub errors: String,
}

impl Site {
    pub fn running() -> Self {
        let mut site = Self::stopped("");
        site.start(&[]);
        site
    }

    pub fn stopped(more_settings: &str) -> Self {
        let site = Self { folder: tempfile::tempdir().unwrap(), server: None };
        site.write("linklet.toml", format!("{SETTINGS}{more_settings}"));
        site
    }

    pub fn start(&mut self, flags: &[&str]) {
        let mut child =
            self.command(&["serve"]).args(flags).stderr(Stdio::piped()).spawn().unwrap();
        let mut log = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        let address = log.find_map(|line| Some(line.split_once("listening on ")?.1.to_owned()));
        std::thread::spawn(|| log.count());
        self.server = Some((child, address.expect("the server starts")));
    }

    pub fn stop(&mut self, signal: Signal) -> Option<i32> {
        let (mut child, _) = self.server.take()?;
        kill_process(Pid::from_child(&child), signal).unwrap();
        child.wait().unwrap().code()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(PROGRAM);
        command.env_clear().env("LINKLET_CONFIG", self.path("linklet.toml"));
        command.current_dir(&self.folder).args(arguments);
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
    pub fn json(&self, arguments: &[&str]) -> Value {
        self.run(&[arguments, &["--json"]].concat()).with_status(0).json()
    }

    /// The codes that `list` gives with these flags.
    #[track_caller]
    pub fn codes(&self, flags: &[&str]) -> Vec<String> {
        let list = self.json(&[&["list"], flags].concat());
        let links = list["links"].as_array().unwrap().iter();
        links.map(|link| link["code"].as_str().unwrap().into()).collect()
    }

    /// Where a visitor to `code` is sent, or else the status that they get.
    pub fn visit(&self, code: &str) -> String {
        let path = percent_encoding::utf8_percent_encode(code, percent_encoding::CONTROLS);
        let response =
            self.request(&format!("GET /s/{path}"), "Referer: https://news.example/", "");
        let location = response.lines().find_map(|line| line.strip_prefix("Location: "));
        location.unwrap_or(status_of(&response)).into()
    }

    /// The status of a POST to the public port.
    pub fn post(&self, route: &str, key: Option<&str>, body: &Value) -> String {
        let header = key.map_or("Accept: */*".into(), |key| format!("X-API-Key: {}", key.trim()));
        status_of(&self.request(&format!("POST /s{route}"), &header, &body.to_string())).into()
    }

    fn request(&self, target: &str, header: &str, body: &str) -> String {
        let mut stream = TcpStream::connect(&self.server.as_ref().unwrap().1).unwrap();
        let request = format!(
            "{target} HTTP/1.1\r\nHost: sho.example\r\nConnection: close\r\n{header}\r\n\
             User-Agent: Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0\r\n\
             Content-Length: {}\r\n\r\n{body}",
            body.len()
        );
        stream.write_all(request.as_bytes()).unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        response
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.stop(Signal::KILL);
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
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

/// A plain list of `count` links, with the codes `n0`, `n1` and so on.
pub fn numbered_links(count: usize) -> String {
    (0..count).map(|number| format!("n{number},https://example.com/{number}\n")).collect()
}

fn status_of(response: &str) -> &str {
    response.split(' ').nth(1).unwrap()
}
