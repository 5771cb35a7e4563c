//! The page of the list that a person was on, which they return to after a form.

use crate::routes::exchange::{Answer, Exchange};
use crate::routes::input::Fields;
use crate::routes::pages::abuse::tell_at;
use crate::routes::pages::reply::query_of;
use crate::routes::wire::{take_cursor, take_filter};
use crate::shortener::{Cursor, Filter, Problem};
use crate::web::abuse::Done;

/// A longer one would fill the list's rows, and pass what proxies take in a header.
const CARRIED_BYTES_MAX: usize = 1000;

#[derive(Default)]
pub struct Place {
    pub filter: Filter,
    pub cursor: Option<Cursor>,
}

impl Place {
    /// From the list's own query.
    pub fn take(query: &mut Fields) -> Result<Self, Problem> {
        Ok(Self { filter: take_filter(query)?, cursor: take_cursor(query)? })
    }

    /// Other pages carry the list's query in one field of their own, `list`.
    pub fn carried_by(exchange: &Exchange) -> Result<Self, Problem> {
        let list = Fields::of_query(exchange.request)?.take("list");
        let list = list.filter(|list| list.len() <= CARRIED_BYTES_MAX).unwrap_or_default();
        let pairs: Vec<_> = form_urlencoded::parse(list.as_bytes()).collect();
        Self::take(&mut pairs.iter().map(|(name, value)| (&**name, &**value)).collect())
    }

    /// The value for `list`, if there is anything to carry.
    pub fn to_carry(&self) -> Option<String> {
        Some(self.query_at(self.cursor)).filter(|it| (1..=CARRIED_BYTES_MAX).contains(&it.len()))
    }

    /// The query of another page of the same list.
    pub fn query_at(&self, cursor: Option<Cursor>) -> String {
        let cursor = cursor.map(|cursor| cursor.to_string());
        query_of(self.fields_with(cursor.as_deref()))
    }

    /// Goes back to it, and says there what was done.
    pub fn tell(&self, exchange: &mut Exchange, done: Done) -> Answer {
        let cursor = self.cursor.map(|cursor| cursor.to_string());
        let fields: Vec<_> = self.fields_with(cursor.as_deref()).collect();
        tell_at(exchange, "/admin/links", &fields, done)
    }

    fn fields_with<'a>(
        &'a self,
        cursor: Option<&'a str>,
    ) -> impl Iterator<Item = (&'a str, &'a str)> {
        let filter = self.filter.fields().map(|(name, value)| (name as &str, value));
        filter.chain(cursor.map(|cursor| ("cursor", cursor)))
    }
}
