//! Proof that a page's address came from the form that it reports on.
//!
//! After a form, the next page says what was done, and learns that from its query. Anyone can write
//! a query, so it ends in a signature of the whole address, which lasts a short while.

use percent_encoding::percent_decode_str;

use super::reply::{query_of, see_other};
use crate::routes::exchange::{Answer, Exchange};
use crate::routes::input::Fields;
use crate::shortener::Problem;

const FIELD: &str = "receipt";

/// Like `see_other`, for a page that is to say what was just done.
pub fn see_done(exchange: &mut Exchange, path: &str, query: &[(&str, &str)]) -> Answer {
    let whole_path = format!("{}{path}", exchange.base_path());
    let claim = claim(&whole_path, &query_of(query.iter().copied()));
    let receipt = exchange.shortener.issue_receipt(&claim);
    see_other(exchange, path, &[query, &[(FIELD, &receipt)]].concat())
}

/// The request's query if `see_done` wrote it a moment ago, and otherwise no fields.
pub fn done<'r>(exchange: &Exchange<'r, '_>) -> Result<Fields<'r>, Problem> {
    let request = exchange.request;
    let is_genuine = split(exchange).is_some_and(|(query, receipt)| {
        exchange.shortener.honours_receipt(&claim(request.path(), query), receipt)
    });
    if is_genuine { Fields::of_query(request) } else { Ok(Fields::default()) }
}

/// The query before the receipt, and the receipt.
fn split<'r>(exchange: &Exchange<'r, '_>) -> Option<(&'r str, &'r str)> {
    let (query, last) = exchange.request.query()?.rsplit_once('&')?;
    Some((query, last.strip_prefix(FIELD)?.strip_prefix('=')?))
}

/// Browsers and proxies respell a path's escapes, but leave a query as it is.
fn claim(path: &str, query: &str) -> Vec<u8> {
    query.bytes().chain(*b"#").chain(percent_decode_str(path)).collect()
}
