//! The store: its calls, its files, and what crashes do to them.

mod calls;
mod crash;
mod format;
mod loss;
mod need;
mod sessions;
#[path = "../support/mod.rs"]
mod support;
