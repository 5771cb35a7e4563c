//! The pages: those for visitors, and the dashboard.

mod abuse;
mod assets;
mod domains;
mod giving;
pub mod go;
mod home;
mod keys;
mod links;
pub mod once;
mod overview;
mod receipt;
mod reply;
mod session;
mod statistics;
mod table;
pub mod visitor;

pub use table::{PAGES, answer, covers};
