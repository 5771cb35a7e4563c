//! What a request says of its visitor, for a link's rules and its statistics.

use crate::clicks::{Agent, Audience, Day, Trace, host_of, language_of};
use crate::config::Settings;
use crate::http::{Request, client_address, is_proxy};
use crate::link::{Country, Traits};
use crate::routes::exchange::Exchange;
use crate::shortener::{Problem, Shortener, Visitor};

/// `country_read` is what [`read_country`] gave, if it was called. It allocates nothing.
pub fn of<'r>(
    request: &Request<'r>,
    agent: Agent,
    settings: &Settings,
    shortener: &Shortener,
    country_read: Option<Option<Country>>,
) -> Traits<'r> {
    let country = country_read.or_else(|| country_at_hand(request, settings, shortener));
    Traits {
        device: agent.device,
        language: request.header("accept-language").and_then(language_of).unwrap_or_default(),
        country: country.flatten(),
        lacks_country: country.is_none(),
        query: request.query().unwrap_or_default().as_bytes(),
    }
}

/// It allocates nothing, and leaves a country that is not at hand to be looked up later.
pub fn trace_of(
    exchange: &Exchange,
    visitor: Visitor,
    agent: Agent,
    referer: Option<&[u8]>,
) -> Trace {
    let (request, settings, day) = (exchange.request, exchange.settings, Day::of(exchange.time()));
    if visitor != Visitor::Person {
        return Trace::of(Audience::BOTS, day);
    }
    let country = country_at_hand(request, settings, exchange.shortener);
    Trace {
        day,
        audience: Audience::person(country.flatten(), agent.device, agent.browser),
        referrer: referer.and_then(host_of).unwrap_or_default(),
        address: country.is_none().then(|| client_address(request, &settings.trusted_proxies).ip),
    }
}

/// None if only [`read_country`] can tell. It allocates nothing.
fn country_at_hand(
    request: &Request,
    settings: &Settings,
    shortener: &Shortener,
) -> Option<Option<Country>> {
    let (name, proxies) = (settings.country_header.as_deref(), &settings.trusted_proxies);
    let name = name.filter(|_| is_proxy(request.peer(), proxies));
    // Of several, the last is the proxy's own.
    let told = name.and_then(|name| Country::from_code(request.headers_named(name).next_back()?));
    match told.is_none() && settings.country_database.is_some() {
        true => shortener.cached_country(client_address(request, proxies).ip),
        false => Some(told),
    }
}

/// From `country_database`. Yields.
#[inline(never)]
pub fn read_country(exchange: &mut Exchange) -> Result<Option<Country>, Problem> {
    let address = client_address(exchange.request, &exchange.settings.trusted_proxies).ip;
    exchange.take_lookup_turn()?;
    let country = exchange.shortener.read_country(address);
    exchange.response.end_turn();
    Ok(country)
}
