//! A bucket that a campaign filled, and which links belong to it.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

use super::rule::{Rule, Scope};
use super::signal::Signal;
use crate::link::SourceMark;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trace {
    pub rule: Rule,
    pub scope: Scope,
    pub family: u64,
    /// That of its first flagged link.
    pub mark: Option<u64>,
    /// The digest of the bucket's client; 0 for everyone's.
    pub client: u64,
    /// That client's key.
    pub owner: Option<NonZeroU32>,
    pub level: f32,
    pub since: u32,
    pub updated_at: u32,
    /// That client's network. The first format has neither this nor what follows.
    #[serde(skip)]
    pub source: Option<SourceMark>,
    /// Flagged links with another mark, less those with the same.
    #[serde(skip)]
    pub dissent: i8,
}

impl Trace {
    /// Two clients that each link much to one site are two stories; two that share a pattern of
    /// names are one.
    pub fn is_same_campaign(&self, other: &Self) -> bool {
        let is_one_client = self.owner == other.owner
            && self.source.zip(other.source).is_none_or(|(one, other)| one == other);
        match (self.rule, other.rule) {
            (Rule::ManyDomains, Rule::ManyDomains) => self.client == other.client,
            _ => self.family == other.family && (self.rule.is_about_naming() || is_one_client),
        }
    }

    /// The addresses of one network share a trace.
    pub fn is_same_bucket(&self, other: &Self) -> bool {
        let identity = |it: &Self| (it.rule, it.scope, it.family, it.owner, it.source);
        identity(self) == identity(other)
    }

    /// Takes in a later reading of the same bucket.
    pub fn update(&mut self, later: &Self) {
        let dissent = self.dissent.saturating_add(if later.mark == self.mark { -1 } else { 1 });
        *self = Self { since: self.since.min(later.since), mark: self.mark, dissent, ..*later };
    }

    pub fn has_family_of(&self, signal: &Signal<'_>) -> bool {
        (signal.rule, signal.family) == (self.rule, self.family) && !signal.is_spared
    }

    /// Whether a link of its family and its owner is the campaign's.
    pub fn takes(&self, signal: &Signal<'_>, source: Option<SourceMark>) -> bool {
        let has_mark = signal.mark.is_some() && signal.mark == self.mark;
        let is_alike = has_mark || (signal.mark.is_some() && self.dissent > 0);
        let is_own = self.owner.is_some() || (source.is_some() && source == self.source);
        match (self.rule, self.scope) {
            (Rule::ManyDomains, _) => is_own && is_alike,
            _ if is_own => true,
            // A platform in use has honest hosts too.
            (Rule::ManyHosts, Scope::Everyone) => self.mark.is_none() || is_alike,
            (_, Scope::Everyone) => true,
            // Where the network isn't known, only a telltale name can show it.
            _ => has_mark && (source.is_none() || self.source.is_none()),
        }
    }

    /// Whether it tells against a domain itself, whoever links to it next. A domain that had an
    /// honest link before can't be framed by sending it amid a campaign.
    pub fn blames(&self, domain: u64, is_first_link: bool) -> bool {
        match self.rule {
            Rule::ManyLinks | Rule::ManyDomains | Rule::OtherShorteners | Rule::Flood => false,
            Rule::NewDomain => self.family == domain,
            Rule::ManyHosts if self.family == domain => {
                self.scope == Scope::Everyone && self.mark.is_none()
            }
            _ => is_first_link,
        }
    }
}
