//! A response, written straight into its connection's buffer.

use std::io::Write;
use std::net::IpAddr;
use std::time::{Duration, Instant};
use std::{fmt, io};

use super::census::Client;
use super::line::{Claimant, Line};
use super::output::Output;
use super::refusal::Refusal;

/// About the longest that a visitor waits for a body to be made.
const STINT: Duration = Duration::from_micros(100);
const WRITES_PER_LOOK_AT_THE_CLOCK: usize = 128;

/// The status and headers come first, in any order, and never yield. Then comes at most one of
/// [`Self::body`] and [`Self::stream`]; without either the body is empty.
pub struct Response<'a> {
    pub(super) output: Output<'a>,
    terms: Terms,
    /// Where this response starts in the buffer, until some of it has been sent.
    start: Option<usize>,
    status: u16,
    stage: Stage,
}

/// What the request, and the state of the server, ask of a response.
#[derive(Clone, Copy, Default)]
pub struct Terms {
    pub is_head_method: bool,
    pub is_http_1_0: bool,
    pub keep_alive: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Headers,
    /// A stream that has all fitted the buffer so far, from this position on.
    Gathering(usize),
    /// A stream whose head has been sent. The buffer holds its next chunk.
    Streaming,
    /// A stream that is only measured, because the response has no body.
    Counting(usize),
    Done,
    Failed(Refusal),
}

impl<'a> Response<'a> {
    /// From 200, which is the default, to 599.
    pub fn status(&mut self, status: u16) -> &mut Self {
        if !(200..600).contains(&status) {
            self.fail_by_fault("a status outside 200 to 599");
        } else if self.is_open() {
            self.status = status;
        }
        self
    }

    /// Adds a header. Control characters in the value become spaces, so it can't split a response.
    #[inline(always)]
    pub fn header(&mut self, name: &str, value: impl AsRef<[u8]>) -> &mut Self {
        self.header_parts(name, &[value.as_ref()])
    }

    #[inline(always)]
    pub fn header_number(&mut self, name: &str, value: u64) -> &mut Self {
        self.header(name, itoa::Buffer::new().format(value))
    }

    /// Adds a header whose value is `parts`, joined.
    // Inlined, so that a constant name is checked by the compiler and not for each response.
    #[inline(always)]
    pub fn header_parts(&mut self, name: &str, parts: &[&[u8]]) -> &mut Self {
        let is_invalid =
            name.bytes().fold(name.is_empty(), |any, byte| any | !NAME_BYTES[usize::from(byte)]);
        if is_invalid {
            self.fail_by_fault("an invalid header name");
        } else if !is_the_loops(name) {
            self.push_header(name, parts);
        }
        self
    }

    /// Ends the response with a body of any length. May yield.
    pub fn body(&mut self, content_type: &str, bytes: &[u8]) {
        self.header("Content-Type", content_type);
        if self.stage != Stage::Headers {
            return;
        }
        self.end_head(self.output.len(), Some(bytes.len()));
        self.stage = Stage::Done;
        if self.is_bodiless() {
            return;
        }
        if bytes.len() <= self.output.room() {
            self.output.push(bytes);
        } else {
            self.start = None;
            if self.output.flush(true).is_ok() {
                self.output.send(bytes);
            }
        }
    }

    /// Begins a body of unknown length, which ends when the handler returns. Writes may yield.
    pub fn stream(&mut self, content_type: &str) -> BodyWriter<'_, 'a> {
        self.header("Content-Type", content_type);
        if self.stage == Stage::Headers {
            let is_bodiless = self.is_bodiless();
            self.stage =
                if is_bodiless { Stage::Counting(0) } else { Stage::Gathering(self.output.len()) };
        }
        self.resume()
    }

    /// Goes on with the body that [`Self::stream`] began.
    pub fn resume(&mut self) -> BodyWriter<'_, 'a> {
        BodyWriter { response: self, writes: 0, working_since: None }
    }

    /// Says whose request this is, which behind a proxy the connection doesn't tell.
    #[inline]
    pub fn set_client(&mut self, ip: IpAddr) {
        self.output.socket.client = Client::at(ip);
    }

