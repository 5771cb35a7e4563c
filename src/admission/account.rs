//! What one key, or all clients without a key, have shortened.

use crate::limit::level::Levels;
use crate::limit::meter::Meter;
use crate::limit::{Limits, Now};

#[derive(Clone, Copy, Default)]
pub struct Account {
    pub requests: Meter,
    /// Today's, as they were sent.
    pub sent_bytes: u32,
    /// Today's, as the table holds them.
    pub stored_bytes: u32,
}

impl Account {
    /// Begins a new day first, if one is due.
    pub fn read(&mut self, limits: &Limits, now: Now) -> Levels {
        let day = self.day();
        let levels = self.requests.read(limits, now);
        if self.day() != day {
            (self.sent_bytes, self.stored_bytes) = (0, 0);
        }
        levels
    }

    pub fn day(&self) -> u32 {
        self.requests.quota_state().0
    }
}
