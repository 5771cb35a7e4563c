//! Following a link.

use smallvec::SmallVec;

use super::links::footprint;
use super::{Cause, LinkView, Problem, Shortener};
use crate::clicks::Trace;
use crate::config::WarningPage;
use crate::link::{Code, ForwardedPath, LinkId, NeedsCountry, Slug, State, Time, Traits};
use crate::lock::lock;
use crate::store::table::{Entry, Steering, Table};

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
    pub visitor: Visitor,
    /// What history is to keep of the visit.
    pub trace: &'r Trace,
    /// Off for one who has read the warning, and goes on.
    pub warning_page: WarningPage,
    /// What follows the code of a link with `forward_path`.
    pub path: &'r str,
    /// The link whose password the visitor has given.
    pub unlocked: Option<LinkId>,
    /// Asked only for a link with rules.
    pub traits: &'r dyn Fn() -> Traits<'r>,
}

/// A destination to send a visitor to.
#[derive(Default)]
pub struct Redirect {
    destination: SmallVec<[u8; INLINE_BYTES_MAX]>,
    pub forward_query: bool,
    pub expires_at: Option<Time>,
    /// It has `max_clicks`, so no cache may repeat it.
    pub counted: bool,
    /// It has rules, so another visitor may be sent elsewhere.
    pub personal: bool,
}

pub enum Outcome {
    Redirect,
    /// A `max_clicks` link is only spent on a person.
    NeedsPerson,
    /// Nothing was counted, for this or any below.
    NeedsWarning,
    NeedsPassword,
    NeedsCountry,
    Refused(Problem),
    Inactive(State),
    Missing,
}

impl Redirect {
    pub fn destination(&self) -> &[u8] {
        &self.destination
    }

    fn url(&self) -> &str {
        str::from_utf8(&self.destination).expect("it is ASCII")
    }

    fn lead_to(&mut self, destination: &str) {
        self.destination.extend_from_slice(destination.as_bytes());
    }
}

impl Shortener {
    /// Finding a link misses the cache twice in a row. `admit` hides the first miss, and what the
    /// caller does before its `visit` the second.
    #[inline]
    pub fn prefetch_during(
        &self,
        slug: Slug,
        admit: impl FnOnce() -> Result<(), Problem>,
    ) -> Result<(), Problem> {
        let prefetched = self.store.table().prefetch_index(slug);
        admit()?;
        self.store.table().prefetch_record(prefetched);
        Ok(())
    }

