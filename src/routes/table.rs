//! Every route but the pages and a link's own: its path, who may use it, and which limit it costs.

use percent_encoding::percent_decode_str;

use super::api::{abuse, keys, links, operations};
use super::exchange::{Answer, Exchange};
use super::route::{self, Limit, Route, Who, get, post, route};
use super::{service, yourls};
use crate::admission::Action;
use crate::shortener::Cause;

pub const ROUTES: &[Route] = &[
    post("/api/shorten", Who::Shorteners, links::shorten).limit(Limit::Of(Action::Shorten)),
    get("/api/links", Who::Key, links::list),
    get("/api/links/{code}", Who::Key, links::show),
    route("PATCH", "/api/links/{code}", Who::Key, links::edit),
    route("DELETE", "/api/links/{code}", Who::Key, links::delete),
    get("/api/links/{code}/stats", Who::Key, links::stats),
    get("/api/links/{code}/qr.svg", Who::Key, links::qr_svg),
    get("/api/links/{code}/qr.png", Who::Key, links::qr_png),
    get("/api/keys", Who::Admin, keys::list),
    post("/api/keys", Who::Admin, keys::create),
    route("DELETE", "/api/keys/{name}", Who::Admin, keys::revoke),
    post("/api/keys/{name}/rotate", Who::Admin, keys::rotate),
    get("/api/top-clients", Who::Admin, abuse::top_clients),
    get("/api/alerts", Who::Admin, abuse::alerts),
    get("/api/blocklist", Who::Admin, abuse::blocklist),
    post("/api/blocklist", Who::Admin, abuse::block),
    route("DELETE", "/api/blocklist/{domain}", Who::Admin, abuse::unblock),
    post("/api/takedowns", Who::Admin, abuse::take_down),
    get("/api/reports", Who::Admin, abuse::reports),
    post("/api/reports", Who::Anyone, abuse::report).limit(Limit::Of(Action::Report)),
    route("DELETE", "/api/reports/{code}", Who::Admin, abuse::dismiss_report),
    get("/api/status", Who::Admin, operations::status),
    post("/api/import", Who::Admin, operations::import),
    get("/api/export", Who::Admin, operations::export),
    post("/api/prune", Who::Admin, operations::prune),
    post("/api/checkpoint", Who::Admin, operations::checkpoint),
    get("/api/openapi.json", Who::Anyone, operations::openapi),
    get("/yourls-api.php", Who::Unchecked, yourls::answer).limit(Limit::Own),
    post("/yourls-api.php", Who::Unchecked, yourls::answer).limit(Limit::Own),
    get("/healthz", Who::Unchecked, service::health).limit(Limit::Free),
    get("/readyz", Who::Unchecked, service::readiness).limit(Limit::Free),
    get("/robots.txt", Who::Anyone, service::robots),
];

/// The key, then the limit, then the permission, then the handler.
pub fn answer(exchange: &mut Exchange, path: &str) -> Answer {
    exchange.is_api = path.starts_with("/api/");
    let Some((route, parameter)) = route::find(ROUTES, exchange.method(), path) else {
        return refuse_unknown(exchange, path);
    };
    if route.who != Who::Unchecked {
        exchange.identify(exchange.presented_key())?;
    }
    if !route.admit(exchange)? {
        if exchange.is_anonymous() {
            return Err(Cause::Unauthorized.because(
                "this needs an API key, sent as `Authorization: Bearer KEY`; \
                 the site's operator makes one with `linklet key create`",
            ));
        }
        return Err(Cause::Forbidden.because("this needs an admin key"));
    }
    let parameter = percent_decode_str(parameter).decode_utf8_lossy();
    if route.path.contains("{code}") {
        exchange.make_room_for_link(&parameter);
    }
    exchange.parameter = parameter.into();
    (route.handler)(exchange)
}

fn refuse_unknown(exchange: &mut Exchange, path: &str) -> Answer {
    exchange.identify(exchange.presented_key())?;
    exchange.admit(Action::Other)?;
    match route::methods_at(ROUTES, path).as_slice() {
        [] => Err(Cause::NotFound.because("there is no such route; /api/openapi.json lists them")),
        methods => route::refuse_method(exchange, methods),
    }
}
