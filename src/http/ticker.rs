//! The one thread that keeps time for every server: coroutines must not wait on timers.

use std::io;
use std::sync::{Condvar, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

use crate::lock::lock;

/// An idle process wakes this often, and a deadline is enforced at most this late.
const PERIOD: Duration = Duration::from_secs(1);

pub trait Tick: Send + Sync {
    fn tick(&self);
}

static SUBSCRIBERS: Mutex<Option<Vec<Weak<dyn Tick>>>> = Mutex::new(None);
static NEXT_TICK: Mutex<Option<Instant>> = Mutex::new(None);
static HURRIED: Condvar = Condvar::new();

/// Ticks `subscriber` for as long as it lives.
pub fn subscribe(subscriber: Weak<dyn Tick>) -> io::Result<()> {
    let mut subscribers = lock(&SUBSCRIBERS);
    if subscribers.is_none() {
        std::thread::Builder::new().name("http-ticker".into()).spawn(run)?;
    }
    subscribers.get_or_insert_default().push(subscriber);
    Ok(())
}

/// Makes the next tick come no later than `delay` from now.
pub fn hurry(delay: Duration) {
    let wanted = Instant::now() + delay;
    let mut next_tick = lock(&NEXT_TICK);
    if next_tick.is_none_or(|planned| wanted < planned) {
        *next_tick = Some(wanted);
        HURRIED.notify_one();
    }
}

fn run() {
    loop {
        wait_for_tick();
        if let Some(subscribers) = lock(&SUBSCRIBERS).as_mut() {
            subscribers.retain(|subscriber| subscriber.upgrade().map(|it| it.tick()).is_some());
        }
    }
}

fn wait_for_tick() {
    let mut next_tick = lock(&NEXT_TICK);
    loop {
        let now = Instant::now();
        let left = next_tick.get_or_insert(now + PERIOD).saturating_duration_since(now);
        if left.is_zero() {
            *next_tick = None;
            return;
        }
        next_tick = HURRIED.wait_timeout(next_tick, left).unwrap_or_else(PoisonError::into_inner).0;
    }
}
