//! Visitors' reports of abuse: a bounded queue with one entry per link.
//!
//! When it is full, a new report displaces one from the network that holds the most places.

use serde::{Deserialize, Serialize};

use super::links::find;
use super::problem::when_full;
use super::{Caller, Cause, LinkView, Problem, Shortener};
use crate::link::{LinkId, State, Time};
use crate::store::{NOTES_PER_KIND_MAX, WriteError};

/// On disk: never change or reuse it.
const REPORT_NOTES: u8 = 2;
const REASON_CHARS_MAX: usize = 500;

pub struct Report {
    pub link: LinkView,
    pub count: u32,
    pub reason: String,
    pub first_at: Time,
    pub last_at: Time,
}

/// A report on disk, in postcard's encoding. A new layout is a new variant.
#[derive(Serialize, Deserialize)]
enum Stored {
    V1 { count: u32, first_at: u64, last_at: u64, reason: String },
}

/// Keyed hashes of the reporter's wide network, network and address, which follow a stored report.
/// The key ends with the process, so they only tell which reports came from the same place.
type Origin = [u32; 3];

impl Shortener {
    /// Adds to the link's report, which keeps the first reason given. Yields.
    pub fn report(&self, caller: &Caller, code: &str, reason: &str) -> Result<(), Problem> {
        let given = reason.trim().to_owned();
        if given.chars().count() > REASON_CHARS_MAX {
            return Err(Cause::InvalidRequest
                .because(format!("`reason` has at most {REASON_CHARS_MAX} characters")));
        }
        let view = self.preview(&self.code_in(code))?;
        if view.state == State::Blocked {
            return Ok(());
        }
        let (id, now) = (view.link.id, self.now().unix());
        drop(view);
        let origin = self.origin_of(caller);
        let is_lighter = self.holds_less_than_its_reporter(origin, id);
        let add = move |before: Option<&[u8]>| {
            let (count, first_at, reason, origin) = match before.and_then(read) {
                Some((Stored::V1 { count, first_at, reason, .. }, first)) => {
                    // So that a heavy reporter can't lose a report that a light one has repeated.
                    (count, first_at, reason, if is_lighter { Some(origin) } else { first })
                }
                None => (0, now, String::new(), Some(origin)),
            };
            let reason = if reason.is_empty() { given } else { reason };
            let after =
                Stored::V1 { count: count.saturating_add(1), first_at, last_at: now, reason };
            Some(postcard::to_stdvec(&(after, origin)).expect("numbers and text encode"))
        };
        let full =
            "the queue of reports is full until the site's operator reads it; try again later";
        // Each turn frees a place, which only another report can take first.
        for _ in 0..NOTES_PER_KIND_MAX {
            if self.is_reported(id) || self.open_reports() < NOTES_PER_KIND_MAX {
                match self.store.edit_note(REPORT_NOTES, id.0, Box::new(add.clone())) {
                    Err(WriteError::TooMany) if self.open_reports() >= NOTES_PER_KIND_MAX => {}
                    outcome => return outcome.map_err(when_full(full.into())),
                }
            }
            let Some(loser) = self.report_to_displace(origin) else { break };
            self.store.edit_note(REPORT_NOTES, loser, Box::new(|_| None))?;
        }
        Err(Cause::StoreFull.because(full))
    }

    fn origin_of(&self, caller: &Caller) -> Origin {
        let mark = |bytes: &[u8]| self.report_marker.hash(bytes) as u32;
        match caller {
            Caller::Anonymous(address) => {
                let [network, wide] = address.networks().map(|network| mark(&network.to_bytes()));
                [wide, network, mark(address.as_bytes())]
            }
            _ => [mark(&caller.key_id().map_or(0, |id| u64::from(id.0.get())).to_le_bytes()); 3],
        }
    }

    fn holds_less_than_its_reporter(&self, newcomer: Origin, id: LinkId) -> bool {
        let registry = self.store.registry();
        let origin_in = |note| read(note)?.1;
        let Some(reporter) = registry.note(REPORT_NOTES, id.0).and_then(origin_in) else {
            return false;
        };
        let origins: Vec<_> =
            registry.notes(REPORT_NOTES).filter_map(|note| origin_in(note.1)).collect();
        let places = |of: Origin| {
            [0, 1, 2]
                .map(|level| origins.iter().filter(|origin| origin[level] == of[level]).count())
        };
        places(newcomer) < places(reporter)
    }

