//! Blocking a domain from the dashboard, once its links have been counted.

use super::{page, tell};
use crate::routes::exchange::{Answer, Exchange};
use crate::routes::input::Fields;
use crate::routes::pages::reply::{self, frame};
use crate::shortener::Problem;
use crate::web::Sentence;
use crate::web::abuse::{Block, Done};

pub fn confirm(exchange: &mut Exchange) -> Answer {
    exchange.take_heavy_turn()?;
    let typed = Fields::of_query(exchange.request)?.take("domain").unwrap_or_default();
    match exchange.shortener.links_stopped_by_block(&exchange.caller, &typed) {
        Ok((domain, links)) => {
            let is_address = domain.is_address();
            let page =
                Block { frame: frame(exchange), domain: domain.to_string(), is_address, links };
            reply::page(exchange, &page)
        }
        Err(problem) => refuse(exchange, typed, &problem),
    }
}

pub fn block(exchange: &mut Exchange) -> Answer {
    let typed = Fields::of_body(exchange.request)?.take("domain").unwrap_or_default();
    match exchange.shortener.block(&typed) {
        Ok((domain, _)) => tell(exchange, format!("Links to {domain} are blocked.").into()),
        Err(problem) => refuse(exchange, typed, &problem),
    }
}

pub fn unblock(exchange: &mut Exchange) -> Answer {
    let domain = Fields::of_body(exchange.request)?.take("domain").unwrap_or_default();
    exchange.shortener.unblock(&domain)?;
    let done = match exchange.shortener.still_blocked(&domain) {
        Some(cause) => {
            Done::partly(format!("Its own entry is removed, but {}.", cause.replace('`', "")))
        }
        None => format!("{domain} is no longer blocked.").into(),
    };
    tell(exchange, done)
}

fn refuse(exchange: &mut Exchange, typed: String, problem: &Problem) -> Answer {
    let mut page = page(exchange)?;
    (page.domain, page.error) = (typed, Some(Sentence::from(problem)));
    reply::refused(exchange, problem, &*page)
}
