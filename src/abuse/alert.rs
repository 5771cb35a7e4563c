//! What the detector says about one campaign, and how that is stored.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

use super::domain::canonical_host;
use super::name::Site;
use super::rule::{Rule, Scope};
use super::signal::{Standing, signals};
use crate::link::{AlertId, KeyId, Time, host_of};

pub(super) const TRACES_MAX: usize = 8;
pub(super) const TEXT_BYTES_MAX: usize = 96;
/// A later version may append fields without changing this; readers ignore what follows.
const FORMAT_VERSION: u8 = 1;

#[derive(Clone, Debug, PartialEq)]
pub struct Alert {
    pub id: AlertId,
    /// The most telling of the rules that the campaign tripped.
    pub rule: Rule,
    /// None: many.
    pub client: Option<String>,
    /// A domain, subdomain or path of the campaign, or a flood's networks. It may be a client's
    /// text: escape it.
    pub family: String,
    pub action: Action,
    /// Requests flagged or refused.
    pub count: u64,
    pub first_at: Time,
    pub last_at: Time,
    pub(super) traces: heapless::Vec<Trace, TRACES_MAX>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Action {
    Flagged,
    Throttled,
}

/// A bucket that the campaign filled.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Trace {
    pub rule: Rule,
    pub scope: Scope,
    pub family: u64,
    pub mark: Option<u64>,
    /// The digest of the bucket's client; 0 for everyone's.
    pub client: u64,
    /// That client's key.
    pub owner: Option<NonZeroU32>,
    pub level: f32,
    pub since: u32,
    pub updated_at: u32,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("the stored alert is damaged, or was written by a newer linklet")]
pub struct RestoreError;

/// Rule, client, family, action, count, first and last time, traces.
type Stored<'a> = (Rule, Option<&'a str>, &'a str, Action, u64, u64, u64, Vec<Trace>);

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

    /// Whether a link that doesn't carry this alert's id belongs to its campaign all the same.
    /// Links don't record an address, so an anonymous one belongs only if its name gives it away.
    pub fn covers(&self, destination: &str, owner: Option<KeyId>, created_at: Time) -> bool {
        let owner = owner.map(|key| key.0);
        let in_reach = |trace: &&Trace| {
            (u64::from(trace.since)..=self.last_at.unix()).contains(&created_at.unix())
                && trace.owner == owner
        };
        let mut traces = self.traces.iter().filter(in_reach).peekable();
        let Some(host) = traces.peek().and_then(|_| host_of(destination)) else { return false };
        let host = canonical_host(host);
        let signals = signals(destination, &Site::of(&host), Standing::default());
        traces.any(|trace| {
            signals.iter().any(|signal| {
                (signal.rule, signal.family) == (trace.rule, trace.family)
                    && !signal.is_spared
                    && (owner.is_some() || (signal.mark.is_some() && signal.mark == trace.mark))
            })
        })
    }

    pub(super) fn encode(&self) -> Vec<u8> {
        let (first_at, last_at) = (self.first_at.unix(), self.last_at.unix());
        let (client, traces) = (self.client.as_deref(), self.traces.to_vec());
        let stored: Stored =
            (self.rule, client, &self.family, self.action, self.count, first_at, last_at, traces);
        postcard::to_extend(&stored, vec![FORMAT_VERSION]).expect("a Vec takes any length")
    }

    pub(super) fn decode(id: AlertId, bytes: &[u8]) -> Option<Self> {
        let stored: Stored = postcard::from_bytes(bytes.strip_prefix(&[FORMAT_VERSION])?).ok()?;
        let (rule, client, family, action, count, first_at, last_at, traces) = stored;
        Some(Self {
            id,
            rule,
            client: client.map(clip),
            family: clip(family),
            action,
            count,
            first_at: Time::from_unix(first_at)?,
            last_at: Time::from_unix(last_at)?,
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

impl Trace {
    /// Two keys that each link much to one site are two stories; two that share a pattern of
    /// names are one.
    pub fn is_same_campaign(&self, other: &Self) -> bool {
        self.family == other.family && (self.rule.is_about_naming() || self.owner == other.owner)
    }
}

pub(super) fn clip(text: &str) -> String {
    text[..text.floor_char_boundary(TEXT_BYTES_MAX)].to_owned()
}
