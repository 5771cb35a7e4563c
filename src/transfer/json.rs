//! The entries of JSON Lines, of an array, of an API's pages or of a map, one at a time.

use std::io;

use serde_json::Value;

use super::columns::{Cells, Entry, Source};
use super::object::{Members, Objects};
use super::text::{self, NOT_UTF_8, Text};
use super::wrapping::{Opening, member, page_end, parse};
use super::{ColumnChoice, ReadError, quoted};

pub struct Json {
    pub text: Text,
    /// How many brackets are open around the links: 0 in JSON Lines, 1 in an array, 2 in `data`.
    depth: u8,
    /// Each link follows its key.
    is_map: bool,
    /// Whether links come within an object. Several such pages may follow each other.
    is_paged: bool,
    objects: Objects,
    first: Option<Entry>,
    entries: u64,
    /// How many links a page says that there are in all.
    total: u64,
    /// The last page names a next one.
    has_more: bool,
}

impl Json {
    pub fn begins(text: &[u8]) -> bool {
        let mut lines = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_start);
        let first = lines.find(|line| !line.is_empty() && !is_comment(line));
        first.is_some_and(|line| line.starts_with(b"{") || is_array(line))
    }

    /// Reads the first entry, whose keys tell the source unless that is given.
    pub fn new(
        text: Text,
        source: Option<Source>,
        choices: &[ColumnChoice],
    ) -> Result<Self, ReadError> {
        let mut json = Self {
            text,
            depth: 0,
            is_map: false,
            is_paged: false,
            objects: Objects::new(source, choices),
            first: None,
            entries: 0,
            total: 0,
            has_more: false,
        };
        json.first = json.next()?;
        match (&json.first, json.objects.doubt.take()) {
            (Some(Entry { line, .. }), Some(cause)) => Err(ReadError::At { line: *line, cause }),
            _ => Ok(json),
        }
    }

    pub fn source(&self) -> Source {
        self.objects.source.unwrap_or(Source::Other)
    }

    pub fn notes(&self) -> Vec<String> {
        let Self { entries, total, .. } = self;
        let partial = match entries < total {
            true => Some(format!(
                "the file holds {entries} of {total} links; import the other pages too"
            )),
            false => self
                .has_more
                .then(|| "the file's last page names a next one; import that too".into()),
        };
        partial.into_iter().chain(self.objects.notes()).collect()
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
                ([bracket, ..], 1..) if *bracket == if self.is_map { b'}' } else { b']' } => {
                    let (total, has_more) = page_end(ahead);
                    (self.total, self.has_more) = (self.total.max(total), has_more);
                    self.skip_brackets(self.depth.into())?;
                    (self.depth, self.is_map) = (0, false);
                }
                _ => {
                    if self.enter_page()? {
                        continue;
                    }
                    self.entries += 1;
                    let line = self.text.line();
                    let cells = if self.is_map { self.read_pair() } else { self.read_object(None) };
                    return Ok(Some(Entry { line, cells: cells? }));
                }
            }
        }
    }

    /// Moves to the links if the text is at an object around them.
    fn enter_page(&mut self) -> io::Result<bool> {
        let may_be_page = self.depth == 0 && (self.entries == 0 || self.is_paged);
        let opening = may_be_page.then(|| Opening::of(self.text.ahead(), &self.objects.choices));
        let Some(Opening { bytes, brackets, is_map, total }) = opening.flatten() else {
            return Ok(false);
        };
        (self.depth, self.is_map, self.is_paged) = (brackets, is_map, true);
        self.total = self.total.max(total);
        self.text.advance(bytes).map(|()| true)
    }

    /// A map's key, and the URL or the object that it has.
    fn read_pair(&mut self) -> Result<Result<Cells, String>, ReadError> {
        let (ahead, line) = (self.text.ahead(), self.text.line());
        let Some((key, value)) = member(ahead) else {
            self.skip_line_of_map()?;
            return Ok(Err(unreadable_pair()));
        };
        self.text.advance(ahead.len() - value.len())?;
        let ahead = self.text.ahead();
        if ahead.starts_with(b"{") {
            return self.read_object(Some(key));
        }
        let (url, rest) = match parse::<Value>(ahead) {
            Ok(parsed) => parsed,
            Err(error) if error.is_eof() && self.text.sees_end() => {
                return Err(ReadError::CutShort { line });
            }
            Err(_) => {
                self.skip_line_of_map()?;
                return Ok(Err(unreadable_pair()));
            }
        };
        self.text.advance(ahead.len() - rest.len())?;
        Ok(match url.is_string() {
            true => self
                .objects
                .cells_of(Members { names: vec!["url".into()], values: vec![url] }, Some(key)),
            false => Err(format!("{} leads to no URL", quoted(&key))),
        })
    }

    /// On one line, a slip leaves no telling where the next pair starts.
    fn skip_line_of_map(&mut self) -> Result<(), ReadError> {
        let line = self.text.line();
        let is_misencoded =
            str::from_utf8(self.text.ahead()).is_err_and(|it| it.error_len().is_some());
        self.text.skip_line()?;
        if is_misencoded || self.text.ahead().trim_ascii().is_empty() {
            let cause = if is_misencoded { NOT_UTF_8.into() } else { unreadable_pair() };
            return Err(ReadError::At { line, cause });
        }
        Ok(())
    }

    fn read_object(&mut self, key: Option<String>) -> Result<Result<Cells, String>, ReadError> {
        let ahead = self.text.ahead();
        let error = match parse::<Members>(ahead) {
            Ok((members, rest)) => {
                self.text.advance(ahead.len() - rest.len())?;
                return Ok(self.objects.cells_of(members, key));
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
}

fn unreadable_pair() -> String {
    "the row is not a pair such as \"code\": \"https://example.com/\", or is too long".into()
}

/// A table's title may be in brackets too.
fn is_array(text: &[u8]) -> bool {
    let inside = text.strip_prefix(b"[").map(<[u8]>::trim_ascii_start);
    matches!(inside, Some([] | [b'{' | b']' | b'"', ..]))
}

fn is_comment(text: &[u8]) -> bool {
    text.starts_with(b"#") || text.starts_with(b"//") || text.starts_with(b"```")
}
