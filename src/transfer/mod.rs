//! Import and export formats. Nothing here knows the store or HTTP.

mod export;
mod row;

pub use export::{Format, FormatError, write_header, write_row};
pub use row::Row;
