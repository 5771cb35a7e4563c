//! Routes for supervisors and crawlers.

use super::exchange::{Answer, Exchange, TEXT};
use super::typed::{self, Content, Output, Reply};
use crate::shortener::Problem;

/// Links stay open to crawlers: chat apps' previews obey this file too.
const ROBOTS: &str = "User-agent: *\nDisallow: /api/\nDisallow: /admin$\nDisallow: /admin/\n";

pub struct Text;

impl Output for Text {
    const CONTENT: &[Content] = &[Content::of_type(TEXT)];
}

pub fn health(exchange: &mut Exchange, _: ()) -> Reply<Text> {
    typed::stream(exchange, 200, TEXT, |body| body.write_all(b"ok\n"))
}

pub fn readiness(exchange: &mut Exchange, _: ()) -> Reply<Text> {
    match exchange.shortener.is_writable() {
        true => health(exchange, ()),
        false => Err(Problem::storage_unavailable()),
    }
}

pub fn robots(exchange: &mut Exchange) -> Answer {
    exchange.response.body(TEXT, ROBOTS.as_bytes());
    Ok(())
}
