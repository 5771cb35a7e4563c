//! Standard output and error, where users' text stays text.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::io::{self, Write};

use serde::Serialize;

/// Standard output. A failed write doesn't stop a command halfway: `finish` reports it.
pub struct Output {
    pub wants_json: bool,
    error: Option<io::Error>,
}

impl Output {
    pub fn new(wants_json: bool) -> Self {
        Self { wants_json, error: None }
    }

    /// Prints `value` as JSON for scripts, or calls `for_people`.
    pub fn either<T: Serialize>(&mut self, value: &T, for_people: impl FnOnce(&mut Self, &T)) {
        if self.wants_json {
            self.json(value);
            self.raw("\n");
        } else {
            for_people(self, value);
        }
    }

    /// One line, whatever the text holds.
    pub fn line(&mut self, text: impl Display) {
        self.raw(format!("{}\n", printable(&text.to_string())));
    }

    /// Names and their values, lined up.
    pub fn fields(&mut self, fields: &[(&str, Option<String>)]) {
        let width = fields.iter().map(|(name, _)| name.len()).max().unwrap_or_default();
        for (name, value) in fields {
            if let Some(value) = value {
                self.line(format_args!("{name:width$}  {value}"));
            }
        }
    }

    /// With no line end.
    pub fn json(&mut self, value: &impl Serialize) {
        match to_json(value) {
            Ok(text) => self.raw(text),
            // Such as a path that is not UTF-8.
            Err(error) => self.error = Some(error.into()),
        }
    }

    /// Bytes as they are, for a file's worth of data.
    pub fn raw(&mut self, bytes: impl AsRef<[u8]>) {
        if self.error.is_none() {
            self.error = io::stdout().write_all(bytes.as_ref()).err();
        }
    }

    /// Nothing more can be written, so a command that only reads may stop.
    pub fn is_closed(&self) -> bool {
        self.error.is_some()
    }

    /// A reader that has seen enough, such as `head`, is no failure.
    pub fn finish(self) -> io::Result<()> {
        match self.error.or_else(|| io::stdout().flush().err()) {
            Some(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error),
            _ => Ok(()),
        }
    }
}

/// An error here only tells the writer to stop; its cause stays for `finish`.
impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.raw(bytes);
        if self.is_closed() { Err(io::ErrorKind::BrokenPipe.into()) } else { Ok(bytes.len()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// One line on standard error, so that it stays out of a pipe's data.
pub fn note(text: impl Display) {
    // There is nowhere left to report a failure.
    let _ = writeln!(io::stderr(), "{}", printable(&text.to_string()));
}

/// Asks on standard error, and waits for a line.
pub fn is_yes(question: &str) -> bool {
    let mut answer = String::new();
    // If either fails, there is no answer, and that is a no.
    let _ = write!(io::stderr(), "{question} [y/N] ");
    let _ = io::stdin().read_line(&mut answer);
    matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}

/// `text` with whatever could move the cursor, or reorder a line, written out as an escape.
pub fn printable(text: &str) -> Cow<'_, str> {
    escaped(text, |character| character.escape_default().to_string())
}

/// What a terminal would obey is escaped, which changes no value.
pub fn to_json(value: &impl Serialize) -> serde_json::Result<String> {
    let text = serde_json::to_string(value)?;
    Ok(escaped(&text, |character| format!("\\u{:04x}", u32::from(character))).into())
}

fn escaped(text: &str, escape: fn(char) -> String) -> Cow<'_, str> {
    // Line and paragraph separators, and the overrides and isolates of writing direction.
    let is_command = |character: char| {
        character.is_control()
            || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(is_command) {
        return text.into();
    }
    text.chars().map(|one| if is_command(one) { escape(one) } else { one.into() }).collect()
}

/// A number with commas between its thousands.
pub struct Grouped<N>(pub N);

impl<N: itoa::Integer> Display for Grouped<N> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut digits = itoa::Buffer::new().format(self.0).to_owned();
        for at in (1..digits.len()).rev().skip(2).step_by(3) {
            digits.insert(at, ',');
        }
        formatter.pad(&digits)
    }
}

/// "1 link", "2,000 links".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", Grouped(count), if count == 1 { "" } else { "s" })
}

pub fn size(bytes: u64) -> String {
    bytesize::ByteSize(bytes).display().iec().to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thousands_are_set_apart() {
        let shown = [0, 999, 1000, 123_456, 1_234_567].map(|number| Grouped(number).to_string());
        assert_eq!(shown, ["0", "999", "1,000", "123,456", "1,234,567"]);
    }

    #[test]
    fn commands_to_a_terminal_are_written_out_and_other_text_is_kept() {
        assert_eq!(printable("a\x1b[2J\r\n\u{9b}\u{202e}b"), r"a\u{1b}[2J\r\n\u{9b}\u{202e}b");
        assert_eq!(printable("短链 👩🏽‍💻 \"café\""), "短链 👩🏽‍💻 \"café\"");
    }
}
