//! A listener's coroutine: accepts connections, into a slot, the lobby or the parking.

use std::io;
use std::net::SocketAddr;
use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::sync::Arc;
use std::time::Duration;

use ipnet::IpNet;
use may::coroutine::yield_now;
use may::io::{CoIo, WaitIo, WaitIoWaker};
use may::sync::Blocker;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::net::{RecvFlags, SocketFlags, acceptfrom_with, recv};

use super::capacity::SMALL_REQUEST_BYTES;
use super::census::Client;
use super::forwarded::{client_in_head, is_proxy};
use super::listener::{BACKLOG_MAX, Listener};
use super::occupancy::{Arrival, GRACE_MAX};
use super::request::{Channel, Peer};
use super::slots::Slots;
use super::tcp;
use crate::lock::lock;

/// Connections accepted before the others get a turn.
const ACCEPTS_PER_TURN: usize = 16;
/// A parked one is not answered at once, so these are all work that visitors wait for.
const PARKED_ACCEPTS_PER_TURN: usize = 4;
const WARNING_PERIOD: Duration = Duration::from_secs(30);

pub struct Acceptor {
    /// Before `listener`, so that it leaves epoll before the socket is closed.
    registration: CoIo<RawFd>,
    listener: Listener,
    slots: Arc<Slots>,
    proxies: Vec<IpNet>,
    /// How many have gone to the lobby since the kernel's backlog was last empty.
    queued: usize,
    warned_at: Option<Duration>,
}

impl Acceptor {
    pub fn new(listener: Listener, slots: Arc<Slots>, proxies: Vec<IpNet>) -> io::Result<Self> {
        let registration = CoIo::new(listener.as_fd().as_raw_fd())?;
        Ok(Self { registration, listener, slots, proxies, queued: 0, warned_at: None })
    }

    /// Wakes the coroutine, to see that the server is stopping.
    pub fn waker(&self) -> WaitIoWaker {
        self.registration.waker()
    }

    pub fn run(mut self) {
        let blocker = Blocker::current();
        let accepts_max = match self.listener.channel {
            Channel::Plain => ACCEPTS_PER_TURN,
            Channel::Https | Channel::Http => PARKED_ACCEPTS_PER_TURN,
        };
        let mut accepts = 0;
        while !self.slots.is_stopping() {
            if accepts == accepts_max {
                accepts = 0;
                self.slots.turns.stand_back_briefly(&blocker);
            } else if self.accept(&blocker) {
                accepts += 1;
            } else {
                accepts = 0;
                if std::mem::take(&mut self.queued) > 0 {
                    self.slots.note_drained();
                }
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
            Ok((socket, _)) if !self.listener.admits(&socket) => {}
            Ok((socket, address)) => {
                let address = address.and_then(|address| SocketAddr::try_from(address).ok());
                let peer = address.map_or(Peer::Unix, |it| Peer::Ip(it.ip().to_canonical()));
                let client = Client::at(peer.ip());
                let arrival = Arrival { socket, peer, client, gives_way: false, ticket: None };
                match self.listener.channel {
                    Channel::Plain => self.seat(arrival, blocker),
                    Channel::Https | Channel::Http => self.park(arrival, blocker),
                }
            }
            Err(Errno::AGAIN) => return false,
            Err(Errno::CONNABORTED | Errno::INTR) => {}
            // Linux reports a lack of descriptors even when nobody is waiting.
            Err(_) if !self.has_newcomer() => return false,
            Err(error) => {
                self.warn(error);
                if matches!(error, Errno::MFILE | Errno::NFILE | Errno::NOBUFS | Errno::NOMEM) {
                    self.free_descriptor(blocker);
                } else {
                    self.slots.wait_for_room(blocker, GRACE_MAX);
                }
            }
        }
        true
    }

    fn seat(&mut self, mut arrival: Arrival, blocker: &Arc<Blocker>) {
        let is_crowded = self.slots.is_crowded();
        if is_crowded {
            self.identify(&mut arrival);
        }
        if let Err(mut arrival) = self.slots.seat(arrival) {
            if !is_crowded {
                self.identify(&mut arrival);
            }
            let has_evicted = self.slots.queue(arrival, self.backlog(), blocker);
            self.queued += 1;
            if !has_evicted {
                return;
            }
        }
        // Its slot, or the one evicted for it, runs now: before anyone else can be let in.
        yield_now();
    }

    /// Yields if all whose place it could have are asking just now.
    fn park(&self, mut arrival: Arrival, blocker: &Arc<Blocker>) {
        let parking = self.slots.parking.as_ref().expect("a server with this listener has one");
        loop {
            let admitted = lock(parking).admit(arrival, self.listener.channel, self.slots.now());
            let Err(waiting) = admitted else { return };
            arrival = waiting;
            self.slots.wait_for_room(blocker, GRACE_MAX);
        }
    }

    /// Looks at a proxy's first request, if that has come, and leaves it unread.
    #[inline(never)]
    fn identify(&self, arrival: &mut Arrival) {
        if !is_proxy(arrival.peer, &self.proxies) {
            return;
        }
        let mut bytes = [0; SMALL_REQUEST_BYTES];
        let len = recv(&arrival.socket, &mut bytes, RecvFlags::PEEK).map_or(0, |(len, _)| len);
        arrival.client = Client::at(client_in_head(&bytes[..len], arrival.peer, &self.proxies));
    }

    /// Evicts one client, or waits a while for the chance. Yields.
    fn free_descriptor(&mut self, blocker: &Arc<Blocker>) {
        let evicted = self.slots.occupancy().free_descriptor(self.backlog(), self.slots.now());
        match evicted {
            Ok(()) => yield_now(),
            Err(retry_in) => self.slots.wait_for_room(blocker, retry_in),
        }
    }

    fn backlog(&self) -> usize {
        // A Unix socket doesn't tell, but a queue that has lasted is likely a long one.
        tcp::backlog_len(self.listener.as_fd()).unwrap_or(self.queued)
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
