//! The one way to take a mutex.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic in a handler is a 500 for that request, and must not fail every later one. So whatever
/// a handler locks is whole after each update; a panic in the writer ends the process.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
