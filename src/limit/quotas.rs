//! A daily quota for every client, in one counting sketch that is cleared each day.

use std::num::NonZeroU32;

use super::calendar::Calendar;
use super::grid::{ClientHash, Grid};
use super::level::Level;
use super::terms::Now;

pub struct Quotas {
    grid: Grid,
    /// Counts outlast a change of limit, even to none and back.
    pub limit: Option<NonZeroU32>,
    calendar: Calendar,
    is_blank: bool,
}

impl Quotas {
    pub fn new(limit: Option<NonZeroU32>, grid: Grid) -> Self {
        Self { grid, limit, calendar: Calendar::default(), is_blank: true }
    }

    pub fn advance(&mut self, now: Now) {
        if self.calendar.advance(now) && !self.is_blank {
            self.grid.cells.fill(0);
            self.is_blank = true;
        }
    }

    pub fn read(&mut self, client: ClientHash, now: Now) -> Option<Level> {
        self.read_under(client, self.limit, now)
    }

    /// For a client with another limit than the sketch's own.
    pub fn read_under(
        &mut self,
        client: ClientHash,
        limit: Option<NonZeroU32>,
        now: Now,
    ) -> Option<Level> {
        let limit = limit?;
        self.advance(now);
        Some(Level::quota(limit, self.grid.least(client), self.calendar.ends_in_seconds(now)))
    }

    pub fn write(&mut self, client: ClientHash, level: &Level) {
        self.grid.raise(client, u32::try_from(level.used).unwrap_or(u32::MAX));
        self.is_blank = false;
    }

    /// The cells, and how to read one. `None` while the limit is off.
    pub fn survey(&self) -> Option<(&Grid, impl Fn(u32) -> Level)> {
        self.limit.map(|limit| (&self.grid, move |cell| Level::quota(limit, cell, 1)))
    }

    /// The day being counted, unless nothing has been.
    pub fn day_in_use(&self) -> Option<u32> {
        (!self.is_blank).then(|| self.calendar.day())
    }

    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    /// Takes over the counts of a saved sketch of any shape, row by row from `next_cell`. No
    /// client's count comes out lower than it was. Counts of a day that is over are dropped.
    pub fn restore<E>(
        &mut self,
        day: u32,
        (saved_width, saved_depth): (u32, u32),
        now: Now,
        mut next_cell: impl FnMut() -> Result<u32, E>,
    ) -> Result<(), E> {
        let (width, saved_width) = (self.grid.width() as u64, u64::from(saved_width));
        self.calendar = Calendar::starting(day, now);
        self.is_blank = false;
        let mut rows = self.grid.cells.chunks_mut(width as usize);
        let mut highest = 0;
        for _ in 0..saved_depth {
            let mut row = rows.next();
            for column in 0..saved_width {
                let count = next_cell()?;
                highest = count.max(highest);
                let Some(row) = &mut row else { continue };
                // Every cell whose interval of hashes overlaps the saved cell's.
                let first = column * width / saved_width;
                let last = ((column + 1) * width - 1) / saved_width;
                for cell in &mut row[first as usize..=last as usize] {
                    *cell = count.max(*cell);
                }
            }
        }
        // A row that wasn't saved knows nothing, so it must never be a client's least.
        rows.for_each(|row| row.fill(highest));
        self.advance(now);
        Ok(())
    }
}
