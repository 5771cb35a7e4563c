//! Where a request starts: it goes to a link, a page or the API, and a refusal comes back here.

use std::sync::Arc;

use super::entrance::Entrance;
use super::exchange::{Answer, Exchange};
use super::{pages, refusal, table};
use crate::admission::Action;
use crate::http::{Handler, Request, Response};
use crate::link::Code;
use crate::shortener::{Cause, Shortener};

/// Answers the requests of one listener.
pub struct Router(Entrance);

impl Router {
    pub fn public(shortener: Arc<Shortener>) -> Self {
        Self(Entrance::public(shortener))
    }

    /// For the control socket, where every request is the operator's.
    pub fn control(shortener: Arc<Shortener>) -> Self {
        Self(Entrance::control(shortener))
    }
}

impl Handler for Router {
    fn respond(&self, request: &Request<'_>, response: &mut Response<'_>) {
        let settings = self.0.shortener.settings();
        let mut exchange = Exchange::new(&self.0, &settings, request, response);
        let Err(problem) = dispatch(&mut exchange) else { return };
        // Sending never comes to a second problem.
        let _ = if !exchange.is_api && exchange.accepts("text/html") {
            pages::visitor::refuse(&mut exchange, &problem)
        } else {
            refusal::send_json(&mut exchange, &problem)
        };
    }
}

fn dispatch(exchange: &mut Exchange) -> Answer {
    let path = match exchange.request.path().strip_prefix(exchange.entrance.base_path.as_str()) {
        Some("") => "/",
        Some(rest) if rest.starts_with('/') => rest,
        _ => return answer_outside_base(exchange),
    };
    match path.strip_prefix('/') {
        Some(code) if !code.is_empty() && !Code::is_reserved(code) => table::visit(exchange),
        _ if pages::covers(path) => pages::answer(exchange, path),
        _ => table::answer(exchange, path),
    }
}

/// Only health checks: a supervisor that asks the port directly knows of no base path.
fn answer_outside_base(exchange: &mut Exchange) -> Answer {
    match (exchange.method(), exchange.request.path()) {
        (_, path @ ("/healthz" | "/readyz")) => table::answer(exchange, path),
        ("OPTIONS", "/") => exchange.send_nothing(),
        _ => {
            exchange.admit(Action::Other)?;
            let base_path = &exchange.entrance.base_path;
            let message = format!("this shortener's links and routes are under {base_path}/");
            Err(Cause::NotFound.because(message))
        }
    }
}
