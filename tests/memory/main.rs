//! What is allocated, by count, and what happens when descriptors run out.
//!
//! Counts and limits are the whole process's, so a test that depends on one runs `alone`.

mod alone;
mod counting;
mod descriptors;
mod http;
mod redirect;
mod store;
#[path = "../support/mod.rs"]
mod support;
mod table;
mod tls;
