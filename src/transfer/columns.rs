//! What a file's column names mean, and which product wrote them.

use std::fmt;

use super::quoted;
pub use super::row::Column;
use super::row::NAMES;

pub const IGNORED_NAMES_MAX: usize = 20;

/// The names that tell each source. The first match wins.
const SIGNATURES: [(Source, &str); 11] = [
    (Source::YourlsTable, "keyword url"),
    (Source::YourlsPlugin, "source target"),
    (Source::Shlink, "shortcode longurl"),
    (Source::Kutt, "address target"),
    (Source::Chhoto, "shortlink longlink"),
    (Source::Dub, "shortlink destinationurl"),
    (Source::Bitly, "link destinationurl"),
    (Source::Bitly, "bitlink"),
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
    Shlink,
    Kutt,
    Chhoto,
    Dub,
    Bitly,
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
}

impl Layout {
    pub fn of(names: &[String]) -> Self {
        let keys: Vec<String> = names.iter().map(|name| key_of(name)).collect();
        let find = |pattern: &str| {
            keys.iter().position(|key| match pattern.strip_suffix('*') {
                Some(start) => key.starts_with(start),
                None => key == pattern,
            })
        };
        let (mut columns, mut fault) = (vec![None; names.len()], None);
        for &(column, patterns) in NAMES {
            let Some(at) = patterns.split(' ').find_map(find) else { continue };
            columns[at] = Some(column);
            if keys[at + 1..].contains(&keys[at]) {
                fault = Some(format!("{} is named twice; remove one", quoted(&names[at])));
            }
        }
        // A "link" is the destination, except among Kutt's and Bitly's names.
        let is_short = find("address").is_some() || columns.contains(&Some(Column::CustomLinks));
        if let Some(at) =
            find("link").filter(|_| !is_short && !columns.contains(&Some(Column::Url)))
        {
            columns[at] = Some(Column::Url);
        }
        let has_all = |signature: &str| signature.split(' ').all(|name| find(name).is_some());
        let signed = SIGNATURES.into_iter().find(|(_, signature)| has_all(signature));
        let source = signed.map_or(Source::Other, |(source, _)| source);
        Self { names: names.to_vec(), columns, source, fault }
    }

    pub fn has_url(&self) -> bool {
        self.columns.contains(&Some(Column::Url))
    }

    pub fn has_only_short_links(&self) -> bool {
        self.columns.contains(&Some(Column::ShortLink)) && !self.has_url()
    }

    pub fn ignored(&self) -> impl Iterator<Item = &String> {
        let unknown = self.names.iter().zip(&self.columns).filter(|(_, column)| column.is_none());
        unknown.map(|(name, _)| name).filter(|name| !name.is_empty())
    }
}

fn key_of(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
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
            Self::Other => "table of links",
        })
    }
}
