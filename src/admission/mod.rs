//! linklet's limits: which of them a request meets, over the parts of [`crate::limit`].

mod address;
mod keys;
mod policies;
mod saved;
mod sizes;
#[cfg(test)]
mod tests;

use std::sync::{Mutex, MutexGuard};

use siphasher::sip128::SipHasher13;

use crate::limit::grid::ClientHash;
use crate::limit::meter::Meter;
use crate::limit::sketches::Sketches;
use crate::limit::top::Top;
use crate::limit::{Decision, Now};
use crate::link::KeyId;
use crate::lock::lock;
pub use address::Address;
use keys::Keys;
use policies::PerAddress;
pub use policies::Policies;
pub use sizes::Sizes;

const TOP_CLIENTS_MAX: usize = 10;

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
    all_anonymous: Meter,
    keys: Keys,
    top: Top<Who>,
    revision: u64,
}

impl Admission {
    pub fn new(policies: Policies, sizes: Sizes, secret: [u8; 16]) -> Self {
        // The hash key is saved with the quotas, so it must not give away the caller's secret.
        let hash_key = SipHasher13::new_with_key(&secret).hash(b"admission").as_bytes();
        let state = State {
            hasher: SipHasher13::new_with_key(&hash_key),
            sketches: PerAddress::ALL.map(|limit| {
                Sketches::new(policies.of(limit), sizes.widths(limit).map(Some), sizes.depth)
            }),
            all_anonymous: Meter::default(),
            keys: Keys::new(sizes.keys_max),
            top: Top::new(sizes.top_clients_bytes),
            revision: 0,
            policies,
        };
        Self { state: Mutex::new(state), sizes }
    }

    /// Checks every limit on the request and, if all have room, charges them all. Counts the
    /// request for the top clients. Allocates nothing.
    pub fn admit(&self, action: Action, client: Client<'_>, now: Now) -> Decision {
        let state = &mut *self.lock();
        let who = match client {
            Client::Address(address) => Who::Address(address),
            Client::Key { id, .. } => Who::Key(id),
        };
        let hash = state.hash(who);
        let decision = match (action, client) {
            (Action::Redirect, _) => state.sketches_of(PerAddress::Redirect).admit(hash, now),
            (Action::Report, _) => state.sketches_of(PerAddress::Reports).admit(hash, now),
            (Action::Other, Client::Address(_)) => {
                state.sketches_of(PerAddress::Other).admit(hash, now)
            }
            (Action::Other, Client::Key { id, .. }) => {
                state.keys.meters(id).other.admit(&state.policies.other, now)
            }
            (Action::Shorten, Client::Address(_)) => state.admit_anonymous(hash, now),
            (Action::Shorten, Client::Key { id, tier }) => {
                state.keys.meters(id).shorten.admit(&state.policies.tier(tier), now)
            }
        };
        state.note(who, hash, &decision, now);
        decision
    }

    /// Takes the place of [`Self::admit`] for a request whose key was wrong. A right key never
    /// meets this limit, so a guesser can't lock out its neighbours.
    pub fn failed_auth(&self, address: Address, now: Now) -> Decision {
        let mut state = self.lock();
        let hash = state.hash(Who::Address(address));
        let decision = state.sketches_of(PerAddress::FailedAuth).admit(hash, now);
        state.note(Who::Address(address), hash, &decision, now);
        decision
    }

    /// Changes the limits. What clients have used stays used.
    pub fn reload(&self, policies: Policies) {
        let mut state = self.lock();
        for limit in PerAddress::ALL {
            state.sketches_of(limit).set_limits(policies.of(limit));
        }
        state.policies = policies;
    }

    /// The ten busiest clients, busiest first.
    pub fn top_clients(&self, now: Now) -> Vec<TopClient> {
        let busiest = self.lock().top.busiest(TOP_CLIENTS_MAX, now.monotonic);
        let clients = busiest.into_iter().map(|(who, tally)| TopClient {
            who,
            requests: tally.requests.into(),
            refused: tally.refused.into(),
        });
        clients.collect()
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
        state.top.advance(now.monotonic);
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
        columns * self.depth * size_of::<u32>()
            + Keys::memory_bytes(self.keys_max)
            + Top::<Who>::memory_bytes(self.top_clients_bytes)
            + size_of::<Admission>()
    }
}

impl State {
    fn sketches_of(&mut self, limit: PerAddress) -> &mut Sketches {
        &mut self.sketches[limit as usize]
    }

    fn hash(&self, who: Who) -> ClientHash {
        match who {
            Who::Address(address) => self.hasher.hash(address.as_bytes()).into(),
            // Eight bytes, which no address has.
            Who::Key(id) => self.hasher.hash(&u64::from(id.0.get()).to_le_bytes()).into(),
        }
    }

    fn admit_anonymous(&mut self, hash: ClientHash, now: Now) -> Decision {
        let own = self.sketches_of(PerAddress::Anonymous).read(hash, now);
        let shared = self.all_anonymous.read(&self.policies.all_anonymous, now);
        let mut decision = Decision::new(own, shared, now);
        if let Some((own, shared)) = decision.charge() {
            self.sketches_of(PerAddress::Anonymous).write(hash, own);
            self.all_anonymous.write(shared);
        }
        decision
    }

    fn note(&mut self, who: Who, hash: ClientHash, decision: &Decision, now: Now) {
        self.top.record(who, hash, !decision.is_admitted(), now.monotonic);
        self.revision += u64::from(decision.is_admitted() && decision.has_quota());
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Shorten,
    Redirect,
    Report,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Client<'a> {
    Address(Address),
    Key { id: KeyId, tier: &'a str },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Who {
    Address(Address),
    Key(KeyId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TopClient {
    pub who: Who,
    /// Admitted or refused, in this minute of the monotonic clock and the one before: the last 60
    /// to 120 seconds. In a crowd it lacks those sent before the client stood out.
    pub requests: u64,
    /// How many of those a limit refused.
    pub refused: u64,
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
