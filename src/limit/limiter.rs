//! The limiter as a library: any hashable client, in sketches of one size.

use std::fmt;
use std::hash::Hash;

use siphasher::sip128::{Hasher128, SipHasher13};

use super::decision::Decision;
use super::grid::ClientHash;
use super::level::Levels;
use super::sketches::Sketches;
use super::terms::{Limits, Now, Period};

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
