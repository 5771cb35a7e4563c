//! How full the table is, and promises of space.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::plan::Plan;
use super::training::codebook_bytes;
use super::{Table, block, record};
use crate::link::{Link, LinkId};

/// A keyed link to a 68-byte URL in the arena, with a tenth to spare for less regular URLs.
const TYPICAL_LINK_BYTES: usize = 43;
/// Below this many links, their average says little.
const TELLING_LINKS_MIN: usize = 1000;
/// Enough for a whole batch of an import's typical links.
const KEPT_BYTES_MAX: usize = 28 * 1024;
const KEPT_RECORDS_MAX: usize = 512;

/// The table has no room for a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the link table is full; delete links or raise `memory`")]
pub struct Full;

/// The space promised to one batch of links that are not yet put.
#[derive(Debug, Default)]
pub struct Reservation {
    links: usize,
    bytes: usize,
    record_scratch: Vec<u8>,
    /// The first new links' records, so that `put_reserved` need not code them again.
    records: Vec<u8>,
    places: VecDeque<(LinkId, Range<usize>)>,
}

impl Reservation {
    /// For another batch.
    pub fn clear(&mut self) {
        (self.links, self.bytes) = (0, 0);
        self.records.clear();
        self.places.clear();
    }

    pub(super) fn take_record(&mut self, id: LinkId) -> Option<&[u8]> {
        let (_, span) = self.places.pop_front_if(|(next, _)| *next == id)?;
        Some(&self.records[span])
    }

    fn keep_record(&mut self, id: LinkId) {
        let span = self.records.len()..self.records.len() + self.record_scratch.len();
        if span.end <= KEPT_BYTES_MAX && self.places.len() < KEPT_RECORDS_MAX {
            self.records.reserve_exact(KEPT_BYTES_MAX - span.start);
            self.records.extend_from_slice(&self.record_scratch);
            self.places.push_back((id, span));
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Usage {
    pub links: usize,
    /// How many links like the present ones fit.
    pub links_capacity: usize,
    pub used_bytes: usize,
    pub capacity_bytes: usize,
    /// The fuller of the arena and the indexes, from 0 to 1.
    pub fraction: f64,
}

impl Table {
    /// How many links with typical, 68-byte URLs fit in that much memory.
    pub fn estimate_capacity(memory_bytes: usize) -> usize {
        typical_links(&Plan::new(memory_bytes))
    }

    /// Whether that much memory holds links that, with their codebooks, take this many bytes.
    pub fn holds(memory_bytes: usize, links: usize, bytes: usize) -> bool {
        let plan = Plan::new(memory_bytes);
        links <= plan.links_max && bytes <= plan.capacity_bytes
    }

    fn capacity_beside(&self, coding_bytes: usize) -> usize {
        self.plan.capacity_bytes.saturating_sub(coding_bytes).max(1)
    }

    /// A training's loan doesn't count: it is back before the next write.
    pub fn usage(&self) -> Usage {
        let (links_max, capacity_bytes) =
            (self.plan.links_max, self.capacity_beside(self.records.dictionary.memory_bytes()));
        let (links, used_bytes) = (self.records.arena.len(), self.records.arena.used_bytes());
        let arena_fraction = used_bytes as f64 / capacity_bytes as f64;
        // Plain records are about to shrink, so they predict nothing either.
        let is_coded = !self.records.dictionary.is_empty() && self.uncoded.is_none();
        let fitting = if (is_coded && links >= TELLING_LINKS_MIN) || arena_fraction > 0.25 {
            (links as f64 / arena_fraction) as usize
        } else {
            typical_links(&self.plan)
        };
        Usage {
            links,
            links_capacity: fitting.clamp(links, links_max),
            used_bytes,
            capacity_bytes,
            fraction: arena_fraction.max(links as f64 / links_max as f64).min(1.0),
        }
    }

    /// Promises room for `link`, which has its id, beside the batch's earlier links, if that leaves
    /// the table at most `fill_max` full. An edit that doesn't grow its link always gets it.
    pub fn reserve(
        &self,
        reservation: &mut Reservation,
        link: &Link,
        replaces: bool,
        fill_max: f64,
    ) -> Result<(), Full> {
        let old = if replaces { self.get(link.id) } else { None };
        let codebook = self.records.dictionary.codebook_for(link.id.0);
        record::encode(link, old.as_ref(), codebook, &mut reservation.record_scratch);
        let old_bytes = old.map_or(0, |old| old.record_bytes());
        let growth_bytes = reservation.record_scratch.len().saturating_sub(old_bytes);
        if growth_bytes == 0 {
            return Ok(());
        }

        self.wants_room.store(true, Relaxed);
        let arena = &self.records.arena;
        let share = |whole: usize| (whole as f64 * fill_max.min(1.0)) as usize;
        let links = reservation.links + usize::from(!replaces);
        let bytes = reservation.bytes + growth_bytes + block::LISTING_BYTES_MAX;
        let taken_bytes = arena.used_bytes() + self.held_bytes.unwrap_or(0);
        if taken_bytes + bytes > share(self.capacity_beside(self.coding_bytes()))
            || (!replaces && arena.len() + links > share(self.plan.links_max))
        {
            return Err(Full);
        }
        (reservation.links, reservation.bytes) = (links, bytes);
        if !replaces {
            self.settled_id.fetch_max(link.id.0, Relaxed);
            self.unsampled_bytes.fetch_add(growth_bytes, Relaxed);
            reservation.keep_record(link.id);
        }
        Ok(())
    }

    /// While a snapshot is being copied, freed space must not be promised again: the snapshot may
    /// hold both the link that was deleted and the one that grew into its place.
    pub fn hold_freed_space(&mut self, hold: bool) {
        self.held_bytes = hold.then_some(0);
    }

    pub(super) fn note_freed(&mut self, bytes: usize) {
        self.freed_bytes = self.freed_bytes.saturating_add(bytes);
        if let Some(held_bytes) = &mut self.held_bytes {
            *held_bytes += bytes;
        }
    }
}

fn typical_links(plan: &Plan) -> usize {
    let links_bytes = plan.capacity_bytes.saturating_sub(codebook_bytes(plan.tokens));
    plan.links_max.min(links_bytes / TYPICAL_LINK_BYTES)
}
