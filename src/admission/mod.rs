//! linklet's limits: which of them a request meets, over the parts of [`crate::limit`].

mod account;
mod address;
mod busiest;
mod client;
mod flood;
mod guesses;
mod keys;
mod nested;
mod pace;
mod policies;
mod ruling;
mod saved;
mod seniority;
mod shortening;
mod sizes;
#[cfg(test)]
mod tests;

use std::num::NonZeroU32;
use std::sync::{Mutex, MutexGuard};

use siphasher::sip128::SipHasher13;

use crate::limit::Now;
use crate::limit::grid::{ClientHash, Grid};
use crate::limit::level::Levels;
use crate::limit::quotas::Quotas;
use crate::limit::sketches::Sketches;
use crate::link::KeyId;
use crate::lock::lock;
use account::Account;
pub use address::{Address, Network};
use busiest::Busiest;
pub use busiest::Busy;
pub use client::{Client, Who};
pub use flood::Flood;
use keys::Keys;
use nested::{Load, Nested};
use policies::PerAddress;
pub use policies::{Allowance, Policies};
pub use ruling::{Lack, Ruling, Sharers, Shortage};
use seniority::Ledger;
pub use shortening::{Ask, Challenge};
pub use sizes::Sizes;

/// Every limit of a server. No method yields.
pub struct Admission {
    /// One lock, since checking every limit and then charging them all must be one step.
    state: Mutex<State>,
    sizes: Sizes,
}

struct State {
    policies: Policies,
    hasher: SipHasher13,
    /// By [`PerAddress`].
    sketches: [Sketches; PerAddress::ALL.len()],
    /// Of the links that each address and network has made today.
    bytes: Quotas,
    all_anonymous: Account,
    /// What [`pace`] holds to a small part, of `all_anonymous`'s stored bytes.
    paced_bytes: u32,
    ledger: Ledger,
    /// Of shortenings that made no link, and of reports.
    failures: Load,
    reports: Load,
    keys: Keys,
    busiest: Busiest,
    flood: flood::Watch,
    revision: u64,
}

impl Admission {
    pub fn new(policies: Policies, sizes: Sizes, secret: [u8; 16]) -> Self {
        let secret = SipHasher13::new_with_key(&secret);
        let state = State {
            // This key is saved with the quotas, so it must not give away the caller's secret.
            hasher: SipHasher13::new_with_key(&secret.hash(b"admission").as_bytes()),
            sketches: PerAddress::ALL.map(|limit| {
                Sketches::new(policies.of(limit), sizes.widths(limit).map(Some), sizes.depth)
            }),
            bytes: Quotas::new(Some(NonZeroU32::MAX), Grid::new(sizes.bytes_width(), sizes.depth)),
            all_anonymous: Account::default(),
            paced_bytes: 0,
            ledger: Ledger::new(),
            failures: Load::default(),
            reports: Load::default(),
            keys: Keys::new(sizes.keys_max),
            busiest: Busiest::new(sizes.top_clients_bytes, &secret),
            flood: flood::Watch::default(),
            revision: 0,
            policies: policies.clone(),
        };
        let admission = Self { state: Mutex::new(state), sizes };
        admission.reload(policies);
        admission
    }

    /// Checks every limit on the request and, if all have room, charges them all. For shortening
    /// it is only [the first step](shortening). Allocates nothing.
    pub fn admit(&self, action: Action, client: Client<'_>, now: Now) -> Ruling {
        let state = &mut *self.lock();
        let ruling = match (action, client) {
            (Action::Redirect, _) => state.admit_under(PerAddress::Redirect, client.who(), now),
            (Action::Report, Client::Address(address)) => state.admit_report(address, now),
            (Action::Report, Client::Key { id, .. }) => {
                state.admit_under(PerAddress::Reports, Who::Key(id), now)
            }
            (Action::Other, Client::Address(_)) => {
                state.admit_under(PerAddress::Other, client.who(), now)
            }
            (Action::Other, Client::Key { id, .. }) => {
                state.keys.meters(id).other.admit(&state.policies.other, now).into()
            }
            (Action::Shorten, Client::Address(address)) => {
                return state.begin_anonymous(address, now);
            }
            (Action::Shorten, Client::Key { id, tier }) => {
                let tier = state.policies.tier(tier);
                State::begin_with_key(&mut state.keys.meters(id).shorten, &tier, now)
            }
        };
        state.note(ruling)
    }

    /// Takes the place of [`Self::admit`] for a request whose key was wrong. A right key never
    /// meets this limit, so a guesser can't lock out its neighbours.
    pub fn failed_auth(&self, address: Address, now: Now) -> Ruling {
        let mut state = self.lock();
        let ruling = state.admit_under(PerAddress::FailedAuth, Who::Address(address), now);
        state.note(ruling)
    }

    /// Counts a request for the busiest clients and networks. Allocates nothing.
    pub fn count(&self, who: Who, is_refused: bool, now: Now) {
        self.lock().busiest.record(who, is_refused, now.monotonic);
    }

