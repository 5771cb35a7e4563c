//! Writing links as JSON Lines or CSV.

use std::io::{self, Write};
use std::str::FromStr;

use super::Row;

const CSV_HEADER: &str = "code,url,short_url,title,tags,created_at,clicks,owner,state,flagged,\
                          expires_at,max_clicks,forward_query,custom_code\r\n";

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
        Format::Csv => writer.write_all(CSV_HEADER.as_bytes()),
    }
}

/// Writes one link, in many small pieces: give it a buffered writer.
pub fn write_row(format: Format, row: &Row, writer: &mut dyn Write) -> io::Result<()> {
    if format == Format::Jsonl {
        serde_json::to_writer(&mut *writer, row)?;
        return writer.write_all(b"\n");
    }
    let flag = |flag: Option<bool>| flag.map(|flag| if flag { "true" } else { "false" });
    let (mut clicks, mut max_clicks) = (itoa::Buffer::new(), itoa::Buffer::new());
    let tags = join_tags(&row.tags)?;
    let cells = [
        row.code.as_deref(),
        Some(&row.url),
        row.short_url.as_deref(),
        row.title.as_deref(),
        Some(&tags),
        row.created_at.as_deref(),
        row.clicks.map(|count| clicks.format(count)),
        row.owner.as_deref(),
        row.state.as_deref(),
        flag(row.flagged),
        row.expires_at.as_deref(),
        row.max_clicks.map(|count| max_clicks.format(count)),
        flag(row.forward_query),
        flag(row.custom_code),
    ];
    for (column, cell) in cells.into_iter().enumerate() {
        writer.write_all(if column == 0 { b"" } else { b"," })?;
        write_cell(cell.unwrap_or_default(), writer)?;
    }
    writer.write_all(b"\r\n")
}

/// Tags are joined by `|`, or written as a JSON array where that would not read back the same.
fn join_tags(tags: &[String]) -> io::Result<String> {
    let is_plain = |tag: &String| !tag.contains(['|', ',', '[']) && tag.trim() == tag;
    Ok(if tags.iter().all(is_plain) { tags.join("|") } else { serde_json::to_string(tags)? })
}

fn write_cell(text: &str, writer: &mut dyn Write) -> io::Result<()> {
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
