//! One client's socket: reads and writes that yield, within deadlines, in few system calls.

use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::sync::Arc;
use std::time::Duration;

use may::io::{CoIo, WaitIo};
use may::sync::Blocker;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::net::{RecvFlags, SendFlags, Shutdown, recv, send, shutdown, sockopt};

use super::census::Client;
use super::line::{Claimant, Line, Place};
use super::occupancy::{Awaited, Cut, Wait};
use super::parking::Guest;
use super::request::Channel;
use super::runtime::park;
use super::slots::{LINGER_TIME_MAX, Slots};
use super::tls::{Fault, Session};

/// Requests and system calls that a connection may make before others get a turn.
const WORK_PER_TURN: usize = 32;
/// Sending this much counts as one more.
const BYTES_PER_WORK: usize = 4 << 10;
/// The most input that is discarded after the last response.
const LINGER_BYTES_MAX: usize = 64 << 20;

const HANGUP: usize = (libc::EPOLLRDHUP | libc::EPOLLHUP | libc::EPOLLERR) as usize;
const READABLE: usize = libc::EPOLLIN as usize | HANGUP;
const WRITABLE: usize = (libc::EPOLLOUT | libc::EPOLLHUP | libc::EPOLLERR) as usize;

pub struct Socket<'a> {
    /// Made at the first wait, which many connections never reach.
    registration: Option<CoIo<RawFd>>,
    fd: BorrowedFd<'a>,
    session: Option<&'a mut Session>,
    pub channel: Channel,
    pub slots: &'a Slots,
    pub index: usize,
    blocker: &'a Arc<Blocker>,
    /// Its slot is told only when the connection waits or gives way, so a redirect takes no lock.
    pub client: Client,
    /// The line that the present request joined last, and when it first did.
    joined: Option<(Line, Duration)>,
    has_turn: bool,
    /// The turn holds nothing that the answer needs, so it ends if the client has to be waited for.
    pub is_turn_loose: bool,
    /// Epoll's edges that have not been used up.
    events: usize,
    awaited: Awaited,
    /// Taken at the first wait, so that a request that arrives whole costs no look at the clock.
    awaited_since: Option<Duration>,
    /// Once this is set, nothing waits.
    pub cut: Option<Cut>,
    /// Whether a stalled write is spared from eviction for a while.
    pub has_reader_grace: bool,
    work: usize,
}

/// Why a read or a write came to nothing.
#[derive(Clone, Copy, PartialEq)]
pub enum Ended {
    /// The client will send no more, but may still read.
    Input,
    CutOff,
    Broken,
    /// No request has begun, and the connection can wait for one without its slot.
    Idle,
    /// The next record is longer than the buffer, and is still unread.
    NoRoom,
}

impl From<Fault> for Ended {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Ended => Self::Input,
            Fault::NoRoom => Self::NoRoom,
            Fault::Broken => Self::Broken,
        }
    }
}

impl<'a> Socket<'a> {
    pub fn new(
        fd: BorrowedFd<'a>,
        client: Client,
        slots: &'a Slots,
        index: usize,
        blocker: &'a Arc<Blocker>,
    ) -> Self {
        Self {
            registration: None,
            fd,
            session: None,
            channel: Channel::Plain,
            slots,
            index,
            blocker,
            client,
            joined: None,
            has_turn: false,
            is_turn_loose: false,
            events: libc::EPOLLIN as usize,
            awaited: Awaited::FirstRequest,
            awaited_since: None,
            cut: None,
            has_reader_grace: false,
            work: 0,
        }
    }

    /// For a connection from the parking.
    pub fn receive_guest(&mut self, guest: &'a mut Guest) {
        (self.channel, self.session) = (guest.channel, guest.session.as_deref_mut());
        if guest.has_hung_up {
            self.events |= HANGUP;
        }
    }

    pub fn has_answered(&self) -> bool {
        self.awaited == Awaited::NextRequest
    }

    /// Sets the deadline of the reads that follow.
    pub fn expect(&mut self, awaited: Awaited) {
        self.awaited = awaited;
        self.awaited_since = None;
    }

    /// Reads at least one byte. May yield.
    pub fn read(&mut self, buffer: &mut [u8]) -> Result<usize, Ended> {
        loop {
            if self.events & READABLE != 0 {
                self.spend();
                let len = match self.session {
                    None => self.read_plain(buffer)?,
                    Some(_) => self.read_records(buffer)?,
                };
                if len > 0 {
                    return Ok(len);
                }
                continue;
            }
            let awaited = match &self.session {
                Some(session) if session.is_amid_record() => Awaited::RestOfRequest,
                _ => self.awaited,
            };
            let is_idle = matches!(awaited, Awaited::FirstRequest | Awaited::NextRequest);
            if is_idle && self.channel != Channel::Plain {
                return Err(Ended::Idle);
            }
            let wait = self.input_wait(awaited);
            self.wait(wait)?;
            if self.cut.is_some() {
                // One last look: the request may have arrived since sockets were polled.
                self.events |= libc::EPOLLIN as usize;
            }
        }
    }

