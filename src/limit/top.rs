//! The busiest clients of the last minute or two, in fixed memory.
//!
//! A roster counts a few hundred clients exactly. Everyone else contends for a cell by majority
//! vote: the holder's requests strengthen its hold and others' weaken it, so a flood of strangers
//! cancels itself out. A holder whose count passes that of a rostered client takes its place, and
//! brings the count along. Counts lack only what a client sent before it won its cell.

use std::cmp::Reverse;
use std::time::Duration;

use super::grid::{ClientHash, DEPTH_MAX};
use crate::resident::touched;

/// Counts cover the current window and the one before.
const WINDOW_SECONDS: u64 = 60;
const GROUPS: usize = 32;
/// A group's tags and totals fill one cache line, which is all that most requests read of it.
const GROUP_SEATS: usize = 8;
const CELLS_MIN: usize = 64;

pub struct Top<Name> {
    groups: Box<[Group]>,
    seats: Box<[Option<Seat<Name>>]>,
    /// A client stands out if it sends more than everyone else in its cell: about one request a
    /// second, in 192 KiB under a million strangers a minute.
    cells: Box<[Cell]>,
    window: u64,
}

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Group {
    tags: [u32; GROUP_SEATS],
    /// Requests in both windows.
    totals: [u32; GROUP_SEATS],
}

#[derive(Clone, Copy)]
struct Seat<Name> {
    name: Name,
    current: Tally,
    previous: Tally,
}

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub requests: u32,
    pub refused: u32,
}

impl Tally {
    fn plus(self, other: Self) -> Self {
        Self {
            requests: self.requests.saturating_add(other.requests),
            refused: self.refused.saturating_add(other.refused),
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Cell {
    tag: u16,
    hold: u16,
    requests: u16,
    refused: u16,
    /// Of the window before. A client with more than a byte's worth is usually on the roster.
    previous_requests: u8,
    previous_refused: u8,
}

impl Cell {
    /// Returns the client's counts, current and previous, if the cell is now its own.
    fn vote(&mut self, tag: u16, is_refused: bool) -> Option<[Tally; 2]> {
        if self.tag != tag {
            if self.hold > 1 {
                self.hold -= 1;
                return None;
            }
            *self = Self { tag, ..Self::default() };
        }
        self.hold = self.hold.saturating_add(1);
        self.requests = self.requests.saturating_add(1);
        self.refused = self.refused.saturating_add(is_refused.into());
        Some([
            Tally { requests: self.requests.into(), refused: self.refused.into() },
            Tally {
                requests: self.previous_requests.into(),
                refused: self.previous_refused.into(),
            },
        ])
    }

    fn in_next_window(self) -> Self {
        Self {
            tag: self.tag,
            hold: self.hold.min(self.requests),
            previous_requests: self.requests.try_into().unwrap_or(u8::MAX),
            previous_refused: self.refused.try_into().unwrap_or(u8::MAX),
            ..Self::default()
        }
    }
}

impl<Name: Copy + PartialEq> Top<Name> {
    const ROSTER_BYTES: usize =
        GROUPS * (size_of::<Group>() + GROUP_SEATS * size_of::<Option<Seat<Name>>>());

    pub fn new(budget_bytes: usize) -> Self {
        Self {
            groups: touched(GROUPS, Group::default()).into(),
            seats: touched(GROUPS * GROUP_SEATS, None).into(),
            cells: touched(Self::cell_count(budget_bytes), Cell::default()).into(),
            window: 0,
        }
    }

    /// Within the budget, if that is 16 KiB or more.
    pub fn memory_bytes(budget_bytes: usize) -> usize {
        Self::ROSTER_BYTES + Self::cell_count(budget_bytes) * size_of::<Cell>()
    }

    #[cfg(test)]
    pub fn allocated_bytes(&self) -> usize {
        size_of_val(&*self.groups) + size_of_val(&*self.seats) + size_of_val(&*self.cells)
    }

    fn cell_count(budget_bytes: usize) -> usize {
        (budget_bytes.saturating_sub(Self::ROSTER_BYTES) / size_of::<Cell>()).max(CELLS_MIN)
    }

    pub fn record(&mut self, name: Name, hash: ClientHash, is_refused: bool, now: Duration) {
        self.advance(now);
        // The sketches' rows use the draws below DEPTH_MAX.
        let tag = hash.pick(DEPTH_MAX, u32::MAX as usize) as u32;
        let group_index = (tag >> 16) as usize % GROUPS;
        let group = &mut self.groups[group_index];
        let seats = &mut self.seats[group_index * GROUP_SEATS..][..GROUP_SEATS];
        for (index, seat) in seats.iter_mut().enumerate() {
            if group.tags[index] == tag
                && let Some(seat) = seat
                && seat.name == name
            {
                seat.current = seat.current.plus(Tally { requests: 1, refused: is_refused.into() });
                group.totals[index] = group.totals[index].saturating_add(1);
                return;
            }
        }
        let cell = &mut self.cells[hash.pick(DEPTH_MAX + 1, self.cells.len())];
        let weakest = (0..GROUP_SEATS).min_by_key(|&index| group.totals[index]).unwrap_or(0);
        let first = Tally { requests: 1, refused: is_refused.into() };
        let [current, previous] =
            cell.vote(tag as u16, is_refused).unwrap_or([first, Tally::default()]);
        let total = current.requests + previous.requests;
        // A cell's count stops at u16::MAX, which must still be enough.
        if total > group.totals[weakest].min(u32::from(u16::MAX) - 1) {
            if cell.tag == tag as u16 {
                // It votes no more, and mustn't keep the cell from the next loud client.
                cell.hold = 0;
            }
            group.tags[weakest] = tag;
            group.totals[weakest] = total;
            seats[weakest] = Some(Seat { name, current, previous });
        }
    }

    pub fn advance(&mut self, now: Duration) {
        let window = now.as_secs() / WINDOW_SECONDS;
        if window <= self.window {
            return;
        }
        let is_next = window == self.window + 1;
        self.window = window;
        for cell in &mut self.cells {
            *cell = if is_next { cell.in_next_window() } else { Cell::default() };
        }
        let totals = self.groups.iter_mut().flat_map(|group| &mut group.totals);
        for (seat, total) in self.seats.iter_mut().zip(totals) {
            *seat = seat.filter(|seat| is_next && seat.current.requests > 0).map(|seat| Seat {
                name: seat.name,
                current: Tally::default(),
                previous: seat.current,
            });
            *total = seat.map_or(0, |seat| seat.previous.requests);
        }
    }

    /// Up to `count` clients, busiest first.
    pub fn busiest(&mut self, count: usize, now: Duration) -> Vec<(Name, Tally)> {
        self.advance(now);
        let seats = self.seats.iter().flatten();
        let mut all: Vec<_> = seats.map(|it| (it.name, it.current.plus(it.previous))).collect();
        all.sort_unstable_by_key(|(_, tally)| Reverse((tally.requests, tally.refused)));
        all.truncate(count);
        all
    }
}
