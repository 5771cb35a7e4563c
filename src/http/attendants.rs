//! The two coroutines that look after parked connections. Neither ever waits for a client.

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use ipnet::IpNet;
use may::io::{CoIo, WaitIo};
use may::sync::Blocker;
use rustix::event::{Timespec, epoll};
use rustls::ServerConfig;

use super::forwarded::is_proxy;
use super::parking::Parking;
use super::runtime::park;
use super::slots::Slots;
use super::tls::{Fault, Session};
use crate::lock::lock;

/// Connections that are woken before the others get a turn.
const EVENTS_PER_TURN: usize = 32;

/// Sends those that speak to a slot, or to the handshakes' queue.
pub struct Watcher {
    /// Before `epoll`, so that it leaves the scheduler's before it is closed.
    registration: CoIo<RawFd>,
    epoll: Arc<OwnedFd>,
}

impl Watcher {
    pub fn new(parking: &mut Parking) -> io::Result<Self> {
        let epoll = parking.epoll();
        let registration = CoIo::new(epoll.as_raw_fd())?;
        parking.watcher = Some(registration.waker());
        Ok(Self { registration, epoll })
    }

    pub fn run(self, slots: &Slots, parking: &Mutex<Parking>) {
        let blocker = Blocker::current();
        let mut buffer = [MaybeUninit::uninit(); EVENTS_PER_TURN];
        while !lock(parking).is_closed {
            // It can't be interrupted, since it doesn't wait.
            let ready = epoll::wait(&self.epoll, &mut buffer, Some(&Timespec::default()));
            let events = ready.map(|(events, _)| &*events).unwrap_or_default();
            let now = slots.now();
            for event in events {
                let arrival = lock(parking).stir(*event, now);
                if let Some(arrival) = arrival {
                    slots.call(arrival);
                }
            }
            // Last, so that no request of this batch waits for a handshake.
            lock(parking).wake_handshaker();
            if events.len() == EVENTS_PER_TURN {
                slots.turns.stand_back_briefly(&blocker);
            } else {
                self.registration.wait_io();
            }
        }
    }
}

/// Makes every handshake, one step between two polls of the sockets.
pub fn shake_hands(
    slots: &Slots,
    parking: &Mutex<Parking>,
    config: &Arc<ServerConfig>,
    proxies: &[IpNet],
) {
    let blocker = Blocker::current();
    lock(parking).handshaker = Some(Arc::clone(&blocker));
    while !lock(parking).is_closed {
        let began = slots.now();
        let step = lock(parking).next_step(|peer| is_proxy(peer, proxies), began);
        let Some(mut step) = step else {
            park(&blocker);
            continue;
        };
        let shake = AssertUnwindSafe(|| {
            let mut session =
                step.session.take().map_or_else(|| Session::new(config.clone()), Ok)?;
            let has_more = session.shake_hands(step.socket.as_fd())?;
            step.session = Some(session);
            Ok::<_, Fault>(has_more)
        });
        // A bug costs one connection, not the port. The panic is on standard error.
        let has_more = matches!(catch_unwind(shake), Ok(Ok(true)));
        let arrival = lock(parking).end_step(step, has_more, began, slots.now());
        if let Some(arrival) = arrival {
            slots.call(arrival);
        }
        if lock(parking).has_handshakes() {
            slots.turns.stand_back(&blocker);
        }
    }
}
