//! A whole server in the test's own process, asked over HTTP.

mod api;
mod pages;
#[path = "../support/mod.rs"]
mod support;
mod teams;
