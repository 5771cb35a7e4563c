//! `/{code}`: the redirect, which allocates nothing for a destination of up to 2 KiB.

use percent_encoding::percent_decode_str;

use super::exchange::{Answer, Exchange};
use super::pages;
use super::typed::{self, Content, Output, Reply};
use crate::admission::Action;
use crate::clicks::is_bot;
use crate::config::RedirectSettings;
use crate::link::CODE_BYTES_MAX;
use crate::shortener::{Outcome, Problem, Redirect, Visitor};

/// Room for the longest code before its accents are composed.
type Decoded = heapless::Vec<u8, { 3 * CODE_BYTES_MAX }>;

/// A redirect, or else a page.
pub struct Visit;

impl Output for Visit {
    const CONTENT: &[Content] = &[Content::of_type("text/html")];
}

pub fn follow(exchange: &mut Exchange, _: ()) -> Reply<Visit> {
    let escaped_code = &exchange.request.path()[exchange.entrance.base_path.len() + "/".len()..];
    typed::by_hand(answer(exchange, escaped_code))
}

// Not inlined, so that its 3 KiB of buffers are not on the stack under every other handler.
#[inline(never)]
fn answer(exchange: &mut Exchange, escaped_code: &str) -> Answer {
    let request = exchange.request;
    let visitor = match request.method() {
        "HEAD" => Visitor::Probe,
        "GET" if request.header("user-agent").is_some_and(is_bot) => Visitor::Bot,
        // A POST is the button of a `max_clicks` link, for a person who was taken for a bot.
        _ => Visitor::Person,
    };
    let mut decoded = Decoded::new();
    let code = decode(escaped_code, &mut decoded).unwrap_or_default();
    if let Some(code) = code.strip_suffix('+') {
        exchange.response.give_way();
        return pages::visitor::preview(exchange, code);
    }
    exchange.admit(Action::Redirect)?;
    exchange.response.note_visitor();
    let mut redirect = Redirect::default();
    let referer = request.header("referer");
    let (shortener, now) = (exchange.shortener, exchange.time());
    let outcome = shortener
        .visit(code, visitor, referer, now, &mut redirect, || exchange.take_disk_turn())?;
    let settings = &exchange.settings.redirect;
    match outcome {
        Outcome::Redirect => send_redirect(exchange, &redirect, settings),
        Outcome::NeedsPerson => return pages::visitor::button(exchange),
        Outcome::Inactive(state) => return Err(Problem::gone(state)),
        Outcome::Missing => {
            let fallback = settings.not_found.as_ref().ok_or_else(Problem::no_such_link)?;
            // Temporary, since the code may be given out later.
            let response = exchange.response.status(302);
            response.header("Location", fallback.as_str()).header("Cache-Control", "no-store");
        }
    }
    Ok(())
}

/// None for what can't be a code.
fn decode<'a>(escaped: &'a str, buffer: &'a mut Decoded) -> Option<&'a str> {
    if !escaped.contains('%') {
        return Some(escaped);
    }
    for byte in percent_decode_str(escaped) {
        buffer.push(byte).ok()?;
    }
    str::from_utf8(buffer).ok()
}

fn send_redirect(exchange: &mut Exchange, redirect: &Redirect, settings: &RedirectSettings) {
    let is_button = exchange.request.method() == "POST";
    let status = match settings.status {
        _ if is_button => 303,
        301 if redirect.counted => 302,
        308 if redirect.counted => 307,
        status => status,
    };
    let seconds_left = redirect
        .expires_at
        .map_or(u64::MAX, |last| last.unix().saturating_sub(exchange.time().unix()));
    let max_age = settings.max_age.as_secs().min(seconds_left);
    let query = match exchange.request.query() {
        Some(query) if redirect.forward_query => query,
        _ => "",
    };
    let response = exchange.response.status(status);
    if max_age == 0 || redirect.counted || is_button {
        response.header("Cache-Control", "no-store");
    } else {
        let mut digits = itoa::Buffer::new();
        response.header_parts(
            "Cache-Control",
            &[b"public, max-age=", digits.format(max_age).as_bytes()],
        );
    }
    match query {
        "" => response.header("Location", redirect.destination()),
        _ => {
            response.header_parts("Location", &with_query(redirect.destination(), query.as_bytes()))
        }
    };
}

/// The parts of `destination` with `query` added before its fragment.
fn with_query<'a>(destination: &'a [u8], query: &'a [u8]) -> [&'a [u8]; 4] {
    let fragment_at = memchr::memchr(b'#', destination).unwrap_or(destination.len());
    let (start, fragment) = destination.split_at(fragment_at);
    let joint: &[u8] = match memchr::memchr(b'?', start) {
        None => b"?",
        Some(at) if at + 1 == start.len() || start.ends_with(b"&") => b"",
        Some(_) => b"&",
    };
    [start, joint, query, fragment]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_forwarded_query_joins_the_destinations_own() {
        for (destination, location) in [
            ("https://a.example/", "https://a.example/?q=1"),
            ("https://a.example/?", "https://a.example/?q=1"),
            ("https://a.example/?a=why?", "https://a.example/?a=why?&q=1"),
            ("https://a.example/#/page?a", "https://a.example/?q=1#/page?a"),
        ] {
            assert_eq!(with_query(destination.as_bytes(), b"q=1").concat(), location.as_bytes());
        }
    }
}
