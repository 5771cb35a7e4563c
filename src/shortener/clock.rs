//! The time, passed in so that tests can set it.

use std::time::{Instant, SystemTime};

use crate::limit::Now;

pub trait Clock: Send + Sync {
    fn now(&self) -> Now;
}

pub struct SystemClock {
    started: Instant,
}

impl Default for SystemClock {
    fn default() -> Self {
        Self { started: Instant::now() }
    }
}

impl Clock for SystemClock {
    fn now(&self) -> Now {
        let unix = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Now { monotonic: self.started.elapsed(), unix }
    }
}
