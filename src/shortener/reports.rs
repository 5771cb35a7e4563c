//! Visitors' reports of abuse: a bounded queue with one entry per link.

use serde::{Deserialize, Serialize};

use super::links::find;
use super::problem::when_full;
use super::{Cause, LinkView, Problem, Shortener};
use crate::link::{LinkId, State, Time};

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

impl Shortener {
    /// Adds to the link's report, which keeps the first reason given. Yields.
    pub fn report(&self, code: &str, reason: &str) -> Result<(), Problem> {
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
        let add = move |before: Option<&[u8]>| {
            let (count, first_at, reason) = match before.map(postcard::from_bytes) {
                Some(Ok(Stored::V1 { count, first_at, reason, .. })) => (count, first_at, reason),
                _ => (0, now, String::new()),
            };
            let reason = if reason.is_empty() { given } else { reason };
            let after =
                Stored::V1 { count: count.saturating_add(1), first_at, last_at: now, reason };
            Some(postcard::to_stdvec(&after).expect("numbers and text encode"))
        };
        self.store.edit_note(REPORT_NOTES, id.0, Box::new(add)).map_err(when_full(
            "the queue of reports is full until the site's operator reads it; try again later"
                .into(),
        ))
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
