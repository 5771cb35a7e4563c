//! The marks that tell which links without a key came from one network, and their forgetting.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use siphasher::sip::SipHasher13;

use super::Shortener;
use crate::admission::Address;
use crate::link::{LinkId, SourceMark, Time};
use crate::store::table::Direction;
use crate::store::{IDS_PER_CALL_MAX, WriteError};

pub const SOURCE_LIFE: Duration = Duration::from_hours(30 * 24);
/// Each search reads every link, so they are at least this far apart.
const PAUSE: Duration = Duration::from_hours(6);
/// A start has more pressing work.
const FIRST_PAUSE: Duration = Duration::from_mins(10);

/// When old marks are next looked for, in Unix seconds.
pub struct Forgetting(AtomicU64);

impl Forgetting {
    pub fn starting_at(now: Time) -> Self {
        Self(now.saturating_add(FIRST_PAUSE).unix().into())
    }

    /// A link that was made then has a mark.
    pub fn note(&self, created_at: Time) {
        self.0.fetch_min(created_at.saturating_add(SOURCE_LIFE + PAUSE).unix(), Relaxed);
    }
}

impl Shortener {
    /// The same for a network for as long as the store lasts.
    pub fn source_mark(&self, address: Address) -> SourceMark {
        let [network, _] = address.networks();
        let hash = SipHasher13::new_with_key(&self.store.id()).hash(&network.to_bytes());
        let [a, b, c, ..] = hash.to_le_bytes();
        SourceMark([a, b, c])
    }

    pub(super) fn forget_old_sources_soon(self: &Arc<Self>) {
        let (Forgetting(due), now) = (&self.forgetting, self.now());
        if now.unix() < due.load(Relaxed) {
            return;
        }
        due.store(u64::MAX, Relaxed);
        self.in_background(move |shortener| {
            // The store logs why it can't write.
            if shortener.forget_sources_before(now.saturating_sub(SOURCE_LIFE)).is_err() {
                shortener.forgetting.0.fetch_min(now.saturating_add(PAUSE).unix(), Relaxed);
            }
        });
    }

    fn forget_sources_before(&self, oldest: Time) -> Result<(), WriteError> {
        let mut next = Some(LinkId(0));
        while let Some(from) = next.take() {
            let mut ids = Vec::new();
            self.store.scan(from, Direction::Newer, |entry| {
                if ids.len() == IDS_PER_CALL_MAX {
                    next = Some(entry.id());
                    return ControlFlow::Break(());
                }
                match entry.source().map(|_| entry.created_at()) {
                    Some(created_at) if created_at < oldest => ids.push(entry.id()),
                    Some(created_at) => self.forgetting.note(created_at),
                    None => {}
                }
                ControlFlow::Continue(())
            });
            if !ids.is_empty() {
                self.store.edit_each(ids, |link| link.source = None)?;
            }
        }
        Ok(())
    }
}
