//! One request on its way through a handler: who sent it, what it may do, and its response.

use std::io::Write;
use std::net::IpAddr;
use std::sync::Arc;

use serde::Serialize;

use super::entrance::Entrance;
use super::repeats::{FormId, Outcome};
use super::{input, rate_headers};
use crate::admission::{Action, Ruling};
use crate::config::{Access, Settings};
use crate::http::{Peer, Request, Response, client_address};
use crate::limit::Now;
use crate::link::{Slug, Time};
use crate::shortener::{Attempt, Caller, Cause, Draft, OwnDomain, Problem, Shortened, Shortener};

pub const JSON: &str = "application/json";
pub const TEXT: &str = "text/plain; charset=utf-8";

pub type Answer = Result<(), Problem>;

pub struct Exchange<'e, 'w> {
    pub entrance: &'e Entrance,
    pub shortener: &'e Arc<Shortener>,
    pub request: &'e Request<'e>,
    pub response: &'e mut Response<'w>,
    /// As they were when the request came.
    pub settings: &'e Settings,
    pub caller: Caller,
    /// The added domain that the request came to. None for any other host.
    pub domain: Option<Arc<OwnDomain>>,
    /// The decoded value of the route's `{parameter}`. For a `{code}`, the link's name.
    pub parameter: String,
    /// A program asks, so it gets the IETF headers too, and never a page.
    pub is_api: bool,
    /// Whether it counts towards the busiest clients.
    pub is_counted: bool,
    /// A limit or the detector turned it away.
    pub is_refused: bool,
    /// The page's form that is acting, whose repeats are to get the same answer.
    pub(super) form: Option<FormId>,
    /// A shortening whose cost and rate-limit headers depend on how it ends.
    attempt: Option<Attempt>,
    now: Now,
}

impl<'e, 'w> Exchange<'e, 'w> {
    pub fn new(
        entrance: &'e Entrance,
        settings: &'e Settings,
        request: &'e Request<'e>,
        response: &'e mut Response<'w>,
    ) -> Self {
        let caller = entrance.caller(request, response, settings);
        Self {
            entrance,
            shortener: &entrance.shortener,
            request,
            response,
            settings,
            caller,
            domain: entrance.shortener.domain_at(|| request.header("host")),
            parameter: String::new(),
            is_api: false,
            is_counted: true,
            is_refused: false,
            form: None,
            attempt: None,
            now: entrance.shortener.clock().now(),
        }
    }

    pub fn time(&self) -> Time {
        Time::since_epoch(self.now.unix)
    }

