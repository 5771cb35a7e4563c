//! The pages that ask before selected links are tagged or deleted, and the words for the outcome.

use askama::Template;

use crate::link::{LinkId, TAGS_MAX};
use crate::shortener::{Handled, LinkView, Tagging};
use crate::web::Frame;
use crate::web::abuse::Done;
use crate::web::text::{Count, Sentence, clip, without_https};

const SHOWN_CHARS_MAX: usize = 60;

#[derive(Template)]
#[template(path = "links_delete.html", config = "src/web/askama.toml")]
pub struct DeleteSelected {
    pub frame: Frame,
    pub selected: Selected,
}

#[derive(Template)]
#[template(path = "links_tag.html", config = "src/web/askama.toml")]
pub struct TagSelected {
    pub frame: Frame,
    pub selected: Selected,
    /// As they were typed.
    pub tags: String,
    pub error: Option<Sentence>,
}

#[derive(Default)]
pub struct Selected {
    links: Vec<SelectedLink>,
    clicks: u64,
    /// How many more were selected.
    pub gone: usize,
    /// The query of the list to return to.
    list: String,
}

struct SelectedLink {
    id: LinkId,
    code: String,
    destination: String,
}

impl Selected {
    pub fn new(links: impl Iterator<Item = Option<LinkView>>, list: Option<String>) -> Self {
        let mut selected = Self { list: list.unwrap_or_default(), ..Self::default() };
        for link in links {
            let Some(view) = link else {
                selected.gone += 1;
                continue;
            };
            let link = &view.link;
            selected.clicks = selected.clicks.saturating_add(link.clicks);
            selected.links.push(SelectedLink {
                id: link.id,
                code: view.name().into(),
                destination: clip(without_https(link.destination.as_str()), SHOWN_CHARS_MAX),
            });
        }
        selected
    }

    pub fn is_empty(&self) -> bool {
        self.links.is_empty()
    }

    fn clicks(&self) -> String {
        Count(self.clicks).of("click")
    }

    fn count(&self) -> String {
        links(self.links.len())
    }
}

pub fn deleted(handled: &Handled) -> Done {
    let text = match handled.changed {
        0 => "No link was deleted.".into(),
        changed => format!("Deleted {}.", links(changed)),
    };
    with_what_was_left(text, handled)
}

pub fn tagged(handled: &Handled, tagging: &Tagging) -> Done {
    let (Tagging::Add(tags) | Tagging::Remove(tags)) = tagging;
    let tags = clip(&tags.iter().collect::<Vec<_>>().join(", "), SHOWN_CHARS_MAX);
    let mut text = match (handled.changed, tagging) {
        (0, _) => "No link was changed.".into(),
        (changed, Tagging::Add(_)) => format!("Tagged {} with “{tags}”.", links(changed)),
        (changed, Tagging::Remove(_)) => format!("Removed “{tags}” from {}.", links(changed)),
    };
    text += &match (handled.unchanged, tagging) {
        (0, _) => String::new(),
        (count, Tagging::Add(_)) => format!(" {} already had “{tags}”.", links(count)),
        (count, Tagging::Remove(_)) => format!(" {} didn’t have “{tags}”.", links(count)),
    };
    with_what_was_left(text, handled)
}

fn with_what_was_left(mut text: String, handled: &Handled) -> Done {
    let Handled { gone, moved, blocked, full, stopped, changed: _, unchanged: _ } = handled;
    let too_many = format!("a link has at most {TAGS_MAX} tags");
    let mut reasons = vec![
        (*moved, "the code has changed, or passed to another link"),
        (*blocked, "only an admin can change or delete a blocked link"),
        (*full, &too_many),
    ];
    reasons.extend(stopped.as_ref().map(|(problem, left)| (*left, &*problem.message)));
    reasons.retain(|(count, _)| *count > 0);
    if *gone > 0 {
        text += &format!(" {} had gone already.", links(*gone));
    }
    for (count, reason) in &reasons {
        text += &format!(" Left {} alone: {reason}.", links(*count));
    }
    if reasons.is_empty() && *gone == 0 { text.into() } else { Done::partly(text) }
}

fn links(count: usize) -> String {
    Count::from(count).of("link")
}
