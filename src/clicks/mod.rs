//! Click history in a fixed pool: by day, by referrer, and bots apart.
//!
//! A link's total lives in the link. History for every link would triple its size, so this pool
//! serves the active ones, forgets the oldest first, and says since when each figure counts.
//! Nothing here identifies a visitor.

mod arithmetic;
mod bots;
mod days;
mod device;
mod language;
mod referrers;
mod saved;
mod slots;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::{Mutex, MutexGuard};

use crate::link::{LinkId, Time};
use crate::lock::lock;
pub use bots::is_bot;
use days::{DayRing, Page, Tally};
pub use device::device_of;
pub use language::language_of;
use slots::Slots;

/// Below this the fixed parts would leave no room for history.
const MEMORY_BYTES_MIN: usize = 64 << 10;

/// The recent clicks of all links.
pub struct History {
    pool: Mutex<Pool>,
}

struct Pool {
    days: DayRing,
    slots: Slots,
    revision: u64,
}

/// One redirect.
#[derive(Clone, Copy, Debug, Default)]
pub struct Visit<'a> {
    pub bot: bool,
    /// The `Referer` header as it came.
    pub referer: Option<&'a [u8]>,
}

/// What is remembered of one link. No figure is ever too high.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LinkStats {
    pub bot_clicks: u64,
    /// People's clicks by UTC midnight, oldest first. Days without any are left out.
    pub days: Vec<(Time, u64)>,
    /// Up to six hosts, busiest first. Exact until the link has had more than fit.
    pub referrers: Vec<(String, u64)>,
    /// `days` holds every click from this time on.
    pub since: Time,
    /// The same for `referrers` and `bot_clicks`.
    pub referrers_since: Time,
}

impl History {
    /// Allocates and touches at most `memory_bytes`: a quarter for referrers and bots (about
    /// 1,100 links per MiB of the whole), the rest for days (about 90,000 link-days per MiB).
    pub fn new(memory_bytes: usize, now: Time) -> Self {
        let memory_bytes = memory_bytes.max(MEMORY_BYTES_MIN);
        let slots = Slots::new(memory_bytes / 4, now);
        let days = DayRing::new(memory_bytes - size_of::<Self>() - slots.memory_bytes(), now);
        Self { pool: Mutex::new(Pool { days, slots, revision: 0 }) }
    }

    /// What it holds, which never changes.
    pub fn memory_bytes(&self) -> usize {
        let pool = self.lock();
        size_of::<Self>() + pool.days.memory_bytes() + pool.slots.memory_bytes()
    }

    /// Counts a visit in constant time, without allocating. A bot's counts only as a bot's.
    pub fn record(&self, link: LinkId, visit: Visit<'_>, now: Time) {
        let host = visit.referer.filter(|_| !visit.bot).and_then(referrers::host_of);
        let mut pool = self.lock();
        pool.revision += 1;
        if visit.bot {
            pool.slots.claim(link, now).bot_clicks += 1;
            return;
        }
        pool.days.add(Tally { link: link.0, clicks: 1 }, now);
        match host {
            Some(host) => pool.slots.claim(link, now).referrers.count(&host),
            None => pool.slots.touch(link, now),
        }
    }

    /// Scans the whole ring, a page per lock: call it on a plain thread.
    pub fn stats(&self, link: LinkId, created_at: Time, now: Time) -> LinkStats {
        let mut days = BTreeMap::new();
        let mut since = Time::default();
        let Ok(()) = self.visit_days(|page, tallies| {
            if let Some(start) = page.starts_over_at {
                days.clear();
                since = start;
            }
            for tally in tallies.iter().filter(|tally| tally.link == link.0) {
                *days.entry(days::midnight(page.last_at)).or_default() += u64::from(tally.clicks);
            }
            Ok::<(), Infallible>(())
        });
        let slot = self.lock().slots.copy_of(link);
        let mut referrers: Vec<_> = (slot.referrers.iter())
            .map(|(host, count)| (String::from_utf8_lossy(host).into_owned(), count.clicks.into()))
            .collect();
        referrers.sort_by(|a: &(String, u64), b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        LinkStats {
            bot_clicks: slot.bot_clicks,
            days: days.into_iter().collect(),
            referrers,
            since: since.max(created_at).min(now),
            referrers_since: slot.since.max(created_at).min(now),
        }
    }

    /// Frees a deleted link's slot. Its days just age out, since its id is never used again.
    pub fn forget(&self, link: LinkId) {
        let mut pool = self.lock();
        pool.revision += u64::from(pool.slots.remove(link));
    }

    /// Changes whenever there is something new to save.
    pub fn revision(&self) -> u64 {
        self.lock().revision
    }

    /// Passes the ring as it was at the call, oldest first, with no lock held during `visit`.
    /// There is always a first page.
    fn visit_days<E>(
        &self,
        mut visit: impl FnMut(&Page, &[Tally]) -> Result<(), E>,
    ) -> Result<(), E> {
        let end = self.lock().days.end();
        let mut tallies = Vec::with_capacity(days::PAGE_TALLIES_MAX);
        let mut position = 0;
        while position < end {
            let page = self.lock().days.copy_page(position, &mut tallies);
            visit(&page, &tallies)?;
            position = page.next;
        }
        Ok(())
    }

    fn lock(&self) -> MutexGuard<'_, Pool> {
        lock(&self.pool)
    }
}
