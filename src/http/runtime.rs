//! The one scheduler thread that every server of the process runs on.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex, Once, OnceLock};

use may::io::{CoIo, WaitIo};
use may::sync::Blocker;
use rustix::event::{EventfdFlags, eventfd};

use crate::lock::lock;

/// Only the pages that a coroutine touches are resident.
const STACK_BYTES: usize = if cfg!(debug_assertions) { 1 << 20 } else { 256 << 10 };
/// Stacks kept for reuse. A server's own coroutines live as long as it does, so few are needed.
const POOLED_STACKS: usize = 16;

/// Configures `may`. Call it before any other use of `may`; calling it again does nothing.
pub fn init_runtime() {
    static CONFIGURED: Once = Once::new();
    CONFIGURED.call_once(|| {
        may::config()
            .set_workers(1)
            .set_pool_capacity(POOLED_STACKS)
            .set_stack_size(STACK_BYTES / size_of::<usize>())
            // systemd's `~@resources` filter forbids pinning.
            .set_worker_pin(false);
        let first = spawn(|| ()).expect("a coroutine starts");
        first.join().expect("an empty coroutine ends");
        die_on_stack_overflow();
    });
}

/// `may`'s handler, installed with the first coroutine, would abandon an overflowed coroutine with
/// its locks held.
#[allow(unsafe_code, reason = "std can't reset a signal")]
fn die_on_stack_overflow() {
    for signal in [libc::SIGSEGV, libc::SIGBUS] {
        // SAFETY: the default action runs no code in this process.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
}

#[allow(unsafe_code, reason = "spawning a coroutine is unsafe in `may`")]
pub fn spawn(work: impl FnOnce() + Send + 'static) -> io::Result<may::coroutine::JoinHandle<()>> {
    // SAFETY: there is one worker, and ours never wait on a timer, so they never change thread and
    // thread-locals stay valid. Only may_minihttp's own coroutine for the date sleeps. An overflow
    // of a stack meets a guard page, which ends the process.
    unsafe { may::coroutine::Builder::new().spawn(work) }
}

/// Lets a busy coroutine stand back until every ready socket has been served. `yield_now` can't:
/// the scheduler polls sockets only when no coroutine is ready to run.
pub struct Turns {
    bell: CoIo<OwnedFd>,
    /// A coroutine is here at most once between two polls.
    waiting: Mutex<Vec<Arc<Blocker>>>,
}

impl Turns {
    /// The process's one instance, started on first use, with room for `coroutines` more.
    pub fn shared(coroutines: usize) -> io::Result<&'static Self> {
        static TURNS: OnceLock<Turns> = OnceLock::new();
        static STARTING: Mutex<()> = Mutex::new(());
        let _starting = lock(&STARTING);
        if TURNS.get().is_none() {
            let bell = CoIo::new(eventfd(0, EventfdFlags::CLOEXEC)?)?;
            let turns = TURNS.get_or_init(|| Self { bell, waiting: Mutex::default() });
            spawn(|| turns.run())?;
        }
        let turns = TURNS.wait();
        lock(&turns.waiting).reserve(coroutines);
        Ok(turns)
    }

    /// Yields until sockets have been polled. `blocker` is the calling coroutine's own.
    pub fn stand_back(&self, blocker: &Arc<Blocker>) {
        let mut waiting = lock(&self.waiting);
        // Every write is an edge, so the counter is never read: it has room for 2^64 of them.
        if waiting.is_empty() && rustix::io::write(self.bell.inner(), &1u64.to_ne_bytes()).is_err()
        {
            return;
        }
        waiting.push(Arc::clone(blocker));
        drop(waiting);
        while lock(&self.waiting).iter().rev().any(|other| Arc::ptr_eq(other, blocker)) {
            park(blocker);
        }
    }

    fn run(&self) {
        loop {
            self.bell.wait_io();
            for blocker in lock(&self.waiting).drain(..) {
                blocker.unpark();
            }
        }
    }
}

/// Yields until `blocker` is unparked. It may return early, so check what was waited for.
pub fn park(blocker: &Blocker) {
    // Only a timeout or a cancellation is an error, and neither is used.
    let _ = blocker.park(None);
}
