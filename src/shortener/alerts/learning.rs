//! Shows the detector every stored link, so that it knows which domains are familiar here.
//!
//! The store is the only record of that, so it outlasts a kill and takes in imports.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::Relaxed};

use crate::abuse::{Detector, StoredLink};
use crate::link::{LinkId, Time};
use crate::lock::lock;
use crate::shortener::Shortener;
use crate::store::Store;
use crate::store::table::{DestinationBuffer, Direction, Entry};

/// The newest links are learnt before the first request, and all the others in the background.
const LINKS_AT_START: usize = 2048;
const LINKS_PER_REQUEST_MAX: usize = 64;
/// Imports and the saving of alerts wait behind such a job.
const LINKS_PER_JOB_MAX: usize = 200_000;

#[derive(Default)]
pub struct Progress {
    /// Links up to this id are learnt.
    last: AtomicU32,
    /// How many links the store has if none is left to learn.
    links: AtomicUsize,
    is_queued: AtomicBool,
}

pub fn learn_newest(store: &Store, detector: &mut Detector) {
    let (mut first, mut now, mut count) = (None, Time::default(), 0);
    store.scan(LinkId(u32::MAX), Direction::Older, |entry| {
        (first, now, count) = (Some(entry.id()), now.max(entry.created_at()), count + 1);
        if count < LINKS_AT_START { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    let Some(first) = first else { return };
    let mut buffer = DestinationBuffer::new();
    store.scan(first, Direction::Newer, |entry| {
        learn(detector, &entry, &mut buffer, now);
        ControlFlow::Continue(())
    });
}

/// To the detector, each of a link's URLs is a link.
pub fn stored_link<'d>(entry: &Entry<'_>, destination: &'d str) -> StoredLink<'d> {
    StoredLink {
        destination,
        owner: entry.owner(),
        source: entry.source(),
        created_at: entry.created_at(),
        alert: entry.alert(),
    }
}

fn learn(detector: &mut Detector, entry: &Entry<'_>, buffer: &mut DestinationBuffer, now: Time) {
    // A link that was taken down speaks for no domain.
    if entry.taken_down().is_none() || entry.alert().is_some() {
        entry.urls(buffer).for_each(|url| detector.learn(&stored_link(entry, url), now));
    }
}

impl Shortener {
    /// Learns the few links that came since the last call. It stops at a deleted one.
    pub(super) fn learn_next_links(&self, now: Time) {
        let Progress { last, links, .. } = &self.unsaved_alerts.learning;
        let table = self.store.table();
        for _ in 0..LINKS_PER_REQUEST_MAX {
            let Some(entry) = table.get(LinkId(last.load(Relaxed).saturating_add(1))) else {
                return;
            };
            learn(&mut lock(&self.detector), &entry, &mut lock(&self.scratch), now);
            last.fetch_max(entry.id().0, Relaxed);
            links.fetch_add(1, Relaxed);
        }
    }

    /// For each second: leaves to the background what `learn_next_links` doesn't reach.
    pub(super) fn learn_links_soon(self: &Arc<Self>) {
        let Progress { links, is_queued, .. } = &self.unsaved_alerts.learning;
        if is_queued.load(Relaxed) || !lock(&self.detector).is_on() {
            return;
        }
        self.learn_next_links(self.now());
        let stored = self.store.table().usage().links;
        if links.swap(stored, Relaxed) != stored {
            is_queued.store(true, Relaxed);
            self.in_background(Self::learn_many_links);
        }
    }

    fn learn_many_links(&self) {
        let Progress { last, links, is_queued } = &self.unsaved_alerts.learning;
        let (now, mut buffer, mut count) = (self.now(), DestinationBuffer::new(), 0);
        self.store.scan(LinkId(last.load(Relaxed).saturating_add(1)), Direction::Newer, |entry| {
            learn(&mut lock(&self.detector), &entry, &mut buffer, now);
            last.fetch_max(entry.id().0, Relaxed);
            count += 1;
            if count < LINKS_PER_JOB_MAX {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        });
        if count == LINKS_PER_JOB_MAX {
            links.store(0, Relaxed);
        }
        is_queued.store(false, Relaxed);
    }
}
