//! What the detector says about one campaign, and how that is stored.

use std::net::IpAddr;

use ipnet::IpNet;
use serde::{Deserialize, Serialize};

use super::domain::canonical_host;
use super::looks::Path;
use super::name::Site;
use super::rule::{Rule, Scope, Standing};
use super::sighting::DAY_SECONDS;
use super::signal::{Signal, domain_digest, kindred_signals, signals};
use super::trace::Trace;
use crate::link::{AlertId, KeyId, SourceMark, Time, host_of};

/// A campaign's last links may be repeats of its first, which are not flagged.
const AFTERMATH_SECONDS: u64 = 3600;
pub(super) const TRACES_MAX: usize = 8;
pub(super) const TEXT_BYTES_MAX: usize = 96;
/// A later version may append fields without changing this; readers ignore what follows.
const FORMAT_VERSION: u8 = 1;

#[derive(Clone, Debug, PartialEq)]
pub struct Alert {
    pub id: AlertId,
    /// The most telling of the rules that the campaign tripped.
    pub rule: Rule,
    /// An address, a network or a key's name. None: many.
    pub client: Option<String>,
    /// A domain, subdomain or path of the campaign, or a flood's networks. It may be a client's
    /// text: escape it.
    pub family: String,
    pub action: Action,
    /// Requests flagged or refused.
    pub count: u64,
    pub first_at: Time,
    pub last_at: Time,
    /// Until its campaign goes on notably, or is first throttled.
    pub is_dismissed: bool,
    pub(super) dismissed_at_count: u64,
    /// The wide network and the network, or the key, whose request raised it.
    pub(super) origin: [u64; 2],
    pub(super) traces: heapless::Vec<Trace, TRACES_MAX>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Action {
    Flagged,
    Throttled,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("the stored alert is damaged, or was written by a newer linklet")]
pub struct RestoreError;

/// Rule, client, family, action, count, first and last time, traces.
type Stored<'a> = (Rule, Option<&'a str>, &'a str, Action, u64, u64, u64, Vec<Trace>);
/// What follows, except in the first alerts: whether it is dismissed and at what count, its origin,
/// and each trace's source and dissent.
type Appended = (bool, u64, [u64; 2], Vec<(Option<[u8; 3]>, i8)>);

impl Alert {
    /// One sentence on what was seen.
    pub fn describe(&self) -> String {
        let family = &self.family;
        let seen = match self.rule {
            Rule::LookAlikes => format!("links to look-alike domains such as {family}"),
            Rule::SameWord => format!("links to domains built on one word, such as {family}"),
            Rule::SameSubdomain => format!("links to many domains with a subdomain like {family}"),
            Rule::SamePath => format!("links to the path {family} on many domains"),
            Rule::ManyHosts => format!("links to many hosts under {family}"),
            Rule::ManyLinks => format!("a burst of links to {family}"),
            Rule::NewDomain => format!("a burst of links to {family}, a domain new here"),
            Rule::ManyDomains => format!("links to many domains new here, such as {family}"),
            Rule::SignInPages => format!("links to sign-in pages on new domains such as {family}"),
            Rule::OtherShorteners => format!("links to other shorteners, such as {family}"),
            Rule::Flood => {
                let count = self.count;
                return format!(
                    "A flood of shortening without a key, from networks such as {family}; {count} requests were turned away."
                );
            }
        };
        let client = self.client.as_deref().unwrap_or("Several clients");
        let requests = if self.count == 1 { "request was" } else { "requests were" };
        let action = match self.action {
            Action::Flagged => "flagged",
            Action::Throttled => "flagged or refused",
        };
        format!("{client} sent {seen}; {} {requests} {action}.", self.count)
    }

    /// Whether a link that doesn't carry this alert's id belongs to its campaign all the same: it
    /// is of the family, from the campaign's time, and from its client if it has one.
    pub fn includes(
        &self,
        destination: &str,
        owner: Option<KeyId>,
        source: Option<SourceMark>,
        created_at: Time,
    ) -> bool {
        self.includes_unless_familiar(destination, owner, source, created_at, |_| None)
    }

