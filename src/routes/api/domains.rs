//! `/api/domains`.

use super::reply::write_list;
use crate::routes::exchange::{Exchange, JSON};
use crate::routes::typed::{self, Json, Query, Reply};
use crate::routes::wire;
use crate::shortener::FallbackDraft;

pub fn list(exchange: &mut Exchange, _: ()) -> Reply<Json<wire::Domains>> {
    exchange.take_heavy_turn()?;
    let (shortener, domains) = (exchange.shortener, exchange.shortener.domains());
    let caller = exchange.caller.clone();
    let own = domains.added().iter().filter(|it| caller.works_on(Some(it.id)));
    let views = own.map(|it| wire::Domain::from(shortener.domain_view(it)));
    typed::stream(exchange, 200, JSON, |body| {
        body.write_all(b"{\"domains\":")?;
        write_list(body, views)?;
        body.write_all(b"}\n")
    })
}

pub fn add(exchange: &mut Exchange, Json(new): Json<wire::NewDomain>) -> Reply<Json<wire::Domain>> {
    let draft = FallbackDraft { root_url: Some(new.root_url), not_found: Some(new.not_found) };
    let view = exchange.shortener.add_domain(&new.host, draft)?;
    typed::json(exchange, 201, &view.into())
}

pub fn edit(
    exchange: &mut Exchange,
    Json(wire::DomainChanges { root_url, not_found }): Json<wire::DomainChanges>,
) -> Reply<Json<wire::Domain>> {
    let draft = FallbackDraft { root_url, not_found };
    let view = exchange.shortener.edit_domain(&exchange.parameter, draft)?;
    typed::json(exchange, 200, &view.into())
}

pub fn remove(exchange: &mut Exchange, Query(query): Query<wire::RemovalQuery>) -> Reply<()> {
    exchange.take_heavy_turn()?;
    let deletes_links = query.delete_links == Some(true);
    exchange.shortener.remove_domain(&exchange.caller, &exchange.parameter, deletes_links)?;
    typed::nothing(exchange)
}
