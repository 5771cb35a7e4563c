//! Who gets a line's next turn, who has to give one up, and who is refused.

use std::time::Duration;

use super::{Cut, HOLDER_GRACE, Lobby, Occupancy, RECLAIM_PERIOD, Slot};
use crate::http::census::{Client, Weight};
use crate::http::line::{Line, Place, Rank};
use crate::http::ticker;

/// Whether a connection from this address may lose its place in a line.
type MayLose<'a> = &'a dyn Fn(&Lobby, Client) -> bool;

impl Occupancy {
    /// Puts a slot in a line, in place of any turn that it has. It may get its turn at once, and it
    /// has been refused if its place is then gone.
    pub fn join(&mut self, index: usize, place: Place, now: Duration) {
        let line = place.line;
        let left = self.vacate(index, now);
        self.slots[index].place = Some(place);
        let tally = &mut self.lines[line as usize];
        tally.waiters += 1;
        // A flood's own heavy work would slow the clearing of it, even in a free turn.
        let is_keyless = place.claimant.rank == Rank::Ordinary
            && self.slots[index].client == Some(place.claimant.client);
        let is_new_work = line == Line::Heavy && !place.has_had_turn && !place.has_begun;
        if is_new_work && is_keyless && self.lobby.is_flooded_by(place.claimant.client) {
            self.turn_away(index);
        } else if tally.waiters == 1
            && tally.has_turn_for(place.claimant.rank, line.turns(self.slots.len()))
        {
            self.give_turn(index, now);
        } else {
            self.advance(line, now);
            self.review(line, now);
        }
        if let Some(other) = left.filter(|left| *left != line) {
            self.advance(other, now);
        }
    }

    pub fn leave(&mut self, index: usize, now: Duration) {
        let Some(line) = self.vacate(index, now) else { return };
        self.advance(line, now);
        let tally = &mut self.lines[line as usize];
        tally.is_slow &= if line == Line::Disk { tally.holders > 0 } else { tally.waiters > 0 };
    }

    pub fn review_lines(&mut self, now: Duration) {
        for line in Line::ALL {
            self.review(line, now);
        }
    }

    /// Ends a slot's wait with a refusal.
    pub fn refuse(&mut self, index: usize) {
        if let Some(place) = self.slots[index].place.take_if(|place| place.turn_since.is_none()) {
            let tally = &mut self.lines[place.line as usize];
            tally.waiters -= 1;
            tally.remembered.write(place.claimant.client);
            self.slots[index].is_refused = true;
            self.slots[index].unpark();
        }
    }

    /// Ends a slot's turn, and says which line it was in.
    fn vacate(&mut self, index: usize, now: Duration) -> Option<Line> {
        let place = self.slots[index].place.take()?;
        let turn_since = place.turn_since.expect("a slot that waits can't ask for anything");
        let tally = &mut self.lines[place.line as usize];
        tally.holders -= 1;
        tally.ordinary_holders -= usize::from(place.claimant.rank == Rank::Ordinary);
        // One quick turn shows that the disk works again. A step of long work is always quick.
        if place.line == Line::Disk && now.saturating_sub(turn_since) < Line::Disk.patience() / 4 {
            tally.is_slow = false;
        }
        Some(place.line)
    }

    fn give_turn(&mut self, index: usize, now: Duration) {
        let slot = &mut self.slots[index];
        let place = slot.place.as_mut().expect("only a waiter is given a turn");
        place.turn_since = Some(now);
        slot.loans.unread_since = None;
        let tally = &mut self.lines[place.line as usize];
        tally.waiters -= 1;
        tally.holders += 1;
        tally.ordinary_holders += usize::from(place.claimant.rank == Rank::Ordinary);
        tally.remembered.write(place.claimant.client);
    }

    /// Gives each free turn to the client that has had the fewest of late.
    fn advance(&mut self, line: Line, now: Duration) {
        let turns = line.turns(self.slots.len());
        while self.lines[line as usize].waiters > 0 && self.lines[line as usize].holders < turns {
            self.count_users(line, |place| place.turn_since.is_some());
            let tally = &self.lines[line as usize];
            let able = self
                .waiters(line)
                .filter(|(_, place)| tally.has_turn_for(place.claimant.rank, turns));
            let Some((index, _)) = able.min_by_key(|(_, place)| self.order(place)) else { return };
            self.give_turn(index, now);
            self.slots[index].unpark();
        }
    }

