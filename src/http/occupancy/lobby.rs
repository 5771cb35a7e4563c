//! When slots run out: which newcomer gets the next one, and who makes way for it.
//!
//! The kernel's backlog is served in order of arrival, so a visitor would wait behind a flood.
//! Newcomers are therefore accepted into a lobby, where each costs only a descriptor.

use std::collections::VecDeque;
use std::time::Duration;

use super::{Arrival, Awaited, Cut, Occupancy, Slot};
use crate::http::capacity::Capacity;
use crate::http::census::{Census, Client, Weight};
use crate::http::ticker;

/// How long a client may keep us waiting while a single newcomer waits for its slot.
pub const GRACE_MAX: Duration = Duration::from_millis(250);
/// The least grace, for each slot: a flood is cleared at up to 25,000 connections a second.
const GRACE_MIN_PER_SLOT: Duration = Duration::from_micros(40);
/// A client that was being answered before the crowd came is evicted only after this long a stall.
const READER_GRACE: Duration = Duration::from_millis(400);
/// A connection that has been idle this long is no loss to anyone.
pub const STALE_AFTER: Duration = Duration::from_secs(5);
/// An evicted client whose request has just come is still answered. After this long, another goes.
const LEAVING_TIME: Duration = Duration::from_millis(10);
/// How many of the oldest newcomers, and of the newest, are compared. A light client's is chosen
/// while it is among the newest, so the cost need not grow with a flood.
const COMPARED_MAX: usize = 64;
/// In a crowd one slot in this many is kept for strangers, who then wait for no eviction.
const SLOTS_PER_KEPT_SLOT: usize = 16;
/// As many as a browser opens.
const STRANGER_CONNECTIONS_MAX: usize = 6;
/// With more newcomers than this for each slot, a visitor who can't be told from them would wait
/// too long for their heavy work to be done.
const FLOOD_PER_SLOT: usize = 4;
/// When no newcomer has got a slot for this long, the lines are taken to be stuck.
const STUCK_AFTER: Duration = Duration::from_secs(2);

pub struct Lobby {
    /// The oldest first.
    waiting: VecDeque<Arrival>,
    places: usize,
    /// Parked connections have their descriptors, and so may come in past `places`.
    parking_places: usize,
    /// How many more wait in the kernel.
    backlog: usize,
    /// Newcomers queue, so the clients that hold most are asked to close after each answer.
    pub is_crowded: bool,
    /// Since the queue was last empty, it has been longer than [`FLOOD_PER_SLOT`] allows.
    pub is_flooded: bool,
    /// When a newcomer last got a slot, or the first began to wait.
    moved_at: Duration,
    seated: Census,
    heaviest: Weight,
}

impl Lobby {
    pub fn new(capacity: Capacity, places: usize) -> Self {
        Self {
            waiting: VecDeque::new(),
            places,
            parking_places: capacity.parking_places(),
            backlog: 0,
            is_crowded: false,
            is_flooded: false,
            moved_at: Duration::ZERO,
            seated: Census::with_capacity(capacity.connections),
            heaviest: Weight::default(),
        }
    }

    pub fn len(&self) -> usize {
        self.waiting.len()
    }

    pub fn is_full(&self) -> bool {
        self.len() >= self.places
    }

    pub fn enter(&mut self, arrival: Arrival, now: Duration) {
        if self.waiting.is_empty() {
            self.moved_at = now;
            // Only a server that runs out of slots pays for it, and only once.
            self.waiting.reserve_exact(self.places + self.parking_places);
        }
        self.waiting.push_back(arrival);
    }

    /// Notes how many wait in the kernel, if that is known, for a server with this many `slots`.
    pub fn set_backlog(&mut self, backlog: Option<usize>, slots: usize) {
        self.backlog = backlog.unwrap_or(self.backlog);
        self.is_flooded |= self.len() + self.backlog > FLOOD_PER_SLOT * slots;
        self.calm_if_empty();
    }

    fn calm_if_empty(&mut self) {
        if self.len() + self.backlog == 0 {
            (self.is_crowded, self.is_flooded) = (false, false);
        }
    }