    pub fn client(&self) -> Client {
        self.output.socket.client
    }

    /// Says that this request is one of those that come first.
    #[inline]
    pub fn note_visitor(&self) {
        self.output.socket.slots.turns.note_visitor();
    }

    /// For every other request: may yield, so that visitors go first.
    pub fn give_way(&self) {
        self.output.socket.give_way();
    }

    /// Yields until the request has a turn in `line`, in place of any that it had. Asking again
    /// lets others go first. The turn ends with the handler.
    ///
    /// False if it is refused: the connection then closes after the answer, to free its slot.
    #[must_use]
    pub fn take_turn(&mut self, line: Line, claimant: Claimant) -> bool {
        // A client that isn't reading waits for itself, with nothing that others need.
        if line != Line::Disk {
            self.output.wait_until_writable();
        }
        let has_turn = self.output.check().is_ok()
            && self.output.socket.take_turn(line, claimant, self.start.is_none());
        self.terms.keep_alive &= has_turn;
        has_turn
    }

    /// The line in which the request has a turn.
    pub fn turn(&self) -> Option<Line> {
        self.output.socket.turn()
    }

    /// For work that holds no memory: the turn ends as soon as the client has to be waited for.
    pub fn loosen_turn(&mut self) {
        self.output.socket.is_turn_loose = true;
    }

    pub fn end_turn(&mut self) {
        self.output.socket.end_turn();
    }

    /// Gives up on the response. The client gets a 500 if nothing has been sent yet, and otherwise
    /// a close without the last chunk: it never takes a part for the whole.
    pub fn abort(&mut self) {
        self.stage = Stage::Failed(Refusal::INTERNAL);
    }

    pub(super) fn new(output: Output<'a>) -> Self {
        Self { output, terms: Terms::default(), start: None, status: 200, stage: Stage::Done }
    }

    /// Starts a response, after any that are still in the buffer.
    pub(super) fn begin(&mut self, terms: Terms) {
        self.terms = terms;
        self.start = Some(self.output.len());
        self.status = 200;
        self.stage = Stage::Headers;
    }

    /// Completes the response in the buffer, and says whether another may follow it.
    pub(super) fn finish(&mut self) -> bool {
        match (self.stage, self.start) {
            (Stage::Headers, _) => self.end_head(self.output.len(), Some(0)),
            (Stage::Counting(len), _) => self.end_head(self.output.len(), Some(len)),
            (Stage::Gathering(body), _) => self.end_head(body, Some(self.output.len() - body)),
            (Stage::Streaming, _) if !self.terms.is_http_1_0 => {
                self.frame_chunk(0);
                self.output.push(b"0\r\n\r\n");
            }
            (Stage::Streaming | Stage::Done, _) => {}
            (Stage::Failed(refusal), Some(start)) => {
                self.output.truncate(start);
                self.refuse(refusal, self.terms, false);
            }
            (Stage::Failed(_), None) => {
                self.output.truncate(0);
                self.terms.keep_alive = false;
                // Without chunks, a plain close would pass for the end of the body.
                if self.terms.is_http_1_0 {
                    self.output.abort();
                }
            }
        }
        self.terms.keep_alive
    }

    /// Writes one of the loop's own answers. May yield.
    pub(super) fn refuse(&mut self, refusal: Refusal, terms: Terms, as_page: bool) {
        self.begin(terms);
        self.status(refusal.status).header("Cache-Control", "no-store");
        if refusal == Refusal::BUSY {
            self.header_number("Retry-After", 1);
        }
        match as_page {
            true => self.body("text/html; charset=utf-8", refusal.page().as_bytes()),
            false => self.body("application/json", refusal.body.as_bytes()),
        }
    }

