//! Click totals, and which of them are not yet saved.

use super::{Place, Table, record};
use crate::link::LinkId;

impl Table {
    /// Counts a click and marks the link dirty. The total stops at `u64::MAX`.
    pub fn add_click(&mut self, place: Place) {
        let record = self.records.arena.record_mut(place);
        let was_dirty = record::is_dirty(record);
        record::set_dirty(record, true);
        self.dirty_links += usize::from(record::is_dirty(record) != was_dirty);
        let clicks = record::clicks(record);
        self.records.arena.note_dirty(place);
        self.set_clicks(place, clicks.saturating_add(1));
    }

    /// Raises a link's total to one that is already saved.
    pub fn raise_clicks(&mut self, id: LinkId, clicks: u64) {
        if let Some(entry) = self.get(id).filter(|entry| entry.clicks() < clicks) {
            self.set_clicks(entry.place(), clicks);
        }
    }

    fn set_clicks(&mut self, place: Place, clicks: u64) {
        let record = self.records.arena.record_mut(place);
        if record::set_clicks(record, clicks) {
            return;
        }
        // Once in a link's life, at 4 million clicks, its record takes 9 bytes of the headroom.
        // The smallest headroom lasts for 10^10 clicks; after that such a total stands still.
        record::widen_clicks(record, clicks, &mut self.record_scratch);
        let growth_bytes = self.record_scratch.len() - record.len();
        if self.records.arena.has_room_for(growth_bytes) {
            self.records.arena.put(place.id(), &self.record_scratch);
        }
    }

    pub fn has_dirty_clicks(&self) -> bool {
        self.dirty_links > 0
    }

    /// Hands over the totals of up to `max` dirty links, which are then clean.
    pub fn drain_dirty_clicks(&mut self, max: usize, mut save: impl FnMut(LinkId, u64)) {
        let count = max.min(self.dirty_links);
        self.dirty_links -= count;
        self.records.arena.visit_dirty(self.drain_from, count, |place, record| {
            record::set_dirty(record, false);
            save(LinkId(place.id()), record::clicks(record));
            self.drain_from = place.id().wrapping_add(1);
        });
    }
}
