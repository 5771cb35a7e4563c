//! `/api/shorten` and `/api/links`.

use std::io::{BufWriter, IntoInnerError, Write};

use schemars::json_schema;

use super::link_input::{LinkChanges, NewLink};
use crate::routes::exchange::{Exchange, JSON, TEXT};
use crate::routes::input::Fields;
use crate::routes::typed::{self, Content, Json, Output, Query, Reply, Shape};
use crate::routes::{qr, wire};
use crate::shortener::{Cursor, Found, LinkView, Problem, Shortened, Wanted};

const LINK_BUFFER_BYTES: usize = 640;

pub struct LinkOrUrl;

impl Output for LinkOrUrl {
    const CONTENT: &[Content] = &[
        Content::json(Shape::of::<wire::Link>()),
        Content {
            media_type: TEXT,
            shape: Some(Shape {
                name: || "ShortUrl".into(),
                schema: |_| json_schema!({"type": "string", "description": "The short URL alone."}),
            }),
        },
    ];
}

pub struct Svg;

impl Output for Svg {
    const CONTENT: &[Content] = &[Content::of_type("image/svg+xml")];
}

pub struct Png;

impl Output for Png {
    const CONTENT: &[Content] = &[Content::of_type("image/png")];
}

pub fn shorten(exchange: &mut Exchange, NewLink(mut draft): NewLink) -> Reply<LinkOrUrl> {
    if draft.domain.is_none() {
        draft.domain = Fields::of_query(exchange.request)?.take("domain").map(Some);
    }
    let (status, view) = match exchange.shorten(draft)? {
        Shortened::New(view) => (201, view),
        Shortened::Existing(view) => (200, view),
    };
    match exchange.accepts("text/plain") {
        true => typed::stream(exchange, status, TEXT, |body| writeln!(body, "{}", view.short_url)),
        false => typed::stream(exchange, status, JSON, |body| {
            // The serialiser's many small writes are cheaper in a buffer of its own.
            let mut buffer = BufWriter::with_capacity(LINK_BUFFER_BYTES, body);
            serde_json::to_writer(&mut buffer, &wire::Link::from(view))?;
            buffer.into_inner().map_err(IntoInnerError::into_error)?.write_all(b"\n")
        }),
    }
}

pub fn list(
    exchange: &mut Exchange,
    Query(query): Query<wire::LinkQuery>,
) -> Reply<Json<wire::Links>> {
    exchange.take_heavy_turn()?;
    let mut wanted = Wanted::from(query);
    let Found { positions, previous, mut next, tally, room: mut _room } =
        exchange.find_page(wanted.clone())?;
    let goes_back = wanted.cursor.is_some_and(Cursor::goes_back);
    let mut unfound = if goes_back { 0 } else { wanted.limit - positions.len() };
    let mut part = exchange.shortener.read_part(&exchange.caller, positions);
    exchange.send_with(200, JSON, |body| body.write_all(b"{\"links\":["))?;
    typed::by_hand(exchange.send_more(|exchange| {
        let mut separator = "";
        loop {
            let mut body = exchange.response.resume();
            for (_, view) in part.links {
                body.write_all(std::mem::replace(&mut separator, ",").as_bytes())?;
                serde_json::to_writer(&mut body, &wire::Link::from(view))?;
            }
            if part.rest.is_empty() && (unfound == 0 || next.is_none()) {
                let paging = serde_json::to_string(&wire::Paging {
                    next_cursor: next.map(|cursor| cursor.to_string()),
                    previous_cursor: previous.map(|cursor| cursor.to_string()),
                    total: tally.map(|tally| tally.total),
                })?;
                return writeln!(body, "],{}", paging.trim_start_matches('{'));
            }
            exchange.pass_heavy_turn()?;
            let mut positions = part.rest;
            if positions.is_empty() {
                // The page ended early for lack of room.
                (wanted.cursor, wanted.limit, wanted.counts) = (next, unfound, false);
                let more = exchange.find_page(wanted.clone()).map_err(std::io::Error::other)?;
                (positions, next, _room) = (more.positions, more.next, more.room);
                unfound -= positions.len();
            }
            part = exchange.shortener.read_part(&exchange.caller, positions);
        }
    }))
}

pub fn show(exchange: &mut Exchange, _: ()) -> Reply<Json<wire::Link>> {
    let view = named_link(exchange)?;
    typed::json(exchange, 200, &wire::Link::from(view))
}

pub fn edit(exchange: &mut Exchange, LinkChanges(draft): LinkChanges) -> Reply<Json<wire::Link>> {
    exchange.check_ban()?;
    if draft.sets_password() {
        exchange.take_heavy_turn()?;
    }
    let view = exchange.shortener.edit(&exchange.caller, &exchange.parameter, draft)?;
    typed::json(exchange, 200, &wire::Link::from(view))
}

pub fn delete(exchange: &mut Exchange, _: ()) -> Reply<()> {
    exchange.shortener.delete(&exchange.caller, &exchange.parameter)?;
    typed::nothing(exchange)
}

pub fn qr_svg(exchange: &mut Exchange, Query(look): Query<qr::Look>) -> Reply<Svg> {
    let short_url = named_link(exchange)?.short_url;
    typed::by_hand(qr::send_svg(exchange, short_url, look))
}

pub fn qr_png(exchange: &mut Exchange, Query(look): Query<qr::Look>) -> Reply<Png> {
    let short_url = named_link(exchange)?.short_url;
    typed::by_hand(qr::send_png(exchange, short_url, look))
}

fn named_link(exchange: &Exchange) -> Result<LinkView, Problem> {
    exchange.shortener.link(&exchange.caller, &exchange.parameter)
}
