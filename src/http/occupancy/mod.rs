//! What a server knows of its connections: whose each is, what it holds, and what it waits for.

mod large;
mod lobby;
mod queueing;

use std::num::NonZeroU16;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Duration;

use may::io::WaitIoWaker;
use may::sync::Blocker;

use self::lobby::Lobby;
use super::capacity::Capacity;
use super::census::{Census, Client};
use super::line::{Line, Place, REMEMBERED_MAX, Tally};
use super::pools::{Loans, Pools};
use super::request::Peer;

pub use lobby::{GRACE_MAX, STALE_AFTER};

/// How long a slow client may keep a large buffer or a turn while another waits for one.
const HOLDER_GRACE: Duration = Duration::from_millis(500);
/// How often that is checked while one waits.
const RECLAIM_PERIOD: Duration = Duration::from_millis(50);

pub struct Occupancy {
    pub slots: Vec<Slot>,
    pub open: usize,
    pub lobby: Lobby,
    pools: Pools,
    lines: [Tally; Line::ALL.len()],
    /// Scratch room, to count the users of a line or of the large buffers.
    users: Census,
}

#[derive(Default)]
pub struct Slot {
    pub arrival: Option<Arrival>,
    pub blocker: Option<Arc<Blocker>>,
    pub waker: Option<WaitIoWaker>,
    /// While it is taken. Behind a proxy, the client of the latest request.
    pub client: Option<Client>,
    pub wait: Option<Wait>,
    pub cut: Option<Cut>,
    pub loans: Loans,
    pub place: Option<Place>,
    /// It was turned out of a line, and closes as soon as it has said so.
    pub is_refused: bool,
}

pub struct Arrival {
    pub socket: OwnedFd,
    pub peer: Peer,
    pub client: Client,
    /// Its client holds many slots, so the others' requests come first.
    pub gives_way: bool,
    pub ticket: Option<Ticket>,
}

const _: () = assert!(size_of::<Arrival>() <= 32, "the memory plan counts on it for the lobby");

/// A connection's place in the parking.
#[derive(Clone, Copy)]
pub struct Ticket(pub NonZeroU16);

#[derive(Clone, Copy)]
pub struct Wait {
    pub awaited: Awaited,
    pub since: Duration,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Awaited {
    Handshake,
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

impl Occupancy {
    pub fn new(capacity: Capacity, lobby_places: usize) -> Self {
        Self {
            slots: (0..capacity.connections).map(|_| Slot::default()).collect(),
            open: 0,
            lobby: Lobby::new(capacity, lobby_places),
            pools: Pools::new(capacity),
            lines: Default::default(),
            users: Census::with_capacity(capacity.connections + REMEMBERED_MAX),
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

    pub fn unpark(&self) {
        if let Some(blocker) = &self.blocker {
            blocker.unpark();
        }
    }

    fn awaits(&self, awaited: Awaited) -> bool {
        self.wait.is_some_and(|wait| wait.awaited == awaited)
    }

    /// If it waits for its client to read: since when, however much has trickled out meanwhile.
    fn unread_since(&self) -> Option<Duration> {
        let awaits_reader = matches!(self.wait?.awaited, Awaited::Reader { .. });
        self.loans.unread_since.filter(|_| awaits_reader && self.cut.is_none())
    }
}
