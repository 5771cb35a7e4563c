//! The connection loop, with a handler of the tests' own.

mod framing;
mod parking;
mod pressure;
mod protocol;
mod sharing;
#[path = "../support/mod.rs"]
mod support;
mod tls;