    #[inline]
    fn read_plain(&mut self, buffer: &mut [u8]) -> Result<usize, Ended> {
        match recv(self.fd, &mut *buffer, RecvFlags::empty()) {
            Ok((0, _)) => return Err(Ended::Input),
            Ok((len, _)) => {
                // A short read emptied the socket, so the next could only say EAGAIN.
                if len < buffer.len() {
                    self.events &= HANGUP;
                }
                return Ok(len);
            }
            Err(Errno::AGAIN) => self.events = 0,
            Err(Errno::INTR) => {}
            Err(_) => return Err(Ended::Broken),
        }
        Ok(0)
    }

    #[inline(never)]
    fn read_records(&mut self, buffer: &mut [u8]) -> Result<usize, Ended> {
        let Some(session) = &mut self.session else { return Err(Ended::Broken) };
        let opened = session.read(self.fd, buffer)?;
        self.work += opened.records.saturating_sub(1);
        if opened.records == 0 && self.events & HANGUP != 0 {
            return Err(Ended::Input);
        }
        if !opened.has_more {
            self.events &= HANGUP;
        }
        Ok(opened.len)
    }

    /// True if the last read may have left input behind.
    pub fn may_have_input(&self) -> bool {
        self.events & libc::EPOLLIN as usize != 0
    }

    /// Sends as much as the kernel takes at once. With `more`, a last partial packet is held back
    /// for what follows, be it bytes or the close. Never yields.
    pub fn send_some(&mut self, bytes: &[u8], more: bool) -> Result<usize, Ended> {
        if let Some(session) = &mut self.session {
            self.work += 1;
            return Ok(session.write(self.fd, bytes, more)?);
        }
        let flags = if more { SendFlags::NOSIGNAL | SendFlags::MORE } else { SendFlags::NOSIGNAL };
        match send(self.fd, bytes, flags) {
            Ok(len) => {
                self.work += 1 + len / BYTES_PER_WORK;
                Ok(len)
            }
            Err(Errno::AGAIN) => Ok(0),
            Err(_) => Err(Ended::Broken),
        }
    }

    /// Whether the kernel now has all that [`Self::send_some`] took. Never yields.
    #[inline]
    pub fn send_rest(&mut self, more: bool) -> Result<bool, Ended> {
        match &mut self.session {
            Some(session) => Ok(session.send_rest(self.fd, more)?),
            None => Ok(true),
        }
    }

    /// After the last byte. What it adds is sent by [`Self::send_rest`].
    pub fn end_output(&mut self) {
        if let Some(session) = &mut self.session {
            session.end_output(self.fd);
        }
    }

    pub fn is_writable(&self) -> bool {
        poll(&mut [PollFd::new(&self.fd, PollFlags::OUT)], Some(&Timespec::default())) != Ok(0)
    }

    /// Yields until the client has read something.
    pub fn wait_for_reader(&mut self) -> Result<(), Ended> {
        if self.is_turn_loose {
            self.end_turn();
        }
        let awaited = Awaited::Reader { has_grace: self.has_reader_grace };
        let wait = Wait { awaited, since: self.slots.now() };
        self.slots.occupancy().slots[self.index].loans.unread_since.get_or_insert(wait.since);
        while self.wait(wait)? & WRITABLE == 0 {}
        Ok(())
    }

    /// Yields until a large input buffer is free, within the request's deadline.
    pub fn borrow_large_input(&mut self) -> Option<Vec<u8>> {
        let wait = self.input_wait(Awaited::LargeBuffer);
        let mut occupancy = self.slots.occupancy();
        occupancy.slots[self.index].client = Some(self.client);
        let mut buffer = occupancy.borrow_input(self.index, self.slots.now());
        while buffer.is_none() && self.cut.is_none() {
            occupancy.slots[self.index].wait = Some(wait);
            drop(occupancy);
            park(self.blocker);
            occupancy = self.slots.occupancy();
            let slot = &mut occupancy.slots[self.index];
            slot.wait = None;
            self.cut = slot.cut.take();
            buffer = slot.loans.granted_input.take();
            if buffer.is_some() {
                drop(occupancy);
                // Each holder wakes the next, and that chain must not keep sockets unpolled.
                self.slots.turns.stand_back_briefly(self.blocker);
                break;
            }
        }
        buffer
    }

