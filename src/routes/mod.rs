//! From HTTP to a use case and back.
//!
//! `router` hands a request to `table` or to the pages, whose rows name the handlers. Below the
//! handlers are `route`, `typed`, `refusal`, `exchange` and `input`, which know none of them.

mod ambient;
mod api;
mod cleartext;
mod entrance;
mod exchange;
mod input;
mod openapi;
mod pages;
mod qr;
mod rate_headers;
mod refusal;
mod repeats;
mod route;
mod router;
mod service;
mod table;
mod turns;
mod typed;
mod visit;
pub mod wire;
mod yourls;

pub use entrance::Services;
pub use pages::PAGES;
pub use route::Route;
pub use router::Router;
pub use table::ROUTES;
