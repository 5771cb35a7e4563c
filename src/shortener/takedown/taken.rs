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
    /// The takedown deletes its links.
    pub deletes: bool,
}
