//! The queries that the API takes. The dashboard's list and export take the same.

use schemars::JsonSchema;

use crate::link::{LinkId, State};
use crate::routes::input::Fields;
use crate::routes::typed::FromFields;
use crate::shortener::{CURSOR_PATTERN, Cursor, Filter, Problem, Wanted};
use crate::transfer::Format;

const PAGE_LINKS_DEFAULT: usize = 50;
const PAGE_LINKS_MAX: usize = 1000;
/// 0 to 4294967295.
const ID_PATTERN: &str = "^([0-3]?[0-9]{1,9}|4([01][0-9]{8}|2([0-8][0-9]{7}|9([0-3][0-9]{6}|\
    4([0-8][0-9]{5}|9([0-5][0-9]{4}|6([0-6][0-9]{3}|7([01][0-9]{2}|2([0-8][0-9]|9[0-5])))))))))$";

#[derive(JsonSchema)]
pub struct LinkQuery {
    #[schemars(range(min = 1, max = PAGE_LINKS_MAX), extend("default" = PAGE_LINKS_DEFAULT))]
    limit: Option<usize>,
    /// A page's next_cursor or previous_cursor.
    #[schemars(with = "String", pattern(format!("{CURSOR_PATTERN}|{ID_PATTERN}")))]
    cursor: Option<Cursor>,
    /// Asks for the total, which takes a look at every link.
    count: Option<bool>,
    #[schemars(flatten, with = "FilterFields")]
    filter: Filter,
}

#[derive(JsonSchema)]
pub struct ExportQuery {
    #[schemars(with = "String", extend("enum" = [Format::Jsonl, Format::Csv].map(Format::name)))]
    pub format: Format,
    /// Asks for one piece: 0 for the first, and then each answer's Next-Cursor header while it has one.
    #[schemars(with = "String", pattern(ID_PATTERN))]
    pub cursor: Option<LinkId>,
    #[schemars(flatten, with = "FilterFields")]
    pub filter: Filter,
}

#[derive(JsonSchema)]
struct FilterFields {
    /// Words in the code, destination, title or tags, in any order and letter case; or a short URL.
    q: Option<String>,
    /// In any letter case.
    tag: Option<String>,
    owner: Option<String>,
    /// An added one, or base_url's.
    domain: Option<String>,
    #[schemars(with = "String", extend("enum" = State::ALL.map(State::name)))]
    state: Option<State>,
    flagged: Option<bool>,
}

impl FromFields for LinkQuery {
    fn take(query: &mut Fields) -> Result<Self, Problem> {
        let limit = query.take_as("limit", "a number from 1 to 1000", |text| {
            text.parse().ok().filter(|limit| (1..=PAGE_LINKS_MAX).contains(limit))
        })?;
        let count = query.take_flag("count")?;
        Ok(Self { limit, count, cursor: take_cursor(query)?, filter: take_filter(query)? })
    }
}

impl From<LinkQuery> for Wanted {
    fn from(LinkQuery { limit, cursor, count, filter }: LinkQuery) -> Self {
        let limit = limit.unwrap_or(PAGE_LINKS_DEFAULT);
        Self { filter, cursor, limit, counts: count == Some(true) }
    }
}

impl FromFields for ExportQuery {
    fn take(query: &mut Fields) -> Result<Self, Problem> {
        let format = query.take_as("format", "jsonl or csv", |text| text.parse().ok())?;
        let cursor = query.take_as("cursor", "0, or a `Next-Cursor` from this route", |text| {
            text.parse().ok().map(LinkId)
        })?;
        Ok(Self { format: format.unwrap_or_default(), cursor, filter: take_filter(query)? })
    }
}

pub fn take_filter(query: &mut Fields) -> Result<Filter, Problem> {
    let states = "active, scheduled, expired, exhausted or blocked";
    let FilterFields { q, tag, owner, domain, state, flagged } = FilterFields {
        q: query.take_filled("q"),
        tag: query.take_filled("tag"),
        owner: query.take_filled("owner"),
        domain: query.take_filled("domain"),
        state: query.take_as("state", states, State::from_name)?,
        flagged: query.take_flag("flagged")?,
    };
    Ok(Filter { search: q, tag, owner, domain, state, flagged })
}

pub fn take_cursor(query: &mut Fields) -> Result<Option<Cursor>, Problem> {
    query.take_as("cursor", "a `next_cursor` or `previous_cursor` from this route", Cursor::parse)
}
