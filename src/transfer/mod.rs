//! Import and export formats. Nothing here knows the store or HTTP.
//!
//! Export is [`write_header`] and [`write_row`]. Import is [`Reader`]: `text` decodes the file,
//! `delimited` or `json` cuts it into entries, `columns` says what each cell is, and `convert` turns
//! the cells into [`Row`]s.

mod at_most;
mod cells;
mod columns;
mod convert;
mod damage;
mod dates;
mod delimited;
mod export;
pub mod fuzz;
mod json;
mod outcome;
mod reader;
mod row;
mod shape;
mod split;
mod text;
mod whole;
mod written_rule;

pub use at_most::AtMost;
pub use columns::Source;
pub use dates::DateOrder;
pub use export::{Format, FormatError, write_header, write_row};
pub use outcome::{Outcome, ReadError};
pub use reader::{Options, Reader, Record};
pub use row::Row;
pub use text::{Encoding, ROW_BYTES_MAX};
pub use whole::whole_number;
pub use written_rule::WrittenRule;

/// A user's text for a message: short, and with nothing that a terminal would obey.
fn quoted(text: &str) -> String {
    const CHARS_MAX: usize = 60;
    match text.char_indices().nth(CHARS_MAX) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}
