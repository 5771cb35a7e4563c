//! A token bucket for every client, in one sketch.
//!
//! A cell holds the time at which a bucket is full again (the arrival time of the generic cell
//! rate algorithm), so buckets refill with no work and the sketch is never reset.

use std::num::NonZeroU32;
use std::time::Duration;

use super::grid::{ClientHash, Grid};
use super::level::{Level, NANOS_PER_SECOND};
use super::terms::Period;

/// A period has over half this many ticks, so a tick is under 8 ns for a second and 0.5 µs for a
/// minute. A cell then spans 16 periods or more, and only so often must the origin move. Limits
/// above this get one tick a token.
const TICKS_PER_PERIOD: u32 = 1 << 28;

pub struct Buckets {
    /// Ticks from `origin_ticks`.
    grid: Grid,
    period: Period,
    rate: Option<Rate>,
    origin_ticks: u64,
    /// The latest time seen, and the same in ticks from the origin.
    now: Duration,
    now_ticks: u64,
}

impl Buckets {
    pub fn new(period: Period, limit: Option<NonZeroU32>, grid: Grid) -> Self {
        let rate = limit.map(|limit| Rate::new(period, limit));
        Self { grid, period, rate, origin_ticks: 0, now: Duration::ZERO, now_ticks: 0 }
    }

    pub fn advance(&mut self, monotonic: Duration) {
        if let Some(rate) = self.rate
            && monotonic > self.now
        {
            self.now = monotonic;
            self.now_ticks = rate.ticks(self.period, monotonic) - self.origin_ticks;
        }
    }

    pub fn read(&self, client: ClientHash) -> Option<Level> {
        self.rate.map(|rate| self.level(rate, self.grid.least(client)))
    }

    /// For a client with another limit than the sketch's own, which must be on. A token is rounded
    /// up to whole ticks.
    pub fn read_under(&self, client: ClientHash, limit: Option<NonZeroU32>) -> Option<Level> {
        let (rate, limit) = (self.rate?, limit?);
        let ticks = rate.ticks_per_period();
        let limit = limit.min(NonZeroU32::new(ticks as u32)?);
        let ticks_per_token = ticks.div_ceil(limit.get().into()) as u32;
        Some(self.level(Rate { limit, ticks_per_token }, self.grid.least(client)))
    }

    fn level(&self, rate: Rate, cell: u32) -> Level {
        let used = u64::from(cell).saturating_sub(self.now_ticks);
        Level::bucket(self.period, rate.limit, rate.ticks_per_token, used)
    }

    pub fn write(&mut self, client: ClientHash, level: &Level) {
        if self.now_ticks + level.used > u32::MAX.into() {
            self.move_origin_to_now();
        }
        self.grid.raise(client, u32::try_from(self.now_ticks + level.used).unwrap_or(u32::MAX));
    }

    /// One pass over the cells. Were they left to wrap, an old one could pass for a new one.
    fn move_origin_to_now(&mut self) {
        let shift = u32::try_from(self.now_ticks).unwrap_or(u32::MAX);
        for cell in &mut self.grid.cells {
            *cell = cell.saturating_sub(shift);
        }
        self.origin_ticks += self.now_ticks;
        self.now_ticks = 0;
    }

    /// Tokens that a client has taken stay taken, up to the new bucket's size.
    pub fn set_limit(&mut self, limit: Option<NonZeroU32>) {
        let rate = limit.map(|limit| Rate::new(self.period, limit));
        if rate == self.rate {
            return;
        }
        if let (Some(old), Some(new)) = (self.rate, rate) {
            for cell in &mut self.grid.cells {
                let used = u64::from(*cell).saturating_sub(self.now_ticks);
                let scaled =
                    (used * u64::from(new.ticks_per_token)).div_ceil(old.ticks_per_token.into());
                *cell = scaled.min(new.ticks_per_period()) as u32;
            }
        } else {
            self.grid.cells.fill(0);
        }
        self.rate = rate;
        self.origin_ticks = rate.map_or(0, |rate| rate.ticks(self.period, self.now));
        self.now_ticks = 0;
    }

    /// The cells, and how to read one. `None` while the limit is off.
    pub fn survey(&self) -> Option<(&Grid, impl Fn(u32) -> Level)> {
        self.rate.map(|rate| (&self.grid, move |cell| self.level(rate, cell)))
    }
}

/// A token is a whole number of ticks, so no rate is rounded.
#[derive(Clone, Copy, PartialEq)]
struct Rate {
    limit: NonZeroU32,
    ticks_per_token: u32,
}

impl Rate {
    fn new(period: Period, limit: NonZeroU32) -> Self {
        let (ticks, seconds) = ((TICKS_PER_PERIOD / limit).max(1), period.seconds() as u32);
        // With whole ticks in a second too, a wait of exactly 19 s isn't rounded up to 20.
        let ticks_per_token = if ticks < seconds { ticks } else { ticks - ticks % seconds };
        Self { limit, ticks_per_token }
    }

    /// At most `u32::MAX`, so a whole bucket fits in a cell.
    fn ticks_per_period(self) -> u64 {
        u64::from(self.limit.get() * self.ticks_per_token)
    }

    fn ticks(self, period: Period, time: Duration) -> u64 {
        // The clock stops after 136 years rather than overflow.
        let time = time.min(Duration::from_secs(u64::from(u32::MAX) - 1));
        let whole = time.as_secs() * self.ticks_per_period();
        let part = u64::from(time.subsec_nanos()) * self.ticks_per_period() / NANOS_PER_SECOND;
        (whole + part) / period.seconds()
    }
}
