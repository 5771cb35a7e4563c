//! Keeps long work from holding up the visitors that share its core.
//!
//! The kernel would let such work run for milliseconds at a time, and the service's sandbox
//! forbids lowering a thread's priority.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

/// About the longest that a visitor waits for long work.
const STINT: Duration = Duration::from_micros(150);
/// While visitors come, long work gets at most a third of the core.
const REST: Duration = Duration::from_micros(300);

/// Whether a visitor has come since long work last gave way.
#[derive(Default)]
pub struct Traffic(AtomicBool);

impl Traffic {
    pub fn note_visitor(&self) {
        self.0.store(true, Relaxed);
    }
}

pub struct Pace {
    working_since: Instant,
}

impl Pace {
    pub fn start() -> Self {
        Self { working_since: Instant::now() }
    }

    /// Call it between short steps, on a plain thread, with no lock held.
    pub fn give_way(&mut self, traffic: &Traffic) {
        if self.working_since.elapsed() < STINT {
            return;
        }
        // A yield costs nothing on an idle core, but on a busy one it gives up a whole time slice.
        if traffic.0.swap(false, Relaxed) {
            thread::sleep(REST)
        } else {
            thread::yield_now()
        }
        *self = Self::start();
    }
}
