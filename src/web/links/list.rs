//! The dashboard's list of links.

use std::fmt::{self, Display, Formatter};

use askama::Template;
use askama::filters::HtmlSafe;

use crate::link::{LinkId, State, Time};
use crate::shortener::{Filter, LinkView, Page};
use crate::web::Frame;
use crate::web::abuse::Done;
use crate::web::text::{Count, Moment, clip, without_https};

/// With the rest of the page and its assets, this stays under 60 KB.
const ROWS_BYTES_MAX: usize = 26_000;
const ROW_CHARS_MAX: usize = 90;
const ROW_TAGS_MAX: usize = 3;

#[derive(Template)]
#[template(path = "links.html", config = "src/web/askama.toml")]
pub struct List {
    pub frame: Frame,
    pub rows: Rows,
    pub filter: Filter,
    /// The queries of the first page, unless this is it, and of the next.
    pub newest: Option<String>,
    pub older: Option<String>,
    pub done: Option<Done>,
}

impl List {
    fn has_filters(&self) -> bool {
        let Filter { search: _, tag, owner, state, flagged } = &self.filter;
        tag.is_some() || owner.is_some() || state.is_some() || flagged.is_some()
    }
}

/// The rows of the list as markup, so that their size is known before they are sent.
pub struct Rows(String);

impl Rows {
    /// As many of the links as keep the page light, and the link that the next page starts with.
    pub fn of(frame: &Frame, page: Page, now: Time) -> (Self, Option<LinkId>) {
        let mut rows = String::new();
        for view in &page.links {
            let (link, start) = (&view.link, rows.len());
            let (clicks, created) = (Count(link.clicks), Moment { time: link.created_at, now });
            let row = Row { frame, view, code: link.code.as_str(), clicks, created };
            row.render_into(&mut rows).expect("a String takes any text");
            if start > 0 && rows.len() > ROWS_BYTES_MAX {
                rows.truncate(start);
                return (Self(rows), Some(link.id));
            }
        }
        (Self(rows), page.next)
    }

    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Display for Rows {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl HtmlSafe for Rows {}

#[derive(Template)]
#[template(path = "link_row.html", config = "src/web/askama.toml")]
struct Row<'a> {
    frame: &'a Frame,
    view: &'a LinkView,
    code: &'a str,
    clicks: Count,
    created: Moment,
}
