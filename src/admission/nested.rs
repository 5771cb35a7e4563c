//! One request against the limits of an address, its network and its wide network, which share
//! their table's sketches.

use std::num::NonZeroU32;

use super::ruling::{Ruling, Sharers};
use crate::limit::grid::ClientHash;
use crate::limit::level::Levels;
use crate::limit::meter::Meter;
use crate::limit::sketches::Sketches;
use crate::limit::{Limits, Now};

/// More than one wide network's worth, so that one alone always meets its own limit first.
const SENDERS_MIN: usize = 30;

/// Each array goes from the address outwards.
pub struct Nested {
    pub hashes: [ClientHash; 3],
    levels: [Levels; 3],
}

impl Nested {
    pub fn read(
        sketches: &mut Sketches,
        hashes: [ClientHash; 3],
        limits: [Limits; 3],
        now: Now,
    ) -> Self {
        let levels = [0, 1, 2].map(|at| sketches.read_under(hashes[at], &limits[at], now));
        Self { hashes, levels }
    }

    /// `everyone` is what all clients share, if the request draws on that.
    pub fn ruling(&self, everyone: Levels, now: Now) -> Ruling {
        Ruling::of(self.levels[0], &self.shared(everyone), now)
    }

    /// Adds the request, and gives the ruling that admits it.
    pub fn charge(&mut self, sketches: &mut Sketches, everyone: Levels, now: Now) -> Ruling {
        for (hash, levels) in self.hashes.iter().zip(&mut self.levels) {
            levels.add_requests(1);
            sketches.write(*hash, levels);
        }
        Ruling::admitted(self.levels[0], &self.shared(everyone), now)
    }

    /// Like `charge`, for a request that no shared limit bounds. The ruling is None if the
    /// sketches could not carry it.
    pub fn charge_within(
        &mut self,
        sketches: &mut Sketches,
        load: &mut Load,
        now: Now,
    ) -> Option<Ruling> {
        if !load.bursts.admit(&Limits { per_day: None, ..load.carried }, now).is_admitted() {
            return None;
        }
        let of_a_day = Limits { per_day: load.carried.per_day, ..Limits::default() };
        let is_carried = load.day.admit(&of_a_day, now).is_admitted();
        if !is_carried {
            // The buckets go on slowing its sender down.
            for levels in &mut self.levels {
                levels.quota = None;
            }
        }
        Some(self.charge(sketches, Levels::default(), now)).filter(|_| is_carried)
    }

    pub fn is_own_limit_spent(&self) -> bool {
        self.levels[0].wait_seconds() > 0
    }

    fn shared(&self, everyone: Levels) -> [(Sharers, Levels); 3] {
        let [_, network, wide] = self.levels;
        [(Sharers::WideNetwork, wide), (Sharers::Network, network), (Sharers::Everyone, everyone)]
    }
}

/// What a table's sketches have taken of requests that no shared limit bounds. A flood of those
/// would fill them, and they would then refuse everyone. So past this load, requests go unwritten.
#[derive(Default)]
pub struct Load {
    carried: Limits,
    bursts: Meter,
    day: Meter,
}

impl Load {
    /// For sketches of these widths, by period. Senders can then use up about one cell in 25 of a
    /// row, which refuses one stranger in 400,000 with four rows.
    pub fn set_limits(&mut self, limits: Limits, widths: [usize; 3]) {
        let carried = |limit: Option<NonZeroU32>, width: usize| {
            let senders = NonZeroU32::new((width / 75).max(SENDERS_MIN) as u32)?;
            Some(limit?.saturating_mul(senders))
        };
        self.carried = Limits {
            per_second: carried(limits.per_second, widths[0]),
            per_minute: carried(limits.per_minute, widths[1]),
            per_day: carried(limits.per_day, widths[2]),
        };
    }
}
