//! The page that counts a takedown's links before it runs, and the words for what it did.

use askama::Template;

use super::{AlertRow, Done};
use crate::link::Slug;
use crate::shortener::{OwnDomains, Swept, Takedown, Taken};
use crate::web::Frame;
use crate::web::text::{Count, clip, without_https};

const LINKS_SHOWN_MAX: usize = 50;
const URL_CHARS_MAX: usize = 80;

#[derive(Clone, Copy, PartialEq)]
pub enum Deed {
    TakeDown,
    Delete,
    Restore,
}

pub enum Subject {
    Link { code: String, owner: Option<String> },
    Source(String),
    Owner(String),
    Alert(AlertRow),
    Takedown(Takedown),
}

#[derive(Template)]
#[template(path = "takedown.html", config = "src/web/askama.toml")]
pub struct Confirmation {
    frame: Frame,
    deed: Deed,
    subject: Subject,
    /// They select the links.
    fields: Vec<(&'static str, String)>,
    count: Count,
    twins: Count,
    remaining: Count,
    still_blocked: Count,
    keeps_pages_out: bool,
    is_edited_since_report: bool,
    /// The name and destination of the first few.
    links: Vec<(String, String)>,
}

impl Confirmation {
    pub fn new(
        frame: Frame,
        deed: Deed,
        subject: Subject,
        fields: Vec<(&'static str, String)>,
        taken: Taken,
        domains: &OwnDomains,
    ) -> Self {
        let links = taken.links.listed.into_iter().take(LINKS_SHOWN_MAX);
        let row = |Swept { code, domain, url }| {
            let name = domains.name_of(Slug { domain, code: &code });
            (name, clip(without_https(&url), URL_CHARS_MAX))
        };
        let links = links.map(row).collect();
        Self {
            frame,
            deed,
            subject,
            fields,
            count: taken.links.count.into(),
            twins: taken.twins.into(),
            remaining: taken.remaining.into(),
            still_blocked: taken.still_blocked.into(),
            keeps_pages_out: taken.keeps_pages_out,
            is_edited_since_report: taken.is_edited_since_report,
            links,
        }
    }

    fn verb(&self) -> &'static str {
        match self.deed {
            Deed::TakeDown => "Take down",
            Deed::Delete => "Delete",
            Deed::Restore => "Restore",
        }
    }

    /// This page's query, for a link that adds a field to it.
    fn query(&self) -> String {
        form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.fields).finish()
    }

    /// An undo with no link to restore still lets the takedown's pages in.
    fn frees_only_pages(&self) -> bool {
        matches!(&self.subject, Subject::Takedown(takedown) if takedown.can_undo)
            && self.count.0 == 0
    }
}

impl Done {
    pub fn of(deed: Deed, taken: &Taken) -> Self {
        let links = Count::from(taken.links.count).of("link");
        let mut text = match (deed, taken.links.count) {
            (Deed::Restore, _) if taken.was_undone => "That takedown was undone already.".into(),
            (Deed::Restore, _) if taken.deletes && !taken.keeps_pages_out => {
                "There is nothing to undo: the links stay deleted, and no page was kept out.".into()
            }
            (Deed::Restore, _) if taken.deletes => {
                "Those pages can be shortened again. The links stay deleted.".into()
            }
            (Deed::Restore, 0) => "There was no link to restore.".into(),
            (_, 0) => "There was no link left to take down.".into(),
            (Deed::Restore, _) => format!("Restored {links}."),
            (Deed::TakeDown, _) => format!("Took down {links}."),
            (Deed::Delete, _) => format!("Deleted {links}."),
        };
        if taken.remaining > 0 {
            text += &format!(" Left alone: {}.", Count::from(taken.remaining).of("similar link"));
        }
        match (taken.still_blocked, taken.links.count) {
            (0, _) => {}
            (_, 1) => text += " It is still blocked, by its destination.",
            (blocked, _) => {
                text += &format!(
                    " Still blocked by their destination: {}.",
                    Count::from(blocked).of("link")
                )
            }
        }
        let undo = taken.id.filter(|_| deed == Deed::TakeDown);
        Self { text, undo, is_partial: taken.remaining + taken.still_blocked > 0 }
    }
}
