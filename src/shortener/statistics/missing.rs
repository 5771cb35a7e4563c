//! The codes that people ask for most, and that no link has.

use std::cmp::Reverse;
use std::num::NonZeroU32;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::link::{Code, DomainId, Slug, Time};
use crate::lock::lock;
use crate::resident::touched_room;
use crate::shortener::visit::find_forgivingly;
use crate::shortener::{Caller, Shortener};

/// They take 11 KiB.
const CODES_MAX: usize = 128;
const CODE_BYTES_MAX: usize = 56;
/// Of codes that nobody else has asked for. A client's next one takes the place of one of these.
const CODES_PER_CLIENT_MAX: usize = 16;
const MEMORY: Duration = Duration::from_hours(30 * 24);

pub struct MissingCode {
    pub code: String,
    /// None for `base_url`'s.
    pub host: Option<String>,
    /// Since it got its place in the list.
    pub requests: u64,
    pub last_at: Time,
}

pub struct MissingCodes {
    entries: Vec<Entry>,
    pub revision: u64,
}

#[derive(Clone, Default)]
struct Entry {
    code: heapless::String<CODE_BYTES_MAX, u8>,
    domain: Option<DomainId>,
    requests: u32,
    /// A keyed hash of the one client that has asked, if it was only one. It is never saved.
    asker: Option<NonZeroU32>,
    last_at: Time,
}

#[derive(Serialize, Deserialize)]
pub struct Saved(String, Option<NonZeroU32>, u32, u64);

impl Default for MissingCodes {
    fn default() -> Self {
        Self { entries: touched_room(CODES_MAX, Entry::default()), revision: 0 }
    }
}

impl MissingCodes {
    fn count(&mut self, Slug { domain, code }: Slug, client: NonZeroU32, now: Time) {
        let Ok(code) = heapless::String::try_from(code) else { return };
        self.revision += 1;
        let is_same = |entry: &&mut Entry| entry.domain == domain && entry.code == code;
        if let Some(entry) = self.entries.iter_mut().find(is_same) {
            (entry.requests, entry.last_at) = (entry.requests.saturating_add(1), now);
            entry.asker.take_if(|asker| *asker != client);
            return;
        }
        let new = Entry { code, domain, requests: 1, asker: Some(client), last_at: now };
        let is_own = |entry: &Entry| entry.asker == new.asker;
        let has_its_share =
            self.entries.iter().filter(|entry| is_own(entry)).count() >= CODES_PER_CLIENT_MAX;
        if self.entries.len() < CODES_MAX && !has_its_share {
            return self.entries.push(new);
        }
        let candidates = self.entries.iter_mut().filter(|entry| !has_its_share || is_own(entry));
        let worth = |entry: &&mut Entry| (entry.is_recent(now), entry.requests, entry.last_at);
        if let Some(least) = candidates.min_by_key(worth) {
            *least = new;
        }
    }

    pub fn saved(&self) -> Vec<Saved> {
        let saved = |it: &Entry| {
            Saved(it.code.to_string(), it.domain.map(|id| id.0), it.requests, it.last_at.unix())
        };
        self.entries.iter().map(saved).collect()
    }

    pub fn resume(&mut self, saved: Vec<Saved>) {
        let entry = |Saved(code, domain, requests, last_at)| {
            let (code, last_at) = (code.as_str().try_into().ok()?, Time::from_unix(last_at)?);
            Some(Entry { code, domain: domain.map(DomainId), requests, asker: None, last_at })
        };
        self.entries.extend(saved.into_iter().filter_map(entry).take(CODES_MAX));
    }
}

impl Entry {
    fn is_recent(&self, now: Time) -> bool {
        now <= self.last_at.saturating_add(MEMORY)
    }
}

impl Shortener {
    /// Counts a person's request for a code that led nowhere. It allocates nothing.
    pub fn count_missing(&self, slug: Slug, caller: &Caller, now: Time) {
        let code = Code::without_trailing(slug.code);
        // What scanners ask for, such as `.env`, could never be a link.
        if code.len() > CODE_BYTES_MAX || Code::parse(code).is_err() {
            return;
        }
        let client = match caller {
            Caller::Anonymous(address) => std::hash::BuildHasher::hash_one(&self.askers, address),
            _ => 0,
        };
        let client = NonZeroU32::new(client as u32).unwrap_or(NonZeroU32::MIN);
        lock(&self.upkeep.missing).count(Slug { code, ..slug }, client, now);
    }

    /// The most requested of the last 30 days that still have no link.
    pub fn missing_codes(&self, limit: usize) -> Vec<MissingCode> {
        let (mut entries, now) = (lock(&self.upkeep.missing).entries.clone(), self.now());
        entries.sort_by_key(|entry| Reverse((entry.requests, entry.last_at)));
        let domains = self.domains();
        let open = entries.into_iter().filter(|Entry { code, domain, .. }| {
            domains.host_of(*domain).is_some()
                && find_forgivingly(&self.store.table(), Slug { domain: *domain, code }).is_none()
        });
        let listed = open.filter(|entry| entry.is_recent(now)).map(|entry| MissingCode {
            code: entry.code.to_string(),
            host: entry.domain.and_then(|id| domains.host_of(Some(id))).map(String::from),
            requests: entry.requests.into(),
            last_at: entry.last_at,
        });
        listed.take(limit).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neither_a_scanner_nor_a_crowd_of_them_pushes_out_what_people_ask_for() {
        let mut missing = MissingCodes::default();
        let mut ask = |code: &str, client| {
            missing.count(code.into(), NonZeroU32::new(client).unwrap(), Time::default());
        };
        ask("once", 1);
        (0..3000).for_each(|turn| ask(&format!("scan{}", turn / 3), 2));
        ask("once", 1);
        (0..3000).for_each(|turn| ask(&format!("crowd{turn}"), 3 + turn));
        let once = missing.entries.iter().find(|entry| entry.code == "once");
        assert_eq!(once.map(|entry| entry.requests), Some(2));
    }
}
