//! The entries of JSON Lines, of an array, or of `{"data": [...]}`, one object at a time.

use std::collections::BTreeSet;
use std::{fmt, io};

use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::Value;

use super::columns::{Cells, Column, Entry, IGNORED_NAMES_MAX, Layout, Source, ignored_note};
use super::text::{self, NOT_UTF_8, Text};
use super::{ReadError, quoted};

pub struct Json {
    pub text: Text,
    /// How many brackets are open around the links: 0 in JSON Lines, 1 in an array, 2 in `data`.
    depth: u8,
    /// Whether links come in `data`. Several such pages may follow each other.
    is_paged: bool,
    /// The last object's, which the next one is likely to share.
    layout: Layout,
    source: Option<Source>,
    first: Option<Entry>,
    ignored: BTreeSet<String>,
    entries: u64,
    /// How many links a page says that there are in all.
    total: u64,
}

impl Json {
    pub fn begins(text: &[u8]) -> bool {
        let mut lines = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_start);
        let first = lines.find(|line| !line.is_empty() && !is_comment(line));
        first.is_some_and(|line| line.starts_with(b"{") || is_array(line))
    }

    /// Reads the first entry, whose keys tell the source.
    pub fn new(text: Text) -> Result<Self, ReadError> {
        let mut json = Self {
            text,
            depth: 0,
            is_paged: false,
            layout: Layout::of(&[]),
            source: None,
            first: None,
            ignored: BTreeSet::new(),
            entries: 0,
            total: 0,
        };
        json.first = json.next()?;
        Ok(json)
    }

    pub fn source(&self) -> Source {
        self.source.unwrap_or(Source::Other)
    }

    pub fn notes(&self) -> Vec<String> {
        let Self { entries, total, .. } = self;
        let partial = (entries < total).then(|| {
            format!("the file holds {entries} of {total} links; import the other pages too")
        });
        partial.into_iter().chain(ignored_note(self.ignored.iter())).collect()
    }

    pub fn next(&mut self) -> Result<Option<Entry>, ReadError> {
        if let Some(first) = self.first.take() {
            return Ok(Some(first));
        }
        // Each turn moves on by a byte or more.
        loop {
            let ahead = self.text.ahead();
            let is_filler = |byte: &&u8| byte.is_ascii_whitespace() || **byte == b',';
            match (ahead, self.depth) {
                ([], 0) => return Ok(None),
                ([], _) => return Err(ReadError::CutShort { line: self.text.line() }),
                ([first, ..], _) if is_filler(&first) => {
                    self.text.advance(ahead.iter().take_while(is_filler).count())?;
                }
                ([0xEF, 0xBB, 0xBF, ..], _) => self.text.advance(3)?,
                _ if is_comment(ahead) => self.text.skip_line()?,
                (_, 0) if is_array(ahead) => {
                    self.depth = 1;
                    self.text.advance(1)?;
                }
                ([b']', ..], 1..) => {
                    self.skip_brackets(self.depth.into())?;
                    self.depth = 0;
                }
                _ => {
                    if self.enter_page()? {
                        continue;
                    }
                    self.entries += 1;
                    return Ok(Some(Entry { line: self.text.line(), cells: self.read_object()? }));
                }
            }
        }
    }

    /// Moves into `data` if the text is at an object that has it.
    fn enter_page(&mut self) -> io::Result<bool> {
        let may_be_page = self.depth == 0 && (self.entries == 0 || self.is_paged);
        let Some((bytes, total)) = may_be_page.then(|| page_start(self.text.ahead())).flatten()
        else {
            return Ok(false);
        };
        (self.depth, self.is_paged, self.total) = (2, true, self.total.max(total));
        self.text.advance(bytes).map(|()| true)
    }

    fn read_object(&mut self) -> Result<Result<Cells, String>, ReadError> {
        let ahead = self.text.ahead();
        let error = match parse::<Members>(ahead) {
            Ok((members, rest)) => {
                self.text.advance(ahead.len() - rest.len())?;
                return Ok(self.cells_of(members));
            }
            Err(error) => error,
        };
        let is_object = ahead.starts_with(b"{");
        let is_indented = ahead.starts_with(b"{\n") || ahead.starts_with(b"{\r");
        let line_ends = memchr::memchr_iter(b'\n', ahead).take(error.line().saturating_sub(1));
        let seen_bytes = line_ends.last().map_or(0, |end| end + 1) + error.column() + 1;
        let is_misencoded = str::from_utf8(&ahead[..seen_bytes.min(ahead.len())])
            .is_err_and(|error| error.error_len().is_some());
        let mut cause = match error.to_string().split(" at line ").next() {
            _ if is_misencoded => NOT_UTF_8.into(),
            _ if error.is_eof() && !self.text.sees_end() => text::too_long(),
            Some(fault) if is_object => format!("the row is not valid JSON: {fault}"),
            _ => "the row is not a JSON object such as {\"url\": \"https://example.com/\"}".into(),
        };
        if self.depth == 0 && !is_indented {
            self.text.skip_line()?;
        } else {
            let line = self.text.line();
            self.skip_brackets(0)?;
            if self.text.line() > line && is_object {
                cause += &format!("; it ends on line {}", self.text.line());
            }
        }
        Ok(Err(cause))
    }

    /// Moves past the end of a value of any size, of which `open` brackets are already passed.
    fn skip_brackets(&mut self, mut open: u64) -> Result<(), ReadError> {
        let (mut in_string, mut escaped) = (false, false);
        let line = self.text.line();
        let found = self.text.skip_through(|byte| {
            match byte {
                _ if escaped => escaped = false,
                b'\\' => escaped = in_string,
                b'"' => in_string = !in_string,
                // No string spans lines, so a stray quote harms only its own.
                b'\n' => in_string = false,
                _ if in_string => {}
                b'{' | b'[' => open += 1,
                b'}' | b']' if open > 0 => open -= 1,
                _ => {}
            }
            open == 0 && !in_string && matches!(byte, b'}' | b']' | b',' | b'"')
        })?;
        if found { Ok(()) } else { Err(ReadError::CutShort { line }) }
    }

    fn cells_of(&mut self, Members(names, values): Members) -> Result<Cells, String> {
        if names != self.layout.names {
            self.layout = Layout::of(&names);
            let room = IGNORED_NAMES_MAX - self.ignored.len();
            let unseen = self.layout.ignored().filter(|name| !self.ignored.contains(*name));
            let unseen: Vec<_> = unseen.take(room).cloned().collect();
            self.ignored.extend(unseen);
        }
        if !self.layout.has_url() {
            return Err("the object has no destination; name its key url".into());
        }
        self.source.get_or_insert(self.layout.source);
        self.layout.fault.clone().map_or(Ok(()), Err)?;
        let mut cells = Cells::default();
        for ((name, value), column) in names.iter().zip(values).zip(&self.layout.columns) {
            let Some(column) = *column else { continue };
            let text = match value {
                Value::Null => continue,
                Value::String(text) if column == Column::Title => text,
                Value::String(text) => text.trim().into(),
                Value::Array(ref tags)
                    if column == Column::Tags && tags.iter().all(Value::is_string) =>
                {
                    value.to_string()
                }
                Value::Array(_) if column == Column::Rules => value.to_string(),
                // As text, 1.234 would be a count with a thousands separator.
                Value::Number(ref number)
                    if Column::DATES.contains(&column)
                        || number.as_f64().is_some_and(|number| number.fract() == 0.0) =>
                {
                    value.to_string()
                }
                Value::Bool(flag) => flag.to_string(),
                _ => {
                    return Err(format!(
                        "{} can't be {}",
                        quoted(name),
                        quoted(&value.to_string())
                    ));
                }
            };
            cells.set(column, text);
        }
        Ok(cells)
    }
}

