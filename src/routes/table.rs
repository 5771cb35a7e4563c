//! Every route but the pages: who may use it, which limit it costs, and what the OpenAPI document
//! says of it. What a route takes and gives is in its handler's signature.

use percent_encoding::percent_decode_str;

use super::api::{abuse, domains, keys, links, notify, operations, statistics};
use super::exchange::{Answer, Exchange, JSON};
use super::route::{self, Limit, Route, Who, api, get, post};
use super::typed::{self, Content, Output, Reply, Typed};
use super::{ambient, openapi, service, visit, yourls};
use crate::admission::Action;
use crate::shortener::Cause;

pub const ROUTES: &[Route] = &[
    api("POST", "/api/shorten", Who::Shorteners, &Typed(links::shorten))
        .with_domain()
        .limit(Limit::Of(Action::Shorten))
        .about("links", "shorten", "Make a link")
        .answers(&[
            ("200", "This key had already shortened this bare url."),
            ("201", "The link, which is on disk."),
        ])
        .refuses(&["403", "409", "507"]),
    api("GET", "/api/challenge", Who::Anyone, &Typed(abuse::challenge))
        .about(
            "links",
            "getChallenge",
            "Get a proof of work to solve, for a shortening without a key",
        )
        .answers(&[("200", "An ALTCHA version 2 challenge.")]),
    api("GET", "/api/links", Who::Key, &Typed(links::list))
        .about("links", "listLinks", "List links, newest first")
        .answers(&[("200", "A page of links.")]),
    api("GET", "/api/links/{code}", Who::Key, &Typed(links::show))
        .about("links", "getLink", "Read a link")
        .answers(&[("200", "The link.")]),
    api("PATCH", "/api/links/{code}", Who::Writer, &Typed(links::edit))
        .about("links", "editLink", "Edit a link")
        .answers(&[("200", "The link as edited.")])
        .refuses(&["403", "409", "507"]),
    api("DELETE", "/api/links/{code}", Who::Writer, &Typed(links::delete))
        .about("links", "deleteLink", "Delete a link, and free its code")
        .answers(&[("204", "Deleted.")])
        .refuses(&["403"]),
    api("GET", "/api/links/{code}/stats", Who::Key, &Typed(statistics::of_link))
        .about("links", "getStats", "Read a link's clicks")
        .answers(&[("200", "Its clicks.")]),
    api("GET", "/api/links/{code}/qr.svg", Who::Key, &Typed(links::qr_svg))
        .about("links", "getQrSvg", "The short URL as a QR code in SVG")
        .answers(&[("200", "The picture.")]),
    api("GET", "/api/links/{code}/qr.png", Who::Key, &Typed(links::qr_png))
        .about("links", "getQrPng", "The short URL as a QR code in PNG")
        .answers(&[("200", "The picture.")]),
    api("GET", "/api/stats", Who::Key, &Typed(statistics::show))
        .about("links", "getStatistics", "Add up the clicks of a link, a tag, an owner or a domain")
        .answers(&[("200", "The clicks of the links that the key may read.")])
        .refuses(&["404"]),
    api("GET", "/api/domains", Who::Key, &Typed(domains::list))
        .about("domains", "listDomains", "List the domains that were added beside base_url's")
        .answers(&[("200", "In the order of their names.")]),
    api("POST", "/api/domains", Who::Admin, &Typed(domains::add))
        .about("domains", "addDomain", "Add a domain")
        .answers(&[("201", "The domain.")])
        .refuses(&["409", "507"]),
    api("PATCH", "/api/domains/{host}", Who::Admin, &Typed(domains::edit))
        .about("domains", "editDomain", "Change where a domain's root and unknown codes lead")
        .answers(&[("200", "The domain as edited.")])
        .refuses(&["507"]),
    api("DELETE", "/api/domains/{host}", Who::Admin, &Typed(domains::remove))
        .about("domains", "removeDomain", "Remove a domain that has no links, or its links too")
        .answers(&[("204", "Removed.")])
        .refuses(&["409"]),
    api("GET", "/api/keys", Who::Admin, &Typed(keys::list))
        .about("keys", "listKeys", "List the keys")
        .answers(&[("200", "The keys that are not revoked.")]),
    api("POST", "/api/keys", Who::Admin, &Typed(keys::create))
        .about("keys", "createKey", "Make a key")
        .answers(&[("201", "The key, with its secret.")])
        .refuses(&["409", "507"]),
    api("DELETE", "/api/keys/{name}", Who::Admin, &Typed(keys::revoke))
        .about("keys", "revokeKey", "Revoke a key; its links go on working")
        .answers(&[("204", "Revoked.")]),
    api("POST", "/api/keys/{name}/rotate", Who::Admin, &Typed(keys::rotate))
        .about("keys", "rotateKey", "Replace a key's secret")
        .answers(&[("200", "The key, with its new secret.")]),
    api("POST", "/api/keys/{name}/give", Who::Admin, &Typed(keys::give))
        .about(
            "keys",
            "giveLinks",
            "Give all links of a key, revoked or not, or of a person to another",
        )
        .answers(&[("200", "The links that changed hands, or would.")])
        .refuses(&["507"]),
    api("GET", "/api/top-clients", Who::Admin, &Typed(abuse::top_clients))
        .about("abuse", "getTopClients", "The busiest clients and networks of late")
        .answers(&[("200", "The busiest first.")]),
    api("GET", "/api/alerts", Who::Admin, &Typed(abuse::alerts))
        .about("abuse", "listAlerts", "List the detector's alerts")
        .answers(&[("200", "The newest first.")]),
    api("DELETE", "/api/alerts/{id}", Who::Admin, &Typed(abuse::dismiss_alert))
        .about("abuse", "dismissAlert", "Dismiss an alert, which stays listed")
        .answers(&[("204", "Dismissed.")]),
    api("GET", "/api/blocklist", Who::Admin, &Typed(abuse::blocklist))
        .about("abuse", "getBlocklist", "List the blocked domains")
        .answers(&[("200", "The domains.")]),
    api("POST", "/api/blocklist", Who::Admin, &Typed(abuse::block))
        .about("abuse", "block", "Block a domain and its subdomains")
        .answers(&[("200", "It was blocked already, or this is a dry run."), ("201", "Blocked.")])
        .refuses(&["507"]),
    api("DELETE", "/api/blocklist/{domain}", Who::Admin, &Typed(abuse::unblock))
        .about("abuse", "unblock", "Unblock a domain")
        .answers(&[("200", "Its entry is gone, but it is still blocked."), ("204", "Unblocked.")])
        .refuses(&["400"]),
    api("POST", "/api/takedowns", Who::Admin, &Typed(abuse::take_down))
        .with_domain()
        .about("abuse", "takeDown", "Block links, or lift that")
        .answers(&[("200", "The links that changed, or would.")])
        .refuses(&["404", "410"]),
    api("GET", "/api/takedowns", Who::Admin, &Typed(abuse::takedowns))
        .about("abuse", "listTakedowns", "List the takedowns on record")
        .answers(&[("200", "The newest first.")]),
    api("GET", "/api/bans", Who::Admin, &Typed(abuse::bans))
        .about("abuse", "listBans", "List the banned addresses and ranges")
        .answers(&[("200", "Those in force.")]),
    api("POST", "/api/bans", Who::Admin, &Typed(abuse::ban))
        .about(
            "abuse",
            "ban",
            "Keep an address or range from shortening, editing, reporting and signing in",
        )
        .answers(&[("200", "It replaces that range's ban."), ("201", "Banned.")])
        .refuses(&["507"]),
    api("DELETE", "/api/bans/{range}", Who::Admin, &Typed(abuse::unban))
        .with_slash()
        .about("abuse", "unban", "Lift a ban")
        .answers(&[("200", "Lifted, but a wider one covers it."), ("204", "Lifted.")])
        .refuses(&["400"]),
    api("GET", "/api/reports", Who::Admin, &Typed(abuse::reports))
        .about("abuse", "listReports", "List visitors' reports")
        .answers(&[("200", "The latest first.")]),
    api("POST", "/api/reports", Who::Anyone, &Typed(abuse::report))
        .with_domain()
        .limit(Limit::Of(Action::Report))
        .about("abuse", "report", "Report a link")
        .answers(&[("204", "Noted.")])
        .refuses(&["403", "404", "507"]),
    api("DELETE", "/api/reports/{code}", Who::Admin, &Typed(abuse::dismiss_report))
        .about("abuse", "dismissReport", "Dismiss a report")
        .answers(&[("204", "Dismissed.")]),
    api("POST", "/api/notify/test", Who::Admin, &Typed(notify::test))
        .without_disk()
        .about("instance", "testNotice", "Send a test notice to [notify] url")
        .answers(&[("204", "The receiver took it.")])
        .refuses(&["404", "502"]),
    api("GET", "/api/status", Who::Admin, &Typed(operations::status))
        .about("instance", "getStatus", "How the instance is doing")
        .answers(&[("200", "Its status.")]),
    api("POST", "/api/import", Who::Admin, &Typed(operations::import))
        .about("instance", "import", "Import a batch of links")
        .answers(&[("200", "What became of the rows.")])
        .refuses(&["404"]),
    api("GET", "/api/export", Who::Key, &Typed(operations::export))
        .about(
            "instance",
            "export",
            "Export the key's links, in the order in which they were stored",
        )
        .answers(&[("200", "A Row a line.")]),
    api("POST", "/api/prune", Who::Admin, &Typed(operations::prune))
        .about("instance", "prune", "Delete expired and exhausted links")
        .answers(&[("200", "The links that were deleted, or would be.")]),
    api("POST", "/api/checkpoint", Who::Admin, &Typed(operations::checkpoint))
        .about("instance", "checkpoint", "Write a snapshot now")
        .answers(&[("204", "Written.")]),
    api("POST", "/api/compact", Who::Admin, &Typed(operations::compact))
        .about("instance", "compact", "Free the disk of deleted and edited links, even when full")
        .answers(&[("204", "Done.")]),
    api("GET", "/api/openapi.json", Who::Anyone, &Typed(document))
        .about("instance", "getOpenApi", "This document")
        .answers(&[("200", "OpenAPI 3.1.")]),
    get("/yourls-api.php", Who::Unchecked, yourls::answer).limit(Limit::Own),
    post("/yourls-api.php", Who::Unchecked, yourls::answer).limit(Limit::Own),
    api("GET", "/healthz", Who::Unchecked, &Typed(service::health))
        .limit(Limit::Free)
        .about("instance", "getHealth", "Whether redirects work")
        .answers(&[("200", "They do.")]),
    api("GET", "/readyz", Who::Unchecked, &Typed(service::readiness))
        .limit(Limit::Free)
        .about("instance", "getReadiness", "Whether links can be written")
        .answers(&[("200", "They can.")])
        .refuses(&["503"]),
    get("/robots.txt", Who::Anyone, service::robots),
];

