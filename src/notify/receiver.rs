//! One attempt to hand a notice over, signed as Standard Webhooks specifies.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use percent_encoding::percent_decode_str;
use serde::Serialize;
use sha2::Sha256;
use ureq::http::{Response, StatusCode};
use url::{Position, Url};

use super::news::Event;
use super::schedule::Notice;
use crate::config::NotifySettings;
use crate::link::Time;
use crate::outbound;

/// Both fields are secrets, so it has no `Debug`.
#[derive(Clone, PartialEq)]
pub struct Receiver {
    url: Url,
    key: Option<Vec<u8>>,
}

#[derive(Default)]
pub struct Undelivered {
    pub cause: String,
    pub retry_after: Duration,
    /// The receiver wants no more of this.
    pub is_final: bool,
}

#[derive(Serialize)]
struct Body {
    event: Event,
    text: String,
    url: String,
    at: String,
}

impl Receiver {
    pub fn of(settings: &NotifySettings) -> Option<Self> {
        Some(Self { url: settings.url.clone()?, key: settings.secret.clone() })
    }

    /// With any port. It is all of the URL that may be shown.
    pub fn host(&self) -> &str {
        &self.url[Position::BeforeHost..Position::AfterPort]
    }

    /// Blocks for up to [`outbound::TIME_MAX`]. The answer's body is never read: it may be endless,
    /// or quote the URL.
    pub fn post(&self, notice: &Notice, base_url: &Url, now: Time) -> Result<(), Undelivered> {
        let Notice { id, news } = notice;
        let body = Body {
            event: news.event(),
            text: news.text(),
            url: format!("{}{}", base_url.as_str().trim_end_matches('/'), news.page()),
            at: news.at.to_string(),
        };
        let body = serde_json::to_string(&body).expect("text encodes");
        let id = format!("msg_{id:032x}");
        let agent = outbound::agent(self.ca_file().as_deref()).map_err(Undelivered::because)?;
        let place = &self.url[Position::BeforeHost..Position::AfterQuery];
        let mut request = (agent.post(format!("{}://{place}", self.url.scheme())))
            .header("Content-Type", "application/json")
            .header("webhook-id", &id)
            .header("webhook-timestamp", now.unix());
        if let Some(key) = &self.key {
            request = request.header("webhook-signature", signature(key, &id, now, &body));
        }
        if let Some(credentials) = self.credentials() {
            request = request.header("Authorization", credentials);
        }
        match request.send(&body) {
            Ok(answer) if answer.status().is_success() => Ok(()),
            Ok(answer) => Err(Undelivered::of_answer(&answer, now)),
            Err(error) => Err(Undelivered::because(outbound::describe(&error))),
        }
    }

    fn ca_file(&self) -> Option<PathBuf> {
        let file = std::env::var_os("SSL_CERT_FILE")?;
        (self.url.scheme() == "https" && !file.is_empty()).then(|| file.into())
    }

    /// ureq would send them still percent-encoded.
    fn credentials(&self) -> Option<String> {
        let pair = format!("{}:{}", self.url.username(), self.url.password().unwrap_or_default());
        let decoded: Vec<u8> = percent_decode_str(&pair).collect();
        (pair != ":").then(|| format!("Basic {}", BASE64_STANDARD.encode(decoded)))
    }
}

impl Undelivered {
    pub fn because(cause: String) -> Self {
        Self { cause, ..Self::default() }
    }

    fn of_answer<B>(answer: &Response<B>, now: Time) -> Self {
        let status = answer.status();
        let mut cause = format!("it answered {}", status.as_u16());
        if let Some(reason) = status.canonical_reason() {
            cause = format!("{cause} {reason}");
        }
        if status.is_redirection() {
            cause += ", and redirects are not followed";
        }
        let header = answer.headers().get("Retry-After").and_then(|value| value.to_str().ok());
        let retry_after = header.and_then(|text| retry_after(text, now)).unwrap_or_default();
        Self { cause, retry_after, is_final: status == StatusCode::GONE }
    }
}

fn retry_after(seconds_or_date: &str, now: Time) -> Option<Duration> {
    if let Ok(seconds) = seconds_or_date.parse() {
        return Some(Duration::from_secs(seconds));
    }
    let now = SystemTime::UNIX_EPOCH + Duration::from_secs(now.unix());
    httpdate::parse_http_date(seconds_or_date).ok()?.duration_since(now).ok()
}

fn signature(key: &[u8], id: &str, now: Time, body: &str) -> String {
    let mut mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    mac.update(format!("{id}.{}.{body}", now.unix()).as_bytes());
    format!("v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// PyPI's `standardwebhooks` gave this signature.
    #[test]
    fn the_signature_is_that_of_standard_webhooks() {
        let now = Time::from_unix(1_931_247_000).unwrap();
        assert_eq!(
            signature(b"a plain secret", "msg_1", now, "{}"),
            "v1,9EGZpc5k683i06faXJuwll5CLcaV80FOGcrZE3ovUko="
        );
    }

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now = Time::parse("2031-03-14T09:30:00Z").unwrap();
        let seconds = |text| retry_after(text, now).map(|wait| wait.as_secs());
        let texts = ["90", "Fri, 14 Mar 2031 09:32:00 GMT", "Fri, 14 Mar 2031 09:00:00 GMT", "-1"];
        assert_eq!(texts.map(seconds), [Some(90), Some(120), None, None]);
    }
}
