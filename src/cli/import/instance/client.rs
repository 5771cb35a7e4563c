//! Requests to the old shortener. Every one goes to the address that the operator gave.

use std::cell::Cell;
use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use linklet::outbound;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use ureq::Agent;
use ureq::http::{Request, Response};
use url::{Position, Url};

const ATTEMPTS_MAX: u32 = 6;
/// It doubles with each attempt.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const PAUSE_MAX: Duration = Duration::from_mins(2);
/// A large table without an index can take this long to give a page.
const TIME_MAX: Duration = Duration::from_mins(2);
const ANSWER_BYTES_MAX: u64 = 64 << 20;
/// What may end an address that was copied from a browser or from an app's settings.
const ENDINGS: [&str; 9] = [
    "/yourls-api.php",
    "/admin/index.php",
    "/admin",
    "/rest/v3",
    "/rest/v2",
    "/rest",
    "/api/v2",
    "/api",
    "/settings",
];
const IN_A_CODE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.');

pub struct Client {
    agent: Agent,
    /// Without a slash at its end.
    base: String,
    key: String,
    /// Until it has, a failure to connect is a mistyped address, and not worth a wait.
    has_answered: Cell<bool>,
}

/// Why the old shortener gave nothing usable. It never holds the key.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    pub status: Option<u16>,
    message: String,
}

