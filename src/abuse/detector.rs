//! Judges each new link by how fast its families are growing.

use smallvec::SmallVec;

use super::alert::{Action, Alert, RestoreError, Trace};
use super::alert_log::{AlertLog, Finding};
use super::cache::{Bucket, FingerprintCache, Key, Member, Sighting};
use super::domain::{DomainSet, canonical_host};
use super::name::Site;
use super::rule::{Rule, Scope, Thresholds};
use super::signal::{Signal, Standing, digest, signals};
use crate::link::{AlertId, Destination, KeyId, Time};

const YOUNG_SECONDS: u32 = 86_400;
/// Just after a start every domain is new to the detector, so these don't count as young.
const WARM_UP_SECONDS: u32 = 3600;
/// A busy client meets many blogs on one platform, and many names with one word. Those buckets
/// drain faster once its recent links pass this many, which is an address's default daily quota.
const BUSY_LINKS: f32 = 200.;
const BUSY_LINKS_PER_SPEEDUP: f32 = 20.;
const BUSY_LINKS_MAX: f32 = BUSY_LINKS + 50. * BUSY_LINKS_PER_SPEEDUP;
const RECENT_SECONDS: f32 = 3. * 3600.;
/// Honest traffic has many new domains too, but among familiar ones: each offsets this many.
const FAMILIAR_DOMAIN_CREDIT: f32 = 2.;

pub struct Detector {
    mode: Mode,
    trusted: DomainSet,
    buckets: FingerprintCache<Bucket>,
    members: FingerprintCache<Member>,
    domains: FingerprintCache<Sighting>,
    alerts: AlertLog,
    first_link_at: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Throttle,
    Flag,
    Off,
}

#[derive(Clone, Copy, Debug)]
pub enum Source<'a> {
    /// Its label, such as "203.0.113.9".
    Address(&'a str),
    Key {
        id: KeyId,
        name: &'a str,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Clean,
    Flag(AlertId),
    Throttle { alert: AlertId, retry_after_seconds: u64 },
}

/// Who asks, and when.
#[derive(Clone, Copy)]
struct Request<'a> {
    label: &'a str,
    client: u64,
    owner: Option<KeyId>,
    /// Unix seconds, as the tables hold them.
    now: u32,
}

/// A signal beside the state of its bucket, before the request is counted.
struct Reading<'a> {
    signal: Signal<'a>,
    thresholds: Thresholds,
    key: Key,
    bucket: Bucket,
    member_key: Option<Key>,
    is_new: bool,
    is_tripped: bool,
}

impl Detector {
    /// `memory_bytes` is at least 256 KiB.
    pub fn new(memory_bytes: usize, secret: [u8; 16]) -> Self {
        let tenth = memory_bytes.saturating_sub(AlertLog::MEMORY_BYTES + size_of::<Self>()) / 10;
        Self {
            mode: Mode::default(),
            trusted: DomainSet::default(),
            buckets: FingerprintCache::new(4 * tenth, &secret),
            members: FingerprintCache::new(3 * tenth, &secret),
            domains: FingerprintCache::new(3 * tenth, &secret),
            alerts: AlertLog::new(),
            first_link_at: None,
        }
    }

    pub fn configure(&mut self, mode: Mode, trusted: DomainSet) {
        (self.mode, self.trusted) = (mode, trusted);
    }

