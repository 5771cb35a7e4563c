//! Finding a table's delimiter and header in its first rows.

use std::net::IpAddr;

use super::cells::{is_short_link, is_url, trim};
use super::columns::{Column, Layout, YOURLS_COLUMNS};
use super::doubt::unknown_codes;
use super::list::{self, List};
use super::split::{split, split_escaped};
use super::{ColumnChoice, ReadError, dates, quoted, redirects};

const DELIMITERS: [u8; 4] = *b",;\t|";
/// How many rows that are not blank are searched for a header.
const SAMPLE_ROWS_MAX: usize = 50;

pub struct Shape {
    pub delimiter: u8,
    pub rows: Rows,
    /// Where the header is or, without one, the first link.
    pub start: usize,
}

pub enum Rows {
    Table(Layout),
    List(List),
    Redirects,
}

struct Sample {
    delimiter: u8,
    rows: Vec<SampleRow>,
}

struct SampleRow {
    start: usize,
    line: u64,
    /// Trimmed, and without the empty ones at the end.
    cells: Vec<String>,
    width: usize,
}

impl Shape {
    pub fn of(text: &[u8], choices: &[ColumnChoice]) -> Result<Self, ReadError> {
        // Last first, since `max_by_key` takes the last of equals.
        let samples = DELIMITERS.into_iter().rev().map(|delimiter| Sample::of(text, delimiter));
        let samples: Vec<_> = samples.collect();
        let headers = samples.iter().filter_map(|sample| Some((sample, sample.header(choices)?)));
        let best = headers.max_by_key(|(_, (row, known_columns))| (*known_columns, row.width));
        if let Some((sample, (row, _))) = best.filter(|(_, (row, _))| row.cells.len() > 1) {
            return sample.table(&row.cells, row.start, row.start + 1, choices);
        }
        if choices.is_empty() && redirects::begins(text) {
            return Ok(Self { delimiter: b' ', rows: Rows::Redirects, start: 0 });
        }
        let sample = samples.iter().max_by_key(|sample| sample.list_score());
        let sample = sample.ok_or(ReadError::Unrecognised)?;
        let Sample { delimiter, rows } = sample;
        let list = |list, start| Ok(Self { delimiter: *delimiter, rows: Rows::List(list), start });
        let links: Vec<_> = rows.iter().filter(|row| row.url_column().is_some()).collect();
        let Some(first) = links.first() else {
            return match rows.len() <= usize::from(best.is_some()) {
                true => list(List::Urls { is_unsure: false }, text.len()),
                false => Err(ReadError::Unrecognised),
            };
        };
        // Under a header of short links alone, the URLs are no destinations.
        let above = || rows.iter().take_while(|row| row.start < first.start);
        if above().any(|row| Layout::of(&row.cells, choices).has_only_short_links()) {
            return Err(ReadError::Unrecognised);
        }
        if links.iter().any(|row| row.is_of_yourls_table()) {
            return sample.table(
                &YOURLS_COLUMNS.map(String::from),
                first.start,
                first.start,
                choices,
            );
        }
        if choices.iter().any(|choice| !choice.name.is_empty()) {
            let width = links.iter().map(|row| row.cells.len()).max().unwrap_or_default();
            let names: Vec<_> = (1..=width).map(|number| number.to_string()).collect();
            let mut choices = choices.to_vec();
            let is_free = |at: &usize| choices.iter().all(|it| it.place_in(&names) != Some(*at));
            let url_at =
                (0..first.cells.len()).filter(is_free).find(|at| is_url(&first.cells[*at]));
            if let Some(at) = url_at.filter(|_| choices.iter().all(|it| it.column != Column::Url)) {
                choices.push(ColumnChoice { column: Column::Url, name: names[at].clone() });
            }
            return sample.table(&names, first.start, first.start, &choices);
        }
        let pairs: Vec<_> = links.iter().filter_map(|row| row.pair()).collect();
        let is_pairs = 2 * pairs.len() > links.len();
        let is_wide = |row: &&SampleRow| {
            let texts = row.texts();
            let (_, url, rest) = list::parts(&texts, is_pairs);
            !is_url(url) || !list::goes_on(url, rest)
        };
        // A few such rows are URLs with commas in them.
        let wide = links.iter().copied().filter(is_wide).count();
        let no_header = ReadError::NoHeader { line: first.line };
        if wide > (links.len() / 2).max(1) {
            return Err(no_header);
        }
        let kind = match is_pairs {
            true => List::Pairs { is_short_first: is_short_first(&pairs).ok_or(no_header)? },
            false => List::Urls { is_unsure: wide == links.len() },
        };
        // An address with a slip in it is no title: it goes on, to be refused by its line.
        let is_address = |cell: &String| cell.contains('.') && !cell.contains(' ');
        list(kind, above().find(|row| row.cells.iter().any(is_address)).unwrap_or(first).start)
    }
}

