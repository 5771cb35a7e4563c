//! The dashboard's list of links.

use crate::link::LinkId;
use crate::routes::exchange::{Answer, Exchange};
use crate::routes::input::Fields;
use crate::routes::pages::abuse::told;
use crate::routes::pages::reply::{self, frame, query_of};
use crate::routes::wire::LinkQuery;
use crate::shortener::Filter;
use crate::web::links::list::{List, Rows};

const PAGE_LINKS_MAX: usize = 25;

pub fn show(exchange: &mut Exchange) -> Answer {
    exchange.take_heavy_turn()?;
    let mut query = Fields::of_query(exchange.request)?;
    let asked = LinkQuery::take_all_but_limit(&mut query)?;
    let cursor = asked.cursor;
    let filter = Filter::from(asked);
    let found = exchange.list(&filter, cursor, PAGE_LINKS_MAX)?;
    let frame = frame(exchange);
    let (rows, next) = Rows::of(&frame, found, exchange.time());
    let page = List {
        frame,
        rows,
        newest: cursor.map(|_| query_for(&filter, None)),
        older: next.map(|next| query_for(&filter, Some(next))),
        filter,
        done: told(exchange)?,
    };
    reply::page(exchange, &page)
}

fn query_for(filter: &Filter, cursor: Option<LinkId>) -> String {
    let cursor = cursor.map(|id| id.0.to_string());
    let pairs = [
        ("q", filter.search.as_deref()),
        ("tag", filter.tag.as_deref()),
        ("owner", filter.owner.as_deref()),
        ("state", filter.state.map(|state| state.name())),
        ("flagged", filter.flagged.map(|flagged| if flagged { "true" } else { "false" })),
        ("cursor", cursor.as_deref()),
    ];
    query_of(pairs.into_iter().filter_map(|(name, value)| Some((name, value?))))
}
