//! Lifting takedowns: one by its id, or whatever is down of a selection.

use std::sync::Arc;

use super::ledger::{self, Entry, Takedown};
use super::selection::Selector;
use super::{Selection, Taken};
use crate::shortener::{Caller, Cause, Problem, Shortener, Sweep};
use crate::store::note_kind::{TAKEN_LINKS, TAKEN_PAGES};
use crate::store::table::{self, DestinationBuffer};
use crate::store::{Change, NoteChange};

impl Shortener {
    /// Restores exactly the links that this takedown took, and lets its pages in again. Yields.
    pub fn undo_takedown(
        self: &Arc<Self>,
        caller: &Caller,
        id: u32,
        dry_run: bool,
    ) -> Result<Taken, Problem> {
        let _turn = self.takedown_turn.lock();
        let Takedown { entry, can_undo } = self.takedown(id)?;
        if !can_undo && !entry.is_undone {
            return Err(Cause::Gone.because(
                "the list of that takedown's links has made way for later ones; restore them by \
                 their code, owner or alert, as with `linklet takedown --owner NAME --undo`",
            ));
        }
        let deletes = entry.deletes;
        let links = self.lift(caller, entry, None, Sweep::default(), dry_run)?;
        Ok(Taken { id: Some(id), links, deletes, ..Taken::default() })
    }

    /// Restores every selected link, whichever takedown took it, and the twins that went with
    /// takedowns of this very selection. Yields.
    pub fn restore(
        self: &Arc<Self>,
        caller: &Caller,
        selection: &Selection,
        dry_run: bool,
    ) -> Result<Taken, Problem> {
        let _turn = self.takedown_turn.lock();
        let (target, selector) = selection.resolve(self)?;
        let (shortener, selected) = (self.clone(), selector.clone());
        let test = move |entry: &table::Entry<'_>, buffer: &mut DestinationBuffer| {
            entry.taken_down().is_some() && selected.selects(&shortener, entry, buffer)
        };
        let mut links = self.sweep_where(caller, test, dry_run, |ids| {
            Ok(self.store.change_each(ids, Change::Restore, Vec::new()).map(drop)?)
        })?;
        let selected_count = links.count;
        for Takedown { entry, .. } in self.takedowns() {
            if !entry.is_undone && entry.target.is(&target) {
                links = self.lift(caller, entry, Some(&selector), links, dry_run)?;
            }
        }
        Ok(Taken { twins: links.count - selected_count, links, ..Taken::default() })
    }

    pub fn takedown(&self, id: u32) -> Result<Takedown, Problem> {
        self.takedowns().into_iter().find(|takedown| takedown.entry.id == id).ok_or_else(|| {
            Cause::NotFound
                .because("there is no such takedown; `linklet takedown --list` shows them")
        })
    }

    /// Adds its links to `restored`, but for those that are `settled` already. Each list goes with
    /// its links, so an undo that is cut short can be run again.
    fn lift(
        self: &Arc<Self>,
        caller: &Caller,
        mut entry: Entry,
        settled: Option<&Selector>,
        mut restored: Sweep,
        dry_run: bool,
    ) -> Result<Sweep, Problem> {
        let notes_of = |kind, takedown| -> Vec<u32> {
            let registry = self.store.registry();
            let own = ledger::parts(&registry, kind).filter(|part| part.takedown == takedown);
            own.map(|part| part.note).collect()
        };
        for note in notes_of(TAKEN_LINKS, entry.id) {
            let settled = settled.cloned();
            let ids;
            (ids, restored) = self.offload(move |shortener| {
                let mut ids = ledger::links_still_held(&shortener.store.registry(), note);
                let mut buffer = DestinationBuffer::new();
                ids.retain(|id| {
                    let table = shortener.store.table();
                    let link = table.get(*id).filter(|link| link.taken_down().is_some());
                    let link = link.filter(|link| {
                        !settled.as_ref().is_some_and(|it| it.selects(shortener, link, &mut buffer))
                    });
                    link.inspect(|link| restored.add(link)).is_some()
                });
                (ids, restored)
            });
            self.check_key(caller)?;
            if !dry_run {
                entry.lists = entry.lists.saturating_sub(1);
                let gone = NoteChange { kind: TAKEN_LINKS, id: note, value: None };
                self.store.change_each(ids, Change::Restore, vec![gone, entry.note()])?;
            }
        }
        if !dry_run && !entry.is_undone {
            entry.is_undone = true;
            let pages = notes_of(TAKEN_PAGES, entry.id).into_iter();
            let gone = pages.map(|id| NoteChange { kind: TAKEN_PAGES, id, value: None });
            self.store.change_each(
                Vec::new(),
                Change::Restore,
                gone.chain([entry.note()]).collect(),
            )?;
        }
        Ok(restored)
    }
}
