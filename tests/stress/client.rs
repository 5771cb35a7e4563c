//! An HTTP client for a server that may die or hang up at any moment.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

use serde_json::{Value, json};
use ureq::tls::TlsConfig;

use crate::support::client::agent_config;
use crate::support::{self, Reply};

/// Each link's destination, by its code.
pub type Links = BTreeMap<String, String>;

#[derive(Clone)]
pub struct Client(support::Client);

impl Client {
    pub fn new(address: SocketAddr) -> Self {
        Self::at(format!("http://{address}"), TlsConfig::default())
    }

    pub fn at(origin: String, tls: TlsConfig) -> Self {
        let config = agent_config()
            .tls_config(tls)
            .timeout_recv_response(Some(Duration::from_secs(120)))
            .user_agent("Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0");
        Self(support::Client::at(config.build().into(), origin))
    }

    /// The same connection, with one more header.
    pub fn with(&self, name: &str, value: &str) -> Self {
        Self(self.0.with(name, value))
    }

    /// None if no whole answer came. `line` is a method and a path.
    pub fn try_send(&self, line: &str, body: &str) -> Option<Reply> {
        let (method, path) = line.split_once(' ').unwrap();
        self.0.try_send(method, path, (!body.is_empty()).then_some(body)).ok()
    }

    #[track_caller]
    pub fn send(&self, line: &str, body: &str) -> Reply {
        self.try_send(line, body).unwrap_or_else(|| panic!("no answer to {line}"))
    }

    /// Sends a request that must get this status.
    #[track_caller]
    pub fn expect(&self, status: u16, line: &str, body: &str) -> Reply {
        let reply = self.send(line, body);
        assert_eq!(reply.status, status, "{line}: {}", reply.text());
        reply
    }

    #[track_caller]
    pub fn create(&self, link: Value) {
        self.expect(201, "POST /api/shorten", &link.to_string());
    }

    pub fn import(&self, links: &Links) {
        let rows: Vec<_> = links.iter().map(|(code, url)| link(code, url)).collect();
        for batch in rows.chunks(500) {
            self.expect(200, "POST /api/import", &json!({"links": batch}).to_string());
        }
    }

    /// For links whose code and destination need no quotes.
    pub fn export(&self) -> Links {
        let csv = self.expect(200, "GET /api/export?format=csv", "");
        let rows = csv.text().lines().skip(1).map(|row| row.splitn(3, ',').map(String::from));
        rows.map(|mut cells| (cells.next().unwrap(), cells.next().unwrap())).collect()
    }

    #[track_caller]
    pub fn assert_redirects(&self, links: &Links) {
        for (code, url) in links {
            let reply = self.expect(302, &format!("GET /{code}"), "");
            assert_eq!(reply.header("location"), Some(url.as_str()));
        }
    }
}

pub fn link(code: &str, url: &str) -> Value {
    json!({"code": code, "url": url})
}

/// Links with the codes `{prefix}0`, `{prefix}1` and so on.
pub fn numbered_links(prefix: &str, count: usize) -> Links {
    (0..count).map(|number| (format!("{prefix}{number}"), random_url())).collect()
}

pub fn random_url() -> String {
    let (site, page) = (fastrand::u8(..), fastrand::u64(..));
    format!("https://www.example.com/section-{site}/articles/{page:x}?utm_source=newsletter")
}
