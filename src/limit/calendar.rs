//! Which day a quota is counting, when the wall clock can't be trusted to go forward.

use super::terms::{Now, Period};

const DAY_SECONDS: u64 = Period::Day.seconds();

/// A day ends when the wall clock reaches a later one, so setting the clock back renews nothing.
/// A clock that was years ahead would then hold the quota shut for years after being put right, so
/// a day that is still in the future also ends once it has lasted 24 hours.
#[derive(Clone, Copy, Default)]
pub struct Calendar {
    /// Days since 1970.
    day: u32,
    began_monotonic_seconds: u32,
}

impl Calendar {
    pub fn starting(day: u32, now: Now) -> Self {
        let began = u32::try_from(now.monotonic.as_secs()).unwrap_or(u32::MAX);
        Self { day, began_monotonic_seconds: began }
    }

    pub fn day(self) -> u32 {
        self.day
    }

    /// Returns whether a new day has begun.
    pub fn advance(&mut self, now: Now) -> bool {
        let today = u32::try_from(now.unix.as_secs() / DAY_SECONDS).unwrap_or(u32::MAX);
        let is_over = today > self.day || (today < self.day && self.seconds_to_24_hours(now) == 0);
        if is_over {
            *self = Self::starting(today, now);
        }
        is_over
    }

    /// Rounded up, and never zero.
    pub fn ends_in_seconds(self, now: Now) -> u32 {
        let start = u64::from(self.day) * DAY_SECONDS;
        let unix = now.unix.as_secs();
        let to_24_hours = self.seconds_to_24_hours(now);
        let seconds = if unix.saturating_add(to_24_hours) < start {
            to_24_hours
        } else {
            (start + DAY_SECONDS).saturating_sub(unix)
        };
        seconds.max(1) as u32
    }

    fn seconds_to_24_hours(self, now: Now) -> u64 {
        let end = u64::from(self.began_monotonic_seconds) + DAY_SECONDS;
        end.saturating_sub(now.monotonic.as_secs())
    }
}
