//! Import and export formats. Nothing here knows the store or HTTP.
//!
//! Export is [`write_header`] and [`write_row`]. Import is [`Reader`]: `text` decodes the file,
//! `delimited`, `json` or `sql` cuts it into entries, `columns` says what each cell is, and
//! `convert` turns the cells into [`Row`]s. `yaml` and `bookmarks` become JSON first.

mod answers;
mod at_most;
mod base_path;
mod bookmarks;
mod cells;
mod choice;
mod codes;
mod columns;
mod convert;
mod damage;
mod dates;
mod delimited;
mod doubt;
mod export;
pub mod fuzz;
mod habits;
mod json;
mod list;
mod object;
mod outcome;
mod reader;
mod redirects;
mod row;
mod shape;
mod split;
mod sql;
mod text;
mod whole;
mod wrapping;
mod written_rule;
mod yaml;

pub use answers::Answers;
pub use at_most::AtMost;
pub use base_path::Site;
pub use choice::ColumnChoice;
pub use columns::Source;
pub use dates::DateOrder;
pub use export::{Format, FormatError, write_cell, write_header, write_row};
pub use outcome::{Outcome, ReadError, YAML_BYTES_MAX};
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
