//! A file as a window of decoded text that knows its line.

use std::io::{self, Cursor, Read};
use std::str::FromStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::outcome::ReadError;

/// How many lines tell a file's syntax.
const SAMPLE_LINES_MAX: usize = 50;
/// The longest row that is read: room for the longest destination with every `/` escaped.
pub const ROW_BYTES_MAX: usize = 96 << 10;
const BUFFER_BYTES: usize = 2 * ROW_BYTES_MAX;

pub const NOT_UTF_8: &str =
    "the row is not UTF-8; name the file's encoding with --encoding, such as windows-1252";

pub struct Text {
    decoded: Box<dyn Read + Send>,
    bytes_read: Arc<AtomicU64>,
    buffer: Vec<u8>,
    start: usize,
    input_ended: bool,
    line: u64,
    after_return: bool,
}

/// A file in another syntax, with each entry on the line that it had.
#[derive(Default)]
pub struct Rewritten {
    pub text: String,
    line_ends: usize,
}

/// The value of `--encoding`: any label of the WHATWG Encoding standard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding(&'static encoding_rs::Encoding);

impl Text {
    pub fn new(input: Box<dyn Read + Send>, encoding: Option<Encoding>) -> io::Result<Self> {
        let bytes_read = Arc::new(AtomicU64::new(0));
        // Bad UTF-8 passes through, so that its row is refused and not stored with U+FFFD.
        let decoded = DecodeReaderBytesBuilder::new()
            .encoding(encoding.map(|named| named.0).filter(|&named| named != encoding_rs::UTF_8))
            .utf8_passthru(true)
            .bom_override(true)
            .strip_bom(true)
            .build(Counted { input, bytes_read: bytes_read.clone() });
        Self::of_decoded(Box::new(decoded), bytes_read)
    }

    /// Reads the whole file, and goes on with what `rewrite` makes of it.
    pub fn rewritten(
        mut self,
        bytes_max: usize,
        rewrite: fn(&str) -> Result<Rewritten, ReadError>,
    ) -> Result<Self, ReadError> {
        let mut whole = self.buffer;
        self.decoded.by_ref().take(bytes_max as u64).read_to_end(&mut whole)?;
        if whole.len() > bytes_max {
            return Err(ReadError::TooLarge { bytes_max });
        }
        let whole = str::from_utf8(&whole).map_err(|error| ReadError::At {
            line: 1 + memchr::memchr_iter(b'\n', &whole[..error.valid_up_to()]).count() as u64,
            cause: NOT_UTF_8.into(),
        })?;
        Ok(Self::of_decoded(Box::new(Cursor::new(rewrite(whole)?.text)), self.bytes_read)?)
    }

    fn of_decoded(decoded: Box<dyn Read + Send>, bytes_read: Arc<AtomicU64>) -> io::Result<Self> {
        let mut text = Self {
            decoded,
            bytes_read,
            buffer: Vec::with_capacity(BUFFER_BYTES),
            start: 0,
            input_ended: false,
            line: 1,
            after_return: false,
        };
        text.advance(0)?;
        Ok(text)
    }

    /// The next `ROW_BYTES_MAX` bytes, or all that are left.
    pub fn ahead(&self) -> &[u8] {
        &self.buffer[self.start..self.buffer.len().min(self.start + ROW_BYTES_MAX)]
    }

    /// Whether the file ends where `ahead` does.
    pub fn sees_end(&self) -> bool {
        self.buffer.len() - self.start <= ROW_BYTES_MAX
    }

    /// Moves past some of `ahead`. A line ends with LF, CRLF or CR.
    pub fn advance(&mut self, bytes: usize) -> io::Result<()> {
        let passed = &self.buffer[self.start..self.start + bytes];
        for at in memchr::memchr2_iter(b'\n', b'\r', passed) {
            let after_return = if at == 0 { self.after_return } else { passed[at - 1] == b'\r' };
            self.line += u64::from(passed[at] == b'\r' || !after_return);
        }
        self.after_return = passed.last().map_or(self.after_return, |&last| last == b'\r');
        self.start += bytes;
        if self.sees_end() && !self.input_ended {
            self.buffer.drain(..self.start);
            self.start = 0;
            let room = (BUFFER_BYTES - self.buffer.len()) as u64;
            self.decoded.by_ref().take(room).read_to_end(&mut self.buffer)?;
            self.input_ended = self.buffer.len() < BUFFER_BYTES;
        }
        Ok(())
    }

    /// Moves past the first byte that `is_last` accepts, however far on. False if there is none.
    pub fn skip_through(&mut self, mut is_last: impl FnMut(u8) -> bool) -> io::Result<bool> {
        while !self.ahead().is_empty() {
            let found = self.ahead().iter().position(|&byte| is_last(byte));
            self.advance(found.map_or(self.ahead().len(), |at| at + 1))?;
            if found.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn skip_line(&mut self) -> io::Result<()> {
        self.skip_through(|byte| matches!(byte, b'\n' | b'\r')).map(drop)
    }

    pub fn line(&self) -> u64 {
        self.line
    }

    pub fn bytes_read(&self) -> u64 {
        self.bytes_read.load(Ordering::Relaxed)
    }
}

impl Rewritten {
    pub fn push_on_line(&mut self, line: usize, text: &str) {
        let line_ends = line.saturating_sub(1 + self.line_ends);
        self.line_ends += line_ends;
        self.text.extend(std::iter::repeat_n('\n', line_ends));
        self.text += text;
    }
}

/// The first lines that are neither blank nor comments, each as far as it is UTF-8.
pub fn content_lines(text: &[u8]) -> Vec<&str> {
    let lines = text.split(|byte| matches!(byte, b'\n' | b'\r'));
    let lines = lines.filter_map(|line| Some(line.utf8_chunks().next()?.valid().trim_end()));
    let is_content = |line: &&str| {
        !line.is_empty()
            && !["#", "```", "--"].iter().any(|mark| line.trim_start().starts_with(mark))
    };
    lines.filter(is_content).take(SAMPLE_LINES_MAX).collect()
}

pub fn too_long() -> String {
    format!("the row is longer than {} KiB, which no link needs", ROW_BYTES_MAX >> 10)
}

impl FromStr for Encoding {
    type Err = &'static str;

    fn from_str(label: &str) -> Result<Self, Self::Err> {
        encoding_rs::Encoding::for_label_no_replacement(label.as_bytes())
            .map(Self)
            .ok_or("name an encoding such as windows-1252, iso-8859-2, shift_jis or utf-16le")
    }
}

struct Counted {
    input: Box<dyn Read + Send>,
    bytes_read: Arc<AtomicU64>,
}

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.input.read(buffer)?;
        self.bytes_read.fetch_add(bytes as u64, Ordering::Relaxed);
        Ok(bytes)
    }
}
