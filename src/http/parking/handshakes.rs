//! Whose handshake is next. One costs as much as a dozen redirects, and anyone may ask for it.

use std::cmp::Reverse;
use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

use heapless::HistoryBuf;

use super::room::Need;
use super::{Parking, Place, index_of, ticket_of};
use crate::http::census::{Client, Weight};
use crate::http::occupancy::{Arrival, Awaited, Ticket, Wait};
use crate::http::request::Peer;
use crate::http::ticker;
use crate::http::tls::{self, HELLO_BYTES_MAX, Readiness, Session};

/// A network is hasty once this many of its hellos wait, or were answered within [`MEMORY`].
const HASTY_HELLOS_MIN: usize = 32;
/// As many as a browser opens. They count as none.
const FREE_HELLOS_MAX: usize = 6;
/// Half as much again as a browser's. A heavy network's hellos may be no longer.
const USUAL_HELLO_BYTES_MAX: usize = 3 << 10;
const REMEMBERED_MAX: usize = 128;
/// How long a hello counts against its network, and a visitor makes hasty networks wait.
const MEMORY: Duration = Duration::from_secs(1);
/// While others are being served, hasty networks together get one part of the time in this many.
const TIME_PER_HASTY_TIME: u32 = 20;
const PAUSE_MAX: Duration = Duration::from_millis(100);
/// How often a hello that waits for a session looks for one whose grace is over.
const RETRY_PERIOD: Duration = Duration::from_millis(25);

pub struct Queue {
    /// The oldest first.
    waiting: Vec<Waiter>,
    answered: HistoryBuf<(Client, Duration), REMEMBERED_MAX>,
    visited_at: Option<Duration>,
    hasty_due: Duration,
}

struct Waiter {
    client: Client,
    /// Its networks' hellos, when it came. None for a handshake that has begun.
    weight: Option<Weight>,
    index: u16,
}

/// A connection whose next message is whole.
pub struct Step {
    pub ticket: Ticket,
    pub socket: OwnedFd,
    /// None for a hello.
    pub session: Option<Box<Session>>,
}

impl Queue {
    pub fn new(places: usize) -> Self {
        Self {
            waiting: Vec::with_capacity(places),
            answered: HistoryBuf::new(),
            visited_at: None,
            hasty_due: Duration::ZERO,
        }
    }

    pub fn note_visitor(&mut self, now: Duration) {
        self.visited_at = Some(now);
    }

    pub fn remove(&mut self, index: usize) {
        self.waiting.retain(|waiter| usize::from(waiter.index) != index);
    }

    /// Hands a hello's place in the order to the newest of its client's. Gives that one's index.
    fn newest_like(&mut self, index: u16) -> u16 {
        let position = self.waiting.iter().position(|waiter| waiter.index == index);
        let own = position.expect("it was just found there");
        let Waiter { client, weight, .. } = self.waiting[own];
        let is_alike = |other: &Waiter| other.client == client && other.weight.is_some();
        let newest = self.waiting.iter().rposition(is_alike).unwrap_or(own);
        self.waiting[own].weight = std::mem::replace(&mut self.waiting[newest].weight, weight);
        self.waiting[newest].index
    }

    fn weigh(&self, client: Client, now: Duration) -> Weight {
        let recent = self.answered.iter().filter(|(_, at)| *at + MEMORY > now);
        let waiting = self.waiting.iter().map(|waiter| waiter.client);
        let weight = Weight::among(client, waiting.chain(recent.map(|(client, _)| *client)));
        if weight.of_networks().0 < FREE_HELLOS_MAX { Weight::default() } else { weight }
    }

    /// How long hasty networks have yet to wait.
    fn pause(&self, now: Duration) -> Option<Duration> {
        let has_visitors = self.visited_at.is_some_and(|at| at + MEMORY > now);
        (has_visitors && self.hasty_due > now).then(|| self.hasty_due - now)
    }
}

impl Parking {
    pub fn has_handshakes(&self) -> bool {
        !self.queue.waiting.is_empty()
    }

