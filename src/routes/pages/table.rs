//! Every page: its path, who may see it, and which limit it costs.

use super::abuse::{self, bans, blocks, takedown};
use super::{
    assets, domains, giving, go, home, keys, links, once, overview, session, statistics, visitor,
};
use crate::admission::Action;
use crate::routes::ambient;
use crate::routes::api::{self, operations::export};
use crate::routes::exchange::{Answer, Exchange};
use crate::routes::repeats::Arrival;
use crate::routes::route::{self, Limit, Route, Who, get, post, route};
use crate::routes::typed::{Handler, Typed};
use crate::shortener::{Cause, OwnDomain};

pub const PAGES: &[Route] = &[
    get("/", Who::Anyone, home::show),
    post("/", Who::Anyone, home::shorten).limit(Limit::Own),
    route("OPTIONS", "/", Who::Anyone, options).limit(Limit::Free),
    post("/-/report", Who::Anyone, visitor::report).limit(Limit::Own),
    get("/-/qr.svg", Who::Anyone, visitor::qr_svg),
    get("/-/qr.png", Who::Anyone, visitor::qr_png),
    get("/-/go", Who::Anyone, go::search),
    get("/-/opensearch.xml", Who::Anyone, go::description),
    // The 429 page needs its assets.
    get("/-/style.css", Who::Anyone, assets::stylesheet).limit(Limit::Free),
    get("/-/links.css", Who::Anyone, assets::links_stylesheet).limit(Limit::Free),
    get("/-/stats.css", Who::Anyone, assets::statistics_stylesheet).limit(Limit::Free),
    get("/-/script.js", Who::Anyone, assets::script).limit(Limit::Free),
    get("/-/icon.svg", Who::Anyone, assets::icon).limit(Limit::Free),
    get("/favicon.ico", Who::Anyone, assets::favicon).limit(Limit::Free),
    get("/admin/sign-in", Who::Anyone, |exchange| session::form(exchange, PAGES)),
    post("/admin/sign-in", Who::Anyone, |exchange| session::sign_in(exchange, PAGES))
        .limit(Limit::Own)
        .without_disk(),
    post("/admin/sign-out", Who::Anyone, session::sign_out).without_disk(),
    get("/admin", Who::Key, overview::show),
    get("/admin/", Who::Key, overview::show),
    // A watching admin is not a busy client.
    get("/admin/live", Who::Admin, overview::poll).limit(Limit::Free),
    get("/admin/links", Who::Key, links::list::show),
    get("/admin/links/tag", Who::Writer, links::selection::ask_for_tags),
    post("/admin/links/tag", Who::Writer, links::selection::tag),
    get("/admin/links/delete", Who::Writer, links::selection::confirm_delete),
    post("/admin/links/delete", Who::Writer, links::selection::delete),
    get("/admin/export", Who::Key, |exchange| Typed(export).run(exchange)),
    get("/admin/stats", Who::Key, statistics::show),
    get("/admin/stats.csv", Who::Key, |exchange| Typed(api::statistics::show).run(exchange)),
    get("/admin/new", Who::Writer, links::form),
    post("/admin/new", Who::Writer, links::create).limit(Limit::Own),
    get("/admin/link", Who::Key, links::show),
    post("/admin/link", Who::Writer, links::edit),
    get("/admin/link/delete", Who::Writer, links::confirm_delete),
    post("/admin/link/delete", Who::Writer, links::delete),
    post("/admin/link/takedown", Who::Admin, takedown::run_for_link),
    get("/admin/abuse", Who::Admin, abuse::show),
    get("/admin/abuse/alert", Who::Admin, takedown::confirm_alert),
    get("/admin/abuse/takedown", Who::Admin, takedown::confirm),
    post("/admin/abuse/takedown", Who::Admin, takedown::run),
    post("/admin/abuse/dismiss", Who::Admin, abuse::dismiss),
    get("/admin/abuse/block", Who::Admin, blocks::confirm),
    post("/admin/abuse/block", Who::Admin, blocks::block),
    post("/admin/abuse/unblock", Who::Admin, blocks::unblock),
    get("/admin/abuse/ban", Who::Admin, bans::form),
    post("/admin/abuse/ban", Who::Admin, bans::ban),
    post("/admin/abuse/unban", Who::Admin, bans::unban),
    post("/admin/abuse/notify", Who::Admin, abuse::test_notice).without_disk(),
    get("/admin/domains", Who::Admin, domains::list),
    post("/admin/domains", Who::Admin, domains::add),
    get("/admin/domain", Who::Admin, domains::show),
    post("/admin/domain", Who::Admin, domains::edit),
    get("/admin/domain/remove", Who::Admin, domains::confirm_removal),
    post("/admin/domain/remove", Who::Admin, domains::remove),
    get("/admin/keys", Who::Admin, keys::list),
    post("/admin/keys", Who::Admin, keys::create),
    get("/admin/keys/rotate", Who::Admin, keys::confirm_rotate),
    post("/admin/keys/rotate", Who::Admin, keys::rotate),
    get("/admin/keys/give", Who::Admin, giving::confirm),
    post("/admin/keys/give", Who::Admin, giving::give),
    get("/admin/keys/revoke", Who::Admin, keys::confirm_revoke),
    post("/admin/keys/revoke", Who::Admin, keys::revoke),
];

