//! Reading one HTTP response, in fixed memory. A body that is cut short is an error.

use std::io::{self, BufRead, Read};

const LINE_BYTES_MAX: u64 = 8 * 1024;
const HEADERS_MAX: usize = 32;

/// A status, and a body to read.
pub struct Reply<R> {
    pub status: u16,
    /// Where an export goes on.
    pub next_cursor: Option<String>,
    input: R,
    /// Of the body, or of the present chunk.
    bytes_left: u64,
    has_more_chunks: bool,
}

impl<R: BufRead> Reply<R> {
    pub fn new(mut input: R) -> io::Result<Self> {
        let mut head = Vec::new();
        for _ in 0..HEADERS_MAX + 2 {
            if read_line(&mut input, &mut head)?.trim_ascii().is_empty() {
                break;
            }
        }
        let mut headers = [httparse::EMPTY_HEADER; HEADERS_MAX];
        let mut response = httparse::Response::new(&mut headers);
        response.parse(&head).map_err(|_| malformed())?;
        let header = |name: &str| {
            let found = response.headers.iter().find(|one| one.name.eq_ignore_ascii_case(name));
            found.map(|header| String::from_utf8_lossy(header.value))
        };
        let length = header("content-length").map_or(Ok(0), |length| length.parse());
        Ok(Self {
            status: response.code.ok_or_else(malformed)?,
            next_cursor: header("next-cursor").map(Into::into),
            bytes_left: length.map_err(|_| malformed())?,
            has_more_chunks: header("transfer-encoding").is_some(),
            input,
        })
    }

    fn start_chunk(&mut self) -> io::Result<()> {
        let mut line = Vec::new();
        if read_line(&mut self.input, &mut line)? == b"\r\n" {
            // That was the end of the chunk before.
            line.clear();
            read_line(&mut self.input, &mut line)?;
        }
        let Ok(httparse::Status::Complete((_, bytes))) = httparse::parse_chunk_size(&line) else {
            return Err(malformed());
        };
        (self.bytes_left, self.has_more_chunks) = (bytes, bytes > 0);
        Ok(())
    }
}

impl<R: BufRead> Read for Reply<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.bytes_left == 0 && self.has_more_chunks {
            self.start_chunk()?;
        }
        let bytes = (&mut self.input).take(self.bytes_left).read(buffer)?;
        if bytes == 0 && self.bytes_left > 0 && !buffer.is_empty() {
            return Err(cut_short());
        }
        self.bytes_left -= bytes as u64;
        Ok(bytes)
    }
}

/// Appends a whole line to `text`, and gives that line.
fn read_line<'t>(input: &mut impl BufRead, text: &'t mut Vec<u8>) -> io::Result<&'t [u8]> {
    let start = text.len();
    input.take(LINE_BYTES_MAX).read_until(b'\n', text)?;
    Some(&text[start..]).filter(|line| line.ends_with(b"\n")).ok_or_else(cut_short)
}

fn cut_short() -> io::Error {
    io::Error::new(io::ErrorKind::UnexpectedEof, "the connection closed early")
}

fn malformed() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "the answer is not HTTP")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_is_read_whole_or_fails_wherever_it_is_cut() {
        let body = |bytes: &[u8]| Reply::new(bytes).and_then(io::read_to_string);
        for response in [
            "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\na\r\nbc",
            "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n4\r\n\r\nbc\r\n0\r\n",
        ] {
            assert_eq!(body(response.as_bytes()).unwrap(), "a\r\nbc");
            for length in 0..response.len() {
                assert!(body(&response.as_bytes()[..length]).is_err(), "cut at {length}");
            }
        }
    }
}
