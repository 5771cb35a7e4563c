//! The answers that the loop gives by itself.

/// Why a request never reached its handler, or the handler's answer never reached the client.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub status: u16,
    /// The JSON error.
    pub body: &'static str,
    message: &'static str,
}

impl Refusal {
    /// For a browser. It stands alone, since the loop doesn't know where the assets are.
    pub(super) fn page(self) -> String {
        let (heading, message) = match self {
            Self::BODY_TOO_LARGE => (
                "That is too long",
                "What you sent is over 128 KiB, far more than any address. Go back, and paste only the address.",
            ),
            _ => ("That did not work", self.message),
        };
        format!(
            "<!doctype html><html lang=en><meta charset=utf-8><title>{heading}</title>\
             <meta name=viewport content='width=device-width'><meta name=color-scheme content='light dark'>\
             <main style='font:1rem/1.5 system-ui,sans-serif;max-width:36rem;margin:15vh auto;padding:1rem'>\
             <h1>{heading}</h1><p>{message}</p></main></html>\n"
        )
    }
}

/// Whether a request that could not be parsed is a browser's, for a page.
pub(super) fn wants_page(request: &[u8]) -> bool {
    const ACCEPT: &[u8] = b"accept: text/html";
    let lines = request.trim_ascii_start().split(|byte| *byte == b'\n');
    let mut head = lines.take_while(|line| !line.trim_ascii().is_empty());
    let is_api = head.next().is_some_and(|line| memchr::memmem::find(line, b"/api/").is_some());
    !is_api
        && head
            .any(|line| line.get(..ACCEPT.len()).is_some_and(|it| it.eq_ignore_ascii_case(ACCEPT)))
}

macro_rules! refusals {
    ($($name:ident = $status:literal, $error:literal, $message:literal;)*) => {
        impl Refusal {
            $(pub const $name: Self = Self {
                status: $status,
                body: concat!(r#"{"error":""#, $error, r#"","message":""#, $message, "\"}\n"),
                message: $message,
            };)*
        }
    };
}

refusals! {
    REQUEST_LINE = 400, "invalid_request",
        "This is not an HTTP/1.1 request line. Use plain HTTP, and percent-encode spaces and bytes that aren't UTF-8.";
    NOT_TLS = 400, "invalid_request", "This port speaks HTTPS. Start the URL with https://.";
    TARGET = 400, "invalid_request", "The request's target must be a path that starts with a slash.";
    HEADER = 400, "invalid_request",
        "A header is malformed. Send each on one line, as a name, a colon and a value.";
    HOST = 400, "invalid_request", "Send exactly one Host header.";
    HOST_SYNTAX = 400, "invalid_request",
        "The host is malformed. Send a name or an IP address, and perhaps a colon and a port.";
    LENGTH = 400, "invalid_request", "Content-Length must be one whole number.";
    AMBIGUOUS = 400, "invalid_request",
        "The body's length is ambiguous. Send one Content-Length or, in HTTP/1.1, one Transfer-Encoding: chunked.";
    CHUNK = 400, "invalid_request",
        "The chunked body is malformed. Check each chunk's size, and end its lines with CRLF.";
    TRUNCATED = 400, "invalid_request",
        "The connection was closed before the request ended. Check its Content-Length, and send it again.";
    TIMEOUT = 408, "timeout",
        "The request arrived too slowly. Send it again, all at once: it has 10 seconds at most.";
    BODY_TOO_LARGE = 413, "too_large", "The body is over 128 KiB. Send less at a time.";
    TARGET_TOO_LARGE = 414, "too_large", "The URL is over 32 KiB. Use a shorter one.";
    EXPECTATION = 417, "invalid_request", "Leave out Expect, or send Expect: 100-continue.";
    HEAD_TOO_LARGE = 431, "too_large",
        "The URL and headers are over 32 KiB. Send less; clearing this site's cookies may help.";
    TOO_MANY_HEADERS = 431, "too_large", "The request has over 100 headers. Send fewer.";
    INTERNAL = 500, "internal_error",
        "The server failed to answer. Try again; if it fails again, its log says why.";
    CODING = 501, "invalid_request", "Send the body uncompressed: the only transfer coding is chunked.";
    BUSY = 503, "busy", "The server is busy with other large requests. Try again in a moment.";
}
