//! Decodes a chunked body in place, as it arrives.

use super::capacity::{BODY_BYTES_MAX, SMALL_REQUEST_BYTES};
use super::refusal::Refusal;

/// A chunk's size with its extensions, or one trailer.
const LINE_BYTES_MAX: usize = 1 << 10;
/// All such lines together: enough for the largest body in chunks of one byte.
const FRAMING_BYTES_MAX: usize = 6 * BODY_BYTES_MAX;

const _: () = assert!(LINE_BYTES_MAX < SMALL_REQUEST_BYTES, "a line fits after the largest body");

#[derive(Default)]
pub struct Dechunker {
    expected: Part,
    body_bytes: usize,
    framing_bytes: usize,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Part {
    #[default]
    Size,
    Data(usize),
    DataEnd,
    Trailer,
    Done,
}

impl Dechunker {
    /// `bytes` hold the body so far and then new input. Cuts the framing out, and returns how many
    /// bytes are left: the body, then input that is not yet decoded or is the next request's.
    pub fn decode(&mut self, bytes: &mut [u8]) -> Result<usize, Refusal> {
        let mut next = self.body_bytes;
        while self.expected != Part::Done && next < bytes.len() {
            if let Part::Data(wanted) = self.expected {
                let len = wanted.min(bytes.len() - next);
                bytes.copy_within(next..next + len, self.body_bytes);
                next += len;
                self.body_bytes += len;
                self.expected =
                    if len == wanted { Part::DataEnd } else { Part::Data(wanted - len) };
            } else if let Some(line) = first_line(&bytes[next..])? {
                next += line.len();
                self.expected = self.after_line(line)?;
            } else {
                break;
            }
        }
        bytes.copy_within(next.., self.body_bytes);
        Ok(self.body_bytes + bytes.len() - next)
    }

    /// The body's length, once it has ended.
    pub fn finished_bytes(&self) -> Option<usize> {
        (self.expected == Part::Done).then_some(self.body_bytes)
    }

    fn after_line(&mut self, line: &[u8]) -> Result<Part, Refusal> {
        self.framing_bytes += line.len();
        if self.framing_bytes > FRAMING_BYTES_MAX {
            return Err(Refusal::BODY_TOO_LARGE);
        }
        match (self.expected, line) {
            (Part::Size, [first, ..]) if first.is_ascii_hexdigit() => {
                let Ok(httparse::Status::Complete((_, size))) = httparse::parse_chunk_size(line)
                else {
                    return Err(Refusal::CHUNK);
                };
                if size > (BODY_BYTES_MAX - self.body_bytes) as u64 {
                    return Err(Refusal::BODY_TOO_LARGE);
                }
                Ok(if size == 0 { Part::Trailer } else { Part::Data(size as usize) })
            }
            (Part::DataEnd, b"\r\n") => Ok(Part::Size),
            (Part::Trailer, b"\r\n") => Ok(Part::Done),
            (Part::Trailer, _) if is_header(line) => Ok(Part::Trailer),
            _ => Err(Refusal::CHUNK),
        }
    }
}

/// The first line with its CRLF. A lone CR or LF is refused: a proxy may have read it otherwise.
fn first_line(bytes: &[u8]) -> Result<Option<&[u8]>, Refusal> {
    let bytes = &bytes[..bytes.len().min(LINE_BYTES_MAX)];
    let end = memchr::memchr2(b'\r', b'\n', bytes).unwrap_or(bytes.len());
    match bytes[end..] {
        [b'\r', b'\n', ..] => Ok(Some(&bytes[..end + 2])),
        [] | [b'\r'] if bytes.len() < LINE_BYTES_MAX => Ok(None),
        _ => Err(Refusal::CHUNK),
    }
}

fn is_header(line: &[u8]) -> bool {
    httparse::parse_headers(line, &mut [httparse::EMPTY_HEADER]).is_ok()
}