    /// The newest report of whoever has most in the queue, if that is more than the newcomer would.
    fn report_to_displace(&self, newcomer: Origin) -> Option<u32> {
        let registry = self.store.registry();
        let reports = registry.notes(REPORT_NOTES).filter_map(|(id, bytes)| {
            let (Stored::V1 { first_at, .. }, origin) = read(bytes)?;
            Some((origin?, first_at, id))
        });
        let mut rivals: Vec<_> = reports.collect();
        let mut is_outweighed = false;
        // From the widest network inwards, keeping to the heaviest part of each.
        for (level, own) in newcomer.into_iter().enumerate() {
            let held_by = |mark| rivals.iter().filter(|rival| rival.0[level] == mark).count();
            let heaviest =
                rivals.iter().map(|rival| rival.0[level]).max_by_key(|mark| held_by(*mark))?;
            is_outweighed |= held_by(heaviest) > held_by(own) + 1;
            let kept = if is_outweighed { heaviest } else { own };
            rivals.retain(|rival| rival.0[level] == kept);
        }
        let newest = rivals.into_iter().max_by_key(|&(_, first_at, id)| (first_at, id));
        newest.filter(|_| is_outweighed).map(|(.., id)| id)
    }

    /// The open reports, the latest first. Each link is read only when its turn comes.
    pub fn reports(&self) -> impl Iterator<Item = Report> {
        let mut stored: Vec<(u32, Stored)> = (self.store.registry().notes(REPORT_NOTES))
            .filter_map(|(id, bytes)| Some((id, postcard::from_bytes(bytes).ok()?)))
            .collect();
        stored.sort_by_key(|(_, Stored::V1 { last_at, .. })| std::cmp::Reverse(*last_at));
        stored.into_iter().filter_map(|(id, Stored::V1 { count, first_at, last_at, reason })| {
            let link = self.store.table().get(LinkId(id))?.to_link();
            Some(Report {
                link: self.view(link, self.now()),
                count,
                reason,
                first_at: Time::from_unix(first_at)?,
                last_at: Time::from_unix(last_at)?,
            })
        })
    }

    /// Drops a report and leaves its link alone. Yields.
    pub fn dismiss_report(&self, code: &str) -> Result<(), Problem> {
        let id = find(&self.store.table(), code).map(|entry| entry.id());
        let id = id.filter(|id| self.is_reported(*id));
        let id = id.ok_or_else(|| Cause::NotFound.because("that link has no open report"))?;
        Ok(self.store.edit_note(REPORT_NOTES, id.0, Box::new(|_| None))?)
    }

    pub fn open_reports(&self) -> usize {
        self.store.registry().notes(REPORT_NOTES).count()
    }

    /// Drops the reports of links that were deleted or taken down. Yields.
    pub(super) fn close_reports(&self, settled: &[LinkId]) {
        let open: Vec<_> =
            self.store.registry().notes(REPORT_NOTES).map(|note| LinkId(note.0)).collect();
        // Also any whose link went just before a crash, which nobody could dismiss.
        let is_moot = |id: &LinkId| settled.contains(id) || self.store.table().get(*id).is_none();
        for id in open.into_iter().filter(is_moot) {
            if self.store.edit_note(REPORT_NOTES, id.0, Box::new(|_| None)).is_err() {
                // The change to the links stands, and the store logs why it can't write.
                return;
            }
        }
    }

    fn is_reported(&self, id: LinkId) -> bool {
        self.store.registry().note(REPORT_NOTES, id.0).is_some()
    }
}

/// The first release stored no origin, and ignores one.
fn read(note: &[u8]) -> Option<(Stored, Option<Origin>)> {
    let (stored, rest) = postcard::take_from_bytes(note).ok()?;
    Some((stored, postcard::from_bytes(rest).unwrap_or(None)))
}
