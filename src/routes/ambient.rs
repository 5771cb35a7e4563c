//! Who a request is from without having said so: the person whom a trusted proxy names. A browser
//! brings that, like a cookie, to another site's requests too, so those are told apart here.

use std::sync::Once;

use super::exchange::{Answer, Exchange};
use crate::admission::Action;
use crate::http::is_proxy;
use crate::shortener::{Caller, Cause, Problem};
use crate::store::{PERSON_NAME_BYTES_MAX, is_person_name};

/// Makes the person whom the proxy names the caller, if there is no other. Yields for a new one.
pub fn sign_in(exchange: &mut Exchange) -> Answer {
    if !exchange.is_anonymous() || claim(exchange).is_none() {
        return Ok(());
    }
    exchange.check_ban()?;
    enter(exchange).or_else(|problem| exchange.admit(Action::Other).and(Err(problem)))
}

/// The value of `[sign_in] user_header`, if a trusted proxy sent one. An added domain may be
/// behind a proxy that knows nothing of that header.
pub fn claim<'e>(exchange: &Exchange<'e, '_>) -> Option<&'e [u8]> {
    let (request, settings) = (exchange.request, exchange.settings);
    let header = settings.sign_in.user_header.as_ref().filter(|_| exchange.domain.is_none())?;
    let value = request.headers_named(header).find(|value| !value.is_empty())?;
    if is_proxy(request.peer(), &settings.trusted_proxies) {
        return Some(value);
    }
    static WARNING: Once = Once::new();
    WARNING.call_once(|| {
        let peer = request.peer().ip();
        log::warn!("ignoring {header} from {peer}, which is not in `trusted_proxies`");
    });
    None
}

/// Every browser says where a form comes from. A client that doesn't is no other site's tool.
pub fn is_from_another_site(exchange: &Exchange) -> bool {
    let request = exchange.request;
    if let Some(site) = request.header("sec-fetch-site") {
        return !matches!(site, b"same-origin" | b"none");
    }
    // Over plain HTTP, browsers send only this.
    let Some(origin) = request.header("origin") else { return false };
    let base_url = exchange.shortener.base_url();
    let own = match &exchange.domain {
        Some(domain) => domain.origin.clone(),
        None => base_url.origin().ascii_serialization(),
    };
    let is_this_host = origin
        .strip_prefix(b"http://")
        .is_some_and(|host| base_url.scheme() != "https" && request.header("host") == Some(host));
    origin != own.as_bytes() && !is_this_host
}

fn enter(exchange: &mut Exchange) -> Answer {
    let (shortener, name) = (exchange.shortener, name_in_header(exchange)?);
    if shortener.person(name).is_none() {
        exchange.take_disk_turn()?;
        shortener.enrol(name)?;
        exchange.response.end_turn();
    }
    let person = shortener.person(name).ok_or(Cause::Busy.because("try signing in again"))?;
    exchange.caller = Caller::Key(person);
    Ok(())
}

fn name_in_header<'e>(exchange: &Exchange<'e, '_>) -> Result<&'e str, Problem> {
    let header = exchange.settings.sign_in.user_header.as_deref().unwrap_or_default();
    if exchange.request.headers_named(header).count() > 1 {
        return Err(Cause::Forbidden.because(format!(
            "the header {header} came twice, so neither is believed; the proxy must remove the \
             client's before it sets its own"
        )));
    }
    let name = exchange.request.header_text(header).filter(|name| is_person_name(name));
    name.ok_or_else(|| {
        Cause::Forbidden.because(format!(
            "the proxy's header {header} is not one person's name: that is up to \
             {PERSON_NAME_BYTES_MAX} bytes of UTF-8, with no comma or brace"
        ))
    })
}
