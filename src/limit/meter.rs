//! Exact limits for one client that is known by name.

use super::calendar::Calendar;
use super::decision::Decision;
use super::level::{Level, Levels};
use super::terms::{Limits, Now, Period};

/// Two token buckets and a quota. What it has counted doesn't depend on the limits, so they may
/// differ from one request to the next.
#[derive(Clone, Copy, Default)]
pub struct Meter {
    now_micros: u64,
    /// Tokens taken, times the period in microseconds: each microsecond repays the limit.
    used: [u64; 2],
    /// The limits of the last request, so that lowering one doesn't undo the refilling since.
    last_limits: [u32; 2],
    calendar: Calendar,
    used_today: u32,
}

impl Meter {
    /// A meter with full buckets that has counted `used_today` on `day`.
    pub fn resuming((day, used_today): (u32, u32), now: Now) -> Self {
        Self { calendar: Calendar::starting(day, now), used_today, ..Self::default() }
    }

    /// The day being counted, and its count.
    pub fn quota_state(&self) -> (u32, u32) {
        (self.calendar.day(), self.used_today)
    }

    pub fn day_ends_in_seconds(&self, now: Now) -> u64 {
        self.calendar.ends_in_seconds(now).into()
    }

    pub fn admit(&mut self, limits: &Limits, now: Now) -> Decision {
        let mut decision = Decision::new(self.read(limits, now), Levels::default(), now);
        if let Some((levels, _)) = decision.charge() {
            self.write(levels);
        }
        decision
    }

    pub fn read(&mut self, limits: &Limits, now: Now) -> Levels {
        let now_micros = u64::try_from(now.monotonic.as_micros()).unwrap_or(u64::MAX);
        let elapsed_micros = now_micros.saturating_sub(self.now_micros);
        self.now_micros += elapsed_micros;
        let buckets = [0, 1].map(|index| {
            let period = Period::ALL[index];
            let taken = std::mem::take(&mut self.used[index]);
            let limit = limits.of(period)?;
            let (tokens, cost) = (u64::from(limit.get()), period.seconds() * 1_000_000);
            let last_limit = std::mem::replace(&mut self.last_limits[index], limit.get());
            let repaid = elapsed_micros.saturating_mul(tokens.max(last_limit.into()));
            self.used[index] = taken.saturating_sub(repaid).min(tokens * cost);
            Some(Level::bucket(period, limit, cost as u32, self.used[index]))
        });
        if self.calendar.advance(now) {
            self.used_today = 0;
        }
        let quota =
            |limit| Level::quota(limit, self.used_today, self.calendar.ends_in_seconds(now));
        Levels { buckets, quota: limits.per_day.map(quota) }
    }

    /// Stores levels that came from the latest `read`.
    pub fn write(&mut self, levels: &Levels) {
        self.used = levels.buckets.map(|level| level.map_or(0, |level| level.used));
        if let Some(level) = levels.quota {
            self.used_today = level.used as u32;
        }
    }
}
