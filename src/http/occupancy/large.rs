//! Who gets a large buffer, and who has to give one up.

use std::cmp::Reverse;
use std::time::Duration;

use super::{Awaited, Cut, HOLDER_GRACE, Occupancy, RECLAIM_PERIOD, Slot};
use crate::http::ticker;

/// How long a client that doesn't read may keep a buffer that would only speed up another stream.
const STREAM_GRACE: Duration = Duration::from_secs(2);

impl Occupancy {
    /// An input buffer, if one is free. If not, wait for [`Awaited::LargeBuffer`].
    pub fn borrow_input(&mut self, index: usize, now: Duration) -> Option<Vec<u8>> {
        self.slots[index].loans.unread_since = None;
        let buffer = self.pools.inputs.pop();
        match buffer {
            Some(_) => self.slots[index].loans.input_since = Some(now),
            None => ticker::hurry(RECLAIM_PERIOD),
        }
        buffer
    }

    /// Passes the buffer to the oldest waiter of the client that asks for fewest. If its holder was
    /// cut off, the older waiters are likely tricklers too, so it goes to the newest.
    pub fn return_input(&mut self, index: usize, buffer: Vec<u8>, was_cut: bool, now: Duration) {
        self.count_input_users();
        self.slots[index].loans.input_since = None;
        let users = &self.users;
        let weight = |slot: &Slot| slot.client.map(|client| users.weight(client));
        let since = |slot: &Slot| slot.wait.map(|wait| wait.since);
        let waiters = self.slots.iter_mut().filter(|slot| wants_input(slot));
        let next = match was_cut {
            true => waiters.min_by_key(|slot| (weight(slot), Reverse(since(slot)))),
            false => waiters.min_by_key(|slot| (weight(slot), since(slot))),
        };
        match next {
            Some(waiter) => {
                waiter.loans.granted_input = Some(buffer);
                waiter.loans.input_since = Some(now);
                waiter.wait = None;
                waiter.unpark();
            }
            None => self.pools.inputs.push(buffer),
        }
        if !was_cut {
            self.pools.input_returned_at = now;
        }
    }

    /// If a request waits for an input buffer, evicts a slow holder: the busiest client's, and of
    /// those the one that has been slow for longest. None goes for a heavier client's sake.
    pub fn reclaim_large_inputs(&mut self, now: Duration) {
        if !self.slots.iter().any(wants_input) {
            return;
        }
        ticker::hurry(RECLAIM_PERIOD);
        self.count_input_users();
        let waiters = self.slots.iter().filter(|slot| wants_input(slot));
        let lightest = waiters.filter_map(|slot| Some(self.users.weight(slot.client?))).min();
        let slow_holders = self.slots.iter().enumerate().filter_map(|(index, slot)| {
            let since = slot.loans.input_since?.max(self.slow_since(slot)?);
            let weight = self.users.weight(slot.client?);
            let is_due = since + HOLDER_GRACE <= now && lightest? <= weight;
            is_due.then_some((weight, Reverse(since), index))
        });
        match slow_holders.max() {
            Some((.., index)) if self.slots[index].wait.is_none() => self.refuse(index),
            Some((.., index)) => self.slots[index].cut_off(Cut::Evicted),
            None => {}
        }
    }

    /// Since when the holder of an input buffer has kept it without using it.
    fn slow_since(&self, holder: &Slot) -> Option<Duration> {
        if let Some(wait) = holder.wait {
            return holder.unread_since().or(Some(wait.since));
        }
        // To wait for a turn is no fault, so a client's own requests don't displace each other.
        let place = holder.place.filter(|place| place.turn_since.is_none())?;
        let weight = self.users.weight(holder.client?);
        let mut wanting = self.slots.iter().filter(|slot| wants_input(slot));
        wanting
            .any(|slot| slot.client.is_some_and(|client| self.users.weight(client) < weight))
            .then_some(place.since)
    }

    fn count_input_users(&mut self) {
        let uses = |slot: &&Slot| slot.loans.input_since.is_some() || wants_input(slot);
        self.users.take(self.slots.iter().filter(uses).filter_map(|slot| slot.client));
    }

    /// An output buffer for headers that need one. A handler may hold a lock while it sets headers,
    /// so this can't wait: it takes the buffer of the client that has not read for longest.
    pub fn seize_output(&mut self) -> Option<Vec<u8>> {
        self.pools.outputs.pop().or_else(|| {
            let stalled = self.slots.iter_mut().filter(|slot| slot.loans.stalled_output.is_some());
            let slot = stalled.min_by_key(|slot| slot.wait.map(|wait| wait.since))?;
            slot.cut_off(Cut::Evicted);
            slot.loans.stalled_output.take()
        })
    }

    /// An output buffer for a stream, which can do without. The last one is kept for headers.
    pub fn borrow_spare_output(&mut self, now: Duration) -> Option<Vec<u8>> {
        if self.pools.outputs.len() > 1 {
            return self.pools.outputs.pop();
        }
        let slot = self.slots.iter_mut().find(|slot| {
            slot.loans.stalled_output.is_some()
                && slot.wait.is_some_and(|wait| wait.since + STREAM_GRACE <= now)
        })?;
        slot.cut_off(Cut::Evicted);
        let buffer = slot.loans.stalled_output.take()?;
        self.pools.outputs.push(buffer);
        self.borrow_spare_output(now)
    }

    pub fn return_output(&mut self, buffer: Vec<u8>) {
        self.pools.outputs.push(buffer);
    }
}

fn wants_input(slot: &Slot) -> bool {
    slot.awaits(Awaited::LargeBuffer) && slot.cut.is_none()
}
