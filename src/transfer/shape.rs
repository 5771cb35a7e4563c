//! Finding a table's delimiter and header in its first rows.

use std::net::IpAddr;

use super::ReadError;
use super::cells::{is_url, trim};
use super::columns::Layout;
use super::split::split;

const DELIMITERS: [u8; 4] = *b",;\t|";
/// How many rows that are not blank are searched for a header.
const SAMPLE_ROWS_MAX: usize = 50;
const YOURLS_COLUMNS: [&str; 6] = ["keyword", "url", "title", "timestamp", "ip", "clicks"];

pub struct Shape {
    pub delimiter: u8,
    /// The columns' names; None for a plain list.
    pub header: Option<Vec<String>>,
    /// Where the header is or, without one, the first link.
    pub start: usize,
}

struct Sample {
    delimiter: u8,
    rows: Vec<SampleRow>,
}

struct SampleRow {
    start: usize,
    /// Trimmed, and without the empty ones at the end.
    cells: Vec<String>,
    width: usize,
}

impl Shape {
    pub fn of(text: &[u8]) -> Result<Self, ReadError> {
        // Last first, since `max_by_key` takes the last of equals.
        let samples = DELIMITERS.into_iter().rev().map(|delimiter| Sample::of(text, delimiter));
        let samples: Vec<_> = samples.collect();
        let headers = samples.iter().filter_map(|sample| Some((sample, sample.header()?)));
        let best = headers.max_by_key(|(_, (row, known_columns))| (*known_columns, row.width));
        if let Some((sample, (row, _))) = best.filter(|(_, (row, _))| row.cells.len() > 1) {
            let header = Some(row.cells.clone());
            return Ok(Self { delimiter: sample.delimiter, header, start: row.start });
        }
        let sample = samples.iter().max_by_key(|sample| sample.list_score());
        let sample = sample.ok_or(ReadError::Unrecognised)?;
        let Sample { delimiter, rows } = sample;
        let shape = |header, start| Ok(Self { delimiter: *delimiter, header, start });
        let links: Vec<_> = rows.iter().filter(|row| row.url_column().is_some()).collect();
        let Some(first) = links.first() else {
            let is_empty = rows.len() <= usize::from(best.is_some());
            return if is_empty { shape(None, text.len()) } else { Err(ReadError::Unrecognised) };
        };
        // Under a header of short links alone, the URLs are no destinations.
        let above = rows.iter().take_while(|row| row.start < first.start);
        if above.map(|row| Layout::of(&row.cells)).any(|layout| layout.has_only_short_links()) {
            return Err(ReadError::Unrecognised);
        }
        if first.is_of_yourls_table() {
            return shape(Some(YOURLS_COLUMNS.map(String::from).into()), first.start);
        }
        let is_wide = |row: &&SampleRow| row.url_column() != Some(row.cells.len() - 1);
        // A few such rows are URLs with commas in them.
        if links.iter().copied().filter(is_wide).count() > (links.len() / 2).max(1) {
            let line = 1 + memchr::memchr_iter(b'\n', &text[..first.start]).count() as u64;
            return Err(ReadError::NoHeader { line });
        }
        // An address with a slip in it is no title: it goes on, to be refused by its line.
        let has_address = |row: &&SampleRow| {
            let is_address = |cell: &String| cell.contains('.') && !cell.contains(' ');
            row.url_column().is_some() || row.cells.iter().any(is_address)
        };
        shape(None, rows.iter().find(has_address).unwrap_or(first).start)
    }
}

impl Sample {
    fn of(text: &[u8], delimiter: u8) -> Self {
        let (mut rows, mut start) = (Vec::new(), 0);
        while start < text.len() && rows.len() < SAMPLE_ROWS_MAX {
            let Ok(row) = split(&text[start..], delimiter, true) else {
                let line_end = memchr::memchr2(b'\n', b'\r', &text[start..]);
                start = line_end.map_or(text.len(), |at| start + at + 1);
                continue;
            };
            let mut cells: Vec<_> =
                row.cells.iter().map(|cell| trim(&String::from_utf8_lossy(cell)).into()).collect();
            while cells.pop_if(|cell: &mut String| cell.is_empty()).is_some() {}
            if !cells.is_empty() {
                rows.push(SampleRow { start, cells, width: row.cells.len() });
            }
            start += row.bytes;
        }
        Self { delimiter, rows }
    }

    /// The first row with the most known names, and how many those are.
    fn header(&self) -> Option<(&SampleRow, usize)> {
        let rows = self.rows.iter().rev().filter(|row| row.url_column().is_none());
        let layouts = rows.map(|row| (row, Layout::of(&row.cells)));
        (layouts.filter(|(_, layout)| layout.has_url()))
            .map(|(row, layout)| (row, layout.columns.iter().flatten().count()))
            .max_by_key(|&(_, known_columns)| known_columns)
    }

    /// The right delimiter stands before URLs or, failing that, after them.
    fn list_score(&self) -> (usize, usize) {
        let count = |test: fn(&SampleRow) -> bool| self.rows.iter().filter(|row| test(row)).count();
        (count(|row| row.url_column() > Some(0)), count(|row| row.width > 1))
    }
}

impl SampleRow {
    fn url_column(&self) -> Option<usize> {
        // A space may stand for the delimiter in a typed list.
        let is_link = |cell: &String| {
            is_url(cell) || cell.split_once(' ').is_some_and(|(_, rest)| is_url(rest.trim_start()))
        };
        self.cells.iter().position(is_link)
    }

    /// Database tools leave the header out unless asked.
    fn is_of_yourls_table(&self) -> bool {
        matches!(&self.cells[..], [_, url, _, _, ip, _] if is_url(url) && ip.parse::<IpAddr>().is_ok())
    }
}
