//! Rate limits for any number of clients, in fixed memory.
//!
//! A [`Limiter`] gives each client a token bucket per second, another per minute and a quota per
//! UTC day, in any combination. It stores no client: each limit is a count-min sketch, so a flood
//! of made-up clients costs no memory and pushes nobody out. The price is one-sided. A client is
//! never admitted beyond its limits, but in an overfull sketch it may be refused early.
//!
//! The limiter never reads a clock or draws a random number; both are passed in.
//!
//! # Throttling sign-ins
//!
//! ```
//! use linklet::limit::{Limiter, Limits, Now, Size};
//! use std::num::NonZeroU32;
//! use std::time::{Duration, Instant, UNIX_EPOCH};
//!
//! let limits = Limits {
//!     per_minute: NonZeroU32::new(5),
//!     per_day: NonZeroU32::new(100),
//!     ..Limits::default()
//! };
//! let mut secret = [0; 16];
//! getrandom::fill(&mut secret).expect("the system has random numbers");
//! let mut sign_ins = Limiter::new(limits, Size::default(), secret);
//!
//! let started = Instant::now();
//! let now = Now { monotonic: started.elapsed(), unix: UNIX_EPOCH.elapsed()? };
//! for _ in 0..5 {
//!     assert!(sign_ins.admit("alice", now).is_admitted());
//! }
//! assert_eq!(sign_ins.admit("alice", now).retry_after_seconds(), Some(12));
//! assert!(sign_ins.admit("bob", now).is_admitted());
//!
//! let wait = Duration::from_secs(12);
//! let later = Now { monotonic: now.monotonic + wait, unix: now.unix + wait };
//! assert!(sign_ins.admit("alice", later).is_admitted());
//! # Ok::<(), std::time::SystemTimeError>(())
//! ```

#![deny(missing_docs)]

mod buckets;
mod calendar;
mod decision;
pub(crate) mod grid;
pub(crate) mod level;
pub(crate) mod meter;
pub(crate) mod quotas;
pub(crate) mod sketches;
#[cfg(test)]
mod tests;
pub(crate) mod top;

use std::fmt;
use std::hash::Hash;
use std::num::NonZeroU32;
use std::time::Duration;

use siphasher::sip128::{Hasher128, SipHasher13};

pub use decision::{Decision, Period, Standing};
use grid::ClientHash;
use level::Levels;
use sketches::Sketches;

/// Applies the same [`Limits`] to each of any number of clients.
///
/// All its memory is allocated by [`Limiter::new`]. To share one between threads, put it in a
/// [`Mutex`](std::sync::Mutex).
pub struct Limiter {
    sketches: Sketches,
    hasher: SipHasher13,
}

impl Limiter {
    /// Makes a limiter with one sketch of `size` for each limit that is set.
    ///
    /// `secret` keys the hash and must be random: whoever knows it can pick names that share a
    /// victim's cells, and use up the victim's limits.
    ///
    /// # Panics
    ///
    /// If the width is not from 1 to `u32::MAX`, or the depth not from 1 to 8.
    pub fn new(limits: Limits, size: Size, secret: [u8; 16]) -> Self {
        let widths = Period::ALL.map(|period| limits.of(period).map(|_| size.width));
        Self {
            sketches: Sketches::new(limits, widths, size.depth),
            hasher: SipHasher13::new_with_key(&secret),
        }
    }

    /// Decides on one request. Admitted, it costs one from each limit; refused, it costs nothing.
    pub fn admit(&mut self, client: impl Hash, now: Now) -> Decision {
        self.sketches.admit(self.hash(client), now)
    }

    /// Tells whether a request would be admitted, and where the client stands, at no cost.
    ///
    /// To count only failures, `peek` before the attempt and `admit` after a failed one.
    pub fn peek(&mut self, client: impl Hash, now: Now) -> Decision {
        Decision::new(self.sketches.read(self.hash(client), now), Levels::default(), now)
    }

    fn hash(&self, client: impl Hash) -> ClientHash {
        let mut hasher = self.hasher;
        client.hash(&mut hasher);
        hasher.finish128().into()
    }
}

// By hand, to keep the secret out of logs.
impl fmt::Debug for Limiter {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Limiter").finish_non_exhaustive()
    }
}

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

    fn of(&self, period: Period) -> Option<NonZeroU32> {
        match period {
            Period::Second => self.per_second,
            Period::Minute => self.per_minute,
            Period::Day => self.per_day,
        }
    }
}

/// The shape of a sketch, which takes `4 * width * depth` bytes.
///
/// A bucket's sketch is wide enough when `width` is at least the number of requests admitted, over
/// all clients, in the time that one token takes to refill, and five times the number of clients
/// that keep their buckets empty. A quota's is wide enough when `width`
/// is at least 30 times the requests admitted in a day, divided by the quota.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    /// Cells in each row.
    pub width: usize,
    /// Rows, from 1 to 8. A client is refused early only if others crowd its cell in every row.
    pub depth: usize,
}

impl Default for Size {
    /// 16,384 by 4, or 256 KiB: at 60 a minute, room for a million new clients a minute.
    fn default() -> Self {
        Self { width: 16_384, depth: 4 }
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
