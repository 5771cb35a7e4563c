//! linklet is a URL shortener for one small server.
//!
//! The crate is mostly a program. Its one supported Rust interface is `limit`, a rate limiter
//! for any number of clients in fixed memory. The hidden modules serve the program's own tests
//! and benchmarks, and may change in any release.

#[doc(hidden)]
pub mod abuse;
#[doc(hidden)]
pub mod admission;
#[doc(hidden)]
pub mod certificates;
#[doc(hidden)]
pub mod clicks;
#[doc(hidden)]
pub mod config;
mod footprint;
#[doc(hidden)]
pub mod http;
pub mod limit;
#[doc(hidden)]
pub mod link;
mod lock;
#[doc(hidden)]
pub mod mmdb;
#[doc(hidden)]
pub mod notify;
#[doc(hidden)]
pub mod outbound;
mod pem;
mod resident;
#[doc(hidden)]
pub mod routes;
#[doc(hidden)]
pub mod server;
#[doc(hidden)]
pub mod shortener;
#[doc(hidden)]
pub mod store;
#[doc(hidden)]
pub mod transfer;
mod web;
