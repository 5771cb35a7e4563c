//! Takes an order from wherever it stands to its certificate (RFC 8555, 7.4).

use std::sync::Arc;
use std::time::Duration;

use rcgen::{CertificateParams, CustomExtension, DistinguishedName, KeyPair};
use rustls::crypto::ring::sign::any_supported_type;
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::sign::CertifiedKey;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::account::{Account, encode, new_key};
use super::authority::{Authority, Failure, Problem};
use super::schedule::OpenOrder;
use crate::certificates::shelf::{Proof, Shelf};

/// It doubles with each look.
const POLL_PAUSE_MIN: Duration = Duration::from_millis(200);
const POLL_PAUSE_MAX: Duration = Duration::from_secs(10);
const POLLS_MAX: usize = 20;

pub struct Errand<'a> {
    pub authority: &'a mut Authority,
    pub account: &'a Account,
    pub shelf: &'a Shelf,
    pub name: &'a str,
    pub has_http_port: bool,
    /// Sleeps, and fails if the server is stopping.
    pub pause: &'a dyn Fn(Duration) -> Result<(), Failure>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Pending,
    Ready,
    Processing,
    Valid,
    #[serde(other)]
    Ended,
}

#[derive(Deserialize)]
struct Order {
    status: Status,
    #[serde(default)]
    authorizations: Vec<String>,
    finalize: String,
    certificate: Option<String>,
    error: Option<Problem>,
}

#[derive(Deserialize)]
struct Authorization {
    status: Status,
    #[serde(default)]
    challenges: Vec<Challenge>,
}

#[derive(Deserialize)]
struct Challenge {
    #[serde(rename = "type")]
    kind: String,
    url: String,
    status: Status,
    #[serde(default)]
    token: String,
    error: Option<Problem>,
}

impl Errand<'_> {
    /// Gives the chain, in PEM.
    pub fn finish(&mut self, open: &OpenOrder) -> Result<Vec<u8>, Failure> {
        let mut order: Order = self.poll(&open.url, |_| true)?;
        // One name has one. An order that has failed says why only there.
        if let (Status::Pending | Status::Ended, [url]) = (order.status, &order.authorizations[..])
        {
            let proved = self.prove(url);
            self.shelf.show(None);
            proved?;
            order = self.poll(&open.url, |order: &Order| order.status != Status::Pending)?;
        }
        if order.status == Status::Ready {
            let request = signing_request(self.name, &open.key_pem).map_err(unsignable)?;
            let request = json!({"csr": encode(request)});
            order = self.authority.post(self.account, &order.finalize, Some(&request))?.json()?;
        }
        if order.status == Status::Processing {
            order = self.poll(&open.url, |order: &Order| order.status != Status::Processing)?;
        }
        match (order.certificate, order.error) {
            (Some(url), _) => Ok(self.authority.post(self.account, &url, None)?.body),
            (None, problem) => {
                let cause = problem.map_or("it has lapsed".into(), |problem| problem.describe());
                Err(Failure::of_order(format!("the authority ended the order: {cause}")))
            }
        }
    }

    fn prove(&mut self, url: &str) -> Result<(), Failure> {
        let (kind, port) = if self.has_http_port { ("http-01", 80) } else { ("tls-alpn-01", 443) };
        let mut authorization: Authorization = self.poll(url, |_| true)?;
        if authorization.status == Status::Pending {
            let challenge = authorization.challenges.iter().find(|it| it.kind == kind);
            let challenge = challenge.ok_or_else(|| {
                Failure::of_order(format!("the authority offers no {kind} challenge"))
            })?;
            self.shelf.show(Some(self.proof(&challenge.token)?));
            if challenge.status == Status::Pending {
                self.authority.post(self.account, &challenge.url, Some(&json!({})))?;
            }
            (self.pause)(POLL_PAUSE_MIN)?;
            authorization = self.poll(url, |it: &Authorization| it.status != Status::Pending)?;
        }
        if authorization.status == Status::Valid {
            return Ok(());
        }
        let name = self.name;
        let problem = authorization.challenges.into_iter().find_map(|challenge| challenge.error);
        Err(Failure::of_order(match problem {
            Some(problem) => format!(
                "the authority could not verify {name}, whose A and AAAA records must lead to \
                 port {port} of this server: {}",
                problem.describe()
            ),
            None => "the order has lapsed".into(),
        }))
    }

    fn proof(&self, token: &str) -> Result<Proof, Failure> {
        let answer = self.account.answer_to(token);
        if self.has_http_port {
            return Ok(Proof::Http { token: token.into(), answer });
        }
        let key = new_key()?;
        let mut params = CertificateParams::new([self.name.to_owned()]).map_err(unsignable)?;
        params
            .custom_extensions
            .push(CustomExtension::new_acme_identifier(&Sha256::digest(answer)));
        let chain = vec![params.self_signed(&key).map_err(unsignable)?.into()];
        let key = any_supported_type(&PrivatePkcs8KeyDer::from(key.serialized_der()).into());
        let key = Arc::new(CertifiedKey::new(chain, key.map_err(unsignable)?));
        Ok(Proof::Tls { name: self.name.into(), key })
    }

    fn poll<T: DeserializeOwned>(
        &mut self,
        url: &str,
        is_settled: impl Fn(&T) -> bool,
    ) -> Result<T, Failure> {
        let mut pause = POLL_PAUSE_MIN;
        for _ in 0..POLLS_MAX {
            let answer = self.authority.post(self.account, url, None)?;
            let found = answer.json()?;
            if is_settled(&found) {
                return Ok(found);
            }
            if let Some(retry_after) = answer.retry_after.filter(|asked| *asked > POLL_PAUSE_MAX) {
                return Err(Failure { retry_after: Some(retry_after), ..still_working() });
            }
            (self.pause)(answer.retry_after.unwrap_or_default().max(pause))?;
            pause = POLL_PAUSE_MAX.min(2 * pause);
        }
        Err(still_working())
    }
}

fn signing_request(name: &str, key_pem: &str) -> Result<Vec<u8>, rcgen::Error> {
    let mut params = CertificateParams::new([name.to_owned()])?;
    params.distinguished_name = DistinguishedName::new();
    Ok(params.serialize_request(&KeyPair::from_pem(key_pem)?)?.der().to_vec())
}

fn unsignable(error: impl std::fmt::Display) -> Failure {
    Failure::of_order(format!("can't sign for the order: {error}"))
}

fn still_working() -> Failure {
    "the authority is still working on the order".to_owned().into()
}
