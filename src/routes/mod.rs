//! From HTTP to a use case and back.

mod api;
mod exchange;
mod input;
mod pages;
mod qr;
mod rate_headers;
mod refusal;
mod service;
mod table;
mod visit;
pub mod wire;
mod yourls;

use std::net::IpAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use ipnet::IpNet;

pub use table::{ROUTES, Route};

use crate::admission::{Action, Address};
use crate::config::Settings;
use crate::http::{self, Handler, Request, Response};
use crate::link::Code;
use crate::shortener::{Caller, Cause, Problem, Shortener};
use exchange::Exchange;

/// How many requests may hold a page of a list, a report or a batch in memory at once.
const HEAVY_REQUESTS_MAX: usize = 3;

/// Answers the requests of one listener.
pub struct Router {
    shortener: Arc<Shortener>,
    entrance: Entrance,
    /// Empty, or a path with no slash at its end.
    base_path: String,
    heavy_turns: may::sync::Semphore,
    /// An `X-Forwarded-For` has come from a peer that is not a trusted proxy.
    ignored_forwarding: AtomicBool,
    /// The first such peer on this machine or its private network.
    local_forwarder: OnceLock<IpAddr>,
}

enum Entrance {
    Public { trusted_proxies: Vec<IpNet>, ipv6_prefix: u8 },
    Control,
}

impl Router {
    pub fn public(shortener: Arc<Shortener>, settings: &Settings) -> Self {
        let base_path = shortener.base_url().path().trim_end_matches('/').to_owned();
        let entrance = Entrance::Public {
            trusted_proxies: settings.trusted_proxies.clone(),
            ipv6_prefix: settings.ipv6_prefix,
        };
        Self::new(shortener, entrance, base_path)
    }

    /// For the control socket, where every request is the operator's.
    pub fn control(shortener: Arc<Shortener>) -> Self {
        Self::new(shortener, Entrance::Control, String::new())
    }

    fn new(shortener: Arc<Shortener>, entrance: Entrance, base_path: String) -> Self {
        Self {
            shortener,
            entrance,
            base_path,
            heavy_turns: may::sync::Semphore::new(HEAVY_REQUESTS_MAX),
            ignored_forwarding: AtomicBool::new(false),
            local_forwarder: OnceLock::new(),
        }
    }

    fn dispatch(&self, exchange: &mut Exchange) -> Result<(), Problem> {
        let Some(path) = self.below_base(exchange.request.path()) else {
            exchange.admit(Action::Other)?;
            return Err(Cause::NotFound.because(format!(
                "this shortener's links and routes are under {}/",
                self.base_path
            )));
        };
        match path.strip_prefix('/') {
            Some(code) if !code.is_empty() && !Code::is_reserved(code) => {
                visit::answer(exchange, code)
            }
            _ if pages::covers(path) => pages::answer(exchange, path),
            _ => table::answer(exchange, path),
        }
    }

    fn below_base<'p>(&self, path: &'p str) -> Option<&'p str> {
        match path.strip_prefix(self.base_path.as_str()) {
            Some("") => Some("/"),
            Some(rest) if rest.starts_with('/') => Some(rest),
            // A supervisor that asks the port directly knows of no base path.
            _ => Some(path).filter(|path| matches!(*path, "/healthz" | "/readyz")),
        }
    }

    /// Who is asking, before any key is looked at.
    fn caller(&self, request: &Request) -> Caller {
        let Entrance::Public { trusted_proxies, ipv6_prefix } = &self.entrance else {
            return Caller::Operator;
        };
        let client = http::client_address(request, trusted_proxies);
        if client.ignored_forwarding {
            self.note_ignored_forwarding(client.ip);
        }
        Caller::Anonymous(Address::new(client.ip, *ipv6_prefix))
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

    /// A proxy that is missing from `trusted_proxies`: the one that `request` came through, or a
    /// local one. Any stranger can send the header, and must not be recommended for trust.
    fn untrusted_proxy(&self, request: &Request) -> Option<IpAddr> {
        let Entrance::Public { trusted_proxies, .. } = &self.entrance else { return None };
        let client = http::client_address(request, trusted_proxies);
        client.ignored_forwarding.then_some(client.ip).or(self.local_forwarder.get().copied())
    }
}

impl Handler for Router {
    fn respond(&self, request: &Request<'_>, response: &mut Response<'_>) {
        let mut exchange = Exchange::new(self, request, response);
        if let Err(problem) = self.dispatch(&mut exchange) {
            refusal::send(&mut exchange, &problem);
        }
    }
}
