//! Changes to many links at once: takedown, its undoing, and pruning.

use std::ops::{ControlFlow, RangeInclusive};
use std::sync::Arc;

use super::links::find;
use super::{Caller, Cause, Problem, Shortener};
use crate::link::{AlertId, LinkId, State};
use crate::lock::lock;
use crate::store::table::{DestinationBuffer, Direction, Entry};

const ALL_IDS: Ids = LinkId(0)..=LinkId(u32::MAX);
const BATCH_LINKS_MAX: usize = 4096;
const LISTED_LINKS_MAX: usize = 1000;
const LISTED_BYTES_MAX: usize = 128 * 1024;

pub enum Selection {
    Code(String),
    Owner(String),
    /// Its flagged links, and that family's from just before.
    Alert(AlertId),
}

/// The links that were changed, or would be in a dry run.
#[derive(Default)]
pub struct Sweep {
    pub count: usize,
    /// The code and destination of the oldest of them, within a bound.
    pub listed: Vec<(String, String)>,
    listed_bytes: usize,
}

type Ids = RangeInclusive<LinkId>;
type Test = Box<dyn FnMut(&Entry<'_>, &mut DestinationBuffer) -> bool + Send>;

impl Shortener {
    /// Blocks the selected links, or with `undo` lifts that. Yields.
    pub fn take_down(
        self: &Arc<Self>,
        caller: &Caller,
        selection: Selection,
        undo: bool,
        dry_run: bool,
    ) -> Result<Sweep, Problem> {
        let (ids, mut selected) = self.candidates(selection)?;
        let test: Test =
            Box::new(move |entry, buffer| entry.taken_down() == undo && selected(entry, buffer));
        self.sweep(caller, ids, test, dry_run, |ids| {
            self.store.set_taken_down(ids.clone(), !undo)?;
            self.close_reports(&ids);
            Ok(())
        })
    }

    /// Deletes expired and exhausted links. One that was taken down stays, to keep its
    /// destination out. Yields.
    pub fn prune(self: &Arc<Self>, caller: &Caller, dry_run: bool) -> Result<Sweep, Problem> {
        let now = self.now();
        let test: Test =
            Box::new(move |entry, _| matches!(entry.state(now), State::Expired | State::Exhausted));
        self.sweep(caller, ALL_IDS, test, dry_run, |ids| self.delete_links(ids).map(drop))
    }

    /// Where the selected links can be, and how to tell them there.
    fn candidates(&self, selection: Selection) -> Result<(Ids, Test), Problem> {
        let test: Test = match selection {
            Selection::Code(code) => {
                let code = self.code_in(&code);
                let id = find(&self.store.table(), &code).ok_or_else(Problem::no_such_link)?.id();
                return Ok((id..=id, Box::new(|_, _| true)));
            }
            Selection::Owner(name) => {
                let keys = self.keys_named(&name);
                if keys.is_empty() {
                    return Err(Problem::no_such_key());
                }
                Box::new(move |entry, _| entry.owner().is_some_and(|owner| keys.contains(&owner)))
            }
            Selection::Alert(id) => {
                let alert = lock(&self.detector).alert(id).cloned().ok_or_else(|| {
                    Cause::NotFound.because("there is no such alert; `linklet alerts` lists them")
                })?;
                Box::new(move |entry, buffer| {
                    entry.alert() == Some(id)
                        || alert.covers(
                            entry.destination(buffer),
                            entry.owner(),
                            entry.created_at(),
                        )
                })
            }
        };
        Ok((ALL_IDS, test))
    }

    /// Finds a batch on the worker, changes it, and goes on from there, for as long as the
    /// caller's key lasts.
    fn sweep(
        self: &Arc<Self>,
        caller: &Caller,
        ids: Ids,
        test: Test,
        dry_run: bool,
        mut change: impl FnMut(Vec<LinkId>) -> Result<(), Problem>,
    ) -> Result<Sweep, Problem> {
        let (first, last) = ids.into_inner();
        let mut search =
            Search { test, next: Some(first), last, batch: Vec::new(), found: Sweep::default() };
        while let Some(from) = search.next {
            search = self.offload(move |shortener| search.step(shortener, from));
            self.check_key(caller)?;
            if search.next.is_none() || search.batch.len() == BATCH_LINKS_MAX {
                let ids = std::mem::take(&mut search.batch);
                if !dry_run && !ids.is_empty() {
                    change(ids)?;
                }
            }
        }
        Ok(search.found)
    }
}

struct Search {
    test: Test,
    next: Option<LinkId>,
    last: LinkId,
    batch: Vec<LinkId>,
    found: Sweep,
}

impl Search {
    fn step(mut self, shortener: &Shortener, from: LinkId) -> Self {
        let mut buffer = DestinationBuffer::new();
        let next = shortener.scan_step(from, Direction::Newer, |entry| {
            if entry.id() > self.last || self.batch.len() == BATCH_LINKS_MAX {
                return ControlFlow::Break(());
            }
            if (self.test)(entry, &mut buffer) {
                self.batch.push(entry.id());
                self.found.add(entry);
            }
            ControlFlow::Continue(())
        });
        self.next = next.filter(|next| *next <= self.last);
        self
    }
}

impl Sweep {
    fn add(&mut self, entry: &Entry<'_>) {
        self.count += 1;
        if self.listed.len() < LISTED_LINKS_MAX && self.listed_bytes < LISTED_BYTES_MAX {
            let link = entry.to_link();
            let (code, url) = (link.code.to_string(), link.destination.as_str().to_owned());
            self.listed_bytes += code.len() + url.len();
            self.listed.push((code, url));
        }
    }
}