    #[inline(never)]
    fn push_header(&mut self, name: &str, parts: &[&[u8]]) {
        let len = name.len() + parts.iter().map(|part| part.len()).sum::<usize>() + ": \r\n".len();
        if !self.is_open() || (len > self.output.room() && !self.enlarge(len)) {
            return;
        }
        self.output.push(name.as_bytes());
        self.output.push(b": ");
        for part in parts {
            let pushed = self.output.push(part);
            // It has no early exit, so it compiles to vector instructions.
            if part.iter().fold(false, |any, byte| any | byte.is_ascii_control()) {
                pushed
                    .iter_mut()
                    .filter(|byte| byte.is_ascii_control())
                    .for_each(|byte| *byte = b' ');
            }
        }
        self.output.push(b"\r\n");
    }

    fn is_open(&mut self) -> bool {
        if !matches!(self.stage, Stage::Headers | Stage::Failed(_)) {
            self.fail_by_fault("a status, header or second body after the body");
        }
        self.stage == Stage::Headers
    }

    fn is_bodiless(&self) -> bool {
        self.terms.is_head_method || matches!(self.status, 204 | 304)
    }

    #[cold]
    fn fail_by_fault(&mut self, fault: &str) {
        log::error!("a handler set {fault}; please report this bug");
        self.abort();
    }

    /// Makes room for a long header, or fails the response.
    #[cold]
    fn enlarge(&mut self, len: usize) -> bool {
        self.output.enlarge_for_headers();
        if !self.output.is_large() {
            self.stage = Stage::Failed(Refusal::BUSY);
        } else if len > self.output.room() {
            self.fail_by_fault("more headers than a response can hold");
        }
        self.stage == Stage::Headers
    }

    /// Puts the status line before the handler's headers, and the loop's after them at `end`.
    fn end_head(&mut self, end: usize, body_bytes: Option<usize>) {
        let mut digits = itoa::Buffer::new();
        let framing: [&str; 3] = match body_bytes {
            _ if matches!(self.status, 204 | 304) => [""; 3],
            Some(0) => ["Content-Length: 0\r\n", "", ""],
            Some(len) => ["Content-Length: ", digits.format(len), "\r\n"],
            None if self.terms.is_http_1_0 => {
                self.terms.keep_alive = false;
                [""; 3]
            }
            None => ["Transfer-Encoding: chunked\r\n", "", ""],
        };
        let last = match self.terms {
            Terms { keep_alive: false, .. } => "Connection: close\r\n\r\n",
            Terms { is_http_1_0: true, .. } => "Connection: keep-alive\r\n\r\n",
            _ => "\r\n",
        };
        self.output.insert(end, &[framing[0], framing[1], framing[2], last].map(str::as_bytes));

        let (start, date) = (self.start.unwrap_or_default(), self.output.date());
        if let Some(opening) = opening(self.status) {
            self.output.insert(start, &[opening.as_bytes(), &date, b"\r\n"]);
        } else {
            let status = digits.format(self.status).as_bytes();
            self.output.insert(start, &[b"HTTP/1.1 ", status, b" \r\nDate: ", &date, b"\r\n"]);
        }
    }

    /// Makes a chunk of the buffer from `start` on.
    fn frame_chunk(&mut self, start: usize) {
        let len = self.output.len() - start;
        if len > 0 && !self.terms.is_http_1_0 {
            let mut size = io::Cursor::new([0; 18]);
            write!(size, "{len:x}\r\n").expect("a length has at most 16 digits");
            self.output.insert(start, &[&size.get_ref()[..size.position() as usize]]);
            self.output.push(b"\r\n");
        }
    }

    /// Sends what a stream holds. May yield.
    fn send_chunk(&mut self) -> io::Result<()> {
        let mut chunk_start = 0;
        if let Stage::Gathering(body_start) = self.stage {
            let body_bytes = self.output.len() - body_start;
            self.end_head(body_start, None);
            chunk_start = self.output.len() - body_bytes;
            (self.stage, self.start) = (Stage::Streaming, None);
        }
        self.frame_chunk(chunk_start);
        self.output.flush(false).map_err(|_| io::ErrorKind::BrokenPipe)?;
        self.output.socket.spend();
        Ok(())
    }
}

/// A streamed body. Writes may yield, and fail once the client is gone.
pub struct BodyWriter<'r, 'a> {
    response: &'r mut Response<'a>,
    writes: usize,
    working_since: Option<Instant>,
}

