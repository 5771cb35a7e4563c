//! What the detector remembers of a domain: how long it has had links, and its latest alert.

use super::cache::Entry;
use super::rule::{Rule, Standing};
use super::trace::Trace;
use crate::link::{AlertId, KeyId, SourceMark};

pub const DAY_SECONDS: u32 = 86_400;
const EARLY_SECONDS: u32 = 3600;
/// A domain that nobody else has linked to for this long is its sender's own.
const SOLE_SECONDS: u32 = DAY_SECONDS / 2;
/// After the day of a flag.
const DOMAIN_BLAME_DAYS: u16 = 7;
const SENDER_BLAME_DAYS: u16 = 2;

/// A domain that has links. Times here are Unix seconds.
#[derive(Clone, Copy, Default)]
pub struct Sighting {
    pub first_at: u32,
    pub last_at: u32,
    alert: Option<AlertId>,
    flagged_day: u16,
    /// Whether the alert is about the domain itself, and not only about its sender's use of it.
    is_blamed: bool,
    /// The one network or key that has linked to it; 0 for several.
    sender: u8,
}

/// Whose links to a flagged domain are flagged again.
#[derive(Clone, Copy, PartialEq)]
pub enum Blame {
    Everyone,
    Sender,
}

/// A short name for a key or network.
pub fn sender_of(owner: Option<KeyId>, source: Option<SourceMark>) -> u8 {
    let number = owner.map(|key| key.0.get()).or(source.map(|mark| mark.0[0].into()));
    number.map_or(0, |number| (number % 255) as u8 + 1)
}

impl Sighting {
    pub fn new(sender: u8, at: u32) -> Self {
        Self { first_at: at, last_at: at, sender, ..Self::default() }
    }

    /// `began_at` is the time of the instance's first link.
    pub fn standing(sighting: Option<Self>, began_at: u32, now: u32) -> Standing {
        let first_at = sighting.map_or(now, |sighting| sighting.first_at);
        let is_young = now.abs_diff(first_at) < DAY_SECONDS;
        Standing {
            is_known: sighting.is_some_and(|sighting| !sighting.is_blamed_at(now)),
            is_young,
            is_early: is_young && first_at.abs_diff(began_at) < EARLY_SECONDS,
        }
    }

    /// The alert that still stands against it, if any.
    pub fn blame(&self, now: u32) -> Option<(AlertId, Blame)> {
        let is_senders_own = self.sender != 0
            && (SOLE_SECONDS..7 * DAY_SECONDS).contains(&now.abs_diff(self.first_at));
        let (blame, days) = match self.is_blamed || is_senders_own {
            true => (Blame::Everyone, DOMAIN_BLAME_DAYS),
            false => (Blame::Sender, SENDER_BLAME_DAYS),
        };
        self.alert.filter(|_| day(now).abs_diff(self.flagged_day) <= days).map(|id| (id, blame))
    }

    fn is_blamed_at(&self, now: u32) -> bool {
        self.is_blamed && self.blame(now).is_some()
    }

    /// Links may be added in any order.
    pub fn add_link(&mut self, sender: u8, at: u32, is_flagged: bool) {
        if at.saturating_add(DAY_SECONDS) <= self.first_at && !is_flagged {
            // What seemed its first link was not.
            self.is_blamed = false;
        }
        (self.first_at, self.last_at) = (self.first_at.min(at), self.last_at.max(at));
        if sender != self.sender && !is_flagged {
            self.sender = 0;
        }
    }

    /// Notes a link that these traces flagged. `domain` is its own digest.
    pub fn flag_for<'a>(
        &mut self,
        alert: AlertId,
        mut traces: impl Iterator<Item = &'a Trace> + Clone,
        domain: u64,
        is_first_link: bool,
        at: u32,
    ) {
        let is_blamed = traces.clone().any(|trace| trace.blames(domain, is_first_link));
        // These say nothing about any one domain.
        let is_about_others =
            |it: &Trace| matches!(it.rule, Rule::ManyDomains | Rule::OtherShorteners);
        if is_blamed || !(self.is_blamed_at(at) || traces.all(is_about_others)) {
            (self.alert, self.is_blamed, self.flagged_day) = (Some(alert), is_blamed, day(at));
        }
    }

    /// Whether a flag from then would tell nothing new.
    pub fn has_flag(&self, alert: AlertId, at: u32) -> bool {
        day(at) < self.flagged_day || (self.alert == Some(alert) && at <= self.last_at)
    }
}

fn day(seconds: u32) -> u16 {
    (seconds / DAY_SECONDS) as u16
}

impl Entry for Sighting {
    /// A domain that is blamed, or has been in use for long, outlasts a flood of newer ones by up
    /// to a week.
    fn worth(&self, now: u32) -> f64 {
        let in_use = self.last_at.saturating_sub(self.first_at).saturating_mul(24);
        let lead = in_use.max(u32::from(self.is_blamed) * 2 * DAY_SECONDS).min(7 * DAY_SECONDS);
        f64::from(lead) - f64::from(now.abs_diff(self.last_at))
    }
}
