//! Carries answers from the writer to coroutines and threads.

use std::sync::{Arc, Mutex};

use may::sync::Blocker;

use super::WriteError;
use crate::lock::lock;

/// Dropped without an answer, it says `Unavailable`.
pub struct Reply<T>(Option<Arc<Slot<T>>>);

pub struct Receipt<T>(Arc<Slot<T>>);

struct Slot<T> {
    answer: Mutex<Option<Result<T, WriteError>>>,
    waiter: Arc<Waiter>,
}

/// A caller. Once its answer is there, it must be passed to `wake`.
pub struct Waiter {
    blocker: Blocker,
    /// None until it is woken, and then the callers that it wakes in turn.
    followers: Mutex<Option<Vec<Arc<Waiter>>>>,
}

/// Wakes one, which wakes the rest. From the writer, each would cost a system call and, on a single
/// core, two switches of thread.
pub fn wake(mut waiters: Vec<Arc<Waiter>>) {
    if let Some(leader) = waiters.pop() {
        leader.wake(waiters);
    }
}

impl Waiter {
    fn wake(&self, followers: Vec<Arc<Self>>) {
        *lock(&self.followers) = Some(followers);
        self.blocker.unpark();
    }

    /// May yield.
    fn wait(&self) {
        let followers = loop {
            // It has no timeout and ignores cancellation, so it can't fail.
            let _ = self.blocker.park(None);
            if let Some(followers) = lock(&self.followers).take() {
                break followers;
            }
        };
        followers.iter().for_each(|follower| follower.wake(Vec::new()));
    }
}

impl<T> Reply<T> {
    /// The receipt is for the calling coroutine or thread.
    pub fn pair() -> (Self, Receipt<T>) {
        let waiter = Arc::new(Waiter { blocker: Blocker::new(true), followers: Mutex::new(None) });
        let slot = Arc::new(Slot { answer: Mutex::new(None), waiter });
        (Self(Some(slot.clone())), Receipt(slot))
    }

    pub fn send(self, answer: Result<T, WriteError>) {
        self.leave(answer).wake(Vec::new());
    }

    /// Like `send`, but its caller sleeps on.
    pub(super) fn leave(mut self, answer: Result<T, WriteError>) -> Arc<Waiter> {
        let slot = self.0.take().expect("only an answer takes the slot");
        *lock(&slot.answer) = Some(answer);
        slot.waiter.clone()
    }
}

impl<T> Drop for Reply<T> {
    fn drop(&mut self) {
        if self.0.is_some() {
            Self(self.0.take()).send(Err(WriteError::Unavailable));
        }
    }
}

impl<T> Receipt<T> {
    /// May yield.
    pub fn wait(self) -> Result<T, WriteError> {
        self.0.waiter.wait();
        self.take().expect("a caller is woken after its answer is there")
    }

    pub fn take(&self) -> Option<Result<T, WriteError>> {
        lock(&self.0.answer).take()
    }
}
