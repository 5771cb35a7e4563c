//! Going through every link to change many of them, and pruning, which is the plainest such change.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::{Caller, Problem, Shortener};
use crate::link::{DomainId, LinkId, State};
use crate::store::IDS_PER_CALL_MAX;
use crate::store::table::{DestinationBuffer, Direction, Entry};

const LISTED_LINKS_MAX: usize = 1000;
const LISTED_BYTES_MAX: usize = 128 * 1024;

/// The links that were changed, or would be in a dry run.
#[derive(Default)]
pub struct Sweep {
    pub count: usize,
    /// The first of them, within a bound.
    pub listed: Vec<Swept>,
    listed_bytes: usize,
}

pub struct Swept {
    pub code: String,
    pub domain: Option<DomainId>,
    pub url: String,
}

/// Looks at links on the scan thread, and keeps what it needs of them.
pub(super) trait Gather: Send + 'static {
    fn visit(&mut self, shortener: &Shortener, entry: &Entry<'_>, buffer: &mut DestinationBuffer);

    /// Whether what it has must be dealt with before the next link.
    fn is_full(&self) -> bool {
        false
    }
}

/// Gathers the ids of the links that pass a test, a call of the store's at a time.
struct Batch<Test> {
    test: Test,
    ids: Vec<LinkId>,
    found: Sweep,
}

impl Shortener {
    /// Deletes expired and exhausted links. One that was taken down stays, to keep its
    /// destination out. Yields.
    pub fn prune(self: &Arc<Self>, caller: &Caller, dry_run: bool) -> Result<Sweep, Problem> {
        let now = self.now();
        let test = move |entry: &Entry<'_>, _: &mut DestinationBuffer| {
            matches!(entry.state(now), State::Expired | State::Exhausted)
        };
        self.sweep_where(caller, test, dry_run, |ids| self.delete_links(ids).map(drop))
    }

    /// Calls `change` for each batch of the links that pass `test`. Yields.
    pub(super) fn sweep_where(
        self: &Arc<Self>,
        caller: &Caller,
        test: impl FnMut(&Entry<'_>, &mut DestinationBuffer) -> bool + Send + 'static,
        dry_run: bool,
        mut change: impl FnMut(Vec<LinkId>) -> Result<(), Problem>,
    ) -> Result<Sweep, Problem> {
        let batch = Batch { test, ids: Vec::new(), found: Sweep::default() };
        let batch = self.sweep(caller, batch, |batch| match std::mem::take(&mut batch.ids) {
            ids if dry_run || ids.is_empty() => Ok(()),
            ids => change(ids),
        })?;
        Ok(batch.found)
    }

    /// Shows `gather` every link, oldest first, for as long as the caller's key lasts. It calls
    /// `settle` whenever `gather` is full, and at the end. Yields.
    pub(super) fn sweep<G: Gather>(
        self: &Arc<Self>,
        caller: &Caller,
        mut gather: G,
        mut settle: impl FnMut(&mut G) -> Result<(), Problem>,
    ) -> Result<G, Problem> {
        let mut next = Some(LinkId(0));
        while let Some(from) = next {
            (next, gather) = self.offload(move |shortener| {
                let mut buffer = DestinationBuffer::new();
                let next = shortener.scan_step(from, Direction::Newer, |entry| {
                    if gather.is_full() {
                        return ControlFlow::Break(());
                    }
                    gather.visit(shortener, entry, &mut buffer);
                    ControlFlow::Continue(())
                });
                (next, gather)
            });
            self.check_key(caller)?;
            if next.is_none() || gather.is_full() {
                settle(&mut gather)?;
            }
        }
        Ok(gather)
    }
}

impl<Test> Gather for Batch<Test>
where
    Test: FnMut(&Entry<'_>, &mut DestinationBuffer) -> bool + Send + 'static,
{
    fn visit(&mut self, _: &Shortener, entry: &Entry<'_>, buffer: &mut DestinationBuffer) {
        if (self.test)(entry, buffer) {
            self.ids.push(entry.id());
            self.found.add(entry);
        }
    }

    fn is_full(&self) -> bool {
        self.ids.len() == IDS_PER_CALL_MAX
    }
}

impl Sweep {
    pub(super) fn add(&mut self, entry: &Entry<'_>) {
        self.count += 1;
        if self.listed.len() < LISTED_LINKS_MAX && self.listed_bytes < LISTED_BYTES_MAX {
            let link = entry.to_link();
            let (code, url) = (link.code.to_string(), link.destination.as_str().to_owned());
            self.listed_bytes += code.len() + url.len();
            self.listed.push(Swept { code, domain: link.domain, url });
        }
    }
}
