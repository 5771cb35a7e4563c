//! A server's fixed set of connections: how each is taken and given back, and their deadlines.
//!
//! Only a connection that waits, for its client or for a turn, can be cut off.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use may::coroutine::yield_now;
use may::sync::Blocker;

use super::capacity::Capacity;
use super::occupancy::{Arrival, Awaited, Cut, GRACE_MAX, Occupancy, Wait};
use super::parking::Parking;
use super::runtime::{Turns, park};
use super::ticker;
use crate::lock::lock;

const REQUEST_TIME_MAX: Duration = Duration::from_secs(10);
const IDLE_TIME_MAX: Duration = Duration::from_secs(75);
/// How long a client may take none of its response.
const WRITE_STALL_MAX: Duration = Duration::from_secs(30);
/// How long input is discarded after the last response, so that the response isn't lost to a reset.
pub const LINGER_TIME_MAX: Duration = Duration::from_secs(3);
/// While stopping: how long a new connection has left to begin its request.
const STOPPING_FIRST_BYTE_TIME: Duration = Duration::from_secs(1);
/// While stopping: a handshake takes several round trips, but the next process waits for it.
const STOPPING_HANDSHAKE_TIME: Duration = Duration::from_secs(5);
/// While stopping: a client that paused for less is busy, and is told to close with its next answer.
const STOPPING_IDLE_TIME: Duration = Duration::from_millis(100);

/// Monotonic time, from any origin.
pub type Clock = Arc<dyn Fn() -> Duration + Send + Sync>;

pub struct Slots {
    state: Mutex<State>,
    /// Only with TLS. Never hold it across a yield, or together with `state`.
    pub parking: Option<Arc<Mutex<Parking>>>,
    clock: Clock,
    pub turns: &'static Turns,
    /// The lobby's own flag, to be read without the lock.
    is_crowded: AtomicBool,
    is_stopping: AtomicBool,
}

pub struct State {
    occupancy: Occupancy,
    /// A stack, so that a quiet server keeps using the same warm slot.
    free: Vec<usize>,
    /// Acceptors that wait for a place: at most one for each listener.
    waiting_acceptors: Vec<Arc<Blocker>>,
    stopping_since: Option<Duration>,
    is_closed: bool,
}

impl Slots {
    pub fn new(
        capacity: Capacity,
        lobby_places: usize,
        parking: Option<Arc<Mutex<Parking>>>,
        clock: Clock,
        turns: &'static Turns,
    ) -> Self {
        let state = State {
            occupancy: Occupancy::new(capacity, lobby_places),
            free: Vec::with_capacity(capacity.connections),
            waiting_acceptors: Vec::with_capacity(4),
            stopping_since: None,
            is_closed: false,
        };
        Self {
            state: Mutex::new(state),
            parking,
            clock,
            turns,
            is_crowded: AtomicBool::new(false),
            is_stopping: AtomicBool::new(false),
        }
    }

