//! The entries of a CSV file or a plain list.

use std::io;

use super::cells::{is_url, trim};
use super::columns::{Cells, Column, Entry, Layout, Source, ignored_note};
use super::export::needs_guard;
use super::shape::Shape;
use super::split::{SplitError, split};
use super::text::{self, NOT_UTF_8, Text};
use super::{ReadError, quoted};

pub struct Delimited {
    pub text: Text,
    delimiter: u8,
    /// None for a plain list.
    layout: Option<Layout>,
    /// The line of the header or, without one, of the first link, if there is text above it.
    line_after_title: Option<u64>,
}

impl Delimited {
    pub fn new(mut text: Text) -> Result<Self, ReadError> {
        let Shape { delimiter, header, start } = Shape::of(text.ahead())?;
        let is_blank = |byte: &u8| byte.is_ascii_whitespace() || *byte == delimiter;
        let has_title = !text.ahead()[..start].iter().all(is_blank);
        text.advance(start)?;
        let (layout, line) = (header.map(|names| Layout::of(&names)), text.line());
        if let Some(cause) = layout.as_ref().and_then(|layout| layout.fault.clone()) {
            return Err(ReadError::Header { line, cause });
        }
        Ok(Self { text, delimiter, layout, line_after_title: has_title.then_some(line) })
    }

    pub fn source(&self) -> Source {
        self.layout.as_ref().map_or(Source::PlainList, |layout| layout.source)
    }

    pub fn notes(&self) -> Vec<String> {
        let title = self
            .line_after_title
            .map(|line| format!("the text above line {line} was taken for a heading"));
        let ignored = self.layout.as_ref().and_then(|layout| ignored_note(layout.ignored()));
        title.into_iter().chain(ignored).collect()
    }

    pub fn next(&mut self) -> io::Result<Option<Entry>> {
        while !self.text.ahead().is_empty() {
            let (ahead, line) = (self.text.ahead(), self.text.line());
            let cells = match split(ahead, self.delimiter, self.text.sees_end()) {
                Ok(row) => {
                    let texts: Result<Vec<_>, _> =
                        row.cells.iter().map(|cell| str::from_utf8(cell)).collect();
                    let cells = match texts {
                        Ok(texts) => self.cells_of(&texts, &ahead[..row.bytes]),
                        Err(_) => Some(Err(NOT_UTF_8.into())),
                    };
                    self.text.advance(row.bytes)?;
                    cells
                }
                Err(error) => {
                    let has_line_end = memchr::memchr2(b'\n', b'\r', ahead).is_some();
                    let is_open = error == SplitError::OpenQuote;
                    let cause = if is_open && (has_line_end || self.text.sees_end()) {
                        "a double quote is not closed; write one inside a cell as \"\"".into()
                    } else {
                        text::too_long()
                    };
                    self.text.skip_line()?;
                    Some(Err(cause))
                }
            };
            if let Some(cells) = cells {
                return Ok(Some(Entry { line, cells }));
            }
        }
        Ok(None)
    }

    /// None for a blank row, a comment or a header, which joined files repeat.
    fn cells_of(&self, all: &[&str], raw: &[u8]) -> Option<Result<Cells, String>> {
        let texts = &all[..=all.iter().rposition(|text| !trim(text).is_empty())?];
        let first = trim(texts[0]);
        let is_comment = first.starts_with("# ")
            || (texts.len() == 1 && (first.starts_with('#') || first.starts_with("```")));
        // A title may begin like a comment, in a row that holds a link.
        if is_comment && !texts.iter().any(|text| is_url(trim(text))) {
            return None;
        }
        let Some(layout) = &self.layout else { return Some(list_cells(texts, raw)) };
        if texts.iter().map(|text| trim(text)).eq(&layout.names) {
            return None;
        }
        if texts.len() > layout.names.len() {
            return Some(Err(format!(
                "the row has {} cells and the header {}; put double quotes around a cell that \
                 holds {:?}",
                texts.len(),
                layout.names.len(),
                char::from(self.delimiter),
            )));
        }
        let mut cells = Cells::of_table();
        for (text, column) in texts.iter().zip(&layout.columns) {
            let guarded = text.trim_start().strip_prefix('\'');
            let guarded =
                guarded.filter(|rest| layout.source == Source::Linklet && needs_guard(rest));
            if let Some(column) = column {
                cells.set(*column, guarded.unwrap_or_else(|| trim(text)).into());
            }
        }
        if texts.iter().any(|text| self.holds_a_row(text)) {
            cells.remarks.push("a quoted cell seems to hold further rows; check its quotes".into());
        }
        if all.len() < layout.names.len() && !matches!(raw.last(), Some(b'\n' | b'\r')) {
            cells.remarks.push("the file ends within this row; check that it is whole".into());
        }
        Some(Ok(cells))
    }

    /// Two stray quotes make one valid cell of all that is between them.
    fn holds_a_row(&self, cell: &str) -> bool {
        cell.split_once('\n')
            .is_some_and(|(_, rest)| rest.split(char::from(self.delimiter)).skip(1).any(is_url))
    }
}

/// Reads `url` or `code,url`. A list is seldom quoted, so the URL runs to the end of the line.
fn list_cells(texts: &[&str], raw: &[u8]) -> Result<Cells, String> {
    let first = trim(texts[0]);
    let spaced = first.split_once(' ').filter(|(_, rest)| is_url(rest.trim_start()));
    let (code, url, rest) = match (spaced, texts) {
        _ if is_url(first) => ("", first, &texts[1..]),
        (Some((code, url)), _) => (code, url.trim_start(), &texts[1..]),
        (None, [_, url, rest @ ..]) => (first, trim(url), rest),
        (None, _) => ("", first, &[][..]),
    };
    let mut cells = Cells::of_table();
    cells.set(Column::Code, code.into());
    cells.set(Column::Url, url.into());
    if let Some(last) = rest.last().map(|last| trim(last)) {
        let raw = String::from_utf8_lossy(raw);
        let whole = raw.find(url).zip(raw.rfind(last));
        let whole = whole.and_then(|(start, last_start)| raw.get(start..last_start + last.len()));
        let Some(whole) = whole.filter(|whole| is_url(whole) && !whole.contains([' ', '\t', '"']))
        else {
            return Err(format!(
                "{} follows the URL; write a URL or code,url on each line, or add a header",
                quoted(last)
            ));
        };
        cells.remarks.push(format!("{} was read as part of the URL", quoted(&whole[url.len()..])));
        cells.set(Column::Url, whole.into());
    }
    Ok(cells)
}