    /// Yields until the request has a turn in `line`, in place of any that it had. False if it is
    /// refused.
    pub fn take_turn(&mut self, line: Line, claimant: Claimant, has_begun: bool) -> bool {
        let now = self.slots.now();
        let earlier = self.joined.filter(|joined| joined.0 == line).map(|joined| joined.1);
        let (since, has_had_turn) = (earlier.unwrap_or(now), earlier.is_some());
        self.joined = Some((line, since));
        // Once an answer is on its way, the disk has done its part.
        self.is_turn_loose = line == Line::Disk;
        let mut occupancy = self.slots.occupancy();
        occupancy.slots[self.index].client = Some(self.client);
        occupancy.join(
            self.index,
            Place { line, claimant, since, has_had_turn, has_begun, turn_since: None },
            now,
        );
        while occupancy.slots[self.index].place.is_some_and(|place| place.turn_since.is_none()) {
            drop(occupancy);
            park(self.blocker);
            occupancy = self.slots.occupancy();
        }
        let slot = &occupancy.slots[self.index];
        self.has_turn = slot.place.is_some();
        // The slot keeps its mark, and so counts as leaving until it is free.
        self.cut = self.cut.or(slot.cut);
        self.has_turn
    }

    /// The line in which the request has a turn.
    pub fn turn(&self) -> Option<Line> {
        self.joined.filter(|_| self.has_turn).map(|joined| joined.0)
    }

    pub fn end_turn(&mut self) {
        if std::mem::take(&mut self.has_turn) {
            self.slots.occupancy().leave(self.index, self.slots.now());
        }
    }

    /// The handler has returned.
    #[inline]
    pub fn leave_lines(&mut self) {
        if self.joined.is_some() {
            self.end_turn();
            self.joined = None;
        }
    }

    /// May yield, so that visitors go first.
    pub fn give_way(&self) {
        self.slots.occupancy().slots[self.index].client = Some(self.client);
        self.slots.turns.give_way(self.blocker);
    }

    /// Counts one unit of work. Yields if the connection has had its turn.
    pub fn spend(&mut self) {
        self.work += 1;
        if self.work > WORK_PER_TURN {
            self.work = 0;
            self.slots.turns.stand_back(self.blocker);
        }
    }

    /// Ends the output, and discards input until the client closes: closing with input unread
    /// would reset the connection, and the client could lose the last response. May yield.
    pub fn linger(&mut self, scratch: &mut [u8]) {
        if shutdown(self.fd, Shutdown::Write).is_err() {
            return;
        }
        self.cut = self.cut.filter(|&cut| cut == Cut::Evicted);
        self.expect(Awaited::Close);
        // What is thrown away need not be opened.
        self.session = None;
        let deadline = self.slots.now() + LINGER_TIME_MAX;
        let mut discarded_bytes = 0;
        while discarded_bytes < LINGER_BYTES_MAX && self.slots.now() < deadline {
            let Ok(len) = self.read(scratch) else { break };
            discarded_bytes += len;
        }
    }

    /// Makes the close a reset: the kernel drops what is unsent, and the client sees a failure.
    pub fn reset_on_close(&self) {
        // If this fails, the connection is gone already.
        let _ = sockopt::set_socket_linger(self.fd, Some(Duration::ZERO));
    }

    fn input_wait(&mut self, awaited: Awaited) -> Wait {
        Wait { awaited, since: *self.awaited_since.get_or_insert_with(|| self.slots.now()) }
    }

    /// Yields until the socket has an event, which it returns, or is cut off.
    fn wait(&mut self, wait: Wait) -> Result<usize, Ended> {
        if self.cut.is_some() {
            return Err(Ended::CutOff);
        }
        let registration = match &mut self.registration {
            Some(registration) => registration,
            vacant => {
                let registration = CoIo::new(self.fd.as_raw_fd()).map_err(|_| Ended::Broken)?;
                self.slots.occupancy().slots[self.index].waker = Some(registration.waker());
                vacant.insert(registration)
            }
        };
        {
            let slot = &mut self.slots.occupancy().slots[self.index];
            (slot.wait, slot.client) = (Some(wait), Some(self.client));
        }
        let events = registration.wait_io();
        let slot = &mut self.slots.occupancy().slots[self.index];
        slot.wait = None;
        self.cut = slot.cut.take();
        self.events |= events & READABLE;
        self.work = 0;
        Ok(events)
    }
}
