//! `http_listen`: ACME's challenges and short links. All else is sent to HTTPS.

use url::Position;

use super::exchange::{Answer, Exchange, TEXT};
use crate::admission::Action;
use crate::http::Channel;
use crate::shortener::Cause;

const CHALLENGES: &str = "/.well-known/acme-challenge/";

pub fn is_used(exchange: &Exchange) -> bool {
    exchange.request.channel() == Channel::Http
}

/// Answers all but a visit to a short link. `is_link` says whether the path could be one.
pub fn answer(exchange: &mut Exchange, is_link: bool) -> Option<Answer> {
    let is_read = exchange.method() == "GET";
    let token = exchange.request.path().strip_prefix(CHALLENGES).filter(|_| is_read);
    let certificates = exchange.entrance.certificates.as_ref();
    if let Some(answer) = token.and_then(|token| certificates?.answer_to_challenge(token)) {
        // No limit applies, so that a flood can't make a renewal fail.
        exchange.response.header("Cache-Control", "no-store").body(TEXT, answer.as_bytes());
        return Some(Ok(()));
    }
    (!is_read || !is_link).then(|| turn_away(exchange))
}

/// The same request, at its added domain's origin or else `base_url`'s: never a `Host` that is not ours.
pub fn send_to_https(exchange: &mut Exchange) -> Answer {
    let domain = exchange.domain.clone();
    let base = &exchange.shortener.base_url()[..Position::BeforePath];
    let origin = domain.as_ref().map_or(base, |domain| &domain.origin);
    let path = Some(exchange.request.path()).filter(|path| path.starts_with('/')).unwrap_or("/");
    let (mark, query) = exchange.request.query().map_or(("", ""), |query| ("?", query));
    let location = [origin, path, mark, query].map(str::as_bytes);
    let response = exchange.response.status(308).header_parts("Location", &location);
    // A link that needs a page today may not tomorrow.
    response.header("Cache-Control", "no-store");
    Ok(())
}

/// A redirect would let a program go on sending its key in the clear, and never notice.
fn turn_away(exchange: &mut Exchange) -> Answer {
    exchange.response.give_way();
    exchange.admit(Action::Other)?;
    let has_in_form = |name: &str| {
        form_urlencoded::parse(exchange.request.body())
            .any(|(field, value)| field == name && !value.is_empty())
    };
    let is_yourls = exchange.request.path().ends_with("yourls-api.php");
    if exchange.presented_key().is_some() || is_yourls || has_in_form("key") {
        exchange.is_api = true;
        return Err(Cause::Forbidden.because(
            "no key is accepted over http://; use https://, and rotate a key that was sent this \
             way, since others may have seen it",
        ));
    }
    if has_in_form("password") {
        return Err(Cause::Forbidden.because("no password is accepted over http://; use https://"));
    }
    send_to_https(exchange)
}
