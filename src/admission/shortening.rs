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
use super::pace::{Pace, Taken};
use super::policies::{Allowance, LINK_BYTES, PerAddress};
use super::ruling::{Lack, Ruling, Sharers, Shortage};
use super::seniority::{FIRST_LINKS, Seniority};
use super::{Admission, State};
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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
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

/// Where a request without a key stands, before it is charged.
struct Case {
    address: Address,
    nested: Nested,
    everyone: Levels,
    /// Today's of its network and its wide network, with the one asked for.
    links: [u32; 2],
    seniority: Seniority,
    /// Today's, from the address outwards.
    bytes: [u64; 3],
    pace: Pace,
}

impl Case {
    /// Whether it may use what is kept for solved challenges. Where none is ever asked, that goes
    /// to the first rank.
    fn has_reserve(&self, ask: &Ask, is_solved: bool) -> bool {
        if ask.challenge == Challenge::Off { self.seniority.is_first() } else { is_solved }
    }

    fn open_to_it(&self, ask: &Ask, is_solved: bool) -> Levels {
        let percent = self.seniority.percent(self.has_reserve(ask, is_solved));
        self.everyone.within(percent, ask.links())
    }
}

impl Admission {
    /// Charges nothing.
    pub fn judge(&self, client: Client<'_>, ask: &Ask, now: Now) -> Ruling {
        let state = &mut *self.lock();
        match client {
            Client::Address(address) => {
                let case = state.case(address, ask, now);
                state.judge_case(&case, ask, now)
            }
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

    /// After `charge` gave `ruling`. `stored_bytes` is the room that the link took, or None if it was not stored.
    pub fn settle(
        &self,
        client: Client<'_>,
        ask: &Ask,
        ruling: &Ruling,
        stored_bytes: Option<u32>,
        now: Now,
    ) {
        let state = &mut *self.lock();
        let account = match client {
            Client::Address(_) => &mut state.all_anonymous,
            Client::Key { id, .. } => &mut state.keys.meters(id).shorten,
        };
        let unused_bytes = ask.stored_bytes_max().saturating_sub(stored_bytes.unwrap_or(0));
        account.stored_bytes = account.stored_bytes.saturating_sub(unused_bytes);
        if ruling.is_paced {
            state.paced_bytes = state.paced_bytes.saturating_sub(unused_bytes);
        }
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
        _ if tier.is_held_to_store
            && stored_bytes > ask.store_bytes * KEY_ROOM_PER_MILLE / 1000 =>
        {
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
            // So that it is not told to return before what is shared has room.
            ruling = nested.ruling(self.read_everyone(now), now);
            self.note_refusal(address, &nested, now);
        }
        ruling
    }

    fn charge_anonymous(&mut self, address: Address, ask: &Ask, now: Now) -> Ruling {
        let mut case = self.case(address, ask, now);
        let ruling = self.judge_case(&case, ask, now);
        if !ruling.is_admitted() {
            return ruling;
        }
        let mut everyone = case.open_to_it(ask, ask.is_solved);
        everyone.add_requests(ask.links());
        self.all_anonymous.requests.write(&everyone);
        add_bytes(&mut self.all_anonymous, ask);
        let is_paced = case.pace != Pace::Ordinary;
        if is_paced {
            self.paced_bytes = self.paced_bytes.saturating_add(ask.stored_bytes_max());
            self.flood.note_heavy_use(address, ask.links());
        }
        for (hash, links) in case.nested.hashes[1..].iter().zip(case.links) {
            self.ledger.set_links(*hash, links);
        }
        if self.policies.counts_anonymous_bytes() {
            for hash in case.nested.hashes {
                if let Some(mut level) = self.bytes.read(hash, now) {
                    level.used += u64::from(ask.bytes);
                    self.bytes.write(hash, &level);
                }
            }
        }
        let sketches = self.sketches_of(PerAddress::Anonymous);
        Ruling { is_paced, ..case.nested.charge(sketches, everyone, now) }
    }

    fn case(&mut self, address: Address, ask: &Ask, now: Now) -> Case {
        let nested = self.read_anonymous(address, now);
        let everyone = self.read_everyone(now);
        let [made, made_widely] = [1, 2].map(|at| self.ledger.links(nested.hashes[at]));
        let first_links = FIRST_LINKS.saturating_sub(made).min(ask.links());
        let links = [made + ask.links(), made_widely + first_links];
        let seniority = Seniority::of(links);
        let mut bytes =
            nested.hashes.map(|hash| self.bytes.read(hash, now).map_or(0, |it| it.used));
        // None has sent more than the network around it, which takes out most of the noise.
        bytes[1] = bytes[1].min(bytes[2]);
        bytes[0] = bytes[0].min(bytes[1]);
        let pace = match seniority.is_first() && ask.links() == 1 {
            true => Pace::Ordinary,
            false => Pace::by_bytes(bytes[1], bytes[2], ask.room_bytes),
        };
        Case { address, nested, everyone, links, seniority, bytes, pace }
    }

    fn judge_case(&mut self, case: &Case, ask: &Ask, now: Now) -> Ruling {
        let wait_seconds = self.all_anonymous.requests.day_ends_in_seconds(now);
        let rule = |is_solved| Ruling {
            shortage: self.lack(case, ask, is_solved).map(|lack| Shortage { lack, wait_seconds }),
            ..case.nested.ruling(case.open_to_it(ask, is_solved), now)
        };
        let mut ruling = rule(ask.is_solved);
        let lacks_solution = ask.challenge == Challenge::Always && !ask.is_solved;
        if ruling.is_admitted() && !lacks_solution {
            return ruling;
        }
        let with_solution = rule(true);
        if lacks_solution {
            ruling = with_solution;
            if ruling.is_admitted() {
                ruling.shortage = Some(Shortage { lack: Lack::Solution, wait_seconds: 1 });
            }
        }
        ruling.solution_helps = with_solution.is_admitted();
        let is_own_affair = matches!(
            ruling.shortage.map(|shortage| shortage.lack),
            Some(Lack::Solution | Lack::Bytes { sharers: None, .. })
        );
        if !is_own_affair {
            self.note_refusal(case.address, &case.nested, now);
        }
        ruling
    }

    /// The link that crosses any of these lines is still admitted.
    fn lack(&self, case: &Case, ask: &Ask, is_solved: bool) -> Option<Lack> {
        let sharers = [None, Some(Sharers::Network), Some(Sharers::WideNetwork)];
        for (at, allowance) in self.policies.nested_anonymous().into_iter().enumerate() {
            if let Some(limit) = allowance.bytes_per_day.map(u64::from)
                && case.bytes[at] >= limit
            {
                return Some(Lack::Bytes { limit, sharers: sharers[at] });
            }
        }
        let (allowance, account) = (self.policies.all_anonymous, &self.all_anonymous);
        let has_reserve = case.has_reserve(ask, is_solved);
        let percent = case.seniority.percent(has_reserve);
        if let Some(limit) = allowance.bytes_per_day.map(u64::from)
            && u64::from(account.sent_bytes) * 100 >= limit.saturating_mul(percent.into())
        {
            return Some(Lack::Bytes { limit, sharers: Some(Sharers::Everyone) });
        }
        let taken = Taken { bytes: account.stored_bytes, paced_bytes: self.paced_bytes };
        let is_ahead = !case.pace.admits(taken, ask.room_bytes, has_reserve);
        (allowance.requests.per_day.is_some() && is_ahead).then_some(Lack::Room)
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
            self.paced_bytes = 0;
            self.flood.forget_suspects();
        }
        levels
    }

    fn note_refusal(&mut self, address: Address, nested: &Nested, now: Now) {
        if !nested.is_own_limit_spent() {
            self.flood.note(address, now.monotonic);
        }
    }
}