/// For every path that is not reserved. Here a code may have several segments.
const VISITS: &[Route] = &[
    api("GET", "/{code}", Who::Unchecked, &Typed(visit::follow))
        .limit(Limit::Own)
        .about("links", "follow", "Follow a link")
        .answers(&[
            ("200", "A page that asks for a password, or whose button keeps a bot from spending max_clicks."),
            ("3XX", "The redirect."),
        ])
        .refuses(&["400", "410", "503"]),
    api("POST", "/{code}", Who::Unchecked, &Typed(visit::follow))
        .limit(Limit::Own)
        .about("links", "pressButton", "Follow a link from its page, with any `password` in a form")
        .answers(&[("200", "For a code with + after it, its preview."), ("3XX", "The redirect.")])
        .refuses(&["400", "403", "410"]),
];

pub fn visit(exchange: &mut Exchange) -> Answer {
    let method = exchange.method();
    if let Some(route) = VISITS.iter().find(|route| route.method == method) {
        return route.run(exchange);
    }
    exchange.admit(Action::Other)?;
    route::refuse_method(exchange, &route::methods_at(VISITS, "/code"))
}

/// The key, then the limit, then the permission, then the handler.
pub fn answer(exchange: &mut Exchange, path: &str) -> Answer {
    exchange.is_api = path.starts_with("/api/");
    let Some((route, parameter)) = route::find(ROUTES, exchange.method(), path) else {
        return refuse_unknown(exchange, path);
    };
    if route.who != Who::Unchecked {
        identify(exchange)?;
    }
    if !route.admit(exchange)? {
        if exchange.is_anonymous() {
            let source = match exchange.is_first_try() {
                true => "make one with `linklet key create`",
                false => "ask the site's operator for one",
            };
            return Err(Cause::Unauthorized.because(format!(
                "this needs an API key, sent as `Authorization: Bearer KEY`; {source}"
            )));
        }
        return Err(route.forbid());
    }
    let parameter = percent_decode_str(parameter).decode_utf8_lossy();
    exchange.parameter = parameter.into();
    if route.parameter_name() == Some("code") {
        let name = exchange.name_sent(&exchange.parameter)?;
        exchange.make_room_for_link(&name)?;
        exchange.parameter = name;
    }
    route.run(exchange)
}

