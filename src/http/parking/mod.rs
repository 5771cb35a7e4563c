//! Where the connections of the HTTPS and HTTP ports wait, with no coroutine and no buffer.
//!
//! Each has a place from its accept to its close, and takes a slot only while it is asking. One
//! epoll watches them all.

mod handshakes;
mod room;

use std::io;
use std::num::NonZeroU16;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::time::Duration;

use may::io::WaitIoWaker;
use may::sync::Blocker;
use rustix::event::epoll::{self, Event, EventData, EventFlags};

use self::handshakes::Queue;
use self::room::Need;
use super::capacity::{Capacity, PLACE_BYTES};
use super::census::{Census, Client, Weight};
use super::occupancy::{Arrival, Awaited, Ticket, Wait};
use super::request::{Channel, Peer};
use super::tls::Session;

const WATCHED: EventFlags = EventFlags::IN.union(EventFlags::RDHUP).union(EventFlags::ET);
const HANGUP: EventFlags = EventFlags::RDHUP.union(EventFlags::HUP).union(EventFlags::ERR);

pub struct Parking {
    epoll: Arc<OwnedFd>,
    places: Vec<Place>,
    free: Vec<u16>,
    /// How many more sessions there is memory for.
    sessions_left: usize,
    queue: Queue,
    census: Census,
    /// Arrivals and departures since the census was taken.
    changes: usize,
    pub watcher: Option<WaitIoWaker>,
    pub handshaker: Option<Arc<Blocker>>,
    pub is_closed: bool,
}

struct Place {
    /// None while it is free, or its connection has or awaits a slot.
    socket: Option<OwnedFd>,
    session: Option<Box<Session>>,
    peer: Peer,
    /// None while it is free.
    client: Option<Client>,
    weight: Weight,
    channel: Channel,
    wait: Wait,
    /// Tells an event from one for an earlier connection.
    generation: u16,
    /// Here, or in its slot.
    has_session: bool,
    is_queued: bool,
    /// Its network asked for many handshakes at once.
    is_hasty: bool,
    /// An event came while it was away.
    is_stirred: bool,
    has_hung_up: bool,
}

// With its entries in the free list, the census, the queue and the lobby.
const _: () = assert!(size_of::<Place>() + 2 + 8 + 24 + size_of::<Arrival>() <= PLACE_BYTES);

/// What a slot needs of a connection, beside its socket.
pub struct Guest {
    pub channel: Channel,
    pub session: Option<Box<Session>>,
    pub has_hung_up: bool,
}

impl Parking {
    pub fn new(capacity: Capacity, places: usize) -> io::Result<Self> {
        Ok(Self {
            epoll: Arc::new(epoll::create(epoll::CreateFlags::CLOEXEC)?),
            places: (0..places).map(|_| Place::free(0)).collect(),
            free: (0..places as u16).rev().collect(),
            sessions_left: capacity.sessions(),
            queue: Queue::new(places),
            census: Census::with_capacity(places),
            changes: 0,
            watcher: None,
            handshaker: None,
            is_closed: false,
        })
    }

    pub fn epoll(&self) -> Arc<OwnedFd> {
        Arc::clone(&self.epoll)
    }

    /// How many connections are here, and not away.
    pub fn present(&self) -> usize {
        self.places.iter().filter(|place| place.socket.is_some()).count()
    }

    pub fn is_empty(&self) -> bool {
        self.free.len() == self.places.len()
    }

    /// Gives a new connection a place, if need be another's. Hands it back if none can be had yet.
    pub fn admit(
        &mut self,
        arrival: Arrival,
        channel: Channel,
        now: Duration,
    ) -> Result<(), Arrival> {
        if self.is_closed {
            return Ok(());
        }
        if self.free.is_empty() && !self.make_room(arrival.client, Need::Place, now) {
            return Err(arrival);
        }
        let Arrival { socket, peer, client, .. } = arrival;
        let index = usize::from(self.free.pop().expect("room was just made"));
        let is_watched = epoll::add(&self.epoll, &socket, self.token(index), WATCHED).is_ok();
        let awaited =
            if channel == Channel::Https { Awaited::Handshake } else { Awaited::FirstRequest };
        self.places[index] = Place {
            socket: Some(socket),
            peer,
            client: Some(client),
            weight: self.census.weight(client),
            channel,
            wait: Wait { awaited, since: now },
            ..Place::free(self.places[index].generation)
        };
        self.changes += 1;
        if !is_watched {
            self.release(index);
        }
        Ok(())
    }

