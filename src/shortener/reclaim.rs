//! When room runs short, expired links that were made without a key give theirs back.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{Problem, Shortener};
use crate::link::{Link, LinkId, State, Time};
use crate::store::IDS_PER_CALL_MAX;
use crate::store::table::Direction;

/// With more room than this, an expired link stays, and tells its visitors that it has expired.
const FILL_MIN: f64 = 2.0 / 3.0;
/// Each search reads every link, so they are at least this far apart.
const PAUSE_SECONDS: u64 = 5;
const LINKS_PER_SECOND_OF_PAUSE: usize = 5_000;

/// Both are Unix seconds. Nothing is known at the start, so the first search is due at once.
#[derive(Default)]
pub struct Reclaimer {
    /// No such link ends before this.
    first_end: AtomicU64,
    searched_at: AtomicU64,
}

impl Reclaimer {
    pub fn note(&self, link: &Link) {
        if let Some(end) = link.last_second().filter(|_| link.keyless) {
            self.first_end.fetch_min(end.unix(), Relaxed);
        }
    }
}

impl Shortener {
    /// Call it before a write that needs room. Yields when it searches.
    pub(super) fn reclaim_room(self: &Arc<Self>, now: Time) {
        let Reclaimer { first_end, searched_at } = &self.reclaimer;
        if now.unix() <= first_end.load(Relaxed) {
            return;
        }
        let usage = self.store.table().usage();
        let pause = PAUSE_SECONDS.max((usage.links / LINKS_PER_SECOND_OF_PAUSE) as u64);
        if usage.fraction < FILL_MIN || now.unix().abs_diff(searched_at.load(Relaxed)) < pause {
            return;
        }
        searched_at.store(now.unix(), Relaxed);
        first_end.store(u64::MAX, Relaxed);
        match self.delete_expired_keyless_links(now) {
            Ok(0) => {}
            Ok(count) => log::info!(
                "room is short, so expired links that were made without a key were deleted: {count}"
            ),
            // The store logs why it can't write.
            Err(_) => first_end.store(0, Relaxed),
        }
    }

    fn delete_expired_keyless_links(self: &Arc<Self>, now: Time) -> Result<usize, Problem> {
        let (mut next, mut deleted) = (Some(LinkId(0)), 0);
        let mut ids = Vec::new();
        while let Some(from) = next {
            (next, ids) = self.offload(move |shortener| {
                (shortener.find_expired_keyless_links(from, now, &mut ids), ids)
            });
            if ids.len() == IDS_PER_CALL_MAX || (next.is_none() && !ids.is_empty()) {
                deleted += self.delete_links(std::mem::take(&mut ids))?;
            }
        }
        Ok(deleted)
    }

    /// One step, and where the next begins. A link that was taken down stays, to keep its
    /// destination out.
    fn find_expired_keyless_links(
        &self,
        from: LinkId,
        now: Time,
        ids: &mut Vec<LinkId>,
    ) -> Option<LinkId> {
        self.scan_step(from, Direction::Newer, |entry| {
            if ids.len() == IDS_PER_CALL_MAX {
                return ControlFlow::Break(());
            }
            if entry.is_keyless() {
                match entry.state(now) {
                    State::Expired => ids.push(entry.id()),
                    State::Active | State::Scheduled => self.reclaimer.note(&entry.to_link()),
                    State::Exhausted | State::Blocked => {}
                }
            }
            ControlFlow::Continue(())
        })
    }
}
