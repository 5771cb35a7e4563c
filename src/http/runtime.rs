//! The one scheduler thread that every server of the process runs on.

use std::collections::VecDeque;
use std::io;
use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Once, OnceLock};

use may::io::{CoIo, WaitIo};
use may::sync::Blocker;
use rustix::event::{EventfdFlags, eventfd};

use crate::lock::lock;

/// Only the pages that a coroutine touches are resident.
const STACK_BYTES: usize = if cfg!(debug_assertions) { 1 << 20 } else { 256 << 10 };
/// Stacks kept for reuse. A server's own coroutines live as long as it does, so few are needed.
const POOLED_STACKS: usize = 16;
/// While visitors come, other work gets one step between two polls, and one more for this many.
const VISITORS_PER_STEP: usize = 4;
/// Without them it gets this many.
const STEPS_PER_POLL_MAX: usize = 32;
/// Visitors are taken to have stopped coming after this many polls without one.
const QUIET_POLLS_MIN: usize = 4096;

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

/// Shares out the scheduler's time: all work but a redirect stands back until every ready socket
/// has been served. `yield_now` can't: sockets are polled only when no coroutine is ready to run.
pub struct Turns {
    bell: CoIo<OwnedFd>,
    queue: Mutex<Queue>,
    /// Since the last poll. Only the scheduler's thread counts, so it needs no atomic addition.
    visitors: AtomicUsize,
}

#[derive(Default)]
struct Queue {
    /// A coroutine is here at most once.
    waiting: VecDeque<Arc<Blocker>>,
    /// How many may go on before the next poll.
    steps_left: usize,
}

impl Turns {
    /// The process's one instance, started on first use, with room for `coroutines` more.
    pub fn shared(coroutines: usize) -> io::Result<&'static Self> {
        static TURNS: OnceLock<Turns> = OnceLock::new();
        static STARTING: Mutex<()> = Mutex::new(());
        let _starting = lock(&STARTING);
        if TURNS.get().is_none() {
            let bell = CoIo::new(eventfd(0, EventfdFlags::CLOEXEC)?)?;
            let turns =
                TURNS.get_or_init(|| Self { bell, queue: Mutex::default(), visitors: 0.into() });
            spawn(|| turns.run())?;
        }
        let turns = TURNS.wait();
        lock(&turns.queue).waiting.reserve(coroutines);
        Ok(turns)
    }

    #[inline]
    pub fn note_visitor(&self) {
        self.visitors.store(self.visitors.load(Relaxed).wrapping_add(1), Relaxed);
    }

    /// Stands back if other work has had its share since the last poll.
    pub fn give_way(&self, blocker: &Arc<Blocker>) {
        let mut queue = lock(&self.queue);
        if queue.steps_left > 0 && queue.waiting.is_empty() {
            queue.steps_left -= 1;
        } else {
            drop(queue);
            self.stand_back(blocker);
        }
    }

    /// Yields until sockets have been polled, and those that stood back earlier have gone on.
    /// `blocker` is the calling coroutine's own.
    pub fn stand_back(&self, blocker: &Arc<Blocker>) {
        self.wait(blocker, VecDeque::push_back);
    }

    /// Yields for one poll only.
    pub fn stand_back_briefly(&self, blocker: &Arc<Blocker>) {
        self.wait(blocker, VecDeque::push_front);
    }

    fn wait(&self, blocker: &Arc<Blocker>, push: fn(&mut VecDeque<Arc<Blocker>>, Arc<Blocker>)) {
        let mut queue = lock(&self.queue);
        if queue.waiting.is_empty() && !self.ring() {
            return;
        }
        push(&mut queue.waiting, Arc::clone(blocker));
        drop(queue);
        loop {
            park(blocker);
            if !lock(&self.queue).waiting.iter().any(|other| Arc::ptr_eq(other, blocker)) {
                return;
            }
        }
    }

    /// Every write is an edge, so the counter is never read: it has room for 2^64 of them.
    fn ring(&self) -> bool {
        rustix::io::write(self.bell.inner(), &1u64.to_ne_bytes()).is_ok()
    }

    fn run(&self) {
        let mut quiet_polls = QUIET_POLLS_MIN;
        loop {
            self.bell.wait_io();
            let visitors = self.visitors.swap(0, Relaxed);
            quiet_polls = if visitors == 0 { quiet_polls.saturating_add(1) } else { 0 };
            let steps = match quiet_polls {
                QUIET_POLLS_MIN.. => STEPS_PER_POLL_MAX,
                _ => STEPS_PER_POLL_MAX.min(1 + visitors / VISITORS_PER_STEP),
            };
            let mut queue = lock(&self.queue);
            let waiting = queue.waiting.len();
            let woken = if waiting > steps && self.ring() { steps } else { waiting };
            queue.steps_left = steps.saturating_sub(woken);
            for blocker in queue.waiting.drain(..woken) {
                blocker.unpark();
            }
        }
    }
}

/// For a coroutine that belongs to no [`Server`](super::Server): lets visitors go first. May yield.
pub fn give_way() {
    if let Ok(turns) = Turns::shared(0) {
        turns.give_way(&Blocker::current());
    }
}

/// Yields until `blocker` is unparked. It may return early, so check what was waited for.
pub fn park(blocker: &Blocker) {
    // Only a timeout or a cancellation is an error, and neither is used.
    let _ = blocker.park(None);
}
