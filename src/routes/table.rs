//! Every route but the pages and a link's own: its path, who may use it, and which limit it costs.

use percent_encoding::percent_decode_str;

use super::api::{abuse, keys, links, operations};
use super::exchange::{Answer, Exchange};
use super::{service, yourls};
use crate::admission::Action;
use crate::shortener::{Caller, Cause};

pub struct Route {
    pub method: &'static str,
    /// With at most one `{parameter}`, which stands for one segment.
    pub path: &'static str,
    who: Who,
    handler: fn(&mut Exchange) -> Answer,
}

#[derive(Clone, Copy, PartialEq)]
enum Who {
    /// Anyone, with no check here: health checks have no limit, and YOURLS has its own way.
    Unchecked,
    Anyone,
    Reporters,
    /// A key, or anyone where the instance allows that.
    Shorteners,
    Key,
    Admin,
}

pub const ROUTES: &[Route] = &[
    route("POST", "/api/shorten", Who::Shorteners, links::shorten),
    route("GET", "/api/links", Who::Key, links::list),
    route("GET", "/api/links/{code}", Who::Key, links::show),
    route("PATCH", "/api/links/{code}", Who::Key, links::edit),
    route("DELETE", "/api/links/{code}", Who::Key, links::delete),
    route("GET", "/api/links/{code}/stats", Who::Key, links::stats),
    route("GET", "/api/links/{code}/qr.svg", Who::Key, links::qr_svg),
    route("GET", "/api/links/{code}/qr.png", Who::Key, links::qr_png),
    route("GET", "/api/keys", Who::Admin, keys::list),
    route("POST", "/api/keys", Who::Admin, keys::create),
    route("DELETE", "/api/keys/{name}", Who::Admin, keys::revoke),
    route("POST", "/api/keys/{name}/rotate", Who::Admin, keys::rotate),
    route("GET", "/api/top-clients", Who::Admin, abuse::top_clients),
    route("GET", "/api/alerts", Who::Admin, abuse::alerts),
    route("GET", "/api/blocklist", Who::Admin, abuse::blocklist),
    route("POST", "/api/blocklist", Who::Admin, abuse::block),
    route("DELETE", "/api/blocklist/{domain}", Who::Admin, abuse::unblock),
    route("POST", "/api/takedowns", Who::Admin, abuse::take_down),
    route("GET", "/api/reports", Who::Admin, abuse::reports),
    route("POST", "/api/reports", Who::Reporters, abuse::report),
    route("DELETE", "/api/reports/{code}", Who::Admin, abuse::dismiss_report),
    route("GET", "/api/status", Who::Admin, operations::status),
    route("POST", "/api/import", Who::Admin, operations::import),
    route("GET", "/api/export", Who::Admin, operations::export),
    route("POST", "/api/prune", Who::Admin, operations::prune),
    route("POST", "/api/checkpoint", Who::Admin, operations::checkpoint),
    route("GET", "/api/openapi.json", Who::Anyone, operations::openapi),
    route("GET", "/yourls-api.php", Who::Unchecked, yourls::answer),
    route("POST", "/yourls-api.php", Who::Unchecked, yourls::answer),
    route("GET", "/healthz", Who::Unchecked, service::health),
    route("GET", "/readyz", Who::Unchecked, service::readiness),
    route("GET", "/robots.txt", Who::Anyone, service::robots),
];

const fn route(
    method: &'static str,
    path: &'static str,
    who: Who,
    handler: fn(&mut Exchange) -> Answer,
) -> Route {
    Route { method, path, who, handler }
}

pub fn answer(exchange: &mut Exchange, path: &str) -> Answer {
    exchange.is_api = path.starts_with("/api/");
    let method = exchange.method();
    let at_path = ROUTES.iter().filter_map(|route| Some((route, route.parameter_in(path)?)));
    let Some((route, parameter)) = at_path.clone().find(|(route, _)| route.method == method) else {
        check(exchange, Who::Anyone)?;
        let allowed: Vec<_> = at_path.map(|(route, _)| route.method).collect();
        if allowed.is_empty() {
            return Err(
                Cause::NotFound.because("there is no such route; /api/openapi.json lists them")
            );
        }
        return refuse_method(exchange, &allowed);
    };
    check(exchange, route.who)?;
    let parameter = percent_decode_str(parameter).decode_utf8_lossy();
    if route.path.contains("{code}") {
        exchange.make_room_for_link(&parameter);
    }
    exchange.parameter = parameter.into();
    (route.handler)(exchange)
}

pub fn refuse_method(exchange: &mut Exchange, allowed: &[&str]) -> Answer {
    let allowed = allowed.join(", ").replace("GET", "GET, HEAD");
    exchange.response.header("Allow", &allowed);
    Err(Cause::MethodNotAllowed.because(format!("this path takes only {allowed}")))
}

/// The key, then the limit, then the permission.
fn check(exchange: &mut Exchange, who: Who) -> Answer {
    if who == Who::Unchecked {
        return Ok(());
    }
    exchange.identify(exchange.presented_key())?;
    let has_key = !matches!(exchange.caller, Caller::Anonymous(_));
    let (is_allowed, action) = match who {
        Who::Unchecked | Who::Anyone => (true, Action::Other),
        Who::Reporters => (true, Action::Report),
        Who::Shorteners => (exchange.may_shorten(), Action::Shorten),
        Who::Key => (has_key, Action::Other),
        Who::Admin => (exchange.caller.is_admin(), Action::Other),
    };
    exchange.admit(if is_allowed { action } else { Action::Other })?;
    match (is_allowed, has_key) {
        (true, _) => Ok(()),
        (false, true) => Err(Cause::Forbidden.because("this needs an admin key")),
        (false, false) => Err(Cause::Unauthorized.because(
            "this needs an API key, sent as `Authorization: Bearer KEY`; \
             the site's operator makes one with `linklet key create`",
        )),
    }
}

impl Route {
    /// The raw parameter, or "" for a route without one, if `path` is this route's.
    fn parameter_in<'p>(&self, path: &'p str) -> Option<&'p str> {
        let Some((before, rest)) = self.path.split_once('{') else {
            return (self.path == path).then_some("");
        };
        let parameter = path.strip_prefix(before)?.strip_suffix(rest.split_once('}')?.1)?;
        (!parameter.is_empty() && !parameter.contains('/')).then_some(parameter)
    }
}
