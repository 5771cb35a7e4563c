//! Giving all of an owner's links to another from the dashboard, once they have been counted.

use super::abuse::tell_at;
use super::reply::{self, frame};
use crate::routes::exchange::{Answer, Exchange};
use crate::routes::input::Fields;
use crate::shortener::{Cause, Problem};
use crate::web::keys::Give;

/// Asks for the new owner, and then again with the count.
pub fn confirm(exchange: &mut Exchange) -> Answer {
    let mut page = page(exchange, Fields::of_query(exchange.request)?);
    if !page.to.is_empty() {
        match hand_over(exchange, &page, true) {
            Ok(links) => page.links = Some(links),
            Err(problem) => return refuse(exchange, page, problem),
        }
    }
    reply::page(exchange, &page)
}

pub fn give(exchange: &mut Exchange) -> Answer {
    let page = page(exchange, Fields::of_body(exchange.request)?);
    match hand_over(exchange, &page, false) {
        Ok(links) => {
            tell_at(exchange, "/admin/links", &[("owner", &page.to)], page.done(links).into())
        }
        Err(problem) => refuse(exchange, page, problem),
    }
}

fn page(exchange: &Exchange, mut fields: Fields) -> Give {
    let [from, to] = ["name", "to"].map(|name| fields.take(name).unwrap_or_default().trim().into());
    Give { frame: frame(exchange), from, to, links: None, error: None }
}

/// Yields.
fn hand_over(exchange: &mut Exchange, page: &Give, dry_run: bool) -> Result<usize, Problem> {
    exchange.take_heavy_turn()?;
    Ok(exchange.shortener.give_links(&exchange.caller, &page.from, &page.to, dry_run)?.count)
}

fn refuse(exchange: &mut Exchange, page: Give, problem: Problem) -> Answer {
    if problem.cause != Cause::InvalidRequest {
        return Err(problem);
    }
    reply::refused(exchange, &problem, &Give { error: Some((&problem).into()), ..page })
}
