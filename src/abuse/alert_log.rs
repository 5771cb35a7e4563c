//! The bounded list of alerts, with one alert for each campaign.

use std::cmp::Reverse;
use std::num::NonZeroU32;

use super::alert::{Action, Alert, TEXT_BYTES_MAX, clip};
use super::client::Client;
use super::rule::{Rule, Scope};
use super::trace::Trace;
use crate::link::{AlertId, Time};

pub const ALERTS_MAX: usize = 128;
/// A campaign that comes back after this long gets a new alert.
const QUIET_SECONDS: u64 = 86_400;
const FLOOD_QUIET_SECONDS: u64 = 6 * 3_600;
/// A dismissed alert opens again once its count has doubled, but by no less and no more than these.
const REOPENING_REQUESTS: (u64, u64) = (20, 200);
/// Nobody is heavy for holding this many alerts.
const FAIR_SHARE: usize = 4;
/// The newest alerts have had no time to grow.
const NEWEST_ALERTS: usize = 16;
const STALE_SECONDS: u64 = 30 * 86_400;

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
    /// `wider` are the campaign's too, but have tripped nothing yet.
    pub fn record(
        &mut self,
        findings: &[Finding<'_>],
        wider: &[Trace],
        client: &Client<'_>,
        action: Action,
        now: Time,
    ) -> AlertId {
        let first = &findings[0];
        // Variety says nothing about which campaign a link is from, if anything else does.
        let telling = findings.iter().filter(|finding| {
            finding.trace.rule != Rule::ManyDomains || first.trace.rule == Rule::ManyDomains
        });
        let mut traces = telling.map(|finding| &finding.trace).chain(wider);
        let running = traces.find_map(|trace| self.position(trace, now));
        let index = running.unwrap_or_else(|| {
            let is_own = findings.iter().any(|finding| finding.trace.scope != Scope::Everyone);
            let label = is_own.then(|| client.label());
            self.open(first.trace.rule, label.as_deref(), client.origin(), first.example, now)
        });
        let entry = &mut self.entries[index];
        entry.add_requests(1, action, now);
        entry.add_client(client);
        if first.trace.rule.rank() < entry.alert.rule.rank() {
            (entry.alert.rule, entry.alert.family) = (first.trace.rule, clip(first.example));
        }
        for trace in findings.iter().map(|finding| &finding.trace).chain(wider) {
            entry.add_trace(*trace);
        }
        entry.alert.id
    }

    /// Adds a link that is flagged only for its domain's past.
    pub fn record_return(&mut self, id: AlertId, client: &Client<'_>, now: Time) {
        if let Some(entry) = self.entry(id) {
            entry.add_requests(1, Action::Flagged, now);
            entry.add_client(client);
        }
    }

    /// The alert names the networks that are busiest now.
    pub fn record_flood(&mut self, networks: &str, requests: u64, now: Time) {
        let running = self.entries.iter().rposition(|entry| {
            entry.alert.rule == Rule::Flood && entry.quiet_seconds(now) <= FLOOD_QUIET_SECONDS
        });
        let index = running.unwrap_or_else(|| self.open(Rule::Flood, None, [0; 2], networks, now));
        self.entries[index].add_requests(requests, Action::Throttled, now);
        self.entries[index].alert.family = clip(networks);
    }

    /// Whether it was open; None if there is no such alert.
    pub fn set_dismissed(&mut self, id: AlertId, is_dismissed: bool) -> Option<bool> {
        let Entry { alert, is_changed, .. } = self.entry(id)?;
        let was_open = !alert.is_dismissed;
        if alert.is_dismissed != is_dismissed {
            (alert.is_dismissed, alert.dismissed_at_count) = (is_dismissed, alert.count);
            *is_changed = true;
        }
        Some(was_open)
    }

    pub fn get(&self, id: AlertId) -> Option<&Alert> {
        self.index_of(id).map(|index| &self.entries[index].alert)
    }

    fn entry(&mut self, id: AlertId) -> Option<&mut Entry> {
        self.index_of(id).map(|index| &mut self.entries[index])
    }

    fn index_of(&self, id: AlertId) -> Option<usize> {
        self.entries.binary_search_by_key(&id, |entry| entry.alert.id).ok()
    }

    fn position(&self, trace: &Trace, now: Time) -> Option<usize> {
        self.entries.iter().rposition(|entry| {
            entry.quiet_seconds(now) <= QUIET_SECONDS
                && entry.alert.traces.iter().any(|known| known.is_same_campaign(trace))
        })
    }

    fn open(
        &mut self,
        rule: Rule,
        client: Option<&str>,
        origin: [u64; 2],
        family: &str,
        now: Time,
    ) -> usize {
        // The highest id is never evicted, so none is reused.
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
            is_dismissed: false,
            dismissed_at_count: 0,
            origin,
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
            self.evict(entry.alert.last_at);
        }
        let index = self.entries.partition_point(|other| other.alert.id < entry.alert.id);
        self.entries.insert(index, entry);
        index
    }

    /// What is dismissed or stale goes first. Then the heaviest loses: the wide network, the network
    /// and the day that hold the most alerts. Among theirs, the smallest campaign goes.
    fn evict(&mut self, now: Time) {
        let holdings = |is_alike: &dyn Fn(&Alert) -> bool| {
            self.newest_first().filter(|alert| is_alike(alert)).count().max(FAIR_SHARE)
        };
        let day = |alert: &Alert| alert.first_at.unix() / 86_400;
        let burden = |&index: &usize| {
            let entry @ Entry { alert, .. } = &self.entries[index];
            let is_from = |other: &Alert, part: usize| {
                alert.origin[part] != 0 && other.origin[part] == alert.origin[part]
            };
            let quiet_seconds = entry.quiet_seconds(now);
            (
                (alert.is_dismissed || quiet_seconds > STALE_SECONDS).then_some(quiet_seconds),
                [0, 1].map(|part| holdings(&|other| is_from(other, part))),
                index < ALERTS_MAX - NEWEST_ALERTS,
                holdings(&|other| day(other) == day(alert)),
                Reverse((alert.count, alert.action)),
            )
        };
        let gone = self.entries.remove((0..ALERTS_MAX - 1).max_by_key(burden).unwrap_or(0));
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

impl Entry {
    /// An alert from a clock that was set far ahead is no more running than one from long ago.
    fn quiet_seconds(&self, now: Time) -> u64 {
        now.unix().abs_diff(self.alert.last_at.unix())
    }

    fn add_requests(&mut self, requests: u64, action: Action, now: Time) {
        let alert = &mut self.alert;
        self.is_changed = true;
        alert.count = alert.count.saturating_add(requests);
        let (least, most) = REOPENING_REQUESTS;
        // A flood's requests come by the thousand.
        let most = if alert.rule == Rule::Flood { u64::MAX } else { most };
        let since_dismissal = alert.count.saturating_sub(alert.dismissed_at_count);
        if action > alert.action || since_dismissal >= alert.dismissed_at_count.clamp(least, most) {
            alert.is_dismissed = false;
        }
        alert.action = alert.action.max(action);
        (alert.first_at, alert.last_at) = (alert.first_at.min(now), alert.last_at.max(now));
    }

    /// An address widens to its network, and that to many.
    fn add_client(&mut self, client: &Client<'_>) {
        let alert = &mut self.alert;
        if alert.client.as_ref().is_some_and(|known| *known != client.label()) {
            alert.client = (alert.origin == client.origin()).then(|| clip(&client.network_label()));
        }
    }

    fn add_trace(&mut self, trace: Trace) {
        let traces = &mut self.alert.traces;
        if let Some(known) = traces.iter_mut().find(|known| known.is_same_bucket(&trace)) {
            return known.update(&trace);
        }
        if traces.push(trace).is_ok() {
            return;
        }
        // Once it is full, the first families stand for the campaign, each in its widest scope.
        let width = |trace: &Trace| match trace.scope {
            Scope::Client => 0,
            Scope::Network => 1,
            Scope::Everyone => 2,
        };
        let narrower =
            traces.iter_mut().filter(|known| known.owner.is_none() && width(known) < width(&trace));
        if let Some(known) = narrower.max_by_key(|known| known.family == trace.family) {
            *known = trace;
        }
    }
}
