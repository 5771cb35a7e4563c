//! `/yourls-api.php`: the YOURLS protocol, over the same use cases as the API.

mod reply;

use std::io;

use super::exchange::{Answer, Exchange};
use super::input::{Fields, invalid};
use super::refusal::{add_headers, status_and_name};
use crate::admission::Action;
use crate::http::Request;
use crate::link::{Link, Slug};
use crate::shortener::{Cause, Draft, LinkView, Order, Problem, Shortened};
use reply::{Format, Reply};

/// The version of YOURLS whose protocol this is.
const PROTOCOL_VERSION: &str = "1.10";
/// That version's layout of its database.
const DATABASE_VERSION: &str = "507";
const RANKED_LINKS_MAX: usize = 10_000;
const PATH: &str = "/yourls-api.php";

/// Some clients append the script's name to an address that ends with it already.
#[inline]
pub fn path_meant<'p>(exchange: &Exchange, path: &'p str) -> &'p str {
    match path.strip_prefix(PATH) {
        Some("/" | "/yourls-api.php" | "//yourls-api.php") => PATH,
        // With no slash between them, that is a code which a link may have.
        Some("yourls-api.php") if !exchange.shortener.has_code(exchange.slug(&path[1..])) => PATH,
        _ => path,
    }
}

pub fn answer(exchange: &mut Exchange) -> Answer {
    exchange.is_api = true;
    let mut format = Format::Xml;
    let fields = fields_in(exchange.request).and_then(|mut fields| {
        // A callback that is refused must not come back as a script.
        format = Format::Json;
        format = Format::asked_in(&mut fields)?;
        Ok(fields)
    });
    let result = match fields {
        Ok(fields) => act(exchange, &format, fields),
        Err(problem) => exchange.admit(Action::Other).and(Err(problem)),
    };
    result.or_else(|problem| refuse(exchange, &format, &problem))
}

fn fields_in<'r>(request: &Request<'r>) -> Result<Fields<'r>, Problem> {
    let mut fields = Fields::of_query(request)?;
    fields.add_body(request)?;
    Ok(fields)
}

/// Clients send fields of their own, so unknown ones are passed over.
fn act(exchange: &mut Exchange, format: &Format, mut fields: Fields) -> Answer {
    let action = fields.take("action").unwrap_or_default();
    check(exchange, &action, &mut fields)?;
    match action.as_str() {
        "shorturl" => shorten(exchange, format, fields),
        "expand" => expand(exchange, format, fields),
        "url-stats" => link_stats(exchange, format, fields),
        "stats" => ranking(exchange, format, fields),
        "db-stats" => totals(exchange, format),
        "version" => succeed(exchange, format, PROTOCOL_VERSION, |reply| {
            reply.text("version", PROTOCOL_VERSION)?;
            match fields.take("db").as_deref() {
                Some("1") => reply.text("db_version", DATABASE_VERSION),
                _ => Ok(()),
            }
        }),
        _ => Err(invalid(
            "`action` is missing or unknown; send shorturl, expand, url-stats, stats, db-stats or version",
        )),
    }
}

fn check(exchange: &mut Exchange, action: &str, fields: &mut Fields) -> Answer {
    let signature = fields.take_filled("signature");
    // A client that meant to sign in must not get an anonymous link instead.
    let unusable = if fields.take_filled("timestamp").is_some() {
        Some(
            "a timestamped signature needs the key in the clear on the server, which keeps only its hash; send the key itself as `signature`",
        )
    } else if signature.is_none() && fields.take_filled("username").is_some() {
        Some("there are no user names or passwords here; send a linklet key as `signature`")
    } else {
        None
    };
    if unusable.is_none() {
        exchange.identify(signature.as_deref().map(str::as_bytes).or(exchange.presented_key()))?;
    }
    let shortens = unusable.is_none() && action == "shorturl" && exchange.may_shorten();
    exchange.admit(if shortens { Action::Shorten } else { Action::Other })?;
    if shortens {
        Ok(())
    } else if exchange.is_anonymous() {
        Err(Cause::Unauthorized.because(unusable.unwrap_or("send a linklet key as `signature`")))
    } else if action == "shorturl" {
        Err(Problem::read_only())
    } else {
        Ok(())
    }
}

fn shorten(exchange: &mut Exchange, format: &Format, mut fields: Fields) -> Answer {
    exchange.take_disk_turn()?;
    let draft = Draft {
        url: Some(fields.take("url").unwrap_or_default()),
        code: fields.take_filled("keyword"),
        domain: exchange.domain.as_ref().map(|domain| Some(domain.host.to_string())),
        title: fields.take_filled("title").map(Some),
        solution: fields.take_filled("altcha"),
        is_known_by_url: true,
        ..Draft::default()
    };
    let (view, is_new) = match exchange.shorten(draft)? {
        Shortened::New(view) => (view, true),
        Shortened::Existing(view) => (view, false),
    };
    let link = &view.link;
    format.send(exchange, 200, &view.short_url, |reply| {
        reply.group("url", |reply| {
            reply.text("keyword", link.code.as_str())?;
            reply.text("url", link.destination.as_str())?;
            reply.text("title", title(link))?;
            reply.text("date", &date(link))?;
            reply.text("ip", "")?;
            if is_new { Ok(()) } else { reply.number("clicks", link.clicks) }
        })?;
        if is_new {
            reply.text("status", "success")?;
            reply.text("message", "the link was added")?;
        } else {
            reply.text("status", "fail")?;
            reply.text("code", "error:url")?;
            reply.text("message", "this URL already has a short link")?;
        }
        reply.text("title", title(link))?;
        reply.text("shorturl", &view.short_url)?;
        reply.text("statusCode", "200")
    })
}

