//! Who gets a large buffer, and who has to give one up.

use std::time::Duration;

use super::slots::{Awaited, Cut, Occupancy, Slot};
use super::ticker;

/// How long a slow client may keep a large input buffer while another waits for one.
const HOLDER_GRACE: Duration = Duration::from_millis(500);
/// How often that is checked while one waits.
const RECLAIM_PERIOD: Duration = Duration::from_millis(50);

impl Occupancy {
    /// An input buffer, if one is free. If not, wait for [`Awaited::LargeBuffer`].
    pub fn borrow_input(&mut self, index: usize, now: Duration) -> Option<Vec<u8>> {
        let buffer = self.pools.inputs.pop();
        match buffer {
            Some(_) => self.slots[index].loans.input_since = Some(now),
            None => ticker::hurry(RECLAIM_PERIOD),
        }
        buffer
    }

    /// Passes the buffer to the oldest waiter. If its holder was cut off, the older waiters are
    /// likely tricklers too, so it goes to the newest.
    pub fn return_input(&mut self, index: usize, buffer: Vec<u8>, was_cut: bool, now: Duration) {
        self.slots[index].loans.input_since = None;
        let waiters = self.slots.iter_mut().filter(|slot| wants_input(slot));
        let since = |slot: &&mut Slot| slot.wait.map(|wait| wait.since);
        match if was_cut { waiters.max_by_key(since) } else { waiters.min_by_key(since) } {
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

    /// If a request waits for an input buffer, evicts the holder that has been slow for longest.
    pub fn reclaim_large_inputs(&mut self, now: Duration) {
        if !self.slots.iter().any(wants_input) {
            return;
        }
        ticker::hurry(RECLAIM_PERIOD);
        let slow_holders = self.slots.iter_mut().filter_map(|slot| {
            let since = slot.loans.input_since?.max(slot.wait?.since);
            (since + HOLDER_GRACE <= now).then_some((since, slot))
        });
        if let Some((_, slot)) = slow_holders.min_by_key(|(since, _)| *since) {
            slot.cut_off(Cut::Evicted);
        }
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
    pub fn borrow_spare_output(&mut self) -> Option<Vec<u8>> {
        if self.pools.outputs.len() > 1 { self.pools.outputs.pop() } else { None }
    }

    pub fn return_output(&mut self, buffer: Vec<u8>) {
        self.pools.outputs.push(buffer);
    }
}

fn wants_input(slot: &Slot) -> bool {
    slot.awaits(Awaited::LargeBuffer) && slot.cut.is_none()
}
