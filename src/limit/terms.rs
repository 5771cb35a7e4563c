//! The values that go into a decision and come out of it.

use std::num::NonZeroU32;
use std::time::Duration;

/// What one client may do. `None` is no limit, and the default has none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Limits {
    /// A token bucket that holds this many and refills this many a second, continuously.
    pub per_second: Option<NonZeroU32>,
    /// A token bucket that holds this many and refills this many a minute, continuously.
    pub per_minute: Option<NonZeroU32>,
    /// A quota for the UTC calendar day.
    pub per_day: Option<NonZeroU32>,
}

impl Limits {
    /// Zero is no limit.
    pub(crate) const fn new(per_second: u32, per_minute: u32, per_day: u32) -> Self {
        Self {
            per_second: NonZeroU32::new(per_second),
            per_minute: NonZeroU32::new(per_minute),
            per_day: NonZeroU32::new(per_day),
        }
    }

    pub(super) fn of(&self, period: Period) -> Option<NonZeroU32> {
        match period {
            Period::Second => self.per_second,
            Period::Minute => self.per_minute,
            Period::Day => self.per_day,
        }
    }
}

/// One moment, on two clocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Now {
    /// Time since any fixed moment in the last century, on a clock that is never set, such as
    /// [`Instant`](std::time::Instant). Buckets refill by it. A reading older than one already
    /// seen counts as that one.
    pub monotonic: Duration,
    /// Time since 1970 in UTC. It says which day it is; setting it back renews no quota.
    pub unix: Duration,
}

/// Where a client stands with one limit, once an admitted request has been counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Standing {
    /// Which limit this is.
    pub period: Period,
    /// The bucket's size, or the day's quota.
    pub limit: u32,
    /// How many more requests it would admit right now.
    pub remaining: u32,
    /// When it is full again, in Unix seconds, rounded up.
    pub reset_unix: u64,
    /// How long until it is full again, rounded up.
    pub reset_in_seconds: u64,
    /// Whether all clients draw on it together. A [`Limiter`](super::Limiter) has no such limit.
    pub shared: bool,
}

/// The time in which a limit is renewed in full.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Period {
    /// That of [`Limits::per_second`].
    Second,
    /// That of [`Limits::per_minute`].
    Minute,
    /// That of [`Limits::per_day`].
    Day,
}

impl Period {
    pub(super) const ALL: [Self; 3] = [Self::Second, Self::Minute, Self::Day];

    /// `"second"`, `"minute"` or `"day"`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Second => "second",
            Self::Minute => "minute",
            Self::Day => "day",
        }
    }

    /// Its length.
    pub const fn seconds(self) -> u64 {
        match self {
            Self::Second => 1,
            Self::Minute => 60,
            Self::Day => 86_400,
        }
    }
}
