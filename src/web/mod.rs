//! What the pages show, and how: view types, their templates and the assets.
//!
//! Templates escape every value. Only the types that implement `HtmlSafe` write markup.

pub mod abuse;
pub mod assets;
mod chart;
pub mod domains;
pub mod go;
pub mod keys;
pub mod link_form;
pub mod links;
pub mod overview;
mod rules;
pub mod statistics;
mod text;
pub mod visitor;

use std::borrow::Cow;
use std::sync::Arc;

use askama::Template;

pub use text::Sentence;

use crate::shortener::{KeyDomains, OwnDomains, Role};

/// What surrounds every page.
pub struct Frame {
    /// Empty, or the path that every page is under, with no slash at its end.
    pub base: String,
    /// The instance's host, which stands in for its name.
    pub site: String,
    /// An added domain may have nothing at its root.
    pub has_front_page: bool,
    pub viewer: Option<Viewer>,
    /// Tells a second press of a button from the same form on a later page.
    pub once: String,
    /// A `mailto:` URL, or that of a page.
    pub contact: Option<String>,
    pub terms_url: Option<String>,
}

/// Whoever is signed in.
pub struct Viewer {
    pub name: String,
    pub role: Role,
    pub domains: Arc<OwnDomains>,
    pub key_domains: KeyDomains,
    /// Whoever a proxy signs in, it also signs out.
    pub can_sign_out: bool,
    /// Reports and alerts.
    pub open_cases: usize,
}

impl Frame {
    /// The hosts that the viewer can choose from, `base_url`'s first. None if there is no choice.
    fn hosts(&self) -> Option<Vec<&str>> {
        let Viewer { domains, key_domains, .. } = self.viewer.as_ref()?;
        let added = domains.added().iter().map(|domain| (Some(domain.id), domain.host.as_str()));
        let all = [(None, domains.base_host())].into_iter().chain(added);
        let own = all.filter(|(id, _)| key_domains.include(*id)).map(|(_, host)| host);
        Some(own.collect::<Vec<_>>()).filter(|hosts| hosts.len() > 1)
    }

    fn is_base_host(&self, host: &str) -> bool {
        self.viewer.as_ref().is_some_and(|viewer| viewer.domains.base_host() == host)
    }

    fn is_admin(&self) -> bool {
        self.viewer.as_ref().is_some_and(|viewer| viewer.role == Role::Admin)
    }

    fn may_write(&self) -> bool {
        self.viewer.as_ref().is_some_and(|viewer| viewer.role.may_write())
    }

    fn shows_owners(&self) -> bool {
        self.viewer.as_ref().is_some_and(|viewer| viewer.role.reads_every_link())
    }
}

#[derive(Template)]
#[template(path = "sign_in.html", config = "src/web/askama.toml")]
pub struct SignIn<'r> {
    pub frame: Frame,
    /// Where to go afterwards.
    pub next: String,
    pub held: Option<HeldForm<'r>>,
    /// The viewer is on the server, which has no key yet.
    pub is_first_try: bool,
    pub error: Option<Sentence>,
}

/// A form that was sent after its session had ended.
pub struct HeldForm<'r> {
    pub action: String,
    pub fields: Vec<(Cow<'r, str>, Cow<'r, str>)>,
    pub may_go_without_key: bool,
    /// It had one for a link, which no page repeats.
    pub lacks_password: bool,
}

/// One page of a list that is short enough to count.
pub struct Paged<T> {
    items: Vec<T>,
    total: usize,
    /// How many items come before the previous page, this one and the next.
    previous: Option<usize>,
    skipped: usize,
    next: Option<usize>,
}

impl<T> Paged<T> {
    pub fn of(all: impl ExactSizeIterator<Item = T>, skip: usize, size: usize) -> Self {
        let total = all.len();
        Self::new(all, total, skip, size)
    }

    /// Up to `size` items after the first `skip`, or the last page if the list has shrunk.
    pub fn new(all: impl Iterator<Item = T>, total: usize, skip: usize, size: usize) -> Self {
        let skipped = skip.min(total.saturating_sub(1) / size * size);
        Self {
            items: all.skip(skipped).take(size).collect(),
            total,
            previous: (skipped > 0).then(|| skipped.saturating_sub(size)),
            skipped,
            next: Some(skipped + size).filter(|next| *next < total),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_past_the_end_of_a_list_is_its_last() {
        let page = |total, skip| {
            let page = Paged::new(0..total, total, skip, 2);
            (page.previous, page.items, page.next)
        };
        assert_eq!(page(5, 0), (None, vec![0, 1], Some(2)));
        assert_eq!(page(4, 2), (Some(0), vec![2, 3], None));
        assert_eq!(page(5, usize::MAX), (Some(2), vec![4], None));
        assert_eq!(page(0, 9), (None, vec![], None));
    }
}
