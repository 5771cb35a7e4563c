//! `/api/shorten` and `/api/links`.

use super::reply::write_list;
use crate::http::Request;
use crate::link::{LinkId, State};
use crate::routes::exchange::{Answer, Exchange, JSON, TEXT};
use crate::routes::input::{self, Fields, invalid};
use crate::routes::{qr, wire};
use crate::shortener::{Draft, Filter, LinkView, Problem, Shortened};

const PAGE_LINKS_DEFAULT: usize = 50;
const PAGE_LINKS_MAX: usize = 1000;

pub fn shorten(exchange: &mut Exchange) -> Answer {
    let draft = draft_in(exchange.request)?;
    let (status, view) = match exchange.shortener.shorten(&exchange.caller, draft)? {
        Shortened::New(view) => (201, view),
        Shortened::Existing(view) => (200, view),
    };
    match exchange.accepts("text/plain") {
        true => exchange.send_with(status, TEXT, |body| writeln!(body, "{}", view.short_url)),
        false => exchange.send_json(status, &wire::Link::from(view)),
    }
}

pub fn list(exchange: &mut Exchange) -> Answer {
    let mut query = Fields::of_query(exchange.request)?;
    let limit = query.take_as("limit", "a number from 1 to 1000", |text| {
        text.parse().ok().filter(|limit| (1..=PAGE_LINKS_MAX).contains(limit))
    })?;
    let (filter, cursor) = (filter_in(&mut query)?, cursor_in(&mut query)?);
    query.finish()?;
    exchange.take_heavy_turn();
    let (shortener, caller) = (exchange.shortener, exchange.caller.clone());
    exchange.send_with(200, JSON, |body| {
        let mut wanted = limit.unwrap_or(PAGE_LINKS_DEFAULT);
        let mut next = Some(cursor.unwrap_or(LinkId(u32::MAX)));
        let pages = std::iter::from_fn(|| {
            let from = next.filter(|_| wanted > 0)?;
            let page = shortener.list(&caller, &filter, Some(from), wanted);
            (next, wanted) = (page.next, wanted - page.links.len());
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

pub fn show(exchange: &mut Exchange) -> Answer {
    let view = named_link(exchange)?;
    exchange.send_json(200, &wire::Link::from(view))
}

pub fn edit(exchange: &mut Exchange) -> Answer {
    let draft = draft_in(exchange.request)?;
    let view = exchange.shortener.edit(&exchange.caller, &exchange.parameter, draft)?;
    exchange.send_json(200, &wire::Link::from(view))
}

pub fn delete(exchange: &mut Exchange) -> Answer {
    exchange.shortener.delete(&exchange.caller, &exchange.parameter)?;
    exchange.send_nothing()
}

pub fn stats(exchange: &mut Exchange) -> Answer {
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
    exchange.send_json(200, &body)
}

pub fn qr_svg(exchange: &mut Exchange) -> Answer {
    let code = qr_code(exchange)?;
    exchange.send_with(200, "image/svg+xml", |body| qr::write_svg(&code, body))
}

pub fn qr_png(exchange: &mut Exchange) -> Answer {
    let code = qr_code(exchange)?;
    exchange.send_with(200, "image/png", |body| qr::write_png(&code, body))
}

fn qr_code(exchange: &mut Exchange) -> Result<qrcodegen::QrCode, Problem> {
    exchange.take_heavy_turn();
    exchange.shortener.qr_code(named_link(exchange)?.short_url)
}

fn named_link(exchange: &Exchange) -> Result<LinkView, Problem> {
    exchange.shortener.link(&exchange.caller, &exchange.parameter)
}

pub fn filter_in(query: &mut Fields) -> Result<Filter, Problem> {
    Ok(Filter {
        search: query.take_filled("q"),
        tag: query.take_filled("tag"),
        owner: query.take_filled("owner"),
        state: query.take_as("state", "active, expired, exhausted or blocked", State::from_name)?,
        flagged: query.take_flag("flagged")?,
    })
}

pub fn cursor_in(query: &mut Fields) -> Result<Option<LinkId>, Problem> {
    query.take_as("cursor", "a `next_cursor` from this route", |text| text.parse().ok().map(LinkId))
}

fn draft_in(request: &Request) -> Result<Draft, Problem> {
    if !input::is_json(request) {
        let mut form = Fields::of_body(request)?;
        let draft = wire::draft_in_form(&mut form)?;
        return form.finish().map(|()| draft);
    }
    let fields: wire::LinkFields = input::json(request)?;
    if fields.url == Some(None) {
        return Err(invalid("`url` can't be null"));
    }
    if fields.code == Some(None) && request.method() == "PATCH" {
        return Err(invalid("`code` can't be cleared"));
    }
    Ok(fields.into())
}
