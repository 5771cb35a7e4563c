//! `/`: the form that shortens.

use super::reply::{self, frame};
use super::{receipt, session};
use crate::admission::Action;
use crate::config::Access;
use crate::routes::exchange::{Answer, Exchange};
use crate::routes::input::Fields;
use crate::shortener::{Cause, Draft, Problem, Shortened};
use crate::web::visitor::{Home, Made, Private};

pub fn show(exchange: &mut Exchange) -> Answer {
    if !exchange.may_shorten() || !exchange.caller.works_on(None) {
        return match exchange.is_anonymous() {
            true => reply::page(exchange, &Private { frame: frame(exchange) }),
            false => reply::see_other(exchange, "/admin/links", &[]),
        };
    }
    let code = Fields::of_query(exchange.request)?.take_filled("made");
    let view = code.and_then(|code| exchange.shortener.preview(&exchange.name_here(&code)).ok());
    let link = view.as_ref().and_then(Made::of);
    let page = match receipt::done(exchange)?.take("made") {
        Some(_) => Home { made: link, ..blank(exchange) },
        // A tab that was left open must not lose its link, which has no other record.
        None => Home { named: link, ..blank(exchange) },
    };
    reply::page(exchange, &page)
}

pub fn shorten(exchange: &mut Exchange) -> Answer {
    // The sign-in page's "Shorten without a key" sends an empty one.
    let wants_owner = |form: Fields| form.has("signed_in") && !form.has("key");
    if exchange.is_anonymous() && Fields::of_body(exchange.request).is_ok_and(wants_owner) {
        exchange.admit(Action::Other)?;
        return session::hold_form(exchange, None);
    }
    if !exchange.may_shorten() {
        exchange.admit(Action::Other)?;
        if !exchange.is_anonymous() {
            return Err(Problem::read_only());
        }
        let problem = Cause::Unauthorized.because("shortening needs a key here");
        return reply::refused(exchange, &problem, &Private { frame: frame(exchange) });
    }
    let admitted = exchange.admit(Action::Shorten);
    let mut form = Fields::of_body(exchange.request)?;
    let url = form.take("url").unwrap_or_default();
    let expires_in = form.take_filled("expires_in");
    let solution = form.take_filled("altcha");
    // A solution that failed is not followed by another, or the page would go round for ever.
    let is_first_try = solution.is_none();
    let draft = Draft {
        url: Some(url.clone()),
        expires_in: Some(expires_in.clone()),
        domain: Some(None),
        solution,
        is_from_a_page: true,
        ..Draft::default()
    };
    match admitted.and_then(|()| exchange.shorten(draft)) {
        Ok(Shortened::New(view) | Shortened::Existing(view)) => {
            receipt::see_done(exchange, "/", &[("made", view.link.code.as_str())])
        }
        Err(problem) => {
            let expires_in = expires_in.unwrap_or_default();
            let error = Some((&problem).into());
            let is_challenged = is_first_try && matches!(problem.cause, Cause::Challenged { .. });
            let page = Home { url, expires_in, error, is_challenged, ..blank(exchange) };
            reply::refused(exchange, &problem, &page)
        }
    }
}

fn blank(exchange: &Exchange) -> Home {
    let is_anonymous = exchange.is_anonymous();
    Home {
        frame: frame(exchange),
        is_trial: is_anonymous && exchange.settings.access() == Access::LocalTrial,
        life_max: exchange.settings.anonymous_expires_in.filter(|_| is_anonymous),
        url: String::new(),
        expires_in: String::new(),
        error: None,
        is_challenged: false,
        made: None,
        named: None,
    }
}
