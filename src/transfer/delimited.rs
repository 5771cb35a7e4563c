//! The entries of a CSV file, a plain list or `_redirects`.

use std::io;

use super::cells::{is_url, trim};
use super::columns::{Cells, Entry, Layout, Source, ignored_note};
use super::export::needs_guard;
use super::list::List;
use super::shape::{Rows, Shape};
use super::split::{Split, SplitError, split, split_escaped};
use super::text::{self, NOT_UTF_8, Text};
use super::{ColumnChoice, ReadError, habits, redirects};

pub struct Delimited {
    pub text: Text,
    delimiter: u8,
    rows: Rows,
    /// The line of the header or, without one, of the first link, if there is text above it.
    line_after_title: Option<u64>,
}

impl Delimited {
    pub fn new(mut text: Text, choices: &[ColumnChoice]) -> Result<Self, ReadError> {
        let Shape { delimiter, rows, start } = Shape::of(text.ahead(), choices)?;
        let is_blank = |byte: &u8| byte.is_ascii_whitespace() || *byte == delimiter;
        let has_title = !text.ahead()[..start].iter().all(is_blank);
        text.advance(start)?;
        let line_after_title = has_title.then_some(text.line());
        Ok(Self { text, delimiter, rows, line_after_title })
    }

    pub fn source(&self) -> Source {
        match &self.rows {
            Rows::Table(layout) => layout.source,
            Rows::List(_) => Source::PlainList,
            Rows::Redirects => Source::Redirects,
        }
    }

    pub fn notes(&self) -> Vec<String> {
        let title = self
            .line_after_title
            .map(|line| format!("the text above line {line} was taken for a heading"));
        let of_rows = match &self.rows {
            Rows::Table(layout) => [
                habits::note(layout.source, |column| layout.has(column)),
                ignored_note(layout.ignored()),
            ],
            Rows::List(List::Pairs { is_short_first }) => {
                let (taken, other) = if *is_short_first { ("first", 2) } else { ("second", 1) };
                let note = format!(
                    "the {taken} address of each row was taken for the short one; \
                     --column short_url={other} says otherwise"
                );
                [Some(note), None]
            }
            _ => [None, None],
        };
        title.into_iter().chain(of_rows.into_iter().flatten()).collect()
    }

    pub fn next(&mut self) -> io::Result<Option<Entry>> {
        while !self.text.ahead().is_empty() {
            let (ahead, line) = (self.text.ahead(), self.text.line());
            let cells = match self.split(ahead) {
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

    fn split<'t>(&self, ahead: &'t [u8]) -> Result<Split<'t>, SplitError> {
        let (delimiter, is_whole) = (self.delimiter, self.text.sees_end());
        match &self.rows {
            Rows::Table(layout) if layout.source == Source::YourlsTable => {
                let escaped = split_escaped(ahead, delimiter).filter(|row| {
                    row.cells.len() == layout.names.len() && (is_whole || row.bytes < ahead.len())
                });
                escaped.map_or_else(|| split(ahead, delimiter, is_whole), Ok)
            }
            // The line is one cell.
            Rows::Redirects => split(ahead, 0, is_whole),
            _ => split(ahead, delimiter, is_whole),
        }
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
        match &self.rows {
            Rows::Table(layout) => self.cells_under(layout, texts, all.len(), raw),
            Rows::List(list) => Some(list.cells_of(texts, raw)),
            Rows::Redirects => redirects::cells_of(first),
        }
    }

    /// `width` counts the empty cells at the row's end too.
    fn cells_under(
        &self,
        layout: &Layout,
        texts: &[&str],
        width: usize,
        raw: &[u8],
    ) -> Option<Result<Cells, String>> {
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
        if width < layout.names.len() && !matches!(raw.last(), Some(b'\n' | b'\r')) {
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
