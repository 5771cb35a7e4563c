//! The queries that the API takes. The dashboard's list and export take the same.

use schemars::JsonSchema;

use crate::link::{LinkId, State};
use crate::routes::input::Fields;
use crate::routes::typed::FromFields;
use crate::shortener::{Filter, Problem};
use crate::transfer::Format;

pub const PAGE_LINKS_DEFAULT: usize = 50;
const PAGE_LINKS_MAX: usize = 1000;
/// 0 to 4294967295.
const CURSOR_PATTERN: &str = "^([0-3]?[0-9]{1,9}|4([01][0-9]{8}|2([0-8][0-9]{7}|9([0-3][0-9]{6}|\
    4([0-8][0-9]{5}|9([0-5][0-9]{4}|6([0-6][0-9]{3}|7([01][0-9]{2}|2([0-8][0-9]|9[0-5])))))))))$";

#[derive(JsonSchema)]
pub struct LinkQuery {
    #[schemars(range(min = 1, max = PAGE_LINKS_MAX), extend("default" = PAGE_LINKS_DEFAULT))]
    pub limit: Option<usize>,
    /// The last page's next_cursor.
    #[schemars(with = "String", pattern(CURSOR_PATTERN))]
    pub cursor: Option<LinkId>,
    /// Text in the code, destination, title or a tag, in any letter case.
    q: Option<String>,
    tag: Option<String>,
    owner: Option<String>,
    #[schemars(with = "String", extend("enum" = State::ALL.map(State::name)))]
    state: Option<State>,
    flagged: Option<bool>,
}

impl LinkQuery {
    /// For a page, which has a length of its own.
    pub fn take_all_but_limit(query: &mut Fields) -> Result<Self, Problem> {
        let states = "active, expired, exhausted or blocked";
        Ok(Self {
            limit: None,
            q: query.take_filled("q"),
            tag: query.take_filled("tag"),
            owner: query.take_filled("owner"),
            state: query.take_as("state", states, State::from_name)?,
            flagged: query.take_flag("flagged")?,
            cursor: query.take_as("cursor", "a `next_cursor` from this route", link_id)?,
        })
    }
}

impl FromFields for LinkQuery {
    fn take(query: &mut Fields) -> Result<Self, Problem> {
        let limit = query.take_as("limit", "a number from 1 to 1000", |text| {
            text.parse().ok().filter(|limit| (1..=PAGE_LINKS_MAX).contains(limit))
        })?;
        Ok(Self { limit, ..Self::take_all_but_limit(query)? })
    }
}

impl From<LinkQuery> for Filter {
    fn from(query: LinkQuery) -> Self {
        let LinkQuery { q, tag, owner, state, flagged, limit: _, cursor: _ } = query;
        Self { search: q, tag, owner, state, flagged }
    }
}

#[derive(JsonSchema)]
pub struct ExportQuery {
    #[schemars(with = "String", extend("enum" = [Format::Jsonl, Format::Csv].map(Format::name)))]
    pub format: Format,
    /// Asks for one piece: 0 for the first, and then each answer's Next-Cursor header while it has one.
    #[schemars(with = "String", pattern(CURSOR_PATTERN))]
    pub cursor: Option<LinkId>,
}

impl FromFields for ExportQuery {
    fn take(query: &mut Fields) -> Result<Self, Problem> {
        let format = query.take_as("format", "jsonl or csv", |text| text.parse().ok())?;
        let cursor = query.take_as("cursor", "0, or a `Next-Cursor` from this route", link_id)?;
        Ok(Self { format: format.unwrap_or_default(), cursor })
    }
}

fn link_id(text: &str) -> Option<LinkId> {
    text.parse().ok().map(LinkId)
}
