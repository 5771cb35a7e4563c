//! Requests to an authority (RFC 8555): its directory, nonces, and its refusals.

use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use ureq::Agent;
use url::Url;

use super::account::Account;
use crate::certificates::pair::Life;
use crate::link::Time;
use crate::outbound;

const BODY_BYTES_MAX: u64 = 64 << 10;
/// Each refusal of a nonce brings a new one.
const NONCES_MAX: usize = 32;
const DETAIL_CHARS_MAX: usize = 400;

pub struct Authority {
    agent: Agent,
    url: Url,
    directory: Directory,
    nonce: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Directory {
    new_nonce: String,
    new_account: String,
    new_order: String,
    renewal_info: Option<String>,
    #[serde(default)]
    meta: Meta,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Meta {
    terms_of_service: Option<String>,
}

pub struct Answer {
    pub status: u16,
    pub location: Option<String>,
    pub retry_after: Option<Duration>,
    pub body: Vec<u8>,
}

/// RFC 8555, 6.7.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Problem {
    #[serde(rename = "type")]
    urn: String,
    detail: String,
}

#[derive(Debug, Default)]
pub struct Failure {
    pub message: String,
    /// The authority's word for it, such as `rateLimited`.
    pub kind: String,
    /// Asking the same again would not help.
    pub is_final: bool,
    pub retry_after: Option<Duration>,
}

impl Authority {
    pub fn open(url: &Url, ca_file: Option<&Path>) -> Result<Self, Failure> {
        let agent = outbound::agent(ca_file)?;
        let mut authority =
            Self { agent, url: url.clone(), directory: Directory::default(), nonce: None };
        authority.directory = authority.send("GET", url.as_str(), String::new())?.json()?;
        Ok(authority)
    }

    pub fn terms_of_service(&self) -> Option<String> {
        self.directory.meta.terms_of_service.as_deref().map(printable)
    }

    /// Finds the account, or makes it and so agrees to the terms.
    pub fn sign_in(&mut self, account: &mut Account, email: Option<&str>) -> Result<(), Failure> {
        let contact: Vec<_> = email.iter().map(|email| format!("mailto:{email}")).collect();
        let request = json!({"termsOfServiceAgreed": true, "contact": contact});
        let answer = self.post(account, &self.directory.new_account.clone(), Some(&request))?;
        let url = account.url.insert(answer.location()?).clone();
        if answer.status == 201 {
            let terms = self.terms_of_service().map(|url| format!(", under the terms at {url}"));
            log::info!(
                "made an account with {}{}",
                self.url.authority(),
                terms.unwrap_or_default()
            );
        } else if email.is_some() {
            // It may have changed since. That is no reason to go without a certificate.
            if let Err(failure) = self.post(account, &url, Some(&json!({"contact": contact}))) {
                log::warn!("can't tell the authority `acme_email`: {}", failure.message);
            }
        }
        Ok(())
    }

    /// Gives the order's URL. `replaces` is the present certificate's name in RFC 9773.
    pub fn order(
        &mut self,
        account: &Account,
        name: &str,
        replaces: Option<&str>,
    ) -> Result<String, Failure> {
        let replaces = replaces.filter(|_| self.directory.renewal_info.is_some());
        let mut request = json!({"identifiers": [{"type": "dns", "value": name}]});
        if let Some(id) = replaces {
            request["replaces"] = json!(id);
        }
        match self.post(account, &self.directory.new_order.clone(), Some(&request)) {
            // It may count as replaced already, or be another account's.
            Err(failure) if failure.is_final && replaces.is_some() => {
                self.order(account, name, None)
            }
            answer => answer?.location(),
        }
    }

    /// When to renew, and how soon to ask again. None if the authority doesn't say.
    pub fn advice(&mut self, id: &str) -> Result<Option<(Life, Option<Duration>)>, Failure> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Advice {
            suggested_window: Window,
        }
        #[derive(Deserialize)]
        struct Window {
            start: String,
            end: String,
        }
        let Some(base) = &self.directory.renewal_info else { return Ok(None) };
        let url = format!("{}/{id}", base.trim_end_matches('/'));
        let answer = self.send("GET", &url, String::new())?;
        let Window { start, end } = answer.json::<Advice>()?.suggested_window;
        let (Ok(start), Ok(end)) = (Time::parse(&start), Time::parse(&end)) else {
            return Err(Failure::not_acme());
        };
        Ok(Some((Life { start, end }, answer.retry_after)))
    }

