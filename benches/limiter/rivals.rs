//! Other ways to allow each client 60 requests a minute. The sketches get the same bytes as ours,
//! update conservatively and count only what they admit.

use std::collections::HashMap;

use linklet::limit::Size;
use siphasher::sip::SipHasher13;

pub const PER_MINUTE: u32 = 60;
const MINUTE_MILLIS: u64 = 60_000;
pub const TOKEN_MILLIS: u64 = MINUTE_MILLIS / PER_MINUTE as u64;

/// A token bucket for each client, dropped each second if it is full.
#[derive(Default)]
pub struct ExactBuckets {
    full_at_millis: HashMap<u32, u64>,
    swept_second: u64,
    pub clients_max: usize,
}

impl ExactBuckets {
    pub fn admit(&mut self, client: u32, millis: u64) -> bool {
        if millis / 1_000 > self.swept_second {
            self.swept_second = millis / 1_000;
            self.clients_max = self.clients_max.max(self.full_at_millis.len());
            self.full_at_millis.retain(|_, full_at| *full_at > millis);
        }
        let full_at = self.full_at_millis.entry(client).or_default();
        let next = millis.max(*full_at) + TOKEN_MILLIS;
        let has_room = next - millis <= MINUTE_MILLIS;
        if has_room {
            *full_at = next;
        }
        has_room
    }
}

/// A counting sketch for each minute. Sliding, it keeps the last minute's too, at half the width,
/// and weighs it by how much of it is still within 60 seconds.
pub struct WindowSketch {
    current: Vec<u32>,
    previous: Option<Vec<u32>>,
    size: Size,
    minute: u64,
}

impl WindowSketch {
    pub fn resetting(size: Size) -> Self {
        Self { current: vec![0; size.width * size.depth], previous: None, size, minute: 0 }
    }

    pub fn sliding(size: Size) -> Self {
        let half = Self::resetting(Size { width: size.width / 2, ..size });
        Self { previous: Some(half.current.clone()), ..half }
    }

    pub fn admit(&mut self, client: u32, millis: u64) -> bool {
        if millis / MINUTE_MILLIS > self.minute {
            self.minute = millis / MINUTE_MILLIS;
            if let Some(previous) = &mut self.previous {
                previous.copy_from_slice(&self.current);
            }
            self.current.fill(0);
        }
        let mut cells = [0; 8];
        let cells = &mut cells[..self.size.depth];
        let hash = SipHasher13::new().hash(&client.to_le_bytes());
        let mut columns = fastrand::Rng::with_seed(hash);
        for (row, cell) in cells.iter_mut().enumerate() {
            *cell = row * self.size.width + columns.usize(..self.size.width);
        }
        let least = |counts: &[u32]| cells.iter().map(|&cell| counts[cell]).min().unwrap_or(0);
        let count = least(&self.current) + 1;
        let overlap = 1.0 - (millis % MINUTE_MILLIS) as f64 / MINUTE_MILLIS as f64;
        let carried = f64::from(self.previous.as_deref().map_or(0, least)) * overlap;
        let has_room = f64::from(count) + carried <= f64::from(PER_MINUTE);
        if has_room {
            cells.iter().for_each(|&cell| self.current[cell] = self.current[cell].max(count));
        }
        has_room
    }
}
