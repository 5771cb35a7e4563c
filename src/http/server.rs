//! Starting and stopping a server.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use ipnet::IpNet;
use may::coroutine::JoinHandle;
use may::io::WaitIoWaker;
use rustls::ServerConfig;

use super::accept::Acceptor;
use super::attendants::{Watcher, shake_hands};
use super::connection::run_slot;
use super::descriptors::Descriptors;
use super::parking::Parking;
use super::runtime::{Turns, init_runtime, spawn};
use super::slots::{Clock, Slots};
use super::ticker::{self, Tick};
use super::{Capacity, Channel, Handler, Listener};
use crate::lock::lock;

/// How long a stop waits for requests that have begun.
const STOP_TIME_MAX: Duration = Duration::from_secs(10);
/// How long it then waits for handlers whose clients it has cut off.
const CLOSE_TIME_MAX: Duration = Duration::from_secs(1);
const STOP_POLL_PERIOD: Duration = Duration::from_millis(2);

/// A running server. Dropping it stops it.
pub struct Server {
    slots: Arc<Slots>,
    /// The slots' and the parking's.
    coroutines: Vec<JoinHandle<()>>,
    acceptors: Vec<(JoinHandle<()>, WaitIoWaker)>,
    _descriptors: [Descriptors; 3],
}

impl Server {
    /// Serves with fewer connections than `capacity` has if the limit on open files requires it.
    pub fn start(
        listeners: Vec<Listener>,
        handler: Arc<dyn Handler>,
        capacity: Capacity,
    ) -> io::Result<Self> {
        let origin = Instant::now();
        Self::start_with_clock(listeners, handler, capacity, Arc::new(move || origin.elapsed()))
    }

    /// Like [`Self::start`], with deadlines measured by `clock`.
    pub fn start_with_clock(
        listeners: Vec<Listener>,
        handler: Arc<dyn Handler>,
        capacity: Capacity,
        clock: Clock,
    ) -> io::Result<Self> {
        if capacity.connections == 0 {
            let advice = "a server needs room for at least one connection";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, advice));
        }
        let tls = listeners.iter().find_map(|listener| listener.tls.clone());
        let needs_tls = listeners.iter().any(|listener| listener.channel != Channel::Plain);
        if needs_tls && (tls.is_none() || capacity.idle_sessions == 0) {
            let advice = "these listeners need TLS, and room for its sessions";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, advice));
        }
        init_runtime();
        let seated = Descriptors::claim(capacity.connections);
        let capacity = Capacity { connections: seated.count(), ..capacity };
        let parked = Descriptors::claim_spare(capacity.parking_places());
        let waiting = Descriptors::claim_spare(capacity.lobby_places());
        // Under the lowest limit, parked connections use the slots' own descriptors.
        let places = parked.count().max(seated.count()).min(capacity.parking_places());
        let parking = tls.as_ref().map(|_| Parking::new(capacity, places)).transpose()?;
        let parking = parking.map(|parking| Arc::new(Mutex::new(parking)));
        let turns = Turns::shared(capacity.connections + listeners.len() + 2)?;
        let slots = Slots::new(capacity, 1 + waiting.count(), parking.clone(), clock, turns);
        let slots = Arc::new(slots);
        ticker::subscribe(Arc::<Slots>::downgrade(&slots))?;
        let mut server = Self {
            slots: Arc::clone(&slots),
            coroutines: Vec::with_capacity(capacity.connections),
            acceptors: Vec::new(),
            _descriptors: [seated, parked, waiting],
        };
        for index in 0..capacity.connections {
            let (slots, handler) = (Arc::clone(&slots), Arc::clone(&handler));
            server.coroutines.push(spawn(move || run_slot(&slots, index, &*handler))?);
        }
        if let Some((parking, tls)) = parking.zip(tls) {
            server.attend(parking, tls, handler.trusted_proxies().to_vec())?;
        }
        for listener in listeners {
            let acceptor =
                Acceptor::new(listener, Arc::clone(&slots), handler.trusted_proxies().to_vec())?;
            let waker = acceptor.waker();
            server.acceptors.push((spawn(move || acceptor.run())?, waker));
        }
        Ok(server)
    }

    fn attend(
        &mut self,
        parking: Arc<Mutex<Parking>>,
        tls: Arc<ServerConfig>,
        proxies: Vec<IpNet>,
    ) -> io::Result<()> {
        let watcher = Watcher::new(&mut lock(&parking))?;
        let (slots, watched) = (Arc::clone(&self.slots), Arc::clone(&parking));
        self.coroutines.push(spawn(move || watcher.run(&slots, &watched))?);
        let slots = Arc::clone(&self.slots);
        self.coroutines.push(spawn(move || shake_hands(&slots, &parking, &tls, &proxies))?);
        Ok(())
    }

    /// How many connections are open. The kernel holds a silent TCP one back for its first second.
    pub fn connections(&self) -> usize {
        self.slots.open_connections()
    }

    /// How many connections have been accepted, and wait for a slot.
    pub fn newcomers(&self) -> usize {
        self.slots.occupancy().lobby.len()
    }

    /// Tells how many connections are open, from anywhere.
    pub fn connection_gauge(&self) -> impl Fn() -> usize + Send + Sync + use<> {
        let slots = Arc::clone(&self.slots);
        move || slots.open_connections()
    }

    /// Enforces deadlines now, as happens anyway each second.
    pub fn tick(&self) {
        self.slots.tick();
    }

    /// Stops accepting, answers what has been accepted, and closes idle connections. Blocks for at
    /// most 11 seconds, so call it on a plain thread.
    pub fn stop(self) {
        drop(self);
    }

    /// False if `time_max` ran out first.
    fn wait_until(&self, time_max: Duration, is_done: impl Fn() -> bool) -> bool {
        let deadline = self.slots.now() + time_max;
        while !is_done() {
            if self.slots.now() >= deadline {
                return false;
            }
            for (_, waker) in &self.acceptors {
                waker.wakeup();
            }
            self.tick();
            std::thread::sleep(STOP_POLL_PERIOD);
        }
        true
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.slots.begin_stop();
        let accepts_no_more = || self.acceptors.iter().all(|(acceptor, _)| acceptor.is_done());
        if !self.wait_until(STOP_TIME_MAX, || accepts_no_more() && self.slots.is_empty()) {
            log::warn!("cutting off {} unfinished connections to stop", self.connections());
        }
        self.slots.close();
        let slots_ended = || self.coroutines.iter().all(JoinHandle::is_done);
        self.wait_until(CLOSE_TIME_MAX, || accepts_no_more() && slots_ended());
    }
}
