//! Clicks by day, link, referrer and audience, in files. docs/storage.md says why each crash is safe.
//!
//! ```text
//! redirect → queue (memory) → log (as they came) → a file for each day (sorted by link)
//! ```

mod day_file;
mod event;
mod facts;
mod files;
pub mod fuzz;
mod log;
mod merge;
mod names;
mod pages;
mod queue;
mod recorder;
mod released;
mod retention;
mod rewrite;
mod runs;
mod seal;
mod survey;
mod tally;

use std::io;
use std::net::IpAddr;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

pub use event::OTHER;
pub use files::{Files, Listing, is_history};
pub use released::Reach;
pub use retention::Pruned;
pub use survey::{Batch, Breakdowns, Period, Survey};
pub use tally::{Ranking, Tally};

use self::day_file::DayFile;
use self::event::Event;
use self::facts::DICTIONARY_NAMES_MAX;
use self::files::{DRAFT, NOTES, RUNS, damaged, day_named, log_named};
use self::log::Log;
use self::queue::Queue;
use self::recorder::Logs;
use super::disk::Disk;
use super::disk::frame::StoreId;
use crate::clicks::{Audience, Day, Trace};
use crate::link::{Country, LinkId};
use crate::lock::lock;

/// A survey reads the open log whole, and a start replays it.
const LOG_BYTES_MAX: u64 = 4 << 20;

/// Gives an address's country. Unless it may read the disk, it gives only what it has at hand.
pub type Locate = Box<dyn Fn(IpAddr, bool) -> Option<Country> + Send + Sync>;

pub struct History {
    files: Files,
    pub sizes: Sizes,
    /// The oldest and the newest that it had at the start.
    pub days_found: Option<(Day, Day)>,
    locate: Locate,
    /// Never held while the disk is asked for anything.
    queue: Mutex<Queue>,
    call: Mutex<Call>,
    called: Condvar,
    logs: Mutex<Logs>,
    sync_turn: Mutex<()>,
    /// For all that writes a draft. False once the store is closed.
    upkeep_turn: Mutex<bool>,
    should_close_log: AtomicBool,
    /// What history leaves free on the disk.
    links_room_bytes: AtomicU64,
    stored_bytes: AtomicU64,
    trouble: Mutex<Option<String>>,
}

/// How history's memory is divided. The queue has a quarter. Sealing and surveys take turns with the
/// rest, and only while they run.
#[derive(Clone, Copy)]
pub struct Sizes {
    queue_bytes: usize,
    dictionary_names: usize,
    sorting_bytes: usize,
    runs: usize,
    pub survey_names: usize,
    pub survey_links: usize,
}

/// The settings, as of today.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Terms {
    pub first_day: Day,
    pub disk_bytes: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Health {
    pub bytes: u64,
    /// Since the start.
    pub lost_clicks: u64,
    pub error: Option<String>,
}

/// What the thread that drains the queue is to do.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Call {
    Wait,
    Drain,
    Stop,
}

impl Sizes {
    fn within(memory_bytes: usize) -> Self {
        let kib = (memory_bytes / 1024).clamp(256, 2048);
        Self {
            queue_bytes: kib * 1024 / 4,
            dictionary_names: (8 * kib).min(DICTIONARY_NAMES_MAX),
            sorting_bytes: kib * 1024 * 3 / 8,
            runs: kib / 32,
            survey_names: 10 * kib,
            survey_links: 16 * kib,
        }
    }
}

impl Terms {
    fn log_bytes(self) -> u64 {
        (self.disk_bytes / 16).min(LOG_BYTES_MAX)
    }
}

impl History {
    /// Writes nothing. `raise` gets each total that a log knows of, since the journal may not.
    pub fn open(
        disk: Arc<dyn Disk>,
        store: StoreId,
        memory_bytes: usize,
        locate: Locate,
        mut raise: impl FnMut(LinkId, u64),
    ) -> io::Result<Self> {
        let (files, sizes) = (Files { disk, store }, Sizes::within(memory_bytes));
        let mut logs = Logs::default();
        let listing = Listing::of(&*files.disk)?;
        let mut newest_day = listing.days.last().copied();
        for number in listing.logs {
            let Some(mut log) = Log::open(&files, number)? else { continue };
            // After a kill it may be only in the page cache, and its totals are about to be saved.
            let _ = log.sync().and_then(|()| files.disk.sync_directory());
            let mut frames = log.frames(&files, 0);
            while let Some(frame) = frames.next()? {
                newest_day = newest_day.max(frame.events().next().map(|event| event.day));
                let counted = frame.events().filter(|event| event.total > 0);
                counted.for_each(|event| raise(LinkId(event.link), event.total));
            }
            logs.closed.push((number, log.bytes));
        }
        Ok(Self {
            files,
            sizes,
            days_found: newest_day.map(|newest| (*listing.days.first().unwrap_or(&newest), newest)),
            locate,
            queue: Mutex::new(Queue::new(sizes.queue_bytes)),
            call: Mutex::new(Call::Wait),
            called: Condvar::new(),
            logs: Mutex::new(logs),
            sync_turn: Mutex::new(()),
            upkeep_turn: Mutex::new(true),
            should_close_log: AtomicBool::new(false),
            links_room_bytes: AtomicU64::new(0),
            stored_bytes: AtomicU64::new(0),
            trouble: Mutex::new(None),
        })
    }

