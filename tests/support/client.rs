//! An HTTP client, and its replies.

use std::io::Read;
use std::net::SocketAddr;

use serde_json::{Value, json};
use ureq::config::ConfigBuilder;
use ureq::http;
use ureq::typestate::AgentScope;

/// For an agent that hands over each answer as it came.
pub fn agent_config() -> ConfigBuilder<AgentScope> {
    ureq::Agent::config_builder()
        .max_redirects(0)
        .http_status_as_error(false)
        .proxy(None)
        .max_response_header_size(1 << 17)
}

#[derive(Clone)]
pub struct Client {
    agent: ureq::Agent,
    origin: String,
    headers: Vec<(String, String)>,
}

impl Client {
    pub fn new(agent: ureq::Agent, address: SocketAddr) -> Self {
        Self::at(agent, format!("http://{address}"))
    }

    pub fn at(agent: ureq::Agent, origin: String) -> Self {
        Self { agent, origin, headers: Vec::new() }
    }

    /// The same client, sending one more header.
    pub fn with(&self, name: &str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.push((name.into(), value.into()));
        client
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, "")
    }

    pub fn post(&self, path: &str, body: Value) -> Reply {
        self.send("POST", path, &body.to_string())
    }

    pub fn patch(&self, path: &str, body: Value) -> Reply {
        self.send("PATCH", path, &body.to_string())
    }

    pub fn delete(&self, path: &str) -> Reply {
        self.send("DELETE", path, "")
    }

    pub fn shorten(&self, url: &str) -> Reply {
        self.post("/api/shorten", json!({"url": url}))
    }

    /// Makes a link, and returns its code.
    #[track_caller]
    pub fn create(&self, link: Value) -> String {
        self.post("/api/shorten", link).json(201)["code"].as_str().unwrap().to_owned()
    }

    pub fn send(&self, method: &str, path: &str, body: &str) -> Reply {
        let has_body = !matches!(method, "GET" | "HEAD" | "DELETE");
        self.try_send(method, path, has_body.then_some(body)).unwrap()
    }

    /// Fails if no whole answer came.
    pub fn try_send(
        &self,
        method: &str,
        path: &str,
        body: Option<&str>,
    ) -> Result<Reply, ureq::Error> {
        let mut request =
            http::Request::builder().method(method).uri(format!("{}{path}", self.origin));
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        let response = match body {
            None => self.agent.run(request.body(()).unwrap()),
            Some(body) => self.agent.run(request.body(body).unwrap()),
        };
        let (head, content) = response?.into_parts();
        let mut body = Vec::new();
        content.into_reader().read_to_end(&mut body)?;
        Ok(Reply { status: head.status.as_u16(), headers: head.headers, body })
    }
}

pub struct Reply {
    pub status: u16,
    pub headers: http::HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    /// Where it leads, once the status is as expected.
    #[track_caller]
    pub fn location(&self, status: u16) -> &str {
        assert_eq!(self.status, status, "{}", self.text());
        self.header("location").unwrap()
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }

    /// The body, once the status is as expected.
    #[track_caller]
    pub fn json(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text());
        serde_json::from_slice(&self.body).unwrap_or_else(|_| panic!("{}", self.text()))
    }

    /// The message, once the status and the error's name are as expected.
    #[track_caller]
    pub fn refused(&self, status: u16, error: &str) -> String {
        let body = self.json(status);
        assert_eq!(body["error"], error, "{body}");
        body["message"].as_str().unwrap().to_owned()
    }
}