/// Whether `path`, which is no link's, is for the pages to answer.
pub fn covers(path: &str) -> bool {
    matches!(path.split('/').nth(1), Some("" | "-" | "admin" | "favicon.ico"))
}

pub fn answer(exchange: &mut Exchange, path: &str) -> Answer {
    let method = exchange.method();
    if let Some(domain) = exchange.domain.clone()
        && method != "OPTIONS"
        && !(path.starts_with("/-/") || path == "/favicon.ico")
    {
        return answer_on_added_domain(exchange, &domain, path);
    }
    // Before the session is looked at, so that another site can't even spend its key's limit.
    if method == "POST" && ambient::is_from_another_site(exchange) {
        exchange.admit(Action::Other)?;
        return Err(Cause::Forbidden.because(match exchange.domain {
            Some(_) => "that form was sent from another site; open the link again".into(),
            None => format!(
                "that form was sent from another site; open {}, and try again there",
                exchange.shortener.base_url()
            ),
        }));
    }
    // The first of two clicks may end the session, so the second waits before it is looked at.
    let arrival = once::arrive(exchange)?;
    if exchange.domain.is_none() {
        session::resume(exchange);
    }
    let Some((page, _)) = route::find(PAGES, method, path) else {
        exchange.admit(Action::Other)?;
        return match route::methods_at(PAGES, path).as_slice() {
            [] => Err(Cause::NotFound.because("there is no such page; check the address")),
            methods => route::refuse_method(exchange, methods),
        };
    };
    // Someone whom the proxy can't sign in still gets the assets, and may sign in with a key.
    let is_asset = page.who == Who::Anyone && page.limit == Limit::Free;
    if !is_asset
        && let Err(problem) = ambient::sign_in(exchange)
        && path != "/admin/sign-in"
    {
        return Err(problem);
    }
    if arrival.as_ref().is_some_and(|arrival| !arrival.repeats_own_rotation())
        && exchange.domain.is_none()
        && let Err(problem) = session::sign_in_beside_form(exchange)
    {
        return session::hold_form(exchange, Some(problem));
    }
    if let Some(Arrival::Repeat(outcome)) = arrival {
        once::replay(exchange, outcome)
    } else if page.admit(exchange)? {
        page.run(exchange)
    } else if exchange.is_anonymous() && arrival.is_some() {
        session::hold_form(exchange, None)
    } else if exchange.is_anonymous() {
        session::ask_to_sign_in(exchange, path, PAGES)
    } else {
        Err(page.forbid())
    }
}

/// The front page, the dashboard and the sign-in are only on `base_url`'s.
fn answer_on_added_domain(exchange: &mut Exchange, domain: &OwnDomain, path: &str) -> Answer {
    let is_root = path == "/" && exchange.method() == "GET";
    exchange.admit(if is_root { Action::Redirect } else { Action::Other })?;
    match exchange.shortener.fallbacks(domain.id).root_url.filter(|_| is_root) {
        Some(url) => exchange.send_found(&url),
        None => Err(Cause::NotFound.because("this domain has only short links; check the address")),
    }
}

/// HAProxy's default health check.
fn options(exchange: &mut Exchange) -> Answer {
    route::allow(exchange, &route::methods_at(PAGES, "/"));
    exchange.send_nothing()
}
