//! Taking links down, on the record.

mod id_list;
mod ledger;
mod search;
mod selection;
mod taken;
mod undo;

use std::sync::Arc;

pub use ledger::Takedown;
pub use selection::Selection;
pub use taken::Taken;

use self::search::{Batch, Pages, Search};
use self::selection::Target;
use super::{Caller, Problem, Shortener};
use crate::link::{LinkId, Reach};
use crate::store::Change;
use crate::store::note_kind::TAKEDOWN;

impl Shortener {
    /// Blocks the selected links, or `deletes` them. An alert is then dismissed. Yields.
    pub fn take_down(
        self: &Arc<Self>,
        caller: &Caller,
        selection: &Selection,
        deletes: bool,
        dry_run: bool,
    ) -> Result<Taken, Problem> {
        let _turn = (!dry_run).then(|| self.takedown_turn.lock());
        let (target, selector) = selection.resolve(self)?;
        let now = self.now();
        let reach = if target.keeps_pages_out() { Reach::Page } else { Reach::Link };
        let by = match caller {
            Caller::Key(key) => Some(key.name.clone()),
            _ => None,
        };
        let taken = Taken {
            deletes,
            keeps_pages_out: target.keeps_pages_out(),
            is_edited_since_report: matches!(
                target,
                Target::Link { id, .. } if self.is_edited_since_report(LinkId(id))
            ),
            ..Taken::default()
        };
        let id = ledger::next_id(&self.store.registry(), TAKEDOWN);
        let mut entry = ledger::Entry::new(id, now, by, target, deletes);
        let mut settle = |search: &mut Search| {
            for (batch, reach) in [(&mut search.batch, reach), (&mut search.by_rule, Reach::Link)] {
                let batch = std::mem::take(batch);
                if !dry_run && (!batch.ids.is_empty() || !batch.pages.is_empty()) {
                    self.write_takedown(&mut entry, batch, reach)?;
                    search.taken.id = Some(id);
                }
            }
            Ok(())
        };
        let mut next_pages = (reach == Reach::Page).then(|| Pages::first(selector.clone()));
        let (batch, by_rule) = Default::default();
        let mut search = Search { selector, pages: None, deletes, now, batch, by_rule, taken };
        loop {
            if let Some(pages) = next_pages {
                let pages = self.sweep(caller, pages, |_| Ok(()))?;
                search.pages = Some(self.offload(move |_| pages.settled()));
            }
            search = self.sweep(caller, search, &mut settle)?;
            next_pages = search.pages.take().and_then(Pages::next);
            if next_pages.is_none() {
                break;
            }
        }
        if let (Selection::Alert(alert), false) = (selection, dry_run) {
            // The takedown stands even if the disk has no room for this, and the store logs why.
            let _ = self.dismiss_alert(*alert);
        }
        Ok(search.taken)
    }

    /// The links and their record go in one write, so a crash leaves both or neither. Yields.
    fn write_takedown(
        &self,
        entry: &mut ledger::Entry,
        batch: Batch,
        reach: Reach,
    ) -> Result<(), Problem> {
        let Batch { ids, pages, .. } = batch;
        let (registry, mut notes) = (self.store.registry(), Vec::new());
        if !entry.deletes && !ids.is_empty() {
            entry.lists += 1;
            notes.push(ledger::links_note(&registry, entry.id, &ids));
        }
        if !pages.is_empty() {
            notes.push(ledger::pages_note(&registry, entry.id, pages));
        }
        drop(registry);
        entry.count += ids.len() as u64;
        notes.push(entry.note());
        if entry.deletes {
            notes.extend(self.dropping_reports(&ids));
            self.delete_with_notes(ids, notes)?;
        } else {
            self.store.change_each(ids, Change::TakeDown(reach), notes)?;
        }
        Ok(())
    }
}
