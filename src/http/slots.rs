//! A server's fixed set of connections: their deadlines, and who makes way for a newcomer.
//!
//! Only a connection that is waiting can be cut off. One whose handler runs never is.

use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use may::io::WaitIoWaker;
use may::sync::Blocker;

use super::capacity::Capacity;
use super::pools::{Loans, Pools};
use super::request::Peer;
use super::runtime::{Turns, park};
use super::ticker;
use crate::lock::lock;

const REQUEST_TIME_MAX: Duration = Duration::from_secs(10);
const IDLE_TIME_MAX: Duration = Duration::from_secs(75);
/// How long a client may take none of its response.
const WRITE_STALL_MAX: Duration = Duration::from_secs(30);
/// How long input is discarded after the last response, so that the response isn't lost to a reset.
pub const LINGER_TIME_MAX: Duration = Duration::from_secs(3);
/// A client that was being answered before the crowd came is evicted only after this long a stall.
const READER_GRACE: Duration = Duration::from_millis(400);
/// While stopping: how long a new connection has left to begin its request.
const STOPPING_FIRST_BYTE_TIME: Duration = Duration::from_secs(1);
/// While stopping: a client that paused for less is busy, and is told to close with its next answer.
const STOPPING_IDLE_TIME: Duration = Duration::from_millis(100);

/// Monotonic time, from any origin.
pub type Clock = Arc<dyn Fn() -> Duration + Send + Sync>;

pub struct Slots {
    occupancy: Mutex<Occupancy>,
    clock: Clock,
    pub turns: &'static Turns,
    pub count: usize,
    /// How many listeners have newcomers waiting for a slot.
    pub crowded_listeners: AtomicUsize,
    is_stopping: AtomicBool,
}

pub struct Occupancy {
    pub slots: Vec<Slot>,
    pub pools: Pools,
    /// A stack, so that a quiet server keeps using the same warm slot.
    free: Vec<usize>,
    open: usize,
    /// Acceptors that wait for a slot: at most one for each listener.
    waiting_acceptors: Vec<Arc<Blocker>>,
    stopping_since: Option<Duration>,
    is_closed: bool,
}

#[derive(Default)]
pub struct Slot {
    arrival: Option<Arrival>,
    blocker: Option<Arc<Blocker>>,
    pub waker: Option<WaitIoWaker>,
    pub wait: Option<Wait>,
    pub cut: Option<Cut>,
    pub loans: Loans,
}

pub struct Arrival {
    pub socket: OwnedFd,
    pub peer: Peer,
}

#[derive(Clone, Copy)]
pub struct Wait {
    pub awaited: Awaited,
    pub since: Duration,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Awaited {
    FirstRequest,
    NextRequest,
    RestOfRequest,
    LargeBuffer,
    Reader { has_grace: bool },
    Close,
}

/// Why a wait was ended.
#[derive(Clone, Copy, PartialEq)]
pub enum Cut {
    Expired,
    Evicted,
}

impl Slots {
    pub fn new(capacity: Capacity, clock: Clock, turns: &'static Turns) -> Self {
        let occupancy = Occupancy {
            slots: (0..capacity.connections).map(|_| Slot::default()).collect(),
            pools: Pools::new(capacity),
            free: Vec::with_capacity(capacity.connections),
            open: 0,
            waiting_acceptors: Vec::with_capacity(4),
            stopping_since: None,
            is_closed: false,
        };
        Self {
            occupancy: Mutex::new(occupancy),
            clock,
            turns,
            count: capacity.connections,
            crowded_listeners: AtomicUsize::new(0),
            is_stopping: AtomicBool::new(false),
        }
    }

    /// Never hold this across a yield.
    pub fn occupancy(&self) -> MutexGuard<'_, Occupancy> {
        lock(&self.occupancy)
    }

    pub fn now(&self) -> Duration {
        (self.clock)()
    }

    pub fn open_connections(&self) -> usize {
        self.occupancy().open
    }

    pub fn is_crowded(&self) -> bool {
        self.crowded_listeners.load(Relaxed) > 0
    }

    pub fn is_stopping(&self) -> bool {
        self.is_stopping.load(Relaxed)
    }

