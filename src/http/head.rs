//! A request's line and headers, and what they say about its framing.

use std::mem::MaybeUninit;

use super::capacity::{BODY_BYTES_MAX, HEAD_BYTES_MAX, HEADERS_MAX};
use super::host;
use super::refusal::Refusal;

/// Empty lines may come before a request; more bytes of them than this are not a request.
const LEADING_NEWLINES_MAX: usize = 8;

/// A parsed head, as offsets: its bytes may move to a larger buffer while the body arrives.
#[derive(Default)]
pub struct Head {
    pub len: usize,
    pub method: Span,
    /// The path and query.
    pub target: Span,
    pub headers: heapless::Vec<(Span, Span), HEADERS_MAX>,
    pub first_headers: FirstHeaders,
    pub body: Body,
    pub is_http_1_0: bool,
    pub is_head_method: bool,
    pub keep_alive: bool,
    pub expects_continue: bool,
}

/// Where to start looking for a header, by its name's length and first letter. A redirect asks for
/// about ten, most of which are not there.
pub struct FirstHeaders([u8; 64]);

impl Default for FirstHeaders {
    fn default() -> Self {
        Self([u8::MAX; 64])
    }
}

impl FirstHeaders {
    /// No header of this name comes before that place.
    #[inline]
    pub fn place_of(&self, name: &str) -> usize {
        self.0[Self::slot_of(name)].into()
    }

    fn note(&mut self, name: &str, place: usize) {
        let first = &mut self.0[Self::slot_of(name)];
        *first = (*first).min(place as u8);
    }

