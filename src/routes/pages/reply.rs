//! The ways in which a page's handler answers.

use askama::Template;

use crate::routes::exchange::{Answer, Exchange};
use crate::routes::repeats::Outcome;
use crate::routes::{cleartext, refusal};
use crate::shortener::{Caller, Problem};
use crate::web::{Frame, Viewer};

const HTML: &str = "text/html; charset=utf-8";
const POLICY: &[u8] = b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; frame-ancestors 'none'";
const OWN_FORMS_ONLY: &[u8] = b"; form-action 'self'";

pub fn frame(exchange: &Exchange) -> Frame {
    let viewer = match &exchange.caller {
        Caller::Key(key) => Some(Viewer {
            name: key.name.clone(),
            role: key.role,
            key_domains: key.domains.clone(),
            domains: exchange.shortener.domains(),
            can_sign_out: !key.is_person(),
            open_cases: exchange.shortener.open_reports() + exchange.shortener.open_alerts(),
        }),
        _ => None,
    };
    let host = match &exchange.domain {
        Some(domain) => Some(url::Host::Domain(domain.host.as_str())),
        None => exchange.shortener.base_url().host(),
    };
    let site = match host {
        Some(url::Host::Domain(name)) if name != "localhost" => idna::domain_to_unicode(name).0,
        _ => "linklet".into(),
    };
    let abuse = &exchange.settings.abuse;
    Frame {
        base: exchange.base_path().into(),
        site,
        has_front_page: exchange
            .domain
            .as_ref()
            .is_none_or(|domain| exchange.shortener.fallbacks(domain.id).root_url.is_some()),
        viewer,
        once: exchange.shortener.form_token(),
        contact: abuse.contact.as_ref().map(|url| url.to_string()),
        terms_url: abuse.terms_url.as_ref().map(|url| url.to_string()),
    }
}

/// Can yield, as can every other function here that sends a page.
pub fn page(exchange: &mut Exchange, page: &impl Template) -> Answer {
    send(exchange, 200, OWN_FORMS_ONLY, page)
}

/// A page that shows `problem`, with the status and the headers that the API would give it.
pub fn refused(exchange: &mut Exchange, problem: &Problem, page: &impl Template) -> Answer {
    refusal::add_headers(exchange, problem.cause);
    send(exchange, refusal::status_and_name(problem.cause).0, OWN_FORMS_ONLY, page)
}

/// A page whose form is answered by a redirect to another site, which `form-action` would stop.
pub fn page_leading_away(exchange: &mut Exchange, page: &impl Template) -> Answer {
    send(exchange, 200, b"", page)
}

pub fn refused_leading_away(
    exchange: &mut Exchange,
    problem: &Problem,
    page: &impl Template,
) -> Answer {
    refusal::add_headers(exchange, problem.cause);
    send(exchange, refusal::status_and_name(problem.cause).0, b"", page)
}

/// Sends the browser on to a path below the base, so that a reload repeats no form.
pub fn see_other(exchange: &mut Exchange, path: &str, query: &[(&str, &str)]) -> Answer {
    let mut location = format!("{}{path}", exchange.base_path());
    if !query.is_empty() {
        location.push('?');
        location += &query_of(query.iter().copied());
    }
    see(exchange, location)
}

pub fn see(exchange: &mut Exchange, location: String) -> Answer {
    exchange.settle_form(|| Outcome::SeeOther { location: location.clone() });
    exchange.response.status(303).header("Location", location).header("Cache-Control", "no-store");
    Ok(())
}

pub fn query_of<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
}

fn send(exchange: &mut Exchange, status: u16, forms: &[u8], page: &impl Template) -> Answer {
    // Its forms and its style are only there.
    if cleartext::is_used(exchange) {
        return cleartext::send_to_https(exchange);
    }
    exchange
        .response
        .header_parts("Content-Security-Policy", &[POLICY, forms])
        // `no-referrer` would also blank the Origin of the pages' own forms.
        .header("Referrer-Policy", "same-origin");
    exchange.send_with(status, HTML, |body| Template::write_into(page, body))
}