/// The short URLs come first, unless only the others can be such. None if neither can.
fn is_short_first(pairs: &[[&str; 2]]) -> Option<bool> {
    let can_be_short = |side: usize| {
        2 * pairs.iter().filter(|pair| is_short_link(pair[side])).count() > pairs.len()
    };
    let has_one_host = |side: usize| {
        let mut hosts = pairs.iter().map(|pair| pair[side].split("://").last()?.split('/').next());
        let first = hosts.next();
        hosts.all(|host| Some(host) == first)
    };
    let bytes = |side: usize| pairs.iter().map(|pair| pair[side].len()).sum::<usize>();
    let is_second_plainly = (has_one_host(1) && !has_one_host(0) && bytes(1) < bytes(0))
        || (has_one_host(1) && 3 * bytes(1) < 2 * bytes(0));
    match (can_be_short(0), can_be_short(1)) {
        (true, true) => Some(!is_second_plainly),
        (false, false) => None,
        (first, _) => Some(first),
    }
}

impl Sample {
    fn of(text: &[u8], delimiter: u8) -> Self {
        let (mut rows, mut start) = (Vec::new(), 0);
        while start < text.len() && rows.len() < SAMPLE_ROWS_MAX {
            let escaped = split_escaped(&text[start..], delimiter);
            let escaped = escaped.filter(|row| row.cells.len() == YOURLS_COLUMNS.len());
            let Some(row) = escaped.or_else(|| split(&text[start..], delimiter, true).ok()) else {
                let line_end = memchr::memchr2(b'\n', b'\r', &text[start..]);
                start = line_end.map_or(text.len(), |at| start + at + 1);
                continue;
            };
            let mut cells: Vec<_> =
                row.cells.iter().map(|cell| trim(&String::from_utf8_lossy(cell)).into()).collect();
            while cells.pop_if(|cell: &mut String| cell.is_empty()).is_some() {}
            if !cells.is_empty() {
                let line = 1 + memchr::memchr_iter(b'\n', &text[..start]).count() as u64;
                rows.push(SampleRow { start, line, cells, width: row.cells.len() });
            }
            start += row.bytes;
        }
        Self { delimiter, rows }
    }

    /// A table with these names, which begins at `start` and has its links from `links_start` on.
    fn table(
        &self,
        names: &[String],
        start: usize,
        links_start: usize,
        choices: &[ColumnChoice],
    ) -> Result<Shape, ReadError> {
        let layout = Layout::of(names, choices);
        let rows = self.rows.iter().filter(|row| row.start >= links_start && row.cells != names);
        let texts = |at: usize| -> Vec<&str> {
            rows.clone().filter_map(|row| Some(row.cells.get(at)?.as_str())).collect()
        };
        let unmet = choices.iter().find(|it| !it.name.is_empty() && it.place_in(names).is_none());
        let unmet =
            unmet.map(|it| format!("--column names {}, which is no column here", quoted(&it.name)));
        let may_hide_codes = layout.may_hide_codes(|at| texts(at).iter().any(|it| !it.is_empty()));
        let mut unknown =
            (0..names.len()).filter(|at| may_hide_codes && layout.columns[*at].is_none());
        let doubt = unknown.find_map(|at| match names[at].as_str() {
            "" => unknown_codes(&(at + 1).to_string(), &texts(at)),
            name => unknown_codes(name, &texts(at)),
        });
        match layout.fault.clone().or(unmet).or(doubt) {
            None => Ok(Shape { delimiter: self.delimiter, rows: Rows::Table(layout), start }),
            Some(cause) => {
                let line =
                    self.rows.iter().find(|row| row.start == start).map_or(1, |row| row.line);
                Err(ReadError::At { line, cause })
            }
        }
    }

    /// The first row with the most known names, and how many those are.
    fn header(&self, choices: &[ColumnChoice]) -> Option<(&SampleRow, usize)> {
        // A number fits any row, so only one above the links can be the header then.
        let is_numbered = choices.iter().any(|choice| choice.number().is_some());
        let first_link = self.rows.iter().position(|row| row.url_column().is_some());
        let rows = &self.rows[..first_link.filter(|_| is_numbered).unwrap_or(self.rows.len())];
        let rows = rows.iter().rev().filter(|row| row.url_column().is_none());
        let layouts = rows.map(|row| (row, Layout::of(&row.cells, choices)));
        (layouts.filter(|(_, layout)| layout.has(Column::Url)))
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

    fn texts(&self) -> Vec<&str> {
        self.cells.iter().map(String::as_str).collect()
    }

    /// Its first two cells, if both are addresses.
    fn pair(&self) -> Option<[&str; 2]> {
        let spaced = self.cells[0].split_once(' ').map(|(one, two)| [one, two.trim_start()]);
        let pair = spaced.or_else(|| Some([&self.cells[0], self.cells.get(1)?]))?;
        ((is_url(pair[0]) || is_short_link(pair[0])) && is_url(pair[1])).then_some(pair)
    }

    /// Database tools leave the header out unless asked.
    fn is_of_yourls_table(&self) -> bool {
        matches!(&self.cells[..], [_, url, _, date, ip, _] if is_url(url)
            && (ip.parse::<IpAddr>().is_ok() || (ip.is_empty() && dates::is_written_date(date))))
    }
}