    #[inline]
    fn slot_of(name: &str) -> usize {
        (usize::from(name.bytes().next().unwrap_or(0) | 0x20) * 13 + name.len()) % 64
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Body {
    #[default]
    None,
    Bytes(usize),
    Chunked,
}

#[derive(Clone, Copy, Default)]
pub struct Span {
    start: u16,
    len: u16,
}

impl Span {
    fn new(part: &[u8], whole: &[u8]) -> Self {
        // An empty part need not point into the whole.
        let start = if part.is_empty() { 0 } else { part.as_ptr().addr() - whole.as_ptr().addr() };
        Self { start: start as u16, len: part.len() as u16 }
    }

    pub fn len(self) -> usize {
        self.len.into()
    }

    pub fn of(self, bytes: &[u8]) -> &[u8] {
        &bytes[self.start.into()..][..self.len()]
    }
}

impl Head {
    /// Parses the head that `bytes` start with; false if it is not all there yet. It may
    /// rewrite the version in place.
    pub fn parse(&mut self, bytes: &mut [u8]) -> Result<bool, Refusal> {
        let parsed = self.parse_as_is(bytes);
        if parsed.is_err() && lower_minor_version(bytes) {
            return self.parse_as_is(bytes);
        }
        parsed
    }

    // Not inlined, so that the parser's 3 KiB of stack are free again when the handler runs.
    #[inline(never)]
    fn parse_as_is(&mut self, bytes: &[u8]) -> Result<bool, Refusal> {
        let bytes = &bytes[..bytes.len().min(HEAD_BYTES_MAX)];
        let newlines = bytes.iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
        if newlines > LEADING_NEWLINES_MAX {
            return Err(Refusal::REQUEST_LINE);
        }
        let mut headers = [const { MaybeUninit::uninit() }; HEADERS_MAX];
        let mut parsed = httparse::Request::new(&mut []);
        let status = parsed.parse_with_uninit_headers(bytes, &mut headers);
        self.is_head_method = parsed.method == Some("HEAD");
        self.len = match status {
            Ok(httparse::Status::Complete(len)) => len,
            Ok(_) if bytes.len() < HEAD_BYTES_MAX => return Ok(false),
            Ok(_) if parsed.version.is_none() => return Err(Refusal::TARGET_TOO_LARGE),
            Ok(_) => return Err(Refusal::HEAD_TOO_LARGE),
            Err(httparse::Error::TooManyHeaders) => return Err(Refusal::TOO_MANY_HEADERS),
            Err(_) if parsed.version.is_none() => return Err(Refusal::REQUEST_LINE),
            Err(_) => return Err(Refusal::HEADER),
        };
        let method = parsed.method.unwrap_or_default();
        let (authority, target) = split_target(method, parsed.path.unwrap_or_default())?;
        self.method = Span::new(method.as_bytes(), bytes);
        self.target = Span::new(target.as_bytes(), bytes);
        self.is_http_1_0 = parsed.version == Some(0);
        self.read_headers(parsed.headers, authority, bytes)?;
        Ok(true)
    }

    fn read_headers(
        &mut self,
        headers: &[httparse::Header<'_>],
        authority: Option<&str>,
        bytes: &[u8],
    ) -> Result<(), Refusal> {
        let (mut hosts, mut framings) = (0, 0);
        let (mut length, mut coding, mut expectation) = (None, None, None);
        let (mut asks_close, mut asks_keep_alive) = (false, false);
        self.headers.clear();
        self.first_headers = FirstHeaders::default();
        for &httparse::Header { name, mut value } in headers {
            if name.eq_ignore_ascii_case("host") {
                hosts += 1;
                if !host::is_valid(value) {
                    return Err(Refusal::HOST_SYNTAX);
                }
                // RFC 9112, 3.2.2: an absolute target overrides Host.
                value = authority.map_or(value, str::as_bytes);
            } else if name.eq_ignore_ascii_case("content-length") {
                framings += 1;
                length = Some(value);
            } else if name.eq_ignore_ascii_case("transfer-encoding") {
                framings += 1;
                coding = Some(value);
            } else if name.eq_ignore_ascii_case("connection") {
                for option in value.split(|&byte| byte == b',').map(<[u8]>::trim_ascii) {
                    asks_close |= option.eq_ignore_ascii_case(b"close");
                    asks_keep_alive |= option.eq_ignore_ascii_case(b"keep-alive");
                }
            } else if name.eq_ignore_ascii_case("expect") && !self.is_http_1_0 {
                expectation = Some(value);
            }
            let spans = (Span::new(name.as_bytes(), bytes), Span::new(value, bytes));
            self.first_headers.note(name, self.headers.len());
            self.headers.push(spans).map_err(|_| Refusal::TOO_MANY_HEADERS)?;
        }
        if hosts > 1 || (hosts == 0 && !self.is_http_1_0) {
            return Err(Refusal::HOST);
        }
        if framings > 1 || (coding.is_some() && self.is_http_1_0) {
            return Err(Refusal::AMBIGUOUS);
        }
        self.body = match (length, coding) {
            (Some(length), _) => body_of_length(length)?,
            (_, Some(coding)) => body_of_coding(coding)?,
            _ => Body::None,
        };
        if expectation.is_some_and(|value| !value.eq_ignore_ascii_case(b"100-continue")) {
            return Err(Refusal::EXPECTATION);
        }
        self.expects_continue = expectation.is_some();
        self.keep_alive = !asks_close && (asks_keep_alive || !self.is_http_1_0);
        Ok(())
    }
}

/// RFC 9110, 2.5: a later minor version is served as 1.1, but `httparse` refuses it. False if the
/// request line has no such version.
#[cold]
fn lower_minor_version(bytes: &mut [u8]) -> bool {
    match bytes.splitn_mut(3, |&byte| byte == b' ').nth(2) {
        Some([b'H', b'T', b'T', b'P', b'/', b'1', b'.', minor @ b'2'..=b'9', ..]) => {
            *minor = b'1';
            true
        }
        _ => false,
    }
}

/// The authority, if the target is an absolute URL, and the path with its query.
fn split_target<'a>(method: &str, target: &'a str) -> Result<(Option<&'a str>, &'a str), Refusal> {
    if target.starts_with('/') || (target == "*" && method == "OPTIONS") {
        return Ok((None, target));
    }
    let (scheme, rest) = target.split_once("://").ok_or(Refusal::TARGET)?;
    let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    let is_http = scheme.eq_ignore_ascii_case("http") || scheme.eq_ignore_ascii_case("https");
    if !is_http || authority.is_empty() || authority.contains('@') {
        return Err(Refusal::TARGET);
    }
    if authority.starts_with(':') || !host::is_valid(authority.as_bytes()) {
        return Err(Refusal::HOST_SYNTAX);
    }
    Ok((Some(authority), path))
}

fn body_of_length(digits: &[u8]) -> Result<Body, Refusal> {
    if digits.is_empty() || !digits.iter().all(u8::is_ascii_digit) {
        return Err(Refusal::LENGTH);
    }
    match str::from_utf8(digits).ok().and_then(|digits| digits.parse().ok()) {
        Some(0) => Ok(Body::None),
        Some(bytes @ ..=BODY_BYTES_MAX) => Ok(Body::Bytes(bytes)),
        _ => Err(Refusal::BODY_TOO_LARGE),
    }
}

fn body_of_coding(codings: &[u8]) -> Result<Body, Refusal> {
    let is_chunked = |coding: &[u8]| coding.trim_ascii().eq_ignore_ascii_case(b"chunked");
    let mut from_last = codings.rsplit(|&byte| byte == b',');
    if !from_last.next().is_some_and(is_chunked) {
        return Err(Refusal::AMBIGUOUS);
    }
    match from_last.next() {
        None => Ok(Body::Chunked),
        Some(coding) if is_chunked(coding) => Err(Refusal::AMBIGUOUS),
        Some(_) => Err(Refusal::CODING),
    }
}
