//! What the requests of one listener share, and who their callers are.

use std::net::IpAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use super::repeats::Repeats;
use crate::admission::Address;
use crate::certificates::{CertificateStatus, Certificates};
use crate::clicks::{Agent, Agents};
use crate::config::Settings;
use crate::http::{self, Request, Response};
use crate::lock::lock;
use crate::notify::{NoticeStatus, Notifier, TestError};
use crate::shortener::{Caller, Cause, Problem, Shortener, secret};

/// The parts of an instance that may be off.
#[derive(Clone)]
pub struct Services {
    pub notifier: Option<Arc<Notifier>>,
    pub certificates: Option<Arc<Certificates>>,
}

pub struct Entrance {
    pub shortener: Arc<Shortener>,
    /// Empty, or a path with no slash at its end.
    pub base_path: String,
    pub(super) repeats: Repeats,
    agents: Mutex<Agents>,
    notifier: Option<Arc<Notifier>>,
    pub certificates: Option<Arc<Certificates>>,
    kind: Kind,
    /// An `X-Forwarded-For` has come from a peer that is not a trusted proxy.
    ignored_forwarding: AtomicBool,
    /// The first such peer on this machine or its private network.
    local_forwarder: OnceLock<IpAddr>,
}

#[derive(PartialEq)]
enum Kind {
    Public,
    Control,
}

impl Entrance {
    pub fn public(shortener: Arc<Shortener>, services: Services) -> Self {
        let base_path = shortener.base_url().path().trim_end_matches('/').to_owned();
        Self::new(shortener, services, Kind::Public, base_path)
    }

    pub fn control(shortener: Arc<Shortener>, services: Services) -> Self {
        Self::new(shortener, services, Kind::Control, String::new())
    }

    fn new(
        shortener: Arc<Shortener>,
        Services { notifier, certificates }: Services,
        kind: Kind,
        base_path: String,
    ) -> Self {
        Self {
            shortener,
            base_path,
            repeats: Repeats::new(secret()),
            agents: Mutex::default(),
            notifier,
            certificates,
            kind,
            ignored_forwarding: AtomicBool::new(false),
            local_forwarder: OnceLock::new(),
        }
    }

    /// Who is asking, before any key is looked at. The connection then counts as that client's.
    pub fn caller(
        &self,
        request: &Request,
        response: &mut Response,
        settings: &Settings,
    ) -> Caller {
        if self.kind == Kind::Control {
            return Caller::Operator;
        }
        let client = http::client_address(request, &settings.trusted_proxies);
        if client.ignored_forwarding {
            self.note_ignored_forwarding(client.ip);
        }
        response.set_client(client.ip);
        Caller::Anonymous(Address::new(client.ip, settings.ipv6_prefix))
    }

    pub fn agent_of(&self, request: &Request) -> Agent {
        lock(&self.agents).read(request.header("user-agent").unwrap_or_default())
    }

    /// A proxy that is missing from `trusted_proxies`: the one that `request` came through, or a
    /// local one. Any stranger can send the header, and must not be recommended for trust.
    pub fn untrusted_proxy(&self, request: &Request) -> Option<IpAddr> {
        if self.kind == Kind::Control {
            return None;
        }
        let client = http::client_address(request, &self.shortener.settings().trusted_proxies);
        if client.ignored_forwarding {
            return Some(client.ip);
        }
        self.local_forwarder.get().copied()
    }

    /// Sends a test notice. Yields until the receiver has answered, or has had its time.
    pub fn test_notice(&self) -> Result<(), Problem> {
        let outcome = self.notifier.as_ref().map_or(Err(TestError::Off), |it| it.test());
        outcome.map_err(|error| {
            let cause = match error {
                TestError::Off => Cause::NotFound,
                TestError::Undelivered { .. } => Cause::Undelivered,
                TestError::Busy | TestError::Stopping => Cause::Busy,
            };
            cause.because(error.to_string())
        })
    }

    /// None while notices are off.
    pub fn notice_status(&self) -> Option<NoticeStatus> {
        self.notifier.as_ref()?.status()
    }

    /// Empty while HTTPS is off.
    pub fn certificate_status(&self) -> Vec<CertificateStatus> {
        self.certificates.as_ref().map(|it| it.status()).unwrap_or_default()
    }

    #[cold]
    fn note_ignored_forwarding(&self, peer: IpAddr) {
        if !self.ignored_forwarding.swap(true, Ordering::Relaxed) {
            log::warn!(
                "ignoring X-Forwarded-For from {peer}; if that is your proxy, add \"{peer}\" to \
                 `trusted_proxies`, or all visitors share one address's limits"
            );
        }
        let is_private = match peer {
            IpAddr::V4(ip) => ip.is_private(),
            IpAddr::V6(ip) => ip.is_unique_local(),
        };
        if is_private || peer.is_loopback() {
            self.local_forwarder.get_or_init(|| peer);
        }
    }
}