    /// While anyone waits, no turn is kept by not reading, and no line fills the slots in a flood
    /// or at a stalled disk.
    fn review(&mut self, line: Line, now: Duration) {
        let Some(oldest) = self.waiters(line).map(|(_, place)| place.since).min() else { return };
        ticker::hurry(RECLAIM_PERIOD);
        for slot in &mut self.slots {
            let is_deaf = slot.unread_since().is_some_and(|since| since + HOLDER_GRACE <= now);
            if is_deaf && slot.place.is_some_and(|place| place.line == line) {
                slot.cut_off(Cut::Evicted);
            }
        }
        let tally = &mut self.lines[line as usize];
        tally.is_slow |= oldest + line.patience() <= now;
        if line == Line::Disk && tally.is_slow {
            // No turn will end soon, so a quarter of the slots is cleared before it is asked for.
            let is_pinned = |slot: &&Slot| {
                slot.client.is_some()
                    && slot.wait.is_none()
                    && slot.cut.is_none()
                    && !slot.is_refused
            };
            let wanted = self.slots.iter().filter(is_pinned).count() + self.lobby.len();
            self.shorten(line, wanted.saturating_sub(3 * self.slots.len() / 4), &|_, _| true);
        } else if line != Line::Disk && self.lobby.is_flooded {
            self.shorten(line, usize::MAX, &|lobby, client| !lobby.is_light(client));
        }
    }

    /// Frees the slot of one waiter in a slow line, if there is one that `may_lose`.
    pub(super) fn refuse_one(&mut self, may_lose: MayLose) -> bool {
        Line::ALL
            .into_iter()
            .any(|line| self.lines[line as usize].is_slow && self.shorten(line, 1, may_lose) > 0)
    }

    /// Refuses up to `wanted` waiters, of the clients that ask most, and says how many. The line may
    /// keep an eighth of the slots, and a quarter for answers that have begun.
    fn shorten(&mut self, line: Line, wanted: usize, may_lose: MayLose) -> usize {
        let (slots, mut refused) = (self.slots.len(), 0);
        for (has_begun, kept) in [(false, slots / 8), (true, slots / 4)] {
            let is_refusable = |this: &Self, &(index, place): &(usize, &Place)| {
                place.has_begun == has_begun
                    && (place.claimant.rank != Rank::Operator || line == Line::Disk)
                    && this.slots[index].client.is_some_and(|client| may_lose(&this.lobby, client))
            };
            let count = self.waiters(line).filter(|waiter| is_refusable(self, waiter)).count();
            for _ in 0..count.saturating_sub(kept).min(wanted - refused) {
                self.count_users(line, |_| true);
                let refusable = self.waiters(line).filter(|waiter| is_refusable(self, waiter));
                let last = refusable.max_by_key(|(_, place)| self.order(place));
                let (index, _) = last.expect("some were just counted");
                self.turn_away(index);
                refused += 1;
            }
        }
        refused
    }

    /// Refuses a waiter. If newcomers queue, its slot doesn't then wait for the client to close.
    fn turn_away(&mut self, index: usize) {
        self.refuse(index);
        if self.lobby.len() > 0 || self.lobby.is_flooded {
            self.slots[index].cut = Some(Cut::Evicted);
        }
    }

    /// The least is served first, and the greatest refused first. Of one client's requests, a new
    /// one goes ahead of those that have turned out to be long.
    fn order(&self, place: &Place) -> (Weight, bool, Duration) {
        (self.users.weight(place.claimant.client), place.has_had_turn, place.since)
    }

    fn waiters(&self, line: Line) -> impl Iterator<Item = (usize, &Place)> {
        let places = self.slots.iter().enumerate();
        let places = places.filter_map(|(index, slot)| Some((index, slot.place.as_ref()?)));
        places.filter(move |(_, place)| place.line == line && place.turn_since.is_none())
    }

    fn count_users(&mut self, line: Line, counts: fn(&Place) -> bool) {
        let places = self.slots.iter().filter_map(|slot| slot.place.as_ref());
        let present = places.filter(|place| place.line == line && counts(place));
        let remembered = self.lines[line as usize].remembered.iter().copied();
        self.users.take(present.map(|place| place.claimant.client).chain(remembered));
    }
}