/// By a key, or else as the person whom the proxy names.
fn identify(exchange: &mut Exchange) -> Answer {
    exchange.identify(exchange.presented_key())?;
    let is_ambient = exchange.is_anonymous() && ambient::claim(exchange).is_some();
    if is_ambient && exchange.method() != "GET" && ambient::is_from_another_site(exchange) {
        exchange.admit(Action::Other)?;
        return Err(Cause::Forbidden.because("a request from another site's page needs an API key"));
    }
    ambient::sign_in(exchange)
}

fn refuse_unknown(exchange: &mut Exchange, path: &str) -> Answer {
    exchange.identify(exchange.presented_key())?;
    exchange.admit(Action::Other)?;
    match route::methods_at(ROUTES, path).as_slice() {
        [] => Err(Cause::NotFound.because("there is no such route; /api/openapi.json lists them")),
        methods => route::refuse_method(exchange, methods),
    }
}

struct Document;

impl Output for Document {
    const CONTENT: &[Content] = &[Content::of_type(JSON)];
}

fn document(exchange: &mut Exchange, _: ()) -> Reply<Document> {
    exchange.take_heavy_turn()?;
    exchange.response.loosen_turn();
    // Many tools can't resolve a relative server, so the document is given the real one.
    let server_url = exchange.shortener.base_url().as_str().trim_end_matches('/');
    typed::stream(exchange, 200, JSON, |body| openapi::write(body, server_url, &[ROUTES, VISITS]))
}