    /// Offers a slot, and yields until it is given a connection. None once the server has closed.
    pub fn next_arrival(&self, index: usize, blocker: &Arc<Blocker>) -> Option<Arrival> {
        let mut occupancy = self.occupancy();
        if occupancy.slots[index].blocker.is_some() {
            occupancy.open -= 1;
        } else {
            occupancy.slots[index].blocker = Some(Arc::clone(blocker));
        }
        occupancy.slots[index].waker = None;
        occupancy.free.push(index);
        occupancy.wake_acceptors();
        loop {
            let arrival = occupancy.slots[index].arrival.take();
            if arrival.is_some() || occupancy.is_closed {
                return arrival;
            }
            drop(occupancy);
            park(blocker);
            occupancy = self.occupancy();
        }
    }

    /// Gives a connection to a free slot and says how many are left, or hands it back. A closed
    /// server drops it.
    pub fn seat(&self, arrival: Arrival) -> Result<usize, Arrival> {
        let mut occupancy = self.occupancy();
        if occupancy.is_closed {
            return Ok(0);
        }
        let Some(index) = occupancy.free.pop() else { return Err(arrival) };
        occupancy.open += 1;
        occupancy.slots[index].arrival = Some(arrival);
        occupancy.slots[index].unpark();
        Ok(occupancy.free.len())
    }

    /// Evicts the client that has kept us waiting longest, if that is at least `grace`. Otherwise
    /// says how soon to try again.
    pub fn evict(&self, grace: Duration) -> Result<(), Duration> {
        let now = self.now();
        let mut occupancy = self.occupancy();
        let queue_moved_at = occupancy.pools.input_returned_at;
        let mut retry_in = grace;
        let mut oldest: Option<(Duration, &mut Slot)> = None;
        for slot in &mut occupancy.slots {
            let Some(wait) = slot.wait.filter(|_| slot.cut.is_none()) else { continue };
            // Time in the queue for a large buffer, while that queue moves, is not the client's fault.
            let (since, grace) = match wait.awaited {
                Awaited::LargeBuffer => (wait.since.max(queue_moved_at), grace),
                Awaited::Reader { has_grace: true } => (wait.since, grace.max(READER_GRACE)),
                _ => (wait.since.max(slot.loans.input_since.unwrap_or_default()), grace),
            };
            if since + grace > now {
                retry_in = retry_in.min(since + grace - now);
            } else if oldest.as_ref().is_none_or(|(oldest, _)| since < *oldest) {
                oldest = Some((since, slot));
            }
        }
        oldest.map(|(_, slot)| slot.cut_off(Cut::Evicted)).ok_or(retry_in)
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
        let mut occupancy = self.occupancy();
        occupancy.is_closed = true;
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
        occupancy.wake_acceptors();
    }
}

impl Occupancy {
    fn wake_acceptors(&mut self) {
        for acceptor in self.waiting_acceptors.drain(..) {
            acceptor.unpark();
        }
    }
}

impl Slot {
    /// Ends the wait that this slot is in.
    pub fn cut_off(&mut self, cut: Cut) {
        self.cut.get_or_insert(cut);
        if self.awaits(Awaited::LargeBuffer) {
            self.unpark();
        } else if let Some(waker) = &self.waker {
            waker.wakeup();
        }
    }

    pub fn awaits(&self, awaited: Awaited) -> bool {
        self.wait.is_some_and(|wait| wait.awaited == awaited)
    }

    pub fn unpark(&self) {
        if let Some(blocker) = &self.blocker {
            blocker.unpark();
        }
    }
}

impl Wait {
    fn deadline(self, stopping_since: Option<Duration>) -> Duration {
        match (self.awaited, stopping_since) {
            (Awaited::FirstRequest, Some(stop)) => stop.max(self.since) + STOPPING_FIRST_BYTE_TIME,
            (Awaited::NextRequest, Some(_)) => self.since + STOPPING_IDLE_TIME,
            (Awaited::FirstRequest | Awaited::NextRequest, None) => self.since + IDLE_TIME_MAX,
            (Awaited::RestOfRequest | Awaited::LargeBuffer, _) => self.since + REQUEST_TIME_MAX,
            (Awaited::Reader { .. }, _) => self.since + WRITE_STALL_MAX,
            (Awaited::Close, _) => self.since + LINGER_TIME_MAX,
        }
    }
}
