//! A folder with settings and data, the server that runs there, and the commands run against it.

use std::ops::Deref;

use rustix::process::Signal;
use serde_json::Value;

use crate::support::program::{Folder, PROGRAM, Server};
use crate::support::wire::{Answer, Client};

const SETTINGS: &str = r#"
listen = "127.0.0.1:0"
base_url = "https://sho.example/s"
data_dir = "data"
memory = "16MiB"
"#;

pub struct Site {
    // First, so that it ends before its folder goes.
    server: Option<Server>,
    folder: Folder,
}

impl Deref for Site {
    type Target = Folder;

    fn deref(&self) -> &Folder {
        &self.folder
    }
}

impl Site {
    pub fn running() -> Self {
        let mut site = Self::stopped("");
        site.start(&[]);
        site
    }

    pub fn stopped(more_settings: &str) -> Self {
        Self { server: None, folder: Folder::new(PROGRAM, &format!("{SETTINGS}{more_settings}")) }
    }

    pub fn start(&mut self, flags: &[&str]) {
        self.server = Some(Server::start(self.command(&[&["serve"], flags].concat())).unwrap());
    }

    pub fn stop(&mut self, signal: Signal) -> Option<i32> {
        self.server.take()?.end(signal).code()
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
        response.header("Location").map_or(response.status.to_string(), String::from)
    }

    /// The status of a POST to the public port.
    pub fn post(&self, route: &str, key: Option<&str>, body: &Value) -> String {
        let header = key.map_or("Accept: */*".into(), |key| format!("X-API-Key: {}", key.trim()));
        self.request(&format!("POST /s{route}"), &header, &body.to_string()).status.to_string()
    }

    fn request(&self, target: &str, header: &str, body: &str) -> Answer {
        let request = format!(
            "{target} HTTP/1.1\r\nHost: sho.example\r\nConnection: close\r\n{header}\r\n\
             User-Agent: Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0\r\n\
             Content-Length: {}\r\n\r\n{body}",
            body.len()
        );
        Client::connect(self.server.as_ref().unwrap().address).send(request).answer()
    }
}

/// A plain list of `count` links, with the codes `n0`, `n1` and so on.
pub fn numbered_links(count: usize) -> String {
    (0..count).map(|number| format!("n{number},https://example.com/{number}\n")).collect()
}
