//! `/{code}`: the redirect, which allocates nothing for a destination of up to 2 KiB.

mod target;
mod traits;

use std::cell::LazyCell;

use self::target::{Decoded, Target, decode};
use super::exchange::{Answer, Exchange};
use super::input::Fields;
use super::pages;
use super::repeats::{self, Arrival};
use super::typed::{self, Content, Output, Reply};
use crate::admission::{Action, Address};
use crate::config::{RedirectSettings, WarningPage};
use crate::http::Request;
use crate::link::{Code, Destination, LinkId, State};
use crate::shortener::{Approach, Outcome, Problem, Redirect, Visitor};

/// A redirect, or else a page.
pub struct Visit;

impl Output for Visit {
    const CONTENT: &[Content] = &[Content::of_type("text/html")];
}

pub fn follow(exchange: &mut Exchange, _: ()) -> Reply<Visit> {
    let target = Target::of(exchange);
    typed::by_hand(match exchange.request.method() {
        "POST" => press_button(exchange, target),
        _ => answer(exchange, target, None),
    })
}

#[inline(never)]
fn press_button(exchange: &mut Exchange, target: Target) -> Answer {
    // First, so that a second click is not answered without the password either.
    let unlocked = match unlock(exchange, target) {
        Ok(unlocked) => unlocked,
        Err(problem) => return pages::visitor::refuse_password(exchange, &problem),
    };
    match pages::once::arrive(exchange)? {
        Some(Arrival::Repeat(outcome)) => pages::once::replay(exchange, outcome),
        _acting => answer(exchange, target, unlocked),
    }
}

/// The link, if it has a password and the form has sent one. Yields then.
#[inline(never)]
fn unlock(exchange: &mut Exchange, target: Target) -> Result<Option<LinkId>, Problem> {
    let shortener = exchange.shortener;
    let lock = target.with_code(|code| shortener.lock_on(exchange.slug(code)));
    let Some(lock) = lock else { return Ok(None) };
    let Some(typed) = Fields::of_body(exchange.request)?.take("password") else { return Ok(None) };
    let guesser = exchange.address().map(|ip| Address::new(ip, exchange.settings.ipv6_prefix));
    let unlocked = shortener.unlock(lock, &typed, guesser, || exchange.take_guess_turn());
    exchange.response.end_turn();
    unlocked.map(Some)
}

// Not inlined, so that its 3 KiB of buffers are not on the stack under every other handler.
#[inline(never)]
fn answer(exchange: &mut Exchange, target: Target, unlocked: Option<LinkId>) -> Answer {
    let request = exchange.request;
    let mut decoded = Decoded::new();
    let code = decode(target.escaped_code, &mut decoded).unwrap_or_default();
    if let Some(code) = code_to_preview(exchange, code) {
        return pages::visitor::preview(exchange, code, target.path);
    }
    let shortener = exchange.shortener;
    shortener.prefetch_during(exchange.slug(code), || exchange.admit(Action::Redirect))?;
    exchange.response.note_visitor();
    let is_button = request.method() == "POST";
    let is_prefetch = !is_button && is_prefetch(request);
    let agent = exchange.entrance.agent_of(request);
    let visitor = match request.method() {
        "HEAD" => Visitor::Probe,
        "GET" if is_prefetch || agent.is_bot => Visitor::Bot,
        // Whoever presses a page's button is a person, even one who was taken for a bot.
        _ => Visitor::Person,
    };
    let first_referer = is_button.then(|| pages::visitor::referer_in_form(exchange)).flatten();
    let referer = first_referer.as_deref().map(str::as_bytes).or_else(|| request.header("referer"));
    let trace = &traits::trace_of(exchange, visitor, agent, referer);
    let warning_page = match is_button && pages::visitor::is_own_button(exchange) {
        true => WarningPage::Off,
        false => exchange.settings.abuse.warning_page,
    };
    let mut redirect = Redirect::default();
    let (settings, now) = (exchange.settings, exchange.time());
    let mut country_read = None;
    let outcome = loop {
        let traits =
            LazyCell::new(move || traits::of(request, agent, settings, shortener, country_read));
        let (path, traits) = (target.path, &|| *traits);
        let approach = Approach { visitor, trace, warning_page, path, unlocked, traits };
        let slug = exchange.slug(code);
        match shortener.visit(slug, &approach, now, &mut redirect, || exchange.take_disk_turn())? {
            Outcome::NeedsCountry => {}
            outcome => break outcome,
        }
        country_read = Some(traits::read_country(exchange)?);
    };
    if is_prefetch {
        // A kept copy would answer the real visits too, and none would count.
        redirect.expires_at = Some(now);
    }
    match outcome {
        Outcome::Redirect => send_redirect(exchange, &redirect, &settings.redirect),
        Outcome::NeedsPerson => return pages::visitor::button(exchange),
        Outcome::NeedsPassword => return pages::visitor::ask_for_password(exchange),
        Outcome::NeedsCountry => unreachable!("the country has been read"),
        Outcome::Refused(problem) => return Err(problem),
        Outcome::Inactive(state) if state == State::Blocked || !exchange.accepts("text/html") => {
            return Err(Problem::gone(state));
        }
        Outcome::NeedsWarning | Outcome::Inactive(_) => {
            return pages::visitor::stop(exchange, code, target.path);
        }
        Outcome::Missing => {
            if visitor == Visitor::Person {
                shortener.count_missing(exchange.slug(code), &exchange.caller, now);
            }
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
    target::before_plus(exchange, code).or_else(|| {
        let query = exchange.request.query()?;
        // A program's query, or one that the link uses, may end in an escaped space.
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

fn send_redirect(exchange: &mut Exchange, redirect: &Redirect, settings: &RedirectSettings) {
    let is_button = exchange.request.method() == "POST";
    let is_single = redirect.counted || redirect.personal;
    let status = match settings.status {
        _ if is_button => 303,
        301 if is_single => 302,
        308 if is_single => 307,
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
    if max_age == 0 || is_single || is_button {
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
