//! What a link's visitors see: its preview, its report form, its QR code, and refusals.

use percent_encoding::{CONTROLS, utf8_percent_encode};

use super::reply::{self, frame, see_other};
use crate::admission::Action;
use crate::link::State;
use crate::routes::exchange::{Answer, Exchange};
use crate::routes::input::Fields;
use crate::routes::{qr, refusal};
use crate::shortener::Problem;
use crate::web::visitor::{Button, Preview, Refusal};

/// `/{code}+`. Its own function, so that a redirect's stack frame has no room for it.
#[inline(never)]
pub fn preview(exchange: &mut Exchange, code: &str) -> Answer {
    exchange.admit(Action::Other)?;
    let mut page = preview_of(exchange, code)?;
    page.is_reported = exchange.request.query() == Some("reported");
    reply::page(exchange, &page)
}

pub fn report(exchange: &mut Exchange) -> Answer {
    let admitted = exchange.admit(Action::Report);
    let mut form = Fields::of_body(exchange.request)?;
    let code = form.take("code").unwrap_or_default();
    // A browser counts a line break as one character, and sends two.
    let reason = form.take("reason").unwrap_or_default().replace("\r\n", "\n");
    let mut page = match preview_of(exchange, &code) {
        Ok(page) => page,
        // The limit's refusal comes first, or codes could be guessed without one.
        Err(gone) => return admitted.and(Err(gone)),
    };
    match admitted.and_then(|()| exchange.shortener.report(&exchange.caller, &code, &reason)) {
        Ok(()) => {
            let code = exchange.shortener.preview(&code)?.link.code;
            let path = format!("/{}+?reported", utf8_percent_encode(code.as_str(), CONTROLS));
            see_other(exchange, &path, &[])
        }
        Err(problem) => {
            page.reason = reason;
            page.error = Some((&problem).into());
            reply::refused(exchange, &problem, &page)
        }
    }
}

#[inline(never)]
pub fn button(exchange: &mut Exchange) -> Answer {
    reply::page_leading_away(exchange, &Button { frame: frame(exchange) })
}

pub fn refuse(exchange: &mut Exchange, problem: &Problem) -> Answer {
    let status = refusal::status_and_name(problem.cause).0;
    reply::refused(exchange, problem, &Refusal::new(frame(exchange), status, problem))
}

pub fn qr_svg(exchange: &mut Exchange) -> Answer {
    qr::send_svg(exchange, short_url_in_query(exchange)?)
}

pub fn qr_png(exchange: &mut Exchange) -> Answer {
    qr::send_png(exchange, short_url_in_query(exchange)?)
}

/// Anyone may have its QR code, which holds nothing else.
fn short_url_in_query(exchange: &Exchange) -> Result<String, Problem> {
    let code = Fields::of_query(exchange.request)?.take("code").unwrap_or_default();
    Ok(exchange.shortener.preview(&code)?.short_url)
}

/// The link is clipped and let go before anything yields, so a long one needs no heavy turn.
fn preview_of(exchange: &Exchange, code: &str) -> Result<Preview, Problem> {
    let view = exchange.shortener.preview(code)?;
    match view.state {
        State::Active => Ok(Preview::new(frame(exchange), view)),
        state => Err(Problem::gone(state)),
    }
}
