//! How fast links without a key may fill the room that is left.
//!
//! An ordinary link of the first rank is what an honest visitor makes, and is hardly paced. All
//! others share a small part of the room each day, whose end is kept for networks that have sent
//! little. So a flood of them takes about half of the room in 30 days.

/// A network has sent little until its bytes of the day are the room divided by this. That is less
/// than the gap between two of the parts below, so no one network can use up a lighter one's.
const LIGHT_DIVISOR: u64 = 600;

#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    Ordinary,
    LightProvider,
    LightNetwork,
    Heavy,
}

/// In the table, since the day began.
#[derive(Clone, Copy)]
pub struct Taken {
    pub bytes: u32,
    /// By links of any pace but [`Pace::Ordinary`].
    pub paced_bytes: u32,
}

impl Pace {
    /// For a link that is not ordinary, by what its network and its wide network have sent today.
    pub fn by_bytes(network: u64, wide_network: u64, room_bytes: u64) -> Self {
        let is_light = |bytes| bytes <= room_bytes / LIGHT_DIVISOR;
        match (is_light(network), is_light(wide_network)) {
            (_, true) => Self::LightProvider,
            (true, false) => Self::LightNetwork,
            (false, false) => Self::Heavy,
        }
    }

    /// The link that crosses the line is still admitted.
    pub fn admits(self, taken: Taken, room_bytes: u64, is_solved: bool) -> bool {
        // A day's part is the morning's room divided by these: without a solution, and with one.
        let (bytes, divisors) = match self {
            Self::Ordinary => (taken.bytes, [2, 1]),
            Self::LightProvider => (taken.paced_bytes, [44, 22]),
            Self::LightNetwork => (taken.paced_bytes, [52, 26]),
            Self::Heavy => (taken.paced_bytes, [64, 32]),
        };
        u64::from(bytes) * divisors[usize::from(is_solved)] <= room_bytes + u64::from(taken.bytes)
    }
}