    /// Judges a link and, unless it is refused, counts it. A refusal fills no bucket, so a client
    /// that waits as told is admitted.
    pub fn inspect(&mut self, source: Source<'_>, destination: &Destination, now: Time) -> Verdict {
        let is_watched = |host: &&str| self.mode != Mode::Off && !self.trusted.covers(host);
        let Some(host) = destination.host().filter(is_watched) else { return Verdict::Clean };
        let host = canonical_host(host);
        let site = Site::of(&host);
        let request = Request::new(source, now);
        let domain_key = self.domains.key([digest(&[site.domain]), 0, 0]);
        let sighting = self.domains.get(domain_key);

        let mut signals = signals(destination.as_str(), &site, self.standing(sighting, request));
        if request.owner.is_some() {
            signals.retain(|signal| signal.rule != Rule::NewDomain);
        }
        if sighting.is_none() {
            signals.push(Signal::new(Rule::ManyDomains, request.client, None, site.domain));
        }
        let keys: SmallVec<[_; 20]> =
            signals.iter().map(|signal| self.keys_of(signal, request)).collect();
        let mut readings = SmallVec::<[_; 20]>::new();
        readings.extend(
            signals.iter().zip(&keys).map(|(&signal, &keys)| self.read(signal, keys, request)),
        );
        let mut findings: Vec<_> = (readings.iter().filter(|reading| reading.is_tripped))
            .map(|reading| Finding {
                trace: reading.trace(request),
                example: reading.signal.example,
            })
            .collect();
        findings.sort_by_key(|finding| finding.trace.rule);

        let wait = readings.iter().filter_map(Reading::wait_seconds).max();
        if let Some(retry_after_seconds) = wait.filter(|_| self.mode == Mode::Throttle) {
            let alert = self.alerts.record(&findings, request.label, Action::Throttled, now);
            return Verdict::Throttle { alert, retry_after_seconds };
        }
        self.count(&readings, request);
        self.count_client(request, sighting.is_some());
        let is_suspect = findings.iter().any(|finding| finding.trace.rule.is_about_naming());
        let first = sighting.unwrap_or(Sighting { first_at: request.now, last_at: 0, is_suspect });
        self.domains.put(domain_key, Sighting { last_at: request.now, ..first }, request.now);
        match findings.is_empty() {
            true => Verdict::Clean,
            false => {
                Verdict::Flag(self.alerts.record(&findings, request.label, Action::Flagged, now))
            }
        }
    }

    fn standing(&mut self, sighting: Option<Sighting>, Request { now, .. }: Request) -> Standing {
        let warm_at = self.first_link_at.get_or_insert(now).saturating_add(WARM_UP_SECONDS);
        let first_at = sighting.map_or(now, |sighting| sighting.first_at);
        Standing {
            is_known: sighting.is_some_and(|sighting| !sighting.is_suspect),
            is_young: first_at >= warm_at && now.saturating_sub(first_at) < YOUNG_SECONDS,
        }
    }

    /// Of the signal's bucket, and of its member.
    fn keys_of(&self, signal: &Signal<'_>, request: Request) -> (Key, Option<Key>) {
        let key = self.bucket_key(signal.rule, request.client_in(signal.scope), signal.family);
        (key, signal.member.map(|member| self.members.key([key.0, member, 0])))
    }

