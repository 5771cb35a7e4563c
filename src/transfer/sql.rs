//! The entries of the links' table in a MySQL dump of YOURLS.
//!
//! The log of clicks can make a dump gigabytes long, so it is read a row at a time. SQL crates
//! take a whole text, and are each about a tenth of this program's size.

use winnow::Parser;
use winnow::ascii::{Caseless, alphanumeric1, hex_digit1, multispace0, multispace1};
use winnow::combinator::{alt, delimited, opt, preceded, repeat, separated};
use winnow::error::EmptyError;
use winnow::token::{any, none_of, take_till, take_while};

use super::columns::{Cells, Entry, Layout, YOURLS_COLUMNS, ignored_note};
use super::text::{NOT_UTF_8, Text, content_lines};
use super::{ColumnChoice, ReadError};

type Parsed<T> = Result<T, EmptyError>;

const FIRST_WORDS: [&str; 10] = [
    "/*",
    "insert into ",
    "insert ignore ",
    "replace into ",
    "create table ",
    "create database ",
    "drop table ",
    "lock tables ",
    "start transaction",
    "set names ",
];

pub struct Sql {
    pub text: Text,
    choices: Vec<ColumnChoice>,
    /// None until the table is met.
    layout: Option<Layout>,
    is_among_rows: bool,
}

impl Sql {
    pub fn begins(text: &[u8]) -> bool {
        content_lines(text).first().is_some_and(|line| {
            let lower = line.to_ascii_lowercase();
            FIRST_WORDS.iter().any(|words| lower.starts_with(words))
                || ((line.starts_with("SET ") || line.starts_with("USE ")) && line.ends_with(';'))
        })
    }

    pub fn new(text: Text, choices: &[ColumnChoice]) -> Self {
        Self { text, choices: choices.into(), layout: None, is_among_rows: false }
    }

    pub fn notes(&self) -> Vec<String> {
        self.layout.iter().filter_map(|layout| ignored_note(layout.ignored())).collect()
    }

    pub fn next(&mut self) -> Result<Option<Entry>, ReadError> {
        loop {
            let (ahead, line) = (self.text.ahead(), self.text.line());
            match ahead {
                [] if self.is_among_rows => return Err(ReadError::CutShort { line }),
                [] if self.layout.is_none() => return Err(ReadError::NoTable),
                [] => return Ok(None),
                [b',' | b' ' | b'\t' | b'\r' | b'\n', ..] => self.text.advance(1)?,
                [0xEF, 0xBB, 0xBF, ..] => self.text.advance(3)?,
                [b'#', ..] | [b'-', b'-', ..] | [b'`', b'`', b'`', ..] => self.text.skip_line()?,
                [b'/', b'*', ..] => {
                    let mut last = 0;
                    self.text.skip_through(|byte| {
                        [std::mem::replace(&mut last, byte), byte] == *b"*/"
                    })?;
                }
                [b'(', ..] if self.is_among_rows => {
                    return Ok(Some(Entry { line, cells: self.read_row()? }));
                }
                _ if is_unreadable_insertion(ahead) => {
                    self.skip_through_unquoted(b';')?;
                    let cause =
                        "the statement is not INSERT INTO table VALUES (...), and was not read";
                    return Ok(Some(Entry { line, cells: Err(cause.into()) }));
                }
                _ => self.read_statement()?,
            }
        }
    }

    /// Moves to the rows of the table, or else past the statement.
    fn read_statement(&mut self) -> Result<(), ReadError> {
        let ahead = self.text.ahead();
        let insertion = insertion.parse_peek(ahead).ok();
        let passed = insertion.as_ref().map(|(rest, _)| ahead.len() - rest.len());
        let table = insertion.or_else(|| creation.parse_peek(ahead).ok()).map(|(_, table)| table);
        // Its prefix is a setting.
        let names = table.filter(|(name, _)| name.ends_with("url")).map(|(_, names)| names);
        let names =
            names.filter(|names| names.is_empty() || names.iter().any(|it| it == "keyword"));
        self.is_among_rows = names.is_some() && passed.is_some();
        match names {
            Some(names) if !names.is_empty() => {
                self.layout = Some(Layout::of(&names, &self.choices))
            }
            Some(_) if self.layout.is_none() => {
                self.layout = Some(Layout::of(&YOURLS_COLUMNS.map(String::from), &self.choices));
            }
            _ => {}
        }
        match passed.filter(|_| self.is_among_rows) {
            Some(bytes) => self.text.advance(bytes)?,
            None => _ = self.skip_through_unquoted(b';')?,
        }
        Ok(())
    }

