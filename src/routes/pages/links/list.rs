//! The dashboard's list of links.

use super::place::Place;
use crate::routes::exchange::{Answer, Exchange};
use crate::routes::input::Fields;
use crate::routes::pages::abuse::told;
use crate::routes::pages::reply::{self, frame};
use crate::shortener::{Cursor, Found, PICKED_LINKS_MAX, Part, Problem, Wanted};
use crate::web::links::list::{List, RowContext, Rows};

pub fn show(exchange: &mut Exchange) -> Answer {
    exchange.take_heavy_turn()?;
    let mut query = Fields::of_query(exchange.request)?;
    let mut place = Place::take(&mut query)?;
    let selects_all = query.take_flag("selected")? == Some(true);
    let Found { mut positions, mut previous, mut next, tally, .. } = find(exchange, &mut place)?;
    let tally = tally.unwrap_or_default();

    // Long links make a page shorter. Those that it keeps are the nearest to its cursor.
    let goes_back = place.cursor.is_some_and(Cursor::goes_back);
    if goes_back {
        positions.reverse();
    }
    let Part { links, rest } = exchange.shortener.read_part(&exchange.caller, positions);
    let (frame, list) = (frame(exchange), place.to_carry());
    let context = RowContext { frame: &frame, list: &list, selects_all, now: exchange.time() };
    let mut rows = Rows::of(&context, links.iter().map(|(_, view)| view));
    let (shown, unshown) = links.split_at(rows.len());
    let first_unshown = unshown.first().map(|link| link.0).or(rest.first().copied());
    let mut skipped = tally.newer;
    if goes_back {
        rows.reverse();
        skipped -= shown.len() as u64;
        previous = first_unshown.and(shown.last()).map(|link| Cursor::Newer(link.0)).or(previous);
    } else {
        next = first_unshown.map(Cursor::Older).or(next);
    }
    drop(links);

    let page = List {
        frame,
        rows,
        total: tally.total,
        skipped,
        first_query: place.query_at(None),
        own_query: place.query_at(place.cursor),
        newer: previous.map(|cursor| place.query_at(Some(cursor))),
        older: next.map(|cursor| place.query_at(Some(cursor))),
        list,
        selects_all,
        filter: place.filter,
        done: told(exchange)?,
    };
    reply::page(exchange, &page)
}

/// If the links of a page at either end are all gone, `place` moves to the page beside it. Yields.
fn find(exchange: &mut Exchange, place: &mut Place) -> Result<Found, Problem> {
    let wanted = |place: &Place| Wanted {
        filter: place.filter.clone(),
        cursor: place.cursor,
        limit: PICKED_LINKS_MAX,
        counts: true,
    };
    let found = exchange.find_page(wanted(place))?;
    match found.previous.or(found.next) {
        Some(beside) if found.positions.is_empty() => {
            place.cursor = Some(beside);
            exchange.find_page(wanted(place))
        }
        _ => Ok(found),
    }
}
