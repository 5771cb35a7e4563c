//! Go-links: what someone who is signed in gets for an unknown code, and the address bar's search.

use askama::Template;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use super::reply::{self, frame};
use super::session;
use crate::admission::Action;
use crate::routes::ambient;
use crate::routes::exchange::{Answer, Exchange};
use crate::routes::input::Fields;
use crate::shortener::{Cause, Problem};
use crate::web::go::{Description, Miss, Near};

const NOT_IN_AN_ADDRESS: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'\\');
const TYPED_BYTES_MAX: usize = 2048;

/// None for a stranger, who gets what an unknown code has always got.
#[inline(never)]
pub fn miss(exchange: &mut Exchange, code: &str) -> Option<Answer> {
    let may_be_known = session::tokens(exchange).next().or_else(|| ambient::claim(exchange));
    if may_be_known.is_none()
        || exchange.domain.is_some()
        || exchange.request.method() != "GET"
        || !exchange.accepts("text/html")
    {
        return None;
    }
    exchange.response.give_way();
    session::resume(exchange);
    match ambient::sign_in(exchange) {
        Ok(()) if exchange.is_anonymous() => None,
        signed_in => Some(signed_in.and_then(|()| offer(exchange, code))),
    }
}

/// Where the address bar sends what was typed. In a path, it would escape the slashes.
pub fn search(exchange: &mut Exchange) -> Answer {
    let typed = Fields::of_query(exchange.request)?.take("q").unwrap_or_default();
    if typed.len() > TYPED_BYTES_MAX {
        return Err(Problem::no_such_link());
    }
    let path = utf8_percent_encode(typed.trim().trim_start_matches('/'), NOT_IN_AN_ADDRESS);
    exchange.send_found(&format!("{}/{path}", start(exchange)?))
}

pub fn description(exchange: &mut Exchange) -> Answer {
    let description = Description::new(frame(exchange).site, start(exchange)?);
    exchange.send_with(200, "application/opensearchdescription+xml", |body| {
        description.write_into(body)
    })
}

/// Yields.
fn offer(exchange: &mut Exchange, code: &str) -> Answer {
    let (shortener, caller) = (exchange.shortener, exchange.caller.clone());
    // The redirect's limit has written its headers already.
    Problem::unless_admitted(&shortener.admit(Action::Other, &caller, shortener.clock().now()))?;
    let ids = exchange.find_near(code)?;
    let near = ids.into_iter().filter_map(|id| shortener.link_with_id(&caller, id)).map(Near::from);
    let may_create = caller.may_write() && caller.works_on(None);
    let page = Miss::new(frame(exchange), code, near.collect(), may_create);
    exchange.response.end_turn();
    reply::refused(exchange, &Problem::no_such_link(), &page)
}

/// An added domain doesn't tell what `base_url` is.
fn start<'e>(exchange: &Exchange<'e, '_>) -> Result<&'e str, Problem> {
    match exchange.domain {
        None => Ok(exchange.shortener.base_url().as_str().trim_end_matches('/')),
        Some(_) => Err(Cause::NotFound.because("there is no such page; check the address")),
    }
}
