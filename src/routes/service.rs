//! Routes for supervisors and crawlers.

use super::exchange::{Answer, Exchange, TEXT};
use crate::shortener::Problem;

/// Links stay open to crawlers: chat apps' previews obey this file too.
const ROBOTS: &str = "User-agent: *\nDisallow: /api/\nDisallow: /admin$\nDisallow: /admin/\n";

pub fn health(exchange: &mut Exchange) -> Answer {
    exchange.send_with(200, TEXT, |body| body.write_all(b"ok\n"))
}

pub fn readiness(exchange: &mut Exchange) -> Answer {
    match exchange.shortener.is_writable() {
        true => health(exchange),
        false => Err(Problem::storage_unavailable()),
    }
}

pub fn robots(exchange: &mut Exchange) -> Answer {
    exchange.response.body(TEXT, ROBOTS.as_bytes());
    Ok(())
}
