//! Carries one answer from the writer to a coroutine or a thread.

use std::sync::{Arc, Mutex};

use may::sync::Blocker;

use super::{WriteError, lock};

/// Dropped without an answer, it says `Unavailable`.
pub struct Reply<T>(Option<Arc<Slot<T>>>);

pub struct Receipt<T>(Arc<Slot<T>>);

struct Slot<T> {
    answer: Mutex<Option<Result<T, WriteError>>>,
    waiter: Blocker,
}

impl<T> Reply<T> {
    /// The receipt is for the calling coroutine or thread.
    pub fn pair() -> (Self, Receipt<T>) {
        let slot = Arc::new(Slot { answer: Mutex::new(None), waiter: Blocker::new(true) });
        (Self(Some(slot.clone())), Receipt(slot))
    }

    pub fn send(mut self, answer: Result<T, WriteError>) {
        self.fill(answer);
    }

    fn fill(&mut self, answer: Result<T, WriteError>) {
        if let Some(slot) = self.0.take() {
            *lock(&slot.answer) = Some(answer);
            slot.waiter.unpark();
        }
    }
}

impl<T> Drop for Reply<T> {
    fn drop(&mut self) {
        self.fill(Err(WriteError::Unavailable));
    }
}

impl<T> Receipt<T> {
    /// May yield.
    pub fn wait(self) -> Result<T, WriteError> {
        loop {
            // It has no timeout and ignores cancellation, so it can't fail.
            let _ = self.0.waiter.park(None);
            if let Some(answer) = self.take() {
                return answer;
            }
        }
    }

    pub fn take(&self) -> Option<Result<T, WriteError>> {
        lock(&self.0.answer).take()
    }
}
