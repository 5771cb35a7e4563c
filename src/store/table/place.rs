//! Where a record lies.

use std::ops::Range;

/// Where a record lies, until the table next changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub(super) id: u32,
    pub(super) block: u32,
    start: u32,
    end: u32,
}

impl Place {
    pub(super) fn new(id: u32, block: usize, span: Range<usize>) -> Self {
        Self { id, block: block as u32, start: span.start as u32, end: span.end as u32 }
    }

    pub(super) fn id(self) -> u32 {
        self.id
    }

    /// Counted from the start of its block.
    pub(super) fn span(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}
