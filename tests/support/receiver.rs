//! A receiver of notices on loopback, which answers each as the test says.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::Value;

use super::threads::{PATIENCE, eventually};

pub struct Receiver(TcpListener);

/// A request that is not answered yet.
pub struct Post {
    pub line: String,
    /// By their names in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: Value,
    pub stream: TcpStream,
}

impl Receiver {
    pub fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        Self(listener)
    }

    pub fn host(&self) -> String {
        self.0.local_addr().unwrap().to_string()
    }

    /// A `[notify]` table, whose secrets all have the word `hush`.
    pub fn settings(&self) -> String {
        format!("[notify]\nurl = 'http://{}/hush?m={{{{.text}}}}'\nsecret = 'hush'\n", self.host())
    }

    #[track_caller]
    pub fn next(&self) -> Post {
        let mut accepted = None;
        eventually(|| {
            accepted = self.0.accept().ok();
            accepted.is_some()
        });
        let (stream, _) = accepted.unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut reader = BufReader::new(&stream);
        let mut head = (&mut reader).lines().map(Result::unwrap).take_while(|it| !it.is_empty());
        let line = head.next().unwrap();
        let mut headers = BTreeMap::new();
        for header in head {
            let (name, value) = header.split_once(": ").unwrap();
            headers.insert(name.to_lowercase(), value.to_owned());
        }
        let body = headers.get("content-length").map(|len| reader.take(len.parse().unwrap()));
        let body = body.map(|body| serde_json::from_reader(body).unwrap()).unwrap_or_default();
        Post { line, headers, body, stream }
    }

    /// Takes the next notice with a 200, and gives its body.
    #[track_caller]
    pub fn take(&self) -> Value {
        self.next().answer("200 OK").body
    }

    pub fn has_caller(&self) -> bool {
        self.0.accept().is_ok()
    }
}

impl Post {
    /// Headers may follow the status.
    pub fn answer_with(mut self, status: &str, body: &Value) -> Self {
        let body = body.to_string();
        self.send(&format!("HTTP/1.1 {status}\r\nContent-Length: {}\r\n\r\n{body}", body.len()));
        self
    }

    /// Headers may follow the status. It announces a body that never comes, and returns once the
    /// sender has hung up.
    pub fn answer(mut self, status: &str) -> Self {
        self.send(&format!("HTTP/1.1 {status}\r\nContent-Length: 999999999999\r\n\r\n"));
        assert_eq!(self.stream.read(&mut [0]).unwrap_or(0), 0);
        self
    }

    /// The sender may hang up as soon as it has seen enough.
    fn send(&mut self, answer: &str) {
        _ = self.stream.write_all(answer.as_bytes());
    }
}