    /// Queues a connection once its next message is whole.
    pub(super) fn look_at_handshake(&mut self, index: usize, now: Duration) {
        if self.has_sent_too_much(index) {
            return self.release(index);
        }
        let place = &mut self.places[index];
        let (Some(socket), Some(client)) = (&place.socket, place.client) else { return };
        let readiness = match place.has_session {
            // Nobody would read the answer.
            false if place.has_hung_up => Readiness::Hopeless,
            _ if place.is_queued => return,
            false => tls::hello_readiness(socket.as_fd()),
            true => tls::record_readiness(socket.as_fd()),
        };
        match readiness {
            Readiness::Whole => {
                let weight = (!place.has_session).then(|| self.queue.weigh(client, now));
                place.is_hasty |= weight.is_some_and(|it| it.of_network() >= HASTY_HELLOS_MIN);
                place.is_queued = true;
                self.queue.waiting.push(Waiter { client, weight, index: index as u16 });
            }
            Readiness::Partial if !place.has_hung_up => {}
            Readiness::Partial | Readiness::Hopeless => self.release(index),
            Readiness::PlainHttp => {
                tls::refuse_plain_http(socket.as_fd());
                self.release(index);
            }
        }
    }

    /// Otherwise each hello that waits could have a whole receive buffer of junk behind it.
    fn has_sent_too_much(&mut self, index: usize) -> bool {
        let Place { socket: Some(socket), client: Some(client), has_session: false, .. } =
            &self.places[index]
        else {
            return false;
        };
        let (bytes, client) = (tls::unread_bytes(socket.as_fd()), *client);
        bytes > HELLO_BYTES_MAX || (bytes > USUAL_HELLO_BYTES_MAX && self.is_heavy(client))
    }

    /// Handshakes that have begun come first, then the hello of the network that has asked least.
    /// Among equals, and of one client's, it is the newest,
    /// so that a backlog delays only those who are in it.
    pub fn next_step(&mut self, is_proxy: impl Fn(Peer) -> bool, now: Duration) -> Option<Step> {
        let pause = self.queue.pause(now);
        let may_go = |waiter: &&Waiter| {
            let place = &self.places[usize::from(waiter.index)];
            pause.is_none() || !place.is_hasty || place.has_session || is_proxy(place.peer)
        };
        let able = self.queue.waiting.iter().filter(may_go).enumerate();
        let next = able.min_by_key(|(order, waiter)| (waiter.weight, Reverse(*order)));
        let Some((_, &Waiter { client, weight, index })) = next else {
            pause.filter(|_| self.has_handshakes()).inspect(|pause| ticker::hurry(*pause));
            return None;
        };
        let mut index = usize::from(index);
        if weight.is_some() {
            if self.sessions_left == 0 && !self.make_room(client, Need::Session, now) {
                ticker::hurry(RETRY_PERIOD);
                return None;
            }
            self.sessions_left -= 1;
            index = self.queue.newest_like(index as u16).into();
            self.queue.answered.write((client, now));
            // Its time in the queue was not its fault.
            self.places[index].wait.since = now;
        }
        self.queue.remove(index);
        let place = &mut self.places[index];
        (place.is_queued, place.has_session) = (false, true);
        let (socket, session) = (place.socket.take()?, place.session.take());
        Some(Step { ticket: ticket_of(index), socket, session })
    }

    /// Takes a connection back, with no session if its step failed. Gives it again if its handshake
    /// has ended and it `has_more` to say.
    pub fn end_step(
        &mut self,
        step: Step,
        has_more: bool,
        began: Duration,
        now: Duration,
    ) -> Option<Arrival> {
        let index = index_of(step.ticket);
        let place = &mut self.places[index];
        if place.is_hasty {
            let share = now.saturating_sub(began) * TIME_PER_HASTY_TIME;
            self.queue.hasty_due = (self.queue.hasty_due.max(began) + share).min(now + PAUSE_MAX);
        }
        let is_handshaking = step.session.as_ref().map(|session| session.is_handshaking());
        (place.socket, place.session) = (Some(step.socket), step.session);
        match is_handshaking {
            Some(true) if has_more || place.has_hung_up => self.look_at_handshake(index, now),
            Some(true) => {}
            Some(false) => {
                place.wait = Wait { awaited: Awaited::FirstRequest, since: now };
                if has_more || place.has_hung_up {
                    return self.call(index, now);
                }
            }
            None => self.release(index),
        }
        None
    }
}