    /// Counts a visit, without allocating. If it changed the link's `total`, nobody may see that
    /// total before this returns. Otherwise `total` is 0.
    pub fn record(&self, link: LinkId, total: u64, trace: &Trace) {
        let is_due = self.queue().push(&Event::of_visit(link, total, trace));
        if is_due {
            self.call(Call::Drain);
        }
    }

    /// Adds clicks that were counted elsewhere. It waits for the disk.
    pub fn adopt(&self, link: LinkId, day: Day, people: u32, bots: u32) -> io::Result<()> {
        for (audience, clicks) in [(Audience::UNRECORDED, people), (Audience::BOTS, bots)] {
            if clicks > 0 && self.queue().push(&Event::counted(link.0, day, audience, clicks)) {
                self.drain()?;
            }
        }
        Ok(())
    }

    /// Call it each second. It never waits for the disk. True if `tend` has a log to seal.
    pub fn tick(&self, today: Day, terms: Terms) -> bool {
        if !self.queue().is_empty() {
            self.call(Call::Drain);
        }
        let Ok(logs) = self.logs.try_lock() else { return false };
        if let Some(open) = &logs.open
            && (open.end.offset >= terms.log_bytes() || open.first_day != Some(today))
        {
            self.close_log_soon();
        }
        logs.closed.first().is_some_and(|(number, _)| *number < logs.released_before)
    }

    /// Seals the logs that are ready, and then keeps to the terms. It waits for the disk.
    pub fn tend(
        &self,
        terms: Terms,
        pruned: &mut Pruned,
        pause: &mut dyn FnMut(),
    ) -> io::Result<()> {
        let is_open = lock(&self.upkeep_turn);
        if !*is_open {
            return Ok(());
        }
        let names = self.files.disk.list()?;
        for leftover in names.iter().filter(|name| [DRAFT, RUNS].contains(&name.as_str())) {
            self.files.disk.remove(leftover)?;
        }
        drop(names);
        let sealed = self.seal_released(terms, pause);
        self.stored_bytes.store(self.prune(terms, pruned, pause)?, Relaxed);
        sealed
    }

    /// None if there are none.
    pub fn read_notes(&self) -> io::Result<Option<Vec<u8>>> {
        self.files.read_notes()
    }

    /// Keeps a small value of the caller's beside the days. It waits for the disk.
    pub fn write_notes(&self, notes: &[u8]) -> io::Result<()> {
        let is_open = lock(&self.upkeep_turn);
        self.check_room(notes.len() as u64)?;
        if *is_open { self.files.write_notes(notes) } else { Ok(()) }
    }

    pub fn health(&self) -> Health {
        let logs_bytes = self.logs.try_lock().map_or(0, |logs| logs.bytes());
        let lost_clicks = self.queue().lost_clicks;
        let error = lock(&self.trouble).clone();
        Health { bytes: self.stored_bytes.load(Relaxed) + logs_bytes, lost_clicks, error }
    }

    /// At the next saving of totals.
    pub fn close_log_soon(&self) {
        self.should_close_log.store(true, Relaxed);
    }

    /// Whether the next saving of totals has work here. It never waits for the disk.
    pub(super) fn has_news(&self) -> bool {
        let Ok(logs) = self.logs.try_lock() else { return true };
        let should_close = self.should_close_log.load(Relaxed);
        logs.open.as_ref().is_some_and(|open| should_close || open.synced_bytes < open.end.offset)
            || logs.closed.last().is_some_and(|(number, _)| *number >= logs.released_before)
            || !self.queue().is_empty()
    }

