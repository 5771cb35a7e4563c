//! The plain threads for long work, which would stall every redirect if a coroutine did it.
//!
//! Each job on the scan thread is short, and its caller has one of a few turns and waits for it.
//! So the queue is bounded, and a job waits for only a few others.

use std::ops::ControlFlow;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, OnceLock, mpsc};
use std::time::{Duration, Instant};

use super::Shortener;
use crate::footprint;
use crate::link::LinkId;
use crate::store::table::{Direction, Entry};

/// About how long one job may scan.
const STEP_TIME: Duration = Duration::from_millis(2);
/// Of stored links: about 32 usual ones, or a single long one, which can be slow to search.
const BYTES_PER_LOOK_AT_THE_CLOCK: usize = 2048;

type Job = Box<dyn FnOnce() + Send>;

/// A thread that is started on first use.
type Occasional = OnceLock<mpsc::Sender<Job>>;

pub struct Worker {
    scans: mpsc::Sender<Job>,
    /// For jobs that wait for the disk, which must hold up no scan.
    errands: Occasional,
    /// Visitors wait for these two, so nothing else may be ahead of them.
    lookups: Occasional,
    hashing: Occasional,
    /// Sealing and surveys, which so never need their memory at once.
    history: Occasional,
    /// One link's history, which waits for neither.
    link_history: Occasional,
    pub(super) import_turn: may::sync::Mutex<()>,
}

impl Worker {
    pub fn start() -> std::io::Result<Self> {
        Ok(Self {
            scans: spawn("scan")?,
            errands: OnceLock::new(),
            lookups: OnceLock::new(),
            hashing: OnceLock::new(),
            history: OnceLock::new(),
            link_history: OnceLock::new(),
            import_turn: Default::default(),
        })
    }

    fn errands(&self) -> &mpsc::Sender<Job> {
        self.started(&self.errands, "errands")
    }

    fn started<'w>(&self, thread: &'w Occasional, name: &str) -> &'w mpsc::Sender<Job> {
        thread.get_or_init(|| {
            spawn(name).unwrap_or_else(|error| {
                log::warn!("can't start a thread, so lists will wait for {name}: {error}");
                self.scans.clone()
            })
        })
    }
}

fn spawn(name: &str) -> std::io::Result<mpsc::Sender<Job>> {
    let (jobs, queue) = mpsc::channel::<Job>();
    let work = move || {
        for job in queue {
            footprint::make_room();
            job();
        }
    };
    std::thread::Builder::new().name(name.into()).spawn(work)?;
    Ok(jobs)
}

impl Shortener {
    /// Runs a short job that only reads memory. Yields until it is done.
    pub(super) fn offload<T: Send + 'static>(
        self: &Arc<Self>,
        job: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> T {
        self.run_on(&self.worker.scans, job)
    }

    /// Runs a job that may wait for the disk. Yields until it is done.
    pub(super) fn offload_writing<T: Send + 'static>(
        self: &Arc<Self>,
        job: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> T {
        self.run_on(self.worker.errands(), job)
    }

    /// Runs a job that reads the country database. Yields until it is done.
    pub(super) fn offload_lookup<T: Send + 'static>(
        self: &Arc<Self>,
        job: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> T {
        self.run_on(self.worker.started(&self.worker.lookups, "lookups"), job)
    }

    /// Runs a job that hashes a password. Yields until it is done.
    pub(super) fn offload_hashing<T: Send + 'static>(
        self: &Arc<Self>,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> T {
        self.run_on(self.worker.started(&self.worker.hashing, "hashing"), |_| job())
    }

    /// Runs a job that reads the history of many links. Yields until it is done.
    pub(super) fn offload_survey<T: Send + 'static>(
        self: &Arc<Self>,
        job: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> T {
        self.run_on(self.worker.started(&self.worker.history, "history"), job)
    }

    /// Runs a job that reads the history of one link. Yields until it is done.
    pub(super) fn offload_link_history<T: Send + 'static>(
        self: &Arc<Self>,
        job: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> T {
        self.run_on(self.worker.started(&self.worker.link_history, "link history"), job)
    }

    /// Like [`Self::in_background`], for history's upkeep.
    pub(super) fn in_history_thread(self: &Arc<Self>, job: impl FnOnce(&Self) + Send + 'static) {
        self.post(self.worker.started(&self.worker.history, "history"), job);
    }

    /// Starts a job that may wait for the disk. Its caller must not start another until it has run.
    pub(super) fn in_background(self: &Arc<Self>, job: impl FnOnce(&Self) + Send + 'static) {
        self.post(self.worker.errands(), job);
    }

    /// For a job: visits links until its time is up, or `visit` declines one. Gives the first link
    /// that is left, if there is one.
    pub(super) fn scan_step(
        &self,
        from: LinkId,
        direction: Direction,
        mut visit: impl FnMut(&Entry<'_>) -> ControlFlow<()>,
    ) -> Option<LinkId> {
        let (started, mut unclocked_bytes, mut next) = (Instant::now(), 0, None);
        self.store.scan(from, direction, |entry| {
            let mut is_late = false;
            if unclocked_bytes >= BYTES_PER_LOOK_AT_THE_CLOCK {
                (unclocked_bytes, is_late) = (0, started.elapsed() > STEP_TIME);
            }
            unclocked_bytes += entry.stored_bytes();
            if is_late || visit(&entry).is_break() {
                next = Some(entry.id());
                return ControlFlow::Break(());
            }
            ControlFlow::Continue(())
        });
        next
    }

    fn run_on<T: Send + 'static>(
        self: &Arc<Self>,
        thread: &mpsc::Sender<Job>,
        job: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> T {
        let (reply, result) = may::sync::mpsc::channel();
        self.post(thread, move |shortener| {
            // The caller waits until this is sent.
            let _ = reply.send(panic::catch_unwind(AssertUnwindSafe(|| job(shortener))));
        });
        let result = result.recv().expect("the worker replies");
        footprint::make_room();
        result.unwrap_or_else(|why| panic::resume_unwind(why))
    }

    fn post(
        self: &Arc<Self>,
        thread: &mpsc::Sender<Job>,
        job: impl FnOnce(&Self) + Send + 'static,
    ) {
        let shortener = self.clone();
        let job = Box::new(move || job(&shortener));
        thread.send(job).expect("the worker lives as long as the shortener");
    }
}
