//! Lifting takedowns: one by its id, or whatever is down of a selection.

use std::sync::Arc;

use super::ledger::{self, Entry, Takedown};
use super::selection::Selector;
use super::{Selection, Taken};
use crate::link::{LinkId, State};
use crate::shortener::sweep::Gather;
use crate::shortener::{Caller, Cause, Problem, Shortener};
use crate::store::note_kind::{TAKEN_LINKS, TAKEN_PAGES};
use crate::store::table::{self, DestinationBuffer};
use crate::store::{Change, IDS_PER_CALL_MAX, NoteChange};

/// Gathers the selected links that are down, a call of the store's at a time.
struct Down {
    selector: Selector,
    ids: Vec<LinkId>,
    restored: Taken,
}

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
        if !can_undo && !entry.is_undone && !entry.deletes {
            return Err(Cause::Gone.because(
                "the list of that takedown's links has made way for later ones; restore them by \
                 their code, owner or alert, as with `linklet takedown --owner NAME --undo`",
            ));
        }
        let restored = Taken {
            id: Some(id),
            deletes: entry.deletes,
            keeps_pages_out: entry.target.keeps_pages_out(),
            was_undone: entry.is_undone,
            ..Taken::default()
        };
        if can_undo { self.lift(caller, entry, None, restored, dry_run) } else { Ok(restored) }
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
        let search = Down { selector, ids: Vec::new(), restored: Taken::default() };
        let Down { selector, mut restored, .. } = self.sweep(caller, search, |search| {
            let ids = std::mem::take(&mut search.ids);
            if !dry_run && !ids.is_empty() {
                self.store.change_each(ids, Change::Restore, Vec::new())?;
            }
            Ok(())
        })?;
        let selected_count = restored.links.count;
        for Takedown { entry, .. } in self.takedowns() {
            if !entry.is_undone && entry.target.is(&target) {
                restored = self.lift(caller, entry, Some(&selector), restored, dry_run)?;
            }
        }
        Ok(Taken { twins: restored.links.count - selected_count, ..restored })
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
        mut restored: Taken,
        dry_run: bool,
    ) -> Result<Taken, Problem> {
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
                    link.inspect(|link| restored.add_restored(shortener, link, &mut buffer))
                        .is_some()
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

impl Gather for Down {
    fn visit(
        &mut self,
        shortener: &Shortener,
        link: &table::Entry<'_>,
        buffer: &mut DestinationBuffer,
    ) {
        if link.taken_down().is_some() && self.selector.selects(shortener, link, buffer) {
            self.ids.push(link.id());
            self.restored.add_restored(shortener, link, buffer);
        }
    }

    fn is_full(&self) -> bool {
        self.ids.len() == IDS_PER_CALL_MAX
    }
}

impl Taken {
    fn add_restored(
        &mut self,
        shortener: &Shortener,
        link: &table::Entry<'_>,
        buffer: &mut DestinationBuffer,
    ) {
        self.links.add(link);
        let state = shortener.state_with_blocks(State::Active, link.urls(buffer));
        self.still_blocked += usize::from(state == State::Blocked);
    }
}
