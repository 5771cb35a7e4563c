//! The real program, and the files that it imports.

mod cli;
mod https;
mod import_files;
mod imports;
mod server;
#[path = "../support/mod.rs"]
mod support;