    fn read<'a>(
        &self,
        signal: Signal<'a>,
        (key, member_key): (Key, Option<Key>),
        request: Request,
    ) -> Reading<'a> {
        let mut thresholds = signal.rule.thresholds(signal.scope, request.owner.is_some());
        if signal.scope == Scope::Client && matches!(signal.rule, Rule::ManyHosts | Rule::SameWord)
        {
            let speedup = (self.volume(request).1.level - BUSY_LINKS) / BUSY_LINKS_PER_SPEEDUP;
            thresholds.drain_seconds /= (speedup as u16).max(1);
        }
        let bucket = self.buckets.get(key).unwrap_or_default().at(request.now);
        let member = member_key.and_then(|key| self.members.get(key));
        let is_tripped = !signal.is_spared
            && match member {
                None => bucket.level + 1. > thresholds.flag_above,
                // Another link to a flagged member is flagged too, until the campaign cools.
                Some(member) => member.was_flagged && bucket.level > thresholds.flag_above / 2.,
            };
        Reading {
            signal,
            thresholds,
            key,
            bucket,
            member_key,
            is_new: member.is_none(),
            is_tripped,
        }
    }

    fn count(&mut self, readings: &[Reading<'_>], Request { owner, now, .. }: Request) {
        // A key may go on past a flag. That must not get anonymous clients refused.
        let is_flagged_key = owner.is_some()
            && readings.iter().any(|read| read.is_tripped && read.signal.scope == Scope::Client);
        for reading in readings {
            if is_flagged_key && reading.signal.scope == Scope::Everyone {
                continue;
            }
            let mut bucket = reading.bucket;
            if reading.is_new {
                bucket.level = (bucket.level + 1.).min(reading.thresholds.level_max());
                bucket.drain_seconds = reading.thresholds.drain_seconds;
                self.buckets.put(reading.key, bucket, now);
            }
            if let Some(key) = reading.member_key {
                let matters_until = now.saturating_add(bucket.seconds_to_drain(bucket.level));
                self.members.put(
                    key,
                    Member { matters_until, was_flagged: reading.is_tripped },
                    now,
                );
            }
        }
    }

    fn count_client(&mut self, request: Request, is_familiar_domain: bool) {
        let (key, volume) = self.volume(request);
        let level = (volume.level + 1.).min(BUSY_LINKS_MAX);
        let drain_seconds = (RECENT_SECONDS / level.max(BUSY_LINKS)) as u16;
        self.buckets.put(key, Bucket { level, drain_seconds, ..volume }, request.now);

        let key = self.bucket_key(Rule::ManyDomains, request.client, request.client);
        if let Some(variety) = self.buckets.get(key).filter(|_| is_familiar_domain) {
            let level = variety.level - FAMILIAR_DOMAIN_CREDIT;
            self.buckets.put(key, Bucket { level, ..variety }, request.now);
        }
    }

    /// The client's recent links.
    fn volume(&self, request: Request) -> (Key, Bucket) {
        let key = self.bucket_key(Rule::ManyLinks, request.client, request.client);
        (key, self.buckets.get(key).unwrap_or_default().at(request.now))
    }

    fn bucket_key(&self, rule: Rule, client: u64, family: u64) -> Key {
        self.buckets.key([rule as u64, client, family])
    }

    /// Adds requests that the limits turned away to the alert of the present flood.
    pub fn record_flood(&mut self, networks: &str, requests: u64, now: Time) {
        self.alerts.record_flood(networks, requests, now);
    }

    /// Newest first.
    pub fn alerts(&self) -> Vec<Alert> {
        self.alerts.newest_first().cloned().collect()
    }

    pub fn alert(&self, id: AlertId) -> Option<&Alert> {
        self.alerts.newest_first().find(|alert| alert.id == id)
    }

    /// What to store since the last call, at most 1 KiB an alert. `None` deletes; those come first.
    pub fn take_changes(&mut self) -> Vec<(AlertId, Option<Vec<u8>>)> {
        self.alerts.take_changes()
    }

    /// Takes back a stored alert and refills its buckets, so a restart gives its campaign nothing.
    pub fn restore(&mut self, id: AlertId, bytes: &[u8]) -> Result<(), RestoreError> {
        let alert = Alert::decode(id, bytes).ok_or(RestoreError)?;
        for &Trace { rule, scope, family, client, owner, level, since, updated_at, .. } in
            &alert.traces
        {
            let key = self.bucket_key(rule, client, family);
            let drain_seconds = rule.thresholds(scope, owner.is_some()).drain_seconds;
            if self.buckets.get(key).is_none_or(|other| other.updated_at <= updated_at) {
                self.buckets.put(
                    key,
                    Bucket { level, updated_at, since, drain_seconds },
                    updated_at,
                );
            }
        }
        self.alerts.restore(alert);
        Ok(())
    }
}

impl<'a> Request<'a> {
    fn new(source: Source<'a>, time: Time) -> Self {
        let (label, client, owner) = match source {
            Source::Address(label) => (label, digest(&["address", label]), None),
            Source::Key { id, name } => (name, id.0.get().into(), Some(id)),
        };
        Self { label, client, owner, now: time.unix().try_into().unwrap_or(u32::MAX) }
    }

    fn client_in(&self, scope: Scope) -> u64 {
        if scope == Scope::Client { self.client } else { 0 }
    }
}

impl Reading<'_> {
    /// How long until the bucket has room, if it has none.
    fn wait_seconds(&self) -> Option<u64> {
        let excess = self.bucket.level + 1. - self.thresholds.throttle_above?;
        // The extra second covers rounding.
        (self.is_tripped && self.is_new && excess > 0.)
            .then(|| u64::from(self.bucket.seconds_to_drain(excess)) + 1)
    }

    fn trace(&self, request: Request) -> Trace {
        let Signal { rule, scope, family, mark, .. } = self.signal;
        let Bucket { level, since, updated_at, .. } = self.bucket;
        let client = request.client_in(scope);
        let owner = request.owner.map(|key| key.0);
        Trace { rule, scope, family, mark, client, owner, level, since, updated_at }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tables_and_alerts_fill_the_memory_given_and_no_more() {
        for memory_bytes in [256 << 10, 768 << 10, 2 << 20] {
            let Detector { buckets, members, domains, .. } = Detector::new(memory_bytes, [1; 16]);
            let tables = buckets.memory_bytes() + members.memory_bytes() + domains.memory_bytes();
            let total = tables + AlertLog::MEMORY_BYTES + size_of::<Detector>();
            assert!((memory_bytes - 1024..=memory_bytes).contains(&total), "{total}");
        }
    }
}
