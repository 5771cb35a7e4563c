//! What the store holds in memory, shared by readers, the writer and the snapshotter.

use std::borrow::Cow;
use std::io;
use std::iter::successors;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use super::agenda::Agenda;
use super::disk::Disk;
use super::disk::frame::StoreId;
use super::disk::record::Record;
use super::history::{History, Locate};
use super::pace::{Pace, Traffic};
use super::table::{Direction, Entry, Full, PageCopy, Table};
use super::{Registry, Section};
use crate::link::LinkId;
use crate::lock::lock;

/// No lock is ever taken while another is held.
pub struct State {
    pub(super) table: Mutex<Table>,
    pub(super) registry: Mutex<Registry>,
    pub(super) agenda: Mutex<Agenda>,
    pub(super) sections: Vec<Arc<dyn Section>>,
    pub(super) traffic: Traffic,
    pub(super) history: OnceLock<Arc<History>>,
}

impl State {
    pub fn table(&self) -> MutexGuard<'_, Table> {
        lock(&self.table)
    }

    pub fn registry(&self) -> MutexGuard<'_, Registry> {
        lock(&self.registry)
    }

    /// Raises totals to what its logs know. From now on no total is saved before its history is.
    pub fn open_history(
        &self,
        disk: Arc<dyn Disk>,
        store: StoreId,
        memory_bytes: usize,
        locate: Locate,
    ) -> io::Result<Arc<History>> {
        let raise = |id, total: u64| {
            let mut table = self.table();
            if table.get(id).is_some_and(|entry| entry.clicks() < total) {
                // The last is a click, so that the total counts as unsaved.
                table.raise_clicks(id, total - 1);
                let place = table.get(id).expect("it was just there").place();
                table.add_click(place);
            }
        };
        let history = Arc::new(History::open(disk, store, memory_bytes, locate, raise)?);
        Ok(self.history.get_or_init(|| history).clone())
    }

    /// Call it after totals are read, and before they are written.
    pub(super) fn sync_history(&self) {
        self.history.get().inspect(|history| history.sync());
    }

    pub(super) fn agenda(&self) -> MutexGuard<'_, Agenda> {
        lock(&self.agenda)
    }

    pub(super) fn revisions(&self) -> Vec<u64> {
        self.sections.iter().map(|section| section.revision()).collect()
    }

    /// States the whole registry as records, taking its lock once for each.
    pub(super) fn copy_registry(
        &self,
        mut push: impl FnMut(&Record<'_>) -> io::Result<()>,
    ) -> io::Result<()> {
        let key = |last| self.registry().key_after(last);
        for key in successors(key(None), |last| key(Some(last.id))) {
            push(&Record::Key(Cow::Owned(key)))?;
        }
        let retired = |last| self.registry().retired_after(last);
        for (id, name) in successors(retired(None), |(last, _)| retired(Some(*last))) {
            push(&Record::RetiredKey(id, Some(&name)))?;
        }
        let person = |last| self.registry().person_after(last);
        for (id, name) in successors(person(None), |(last, _)| person(Some(*last))) {
            push(&Record::Person(id, Some(&name)))?;
        }
        let block = |last: Option<&str>| self.registry().block_after(last);
        for domain in successors(block(None), |last| block(Some(last))) {
            push(&Record::Blocked(&domain, true))?;
        }
        let note = |last| self.registry().notes.after(last);
        for ((kind, id), value) in successors(note(None), |(last, _)| note(Some(*last))) {
            push(&Record::Note { kind, id, value: Some(&value) })?;
        }
        Ok(())
    }

    pub fn scan(
        &self,
        from: LinkId,
        direction: Direction,
        mut visit: impl FnMut(Entry<'_>) -> ControlFlow<()>,
    ) {
        let mut page = PageCopy::new();
        let mut pace = Pace::start();
        let mut cursor = Some(from);
        while let Some(from) = cursor.take() {
            if !self.table().copy_page(from, direction, &mut page) {
                return;
            }
            for entry in page.entries() {
                let LinkId(id) = entry.id();
                if visit(entry).is_break() {
                    return;
                }
                cursor = match direction {
                    Direction::Newer => id.checked_add(1).map(LinkId),
                    Direction::Older => id.checked_sub(1).map(LinkId),
                };
            }
            pace.give_way(&self.traffic);
        }
    }
}

/// Applies a record that concerns links, when it is written and when it is replayed alike. A packed
/// link must have been unpacked.
pub(super) fn apply_to_table(table: &mut Table, record: &Record<'_>) -> Result<(), Full> {
    match record {
        Record::Link(link) => table.put(link)?,
        Record::Delete(id) => _ = table.remove(*id),
        Record::Clicks(id, clicks) => table.raise_clicks(*id, *clicks),
        Record::TakenDown(id, reach) => _ = table.set_taken_down(*id, *reach),
        _ => {}
    }
    Ok(())
}

/// Likewise for the registry.
pub(super) fn apply_to_registry(registry: &mut Registry, record: &Record<'_>) {
    match record {
        Record::Key(key) => registry.put_key(key.as_ref().clone()),
        Record::RetiredKey(id, name) => registry.retire_key(*id, *name),
        Record::Person(id, name) => registry.people.set(*id, *name),
        Record::Blocked(domain, blocked) => registry.set_blocked(domain, *blocked),
        Record::Note { kind, id, value } => registry.notes.set(*kind, *id, *value),
        _ => {}
    }
}

/// The highest ids that were ever given out.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Counters {
    pub link: u32,
    pub key: u32,
}

impl Counters {
    pub fn observe(&mut self, record: &Record<'_>) {
        let (link, key) = match record {
            // A link's owner counts too: `repair` may have lost the key itself.
            Record::Link(link) => (link.id.0, link.owner.map_or(0, |owner| owner.0.get())),
            Record::Packed(packed) => (packed.id.0, 0),
            Record::Key(key) => (0, key.id.0.get()),
            Record::RetiredKey(id, _) | Record::Person(id, _) => (0, id.0.get()),
            Record::Counters { link, key } => (*link, *key),
            _ => return,
        };
        (self.link, self.key) = (self.link.max(link), self.key.max(key));
    }
}