    /// Deals with an event. Gives its connection, if that now needs a slot.
    pub fn stir(&mut self, event: Event, now: Duration) -> Option<Arrival> {
        let Event { flags, data, .. } = event;
        let index = usize::from(data.u64() as u16);
        if self.token(index).u64() != data.u64() {
            return None;
        }
        let place = &mut self.places[index];
        place.has_hung_up |= flags.intersects(HANGUP);
        if place.socket.is_none() {
            place.is_stirred = true;
        } else if place.wait.awaited == Awaited::Handshake {
            self.look_at_handshake(index, now);
        } else {
            return self.call(index, now);
        }
        None
    }

    /// For the slot that a connection has got.
    pub fn attend(&mut self, ticket: Ticket) -> Guest {
        let place = &mut self.places[index_of(ticket)];
        place.is_stirred = false;
        Guest {
            channel: place.channel,
            session: place.session.take(),
            has_hung_up: place.has_hung_up,
        }
    }

    /// Takes back a connection that has gone quiet. Only an answer renews its time.
    pub fn park(&mut self, arrival: Arrival, guest: Guest, answered_at: Option<Duration>) {
        let index = index_of(arrival.ticket.expect("only a guest is parked"));
        let token = self.token(index);
        let place = &mut self.places[index];
        // This repeats the event that it missed.
        let is_watched = !place.is_stirred
            || epoll::modify(&self.epoll, &arrival.socket, token, WATCHED).is_ok();
        (place.socket, place.session) = (Some(arrival.socket), guest.session);
        if let Some(since) = answered_at {
            place.wait = Wait { awaited: Awaited::NextRequest, since };
        }
        if !is_watched || self.is_closed {
            self.release(index);
        }
        // Now that it is idle, a handshake may have its room.
        self.wake_handshaker();
    }

    /// For a connection that was closed while it was away.
    pub fn leave(&mut self, ticket: Ticket) {
        self.release(index_of(ticket));
        self.wake_handshaker();
    }

    /// Closes the connections whose wait `is_over`.
    pub fn expire(&mut self, is_over: impl Fn(Wait) -> bool) {
        for index in 0..self.places.len() {
            if self.places[index].socket.is_some() && is_over(self.places[index].wait) {
                self.release(index);
            }
        }
        self.wake_handshaker();
    }

    /// Closes all that are here, and ends the two coroutines.
    pub fn close(&mut self) {
        self.is_closed = true;
        self.expire(|_| true);
        if let Some(watcher) = &self.watcher {
            watcher.wakeup();
        }
    }

    pub fn wake_handshaker(&self) {
        if let Some(handshaker) = &self.handshaker
            && (self.has_handshakes() || self.is_closed)
        {
            handshaker.unpark();
        }
    }

    fn call(&mut self, index: usize, now: Duration) -> Option<Arrival> {
        let place = &mut self.places[index];
        if !place.is_hasty {
            self.queue.note_visitor(now);
        }
        Some(Arrival {
            socket: place.socket.take()?,
            peer: place.peer,
            client: place.client?,
            gives_way: false,
            ticket: Some(ticket_of(index)),
        })
    }

    /// Frees a place, and closes its connection if that is here.
    fn release(&mut self, index: usize) {
        let next = Place::free(self.places[index].generation.wrapping_add(1));
        let place = std::mem::replace(&mut self.places[index], next);
        if let (Some(socket), Some(mut session)) = (place.socket, place.session) {
            session.end_output(socket.as_fd());
        }
        if place.is_queued {
            self.queue.remove(index);
        }
        self.sessions_left += usize::from(place.has_session);
        self.free.push(index as u16);
        self.changes += 1;
    }

    fn token(&self, index: usize) -> EventData {
        EventData::new_u64(u64::from(self.places[index].generation) << 16 | index as u64)
    }
}

impl Place {
    fn free(generation: u16) -> Self {
        Self {
            socket: None,
            session: None,
            peer: Peer::Unix,
            client: None,
            weight: Weight::default(),
            channel: Channel::Http,
            wait: Wait { awaited: Awaited::FirstRequest, since: Duration::ZERO },
            generation,
            has_session: false,
            is_queued: false,
            is_hasty: false,
            is_stirred: false,
            has_hung_up: false,
        }
    }
}

fn ticket_of(index: usize) -> Ticket {
    Ticket(NonZeroU16::MIN.saturating_add(index as u16))
}

fn index_of(ticket: Ticket) -> usize {
    usize::from(ticket.0.get() - 1)
}
