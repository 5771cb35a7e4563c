//! What a link's visitors see: its preview or warning, its report form, its QR code, and refusals.

use percent_encoding::{CONTROLS, utf8_percent_encode};

use super::receipt;
use super::reply::{self, frame};
use crate::admission::Action;
use crate::link::{ForwardedPath, State};
use crate::routes::exchange::{Answer, Exchange};
use crate::routes::input::Fields;
use crate::routes::typed::FromFields;
use crate::routes::{ambient, qr, refusal};
use crate::shortener::{LinkView, Problem};
use crate::web::visitor::{Button, Locked, Preview, Refusal, ReportForm};

/// `/{code}+`. Like the next few, it is not inlined, so that a redirect's stack has no room for it.
#[inline(never)]
pub fn preview(exchange: &mut Exchange, code: &str, path: &str) -> Answer {
    exchange.response.give_way();
    exchange.admit(Action::Other)?;
    let is_sent = receipt::done(exchange)?.take("reported").is_some();
    show(exchange, code, path, ReportForm { is_sent, ..ReportForm::default() }, None)
}

/// In place of the redirect of a link that is warned of, or has ended.
#[inline(never)]
pub fn stop(exchange: &mut Exchange, code: &str, path: &str) -> Answer {
    exchange.response.end_turn();
    exchange.response.give_way();
    show(exchange, code, path, ReportForm::default(), None)
}

/// Whether a POST is the press of a button on these pages, and not another site's way past them.
#[inline(never)]
pub fn is_own_button(exchange: &Exchange) -> bool {
    !ambient::is_from_another_site(exchange)
}

/// Where the visitor came from to the page whose button this is.
#[inline(never)]
pub fn referer_in_form(exchange: &Exchange) -> Option<String> {
    Fields::of_body(exchange.request).ok()?.take("referer")
}

pub fn report(exchange: &mut Exchange) -> Answer {
    let admitted = exchange.admit(Action::Report);
    let mut form = Fields::of_body(exchange.request)?;
    let code = form.take("code").unwrap_or_default();
    // A browser counts a line break as one character, and sends two.
    let reason = form.take("reason").unwrap_or_default().replace("\r\n", "\n");
    let code = match reportable(exchange, &code) {
        Ok(view) => view.link.code.to_string(),
        // The limit's refusal comes first, or codes could be guessed without one.
        Err(problem) => return admitted.and(Err(problem)),
    };
    match admitted.and_then(|()| {
        exchange.shortener.report(&exchange.caller, &exchange.name_here(&code), &reason)
    }) {
        Ok(()) => {
            let path = format!("/{}+", utf8_percent_encode(&code, CONTROLS));
            receipt::see_done(exchange, &path, &[("reported", "")])
        }
        Err(problem) => {
            let form = ReportForm { reason, error: Some((&problem).into()), is_sent: false };
            show(exchange, &code, "", form, Some(&problem))
        }
    }
}

#[inline(never)]
pub fn button(exchange: &mut Exchange) -> Answer {
    reply::page_leading_away(exchange, &Button::new(frame(exchange), referer(exchange)))
}

#[inline(never)]
pub fn ask_for_password(exchange: &mut Exchange) -> Answer {
    exchange.response.give_way();
    reply::page_leading_away(exchange, &locked(exchange, None))
}

#[inline(never)]
pub fn refuse_password(exchange: &mut Exchange, problem: &Problem) -> Answer {
    exchange.response.give_way();
    exchange.admit(Action::Other)?;
    reply::refused_leading_away(exchange, problem, &locked(exchange, Some(problem)))
}

fn locked(exchange: &Exchange, problem: Option<&Problem>) -> Locked {
    let first_referer = referer_in_form(exchange);
    Locked::new(frame(exchange), first_referer.as_deref().unwrap_or(referer(exchange)), problem)
}

pub fn refuse(exchange: &mut Exchange, problem: &Problem) -> Answer {
    let status = refusal::status_and_name(problem.cause).0;
    reply::refused(exchange, problem, &Refusal::new(frame(exchange), status, problem))
}

pub fn qr_svg(exchange: &mut Exchange) -> Answer {
    let look = qr::Look::take(&mut Fields::of_query(exchange.request)?)?;
    qr::send_svg(exchange, short_url_in_query(exchange)?, look)
}

pub fn qr_png(exchange: &mut Exchange) -> Answer {
    let look = qr::Look::take(&mut Fields::of_query(exchange.request)?)?;
    qr::send_png(exchange, short_url_in_query(exchange)?, look)
}

/// Anyone may have its QR code, which holds nothing else.
fn short_url_in_query(exchange: &Exchange) -> Result<String, Problem> {
    let code = Fields::of_query(exchange.request)?.take("code").unwrap_or_default();
    let name = match exchange.domain {
        Some(_) => exchange.name_here(&code),
        None => exchange.name_sent(&code)?,
    };
    // Before its start, only those who may read it know of it.
    let view = exchange.shortener.preview(&name);
    Ok(view.or_else(|_| exchange.shortener.link(&exchange.caller, &name))?.short_url)
}

/// A link's own page, with its report form. The link is clipped and let go before anything yields,
/// so a long one needs no heavy turn.
fn show(
    exchange: &mut Exchange,
    code: &str,
    path: &str,
    report: ReportForm,
    why: Option<&Problem>,
) -> Answer {
    let view = reportable(exchange, code)?;
    if view.state != State::Active {
        let gone = Problem::gone(view.state);
        if why.is_none() && !report.is_sent && !exchange.accepts("text/html") {
            return Err(gone);
        }
        let page = Refusal::of_link(frame(exchange), &gone, view, report);
        return reply::refused(exchange, why.unwrap_or(&gone), &page);
    }
    // A report's address is no query of the visitor's.
    let is_reporting = report.is_sent || why.is_some();
    let query = exchange.request.query().filter(|_| !is_reporting).unwrap_or_default();
    let mut page = Preview::new(frame(exchange), view, ForwardedPath::parse(path)?, query, report);
    if let Some(problem) = why {
        return reply::refused(exchange, problem, &page);
    }
    if !exchange.shortener.is_warned_of(&exchange.name_here(code)) {
        return reply::page(exchange, &page);
    }
    page.warn(referer(exchange));
    reply::page_leading_away(exchange, &page)
}

/// A report of a blocked link would not be kept.
fn reportable(exchange: &Exchange, code: &str) -> Result<LinkView, Problem> {
    let view = exchange.shortener.preview(&exchange.name_here(code))?;
    if view.state == State::Blocked { Err(Problem::gone(view.state)) } else { Ok(view) }
}

fn referer<'r>(exchange: &Exchange<'r, '_>) -> &'r str {
    exchange.request.header_text("referer").unwrap_or_default()
}