impl BodyWriter<'_, '_> {
    /// A body that takes long to make is made between visitors. May yield.
    #[cold]
    fn pace(&mut self) {
        if self.working_since.get_or_insert_with(Instant::now).elapsed() >= STINT {
            self.response.give_way();
            self.working_since = Some(Instant::now());
        }
    }
}

impl io::Write for BodyWriter<'_, '_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let response = &mut *self.response;
        match &mut response.stage {
            Stage::Gathering(_) | Stage::Streaming if response.output.check().is_ok() => {}
            Stage::Counting(len) => {
                *len += bytes.len();
                return Ok(bytes.len());
            }
            _ => return Err(io::ErrorKind::BrokenPipe.into()),
        }
        if bytes.len() > response.output.room() {
            response.output.enlarge_for_stream();
            if response.output.room() == 0 {
                response.send_chunk()?;
            }
        }
        let len = bytes.len().min(response.output.room());
        response.output.push(&bytes[..len]);
        Ok(len)
    }

    /// A serialiser writes a few bytes at a time, and nearly all of them just fit.
    #[inline(never)]
    fn write_all(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        self.writes += 1;
        if self.writes.is_multiple_of(WRITES_PER_LOOK_AT_THE_CLOCK) {
            self.pace();
        }
        if matches!(self.response.stage, Stage::Gathering(_))
            && bytes.len() <= self.response.output.room()
        {
            self.response.output.push(bytes);
            return Ok(());
        }
        while !bytes.is_empty() {
            bytes = &bytes[self.write(bytes)?..];
        }
        Ok(())
    }

    /// Sends what has been written now, which makes the response chunked.
    fn flush(&mut self) -> io::Result<()> {
        if matches!(self.response.stage, Stage::Gathering(_) | Stage::Streaming) {
            self.response.send_chunk()?;
        }
        // A body that comes in a few large pieces would never reach a look at the clock.
        self.pace();
        Ok(())
    }
}

impl fmt::Write for BodyWriter<'_, '_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.write_all(text.as_bytes()).map_err(|_| fmt::Error)
    }
}

/// Whether only the loop may send this header.
#[inline(always)]
fn is_the_loops(name: &str) -> bool {
    let is = |own: &str| name.len() == own.len() && name.eq_ignore_ascii_case(own);
    is("content-length") || is("transfer-encoding") || is("connection") || is("date")
}

const NAME_BYTES: [bool; 256] = {
    let mut occupancy = [false; 256];
    let mut byte = 0u8;
    while byte.is_ascii() {
        occupancy[byte as usize] =
            byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.');
        byte += 1;
    }
    occupancy
};

/// The status line, and the name of the `Date` header. Clients ignore the phrase, so a status that
/// linklet doesn't use goes without.
fn opening(status: u16) -> Option<&'static str> {
    macro_rules! openings {
        ($($status:literal => $phrase:literal,)*) => {
            match status {
                $($status => Some(concat!("HTTP/1.1 ", $status, " ", $phrase, "\r\nDate: ")),)*
                _ => None,
            }
        };
    }
    openings! {
        200 => "OK",
        201 => "Created",
        202 => "Accepted",
        204 => "No Content",
        301 => "Moved Permanently",
        302 => "Found",
        303 => "See Other",
        304 => "Not Modified",
        307 => "Temporary Redirect",
        308 => "Permanent Redirect",
        400 => "Bad Request",
        401 => "Unauthorized",
        403 => "Forbidden",
        404 => "Not Found",
        405 => "Method Not Allowed",
        408 => "Request Timeout",
        409 => "Conflict",
        410 => "Gone",
        413 => "Content Too Large",
        414 => "URI Too Long",
        415 => "Unsupported Media Type",
        417 => "Expectation Failed",
        429 => "Too Many Requests",
        431 => "Request Header Fields Too Large",
        500 => "Internal Server Error",
        501 => "Not Implemented",
        502 => "Bad Gateway",
        503 => "Service Unavailable",
        507 => "Insufficient Storage",
    }
}
