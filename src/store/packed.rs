//! A link on its way between the table and a snapshot, with its texts still coded.

use std::num::NonZeroU32;

use crate::link::LinkId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packed<'a> {
    pub id: LinkId,
    /// The fingerprint of the codebook that it needs, if any.
    pub codebook: Option<NonZeroU32>,
    /// As the top of `table/record/mod.rs` says.
    pub record: &'a [u8],
}
