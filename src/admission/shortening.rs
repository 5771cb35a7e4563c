//! The limits on making a link, in the steps that a request takes.
//!
//! 1. [`Admission::admit`] turns away a client that is past its own limits, before any reading.
//! 2. [`Admission::judge`] tells whether the link that it asks for would be admitted.
//! 3. [`Admission::charge`] takes the link's cost, or else [`Admission::charge_failure`] the request's.
//! 4. [`Admission::settle`] corrects that by what the store did.

use super::account::Account;
use super::address::Address;
use super::client::Client;
use super::nested::Nested;
use super::policies::{Allowance, LINK_BYTES, PerAddress};
use super::ruling::{Lack, Ruling, Sharers, Shortage};
use super::seniority::{Share, share_of};
use super::{Admission, State};
use crate::limit::grid::ClientHash;
use crate::limit::level::Levels;
use crate::limit::{Decision, Now};

/// Of the store, for a key of a small tier in a day: a fifth, less what its blocks' headers take.
const KEY_ROOM_PER_MILLE: u64 = 198;
/// The most that the table adds to the bytes that were sent, for a link without a key.
const OVERHEAD_BYTES: u32 = 48;

/// A link that a client wants stored, or a change to one.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ask {
    /// Of its URL and its other texts.
    pub bytes: u32,
    /// The store's size, and what links without a key may still fill of it.
    pub store_bytes: u64,
    pub room_bytes: u64,
    pub challenge: Challenge,
    pub is_solved: bool,
}

/// When a client without a key has to solve a challenge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Challenge {
    /// When its part of what is shared is used up.
    #[default]
    Auto,
    Always,
    Off,
}

impl Ask {
    /// What it counts as towards `[limits.all_anonymous]` and seniority.
    fn links(&self) -> u32 {
        self.bytes.div_ceil(LINK_BYTES).max(1)
    }

    fn stored_bytes_max(&self) -> u32 {
        self.bytes + OVERHEAD_BYTES
    }
}

impl Admission {
    /// Charges nothing.
    pub fn judge(&self, client: Client<'_>, ask: &Ask, now: Now) -> Ruling {
        let state = &mut *self.lock();
        match client {
            Client::Address(address) => state.judge_anonymous(address, ask, now).0,
            Client::Key { id, tier } => {
                judge_key(&mut state.keys.meters(id).shorten, &state.policies.tier(tier), ask, now)
            }
        }
    }

    /// Like `judge`, and charges every limit if all have room.
    pub fn charge(&self, client: Client<'_>, ask: &Ask, now: Now) -> Ruling {
        let state = &mut *self.lock();
        let ruling = match client {
            Client::Address(address) => state.charge_anonymous(address, ask, now),
            Client::Key { id, tier } => {
                let (account, tier) =
                    (&mut state.keys.meters(id).shorten, state.policies.tier(tier));
                let ruling = judge_key(account, &tier, ask, now);
                if ruling.is_admitted() && tier.bytes_per_day.is_some() {
                    add_bytes(account, ask);
                }
                ruling
            }
        };
        state.revision += u64::from(ruling.is_admitted());
        ruling
    }

    /// A request that makes no link costs its sender, but nothing of what is shared.
    pub fn charge_failure(&self, address: Address, now: Now) -> Ruling {
        let state = &mut *self.lock();
        let mut nested = state.read_anonymous(address, now);
        let sketches = &mut state.sketches[PerAddress::Anonymous as usize];
        let Some(ruling) = nested.charge_within(sketches, &mut state.failures, now) else {
            state.flood.note(address, now.monotonic);
            return Ruling::default();
        };
        state.revision += u64::from(ruling.decision.has_quota());
        ruling
    }

