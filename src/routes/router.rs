//! Where a request starts: it goes to a link, a page or the API, and a refusal comes back here.

use std::sync::Arc;

use ipnet::IpNet;

use super::entrance::{Entrance, Services};
use super::exchange::{Answer, Exchange};
use super::{cleartext, pages, refusal, table, yourls};
use crate::admission::Action;
use crate::footprint;
use crate::http::{Handler, Request, Response};
use crate::link::Code;
use crate::shortener::{Cause, Shortener};

/// Answers the requests of one listener.
pub struct Router {
    entrance: Entrance,
    trusted_proxies: Vec<IpNet>,
}

impl Router {
    pub fn public(shortener: Arc<Shortener>, services: Services) -> Self {
        let trusted_proxies = shortener.settings().trusted_proxies.clone();
        Self { entrance: Entrance::public(shortener, services), trusted_proxies }
    }

    /// For the control socket, where every request is the operator's.
    pub fn control(shortener: Arc<Shortener>, services: Services) -> Self {
        Self { entrance: Entrance::control(shortener, services), trusted_proxies: Vec::new() }
    }
}

impl Handler for Router {
    fn respond(&self, request: &Request<'_>, response: &mut Response<'_>) {
        let settings = self.entrance.shortener.settings();
        let mut exchange = Exchange::new(&self.entrance, &settings, request, response);
        let Err(problem) = dispatch(&mut exchange) else { return };
        exchange.response.end_turn();
        exchange.response.give_way();
        // Sending never comes to a second problem.
        let _ = if !exchange.is_api && exchange.accepts("text/html") {
            pages::visitor::refuse(&mut exchange, &problem)
        } else {
            refusal::send_json(&mut exchange, &problem)
        };
    }

    fn trusted_proxies(&self) -> &[IpNet] {
        &self.trusted_proxies
    }
}

fn dispatch(exchange: &mut Exchange) -> Answer {
    let path = match exchange.request.path().strip_prefix(exchange.base_path()) {
        Some("") => Some("/"),
        rest => rest.filter(|rest| rest.starts_with('/')),
    };
    let path = path.map(|path| yourls::path_meant(exchange, path));
    let code = path.and_then(|path| path.strip_prefix('/'));
    let is_link = code.is_some_and(|code| !code.is_empty() && !Code::is_reserved(code));
    if cleartext::is_used(exchange)
        && let Some(answer) = cleartext::answer(exchange, is_link)
    {
        return answer;
    }
    let Some(path) = path else { return answer_outside_base(exchange) };
    if is_link {
        return table::visit(exchange);
    }
    exchange.response.give_way();
    footprint::make_room();
    if pages::covers(path) { pages::answer(exchange, path) } else { table::answer(exchange, path) }
}

/// Only health checks: a supervisor that asks the port directly knows of no base path.
fn answer_outside_base(exchange: &mut Exchange) -> Answer {
    exchange.response.give_way();
    match (exchange.method(), exchange.request.path()) {
        (_, path @ ("/healthz" | "/readyz")) => table::answer(exchange, path),
        ("OPTIONS", "/") => exchange.send_nothing(),
        _ => {
            exchange.admit(Action::Other)?;
            let base_path = exchange.base_path();
            let message = format!("this shortener's links and routes are under {base_path}/");
            Err(Cause::NotFound.because(message))
        }
    }
}
