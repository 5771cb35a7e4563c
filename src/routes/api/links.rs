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
        let draft = draft_in_form(&mut form)?;
        return form.finish().map(|()| draft);
    }
    let fields: wire::LinkFields = input::json(request)?;
    if fields.url == Some(None) {
        return Err(invalid("`url` can't be null"));
    }
    if fields.code == Some(None) && request.method() == "PATCH" {
        return Err(invalid("`code` can't be cleared"));
    }
    Ok(Draft {
        url: fields.url.flatten(),
        code: fields.code.flatten(),
        title: fields.title,
        tags: fields.tags.map(|tags| tags.map(|tags| tags.0).unwrap_or_default()),
        expires_at: fields.expires_at,
        expires_in: fields.expires_in,
        max_clicks: fields.max_clicks,
        forward_query: fields.forward_query.map(Option::unwrap_or_default),
    })
}

/// In a form, an empty field is a null, and `tags` is repeated or has commas between tags.
pub fn draft_in_form(form: &mut Fields) -> Result<Draft, Problem> {
    let mut nullable =
        |name| form.take(name).map(|text| Some(text).filter(|text| !text.is_empty()));
    let (title, expires_at, expires_in) =
        (nullable("title"), nullable("expires_at"), nullable("expires_in"));
    let max_clicks = nullable("max_clicks")
        .map(|text| text.map(|text| text.trim().parse()).transpose())
        .transpose()
        .map_err(|_| invalid("`max_clicks` must be a whole number"))?;
    let lists = form.take_all("tags");
    let tags = lists.iter().flat_map(|list| list.splitn(crate::shortener::TAGS_SENT_MAX, ','));
    Ok(Draft {
        url: form.take("url"),
        code: form.take_filled("code"),
        title,
        tags: (!lists.is_empty()).then(|| tags.map(String::from).collect()),
        expires_at,
        expires_in,
        max_clicks,
        forward_query: form.take_flag("forward_query")?,
    })
}

impl From<LinkView> for wire::Link {
    fn from(LinkView { link, state, owner_name, short_url }: LinkView) -> Self {
        Self {
            code: link.code.to_string(),
            short_url,
            url: link.destination.as_str().into(),
            title: link.title.map(|title| title.as_str().into()),
            tags: link.tags.iter().map(String::from).collect(),
            created_at: link.created_at.to_string(),
            expires_at: link.expires_at.map(|time| time.to_string()),
            max_clicks: link.max_clicks.map(u64::from),
            forward_query: link.forward_query,
            clicks: link.clicks,
            owner: owner_name,
            state: state.name().into(),
            flagged: link.alert.is_some(),
        }
    }
}