    /// Counts the visit and fills in `redirect`. Only a `max_clicks` link yields: in
    /// `before_writing`, and then for the disk.
    pub fn visit(
        &self,
        slug: Slug,
        approach: &Approach,
        now: Time,
        redirect: &mut Redirect,
        before_writing: impl FnOnce() -> Result<(), Problem>,
    ) -> Result<Outcome, Problem> {
        self.store.note_visitor();
        let Approach { visitor, trace, .. } = *approach;
        let id = match self.resolve(slug, approach, now, redirect) {
            Ok(id) => id,
            Err(outcome) => return Ok(outcome),
        };
        let spends = redirect.counted && visitor == Visitor::Person;
        if spends {
            before_writing()?;
            if !self.store.spend_click(id, Some(trace.clone()))? {
                return Ok(Outcome::Inactive(State::Exhausted));
            }
            // Read only now, so that a crowd waiting for the disk holds no long destinations.
            let table = self.store.table();
            let Some(entry) = table.get(id) else { return Ok(Outcome::Missing) };
            let mut scratch = lock(&self.scratch);
            let destination = entry.destination(&mut scratch);
            if let Err(outcome) = self.steer(destination, entry.steering(), approach, redirect) {
                return Ok(outcome);
            }
        }
        if visitor == Visitor::Bot {
            self.history.record(id, 0, trace);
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
        let view = link.map(|link| self.view(link, self.now()));
        view.filter(|view| view.state != State::Scheduled).ok_or_else(Problem::no_such_link)
    }

    /// No code that forwards paths has more segments.
    pub fn forwarding_segments_max(&self) -> usize {
        self.store.table().forwarding_segments_max()
    }

    /// None if a visit would find no link.
    pub fn forwards_path(&self, slug: Slug) -> Option<bool> {
        find_forgivingly(&self.store.table(), slug).map(|entry| entry.steering().forward_path)
    }

    /// Whether the link that `name` would find has the warning page before it.
    pub fn is_warned_of(&self, name: &str) -> bool {
        let warning_page = self.settings().abuse.warning_page;
        self.visited(&self.store.table(), name)
            .is_some_and(|entry| needs_warning(&entry, warning_page))
    }

    /// Whether `name` would find a link that has started, and does nothing with a visitor's query.
    pub fn ignores_query(&self, name: &str) -> bool {
        let now = self.now();
        self.visited(&self.store.table(), name).is_some_and(|entry| {
            entry.state(now) != State::Scheduled
                && !entry.forward_query()
                && !entry.steering().rules.ask_for_query()
        })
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
        approach: &Approach,
        now: Time,
        redirect: &mut Redirect,
    ) -> Result<LinkId, Outcome> {
        let Approach { visitor, warning_page, unlocked, .. } = *approach;
        let mut table = self.store.table();
        let entry = find_forgivingly(&table, slug).ok_or(Outcome::Missing)?;
        let mut scratch = lock(&self.scratch);
        let destination = entry.destination(&mut scratch);
        let steering = entry.steering();
        redirect.personal = !steering.rules.is_empty();
        let is_blocked = match redirect.personal {
            true => {
                self.is_any_blocked(entry.id(), steering.rules.clone().urls().chain([destination]))
            }
            false => self.is_blocked(destination),
        };
        match if is_blocked { State::Blocked } else { entry.state(now) } {
            State::Active => {}
            State::Scheduled => return Err(Outcome::Missing),
            state => return Err(Outcome::Inactive(state)),
        }
        if needs_warning(&entry, warning_page) {
            return Err(Outcome::NeedsWarning);
        }
        if steering.has_password && unlocked != Some(entry.id()) {
            return Err(Outcome::NeedsPassword);
        }
        redirect.forward_query = entry.forward_query();
        // No cache may answer for it, or the click that keeps it alive would not be seen.
        let is_unproven = visitor != Visitor::Person && entry.awaits_first_click();
        redirect.expires_at = if is_unproven { Some(now) } else { entry.expires_at() };
        redirect.counted = entry.max_clicks().is_some();
        self.steer(destination, steering, approach, redirect)?;
        let (id, mut place, mut clicks) = (entry.id(), entry.place(), entry.clicks());
        if !approach.path.is_empty() {
            // The path makes a page that no check has seen. This one takes the lock itself.
            drop((scratch, table));
            if self.is_taken_down(redirect.url()) {
                return Err(Outcome::Inactive(State::Blocked));
            }
            table = self.store.table();
            let entry = table.get(id).ok_or(Outcome::Missing)?;
            (place, clicks) = (entry.place(), entry.clicks());
        }
        if redirect.counted {
            redirect.destination = SmallVec::new();
        }
        if visitor == Visitor::Person && !redirect.counted {
            table.add_click(place);
            // Under the lock, so that no total is saved before its click can be.
            self.history.record(id, clicks.saturating_add(1), approach.trace);
        }
        Ok(id)
    }

    /// Puts in `redirect` where this visitor goes.
    #[inline]
    fn steer(
        &self,
        destination: &str,
        Steering { rules, .. }: Steering,
        approach: &Approach,
        redirect: &mut Redirect,
    ) -> Result<(), Outcome> {
        if rules.is_empty() && approach.path.is_empty() {
            redirect.lead_to(destination);
            return Ok(());
        }
        let chosen = match rules.is_empty() {
            true => None,
            false => {
                rules.choose(&(approach.traits)()).map_err(|NeedsCountry| Outcome::NeedsCountry)?
            }
        };
        ForwardedPath::parse(approach.path)
            .and_then(|path| {
                path.join(chosen.unwrap_or(destination), |piece| redirect.lead_to(piece))
            })
            .map_err(|error| Outcome::Refused(error.into()))?;
        match self.is_blocked(redirect.url()) {
            true => Err(Outcome::Inactive(State::Blocked)),
            false => Ok(()),
        }
    }
}

impl Problem {
    pub fn gone(state: State) -> Self {
        Cause::Gone.because(match state {
            State::Expired => "this link has expired; ask its sender for a new one",
            State::Exhausted => "this link has been used up; ask its sender for a new one",
            State::Blocked | State::Active | State::Scheduled => {
                "this link has been blocked by the site's operator"
            }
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
            || entry.is_advanced()
            || entry.has_labels()
    };
    entry.owner().is_none() && (entry.source().is_some() || entry.is_keyless() || !has_extras())
}

pub(super) fn find_forgivingly<'t>(table: &'t Table, slug: Slug) -> Option<Entry<'t>> {
    table.find(slug).or_else(|| {
        Code::readings(slug.code).find_map(|text| {
            let code = Code::composed(text)?;
            let slug = Slug { code: code.as_str(), ..slug };
            table
                .find(slug)
                .or_else(|| table.find_folded(slug))
                .or_else(|| table.find_only_alike(slug))
        })
    })
}
