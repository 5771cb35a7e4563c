//! The bounded list of alerts, with one alert for each campaign.

use std::num::NonZeroU32;

use super::alert::{Action, Alert, TEXT_BYTES_MAX, Trace, clip};
use super::rule::{Rule, Scope};
use crate::link::{AlertId, Time};

pub const ALERTS_MAX: usize = 128;
/// A campaign that comes back after this long gets a new alert.
const QUIET_SECONDS: u64 = 86_400;
const FLOOD_QUIET_SECONDS: u64 = 6 * 3_600;

pub struct AlertLog {
    /// In order of id.
    entries: Vec<Entry>,
    /// Stored alerts that are gone: at most as many as were stored.
    evicted: Vec<AlertId>,
}

struct Entry {
    alert: Alert,
    is_changed: bool,
    is_stored: bool,
}

/// A rule that a request tripped.
pub struct Finding<'a> {
    pub trace: Trace,
    pub example: &'a str,
}

impl AlertLog {
    /// With 16 bytes of the allocator's for each text.
    pub const MEMORY_BYTES: usize =
        ALERTS_MAX * (size_of::<Entry>() + 2 * (TEXT_BYTES_MAX + 16) + size_of::<AlertId>());

    pub fn new() -> Self {
        let mut entries = Vec::with_capacity(ALERTS_MAX);
        entries.spare_capacity_mut().fill_with(std::mem::MaybeUninit::zeroed);
        Self { entries, evicted: Vec::with_capacity(ALERTS_MAX) }
    }

    /// Adds a request to its campaign's alert. `findings` is not empty, the most telling first.
    pub fn record(
        &mut self,
        findings: &[Finding<'_>],
        client: &str,
        action: Action,
        now: Time,
    ) -> AlertId {
        let first = &findings[0];
        // Variety says nothing about which campaign a link is from, if anything else does.
        let telling = findings.iter().filter(|finding| {
            finding.trace.rule != Rule::ManyDomains || first.trace.rule == Rule::ManyDomains
        });
        let running = telling.filter_map(|finding| self.position(&finding.trace, now)).next();
        let index = running.unwrap_or_else(|| self.open(first, client, now));
        let Entry { alert, is_changed, .. } = &mut self.entries[index];
        *is_changed = true;
        alert.count = alert.count.saturating_add(1);
        alert.action = alert.action.max(action);
        alert.last_at = alert.last_at.max(now);
        alert.client.take_if(|known| known != client);
        if first.trace.rule < alert.rule {
            (alert.rule, alert.family) = (first.trace.rule, clip(first.example));
        }
        for Finding { trace, .. } in findings {
            let identity = |trace: &Trace| (trace.rule, trace.scope, trace.family, trace.owner);
            match alert.traces.iter_mut().find(|known| identity(known) == identity(trace)) {
                Some(known) => {
                    let (since, mark) = (known.since.min(trace.since), known.mark.or(trace.mark));
                    *known = Trace { since, mark, ..*trace };
                }
                // Once it is full, the first families stand for the campaign.
                None => _ = alert.traces.push(*trace),
            }
        }
        alert.id
    }

    /// The alert names the networks that are busiest now.
    pub fn record_flood(&mut self, networks: &str, requests: u64, now: Time) {
        let running = self.entries.iter().rposition(|Entry { alert, .. }| {
            alert.rule == Rule::Flood && now.unix() <= alert.last_at.unix() + FLOOD_QUIET_SECONDS
        });
        let index = running.unwrap_or_else(|| self.open_for(Rule::Flood, None, networks, now));
        let Entry { alert, is_changed, .. } = &mut self.entries[index];
        *is_changed = true;
        alert.count = alert.count.saturating_add(requests);
        alert.action = Action::Throttled;
        alert.last_at = alert.last_at.max(now);
        alert.family = clip(networks);
    }

    fn position(&self, trace: &Trace, now: Time) -> Option<usize> {
        self.entries.iter().rposition(|Entry { alert, .. }| {
            now.unix() <= alert.last_at.unix() + QUIET_SECONDS
                && alert.traces.iter().any(|known| known.is_same_campaign(trace))
        })
    }

    fn open(&mut self, finding: &Finding<'_>, client: &str, now: Time) -> usize {
        let client = (finding.trace.scope == Scope::Client).then_some(client);
        self.open_for(finding.trace.rule, client, finding.example, now)
    }

    fn open_for(&mut self, rule: Rule, client: Option<&str>, family: &str, now: Time) -> usize {
        // The highest id is evicted only to make room for a higher one, so none is reused.
        let highest = self.entries.last().map_or(0, |entry| entry.alert.id.0.get());
        let alert = Alert {
            id: AlertId(NonZeroU32::MIN.saturating_add(highest)),
            rule,
            client: client.map(clip),
            family: clip(family),
            action: Action::Flagged,
            count: 0,
            first_at: now,
            last_at: now,
            traces: heapless::Vec::new(),
        };
        self.insert(Entry { alert, is_changed: true, is_stored: false })
    }

    pub fn restore(&mut self, alert: Alert) {
        self.entries.retain(|entry| entry.alert.id != alert.id);
        self.insert(Entry { alert, is_changed: false, is_stored: true });
    }

    fn insert(&mut self, entry: Entry) -> usize {
        if self.entries.len() == ALERTS_MAX {
            self.evict();
        }
        let index = self.entries.partition_point(|other| other.alert.id < entry.alert.id);
        self.entries.insert(index, entry);
        index
    }

    /// The stalest goes, but a large or throttled campaign outlasts a day's trivial alerts.
    fn evict(&mut self) {
        let worth = |&index: &usize| {
            let alert = &self.entries[index].alert;
            let throttled = u64::from(alert.action == Action::Throttled) * QUIET_SECONDS;
            alert.last_at.unix() + throttled + 60 * alert.count.min(1440)
        };
        let gone = self.entries.remove((0..self.entries.len()).min_by_key(worth).unwrap_or(0));
        if gone.is_stored {
            self.evicted.push(gone.alert.id);
        }
    }

    pub fn newest_first(&self) -> impl Iterator<Item = &Alert> {
        self.entries.iter().rev().map(|entry| &entry.alert)
    }

    pub fn take_changes(&mut self) -> Vec<(AlertId, Option<Vec<u8>>)> {
        let changed = self.entries.iter_mut().filter(|entry| entry.is_changed).map(|entry| {
            (entry.is_changed, entry.is_stored) = (false, true);
            (entry.alert.id, Some(entry.alert.encode()))
        });
        self.evicted.drain(..).map(|id| (id, None)).chain(changed).collect()
    }
}
