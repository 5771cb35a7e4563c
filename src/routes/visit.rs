//! `/{code}`: the redirect, which allocates nothing for a destination of up to 2 KiB.

use percent_encoding::percent_decode_str;

use super::exchange::{Answer, Exchange};
use super::pages;
use super::repeats::{self, Arrival};
use super::typed::{self, Content, Output, Reply};
use crate::admission::Action;
use crate::clicks::is_bot;
use crate::config::{RedirectSettings, WarningPage};
use crate::http::Request;
use crate::link::{CODE_BYTES_MAX, Code, Destination, State};
use crate::shortener::{Outcome, Problem, Redirect, Visitor};

/// Room for the longest code before its accents are composed.
type Decoded = heapless::Vec<u8, { 3 * CODE_BYTES_MAX }>;

/// A redirect, or else a page.
pub struct Visit;

impl Output for Visit {
    const CONTENT: &[Content] = &[Content::of_type("text/html")];
}

pub fn follow(exchange: &mut Exchange, _: ()) -> Reply<Visit> {
    let escaped_code = &exchange.request.path()[exchange.base_path().len() + "/".len()..];
    typed::by_hand(match exchange.request.method() {
        "POST" => press_button(exchange, escaped_code),
        _ => answer(exchange, escaped_code),
    })
}

#[inline(never)]
fn press_button(exchange: &mut Exchange, escaped_code: &str) -> Answer {
    match pages::once::arrive(exchange)? {
        Some(Arrival::Repeat(outcome)) => pages::once::replay(exchange, outcome),
        _acting => answer(exchange, escaped_code),
    }
}

// Not inlined, so that its 3 KiB of buffers are not on the stack under every other handler.
#[inline(never)]
fn answer(exchange: &mut Exchange, escaped_code: &str) -> Answer {
    let request = exchange.request;
    let mut decoded = Decoded::new();
    let code = decode(escaped_code, &mut decoded).unwrap_or_default();
    if let Some(code) = code_to_preview(exchange, code) {
        return pages::visitor::preview(exchange, code);
    }
    exchange.admit(Action::Redirect)?;
    exchange.response.note_visitor();
    let is_button = request.method() == "POST";
    let is_prefetch = !is_button && is_prefetch(request);
    let visitor = match request.method() {
        "HEAD" => Visitor::Probe,
        "GET" if is_prefetch || request.header("user-agent").is_some_and(is_bot) => Visitor::Bot,
        // Whoever presses a page's button is a person, even one who was taken for a bot.
        _ => Visitor::Person,
    };
    let first_referer = is_button.then(|| pages::visitor::referer_in_form(exchange)).flatten();
    let referer = first_referer.as_deref().map(str::as_bytes).or_else(|| request.header("referer"));
    let warning_page = match is_button && pages::visitor::is_own_button(exchange) {
        true => WarningPage::Off,
        false => exchange.settings.abuse.warning_page,
    };
    let approach = visitor.coming_from(referer, warning_page);
    let mut redirect = Redirect::default();
    let (shortener, now) = (exchange.shortener, exchange.time());
    let outcome = shortener
        .visit(exchange.slug(code), approach, now, &mut redirect, || exchange.take_disk_turn())?;
    let settings = &exchange.settings.redirect;
    if is_prefetch {
        // A kept copy would answer the real visits too, and none would count.
        redirect.expires_at = Some(now);
    }
    match outcome {
        Outcome::Redirect => send_redirect(exchange, &redirect, settings),
        Outcome::NeedsPerson => return pages::visitor::button(exchange),
        Outcome::Inactive(state) if state == State::Blocked || !exchange.accepts("text/html") => {
            return Err(Problem::gone(state));
        }
        Outcome::NeedsWarning | Outcome::Inactive(_) => {
            return pages::visitor::stop(exchange, code);
        }
        Outcome::Missing => {
            return pages::go::miss(exchange, code).unwrap_or_else(|| send_fallback(exchange));
        }
    }
    Ok(())
}

#[inline(never)]
fn send_fallback(exchange: &mut Exchange) -> Answer {
    let of_domain =
        exchange.domain.as_ref().map(|it| exchange.shortener.fallbacks(it.id).not_found);
    let fallback = match &of_domain {
        Some(url) => url.as_deref(),
        None => exchange.settings.redirect.not_found.as_ref().map(|url| url.as_str()),
    };
    exchange.send_found(fallback.ok_or_else(Problem::no_such_link)?)
}

/// The code, if a `+` follows it or ends the whole address.
fn code_to_preview<'c>(exchange: &Exchange, code: &'c str) -> Option<&'c str> {
    Code::without_trailing(code).strip_suffix('+').or_else(|| {
        let query = exchange.request.query()?;
        // A program's query, or one that is forwarded, may end in an escaped space.
        let is_asked = Code::without_trailing(query).ends_with('+')
            && exchange.method() == "GET"
            && exchange.accepts("text/html")
            && exchange.shortener.ignores_query(&exchange.name_here(code));
        is_asked.then_some(code)
    })
}

/// A browser guesses that its user will come here.
fn is_prefetch(request: &Request) -> bool {
    let mut purposes = ["sec-purpose", "purpose", "x-moz", "x-purpose"].into_iter();
    purposes.any(|name| {
        let start = request.header(name).and_then(|purpose| purpose.get(.."pre".len()));
        // As in prefetch, prerender and preview.
        start.is_some_and(|start| start.eq_ignore_ascii_case(b"pre"))
    })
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
    exchange.settle_form(|| {
        let location = Destination::with_query(redirect.destination(), query.as_bytes()).concat();
        repeats::Outcome::SeeOther { location: String::from_utf8_lossy(&location).into() }
    });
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
        _ => response.header_parts(
            "Location",
            &Destination::with_query(redirect.destination(), query.as_bytes()),
        ),
    };
}
