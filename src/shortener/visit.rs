//! Following a link.

use smallvec::SmallVec;

use super::links::footprint;
use super::{Cause, LinkView, Problem, Shortener};
use crate::clicks::Visit;
use crate::config::WarningPage;
use crate::link::{Code, LinkId, Slug, State, Time};
use crate::lock::lock;
use crate::store::table::{Entry, Table};

/// A destination up to this long is copied out without allocating.
const INLINE_BYTES_MAX: usize = 2048;
/// No link made without a key is this long.
const LONG_LINK_BYTES: usize = 3 * 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Visitor {
    Person,
    /// Counted apart.
    Bot,
    /// Only asks about the link, and is not counted.
    Probe,
}

/// What a request for a link says of itself.
#[derive(Clone, Copy)]
pub struct Approach<'r> {
    visitor: Visitor,
    referer: Option<&'r [u8]>,
    warning_page: WarningPage,
}

impl Visitor {
    /// `warning_page` is off for one who has read the warning, and goes on.
    pub fn coming_from(self, referer: Option<&[u8]>, warning_page: WarningPage) -> Approach<'_> {
        Approach { visitor: self, referer, warning_page }
    }
}

/// A destination to send a visitor to.
#[derive(Default)]
pub struct Redirect {
    destination: SmallVec<[u8; INLINE_BYTES_MAX]>,
    pub forward_query: bool,
    pub expires_at: Option<Time>,
    /// It has `max_clicks`, so no cache may repeat it.
    pub counted: bool,
}

pub enum Outcome {
    Redirect,
    /// A `max_clicks` link is only spent on a person.
    NeedsPerson,
    /// Nothing was counted.
    NeedsWarning,
    Inactive(State),
    Missing,
}

impl Redirect {
    pub fn destination(&self) -> &[u8] {
        &self.destination
    }

    fn lead_to(&mut self, destination: &str) {
        self.destination.extend_from_slice(destination.as_bytes());
    }
}

impl Shortener {
    /// Counts the visit and fills in `redirect`. Only a `max_clicks` link yields: in
    /// `before_writing`, and then for the disk.
    pub fn visit(
        &self,
        slug: Slug,
        approach: Approach,
        now: Time,
        redirect: &mut Redirect,
        before_writing: impl FnOnce() -> Result<(), Problem>,
    ) -> Result<Outcome, Problem> {
        self.store.note_visitor();
        let Approach { visitor, referer, .. } = approach;
        let id = match self.resolve(slug, approach, now, redirect) {
            Ok(id) => id,
            Err(outcome) => return Ok(outcome),
        };
        let spends = redirect.counted && visitor == Visitor::Person;
        if spends {
            before_writing()?;
            if !self.store.spend_click(id)? {
                return Ok(Outcome::Inactive(State::Exhausted));
            }
            // Read only now, so that a crowd waiting for the disk holds no long destinations.
            let table = self.store.table();
            let Some(entry) = table.get(id) else { return Ok(Outcome::Missing) };
            redirect.lead_to(entry.destination(&mut lock(&self.scratch)));
        }
        if visitor != Visitor::Probe {
            self.history.record(id, Visit { bot: visitor == Visitor::Bot, referer }, now);
        }
        if redirect.counted && !spends {
            return Ok(Outcome::NeedsPerson);
        }
        self.counters.redirects.add_one();
        Ok(Outcome::Redirect)
    }

    /// The link that a visit to `name` would find, whoever owns it. It is no click.
    pub fn preview(&self, name: &str) -> Result<LinkView, Problem> {
        let link = self.visited(&self.store.table(), name).map(|entry| entry.to_link());
        Ok(self.view(link.ok_or_else(Problem::no_such_link)?, self.now()))
    }

    /// Whether the link that `name` would find has the warning page before it.
    pub fn is_warned_of(&self, name: &str) -> bool {
        let warning_page = self.settings().abuse.warning_page;
        self.visited(&self.store.table(), name)
            .is_some_and(|entry| needs_warning(&entry, warning_page))
    }

    /// Whether `name` would find a link that does nothing with a visitor's query.
    pub fn ignores_query(&self, name: &str) -> bool {
        self.visited(&self.store.table(), name).is_some_and(|entry| !entry.forward_query())
    }

    /// Whether the link that `name` would find is too long for every connection to hold a copy.
    pub fn is_long(&self, name: &str) -> bool {
        let link = self.visited(&self.store.table(), name).map(|entry| entry.to_link());
        link.is_some_and(|link| footprint(&link) > LONG_LINK_BYTES)
    }

    fn visited<'t>(&self, table: &'t Table, name: &str) -> Option<Entry<'t>> {
        let (domain, code) = self.domains().locate(name);
        find_forgivingly(table, Slug { domain, code: &code })
    }

    /// All that is done under the table's lock.
    fn resolve(
        &self,
        slug: Slug,
        Approach { visitor, warning_page, .. }: Approach,
        now: Time,
        redirect: &mut Redirect,
    ) -> Result<LinkId, Outcome> {
        let mut table = self.store.table();
        let entry = find_forgivingly(&table, slug).ok_or(Outcome::Missing)?;
        let mut scratch = lock(&self.scratch);
        let destination = entry.destination(&mut scratch);
        match self.state_with_blocks(entry.state(now), destination) {
            State::Active => {}
            state => return Err(Outcome::Inactive(state)),
        }
        if needs_warning(&entry, warning_page) {
            return Err(Outcome::NeedsWarning);
        }
        redirect.forward_query = entry.forward_query();
        // No cache may answer for it, or the click that keeps it alive would not be seen.
        let is_unproven = visitor != Visitor::Person && entry.awaits_first_click();
        redirect.expires_at = if is_unproven { Some(now) } else { entry.expires_at() };
        redirect.counted = entry.max_clicks().is_some();
        if !redirect.counted {
            redirect.lead_to(destination);
        }
        let (id, place) = (entry.id(), entry.place());
        if visitor == Visitor::Person && !redirect.counted {
            table.add_click(place);
        }
        Ok(id)
    }
}

impl Problem {
    pub fn gone(state: State) -> Self {
        Cause::Gone.because(match state {
            State::Expired => "this link has expired; ask its sender for a new one",
            State::Exhausted => "this link has been used up; ask its sender for a new one",
            State::Blocked | State::Active => "this link has been blocked by the site's operator",
        })
    }
}

fn needs_warning(entry: &Entry<'_>, warning_page: WarningPage) -> bool {
    match warning_page {
        WarningPage::Off => false,
        WarningPage::Flagged => entry.alert().is_some(),
        WarningPage::Anonymous => entry.alert().is_some() || is_a_strangers(entry),
    }
}

/// The operator's own links have no owner either. Where no mark tells them apart, their shape
/// does: only a key or a command makes a link bare, or sets more than its expiry.
fn is_a_strangers(entry: &Entry<'_>) -> bool {
    let has_extras = || {
        entry.custom_code()
            || entry.bare()
            || entry.forward_query()
            || entry.max_clicks().is_some()
            || entry.labels().skip(1).any(|label| !label.is_empty())
    };
    entry.owner().is_none() && (entry.source().is_some() || entry.is_keyless() || !has_extras())
}

pub(super) fn find_forgivingly<'t>(table: &'t Table, slug: Slug) -> Option<Entry<'t>> {
    table.find(slug).or_else(|| {
        let code = Code::composed(Code::without_trailing(slug.code))?;
        let slug = Slug { code: code.as_str(), ..slug };
        table.find(slug).or_else(|| table.find_folded(slug)).or_else(|| table.find_only_alike(slug))
    })
}
