//! Takes links from a snapshot as they are, so that a start codes nothing. Bare links are filed
//! by destination only later, since no redirect needs that and it takes a third of the time.

use super::block::{LISTING_BYTES_MAX, RECORDS_MAX};
use super::keys::{self, CodeKey};
use super::{Dictionary, Entry, Place, Table, record};
use crate::link::Link;
use crate::link::tagged::Unreadable;
use crate::store::packed::Packed;

impl Dictionary {
    /// It trusts none of the bytes. They are malformed, too, if their codebook is not here.
    pub fn unpack(&self, packed: Packed<'_>) -> Result<Link, Unreadable> {
        let only = packed.codebook.map_or(Some(Self::default()), |wanted| self.only(wanted));
        let only = only.ok_or(Unreadable::Malformed)?;
        entry_of(packed, &only).ok_or(Unreadable::Malformed)?.checked_link()
    }
}

/// About 40 µs.
const FILED_PER_STEP_MAX: usize = 128;

impl Table {
    /// Adds the first few links without coding them again, and says how many. It stops at one that
    /// is unsound, is not the newest, has no room, or is not as this table would store it.
    pub fn put_packed<'a>(&mut self, links: impl Iterator<Item = Packed<'a>>) -> usize {
        let places = self.plan.links_max.saturating_sub(self.records.arena.len());
        let (mut arrivals, mut bytes) = (heapless::Vec::<_, RECORDS_MAX>::new(), 0);
        for packed in links.take(RECORDS_MAX.min(places)) {
            bytes += packed.record.len() + LISTING_BYTES_MAX;
            let has_room = self.records.arena.has_room_for(bytes);
            let Some(code_hash) = has_room.then(|| self.admit(packed)).flatten() else { break };
            arrivals.extend([(packed, code_hash)]);
        }
        // Side by side, so that the misses overlap.
        arrivals.iter().for_each(|(_, code_hash)| self.by_code.prefetch(*code_hash));
        self.records.arena.extend(arrivals.iter().map(|(it, _)| (it.id.0, it.record)));
        for &(packed, code_hash) in &arrivals {
            self.file(packed, code_hash);
        }
        arrivals.len()
    }

    /// Gives its code's hash.
    #[inline]
    fn admit(&mut self, packed: Packed<'_>) -> Option<u64> {
        let (id, records) = (packed.id.0, &self.records);
        let codebook = records.dictionary.codebook_for(id).map(|codebook| codebook.fingerprint());
        let entry = entry_of(packed, &records.dictionary)?;
        if id <= *self.settled_id.get_mut()
            || packed.codebook != codebook
            || entry.is_dirty()
            || !entry.is_sound()
        {
            return None;
        }
        let slug = entry.slug();
        let code_hash = keys::folded_hash(records, slug);
        self.census.count(slug, entry.steering().forward_path);
        self.note_loaded(id, packed.record.len());
        Some(code_hash)
    }

    fn file(&mut self, packed: Packed<'_>, code_hash: u64) {
        let (id, records) = (packed.id.0, &self.records);
        if !self.by_code.insert_if_alone(code_hash, id) {
            let entry = records.get(id).expect("it was just added");
            self.by_code.insert(&CodeKey::new(records, entry.slug(), entry.custom_code()), id);
        }
        self.unfiled_from.get_or_insert(id);
        if record::is_taken_down(packed.record) {
            self.file_destination(id);
        }
    }

    /// One short step of filing the bare links that `put_packed` took; true if more remain. Until
    /// then `find_bare` may miss them, and any change to a link first files them all.
    pub fn file_bare_links(&mut self) -> bool {
        let Some(from) = self.unfiled_from else { return false };
        let ids: heapless::Vec<u32, FILED_PER_STEP_MAX> =
            self.records.arena.ids_from(from).take(FILED_PER_STEP_MAX).collect();
        for &id in &ids {
            if self.records.get(id).is_some_and(|entry| entry.taken_down().is_none()) {
                self.file_destination(id);
            }
        }
        self.unfiled_from = ids.last().filter(|_| ids.is_full()).and_then(|id| id.checked_add(1));
        self.unfiled_from.is_some()
    }
}

/// None if its fields of fixed width are amiss.
#[inline]
fn entry_of<'a>(packed: Packed<'a>, dictionary: &'a Dictionary) -> Option<Entry<'a>> {
    let is_sound = record::has_fixed_fields(packed.record)
        && record::is_coded(packed.record) == packed.codebook.is_some();
    is_sound.then(|| Entry::new(Place::new(packed.id.0, 0, 0..0), packed.record, dictionary))
}
