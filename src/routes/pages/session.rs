//! Signing in and out with a key, and the cookie.

use super::reply::{self, frame, see_other};
use crate::admission::Action;
use crate::routes::exchange::{Answer, Exchange};
use crate::routes::input::Fields;
use crate::routes::route::{self, Route};
use crate::shortener::{Caller, Cause, Key, Problem, SESSION_LIFE};
use crate::web::{HeldForm, SignIn};

const HOME: &str = "/admin";
const NEXT_BYTES_MAX: usize = 2048;
/// Instances under nested paths of one host each add a cookie of this name.
const COOKIES_TRIED_MAX: usize = 4;

/// Makes the holder of a live session the caller. A dead session is the same as none.
pub fn resume(exchange: &mut Exchange) {
    if let Some(key) = tokens(exchange).find_map(|token| exchange.shortener.resume_session(token)) {
        exchange.caller = Caller::Key(key);
    }
}

pub fn tokens<'e>(exchange: &Exchange<'e, '_>) -> impl Iterator<Item = &'e [u8]> + use<'e> {
    let name = cookie_name(exchange).as_bytes();
    let headers = exchange.request.headers_named("cookie");
    let cookies = headers.flat_map(|header| header.split(|byte| *byte == b';'));
    let tokens = cookies
        .filter_map(move |cookie| cookie.trim_ascii().strip_prefix(name)?.strip_prefix(b"="));
    tokens.take(COOKIES_TRIED_MAX)
}

pub fn ask_to_sign_in(exchange: &mut Exchange, path: &str, pages: &[Route]) -> Answer {
    let next = match exchange.request.query() {
        Some(query) => format!("{path}?{query}"),
        None => path.into(),
    };
    match exchange.method() == "GET" && next != HOME && is_dashboard_path(&next, pages) {
        true => see_other(exchange, "/admin/sign-in", &[("next", &next)]),
        false => see_other(exchange, "/admin/sign-in", &[]),
    }
}

pub fn form(exchange: &mut Exchange, pages: &[Route]) -> Answer {
    let next = next_in(&mut Fields::of_query(exchange.request)?, pages);
    match exchange.caller {
        Caller::Key(_) => see_other(exchange, &next, &[]),
        _ => reply::page(exchange, &sign_in_page(exchange, next)),
    }
}

pub fn sign_in(exchange: &mut Exchange, pages: &[Route]) -> Answer {
    let mut form = Fields::of_body(exchange.request).unwrap_or_default();
    let next = next_in(&mut form, pages);
    if let Err(problem) = enter(exchange, &form.take("key").unwrap_or_default()) {
        let page = SignIn { error: Some((&problem).into()), ..sign_in_page(exchange, next) };
        return reply::refused(exchange, &problem, &page);
    }
    see_other(exchange, &next, &[])
}

/// For a form whose session has ended: a sign-in page that sends the same form again, with a key.
pub fn hold_form(exchange: &mut Exchange, refusal: Option<Problem>) -> Answer {
    let request = exchange.request;
    let mut fields = Fields::of_body(request)?;
    fields.take("key");
    let held = HeldForm {
        action: match request.query() {
            Some(query) => format!("{}?{query}", request.path()),
            None => request.path().into(),
        },
        may_go_without_key: fields.has("signed_in") && exchange.may_shorten(),
        lacks_password: fields.take_filled("password").is_some(),
        fields: fields.into_pairs(),
    };
    let error = refusal.as_ref().map(Into::into);
    let page = SignIn { held: Some(held), error, ..sign_in_page(exchange, String::new()) };
    let problem = refusal.unwrap_or(Cause::Unauthorized.because("the session has ended"));
    reply::refused(exchange, &problem, &page)
}

/// Signs in, if the form is one that [`hold_form`] held.
pub fn sign_in_beside_form(exchange: &mut Exchange) -> Answer {
    match Fields::of_body(exchange.request)?.take_filled("key") {
        Some(secret) => enter(exchange, &secret),
        None => Ok(()),
    }
}

pub fn sign_out(exchange: &mut Exchange) -> Answer {
    tokens(exchange).for_each(|token| exchange.shortener.end_session(token));
    set_cookie(exchange, "", 0);
    see_other(exchange, "/admin/sign-in", &[])
}

fn enter(exchange: &mut Exchange, secret: &str) -> Answer {
    // Only the key in the form counts, whoever was signed in before.
    exchange.caller =
        exchange.entrance.caller(exchange.request, exchange.response, exchange.settings);
    exchange.check_ban()?;
    exchange.identify(Some(secret.trim().as_bytes()))?;
    exchange.admit(Action::Other)?;
    let Caller::Key(key) = exchange.caller.clone() else {
        return Err(Cause::Forbidden.because("the control socket needs no sign-in"));
    };
    begin(exchange, &key);
    Ok(())
}

pub fn begin(exchange: &mut Exchange, key: &Key) {
    // The browser is about to forget these, and could then never sign out of them.
    tokens(exchange).for_each(|token| exchange.shortener.end_session(token));
    let token = exchange.shortener.begin_session(key);
    set_cookie(exchange, &token, SESSION_LIFE.as_secs());
}

fn sign_in_page<'r>(exchange: &Exchange, next: String) -> SignIn<'r> {
    let (frame, is_first_try) = (frame(exchange), exchange.is_first_try());
    SignIn { frame, next, held: None, is_first_try, error: None }
}

fn next_in(fields: &mut Fields, pages: &[Route]) -> String {
    fields.take("next").filter(|next| is_dashboard_path(next, pages)).unwrap_or(HOME.into())
}

/// So that a sign-in can't be made to end on a short link, and through it on another site.
fn is_dashboard_path(next: &str, pages: &[Route]) -> bool {
    let path = next.split('?').next().unwrap_or_default();
    route::find(pages, "GET", path).is_some()
        && path.starts_with(HOME)
        && next.len() <= NEXT_BYTES_MAX
        && next.bytes().all(|byte| byte.is_ascii_graphic())
}

fn set_cookie(exchange: &mut Exchange, token: &str, life_seconds: u64) {
    let path = Some(exchange.entrance.base_path.as_str()).filter(|path| !path.is_empty());
    let cookie = format!(
        "{}={token}; Max-Age={life_seconds}; HttpOnly; SameSite=Lax; Path={}{}",
        cookie_name(exchange),
        path.unwrap_or("/"),
        if is_secure(exchange) { "; Secure" } else { "" },
    );
    exchange.response.header("Set-Cookie", cookie);
}

/// The prefix keeps a sibling subdomain from planting a session. Browsers allow it only at `/`.
fn cookie_name(exchange: &Exchange) -> &'static str {
    match is_secure(exchange) && exchange.entrance.base_path.is_empty() {
        true => "__Host-linklet_session",
        false => "linklet_session",
    }
}

fn is_secure(exchange: &Exchange) -> bool {
    exchange.shortener.base_url().scheme() == "https"
}
