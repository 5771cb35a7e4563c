//! Which part of a visit's path is the code, and which is to be forwarded.

use percent_encoding::percent_decode_str;

use crate::link::{CODE_BYTES_MAX, Code};
use crate::routes::exchange::Exchange;

/// Room for the longest code before its accents are composed.
pub type Decoded = heapless::Vec<u8, { 3 * CODE_BYTES_MAX }>;

#[derive(Clone, Copy)]
pub struct Target<'r> {
    pub escaped_code: &'r str,
    /// Empty, unless the code's link has `forward_path`.
    pub path: &'r str,
}

impl<'r> Target<'r> {
    #[inline]
    pub fn of(exchange: &Exchange<'r, '_>) -> Self {
        let escaped_code = &exchange.request.path()[exchange.base_path().len() + "/".len()..];
        let whole = Self { escaped_code, path: "" };
        if escaped_code.contains('/') { whole.split(exchange).unwrap_or(whole) } else { whole }
    }

    /// What can't be a code is an empty one, which no link has.
    #[inline(never)]
    pub fn with_code<T>(self, use_code: impl FnOnce(&str) -> T) -> T {
        use_code(decode(self.escaped_code, &mut Decoded::new()).unwrap_or_default())
    }

    /// An exact code wins, and then the longest that forwards paths.
    #[inline(never)]
    fn split(self, exchange: &Exchange) -> Option<Self> {
        let forwards = |code: &str| exchange.shortener.forwards_path(exchange.slug(code));
        let is_link = |code: &str| forwards(before_plus(exchange, code).unwrap_or(code)).is_some();
        let segments_max = exchange.shortener.forwarding_segments_max();
        if segments_max == 0 || self.with_code(is_link) {
            return None;
        }
        let mut longest = None;
        for (end, _) in self.escaped_code.match_indices('/').take(segments_max) {
            let (escaped_code, path) = self.escaped_code.split_at(end);
            let start = Self { escaped_code, path };
            if start.with_code(|code| {
                let is_whole = Code::without_trailing(code) == code
                    || exchange.shortener.has_code(exchange.slug(code));
                is_whole && forwards(code) == Some(true)
            }) {
                longest = Some(start);
            }
        }
        longest
    }
}

/// What stands before a last `+`, unless that is part of an imported code such as `c++`.
#[inline]
pub fn before_plus<'c>(exchange: &Exchange, code: &'c str) -> Option<&'c str> {
    let before = Code::without_trailing(code).strip_suffix('+')?;
    exchange.shortener.forwards_path(exchange.slug(code)).is_none().then_some(before)
}

/// None for what can't be a code.
pub fn decode<'a>(escaped: &'a str, buffer: &'a mut Decoded) -> Option<&'a str> {
    if !escaped.contains('%') {
        return Some(escaped);
    }
    for byte in percent_decode_str(escaped) {
        buffer.push(byte).ok()?;
    }
    str::from_utf8(buffer).ok()
}
