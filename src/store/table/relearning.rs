//! Learns a lost dictionary again, from a store's links in their order.
//!
//! It goes through the trainings that the writer did. But the writer could use a codebook only for
//! the links after those that it was learned from, and here it gets those too. That makes up for the
//! new codebooks being a little different from the ones that the table was filled with.

use super::dictionary::{Dictionary, Edition};
use super::{Reservation, Table};
use crate::link::{Link, LinkId};

pub struct Relearning {
    table: Table,
    reservation: Reservation,
    /// For each of the table's codebooks, by its first id, the first id of its sample.
    sampled_from: Vec<(u32, u32)>,
}

impl Relearning {
    pub fn new(table: Table) -> Self {
        Self { table, reservation: Reservation::default(), sampled_from: Vec::new() }
    }

    /// A link that has no room is left out.
    pub fn put(&mut self, link: &Link) {
        let table = &mut self.table;
        self.reservation.clear();
        let replaces = table.get(link.id).is_some();
        if table.reserve(&mut self.reservation, link, replaces, 1.0).is_ok() {
            let _ = table.put_reserved(link, &mut self.reservation);
        }
        let from = table.unsampled_id;
        // Not `training_sample`: the links that are deleted later need their codebooks too.
        if let Some(sample) = table.due_sample()
            && table.install(sample.train())
            && let Some(newest) = table.records.dictionary.editions.last()
        {
            self.sampled_from.push((newest.first_id, from.min(newest.first_id)));
        }
        while table.maintain() {}
    }

    pub fn remove(&mut self, id: LinkId) {
        self.table.remove(id);
    }

    pub fn finish(self) -> Dictionary {
        let mut dictionary = self.table.dictionary();
        let mut previous = None;
        for Edition { first_id, .. } in &mut dictionary.editions {
            let sampled = self.sampled_from.iter().find(|(first, _)| first == first_id);
            // Editions must start at rising ids.
            if let Some((_, from)) = sampled.filter(|(_, from)| Some(*from) > previous) {
                *first_id = *from;
            }
            previous = Some(*first_id);
        }
        dictionary
    }
}
