//! The result of a takedown.

use crate::shortener::Sweep;

/// What a takedown or its undoing did, or would do.
#[derive(Default)]
pub struct Taken {
    /// None if nothing went on the record.
    pub id: Option<u32>,
    pub links: Sweep,
    /// How many of them were not selected, but lead to the same page as one that was.
    pub twins: usize,
    /// Working links that were left: others of an alert's family, or of earlier keys of a name.
    pub remaining: usize,
    /// Selected links and twins that an earlier takedown holds, and whose undoing restores them.
    pub already_down: usize,
    /// Restored links whose destination is blocked, so that they still don't work.
    pub still_blocked: usize,
    /// The takedown deletes its links.
    pub deletes: bool,
    /// The takedown keeps its links' pages out.
    pub keeps_pages_out: bool,
    /// The takedown had been undone before.
    pub was_undone: bool,
    /// The selected link has an open report, but not of the page that it leads to now.
    pub is_edited_since_report: bool,
}
