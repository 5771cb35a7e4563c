//! The store: its calls, its files, and what crashes do to them.

mod calls;
mod crash;
mod format;
#[path = "../support/mod.rs"]
mod support;