/// A table's title may be in brackets too.
fn is_array(text: &[u8]) -> bool {
    let inside = text.strip_prefix(b"[").map(<[u8]>::trim_ascii_start);
    matches!(inside, Some([] | [b'{' | b']' | b'"', ..]))
}

fn is_comment(text: &[u8]) -> bool {
    text.starts_with(b"#") || text.starts_with(b"//") || text.starts_with(b"```")
}

/// The bytes through the `[` of an object's `data` or `links`, and any `total` before it.
fn page_start(text: &[u8]) -> Option<(usize, u64)> {
    let (mut rest, mut total) = (text.strip_prefix(b"{")?, 0);
    loop {
        let (key, after_key) = parse::<String>(rest).ok()?;
        let value = after_key.trim_ascii_start().strip_prefix(b":")?.trim_ascii_start();
        match key.to_ascii_lowercase().as_str() {
            "data" | "links" if value.starts_with(b"[") => {
                return Some((text.len() - value.len() + 1, total));
            }
            "total" => total = parse(value).map_or(0, |(total, _)| total),
            _ => {}
        }
        rest = parse::<IgnoredAny>(value).ok()?.1.trim_ascii_start().strip_prefix(b",")?;
    }
}

/// The first value, and what follows it.
fn parse<'a, T: Deserialize<'a>>(text: &'a [u8]) -> serde_json::Result<(T, &'a [u8])> {
    let mut values = serde_json::Deserializer::from_slice(text).into_iter();
    let value = values.next().unwrap_or_else(|| serde_json::from_slice(text))?;
    Ok((value, &text[values.byte_offset()..]))
}

/// An object's keys and values in order, repeated keys included.
struct Members(Vec<String>, Vec<Value>);

impl<'de> Deserialize<'de> for Members {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::with_capacity(16), Vec::with_capacity(16)))
    }
}

impl<'de> Visitor<'de> for Members {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((name, value)) = map.next_entry()? {
            self.0.push(name);
            self.1.push(value);
        }
        Ok(self)
    }
}