fn expand(exchange: &mut Exchange, format: &Format, fields: Fields) -> Answer {
    let LinkView { link, short_url, .. } = named_link(exchange, fields)?;
    succeed(exchange, format, link.destination.as_str(), |reply| {
        reply.text("keyword", link.code.as_str())?;
        reply.text("shorturl", &short_url)?;
        reply.text("longurl", link.destination.as_str())?;
        reply.text("title", title(&link))
    })
}

fn link_stats(exchange: &mut Exchange, format: &Format, fields: Fields) -> Answer {
    let view = named_link(exchange, fields)?;
    succeed(exchange, format, &view.link.clicks.to_string(), |reply| describe(reply, "link", &view))
}

fn ranking(exchange: &mut Exchange, format: &Format, mut fields: Fields) -> Answer {
    let order = fields.take_as("filter", "top, bottom, last or rand", |name| match name {
        "top" => Some(Order::MostClicked),
        "bottom" => Some(Order::LeastClicked),
        "last" => Some(Order::Newest),
        "rand" | "random" => Some(Order::Random),
        _ => None,
    })?;
    let mut number =
        |name| fields.take_as(name, "a whole number", |text| text.parse::<usize>().ok());
    let start = number("start")?.unwrap_or(0);
    let limit = number("limit")?.unwrap_or(10);
    let count = start.saturating_add(limit);
    if count > RANKED_LINKS_MAX {
        return Err(invalid(format_args!(
            "`start` and `limit` add up to at most {RANKED_LINKS_MAX}; /api/links lists any number"
        )));
    }
    exchange.take_heavy_turn()?;
    let shortener = exchange.shortener;
    let ranking = shortener.rank(&exchange.caller, order.unwrap_or(Order::MostClicked), count)?;
    succeed(exchange, format, &ranking.total_links.to_string(), |reply| {
        let mut links = (1..).zip(shortener.ranked(&ranking, start)).peekable();
        // Clients take the field to mean that there is a first link.
        if links.peek().is_some() {
            reply.group("links", |reply| {
                for (place, view) in links {
                    describe(reply, &format!("link_{place}"), &view)?;
                }
                Ok(())
            })?;
        }
        add_totals(reply, "stats", ranking.total_links, ranking.total_clicks)
    })
}

fn totals(exchange: &mut Exchange, format: &Format) -> Answer {
    exchange.take_heavy_turn()?;
    let totals = exchange.shortener.rank(&exchange.caller, Order::Newest, 0)?;
    succeed(exchange, format, &totals.total_links.to_string(), |reply| {
        add_totals(reply, "db-stats", totals.total_links, totals.total_clicks)
    })
}

fn succeed(
    exchange: &mut Exchange,
    format: &Format,
    simple: &str,
    fields: impl FnOnce(&mut Reply) -> io::Result<()>,
) -> Answer {
    format.send(exchange, 200, simple, |reply| {
        fields(reply)?;
        reply.text("message", "success")?;
        reply.text("statusCode", "200")
    })
}

fn refuse(exchange: &mut Exchange, format: &Format, problem: &Problem) -> Answer {
    let (status, code) = match problem.cause {
        Cause::Unauthorized => (403, None),
        // A 400 only in the body, since clients look for this `code` only in an answer with a 200.
        Cause::CodeTaken | Cause::InvalidCode => (200, Some("error:keyword")),
        Cause::InvalidUrl => (400, Some("error:nourl")),
        Cause::OwnUrl => (400, Some("error:noloop")),
        other => {
            add_headers(exchange, other);
            (status_and_name(other).0, None)
        }
    };
    // A client that asked for the short URL alone would take a message sent with a 200 for one.
    let simple = if status == 200 { "" } else { &problem.message };
    format.send(exchange, status, simple, |reply| {
        reply.text("status", "fail")?;
        if let Some(code) = code {
            reply.text("code", code)?;
        }
        reply.text("message", &problem.message)?;
        let status = if status == 200 { 400 } else { status }.to_string();
        reply.text("errorCode", &status)?;
        reply.text("statusCode", &status)
    })
}

fn named_link(exchange: &mut Exchange, mut fields: Fields) -> Result<LinkView, Problem> {
    let link = fields.take("shorturl").unwrap_or_default();
    // A keyword is found where `shorturl` would have made it.
    let shortener = exchange.shortener;
    let domain = exchange.slug(&link).domain.or_else(|| shortener.default_domain(&exchange.caller));
    let name = match link.contains("://") {
        true => link,
        false => shortener.domains().name_of(Slug { domain, code: &link }),
    };
    exchange.make_room_for_link(&name)?;
    shortener.link(&exchange.caller, &name)
}

fn describe(reply: &mut Reply, name: &str, view: &LinkView) -> io::Result<()> {
    reply.group(name, |reply| {
        reply.text("shorturl", &view.short_url)?;
        reply.text("url", view.link.destination.as_str())?;
        reply.text("title", title(&view.link))?;
        reply.text("timestamp", &date(&view.link))?;
        reply.text("ip", "")?;
        reply.number("clicks", view.link.clicks)
    })
}

fn add_totals(reply: &mut Reply, name: &str, links: u64, clicks: u64) -> io::Result<()> {
    reply.group(name, |reply| {
        reply.number("total_links", links)?;
        reply.number("total_clicks", clicks)
    })
}

fn title(link: &Link) -> &str {
    link.title.as_ref().map_or("", |title| title.as_str())
}

fn date(link: &Link) -> String {
    link.created_at.civil().to_string().replace('T', " ")
}
