//! Bot clicks and referrers of the links that were clicked last.

use super::arithmetic::{place_of, second_after};
use super::referrers::Referrers;
use crate::link::{LinkId, Time};
use crate::resident::touched;

const SLOTS_PER_SET: usize = 8;

/// A link belongs to one set, which evicts its least recently clicked.
pub struct Slots {
    pub sets: Box<[Set]>,
}

#[derive(Clone)]
pub struct Set {
    pub slots: heapless::Vec<Slot, SLOTS_PER_SET>,
    /// No link of this set has lost a click made from this time on.
    pub complete_since: Time,
}

#[derive(Clone)]
pub struct Slot {
    pub link: LinkId,
    pub since: Time,
    pub last_at: Time,
    pub bot_clicks: u64,
    pub referrers: Referrers,
}

impl Slots {
    pub fn new(memory_bytes: usize, now: Time) -> Self {
        // Full at first, since an empty set leaves its slots' pages untouched.
        let slots = std::iter::repeat_n(Slot::new(LinkId(0), now), SLOTS_PER_SET).collect();
        let full = Set { slots, complete_since: now };
        let mut sets: Box<[Set]> = touched(memory_bytes / size_of::<Set>(), full).into();
        for set in std::hint::black_box(&mut sets) {
            set.slots.clear();
        }
        Self { sets }
    }

    pub fn memory_bytes(&self) -> usize {
        size_of_val(&*self.sets)
    }

    /// The link's slot, made if need be, and marked as clicked.
    pub fn claim(&mut self, link: LinkId, now: Time) -> &mut Slot {
        let set = self.set_of(link);
        let way = set.way_of(link).unwrap_or_else(|| set.put(Slot::new(link, set.complete_since)));
        set.slots[way].last_at = now;
        &mut set.slots[way]
    }

    /// Marks the link as clicked, if it has a slot.
    pub fn touch(&mut self, link: LinkId, now: Time) {
        let set = self.set_of(link);
        if let Some(way) = set.way_of(link) {
            set.slots[way].last_at = now;
        }
    }

    /// A link without a slot has an empty one.
    pub fn copy_of(&mut self, link: LinkId) -> Slot {
        let set = self.set_of(link);
        let held = set.way_of(link).map(|way| set.slots[way].clone());
        held.unwrap_or_else(|| Slot::new(link, set.complete_since))
    }

    pub fn remove(&mut self, link: LinkId) -> bool {
        let set = self.set_of(link);
        set.way_of(link).map(|way| set.slots.swap_remove(way)).is_some()
    }

    /// Takes a saved slot, unless its set is full of ones clicked later.
    pub fn restore(&mut self, slot: Slot) {
        self.remove(slot.link);
        let set = self.set_of(slot.link);
        if set.slots.is_full() && set.slots.iter().all(|held| held.last_at > slot.last_at) {
            set.complete_since = set.complete_since.max(second_after(slot.last_at));
        } else {
            set.put(slot);
        }
    }

    fn set_of(&mut self, link: LinkId) -> &mut Set {
        &mut self.sets[place_of(link.0, self.sets.len())]
    }
}

impl Set {
    fn way_of(&self, link: LinkId) -> Option<usize> {
        self.slots.iter().position(|slot| slot.link == link)
    }

    fn put(&mut self, slot: Slot) -> usize {
        let Err(slot) = self.slots.push(slot) else { return self.slots.len() - 1 };
        // Within one second the quieter link goes, so that a flood spares a busy one.
        let rank = |slot: &Slot| (slot.last_at, slot.bot_clicks + slot.referrers.clicks());
        let way = (0..SLOTS_PER_SET).min_by_key(|&way| rank(&self.slots[way])).unwrap_or(0);
        let evicted = std::mem::replace(&mut self.slots[way], slot);
        self.complete_since = self.complete_since.max(second_after(evicted.last_at));
        way
    }
}

impl Slot {
    fn new(link: LinkId, since: Time) -> Self {
        Self { link, since, last_at: since, bot_clicks: 0, referrers: Referrers::default() }
    }
}
