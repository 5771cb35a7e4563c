//! The arithmetic of a limit, apart from where its state is kept.

use std::num::NonZeroU32;
use std::time::Duration;

use super::terms::{Period, Standing};

/// How much of one limit a client has used.
#[derive(Clone, Copy, Debug)]
pub struct Level {
    period: Period,
    limit: NonZeroU32,
    /// What one request adds to `used`. A bucket counts in fractions of a token.
    cost: u32,
    pub used: u64,
    /// Requests' worth of the limit that this client may not touch.
    held_back: u32,
    /// For a quota, which is renewed all at once. A bucket drains by its capacity each period.
    day_ends_in_seconds: u32,
}

impl Level {
    pub fn bucket(period: Period, limit: NonZeroU32, cost: u32, used: u64) -> Self {
        Self { period, limit, cost, used, held_back: 0, day_ends_in_seconds: 0 }
    }

    pub fn quota(limit: NonZeroU32, used: u32, day_ends_in_seconds: u32) -> Self {
        Self {
            period: Period::Day,
            limit,
            cost: 1,
            used: used.into(),
            held_back: 0,
            day_ends_in_seconds,
        }
    }

    fn capacity(&self) -> u64 {
        u64::from(self.limit.get()) * u64::from(self.cost)
    }

    fn remaining(&self) -> u32 {
        let free = self.capacity().saturating_sub(self.used) / u64::from(self.cost);
        (free as u32).saturating_sub(self.held_back)
    }

    /// Zero if there is room for a request now.
    pub fn wait_seconds(&self) -> u64 {
        self.seconds_until_room_for(1)
    }

    /// Until there is room for one request more than now. Zero if nothing is used.
    pub fn more_in_seconds(&self) -> u64 {
        let requests = self.remaining().saturating_add(1).min(self.limit.get() - self.held_back);
        self.seconds_until_room_for(requests.into())
    }

    fn seconds_until_room_for(&self, requests: u64) -> u64 {
        let requests = requests + u64::from(self.held_back);
        let excess = (self.used + requests * u64::from(self.cost)).saturating_sub(self.capacity());
        match self.period {
            _ if excess == 0 => 0,
            Period::Day => self.day_ends_in_seconds.into(),
            _ => (excess * self.period.seconds()).div_ceil(self.capacity()),
        }
    }

    pub fn standing(&self, unix: Duration, shared: bool) -> Standing {
        let (reset_in_seconds, reset_unix) = if self.period == Period::Day {
            let seconds = u64::from(self.day_ends_in_seconds);
            (seconds, unix.as_secs().saturating_add(seconds))
        } else {
            let period_nanos = u128::from(self.period.seconds() * NANOS_PER_SECOND);
            let nanos = (u128::from(self.used) * period_nanos).div_ceil(self.capacity().into());
            let nanos = nanos as u64;
            let seconds = (nanos + u64::from(unix.subsec_nanos())).div_ceil(NANOS_PER_SECOND);
            (nanos.div_ceil(NANOS_PER_SECOND), unix.as_secs().saturating_add(seconds))
        };
        Standing {
            period: self.period,
            limit: self.limit.get(),
            remaining: self.remaining(),
            reset_unix,
            reset_in_seconds,
            shared,
        }
    }
}

pub const NANOS_PER_SECOND: u64 = 1_000_000_000;

/// A client's levels under one [`Limits`](super::Limits).
#[derive(Clone, Copy, Debug, Default)]
pub struct Levels {
    /// Per second, then per minute.
    pub buckets: [Option<Level>; 2],
    pub quota: Option<Level>,
}

impl Levels {
    pub fn iter(&self) -> impl Iterator<Item = &Level> {
        self.buckets.iter().flatten().chain(&self.quota)
    }

    pub fn wait_seconds(&self) -> u64 {
        self.iter().map(Level::wait_seconds).max().unwrap_or(0)
    }

    /// The fewest requests that any of them has room for.
    pub fn remaining(&self) -> u32 {
        self.iter().map(Level::remaining).min().unwrap_or(u32::MAX)
    }

    pub fn add_requests(&mut self, requests: u32) {
        for level in self.iter_mut() {
            level.used += u64::from(requests.min(level.limit.get())) * u64::from(level.cost);
        }
    }

    pub fn take_back_requests(&mut self, requests: u32) {
        for level in self.iter_mut() {
            level.used = level.used.saturating_sub(u64::from(requests) * u64::from(level.cost));
        }
    }

    /// As seen by a client who may begin only within the first `percent` of each limit, and whose
    /// request counts as `requests`.
    pub fn within(mut self, percent: u32, requests: u32) -> Self {
        for level in self.iter_mut() {
            let limit = level.limit.get();
            let open = (u64::from(limit) * u64::from(percent)).div_ceil(100) as u32;
            level.held_back = (limit - open).max(requests - 1).min(limit - 1);
        }
        self
    }

    fn iter_mut(&mut self) -> impl Iterator<Item = &mut Level> {
        self.buckets.iter_mut().flatten().chain(&mut self.quota)
    }
}
