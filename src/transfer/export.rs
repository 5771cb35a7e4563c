//! Writing links as JSON Lines or CSV.

use std::io::{self, Write};
use std::str::FromStr;

use super::WrittenRule;
use super::row::{Cell, Row};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Jsonl,
    Csv,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("the format must be jsonl or csv")]
pub struct FormatError;

impl Format {
    pub fn content_type(self) -> &'static str {
        match self {
            Self::Jsonl => "application/x-ndjson",
            Self::Csv => "text/csv; charset=utf-8",
        }
    }

    /// Its name in `--format`, which is also its file extension.
    pub fn name(self) -> &'static str {
        match self {
            Self::Jsonl => "jsonl",
            Self::Csv => "csv",
        }
    }
}

impl FromStr for Format {
    type Err = FormatError;

    fn from_str(text: &str) -> Result<Self, FormatError> {
        let named = |format: &Self| text.eq_ignore_ascii_case(format.name());
        [Self::Jsonl, Self::Csv].into_iter().find(named).ok_or(FormatError)
    }
}

/// Writes what comes before the first row.
pub fn write_header(format: Format, writer: &mut dyn Write) -> io::Result<()> {
    match format {
        Format::Jsonl => Ok(()),
        Format::Csv => {
            let names: Vec<_> = Row::default().cells().map(|(name, _)| name).collect();
            write!(writer, "{}\r\n", names.join(","))
        }
    }
}

/// Writes one link, in many small pieces: give it a buffered writer.
pub fn write_row(format: Format, row: &Row, writer: &mut dyn Write) -> io::Result<()> {
    if format == Format::Jsonl {
        serde_json::to_writer(&mut *writer, row)?;
        return writer.write_all(b"\n");
    }
    for (column, (_, cell)) in row.cells().enumerate() {
        writer.write_all(if column == 0 { b"" } else { b"," })?;
        match cell {
            Cell::Text(Some(text)) => write_cell(text, writer)?,
            Cell::Count(Some(count)) => write!(writer, "{count}")?,
            Cell::Flag(Some(flag)) => write!(writer, "{flag}")?,
            Cell::List(tags) => write_cell(&join_tags(tags)?, writer)?,
            Cell::Rules(rules) => {
                write_cell(&WrittenRule::json_of(rules).unwrap_or_default(), writer)?
            }
            Cell::Text(None) | Cell::Count(None) | Cell::Flag(None) => {}
        }
    }
    writer.write_all(b"\r\n")
}

/// Tags are joined by `|`, or written as a JSON array where that would not read back the same.
fn join_tags(tags: &[String]) -> io::Result<String> {
    let is_plain = |tag: &String| !tag.contains(['|', ',', '[']) && tag.trim() == tag;
    Ok(if tags.iter().all(is_plain) { tags.join("|") } else { serde_json::to_string(tags)? })
}

/// One CSV cell, which no spreadsheet will run.
pub fn write_cell(text: &str, writer: &mut dyn Write) -> io::Result<()> {
    let guard = if needs_guard(text) { "'" } else { "" };
    // Semicolons and tabs too: a spreadsheet that splits on them would start a cell there.
    if text.contains([',', ';', '\t', '"', '\r', '\n']) || text.ends_with(char::is_whitespace) {
        write!(writer, "\"{guard}{}\"", text.replace('"', "\"\""))
    } else {
        writer.write_all(guard.as_bytes())?;
        writer.write_all(text.as_bytes())
    }
}

/// Whether a spreadsheet might run the text, or import would trim it. Apostrophes before such a
/// text get one more, so that import can tell the guard from the user's own.
pub(super) fn needs_guard(text: &str) -> bool {
    text.trim_start_matches('\'').starts_with(|first: char| {
        matches!(first, '=' | '+' | '-' | '@' | '＝' | '＋' | '－' | '＠')
            || first.is_whitespace()
            || first == '\u{feff}'
    }) || text.ends_with(char::is_whitespace)
}
