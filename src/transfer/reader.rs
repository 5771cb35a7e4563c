//! Reading another shortener's export, or our own.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;
use std::sync::Arc;

use super::base_path::{BasePaths, Site};
use super::columns::{Column, Entry, Source};
use super::dates::{self, DateOrder, Evidence};
use super::delimited::Delimited;
use super::json::Json;
use super::outcome::{BOOKMARKS_BYTES_MAX, Outcome, ReadError, YAML_BYTES_MAX};
use super::sql::Sql;
use super::text::{Encoding, Text};
use super::{ColumnChoice, bookmarks, convert, yaml};

/// Yields a [`Record`] for each row of a file, in order, holding one row at a time.
///
/// A bad row is a record like any other, and reading goes on. An `Err` is the last item: the
/// records before it stand, and the rest of the file is unread. URLs and codes are not validated.
///
/// ```
/// use linklet::transfer::{Options, Outcome, Reader, Source};
///
/// let file = "source,target,hits\n/docs/,https://example.com/,12\n/faq/,,3\n";
/// let mut reader = Reader::from_bytes(file.as_bytes(), Options::default())?;
/// assert_eq!(reader.source(), Source::YourlsPlugin);
/// let (mut links, mut report) = (Vec::new(), Vec::new());
/// while let Some(record) = reader.next().transpose()? {
///     match record.outcome {
///         Outcome::Links { rows, remarks } => {
///             links.extend(rows);
///             report.extend(remarks);
///         }
///         Outcome::Skipped(why) | Outcome::Refused(why) => {
///             report.push(format!("line {}: {why}", record.line));
///         }
///     }
///     // A progress bar takes `reader.bytes_read()` here.
/// }
/// report.extend(reader.notes());
/// assert_eq!(links[0].code.as_deref(), Some("docs"));
/// assert_eq!(report, ["line 3: the row has no destination URL"]);
/// # Ok::<(), linklet::transfer::ReadError>(())
/// ```
pub struct Reader {
    entries: Entries,
    options: Options,
    paths: BasePaths,
    /// Opens the file a second time, to settle the order of its dates. None for a pipe.
    reopen: Option<Reopen>,
    /// Gathered when the first ambiguous date is met.
    evidence: Option<Evidence>,
    bytes_total: Option<u64>,
    is_empty: bool,
    ended: bool,
}

type Reopen = Box<dyn Fn() -> io::Result<Box<dyn Read + Send>> + Send>;

/// The flags of `import`, whose types are `FromStr` with errors fit for a user, and its server.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// For a file without a byte-order mark; UTF-8 if none.
    pub encoding: Option<Encoding>,
    pub date_order: Option<DateOrder>,
    pub columns: Vec<ColumnChoice>,
    pub site: Site,
}

/// One row of the file. Blank rows, comments and headers are none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// The line on which the row starts, from 1.
    pub line: u64,
    pub outcome: Outcome,
}

impl Reader {
    /// Opens a file or a pipe, and recognises its source from its start.
    pub fn open(path: &Path, options: Options) -> Result<Self, ReadError> {
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        let mut reader = Self::new(Box::new(file), options)?;
        if metadata.is_file() {
            let path = path.to_owned();
            reader.reopen = Some(Box::new(move || Ok(Box::new(File::open(&path)?))));
            reader.bytes_total = Some(metadata.len());
        }
        Ok(reader)
    }

    /// Reads bytes as if they were a file. For tests and fuzzers: no input makes it panic or hang.
    pub fn from_bytes(bytes: &[u8], options: Options) -> Result<Self, ReadError> {
        let bytes = Arc::<[u8]>::from(bytes);
        let mut reader = Self::new(Box::new(Cursor::new(bytes.clone())), options)?;
        reader.bytes_total = Some(bytes.len() as u64);
        reader.reopen = Some(Box::new(move || Ok(Box::new(Cursor::new(bytes.clone())))));
        Ok(reader)
    }

    fn new(input: Box<dyn Read + Send>, options: Options) -> Result<Self, ReadError> {
        let entries = Entries::new(input, &options)?;
        Ok(Self {
            entries,
            paths: BasePaths::new(options.site.clone()),
            options,
            reopen: None,
            evidence: None,
            bytes_total: None,
            is_empty: true,
            ended: false,
        })
    }