    /// After `charge`. `stored_bytes` is the room that the link took, or None if it was not stored.
    pub fn settle(&self, client: Client<'_>, ask: &Ask, stored_bytes: Option<u32>, now: Now) {
        let state = &mut *self.lock();
        let account = match client {
            Client::Address(_) => &mut state.all_anonymous,
            Client::Key { id, .. } => &mut state.keys.meters(id).shorten,
        };
        let unused_bytes = ask.stored_bytes_max().saturating_sub(stored_bytes.unwrap_or(0));
        account.stored_bytes = account.stored_bytes.saturating_sub(unused_bytes);
        if stored_bytes.is_some() {
            return;
        }
        account.sent_bytes = account.sent_bytes.saturating_sub(ask.bytes);
        if let Client::Address(_) = client {
            let mut levels = state.read_everyone(now);
            levels.take_back_requests(ask.links());
            state.all_anonymous.requests.write(&levels);
        }
    }
}

/// The request itself was charged by `admit`.
fn judge_key(account: &mut Account, tier: &Allowance, ask: &Ask, now: Now) -> Ruling {
    let decision = Decision::admitted(account.read(&tier.requests, now), Levels::default(), now);
    let stored_bytes = u64::from(account.stored_bytes) + u64::from(ask.stored_bytes_max());
    let lack = match tier.bytes_per_day.map(u64::from) {
        Some(limit) if u64::from(account.sent_bytes) >= limit => {
            Some(Lack::Bytes { limit, sharers: None })
        }
        _ if tier.is_held_to_store && stored_bytes > ask.store_bytes * KEY_ROOM_PER_MILLE / 1000 => {
            Some(Lack::Room)
        }
        _ => None,
    };
    let wait_seconds = account.requests.day_ends_in_seconds(now);
    Ruling { shortage: lack.map(|lack| Shortage { lack, wait_seconds }), ..decision.into() }
}

fn add_bytes(account: &mut Account, ask: &Ask) {
    account.sent_bytes = account.sent_bytes.saturating_add(ask.bytes);
    account.stored_bytes = account.stored_bytes.saturating_add(ask.stored_bytes_max());
}

impl State {
    pub(super) fn begin_with_key(account: &mut Account, tier: &Allowance, now: Now) -> Ruling {
        let mut decision = Decision::new(account.read(&tier.requests, now), Levels::default(), now);
        if let Some((levels, _)) = decision.charge() {
            account.requests.write(levels);
        }
        decision.into()
    }

    /// Charges nothing, since the cost depends on how the request ends.
    pub(super) fn begin_anonymous(&mut self, address: Address, now: Now) -> Ruling {
        let nested = self.read_anonymous(address, now);
        let mut ruling = nested.ruling(Levels::default(), now);
        if !ruling.is_admitted() {
            self.note_refusal(address, &nested, now);
            // So that it is not told to return before what is shared has room.
            ruling = nested.ruling(self.read_everyone(now), now);
        }
        ruling
    }

    fn charge_anonymous(&mut self, address: Address, ask: &Ask, now: Now) -> Ruling {
        let (ruling, mut nested, mut everyone) = self.judge_anonymous(address, ask, now);
        if !ruling.is_admitted() {
            return ruling;
        }
        everyone.add_requests(ask.links());
        self.all_anonymous.requests.write(&everyone);
        add_bytes(&mut self.all_anonymous, ask);
        for (hash, links) in nested.hashes[1..].iter().zip(self.links_with(&nested, ask)) {
            self.ledger.set_links(*hash, links);
        }
        if self.policies.nested_anonymous().iter().any(|each| each.bytes_per_day.is_some()) {
            for hash in nested.hashes {
                if let Some(mut level) = self.bytes.read(hash, now) {
                    level.used += u64::from(ask.bytes);
                    self.bytes.write(hash, &level);
                }
            }
        }
        nested.charge(self.sketches_of(PerAddress::Anonymous), everyone, now)
    }

