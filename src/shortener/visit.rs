//! Following a link.

use smallvec::SmallVec;

use super::listing::footprint;
use super::{Cause, LinkView, Problem, Shortener};
use crate::clicks::Visit;
use crate::link::{Code, LinkId, State, Time};
use crate::lock::lock;
use crate::store::table::{Entry, Table};

/// What a sentence leaves on the end of a URL. No code ends in one of these.
const TRAILING: [char; 8] = ['/', '.', ',', ';', ':', '!', ')', ']'];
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
        code: &str,
        visitor: Visitor,
        referer: Option<&[u8]>,
        now: Time,
        redirect: &mut Redirect,
        before_writing: impl FnOnce() -> Result<(), Problem>,
    ) -> Result<Outcome, Problem> {
        self.store.note_visitor();
        let id = match self.resolve(code, visitor, now, redirect) {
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

    /// The link that a visit to `code` would find, whoever owns it. It is no click.
    pub fn preview(&self, code: &str) -> Result<LinkView, Problem> {
        let link = find_forgivingly(&self.store.table(), code).map(|entry| entry.to_link());
        Ok(self.view(link.ok_or_else(Problem::no_such_link)?, self.now()))
    }

    /// Whether the link that `code` would find is too long for every connection to hold a copy.
    pub fn is_long(&self, code: &str) -> bool {
        let link = find_forgivingly(&self.store.table(), code).map(|entry| entry.to_link());
        link.is_some_and(|link| footprint(&link) > LONG_LINK_BYTES)
    }

    /// All that is done under the table's lock.
    fn resolve(
        &self,
        code: &str,
        visitor: Visitor,
        now: Time,
        redirect: &mut Redirect,
    ) -> Result<LinkId, Outcome> {
        let mut table = self.store.table();
        let entry = find_forgivingly(&table, code).ok_or(Outcome::Missing)?;
        let mut scratch = lock(&self.scratch);
        let destination = entry.destination(&mut scratch);
        match self.state_with_blocks(entry.state(now), destination) {
            State::Active => {}
            state => return Err(Outcome::Inactive(state)),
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

fn find_forgivingly<'t>(table: &'t Table, code: &str) -> Option<Entry<'t>> {
    table.find(code).or_else(|| {
        let code = Code::composed(code.trim_end_matches(TRAILING))?;
        table.find(code.as_str()).or_else(|| table.find_folded(code.as_str()))
    })
}
