//! A problem's status, name and headers, and its JSON.

use super::exchange::{Answer, Exchange};
use super::wire;
use crate::shortener::{Cause, Problem};

pub fn send_json(exchange: &mut Exchange, problem: &Problem) -> Answer {
    let (status, error) = status_and_name(problem.cause);
    add_headers(exchange, problem.cause);
    let body = wire::Error {
        error: error.into(),
        retry_after_seconds: problem.cause.retry_after_seconds(),
        challenge: matches!(problem.cause, Cause::Challenged { .. }),
        message: problem.message.to_string(),
    };
    exchange.send_json(status, &body)
}

pub fn add_headers(exchange: &mut Exchange, cause: Cause) {
    if let Some(seconds) = cause.retry_after_seconds() {
        exchange.is_refused = true;
        exchange.response.header_number("Retry-After", seconds);
    }
    exchange.is_refused |= cause == Cause::Banned;
    if cause == Cause::Unauthorized {
        exchange.response.header("WWW-Authenticate", "Bearer");
    }
}

pub fn status_and_name(cause: Cause) -> (u16, &'static str) {
    match cause {
        Cause::InvalidRequest => (400, "invalid_request"),
        Cause::InvalidUrl | Cause::OwnUrl => (400, "invalid_url"),
        Cause::InvalidCode => (400, "invalid_code"),
        Cause::Unauthorized => (401, "unauthorized"),
        Cause::Forbidden => (403, "forbidden"),
        Cause::BlockedDomain => (403, "blocked_domain"),
        Cause::Banned => (403, "banned"),
        Cause::NotFound => (404, "not_found"),
        Cause::MethodNotAllowed => (405, "method_not_allowed"),
        Cause::CodeTaken => (409, "code_taken"),
        Cause::NameTaken => (409, "name_taken"),
        Cause::InUse => (409, "in_use"),
        Cause::Changed => (409, "changed"),
        Cause::Gone => (410, "gone"),
        Cause::RateLimited { .. } | Cause::Challenged { .. } => (429, "rate_limited"),
        Cause::SuspectedAbuse { .. } => (429, "suspected_abuse"),
        Cause::Undelivered => (502, "undelivered"),
        Cause::Busy => (503, "busy"),
        Cause::StorageUnavailable => (503, "storage_unavailable"),
        Cause::StoreFull => (507, "store_full"),
    }
}
