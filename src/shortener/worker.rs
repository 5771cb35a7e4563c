//! The plain thread for long work, which would stall every redirect if a coroutine did it.

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, mpsc};

use super::Shortener;

type Job = Box<dyn FnOnce() + Send>;

/// Its queue is bounded by the connections: each waits for its one job.
pub struct Worker {
    jobs: mpsc::Sender<Job>,
    pub(super) import_turn: may::sync::Mutex<()>,
}

impl Worker {
    pub fn start() -> std::io::Result<Self> {
        let (jobs, queue) = mpsc::channel::<Job>();
        let work = move || queue.into_iter().for_each(|job| job());
        std::thread::Builder::new().name("scan".into()).spawn(work)?;
        Ok(Self { jobs, import_turn: Default::default() })
    }
}

impl Shortener {
    /// Runs `job` on the worker thread. Yields until it is done.
    pub(super) fn offload<T: Send + 'static>(
        self: &Arc<Self>,
        job: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> T {
        let (reply, result) = may::sync::mpsc::channel();
        self.in_background(move |shortener| {
            // The caller waits until this is sent.
            let _ = reply.send(panic::catch_unwind(AssertUnwindSafe(|| job(shortener))));
        });
        result.recv().expect("the worker replies").unwrap_or_else(|why| panic::resume_unwind(why))
    }

    pub(super) fn in_background(self: &Arc<Self>, job: impl FnOnce(&Self) + Send + 'static) {
        let shortener = self.clone();
        let job = Box::new(move || job(&shortener));
        self.worker.jobs.send(job).expect("the worker lives as long as the shortener");
    }
}
