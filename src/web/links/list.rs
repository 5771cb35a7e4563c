//! The dashboard's list of links.

use std::fmt::{self, Display, Formatter};

use askama::Template;
use askama::filters::HtmlSafe;

use crate::link::{State, Time};
use crate::shortener::{Filter, LinkView};
use crate::web::Frame;
use crate::web::abuse::Done;
use crate::web::text::{Count, Moment, clip, without_https};

/// With the rest of the page and its assets, this stays under 60 KB.
const ROWS_BYTES_MAX: usize = 24_000;
const ROW_CHARS_MAX: usize = 90;
const ROW_TAGS_MAX: usize = 3;

#[derive(Template)]
#[template(path = "links.html", config = "src/web/askama.toml")]
pub struct List {
    pub frame: Frame,
    pub rows: Rows,
    pub filter: Filter,
    /// The links that match, and how many of them are on earlier pages.
    pub total: u64,
    pub skipped: u64,
    /// The queries of the first page, of this one, and of those on either side.
    pub first_query: String,
    pub own_query: String,
    pub newer: Option<String>,
    pub older: Option<String>,
    /// This page's query, for the pages that return to it.
    pub list: Option<String>,
    pub selects_all: bool,
    pub done: Option<Done>,
}

impl List {
    fn has_filters(&self) -> bool {
        self.filter.fields().any(|(name, _)| name != "q")
    }

    /// "3 links", or "26–50 of 1,204 links".
    fn count(&self) -> String {
        let (shown, links) = (self.rows.len() as u64, Count(self.total).of("link"));
        let (first, last) = (Count(self.skipped + 1), Count(self.skipped + shown));
        match shown {
            _ if shown == self.total => links,
            1 => format!("{first} of {links}"),
            _ => format!("{first}–{last} of {links}"),
        }
    }

    fn what_is_exported(&self) -> &'static str {
        if self.filter.is_set() { "Export matches" } else { "Export all" }
    }
}

/// What the rows of a page share.
pub struct RowContext<'a> {
    pub frame: &'a Frame,
    pub list: &'a Option<String>,
    pub selects_all: bool,
    pub now: Time,
}

/// The rows of the list as markup, so that their size is known before they are sent.
pub struct Rows(Vec<String>);

impl Rows {
    /// As many of the links as keep the page light, and at least one.
    pub fn of<'v>(page: &RowContext, views: impl Iterator<Item = &'v LinkView>) -> Self {
        let (mut rows, mut bytes) = (Vec::new(), 0);
        for view in views {
            let link = &view.link;
            let created = Moment { time: link.created_at, now: page.now };
            let row =
                Row { page, view, code: link.code.as_str(), clicks: Count(link.clicks), created };
            let row = row.render().expect("a String takes any text");
            bytes += row.len();
            if !rows.is_empty() && bytes > ROWS_BYTES_MAX {
                break;
            }
            rows.push(row);
        }
        Self(rows)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn reverse(&mut self) {
        self.0.reverse();
    }
}

impl Display for Rows {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|row| out.write_str(row))
    }
}

impl HtmlSafe for Rows {}

#[derive(Template)]
#[template(path = "link_row.html", config = "src/web/askama.toml")]
struct Row<'a> {
    page: &'a RowContext<'a>,
    view: &'a LinkView,
    code: &'a str,
    clicks: Count,
    created: Moment,
}
