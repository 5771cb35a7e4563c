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
mod limiter;
pub(crate) mod meter;
pub(crate) mod quotas;
pub(crate) mod sketches;
mod terms;
#[cfg(test)]
mod tests;
pub(crate) mod top;

pub use decision::Decision;
pub use limiter::{Limiter, Size};
pub use terms::{Limits, Now, Period, Standing};