    /// `first_link_at` tells since when a domain has had links.
    pub(super) fn includes_unless_familiar(
        &self,
        destination: &str,
        owner: Option<KeyId>,
        source: Option<SourceMark>,
        created_at: Time,
        first_link_at: impl Fn(u64) -> Option<u32>,
    ) -> bool {
        let end = self.last_at.unix() + AFTERMATH_SECONDS;
        let in_reach = |trace: &Trace| {
            (u64::from(trace.since)..=end).contains(&created_at.unix())
                && trace.owner == owner.map(|key| key.0)
                // Variety says nothing about a link's campaign, if anything else does.
                && (trace.rule != Rule::ManyDomains || self.rule == Rule::ManyDomains)
        };
        let is_bystander = |trace: &Trace, domain| {
            let counts_domains = trace.family != domain && trace.rule != Rule::OtherShorteners;
            counts_domains
                && trace.scope != Scope::Client
                && first_link_at(domain)
                    .is_some_and(|at| at < trace.since.saturating_sub(DAY_SECONDS))
        };
        self.traces.iter().any(in_reach)
            && self.has_family(destination, |trace, signal, domain| {
                in_reach(trace) && trace.takes(signal, source) && !is_bystander(trace, domain)
            })
    }

    /// Whether a destination is of the campaign's family, whoever linked to it and whenever.
    /// Unrelated new domains are no family.
    pub fn resembles(&self, destination: &str) -> bool {
        self.has_family(destination, |trace, _, _| trace.rule != Rule::ManyDomains)
    }

    /// Whether a trace has a family of the destination, and passes a test that also gets its domain.
    fn has_family(
        &self,
        destination: &str,
        test: impl Fn(&Trace, &Signal<'_>, u64) -> bool,
    ) -> bool {
        let Some(host) = host_of(destination).map(canonical_host) else { return false };
        let site = Site::of(&host);
        let stranger = Standing { is_young: true, ..Standing::default() };
        let (path, domain) = (Path::of(destination), domain_digest(&site));
        let has_any = |signals: &[Signal<'_>], is_open: fn(&Trace) -> bool| {
            signals.iter().any(|signal| {
                let mut traces = self.traces.iter().filter(|trace| trace.has_family_of(signal));
                traces.any(|trace| is_open(trace) && test(trace, signal, domain))
            })
        };
        // Where the names are unrelated, no real brand is among them to be spared.
        let is_of_templates = matches!(self.rule, Rule::SamePath | Rule::SameSubdomain);
        has_any(&signals(&site, path, stranger, false), |_| true)
            || (is_of_templates
                && has_any(&kindred_signals(&site, path), |trace| trace.scope != Scope::Everyone))
    }

    /// The addresses or networks that an operator could ban for it.
    pub fn ranges(&self) -> Vec<String> {
        let text = match self.rule {
            Rule::Flood => &self.family,
            // A key's name may look like an address.
            _ if self.traces.iter().any(|trace| trace.owner.is_some()) => "",
            _ => self.client.as_deref().unwrap_or_default(),
        };
        let is_range =
            |text: &&str| text.parse::<IpAddr>().is_ok() || text.parse::<IpNet>().is_ok();
        text.split(", ").filter(is_range).map(String::from).collect()
    }

    pub(super) fn encode(&self) -> Vec<u8> {
        let (first_at, last_at) = (self.first_at.unix(), self.last_at.unix());
        let (client, traces) = (self.client.as_deref(), self.traces.to_vec());
        let stored: Stored =
            (self.rule, client, &self.family, self.action, self.count, first_at, last_at, traces);
        let of_traces =
            self.traces.iter().map(|trace| (trace.source.map(|it| it.0), trace.dissent));
        let appended: Appended =
            (self.is_dismissed, self.dismissed_at_count, self.origin, of_traces.collect());
        postcard::to_extend(&(stored, appended), vec![FORMAT_VERSION])
            .expect("a Vec takes any length")
    }

    pub(super) fn decode(id: AlertId, bytes: &[u8]) -> Option<Self> {
        let (stored, rest): (Stored, _) =
            postcard::take_from_bytes(bytes.strip_prefix(&[FORMAT_VERSION])?).ok()?;
        let (rule, client, family, action, count, first_at, last_at, mut traces) = stored;
        let (is_dismissed, dismissed_at_count, origin, of_traces): Appended = match rest {
            [] => Appended::default(),
            _ => postcard::from_bytes(rest).ok()?,
        };
        for (trace, (source, dissent)) in traces.iter_mut().zip(of_traces) {
            (trace.source, trace.dissent) = (source.map(SourceMark), dissent);
        }
        Some(Self {
            id,
            rule,
            client: client.map(clip),
            family: clip(family),
            action,
            count,
            first_at: Time::from_unix(first_at)?,
            last_at: Time::from_unix(last_at)?,
            is_dismissed,
            dismissed_at_count,
            origin,
            traces: traces.into_iter().take(TRACES_MAX).collect(),
        })
    }
}

impl Action {
    pub fn name(self) -> &'static str {
        match self {
            Self::Flagged => "flagged",
            Self::Throttled => "throttled",
        }
    }
}

pub(super) fn clip(text: &str) -> String {
    text[..text.floor_char_boundary(TEXT_BYTES_MAX)].to_owned()
}