    /// Without a `payload`, it only reads.
    pub fn post(
        &mut self,
        account: &Account,
        url: &str,
        payload: Option<&Value>,
    ) -> Result<Answer, Failure> {
        let mut nonces = 0;
        loop {
            if self.nonce.is_none() {
                self.send("HEAD", &self.directory.new_nonce.clone(), String::new())?;
            }
            let nonce = self.nonce.take().ok_or_else(Failure::not_acme)?;
            nonces += 1;
            match self.send("POST", url, account.sign(url, &nonce, payload)) {
                Err(failure) if failure.kind == "badNonce" && nonces < NONCES_MAX => {}
                answer => return answer,
            }
        }
    }

    fn send(&mut self, method: &str, url: &str, body: String) -> Result<Answer, Failure> {
        // Only a directory on this machine may do without TLS, and only for itself.
        let is_safe = |url: &Url| url.scheme() == "https" || url.origin() == self.url.origin();
        let target = Url::parse(url).ok().filter(is_safe).ok_or_else(Failure::not_acme)?;
        let unreachable = |error: ureq::Error| {
            format!("can't reach {}: {}", target.authority(), outbound::describe(&error))
        };
        let response = match method {
            "GET" => self.agent.get(url).call(),
            "HEAD" => self.agent.head(url).call(),
            _ => self.agent.post(url).content_type("application/jose+json").send(body),
        };
        let (head, body) = response.map_err(unreachable)?.into_parts();
        let header = |name| head.headers.get(name).and_then(|value| value.to_str().ok());
        self.nonce = header("replay-nonce").map(Into::into).or(self.nonce.take());
        let answer = Answer {
            status: head.status.as_u16(),
            location: header("location").map(Into::into),
            retry_after: header("retry-after").and_then(|text| pause_in(text, header("date"))),
            body: body
                .into_with_config()
                .limit(BODY_BYTES_MAX)
                .read_to_vec()
                .map_err(unreachable)?,
        };
        if head.status.is_success() {
            return Ok(answer);
        }
        let problem: Problem = answer.json().unwrap_or_default();
        let kind = problem.urn.rsplit(':').next().unwrap_or_default().to_owned();
        let detail = Some(problem.describe()).filter(|detail| !detail.is_empty());
        let detail = detail.map(|detail| format!(": {detail}")).unwrap_or_default();
        Err(Failure {
            message: format!("{} answered {}{detail}", target.authority(), head.status),
            is_final: head.status.is_client_error() && answer.status != 429 && kind != "badNonce",
            retry_after: answer.retry_after,
            kind,
        })
    }
}

impl Answer {
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        serde_json::from_slice(&self.body).map_err(|_| Failure::not_acme())
    }

    fn location(&self) -> Result<String, Failure> {
        self.location.clone().ok_or_else(Failure::not_acme)
    }
}

impl Problem {
    pub fn describe(&self) -> String {
        printable(&self.detail)
    }
}

impl Failure {
    /// The order can't go on.
    pub fn of_order(message: String) -> Self {
        Self { message, is_final: true, ..Self::default() }
    }

    pub fn not_acme() -> Self {
        Self::of_order("the authority's answer is not valid ACME; check `acme_directory`".into())
    }
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self { message, ..Self::default() }
    }
}

/// A date is measured from the authority's own, since our clock may be wrong.
fn pause_in(retry_after: &str, date: Option<&str>) -> Option<Duration> {
    if let Ok(seconds) = retry_after.parse() {
        return Some(Duration::from_secs(seconds));
    }
    let now = date.and_then(|date| httpdate::parse_http_date(date).ok());
    httpdate::parse_http_date(retry_after)
        .ok()?
        .duration_since(now.unwrap_or_else(SystemTime::now))
        .ok()
}

fn printable(text: &str) -> String {
    let spaced = text.chars().map(|character| if character.is_control() { ' ' } else { character });
    spaced.take(DETAIL_CHARS_MAX).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_is_seconds_or_a_date() {
        let date = Some("Fri, 14 Mar 2031 09:30:00 GMT");
        assert_eq!(pause_in("120", date), Some(Duration::from_mins(2)));
        assert_eq!(pause_in("Fri, 14 Mar 2031 10:30:00 GMT", date), Some(Duration::from_hours(1)));
        assert_eq!(pause_in("soon", date), None);
    }
}
