//! `/admin`, which its script fetches again as `/admin/live`.

use super::reply::{self, frame, see_other};
use crate::routes::exchange::{Answer, Exchange};
use crate::routes::input::Fields;
use crate::shortener::Window;
use crate::web::abuse::{AlertRow, Notices, ReportRow};
use crate::web::overview::{Overview, WINDOWS};

const CASES_SHOWN_MAX: usize = 3;

/// A watching admin is not a busy client.
pub fn poll(exchange: &mut Exchange) -> Answer {
    exchange.is_counted = false;
    show(exchange)
}

pub fn show(exchange: &mut Exchange) -> Answer {
    if !exchange.caller.is_admin() {
        return see_other(exchange, "/admin/links", &[]);
    }
    let window =
        Fields::of_query(exchange.request)?.take_as("window", "5m, 1h or 24h", |name| {
            WINDOWS.into_iter().find(|named| named.1 == name).map(|named| named.0)
        })?;
    let window = window.unwrap_or(Window::FiveMinutes);
    let (shortener, now) = (exchange.shortener, exchange.time());
    let alerts = shortener.alerts().into_iter().filter(|alert| !alert.is_dismissed);
    let page = Overview {
        frame: frame(exchange),
        now,
        reports: shortener
            .reports()
            .take(CASES_SHOWN_MAX)
            .map(|report| ReportRow::new(report, now))
            .collect(),
        alerts: alerts.take(CASES_SHOWN_MAX).map(|alert| AlertRow::new(alert, now)).collect(),
        status: shortener.status(),
        access: shortener.settings().access(),
        window,
        activity: shortener.activity(window),
        clients: shortener.top_clients(),
        networks: shortener.top_networks(),
        notices: Notices::of(exchange.entrance.notice_status(), now),
        certificates: exchange.entrance.certificate_status(),
        untrusted_proxy: exchange.entrance.untrusted_proxy(exchange.request),
    };
    reply::page(exchange, &page)
}
