//! Judges each new link by how fast its families are growing.

mod memory;

use smallvec::SmallVec;

pub use memory::StoredLink;

use super::alert::{Action, Alert};
use super::alert_log::{AlertLog, Finding};
use super::cache::{Bucket, FingerprintCache, Key, Member};
use super::client::{Client, Source};
use super::domain::{DomainSet, canonical_host};
use super::looks::Path;
use super::name::Site;
use super::rule::{Rule, Scope, Standing, Thresholds};
use super::sighting::{Blame, Sighting, sender_of};
use super::signal::{Signal, domain_digest, signals};
use super::tally::Tally;
use super::trace::Trace;
use crate::link::{AlertId, Destination, Time};

pub struct Detector {
    mode: Mode,
    trusted: DomainSet,
    buckets: FingerprintCache<Bucket>,
    members: FingerprintCache<Member>,
    domains: FingerprintCache<Sighting>,
    alerts: AlertLog,
    /// The time of the instance's first link.
    began_at: u32,
    tallies: FingerprintCache<Tally>,
    everyones_tally: Tally,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Throttle,
    Flag,
    Off,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Clean,
    Flag(AlertId),
    Throttle { alert: AlertId, retry_after_seconds: u64 },
}

/// Who asks, for what kind of domain, and when.
struct Request<'a> {
    client: Client<'a>,
    standing: Standing,
    /// By scope.
    tallies: [Tally; 3],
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
            members: FingerprintCache::new(2 * tenth, &secret),
            domains: FingerprintCache::new(7 * tenth / 2, &secret),
            alerts: AlertLog::new(),
            began_at: u32::MAX,
            tallies: FingerprintCache::new(tenth / 2, &secret),
            everyones_tally: Tally::default(),
        }
    }

    pub fn configure(&mut self, mode: Mode, trusted: DomainSet) {
        (self.mode, self.trusted) = (mode, trusted);
    }

    pub fn is_on(&self) -> bool {
        self.mode != Mode::Off
    }

    /// Judges a link and, unless it is refused, counts it. A refusal fills no bucket, so a client
    /// that waits as told is admitted.
    pub fn inspect(&mut self, source: Source<'_>, destination: &Destination, now: Time) -> Verdict {
        let is_watched = |host: &&str| self.is_on() && !self.trusted.covers(host);
        let Some(host) = destination.host().filter(is_watched) else { return Verdict::Clean };
        let host = canonical_host(host);
        let (site, path) = (Site::of(&host), Path::of(destination.as_str()));
        let domain = domain_digest(&site);
        let sighting = self.domains.get(self.domain_key(domain));
        let client = &Client::of(source);
        let mut request = self.request(*client, sighting, seconds(now));

        let signals = signals(&site, path, request.standing, client.owner().is_some());
        let keys: SmallVec<[_; 20]> =
            signals.iter().map(|signal| self.keys_of(signal, client)).collect();
        let mut readings = SmallVec::<[_; 20]>::new();
        readings.extend(
            signals.iter().zip(&keys).map(|(&signal, &keys)| self.read(signal, keys, &request)),
        );
        let tripped = readings.iter().filter(|reading| reading.is_tripped);
        let mut findings: Vec<_> = tripped.map(|reading| reading.finding(&request)).collect();
        findings.sort_by_key(|finding| finding.trace.rule.rank());

        let wait = readings.iter().filter_map(Reading::wait_seconds).max();
        if let Some(retry_after_seconds) = wait.filter(|_| self.mode == Mode::Throttle) {
            // The wait must start now, even if the clock has gone back.
            for reading in readings.iter().filter(|reading| reading.is_tripped) {
                self.buckets.put(reading.key, reading.bucket, request.now);
            }
            let alert = self.alerts.record(&findings, &[], client, Action::Throttled, now);
            return Verdict::Throttle { alert, retry_after_seconds };
        }
        let mut wider = Vec::new();
        if !findings.is_empty() {
            let half_tripped = readings.iter().filter(|reading| reading.is_half_tripped());
            wider.extend(half_tripped.map(|reading| reading.finding(&request).trace));
        }
        let alert = self.flag(domain, sighting, (&findings, &wider), client, now);
        let is_ordinary = alert.is_none()
            && (path.is_readable() || request.standing.is_known)
            && !readings.iter().any(Reading::is_unusual);
        self.tally(&mut request, domain, is_ordinary);
        self.count(&readings, &request);
        alert.map_or(Verdict::Clean, Verdict::Flag)
    }

    fn request<'a>(
        &mut self,
        client: Client<'a>,
        sighting: Option<Sighting>,
        now: u32,
    ) -> Request<'a> {
        self.began_at = self.began_at.min(now);
        let mut tallies = [self.everyones_tally; 3];
        for scope in [Scope::Client, Scope::Network] {
            tallies[scope as usize] =
                self.tallies.get(self.tally_key(&client, scope)).unwrap_or_default();
        }
        Request { client, standing: Sighting::standing(sighting, self.began_at, now), tallies, now }
    }

    /// Of the signal's bucket, and of its member.
    fn keys_of(&self, signal: &Signal<'_>, client: &Client<'_>) -> (Key, Option<Key>) {
        let key = self.bucket_key(signal.rule, client.digest_in(signal.scope), signal.family);
        (key, signal.member.map(|member| self.members.key([key.0, member, 0])))
    }

    fn read<'a>(
        &self,
        signal: Signal<'a>,
        (key, member_key): (Key, Option<Key>),
        request: &Request<'_>,
    ) -> Reading<'a> {
        let has_key = request.client.owner().is_some();
        let thresholds = signal.rule.thresholds(signal.scope, has_key, request.standing);
        let links = request.tallies[signal.scope as usize].ordinary_links;
        let bucket = self.buckets.get(key).unwrap_or_default().at(request.now);
        let bucket = bucket.after(links, thresholds.drain_per_link);
        let member = member_key.and_then(|key| self.members.get(key));
        let is_tripped = !signal.is_spared
            && match member {
                None => bucket.level + 1. > thresholds.flag_above,
                // Another link to a flagged member is flagged too, until the campaign cools.
                Some(member) => member.was_flagged && bucket.level > thresholds.flag_above / 2.,
            };
        let is_new = member.is_none();
        Reading { signal, thresholds, key, bucket, member_key, is_new, is_tripped }
    }

    /// Notes an admitted link against its domain, and gives the alert that flags it, if any.
    fn flag(
        &mut self,
        domain: u64,
        known: Option<Sighting>,
        (findings, wider): (&[Finding<'_>], &[Trace]),
        client: &Client<'_>,
        time: Time,
    ) -> Option<AlertId> {
        let (sender, now) = (sender_of(client.owner(), client.mark()), seconds(time));
        let mut sighting = known.unwrap_or(Sighting::new(sender, now));
        let alert = if findings.is_empty() {
            let past =
                sighting.blame(now).filter(|&(id, blame)| self.still_flags(id, blame, client));
            past.map(|(id, _)| id).inspect(|&id| self.alerts.record_return(id, client, time))
        } else {
            let alert = self.alerts.record(findings, wider, client, Action::Flagged, time);
            let traces = findings.iter().map(|finding| &finding.trace);
            sighting.flag_for(alert, traces, domain, known.is_none(), now);
            Some(alert)
        };
        sighting.add_link(sender, now, alert.is_some());
        // Even if the clock has gone back.
        sighting.last_at = now;
        self.domains.put(self.domain_key(domain), sighting, now);
        alert
    }

    /// Whether an earlier alert against a domain holds for this client's link to it.
    fn still_flags(&self, id: AlertId, blame: Blame, client: &Client<'_>) -> bool {
        let Some(alert) = self.alerts.get(id) else { return false };
        match blame {
            // That rule counts no key's links.
            Blame::Everyone => alert.rule != Rule::NewDomain || client.owner().is_none(),
            Blame::Sender => alert.traces.iter().any(|trace| {
                trace.scope != Scope::Everyone && trace.client == client.digest_in(trace.scope)
            }),
        }
    }

    fn count(&mut self, readings: &[Reading<'_>], &Request { tallies, now, .. }: &Request<'_>) {
        // What a client sends past a flag of its own must not get others flagged or refused.
        let is_flagged = readings.iter().any(|reading| {
            let Signal { scope, rule, .. } = reading.signal;
            reading.is_tripped && scope != Scope::Everyone && rule != Rule::ManyDomains
        });
        for reading in readings {
            let scope = reading.signal.scope;
            if is_flagged && scope == Scope::Everyone {
                continue;
            }
            // With the new count, so that a link doesn't drain its own families.
            let mut bucket =
                Bucket { links: tallies[scope as usize].ordinary_links, ..reading.bucket };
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

    fn tally(&mut self, request: &mut Request<'_>, domain: u64, is_ordinary: bool) {
        let Request { client, tallies, now, .. } = request;
        tallies.iter_mut().for_each(|tally| tally.add(domain, is_ordinary, *now));
        self.everyones_tally = tallies[Scope::Everyone as usize];
        for scope in [Scope::Client, Scope::Network] {
            self.tallies.put(self.tally_key(client, scope), tallies[scope as usize], *now);
        }
    }

    fn tally_key(&self, client: &Client<'_>, scope: Scope) -> Key {
        self.tallies.key([client.digest_in(scope), 0, 0])
    }

    fn bucket_key(&self, rule: Rule, client: u64, family: u64) -> Key {
        self.buckets.key([rule as u64, client, family])
    }

    fn domain_key(&self, domain: u64) -> Key {
        self.domains.key([domain, 0, 0])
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
        self.alerts.get(id)
    }

    pub fn open_alerts(&self) -> usize {
        self.alerts.newest_first().filter(|alert| !alert.is_dismissed).count()
    }

    /// Whether it was open; None if there is no such alert.
    pub fn set_dismissed(&mut self, id: AlertId, is_dismissed: bool) -> Option<bool> {
        self.alerts.set_dismissed(id, is_dismissed)
    }
}

/// Unix seconds, as the tables hold them.
fn seconds(time: Time) -> u32 {
    time.unix().try_into().unwrap_or(u32::MAX)
}

impl Reading<'_> {
    /// How long until the bucket has room, if it has none.
    fn wait_seconds(&self) -> Option<u64> {
        let excess = self.bucket.level + 1. - self.thresholds.throttle_above?;
        // The extra second covers rounding.
        (self.is_tripped && self.is_new && excess > 0.)
            .then(|| u64::from(self.bucket.seconds_to_drain(excess)) + 1)
    }

    /// A network's wider family that a flagged link is filling too. It is the same campaign.
    fn is_half_tripped(&self) -> bool {
        !self.is_tripped
            && self.signal.scope == Scope::Network
            && matches!(self.signal.rule, Rule::SameWord | Rule::ManyHosts | Rule::SignInPages)
            && self.bucket.level + 1. > self.thresholds.flag_above / 2.
    }

    /// Campaigns are made of such links, so they drain no bucket.
    fn is_unusual(&self) -> bool {
        self.is_new
            && self.signal.scope != Scope::Everyone
            && matches!(
                self.signal.rule,
                Rule::ManyHosts | Rule::SignInPages | Rule::OtherShorteners
            )
    }

    fn finding(&self, request: &Request<'_>) -> Finding<'_> {
        let Signal { rule, scope, family, mark, example, .. } = self.signal;
        let Bucket { level, since, updated_at, .. } = self.bucket;
        let is_everyones = scope == Scope::Everyone;
        // Every host of a new domain is the campaign's, and needs no mark.
        let is_whole = is_everyones && rule == Rule::ManyHosts && request.standing.is_young;
        let trace = Trace {
            rule,
            scope,
            family,
            mark: mark.filter(|_| !is_whole),
            client: request.client.digest_in(scope),
            owner: request.client.owner().map(|key| key.0),
            level,
            since,
            updated_at,
            source: request.client.mark().filter(|_| !is_everyones),
            dissent: 0,
        };
        Finding { trace, example }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tables_and_alerts_fill_the_memory_given_and_no_more() {
        for memory_bytes in [256 << 10, 768 << 10, 2 << 20] {
            let Detector { buckets, members, domains, tallies, .. } =
                Detector::new(memory_bytes, [1; 16]);
            let tables = buckets.memory_bytes()
                + members.memory_bytes()
                + domains.memory_bytes()
                + tallies.memory_bytes();
            let total = tables + AlertLog::MEMORY_BYTES + size_of::<Detector>();
            assert!((memory_bytes - 1024..=memory_bytes).contains(&total), "{total}");
        }
    }
}