    /// Changes the limits. What clients have used stays used.
    pub fn reload(&self, policies: Policies) {
        let state = &mut *self.lock();
        for limit in PerAddress::ALL {
            state.sketches_of(limit).set_limits(policies.of(limit));
        }
        let loads = [
            (&mut state.failures, PerAddress::Anonymous),
            (&mut state.reports, PerAddress::Reports),
        ];
        for (load, limit) in loads {
            load.set_limits(policies.of(limit), self.sizes.widths(limit));
        }
        state.policies = policies;
    }

    /// The ten busiest addresses and keys, busiest first.
    pub fn top_clients(&self, now: Now) -> Vec<Busy<Who>> {
        self.lock().busiest.clients(now.monotonic)
    }

    pub fn top_networks(&self, now: Now) -> Vec<Busy<Network>> {
        self.lock().busiest.networks(now.monotonic)
    }

    /// What a flood of shortening has done since this was last called.
    pub fn take_flood(&self) -> Option<Flood> {
        self.lock().flood.take_news()
    }

    /// Reads a sample of at most 2,048 cells a row.
    pub fn sketch_health(&self, now: Now) -> SketchHealth {
        let mut state = self.lock();
        let sketches = state.sketches_of(PerAddress::Anonymous);
        sketches.advance(now);
        let (mut fill, mut chance) = (None, 0.0);
        for crowding in sketches.crowding() {
            fill.get_or_insert(crowding.fill);
            chance += (1.0 - chance) * crowding.false_refusal_chance;
        }
        let Sizes { width, depth, .. } = self.sizes;
        SketchHealth { fill: fill.unwrap_or(0.0), false_refusal_chance: chance, width, depth }
    }

    /// Frees a revoked key's place.
    pub fn forget_key(&self, key: KeyId) {
        let mut state = self.lock();
        state.revision += u64::from(state.keys.forget(key));
    }

    /// Moves time on while no request does, for [`Self::reload`] and [`Self::save`], which have no
    /// clock. At most, at midnight, it clears the quotas' sketches.
    pub fn sweep(&self, now: Now) {
        let mut state = self.lock();
        for sketches in &mut state.sketches {
            sketches.advance(now);
        }
        state.bytes.advance(now);
        state.read_everyone(now);
        state.busiest.advance(now.monotonic);
    }

    /// Changes whenever a daily quota is charged.
    pub fn revision(&self) -> u64 {
        self.lock().revision
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }
}

impl Sizes {
    /// All that an [`Admission`] holds beside the tiers' names, whichever limits are on.
    pub fn memory_bytes(&self) -> usize {
        let columns: usize = PerAddress::ALL.into_iter().flat_map(|limit| self.widths(limit)).sum();
        (columns + self.bytes_width()) * self.depth * size_of::<u32>()
            + Keys::memory_bytes(self.keys_max)
            + Busiest::memory_bytes(self.top_clients_bytes)
            + Ledger::MEMORY_BYTES
            + size_of::<Admission>()
    }
}

impl State {
    fn sketches_of(&mut self, limit: PerAddress) -> &mut Sketches {
        &mut self.sketches[limit as usize]
    }

    fn admit_under(&mut self, limit: PerAddress, who: Who, now: Now) -> Ruling {
        let hash = self.hash(who);
        self.sketches_of(limit).admit(hash, now).into()
    }

    fn admit_report(&mut self, address: Address, now: Now) -> Ruling {
        let (hashes, limits) =
            (self.nested_hashes(address), policies::nested(self.policies.reports));
        let sketches = &mut self.sketches[PerAddress::Reports as usize];
        let mut nested = Nested::read(sketches, hashes, limits, now);
        let ruling = nested.ruling(Levels::default(), now);
        if !ruling.is_admitted() {
            return ruling;
        }
        nested.charge_within(sketches, &mut self.reports, now).unwrap_or(ruling)
    }

    fn hash(&self, who: Who) -> ClientHash {
        match who {
            Who::Address(address) => self.hasher.hash(address.as_bytes()).into(),
            // Eight bytes, which no address has.
            Who::Key(id) => self.hasher.hash(&u64::from(id.0.get()).to_le_bytes()).into(),
        }
    }

    /// Of the address, its network and its wide network.
    fn nested_hashes(&self, address: Address) -> [ClientHash; 3] {
        let [network, wide] = address.networks().map(|it| self.hasher.hash(&it.to_bytes()).into());
        [self.hash(Who::Address(address)), network, wide]
    }

    fn note(&mut self, ruling: Ruling) -> Ruling {
        self.revision += u64::from(ruling.is_admitted() && ruling.decision.has_quota());
        ruling
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Shorten,
    Redirect,
    Report,
    Other,
}

/// How crowded the sketches of `[limits.anonymous]` are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SketchHealth {
    /// The share of cells in use in the per-minute sketch or, if that limit is off, the next.
    pub fill: f64,
    /// The chance that an address's first request is refused because of other addresses' cells.
    pub false_refusal_chance: f64,
    pub width: usize,
    pub depth: usize,
}