    pub fn clear(&mut self) {
        self.waiting.clear();
    }

    /// Whether a client holds far fewer slots than the busiest.
    pub fn is_light(&self, client: Client) -> bool {
        self.seated.weight(client).is_far_below(self.heaviest)
    }

    /// Whether there is a flood, and a client is among those that hold many slots in it.
    pub fn is_flooded_by(&self, client: Client) -> bool {
        self.is_flooded
            && !self.is_light(client)
            && Weight::default().plus_one().is_far_below(self.seated.weight(client))
    }

    /// Whether a client is light, and wants no more slots.
    pub fn spares(&self, client: Client) -> bool {
        self.is_light(client) && self.waiting.iter().all(|arrival| arrival.client != client)
    }

    /// Whether a client holds no slot, waits for few, and is not of a busy network.
    pub fn is_stranger(&self, client: Client) -> bool {
        let weight = self.seated.weight(client);
        let is_light = weight == Weight::default() || weight.is_far_below(self.heaviest);
        let mut own = self.waiting.iter().filter(|arrival| arrival.client == client);
        is_light && weight.of_client() == 0 && own.nth(STRANGER_CONNECTIONS_MAX).is_none()
    }

    /// The place of the newcomer whose client holds the fewest slots, and that client's weight.
    fn next(&self) -> Option<(usize, Weight)> {
        let oldest = 0..self.len().min(COMPARED_MAX);
        let newest = self.len().saturating_sub(COMPARED_MAX).max(oldest.end)..self.len();
        let (mut lightest, mut last_client) = (None, None);
        for place in oldest.chain(newest) {
            let client = self.waiting[place].client;
            if last_client.replace(client) == Some(client) {
                continue;
            }
            let weight = self.seated.weight(client);
            if lightest.is_none_or(|(_, least)| weight < least) {
                lightest = Some((place, weight));
            }
        }
        lightest
    }
}

impl Occupancy {
    /// Takes a newcomer out of the lobby for a slot that has come free beside `free_slots` others,
    /// unless that slot is to be kept.
    pub fn call_newcomer(&mut self, free_slots: usize, now: Duration) -> Option<Arrival> {
        self.count_seated();
        let lobby = &mut self.lobby;
        let (place, weight) = lobby.next()?;
        let is_kept = lobby.is_crowded && free_slots < self.slots.len() / SLOTS_PER_KEPT_SLOT;
        if is_kept && !lobby.is_stranger(lobby.waiting[place].client) {
            return None;
        }
        let arrival = lobby.waiting.remove(place)?;
        lobby.moved_at = now;
        lobby.calm_if_empty();
        let gives_way = lobby.is_crowded && !weight.is_far_below(lobby.heaviest);
        Some(Arrival { gives_way, ..arrival })
    }

    /// Evicts one client for the lobby's next newcomer. False if none is needed, or may go yet.
    pub fn make_room(&mut self, now: Duration) -> bool {
        let waiting = self.lobby.len();
        if waiting == 0 {
            return false;
        }
        let leaving = self.slots.iter().filter(|slot| slot.cut.is_some()).count();
        if leaving >= waiting {
            return false;
        }
        self.count_seated();
        let newcomer = self.lobby.next().map(|(_, weight)| weight).unwrap_or_default();
        let queue = waiting - 1 + self.lobby.backlog;
        let evicted = self.evict(newcomer, grace(self.open, queue), now);
        self.lobby.is_crowded |= evicted.is_err() || queue > self.open;
        ticker::hurry(evicted.err().unwrap_or(LEAVING_TIME));
        evicted.is_ok() || (leaving == 0 && self.refuse_for(newcomer, now))
    }

    /// The last resort, when no eviction is in sight: a heavier client's request leaves a slow line.
    fn refuse_for(&mut self, newcomer: Weight, now: Duration) -> bool {
        let waited = now.saturating_sub(self.lobby.moved_at);
        if waited < GRACE_MAX && self.slots.iter().any(|slot| slot.wait.is_some()) {
            return false;
        }
        // Behind a full lobby, anyone may be waiting unseen.
        let is_owed_a_slot =
            newcomer == Weight::default() || self.lobby.is_full() || waited >= STUCK_AFTER;
        self.refuse_one(&|lobby, client| {
            is_owed_a_slot || newcomer.is_far_below(lobby.seated.weight(client))
        })
    }

