//! A listener's coroutine: accepts connections, and makes room for them.

use std::io;
use std::net::SocketAddr;
use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use may::coroutine::yield_now;
use may::io::{CoIo, WaitIo, WaitIoWaker};
use may::sync::Blocker;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::net::{SocketFlags, acceptfrom_with};

use super::listener::{BACKLOG_MAX, Listener};
use super::request::Peer;
use super::slots::{Arrival, Slots};
use super::tcp;

/// Connections accepted before the others get a turn.
const ACCEPTS_PER_TURN: usize = 16;
/// How long a client may keep us waiting while a single newcomer waits for its slot.
const GRACE_MAX: Duration = Duration::from_millis(250);
/// The least grace, for each slot: a flood is cleared at up to 25,000 connections a second.
const GRACE_MIN_PER_SLOT: Duration = Duration::from_micros(40);
const WARNING_PERIOD: Duration = Duration::from_secs(30);

pub struct Acceptor {
    /// Before `listener`, so that it leaves epoll before the socket is closed.
    registration: CoIo<RawFd>,
    listener: Listener,
    slots: Arc<Slots>,
    /// While newcomers queue for slots: how many have been accepted since that began.
    crowd: Option<usize>,
    warned_at: Option<Duration>,
}

impl Acceptor {
    pub fn new(listener: Listener, slots: Arc<Slots>) -> io::Result<Self> {
        let registration = CoIo::new(listener.as_fd().as_raw_fd())?;
        Ok(Self { registration, listener, slots, crowd: None, warned_at: None })
    }

    /// Wakes the coroutine, to see that the server is stopping.
    pub fn waker(&self) -> WaitIoWaker {
        self.registration.waker()
    }

    pub fn run(mut self) {
        let blocker = Blocker::current();
        let mut accepts = 0;
        while !self.slots.is_stopping() {
            if accepts == ACCEPTS_PER_TURN {
                accepts = 0;
                self.slots.turns.stand_back(&blocker);
            } else if self.accept(&blocker) {
                accepts += 1;
            } else {
                accepts = 0;
                self.set_crowded(false);
                self.registration.wait_io();
            }
        }
        // systemd keeps its socket's backlog for the next process. Ours would be reset.
        if !self.listener.is_adopted() {
            let backlog = tcp::backlog_len(self.listener.as_fd()).unwrap_or(BACKLOG_MAX);
            for _ in 0..backlog {
                if !self.accept(&blocker) {
                    break;
                }
            }
        }
    }

    /// Deals with one newcomer; false if there is none. May yield.
    fn accept(&mut self, blocker: &Arc<Blocker>) -> bool {
        match acceptfrom_with(&self.listener, SocketFlags::NONBLOCK | SocketFlags::CLOEXEC) {
            Ok((socket, address)) => {
                let address = address.and_then(|address| SocketAddr::try_from(address).ok());
                let peer = address.map_or(Peer::Unix, |it| Peer::Ip(it.ip().to_canonical()));
                self.seat(Arrival { socket, peer }, blocker);
            }
            Err(Errno::AGAIN) => return false,
            Err(Errno::CONNABORTED | Errno::INTR) => {}
            // Linux reports a lack of descriptors even when nobody is waiting.
            Err(_) if !self.has_newcomer() => return false,
            Err(error) => {
                self.warn(error);
                if matches!(error, Errno::MFILE | Errno::NFILE | Errno::NOBUFS | Errno::NOMEM) {
                    self.make_room(blocker);
                } else {
                    self.slots.wait_for_room(blocker, GRACE_MAX);
                }
            }
        }
        true
    }

    fn seat(&mut self, mut arrival: Arrival, blocker: &Arc<Blocker>) {
        let free_slots = loop {
            match self.slots.seat(arrival) {
                Ok(free_slots) => break free_slots,
                Err(unseated) => arrival = unseated,
            }
            self.make_room(blocker);
        };
        self.crowd = self.crowd.map(|accepted| accepted + 1);
        // The slot runs now: its request is read before anyone else can be let in.
        yield_now();
        if free_slots == self.slots.count - 1 {
            self.set_crowded(false);
        }
    }

    /// Evicts one client, or waits a while for the chance. Yields.
    fn make_room(&mut self, blocker: &Arc<Blocker>) {
        // A Unix socket doesn't tell, but a queue that has lasted is likely a long one.
        let backlog = tcp::backlog_len(self.listener.as_fd()).or(self.crowd).unwrap_or(0);
        let open = self.slots.open_connections();
        let evicted = self.slots.evict(grace(open, backlog));
        if evicted.is_err() || backlog > open {
            self.set_crowded(true);
        }
        match evicted {
            Ok(()) => yield_now(),
            Err(retry_in) => self.slots.wait_for_room(blocker, retry_in),
        }
    }

    fn set_crowded(&mut self, is_crowded: bool) {
        if is_crowded && self.crowd.is_none() {
            self.crowd = Some(0);
            self.slots.crowded_listeners.fetch_add(1, Relaxed);
        } else if !is_crowded && self.crowd.take().is_some() {
            self.slots.crowded_listeners.fetch_sub(1, Relaxed);
        }
    }

    fn has_newcomer(&self) -> bool {
        let mut listener = [PollFd::new(&self.listener, PollFlags::IN)];
        poll(&mut listener, Some(&Timespec::default())) != Ok(0)
    }

    fn warn(&mut self, error: Errno) {
        let now = self.slots.now();
        if self.warned_at.is_none_or(|then| now >= then + WARNING_PERIOD) {
            self.warned_at = Some(now);
            log::warn!(
                "can't accept a connection on {}: {error}; if this goes on, raise the limit on \
                 open files (LimitNOFILE) or lower max_connections",
                self.listener.address()
            );
        }
    }
}

/// How long a client may keep us waiting before it makes way. Each of the `open` connections turns
/// over once per grace, so shrinking it with the square of the queue clears a backlog of any length
/// within [`GRACE_MAX`] plus 40 µs a connection, while a short queue hurries nobody.
fn grace(open: usize, backlog: usize) -> Duration {
    let open = open.max(1);
    let seated_share = open as f64 / (open + backlog) as f64;
    GRACE_MAX.mul_f64(seated_share.powi(2)).max(GRACE_MIN_PER_SLOT * open as u32).min(GRACE_MAX)
}
