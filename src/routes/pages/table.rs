//! The pages: each one's path, who may see it, and which limit it costs.

mod abuse;
mod assets;
mod home;
mod keys;
mod links;
mod overview;
mod reply;
mod session;
pub mod visitor;

use super::exchange::{Answer, Exchange};
use super::input::Fields;
use super::table::refuse_method;
use crate::admission::Action;
use crate::shortener::{Caller, Cause, Problem};

struct Page {
    method: &'static str,
    path: &'static str,
    who: Who,
    cost: Cost,
    handler: fn(&mut Exchange) -> Answer,
}

#[derive(Clone, Copy)]
enum Who {
    Anyone,
    SignedIn,
    Admin,
}

#[derive(Clone, Copy, PartialEq)]
enum Cost {
    /// One request of `[limits.other]`.
    Other,
    /// The handler charges its own limit first, and shows a refusal beside what was typed.
    Own,
    /// The 429 page needs its assets, and a watching admin is not a busy client.
    Free,
}

const PAGES: &[Page] = &[
    get("/", Who::Anyone, home::show),
    post("/", Who::Anyone, home::shorten).costing(Cost::Own),
    post("/-/report", Who::Anyone, visitor::report).costing(Cost::Own),
    get("/-/qr.svg", Who::Anyone, visitor::qr_svg),
    get("/-/qr.png", Who::Anyone, visitor::qr_png),
    get("/-/style.css", Who::Anyone, assets::stylesheet).costing(Cost::Free),
    get("/-/script.js", Who::Anyone, assets::script).costing(Cost::Free),
    get("/-/icon.svg", Who::Anyone, assets::icon).costing(Cost::Free),
    get("/favicon.ico", Who::Anyone, assets::favicon).costing(Cost::Free),
    get("/admin/sign-in", Who::Anyone, session::form),
    post("/admin/sign-in", Who::Anyone, session::sign_in).costing(Cost::Own),
    post("/admin/sign-out", Who::Anyone, session::sign_out),
    get("/admin", Who::SignedIn, overview::show),
    get("/admin/", Who::SignedIn, overview::show),
    get("/admin/live", Who::Admin, overview::show).costing(Cost::Free),
    get("/admin/links", Who::SignedIn, links::list),
    get("/admin/export", Who::SignedIn, super::api::operations::export),
    get("/admin/new", Who::SignedIn, links::form),
    post("/admin/new", Who::SignedIn, links::create).costing(Cost::Own),
    get("/admin/link", Who::SignedIn, links::show),
    post("/admin/link", Who::SignedIn, links::edit),
    get("/admin/link/delete", Who::SignedIn, links::confirm_delete),
    post("/admin/link/delete", Who::SignedIn, links::delete),
    post("/admin/link/takedown", Who::Admin, links::take_down),
    get("/admin/abuse", Who::Admin, abuse::show),
    get("/admin/abuse/alert", Who::Admin, abuse::campaign),
    post("/admin/abuse/takedown", Who::Admin, abuse::take_down),
    post("/admin/abuse/dismiss", Who::Admin, abuse::dismiss),
    post("/admin/abuse/block", Who::Admin, abuse::block),
    post("/admin/abuse/unblock", Who::Admin, abuse::unblock),
    get("/admin/keys", Who::Admin, keys::list),
    post("/admin/keys", Who::Admin, keys::create),
    get("/admin/keys/rotate", Who::Admin, keys::confirm_rotate),
    post("/admin/keys/rotate", Who::Admin, keys::rotate),
    get("/admin/keys/revoke", Who::Admin, keys::confirm_revoke),
    post("/admin/keys/revoke", Who::Admin, keys::revoke),
];

const fn get(path: &'static str, who: Who, handler: fn(&mut Exchange) -> Answer) -> Page {
    Page { method: "GET", path, who, cost: Cost::Other, handler }
}

const fn post(path: &'static str, who: Who, handler: fn(&mut Exchange) -> Answer) -> Page {
    Page { method: "POST", ..get(path, who, handler) }
}

impl Page {
    const fn costing(self, cost: Cost) -> Self {
        Self { cost, ..self }
    }
}

/// Whether `path`, which is no link's, is for the pages to answer.
pub fn covers(path: &str) -> bool {
    matches!(path.split('/').nth(1), Some("" | "-" | "admin" | "favicon.ico"))
}

pub fn answer(exchange: &mut Exchange, path: &str) -> Answer {
    let method = exchange.method();
    let at_path = PAGES.iter().filter(|page| page.path == path);
    // Before the session is looked at, so that another site can't even spend its key's limit.
    if method == "POST" && session::is_from_another_site(exchange) {
        exchange.admit(Action::Other)?;
        return Err(Cause::Forbidden.because(format!(
            "that form was sent from another site; open {}, and try again there",
            exchange.shortener.base_url()
        )));
    }
    session::resume(exchange);
    let Some(page) = at_path.clone().find(|page| page.method == method) else {
        exchange.admit(Action::Other)?;
        return match at_path.map(|page| page.method).collect::<Vec<_>>().as_slice() {
            [] => Err(Cause::NotFound.because("there is no such page; check the address")),
            allowed => refuse_method(exchange, allowed),
        };
    };
    let is_signed_in = matches!(exchange.caller, Caller::Key(_));
    let is_allowed = match page.who {
        Who::Anyone => true,
        Who::SignedIn => is_signed_in,
        Who::Admin => exchange.caller.is_admin(),
    };
    if page.cost == Cost::Other || !is_allowed {
        exchange.admit(Action::Other)?;
    }
    match (is_allowed, is_signed_in) {
        (true, _) => (page.handler)(exchange),
        (false, true) => Err(Cause::Forbidden.because("this page needs an admin key")),
        (false, false) => session::ask_to_sign_in(exchange, path),
    }
}

/// A number from a page's own links, such as how many items to skip. Zero if it is left out.
fn count_in(fields: &mut Fields, name: &str) -> Result<usize, Problem> {
    Ok(fields.take_as(name, "a whole number", |text| text.parse().ok())?.unwrap_or(0))
}
