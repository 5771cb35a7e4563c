//! The search for one page of a list: the matches that are nearest to a cursor.

use std::collections::BinaryHeap;
use std::ops::ControlFlow;

use super::cursor::{Cursor, Position};
use super::filter::{Filter, Matcher};
use super::room::{CRAMPED_LINKS_MAX, CRAMPED_RUNS_MAX, Room};
use super::timeline::Run;
use super::words::code_named_by;
use crate::link::{LinkId, Slug, Time};
use crate::lock::lock;
use crate::shortener::visit::find_forgivingly;
use crate::shortener::{Caller, Shortener};
use crate::store::table::{Direction, Entry};

#[derive(Clone)]
pub struct Wanted {
    pub filter: Filter,
    /// None for the first page.
    pub cursor: Option<Cursor>,
    pub limit: usize,
    /// Whether to count the whole list, for which every link is read.
    pub counts: bool,
}

/// A page, newest first, and the pages on either side.
pub struct Found {
    pub positions: Vec<Position>,
    pub previous: Option<Cursor>,
    pub next: Option<Cursor>,
    pub tally: Option<Tally>,
    /// Keep it for as long as `positions` outlasts a turn.
    pub room: Option<Room>,
}

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub total: u64,
    /// The matches that come before the cursor's position.
    pub newer: u64,
}

/// Between its steps it holds only positions and ranges of ids.
pub struct Search {
    caller: Caller,
    filter: Filter,
    page: Page,
    /// What is left to scan, with the most promising last. None until the first step has planned it.
    stretches: Option<Vec<Stretch>>,
    room: Option<Room>,
}

/// The best page so far.
struct Page {
    cursor: Cursor,
    is_first: bool,
    limit: usize,
    /// The link whose code was searched for, which comes first.
    named: Option<LinkId>,
    /// As distances. The one past the limit shows that the list goes on.
    nearest: BinaryHeap<Distance>,
    tally: Option<Tally>,
}

/// A position in the order of the way that the cursor faces.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Distance(Position);

/// A range of ids, which is scanned from the last to the first.
struct Stretch {
    first: LinkId,
    last: LinkId,
    /// None of its links is nearer.
    nearest: Distance,
}

impl Search {
    pub fn new(
        caller: Caller,
        Wanted { filter, cursor, limit, counts }: Wanted,
        room: Option<Room>,
    ) -> Self {
        let page = Page {
            cursor: cursor.unwrap_or(Cursor::Older(Position::TOP)),
            is_first: cursor.is_none(),
            limit: if room.is_some() { limit } else { limit.min(CRAMPED_LINKS_MAX) },
            named: None,
            nearest: BinaryHeap::new(),
            tally: counts.then(Tally::default),
        };
        Self { caller, filter, page, stretches: None, room }
    }

    /// True once the page is complete.
    pub fn step(&mut self, shortener: &Shortener) -> bool {
        if self.stretches.is_none() {
            self.stretches = self.plan(shortener);
        }
        let Self { caller, filter, page, stretches: Some(stretches), .. } = self else {
            return false;
        };
        let Some(from) = page.next_of(stretches).map(|stretch| stretch.last) else { return true };
        let mut matcher = Matcher::new(shortener, caller, filter);
        let mut is_cut_short = false;
        let left = shortener.scan_step(from, Direction::Older, |entry| {
            // Where ids and dates agree, one stretch leads into the next.
            if stretches.pop_if(|stretch| entry.id() < stretch.first).is_some() {
                let ids = page.next_of(stretches).map(|next| next.first..=next.last);
                is_cut_short = !ids.is_some_and(|ids| ids.contains(&entry.id()));
            }
            if is_cut_short {
                return ControlFlow::Break(());
            }
            page.consider(entry, &mut matcher);
            ControlFlow::Continue(())
        });
        if let Some(stretch) = stretches.last_mut().filter(|_| !is_cut_short) {
            match left.filter(|id| *id >= stretch.first) {
                Some(id) => stretch.last = id,
                None => drop(stretches.pop()),
            }
        }
        page.next_of(stretches).is_none()
    }

    pub fn into_found(self) -> Found {
        let Page { cursor, is_first, limit, nearest, tally, .. } = self.page;
        let position_at = |distance| position_at(distance, cursor);
        let mut positions: Vec<_> =
            nearest.into_sorted_vec().into_iter().map(position_at).collect();
        let beyond = positions.get(limit).copied();
        positions.truncate(limit);
        let (previous, next);
        match cursor {
            Cursor::Older(start) => {
                let has_newer = tally.map_or(!is_first, |tally| tally.newer > 0);
                (previous, next) = (has_newer.then_some(start), beyond);
            }
            Cursor::Newer(end) => {
                positions.reverse();
                let has_older = tally.is_none_or(|tally| tally.total > tally.newer);
                previous = beyond.and(positions.first().copied());
                next = has_older.then_some(end);
            }
        }
        let (previous, next) = (previous.map(Cursor::Newer), next.map(Cursor::Older));
        Found { positions, previous, next, tally, room: self.room }
    }

