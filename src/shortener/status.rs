//! How the instance is doing.

use std::sync::atomic::{AtomicU64, Ordering};

use super::Shortener;
use crate::admission::{Busy, SketchHealth, Who};
use crate::link::Time;
use crate::store::{self, table::Usage};

pub struct Status {
    pub usage: Usage,
    pub memory_bytes: usize,
    pub storage: store::Status,
    pub history: store::history::Health,
    pub sketch: SketchHealth,
    pub started_at: Time,
    pub counts: Counts,
    pub keys: usize,
    pub open_reports: usize,
    pub open_alerts: usize,
}

/// Since the start.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub redirects: u64,
    pub creations: u64,
    /// By a limit or by the detector.
    pub refusals: u64,
}

pub struct BusyClient {
    /// An address, a key's name or a network.
    pub name: String,
    /// None for a key.
    pub is_banned: Option<bool>,
    pub requests: u64,
    pub refused: u64,
}

#[derive(Default)]
pub(super) struct Counters {
    started_at: Time,
    pub redirects: Counter,
    pub creations: Counter,
    pub refusals: Counter,
    pub first_reports: Counter,
}

#[derive(Default)]
pub(super) struct Counter(AtomicU64);

impl Shortener {
    pub fn status(&self) -> Status {
        let usage = self.store.table().usage();
        let keys = self.store.registry().keys().filter(|key| !key.revoked).count();
        Status {
            usage,
            memory_bytes: self.plan.memory_bytes,
            storage: self.store.status(),
            history: self.history.health(),
            sketch: self.admission.sketch_health(self.clock.now()),
            started_at: self.counters.started_at,
            counts: self.counts(),
            keys,
            open_reports: self.open_reports(),
            open_alerts: self.open_alerts(),
        }
    }

    pub fn counts(&self) -> Counts {
        Counts {
            redirects: self.counters.redirects.get(),
            creations: self.counters.creations.get(),
            refusals: self.counters.refusals.get(),
        }
    }

    /// How many reports, since the start, were the first of their link.
    pub fn first_reports(&self) -> u64 {
        self.counters.first_reports.get()
    }

    pub fn is_writable(&self) -> bool {
        self.store.status().writable
    }

    /// The ten busiest clients of late, the busiest first.
    pub fn top_clients(&self) -> Vec<BusyClient> {
        let clients = self.admission.top_clients(self.clock.now());
        let named = clients.into_iter().filter_map(|Busy { who, requests, refused }| match who {
            Who::Address(address) => {
                Some(self.busy_stranger(address.to_string(), requests, refused))
            }
            Who::Key(id) => {
                let name = self.store.registry().owner_name(id)?.to_owned();
                Some(BusyClient { name, is_banned: None, requests, refused })
            }
        });
        named.collect()
    }

    /// Likewise for networks in which several addresses are busy.
    pub fn top_networks(&self) -> Vec<BusyClient> {
        let networks = self.admission.top_networks(self.clock.now()).into_iter();
        networks
            .map(|busy| self.busy_stranger(busy.who.to_string(), busy.requests, busy.refused))
            .collect()
    }

    fn busy_stranger(&self, name: String, requests: u64, refused: u64) -> BusyClient {
        let is_banned = self.range_in(&name).ok().map(|range| self.is_banned(range));
        BusyClient { name, is_banned, requests, refused }
    }
}

impl Counters {
    pub fn starting_at(started_at: Time) -> Self {
        Self { started_at, ..Self::default() }
    }
}

impl Counter {
    pub fn add_one(&self) {
        self.0.fetch_add(1, Ordering::Relaxed);
    }

    fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}