impl Client {
    /// The instance's own address. An error doesn't quote `text`, which may hold a secret.
    pub fn base_in(text: &str) -> Result<Url, &'static str> {
        let text = text.trim();
        let url =
            Url::parse(&if text.contains("://") { text.into() } else { format!("https://{text}") });
        let url = url.ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url =
            url.ok_or("with --from, give the shortener's address, such as https://old.example")?;
        if url.authority().contains('@') || url.query().is_some() {
            return Err(
                "give the address without a user name or a query; the key goes in LINKLET_IMPORT_KEY",
            );
        }
        let path = url.path().trim_end_matches('/');
        let path = ENDINGS.iter().find_map(|end| path.strip_suffix(end)).unwrap_or(path).to_owned();
        url.set_path(&path);
        Ok(url)
    }

    pub fn new(base: &Url, key: String, ca_file: Option<&Path>) -> Result<Self, String> {
        let base = base[..Position::AfterPath].trim_end_matches('/').into();
        let agent = outbound::lasting_agent(ca_file, TIME_MAX)?;
        Ok(Self { agent, base, key, has_answered: Cell::new(false) })
    }

    /// With the key in a header.
    pub fn get(&self, path: &str) -> Result<Value, Fault> {
        let request = Request::get(format!("{}{path}", self.base)).header("X-Api-Key", &self.key);
        self.json(request, String::new())
    }

    /// With the key in the body, which no access log keeps.
    pub fn post(&self, path: &str, fields: &[(&str, &str)]) -> Result<Value, Fault> {
        let mut form = form_urlencoded::Serializer::new(String::new());
        let body = form.extend_pairs(fields).append_pair("signature", &self.key).finish();
        let request = Request::post(format!("{}{path}", self.base));
        self.json(request.header("Content-Type", "application/x-www-form-urlencoded"), body)
    }

    /// Where a visit to `code` is sent, asked with HEAD, as a bot and without the key. The request
    /// names `domain`, but still goes to the one address.
    pub fn location(&self, code: &str, domain: Option<&str>) -> Result<Option<String>, Fault> {
        let mut request = Request::head(format!("{}/{}", self.base, in_a_path(code)))
            .header("User-Agent", concat!("linklet-bot/", env!("CARGO_PKG_VERSION")));
        if let Some(domain) = domain {
            request = request.header("Host", domain);
        }
        let answer = self.send(request, String::new())?;
        let location =
            answer.headers().get("location").filter(|_| answer.status().is_redirection());
        Ok(location.map(|location| String::from_utf8_lossy(location.as_bytes()).into()))
    }

    /// For an answer that lacks what this product's API has.
    pub fn unexpected(&self, product: &str) -> Fault {
        self.fault(
            None,
            format!("its answer is not that of {product}'s API; check --from and the address"),
        )
    }

    fn json(&self, request: ureq::http::request::Builder, body: String) -> Result<Value, Fault> {
        let answer = self.send(request.header("Accept", "application/json"), body)?;
        let status = answer.status().as_u16();
        let cause = match status {
            200 => match serde_json::from_slice(answer.body()) {
                Ok(value) => return Ok(value),
                Err(_) => "its answer is not JSON; check --from and the address".into(),
            },
            300..=399 => {
                let location = answer.headers().get("location").and_then(|it| it.to_str().ok());
                let place = location.and_then(|it| Url::parse(&self.base).ok()?.join(it).ok());
                match place.map(|url| url.origin().ascii_serialization()) {
                    Some(origin)
                        if !format!("{}/", self.base).starts_with(&format!("{origin}/")) =>
                    {
                        format!(
                            "it redirects to {origin}, and the key is not sent on; if that is the shortener, give that address"
                        )
                    }
                    _ => "it answers with a redirect; check --from and the address".into(),
                }
            }
            401 | 403 => format!("it refused the key with a {status}; check LINKLET_IMPORT_KEY"),
            404 => "it answered 404; check --from and the address".into(),
            _ => format!("it answered {status}"),
        };
        Err(self.fault(Some(status), cause))
    }

    /// Tries again while the failure may pass. Every request only reads.
    fn send(
        &self,
        request: ureq::http::request::Builder,
        body: String,
    ) -> Result<Response<Vec<u8>>, Fault> {
        let request = request.body(body).map_err(|_| {
            self.fault(
                None,
                "the key or a link's domain has a character that no request can".into(),
            )
        })?;
        let mut attempts = 0;
        loop {
            let mut pause = FIRST_PAUSE * (1 << attempts);
            attempts += 1;
            let cause = match self.send_once(&request) {
                Ok(answer) if matches!(answer.status().as_u16(), 408 | 429 | 500 | 502..=504 | 520..=524) =>
                {
                    let asked = answer.headers().get("retry-after").and_then(|it| it.to_str().ok());
                    let asked = asked.and_then(|seconds| seconds.parse().ok());
                    pause = pause.max(Duration::from_secs(asked.unwrap_or(0))).min(PAUSE_MAX);
                    format!("it answered {}", answer.status().as_u16())
                }
                Ok(answer) => return Ok(answer),
                Err(ureq::Error::BodyExceedsLimit(_)) => {
                    let cause = format!("an answer is longer than {} MiB", ANSWER_BYTES_MAX >> 20);
                    return Err(self.fault(None, cause));
                }
                Err(ureq::Error::Timeout(_)) => {
                    let cause = format!("no answer within {} seconds", TIME_MAX.as_secs());
                    if !self.has_answered.get() {
                        return Err(self.fault(None, cause));
                    }
                    cause
                }
                Err(error) if self.has_answered.get() || is_broken_off(&error) => {
                    outbound::describe(&error)
                }
                Err(error) => return Err(self.fault(None, outbound::describe(&error))),
            };
            if attempts == ATTEMPTS_MAX {
                return Err(
                    self.fault(None, format!("{cause}, on the last of {attempts} attempts"))
                );
            }
            std::thread::sleep(pause);
        }
    }

    fn send_once(&self, request: &Request<String>) -> Result<Response<Vec<u8>>, ureq::Error> {
        let answer = match request.body().is_empty() {
            true => self.agent.run(request.clone().map(drop)),
            false => self.agent.run(request.clone()),
        };
        let (head, mut body) = answer?.into_parts();
        self.has_answered.set(true);
        Ok(Response::from_parts(head, body.with_config().limit(ANSWER_BYTES_MAX).read_to_vec()?))
    }

    fn fault(&self, status: Option<u16>, cause: String) -> Fault {
        Fault { status, message: format!("can't read {}: {cause}", self.base) }
    }
}

pub fn in_a_path(code: &str) -> String {
    utf8_percent_encode(code, IN_A_CODE).to_string()
}

fn is_broken_off(error: &ureq::Error) -> bool {
    use ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
    matches!(error, ureq::Error::Io(error)
        if matches!(error.kind(), BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_that_never_answers_is_waited_for_once() {
        let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let base = Client::base_in(&format!("http://{}", silent.local_addr().unwrap())).unwrap();
        let agent = outbound::lasting_agent(None, Duration::from_millis(20)).unwrap();
        let client = Client { agent, ..Client::new(&base, "key".into(), None).unwrap() };
        let fault = client.get("/").unwrap_err().to_string();
        assert!(fault.ends_with("no answer within 120 seconds"), "{fault}");
    }
}
