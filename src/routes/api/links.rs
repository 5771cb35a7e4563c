//! `/api/shorten` and `/api/links`.

use schemars::json_schema;

use super::link_input::{LinkChanges, NewLink};
use super::reply::write_list;
use crate::link::LinkId;
use crate::routes::exchange::{Exchange, JSON, TEXT};
use crate::routes::typed::{self, Content, Json, Output, Query, Reply, Shape};
use crate::routes::{qr, wire};
use crate::shortener::{Filter, LinkView, Problem, Shortened};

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

pub fn shorten(exchange: &mut Exchange, NewLink(draft): NewLink) -> Reply<LinkOrUrl> {
    let (status, view) = match exchange.shorten(draft)? {
        Shortened::New(view) => (201, view),
        Shortened::Existing(view) => (200, view),
    };
    match exchange.accepts("text/plain") {
        true => typed::stream(exchange, status, TEXT, |body| writeln!(body, "{}", view.short_url)),
        false => typed::by_hand(exchange.send_json(status, &wire::Link::from(view))),
    }
}

pub fn list(
    exchange: &mut Exchange,
    Query(query): Query<wire::LinkQuery>,
) -> Reply<Json<wire::Links>> {
    let mut wanted = query.limit.unwrap_or(wire::PAGE_LINKS_DEFAULT);
    let mut next = Some(query.cursor.unwrap_or(LinkId(u32::MAX)));
    let filter = Filter::from(query);
    exchange.take_heavy_turn();
    let (shortener, caller) = (exchange.shortener, exchange.caller.clone());
    typed::stream(exchange, 200, JSON, |body| {
        let pages = std::iter::from_fn(|| {
            if wanted == 0 {
                return None;
            }
            let page = shortener.list(&caller, &filter, Some(next?), wanted);
            next = page.next;
            wanted -= page.links.len();
            Some(page.links)
        });
        body.write_all(b"{\"links\":")?;
        write_list(body, pages.flatten().map(wire::Link::from))?;
        match next {
            Some(LinkId(id)) => writeln!(body, ",\"next_cursor\":\"{id}\"}}"),
            None => writeln!(body, ",\"next_cursor\":null}}"),
        }
    })
}

pub fn show(exchange: &mut Exchange, _: ()) -> Reply<Json<wire::Link>> {
    let view = named_link(exchange)?;
    typed::json(exchange, 200, &wire::Link::from(view))
}

pub fn edit(exchange: &mut Exchange, LinkChanges(draft): LinkChanges) -> Reply<Json<wire::Link>> {
    let view = exchange.shortener.edit(&exchange.caller, &exchange.parameter, draft)?;
    typed::json(exchange, 200, &wire::Link::from(view))
}

pub fn delete(exchange: &mut Exchange, _: ()) -> Reply<()> {
    exchange.shortener.delete(&exchange.caller, &exchange.parameter)?;
    typed::nothing(exchange)
}

pub fn stats(exchange: &mut Exchange, _: ()) -> Reply<Json<wire::Stats>> {
    exchange.take_heavy_turn();
    let link = named_link(exchange)?.link;
    let stats = exchange.shortener.stats(&link);
    let days = stats.days.into_iter();
    let referrers = stats.referrers.into_iter();
    let body = wire::Stats {
        clicks: link.clicks,
        bot_clicks: stats.bot_clicks,
        days: days
            .map(|(day, clicks)| wire::Day { date: day.date().to_string(), clicks })
            .collect(),
        referrers: referrers.map(|(host, clicks)| wire::Referrer { host, clicks }).collect(),
        since: stats.since.to_string(),
        referrers_since: stats.referrers_since.to_string(),
    };
    typed::json(exchange, 200, &body)
}

pub fn qr_svg(exchange: &mut Exchange, _: ()) -> Reply<Svg> {
    let code = qr_code(exchange)?;
    typed::stream(exchange, 200, "image/svg+xml", |body| qr::write_svg(&code, body))
}

pub fn qr_png(exchange: &mut Exchange, _: ()) -> Reply<Png> {
    let code = qr_code(exchange)?;
    typed::stream(exchange, 200, "image/png", |body| qr::write_png(&code, body))
}

fn qr_code(exchange: &mut Exchange) -> Result<qrcodegen::QrCode, Problem> {
    exchange.take_heavy_turn();
    exchange.shortener.qr_code(named_link(exchange)?.short_url)
}

fn named_link(exchange: &Exchange) -> Result<LinkView, Problem> {
    exchange.shortener.link(&exchange.caller, &exchange.parameter)
}