    fn read_row(&mut self) -> Result<Result<Cells, String>, ReadError> {
        let (ahead, line) = (self.text.ahead(), self.text.line());
        let row: Parsed<(_, Vec<_>)> = list(value).parse_peek(ahead);
        let Ok((rest, values)) = row else {
            return match self.skip_through_unquoted(b')')? {
                true => Ok(Err("the row is not a list of SQL values, or is too long".into())),
                false => Err(ReadError::CutShort { line }),
            };
        };
        self.text.advance(ahead.len() - rest.len())?;
        let columns = &self.layout.as_ref().expect("rows follow their table's name").columns;
        if values.len() != columns.len() {
            let (values, columns) = (values.len(), columns.len());
            return Ok(Err(format!("the row has {values} values and its table {columns} columns")));
        }
        let mut cells = Cells::default();
        for (value, column) in values.into_iter().zip(columns) {
            let Some(column) = *column else { continue };
            let Ok(text) = str::from_utf8(&value) else { return Ok(Err(NOT_UTF_8.into())) };
            cells.set(column, text.trim().into());
        }
        Ok(Ok(cells))
    }

    fn skip_through_unquoted(&mut self, last: u8) -> std::io::Result<bool> {
        let (mut quote, mut escaped) = (None, false);
        self.text.skip_through(|byte| {
            match (quote, byte) {
                _ if escaped => escaped = false,
                (Some(_), b'\\') => escaped = true,
                (Some(opening), _) if opening == byte => quote = None,
                (None, b'\'' | b'"' | b'`') => quote = Some(byte),
                _ => {}
            }
            quote.is_none() && byte == last
        })
    }
}

/// Passing over it would lose links without a word.
fn is_unreadable_insertion(text: &[u8]) -> bool {
    let head = text.iter().take(100).take_while(|byte| !b"(';".contains(byte));
    let head: String = head.map(|byte| char::from(byte.to_ascii_lowercase())).collect();
    (head.contains("insert") || head.contains("replace"))
        && head.contains("_url")
        && insertion.parse_peek(text).is_err()
}

/// What MySQL means by a backslash and this byte.
fn unescaped(byte: u8) -> u8 {
    match byte {
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'0' => 0,
        b'Z' => 0x1a,
        other => other,
    }
}

/// `INSERT INTO table (columns) VALUES`, where the columns may be left out.
fn insertion(input: &mut &[u8]) -> Parsed<(String, Vec<String>)> {
    (alt((word("insert"), word("replace"))), opt(word("ignore")), word("into"))
        .parse_next(input)?;
    let (table, names, _) = (name, opt(list(name)), word("values")).parse_next(input)?;
    Ok((table, names.unwrap_or_default()))
}

/// `CREATE TABLE table (`, and the columns, which a dump writes one to a line before the keys.
fn creation(input: &mut &[u8]) -> Parsed<(String, Vec<String>)> {
    let optional = opt((word("if"), word("not"), word("exists")));
    let table =
        delimited((word("create"), word("table"), optional), name, word("(")).parse_next(input)?;
    let column = delimited(word("`"), name, take_till(1.., b"\r\n"));
    let names: Vec<_> = repeat(0.., column).parse_next(input)?;
    // On one line, only the first was seen.
    Ok((table, if names.len() == 1 { Vec::new() } else { names }))
}

fn word<'i>(text: &'static str) -> impl Parser<&'i [u8], (), EmptyError> {
    (multispace0, Caseless(text)).void()
}

fn name(input: &mut &[u8]) -> Parsed<String> {
    let quoted = take_till(1.., b" \t\r\n(),;").map(String::from_utf8_lossy);
    preceded(multispace0, quoted).map(|name| name.replace(['`', '"'], "")).parse_next(input)
}

fn list<'i, T>(
    item: impl Parser<&'i [u8], T, EmptyError>,
) -> impl Parser<&'i [u8], Vec<T>, EmptyError> {
    delimited(word("("), separated(1.., preceded(multispace0, item), word(",")), word(")"))
}

/// NULL is empty.
fn value(input: &mut &[u8]) -> Parsed<Vec<u8>> {
    let string = |quote: u8| {
        let doubled = (quote, quote).value(quote);
        let byte = alt((preceded(b'\\', any).map(unescaped), doubled, none_of(quote)));
        delimited(quote, repeat(0.., byte), quote)
    };
    let charset = opt((b'_', alphanumeric1, opt(multispace1)));
    alt((
        preceded(charset, alt((string(b'\''), string(b'"')))),
        preceded("0x", hex_digit1).verify_map(|digits| hex::decode(digits).ok()),
        Caseless("null").value(Vec::new()),
        take_while(1.., (b'0'..=b'9', b'-', b'.')).map(Vec::from),
    ))
    .parse_next(input)
}
