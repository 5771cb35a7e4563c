//! The pages, as a browser without JavaScript sees them. `tests/e2e` drives a real one.

mod advanced;
pub mod browser;
mod dashboard;
mod domains;
mod every_page;
mod list;
mod once;
mod sessions;
mod statistics;
mod visitors;
mod warning;