    /// Displays as a name for the report: "Shlink".
    pub fn source(&self) -> Source {
        match &self.entries {
            Entries::Delimited(file) => file.source(),
            Entries::Json(json) => json.source(),
            Entries::Sql(_) => Source::YourlsTable,
        }
    }

    /// How much of the file has been read. It runs up to 256 KiB ahead of the records.
    pub fn bytes_read(&self) -> u64 {
        match &self.entries {
            Entries::Delimited(file) => file.text.bytes_read(),
            Entries::Json(json) => json.text.bytes_read(),
            Entries::Sql(dump) => dump.text.bytes_read(),
        }
    }

    /// The file's size; None for a pipe.
    pub fn bytes_total(&self) -> Option<u64> {
        self.bytes_total
    }

    /// Remarks on the whole file, such as the columns left out. Ask after the last record.
    pub fn notes(&self) -> Vec<String> {
        let of_file = match &self.entries {
            _ if self.is_empty => vec!["the file holds no links".into()],
            Entries::Delimited(file) => file.notes(),
            Entries::Json(json) => json.notes(),
            Entries::Sql(dump) => dump.notes(),
        };
        of_file.into_iter().chain(self.paths.notes()).collect()
    }

    fn next_record(&mut self) -> Result<Option<Record>, ReadError> {
        let Some(Entry { line, cells }) = self.entries.next()? else { return Ok(None) };
        self.is_empty = false;
        let outcome = cells.map(|cells| {
            let is_ambiguous = |column| dates::is_ambiguous(cells.get(column));
            let order = match self.options.date_order {
                None if Column::DATES.into_iter().any(is_ambiguous) => self.implied_date_order(),
                given => given,
            };
            convert::outcome(cells, self.source(), order, &self.options.columns, &mut self.paths)
        });
        Ok(Some(Record { line, outcome: outcome.unwrap_or_else(Outcome::Refused) }))
    }

    /// The file outranks its source's habit, since a spreadsheet may have written it anew.
    fn implied_date_order(&mut self) -> Option<DateOrder> {
        let evidence = self.evidence.unwrap_or_else(|| self.gather_evidence());
        self.evidence = Some(evidence);
        evidence.order((self.source() == Source::Bitly).then_some(DateOrder::MonthFirst))
    }

    /// Errors end the search only: the first reading meets and reports them itself.
    fn gather_evidence(&self) -> Evidence {
        let mut evidence = Evidence::default();
        let input = self.reopen.as_ref().and_then(|reopen| reopen().ok());
        if let Some(mut entries) = input.and_then(|input| Entries::new(input, &self.options).ok()) {
            while let Ok(Some(entry)) = entries.next() {
                if let Ok(cells) = entry.cells {
                    for column in Column::DATES {
                        evidence.add(cells.get(column));
                    }
                }
            }
        }
        evidence
    }
}

impl Iterator for Reader {
    type Item = Result<Record, ReadError>;

    fn next(&mut self) -> Option<Self::Item> {
        let item = if self.ended { None } else { self.next_record().transpose() };
        self.ended = !matches!(item, Some(Ok(_)));
        item
    }
}

enum Entries {
    Delimited(Delimited),
    Json(Box<Json>),
    Sql(Sql),
}

impl Entries {
    fn new(input: Box<dyn Read + Send>, options: &Options) -> Result<Self, ReadError> {
        let text = Text::new(input, options.encoding)?;
        let start = text.ahead();
        // Archives, workbooks and UTF-16 all begin with many of these.
        if start.iter().take(64).filter(|&&byte| byte == 0).count() > 3 {
            return Err(ReadError::NotText);
        }
        let columns = &options.columns;
        let (text, source) = if Json::begins(start) {
            (text, None)
        } else if bookmarks::begins(start) {
            (text.rewritten(BOOKMARKS_BYTES_MAX, bookmarks::to_json)?, Some(Source::Bookmarks))
        } else if Sql::begins(start) {
            return Ok(Self::Sql(Sql::new(text, columns)));
        } else if yaml::begins(start) {
            (text.rewritten(YAML_BYTES_MAX, yaml::to_json)?, None)
        } else {
            return Delimited::new(text, columns).map(Self::Delimited);
        };
        Ok(Self::Json(Box::new(Json::new(text, source, columns)?)))
    }

    fn next(&mut self) -> Result<Option<Entry>, ReadError> {
        match self {
            Self::Delimited(file) => Ok(file.next()?),
            Self::Json(json) => json.next(),
            Self::Sql(dump) => dump.next(),
        }
    }
}