    /// Also gives the levels that the ruling rests on.
    fn judge_anonymous(
        &mut self,
        address: Address,
        ask: &Ask,
        now: Now,
    ) -> (Ruling, Nested, Levels) {
        let nested = self.read_anonymous(address, now);
        let everyone = self.read_everyone(now);
        let links = self.links_with(&nested, ask);
        let own_lack = self.lack_of_bytes(nested.hashes, now);
        let until_tomorrow = self.all_anonymous.requests.day_ends_in_seconds(now);
        let has_challenges = ask.challenge != Challenge::Off;
        let rule = |is_solved| {
            let share = share_of(links, is_solved, has_challenges);
            let levels = everyone.within(share.percent, ask.links());
            let lack = own_lack.or_else(|| self.shared_lack(share, ask));
            let shortage = lack.map(|lack| Shortage { lack, wait_seconds: until_tomorrow });
            (Ruling { shortage, ..nested.ruling(levels, now) }, levels)
        };
        let (mut ruling, levels) = rule(ask.is_solved);
        let lacks_solution = ask.challenge == Challenge::Always && !ask.is_solved;
        if ruling.is_admitted() && !lacks_solution {
            return (ruling, nested, levels);
        }
        let (with_solution, _) = rule(true);
        if lacks_solution {
            ruling = with_solution;
            if ruling.is_admitted() {
                ruling.shortage = Some(Shortage { lack: Lack::Solution, wait_seconds: 1 });
            }
        }
        ruling.solution_helps = has_challenges && with_solution.is_admitted();
        let is_own_affair = matches!(
            ruling.shortage.map(|shortage| shortage.lack),
            Some(Lack::Solution | Lack::Bytes { sharers: None, .. })
        );
        if !is_own_affair {
            self.note_refusal(address, &nested, now);
        }
        (ruling, nested, levels)
    }

    fn lack_of_bytes(&mut self, hashes: [ClientHash; 3], now: Now) -> Option<Lack> {
        let sharers = [None, Some(Sharers::Network), Some(Sharers::WideNetwork)];
        let allowances = self.policies.nested_anonymous();
        let (mut lack, mut bytes) = (None, u64::MAX);
        for at in (0..hashes.len()).rev() {
            // None has sent more than the network around it, which takes out most of the noise.
            bytes = bytes.min(self.bytes.read(hashes[at], now).map_or(0, |level| level.used));
            if let Some(limit) = allowances[at].bytes_per_day.map(u64::from)
                && bytes >= limit
            {
                lack = Some(Lack::Bytes { limit, sharers: sharers[at] });
            }
        }
        lack
    }

    /// The link that crosses either line is still admitted.
    fn shared_lack(&self, share: Share, ask: &Ask) -> Option<Lack> {
        let (allowance, account) = (self.policies.all_anonymous, &self.all_anonymous);
        if let Some(limit) = allowance.bytes_per_day.map(u64::from)
            && u64::from(account.sent_bytes) * 100 >= limit.saturating_mul(share.percent.into())
        {
            return Some(Lack::Bytes { limit, sharers: Some(Sharers::Everyone) });
        }
        let stored_bytes = u64::from(account.stored_bytes);
        let is_ahead = stored_bytes * share.room_divisor > ask.room_bytes + stored_bytes;
        (allowance.requests.per_day.is_some() && is_ahead).then_some(Lack::Room)
    }

    /// Today's links of the network and of the wide network, with the one asked for.
    fn links_with(&self, nested: &Nested, ask: &Ask) -> [u32; 2] {
        [1, 2].map(|at| self.ledger.links(nested.hashes[at]) + ask.links())
    }

    fn read_anonymous(&mut self, address: Address, now: Now) -> Nested {
        let limits = self.policies.nested_anonymous().map(|each| each.requests);
        let hashes = self.nested_hashes(address);
        Nested::read(self.sketches_of(PerAddress::Anonymous), hashes, limits, now)
    }

    pub(super) fn read_everyone(&mut self, now: Now) -> Levels {
        let day = self.all_anonymous.day();
        let levels = self.all_anonymous.read(&self.policies.all_anonymous.requests, now);
        if self.all_anonymous.day() != day {
            self.ledger.entries.fill(0);
        }
        levels
    }

    fn note_refusal(&mut self, address: Address, nested: &Nested, now: Now) {
        if !nested.is_own_limit_spent() {
            self.flood.note(address, now.monotonic);
        }
    }
}