    /// Evicts one client for a newcomer that can't even be accepted, or says how soon to try again.
    pub fn free_descriptor(&mut self, backlog: usize, now: Duration) -> Result<(), Duration> {
        self.count_seated();
        self.evict(Weight::default(), grace(self.open, backlog), now)
    }

    fn count_seated(&mut self) {
        self.lobby.seated.take(self.slots.iter().filter_map(|slot| slot.client));
        self.lobby.heaviest = self.lobby.seated.heaviest();
    }

    /// Of the connections whose grace is over, the first to go is a hog's, then a stale one, then
    /// the busiest client's; among equals, the one that has kept us waiting longest.
    fn evict(&mut self, newcomer: Weight, grace: Duration, now: Duration) -> Result<(), Duration> {
        let Lobby { seated, heaviest, is_crowded, moved_at, .. } = &self.lobby;
        let mut retry_in = grace;
        let mut victim = None;
        // A crowd's slots are mostly one client's, and there may be thousands.
        let mut weighed: Option<(Option<Client>, Weight, bool, bool)> = None;
        for (index, slot) in self.slots.iter().enumerate() {
            let Some((since, mut due)) = self.patience_with(slot, grace) else { continue };
            weighed.take_if(|(client, ..)| *client != slot.client);
            let (_, weight, is_light, is_far_heavier) = *weighed.get_or_insert_with(|| {
                let weight = seated.weight(slot.client.unwrap_or_default());
                let is_far_heavier = newcomer.plus_one().is_far_below(weight);
                (slot.client, weight, weight.is_far_below(*heaviest), is_far_heavier)
            });
            let is_stale = slot.awaits(Awaited::NextRequest) && since + STALE_AFTER <= now;
            let is_hog = !is_light && (*is_crowded || 4 * weight.of_network() >= self.slots.len());
            if is_hog && is_far_heavier {
                due = now;
            } else if is_light && !is_stale {
                if weight.is_far_below(newcomer) {
                    continue;
                }
                // The busier clients' slots may all be in their handlers.
                due = due.max(*moved_at + GRACE_MAX);
            }
            if due > now {
                retry_in = retry_in.min(due - now);
            } else {
                victim =
                    victim.max(Some((is_hog, is_stale, weight, now.saturating_sub(since), index)));
            }
        }
        let (.., index) = victim.ok_or(retry_in)?;
        self.slots[index].cut_off(Cut::Evicted);
        Ok(())
    }

    /// Since when a slot's client has kept us waiting, and until when it may.
    fn patience_with(&self, slot: &Slot, grace: Duration) -> Option<(Duration, Duration)> {
        let wait = slot.wait.filter(|_| slot.cut.is_none())?;
        // Time in the queue for a large buffer, while that queue moves, is not the client's fault.
        let (since, grace) = match wait.awaited {
            Awaited::LargeBuffer => (wait.since.max(self.pools.input_returned_at), grace),
            Awaited::Reader { has_grace: true } => (wait.since, grace.max(READER_GRACE)),
            _ => (wait.since.max(slot.loans.input_since.unwrap_or_default()), grace),
        };
        Some((since, since + grace))
    }
}

/// How long a client may keep us waiting before it makes way. Each of the `open` connections turns
/// over once per grace, so shrinking it with the square of the queue clears a queue of any length
/// within [`GRACE_MAX`] plus 40 µs a connection, while a short queue hurries nobody.
fn grace(open: usize, queue: usize) -> Duration {
    let open = open.max(1);
    let seated_share = open as f64 / (open + queue) as f64;
    GRACE_MAX.mul_f64(seated_share.powi(2)).max(GRACE_MIN_PER_SLOT * open as u32).min(GRACE_MAX)
}
