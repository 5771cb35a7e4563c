//! What the days and the slots both compute.

use std::time::Duration;

use crate::link::Time;

/// Spreads ids, which the server assigns in order, evenly over `0..places`.
pub fn place_of(link: u32, places: usize) -> usize {
    ((u64::from(link.wrapping_mul(0x9E37_79B9)) * places as u64) >> 32) as usize
}

pub fn second_after(time: Time) -> Time {
    time.saturating_add(Duration::from_secs(1))
}