    /// Once all totals as they are now have been saved, give the result to `release`.
    pub(super) fn before_totals(&self) -> u64 {
        self.sync();
        let mut logs = lock(&self.logs);
        if self.should_close_log.swap(false, Relaxed) {
            logs.close(&self.files);
        }
        logs.closed.last().map_or(0, |(number, _)| number + 1)
    }

    pub(super) fn release(&self, before: u64) {
        let mut logs = lock(&self.logs);
        logs.released_before = logs.released_before.max(before);
    }

    pub(super) fn leave_room(&self, bytes: u64) {
        self.links_room_bytes.store(bytes, Relaxed);
    }

    /// The work of a thread, until `stop`.
    pub(super) fn drain_when_called(&self) {
        // It reads every day's end, which the first visitors shouldn't wait for.
        let _ = lock(&self.logs).next_number(&self.files);
        loop {
            let call = self.called.wait_while(lock(&self.call), |call| *call == Call::Wait);
            let mut call = call.unwrap_or_else(PoisonError::into_inner);
            if *call == Call::Stop {
                return;
            }
            *call = Call::Wait;
            drop(call);
            // It has complained, and is called again in a second.
            let _ = self.drain();
        }
    }

    /// Waits for upkeep that has begun. No more follows.
    pub(super) fn stop(&self) {
        self.call(Call::Stop);
        *lock(&self.upkeep_turn) = false;
    }

    fn seal_released(&self, terms: Terms, pause: &mut dyn FnMut()) -> io::Result<()> {
        let logs = lock(&self.logs);
        let numbers = logs.closed.iter().map(|(number, _)| *number);
        let released: Vec<u64> = numbers.filter(|number| *number < logs.released_before).collect();
        drop(logs);
        for number in released {
            self.seal(number, terms, pause)?;
            lock(&self.logs).closed.retain(|(closed, _)| *closed != number);
        }
        Ok(())
    }

    fn call(&self, wanted: Call) {
        let mut call = lock(&self.call);
        if *call != Call::Stop {
            *call = wanted;
            self.called.notify_one();
        }
    }

    fn check_room(&self, bytes: u64) -> io::Result<()> {
        match self.files.disk.free_bytes()? >= self.links_room_bytes.load(Relaxed) + bytes {
            true => Ok(()),
            false => Err(io::Error::new(
                io::ErrorKind::StorageFull,
                "the last room on the disk is kept for the links; free some, or lower \
                 `[statistics] disk`",
            )),
        }
    }

    pub fn complain(&self, error: &io::Error) {
        if lock(&self.trouble).replace(error.to_string()).is_none() {
            ::log::warn!("statistics can't be written, and only links' totals go on: {error}");
        }
    }

    fn cease_complaining(&self) {
        if lock(&self.trouble).take().is_some() {
            ::log::info!("statistics are written again");
        }
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        lock(&self.queue)
    }
}

impl Files {
    /// Reads every byte of one of the files. One that is gone is no fault.
    pub fn check(&self, name: &str) -> io::Result<()> {
        if let Some(day) = day_named(name) {
            return DayFile::open(self, day)?.map_or(Ok(()), |file| file.check());
        }
        if name == NOTES {
            return self.read_notes().map(drop);
        }
        let Some(number) = log_named(name) else { return Ok(()) };
        let Some(log) = Log::open(self, number)? else { return Ok(()) };
        let mut frames = log.frames(self, 0);
        while frames.next()?.is_some() {}
        if frames.is_damaged { Err(damaged()) } else { Ok(()) }
    }

    /// The highest id in any file that can be read.
    pub fn last_link(&self) -> io::Result<u32> {
        let mut last = 0;
        // The logs first, since they turn into days.
        for number in Listing::of(&*self.disk)?.logs {
            let Some(log) = Log::open(self, number)? else { continue };
            let mut frames = log.frames(self, 0);
            while let Some(frame) = frames.next()? {
                last = frame.events().map(|event| event.link).fold(last, u32::max);
            }
        }
        let days = Listing::of(&*self.disk)?.days.into_iter();
        let files = days.filter_map(|day| DayFile::open(self, day).ok()?);
        Ok(files.map(|file| file.trailer.last_link).fold(last, u32::max))
    }

    /// Keeps what can be read of one of the files. A day or a log then shows a gap.
    pub fn mend(&self, name: &str) -> io::Result<()> {
        match (day_named(name), log_named(name)) {
            (Some(day), _) => self.salvage(day),
            (_, Some(number)) => Log::open(self, number)?.map_or(Ok(()), |log| log.mend(self)),
            _ => self.disk.remove(name),
        }
    }
}