    /// The path that everything is under on the request's host: empty, or with no slash at its end.
    pub fn base_path(&self) -> &'e str {
        if self.domain.is_some() { "" } else { &self.entrance.base_path }
    }

    /// A code on the request's host.
    pub fn slug<'c>(&self, code: &'c str) -> Slug<'c> {
        Slug { domain: self.domain.as_ref().map(|domain| domain.id), code }
    }

    /// The name of the link that has this code on the request's host.
    pub fn name_here(&self, code: &str) -> String {
        self.shortener.domains().name_of(self.slug(code))
    }

    /// The name of a link that was sent as a short URL, or as a code and any `?domain=`.
    pub fn name_sent(&self, link: &str) -> Result<String, Problem> {
        let host = input::Fields::of_query(self.request)?.take_filled("domain");
        let Some(host) = host else { return Ok(link.into()) };
        let name = self.shortener.domains().name_on(&host, link);
        name.map_err(|why| Cause::NotFound.because(why.message))
    }

    /// The method to route by. The server leaves the body out of the answer to a HEAD.
    pub fn method(&self) -> &'e str {
        match self.request.method() {
            "HEAD" => "GET",
            other => other,
        }
    }

    /// The key in the request's headers. Another kind of `Authorization` is a proxy's business, and
    /// so is a token that is no key, beside an `X-API-Key`.
    pub fn presented_key(&self) -> Option<&'e [u8]> {
        let bearer = self.request.header("authorization").and_then(|value| {
            let (scheme, key) = value.split_at_checked("bearer".len())?;
            scheme.eq_ignore_ascii_case(b"bearer").then_some(key.trim_ascii())
        });
        match (bearer, self.request.header("x-api-key")) {
            (Some(token), Some(key)) if self.shortener.authenticate(token).is_none() => Some(key),
            (bearer, key) => bearer.or(key),
        }
    }

    /// Makes the key's holder the caller. A wrong key is refused, and never taken for none.
    pub fn identify(&mut self, secret: Option<&[u8]>) -> Answer {
        let (Some(secret), Caller::Anonymous(address)) = (secret, &self.caller) else {
            return Ok(());
        };
        let Some(key) = self.shortener.authenticate(secret) else {
            self.announce(&self.shortener.admit_wrong_key(*address, self.now))?;
            return Err(Cause::Unauthorized.because("that key is wrong, or was rotated or revoked"));
        };
        self.caller = Caller::Key(key);
        Ok(())
    }

    /// Charges the caller's limits, and writes the rate-limit headers.
    pub fn admit(&mut self, action: Action) -> Answer {
        if matches!(action, Action::Shorten | Action::Report) {
            self.check_ban()?;
        }
        let ruling = self.shortener.admit(action, &self.caller, self.now);
        if action == Action::Shorten && ruling.is_admitted() {
            self.attempt = Some(Attempt::new(ruling));
            return Ok(());
        }
        self.announce(&ruling)
    }

    /// A banned address spends nothing that it shares with others, whatever key it has.
    pub fn check_ban(&mut self) -> Answer {
        match self.address().map(|address| self.shortener.check_ban(address)) {
            Some(Err(banned)) => self.admit(Action::Other).and(Err(banned)),
            _ => Ok(()),
        }
    }

    /// Where the request comes from. None for the operator.
    pub fn address(&self) -> Option<IpAddr> {
        let is_public = !matches!(self.caller, Caller::Operator);
        is_public.then(|| client_address(self.request, &self.settings.trusted_proxies).ip)
    }

    /// After [`Action::Shorten`] was admitted. Yields.
    pub fn shorten(&mut self, draft: Draft) -> Result<Shortened, Problem> {
        if draft.sets_password() && !self.is_anonymous() {
            self.take_heavy_turn()?;
        }
        let attempt = self.attempt.as_mut().expect("a shortening is admitted first");
        let shortened = self.shortener.shorten(&self.caller, draft, attempt);
        self.conclude_attempt();
        shortened
    }

    fn conclude_attempt(&mut self) {
        if let Some(attempt) = self.attempt.take() {
            let ruling = self.shortener.conclude(&self.caller, attempt);
            rate_headers::write(self.response, &ruling, self.is_api);
        }
    }

    /// Call it once a form has acted, before its answer is sent.
    pub(super) fn settle_form(&mut self, outcome: impl FnOnce() -> Outcome) {
        if let Some(form) = self.form.take() {
            let now = self.shortener.clock().now().monotonic;
            self.entrance.repeats.settle(form, self.response.client(), now, outcome());
        }
    }

    /// Whether it is the operator's first try, to whom a page or an error may name a command.
    pub fn is_first_try(&self) -> bool {
        !self.shortener.has_keys() && is_from_this_machine(self.request)
    }

    pub fn is_anonymous(&self) -> bool {
        matches!(self.caller, Caller::Anonymous(_))
    }

    pub fn may_shorten(&self) -> bool {
        if !self.is_anonymous() {
            return self.caller.may_write();
        }
        match self.settings.access() {
            Access::Public => true,
            Access::LocalTrial => is_from_this_machine(self.request),
            Access::Private => false,
        }
    }

    /// Libraries list text/plain after JSON by default, so only the first choice counts.
    pub fn accepts(&self, media_type: &str) -> bool {
        let accepted = self.request.header_text("accept").unwrap_or_default();
        input::first_choice(accepted).is_some_and(|first| first.eq_ignore_ascii_case(media_type))
    }

    /// Can yield.
    pub fn send_json(&mut self, status: u16, value: &impl Serialize) -> Answer {
        self.send_with(status, JSON, |body| {
            serde_json::to_writer(&mut *body, value)?;
            body.write_all(b"\n")
        })
    }

    /// Sends a body that no cache may keep. Can yield.
    pub fn send_with(
        &mut self,
        status: u16,
        content_type: &str,
        write: impl FnOnce(&mut dyn Write) -> std::io::Result<()>,
    ) -> Answer {
        // One that is still open was refused for what it sent.
        self.conclude_attempt();
        self.response
            .status(status)
            .header("Cache-Control", "no-store")
            .header("X-Content-Type-Options", "nosniff");
        if write(&mut self.response.stream(content_type)).is_err() {
            self.response.abort();
        }
        Ok(())
    }

    /// Goes on with the body that `send_with` began, or breaks it off if `more` fails. Can yield.
    pub fn send_more(&mut self, more: impl FnOnce(&mut Self) -> std::io::Result<()>) -> Answer {
        if more(self).is_err() {
            self.response.abort();
        }
        Ok(())
    }

    /// A redirect that nobody keeps, since the address may mean something else later.
    pub fn send_found(&mut self, location: &str) -> Answer {
        self.response.status(302).header("Location", location).header("Cache-Control", "no-store");
        Ok(())
    }

    pub fn send_nothing(&mut self) -> Answer {
        self.response.status(204);
        Ok(())
    }

    fn announce(&mut self, ruling: &Ruling) -> Answer {
        rate_headers::write(self.response, ruling, self.is_api);
        Problem::unless_admitted(ruling)
    }
}

impl Drop for Exchange<'_, '_> {
    fn drop(&mut self) {
        if self.is_counted {
            self.shortener.count_request(&self.caller, self.is_refused, self.now);
        }
    }
}

/// Not through a proxy, a rebound DNS name or another site's page.
fn is_from_this_machine(request: &Request) -> bool {
    let host = request.header_text("host").unwrap_or_default();
    let name = match host.strip_prefix('[') {
        Some(bracketed) => bracketed.split(']').next(),
        None => host.split(':').next(),
    };
    let is_loopback_name = name.is_some_and(|name| {
        name.eq_ignore_ascii_case("localhost")
            || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    });
    let is_forwarded = request.headers().any(|(name, _)| {
        let name = name.to_ascii_lowercase();
        name.starts_with("x-forwarded-") || matches!(&*name, "forwarded" | "x-real-ip" | "via")
    });
    let is_own_origin = request.header("origin").is_none_or(|origin| {
        origin
            .strip_prefix(b"http://")
            .is_some_and(|rest| rest.eq_ignore_ascii_case(host.as_bytes()))
    });
    matches!(request.peer(), Peer::Ip(ip) if ip.is_loopback())
        && is_loopback_name
        && !is_forwarded
        && is_own_origin
}
