//! The three sketches behind one table of limits.

use super::buckets::Buckets;
use super::decision::Decision;
use super::grid::{ClientHash, Grid};
use super::level::{Level, Levels};
use super::quotas::Quotas;
use super::terms::{Limits, Now, Period};

pub struct Sketches {
    buckets: [Buckets; 2],
    pub quotas: Quotas,
}

impl Sketches {
    /// `widths` go by period, shortest first. `None` is for a limit that will never be on.
    pub fn new(limits: Limits, widths: [Option<usize>; 3], depth: usize) -> Self {
        let [second, minute, day] = widths.map(|width| Grid::new(width.unwrap_or(1), depth));
        Self {
            buckets: [
                Buckets::new(Period::Second, limits.per_second, second),
                Buckets::new(Period::Minute, limits.per_minute, minute),
            ],
            quotas: Quotas::new(limits.per_day, day),
        }
    }

    pub fn admit(&mut self, client: ClientHash, now: Now) -> Decision {
        let mut decision = Decision::new(self.read(client, now), Levels::default(), now);
        if let Some((levels, _)) = decision.charge() {
            self.write(client, levels);
        }
        decision
    }

    pub fn read(&mut self, client: ClientHash, now: Now) -> Levels {
        let buckets = self.buckets.each_mut().map(|buckets| {
            buckets.advance(now.monotonic);
            buckets.read(client)
        });
        Levels { buckets, quota: self.quotas.read(client, now) }
    }

    /// For a client with other limits than the sketches' own, of which the buckets' must be on.
    pub fn read_under(&mut self, client: ClientHash, limits: &Limits, now: Now) -> Levels {
        let [second, minute] = &mut self.buckets;
        let buckets = [(second, limits.per_second), (minute, limits.per_minute)];
        let buckets = buckets.map(|(buckets, limit)| {
            buckets.advance(now.monotonic);
            buckets.read_under(client, limit)
        });
        Levels { buckets, quota: self.quotas.read_under(client, limits.per_day, now) }
    }

    /// Stores levels that came from the latest `read`.
    pub fn write(&mut self, client: ClientHash, levels: &Levels) {
        for (buckets, level) in self.buckets.iter_mut().zip(&levels.buckets) {
            if let Some(level) = level {
                buckets.write(client, level);
            }
        }
        if let Some(level) = &levels.quota {
            self.quotas.write(client, level);
        }
    }

    pub fn advance(&mut self, now: Now) {
        self.buckets.iter_mut().for_each(|buckets| buckets.advance(now.monotonic));
        self.quotas.advance(now);
    }

    pub fn set_limits(&mut self, limits: Limits) {
        self.buckets[0].set_limit(limits.per_second);
        self.buckets[1].set_limit(limits.per_minute);
        self.quotas.limit = limits.per_day;
    }

    /// Of the sketches whose limits are on.
    #[cfg(test)]
    pub fn allocated_bytes(&self) -> usize {
        let buckets = self.buckets.iter().filter_map(Buckets::survey).map(|(grid, _)| grid);
        buckets.chain([self.quotas.grid()]).map(|grid| size_of_val(&*grid.cells)).sum()
    }

    /// The crowding of each sketch whose limit is on: per minute, per second, per day.
    pub fn crowding(&self) -> impl Iterator<Item = Crowding> {
        let buckets = self.buckets.iter().rev().filter_map(Buckets::survey).map(Crowding::of);
        buckets.chain(self.quotas.survey().map(Crowding::of))
    }
}

pub struct Crowding {
    /// The share of cells in use.
    pub fill: f64,
    /// The chance that a client's first request finds no room in any of its cells.
    pub false_refusal_chance: f64,
}

impl Crowding {
    fn of((grid, level): (&Grid, impl Fn(u32) -> Level)) -> Self {
        Self {
            fill: grid.shares(|cell| level(cell).used > 0).sum::<f64>() / grid.depth() as f64,
            false_refusal_chance: grid.shares(|cell| level(cell).wait_seconds() > 0).product(),
        }
    }
}
