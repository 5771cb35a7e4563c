//! The handlers under `/api/`.

pub mod abuse;
pub mod keys;
pub mod links;
pub mod operations;
mod reply;