    /// None while the timeline is still catching up.
    fn plan(&mut self, shortener: &Shortener) -> Option<Vec<Stretch>> {
        let named = self.named_link(shortener);
        let page = &mut self.page;
        page.named = named;
        let anywhere = page.distance_to(page.cursor.position());
        let whole = |first, last| Stretch { first, last, nearest: anywhere };
        if page.tally.is_some() {
            return Some(vec![whole(LinkId(0), LinkId(u32::MAX))]);
        }
        let mut stretches = Vec::new();
        let runs = runs_of_every_link(shortener)?;
        let together = if self.room.is_some() { 1 } else { runs.len() / CRAMPED_RUNS_MAX + 1 };
        for run in runs.chunks(together).filter_map(|runs| runs.iter().copied().reduce(Run::joined))
        {
            match named.filter(|id| (run.first..=run.last).contains(id)) {
                Some(_) => stretches.push(whole(run.first, run.last)),
                None => stretches.extend(page.stretch_of(run)),
            }
        }
        stretches.sort_unstable_by_key(|stretch| std::cmp::Reverse(stretch.nearest));
        Some(stretches)
    }

    fn named_link(&self, shortener: &Shortener) -> Option<LinkId> {
        let domains = shortener.domains();
        let (domain, code) = code_named_by(self.filter.search.as_deref()?, &domains)?;
        let domain = domain.or_else(|| domains.named(self.filter.domain.as_deref()?).ok()?);
        find_forgivingly(&shortener.store.table(), Slug { domain, code: &code })
            .map(|entry| entry.id())
    }
}

impl Page {
    fn consider(&mut self, entry: &Entry<'_>, matcher: &mut Matcher) {
        let position = match self.named == Some(entry.id()) && self.cursor.position().is_dated() {
            true => Position::first(entry.id()),
            false => self.position_of(entry.created_at(), entry.id()),
        };
        let is_newer = position > self.cursor.position();
        let distance = self.distance_to(position);
        let is_wanted = is_newer == self.cursor.goes_back() && self.has_room_at(distance);
        if !(is_wanted || self.tally.is_some()) || !matcher.matches(entry) {
            return;
        }
        if let Some(tally) = &mut self.tally {
            tally.total += 1;
            tally.newer += u64::from(is_newer);
        }
        if is_wanted {
            if self.nearest.len() > self.limit {
                self.nearest.pop();
            }
            self.nearest.push(distance);
        }
    }

    /// The stretch to scan next, unless none can change the page.
    fn next_of<'s>(&self, stretches: &'s [Stretch]) -> Option<&'s Stretch> {
        stretches.last().filter(|stretch| self.tally.is_some() || self.has_room_at(stretch.nearest))
    }

    /// None if the whole run is behind the cursor.
    fn stretch_of(&self, Run { first, last, oldest, newest }: Run) -> Option<Stretch> {
        let (lowest, highest) = (self.position_of(oldest, first), self.position_of(newest, last));
        let nearest = match self.cursor {
            Cursor::Older(start) => (lowest <= start).then_some(highest)?,
            Cursor::Newer(end) => (highest > end).then_some(lowest)?,
        };
        Some(Stretch { first, last, nearest: self.distance_to(nearest) })
    }

    fn has_room_at(&self, distance: Distance) -> bool {
        self.nearest.len() <= self.limit || self.nearest.peek().is_some_and(|far| distance < *far)
    }

    fn position_of(&self, created_at: Time, id: LinkId) -> Position {
        match self.cursor.position().is_dated() {
            true => Position::dated(created_at, id),
            false => Position::undated(id),
        }
    }

    fn distance_to(&self, position: Position) -> Distance {
        Distance(if self.cursor.goes_back() { position } else { position.mirrored() })
    }
}

fn position_at(Distance(distance): Distance, cursor: Cursor) -> Position {
    if cursor.goes_back() { distance } else { distance.mirrored() }
}

/// Gives the timeline one step to note the links that are new to it. None if that was too little.
fn runs_of_every_link(shortener: &Shortener) -> Option<Vec<Run>> {
    let stored_links = shortener.store.table().usage().links;
    // Only the scan thread takes this lock.
    let mut timeline = lock(&shortener.timeline);
    timeline.forget_if_stale(stored_links);
    let left = timeline.end().and_then(|from| {
        shortener.scan_step(from, Direction::Newer, |entry| {
            timeline.note(entry.id(), entry.created_at());
            ControlFlow::Continue(())
        })
    });
    left.is_none().then(|| timeline.runs().to_vec())
}
