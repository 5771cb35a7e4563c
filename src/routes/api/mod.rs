//! The handlers under `/api/`.

pub mod abuse;
pub mod domains;
pub mod keys;
mod link_input;
pub mod links;
pub mod notify;
pub mod operations;
mod reply;
pub mod statistics;
