//! `/admin/stats`, and the same on a link's page.

use super::reply::{self, frame};
use crate::clicks::Day;
use crate::routes::exchange::{Answer, Exchange};
use crate::routes::input::Fields;
use crate::routes::typed::FromFields;
use crate::routes::wire::StatisticsQuery;
use crate::shortener::{Inquiry, Period, Problem, Subject, WantedLists};
use crate::web::statistics::{Page, Panel, Span};

const ROWS: usize = 10;
const MISSING_CODES_MAX: usize = 10;

pub fn show(exchange: &mut Exchange) -> Answer {
    let mut fields = Fields::of_query(exchange.request)?;
    let query = StatisticsQuery::take(&mut fields)?;
    let (filter, span) = (query.filter().shortened(), span_in(exchange)?);
    drop((fields, query));
    let place = filter.fields().map(|(name, value)| (name, value.to_owned())).collect();
    let subject = Subject::Links(filter.clone());
    let panel = panel(exchange, subject, span, "/admin/stats", place)?;
    let shows_missing = exchange.caller.is_admin() && !filter.is_set();
    let missing = shows_missing.then(|| exchange.shortener.missing_codes(MISSING_CODES_MAX));
    let page =
        Box::new(Page { frame: frame(exchange), filter, panel, missing, now: exchange.time() });
    reply::page(exchange, &*page)
}

/// The days that a page's query asks for.
pub fn span_in(exchange: &Exchange) -> Result<Span, Problem> {
    let mut fields = Fields::of_query(exchange.request)?;
    let today = Day::of(exchange.time());
    let preset = |name: &str| Span::preset(name, today);
    if let Some(span) = fields.take_as("period", "today, 7d, 30d, 90d, 12m or all", preset)? {
        return Ok(span);
    }
    let mut query = StatisticsQuery::take(&mut fields)?;
    if query.from.is_none() && query.to.is_none() {
        return Ok(Span::preset("30d", today).expect("it is one"));
    }
    // Two pickers are easily filled in the wrong order.
    if query.to.is_some() && query.from > query.to {
        (query.from, query.to) = (query.to, query.from);
    }
    let [from, to] = query.days(exchange.time())?;
    Ok(Span { from, to, preset: None })
}

/// `place` is the query that leads back to the page at `path`. It leaves a turn. Yields.
pub fn panel(
    exchange: &mut Exchange,
    subject: Subject,
    span: Span,
    path: &'static str,
    place: Vec<(&'static str, String)>,
) -> Result<Box<Panel>, Problem> {
    let lists = match subject {
        Subject::Links(_) => WantedLists::ReferrersLinksAndTags,
        _ => WantedLists::Referrers,
    };
    let period = Period { compared_from: span.compared_from(), from: span.from, to: span.to };
    let report = exchange.inquire(&Inquiry { subject, period, lists, limit: ROWS })?;
    let settings = exchange.settings;
    let has_countries = settings.country_header.is_some() || settings.country_database.is_some();
    let base = exchange.base_path().into();
    Ok(Box::new(Panel::new(report, span, (base, path, place), has_countries)))
}
