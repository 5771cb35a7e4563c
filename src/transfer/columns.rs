//! What a file's column names mean, and which product wrote them.

use std::fmt;

use super::cells::is_absent;
use super::choice::{ColumnChoice, key_of};
use super::quoted;
pub use super::row::Column;
use super::row::NAMES;

pub const IGNORED_NAMES_MAX: usize = 20;
pub const YOURLS_COLUMNS: [&str; 6] = ["keyword", "url", "title", "timestamp", "ip", "clicks"];

/// The names that tell each source. The first match wins.
const SIGNATURES: [(Source, &str); 14] = [
    (Source::YourlsTable, "keyword url"),
    (Source::YourlsPlugin, "source target"),
    (Source::Shlink, "shortcode longurl"),
    (Source::Kutt, "address target"),
    (Source::Chhoto, "shortlink longlink"),
    (Source::Dub, "shortlink destinationurl"),
    (Source::Bitly, "link destinationurl"),
    (Source::Bitly, "bitlink"),
    (Source::Bitly, "link longurl"),
    (Source::Yourls, "shorturl url timestamp ip"),
    (Source::Golink, "short long lastedit"),
    (Source::Linklet, "code url"),
    (Source::Linklet, "shorturl url"),
    (Source::Linklet, "createdat url"),
];

/// The product that wrote a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Linklet,
    PlainList,
    YourlsTable,
    YourlsPlugin,
    /// Its API's answer.
    Yourls,
    Shlink,
    Kutt,
    Chhoto,
    Dub,
    Bitly,
    Golink,
    Redirects,
    Bookmarks,
    /// From codes to destinations, in JSON or YAML.
    Map,
    /// Known column names, in no product's combination.
    Other,
}

/// What a header's names, or an object's keys, mean.
pub struct Layout {
    pub names: Vec<String>,
    /// For each name.
    pub columns: Vec<Option<Column>>,
    pub source: Source,
    /// Why rows can't be read by it.
    pub fault: Option<String>,
    /// The user has said that no column holds codes.
    wants_no_codes: bool,
}

impl Layout {
    pub fn of(names: &[String], choices: &[ColumnChoice]) -> Self {
        let mut keys: Vec<String> = names.iter().map(|name| key_of(name)).collect();
        let (mut columns, mut fault) = (vec![None; names.len()], None);
        let has_all =
            |signature: &str| signature.split(' ').all(|name| find(&keys, name).is_some());
        let signed = SIGNATURES.into_iter().find(|(_, signature)| has_all(signature));
        let source = signed.map_or(Source::Other, |(source, _)| source);
        for choice in choices {
            if let Some(at) = choice.place_in(names) {
                (columns[at], keys[at]) = (Some(choice.column), String::new());
            }
        }
        let is_chosen = |column| choices.iter().any(|choice| choice.column == column);
        for &(column, patterns) in NAMES.iter().filter(|(column, _)| !is_chosen(*column)) {
            let patterns =
                if (source, column) == (Source::Kutt, Column::Owner) { "email" } else { patterns };
            let Some(at) = patterns.split(' ').find_map(|name| find(&keys, name)) else { continue };
            columns[at] = Some(column);
            if keys[at + 1..].contains(&keys[at]) {
                fault = Some(format!("{} is named twice; remove one", quoted(&names[at])));
            }
        }
        // A "link" is the destination, except among Kutt's and Bitly's names.
        let is_short =
            find(&keys, "address").is_some() || columns.contains(&Some(Column::CustomLinks));
        let lacks_url = !columns.contains(&Some(Column::Url)) && !is_chosen(Column::Url);
        if let Some(at) = find(&keys, "link").filter(|_| !is_short && lacks_url) {
            columns[at] = Some(Column::Url);
        }
        let wants_no_codes =
            choices.iter().any(|it| it.column == Column::Code && it.name.is_empty());
        Self { names: names.to_vec(), columns, source, fault, wants_no_codes }
    }

    pub fn has(&self, column: Column) -> bool {
        self.columns.contains(&Some(column))
    }

    pub fn has_only_short_links(&self) -> bool {
        self.has(Column::ShortLink) && !self.has(Column::Url)
    }

    /// Whether no known column that `is_filled` holds codes, so that an unknown one might.
    pub fn may_hide_codes(&self, is_filled: impl Fn(usize) -> bool) -> bool {
        let holds_codes = |(at, column): (usize, &Option<Column>)| {
            column.is_some_and(|column| Column::CODES.contains(&column)) && is_filled(at)
        };
        !self.wants_no_codes && !self.columns.iter().enumerate().any(holds_codes)
    }

    pub fn ignored(&self) -> impl Iterator<Item = &String> {
        let unknown = self.names.iter().zip(&self.columns).filter(|(_, column)| column.is_none());
        unknown.map(|(name, _)| name).filter(|name| !name.is_empty())
    }
}

fn find(keys: &[String], pattern: &str) -> Option<usize> {
    keys.iter().position(|key| match pattern.strip_suffix('*') {
        Some(start) => key.starts_with(start),
        None => key == pattern,
    })
}

pub fn ignored_note<'a>(names: impl Iterator<Item = &'a String>) -> Option<String> {
    let names: Vec<_> = names.take(IGNORED_NAMES_MAX).map(|name| quoted(name)).collect();
    (!names.is_empty()).then(|| format!("not carried over: {}", names.join(", ")))
}

/// A row as text by column, or why it could not be cut up.
pub struct Entry {
    pub line: u64,
    pub cells: Result<Cells, String>,
}

#[derive(Default)]
pub struct Cells {
    texts: [String; NAMES.len()],
    /// A spreadsheet may have changed them.
    pub from_table: bool,
    pub remarks: Vec<String>,
}

impl Cells {
    pub fn of_table() -> Self {
        Self { from_table: true, ..Self::default() }
    }

    /// Empty if the row has no such cell.
    pub fn get(&self, column: Column) -> &str {
        &self.texts[column as usize]
    }

    /// None also for the likes of `NULL` and `n/a`.
    pub fn present(&self, column: Column) -> Option<&str> {
        Some(self.get(column)).filter(|text| !is_absent(text))
    }

    pub fn set(&mut self, column: Column, text: String) {
        self.texts[column as usize] = text;
    }

    pub fn take(&mut self, column: Column) -> Option<String> {
        Some(std::mem::take(&mut self.texts[column as usize])).filter(|text| !text.is_empty())
    }
}

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Linklet => "linklet",
            Self::PlainList => "plain list",
            Self::YourlsTable => "YOURLS table",
            Self::YourlsPlugin => "YOURLS plugin",
            Self::Shlink => "Shlink",
            Self::Kutt => "Kutt",
            Self::Chhoto => "Chhoto URL",
            Self::Dub => "Dub",
            Self::Bitly => "Bitly",
            Self::Yourls => "YOURLS",
            Self::Golink => "golink",
            Self::Redirects => "_redirects",
            Self::Bookmarks => "bookmarks",
            Self::Map => "map of codes",
            Self::Other => "table of links",
        })
    }
}