    /// Never hold this across a yield.
    pub fn occupancy(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    pub fn now(&self) -> Duration {
        (self.clock)()
    }

    pub fn open_connections(&self) -> usize {
        let parked = self.parking.as_ref().map_or(0, |parking| lock(parking).present());
        parked + self.occupancy().open
    }

    pub fn is_empty(&self) -> bool {
        let is_none_parked = self.parking.as_ref().is_none_or(|parking| lock(parking).is_empty());
        is_none_parked && self.occupancy().open == 0
    }

    pub fn is_crowded(&self) -> bool {
        self.is_crowded.load(Relaxed)
    }

    pub fn is_stopping(&self) -> bool {
        self.is_stopping.load(Relaxed)
    }

    /// Offers a slot, and yields until it is given a connection. None once the server has closed.
    pub fn next_arrival(&self, index: usize, blocker: &Arc<Blocker>) -> Option<Arrival> {
        let mut state = self.occupancy();
        let slot = &mut state.slots[index];
        slot.blocker.get_or_insert_with(|| Arc::clone(blocker));
        (slot.waker, slot.cut, slot.is_refused) = (None, None, false);
        let was_taken = slot.client.take().is_some();
        state.open -= usize::from(was_taken);
        state.wake_acceptors();
        if state.lobby.len() == 0 {
            state.free.push(index);
        } else {
            let (free_slots, now) = (state.free.len(), self.now());
            match state.call_newcomer(free_slots, now) {
                Some(arrival) => state.assign(index, arrival),
                None => state.free.push(index),
            }
            state.make_room(now);
            self.publish(&state);
        }
        loop {
            let arrival = state.slots[index].arrival.take();
            if arrival.is_some() || state.is_closed {
                return arrival;
            }
            drop(state);
            park(blocker);
            state = self.occupancy();
        }
    }

    /// Gives a connection to a free slot, or hands it back. A closed server drops it.
    pub fn seat(&self, arrival: Arrival) -> Result<(), Arrival> {
        let mut state = self.occupancy();
        if state.is_closed {
            return Ok(());
        }
        let lobby = &state.lobby;
        if lobby.len() > 0 && !lobby.is_stranger(arrival.client) {
            return Err(arrival);
        }
        let Some(index) = state.free.pop() else { return Err(arrival) };
        state.assign(index, arrival);
        state.slots[index].unpark();
        Ok(())
    }

    /// Lets a connection that found no slot wait for one, ahead of `backlog` more in the kernel.
    /// True if a client was evicted for it. Yields until the lobby has a place for the next.
    pub fn queue(&self, arrival: Arrival, backlog: usize, blocker: &Arc<Blocker>) -> bool {
        let has_evicted = self.enter_lobby(arrival, Some(backlog));
        while self.occupancy().lobby.is_full() {
            self.wait_for_room(blocker, GRACE_MAX);
        }
        has_evicted
    }

    /// Gives a parked connection a slot, or a place in the lobby. Yields, but waits for nothing.
    pub fn call(&self, arrival: Arrival) {
        let has_slot_to_run = match self.seat(arrival) {
            Ok(()) => true,
            Err(arrival) => self.enter_lobby(arrival, None),
        };
        if has_slot_to_run {
            yield_now();
        }
    }

    fn enter_lobby(&self, arrival: Arrival, backlog: Option<usize>) -> bool {
        let (now, mut state) = (self.now(), self.occupancy());
        // Room for a crowd is made as slots come free, so that the backlog is emptied quickly.
        let is_urgent = !state.lobby.is_crowded
            || state.lobby.len() == 0
            || state.lobby.is_stranger(arrival.client);
        state.lobby.enter(arrival, now);
        state.set_backlog(backlog);
        let has_evicted = is_urgent && state.make_room(now);
        self.publish(&state);
        has_evicted
    }

    /// Nobody waits in the kernel any more.
    pub fn note_drained(&self) {
        let mut state = self.occupancy();
        state.set_backlog(Some(0));
        self.publish(&state);
    }

    fn publish(&self, state: &State) {
        self.is_crowded.store(state.lobby.is_crowded, Relaxed);
    }

    /// Yields until a connection closes, or for about `delay`.
    pub fn wait_for_room(&self, blocker: &Arc<Blocker>, delay: Duration) {
        let mut occupancy = self.occupancy();
        if !occupancy.waiting_acceptors.iter().any(|other| Arc::ptr_eq(other, blocker)) {
            occupancy.waiting_acceptors.push(Arc::clone(blocker));
        }
        drop(occupancy);
        ticker::hurry(delay);
        park(blocker);
    }

    pub fn begin_stop(&self) {
        self.occupancy().stopping_since = Some(self.now());
        self.is_stopping.store(true, Relaxed);
    }

    /// Ends every slot's coroutine, as soon as it next waits.
    pub fn close(&self) {
        if let Some(parking) = &self.parking {
            lock(parking).close();
        }
        let mut occupancy = self.occupancy();
        occupancy.is_closed = true;
        occupancy.lobby.clear();
        for slot in &occupancy.slots {
            slot.unpark();
        }
    }
}

impl ticker::Tick for Slots {
    fn tick(&self) {
        let now = self.now();
        let mut occupancy = self.occupancy();
        let (stopping_since, is_closed) = (occupancy.stopping_since, occupancy.is_closed);
        for slot in &mut occupancy.slots {
            match slot.wait {
                Some(_) if is_closed => slot.cut_off(Cut::Evicted),
                Some(wait) if wait.deadline(stopping_since) <= now => slot.cut_off(Cut::Expired),
                _ => {}
            }
        }
        occupancy.reclaim_large_inputs(now);
        occupancy.review_lines(now);
        occupancy.make_room(now);
        self.publish(&occupancy);
        occupancy.wake_acceptors();
        drop(occupancy);
        if let Some(parking) = &self.parking {
            lock(parking).expire(|wait| wait.deadline(stopping_since) <= now);
        }
    }
}

impl Deref for State {
    type Target = Occupancy;

    fn deref(&self) -> &Occupancy {
        &self.occupancy
    }
}

impl DerefMut for State {
    fn deref_mut(&mut self) -> &mut Occupancy {
        &mut self.occupancy
    }
}

impl State {
    fn assign(&mut self, index: usize, arrival: Arrival) {
        self.open += 1;
        self.slots[index].client = Some(arrival.client);
        self.slots[index].arrival = Some(arrival);
    }

    fn set_backlog(&mut self, backlog: Option<usize>) {
        let slots = self.slots.len();
        self.lobby.set_backlog(backlog, slots);
    }

    fn wake_acceptors(&mut self) {
        for acceptor in self.waiting_acceptors.drain(..) {
            acceptor.unpark();
        }
    }
}

impl Wait {
    fn deadline(self, stopping_since: Option<Duration>) -> Duration {
        match (self.awaited, stopping_since) {
            (Awaited::Handshake, Some(stop)) => stop.max(self.since) + STOPPING_HANDSHAKE_TIME,
            (Awaited::FirstRequest, Some(stop)) => stop.max(self.since) + STOPPING_FIRST_BYTE_TIME,
            (Awaited::NextRequest, Some(_)) => self.since + STOPPING_IDLE_TIME,
            (Awaited::FirstRequest | Awaited::NextRequest, None) => self.since + IDLE_TIME_MAX,
            (Awaited::Handshake | Awaited::RestOfRequest | Awaited::LargeBuffer, _) => {
                self.since + REQUEST_TIME_MAX
            }
            (Awaited::Reader { .. }, _) => self.since + WRITE_STALL_MAX,
            (Awaited::Close, _) => self.since + LINGER_TIME_MAX,
        }
    }
}
