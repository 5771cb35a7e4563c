//! The bytes of a block: records with rising ids, behind a list that finds one in a cache line
//! or two.
//!
//! ```text
//! count: u8 (never 0) | first id: u32 | list's bytes: u16 | list | records
//! list: for each record, [ids skipped before it] | length
//! ```
//!
//! No record is shorter than 10 bytes, so smaller values in the list are marks: 1 to 7 skip that
//! many ids, 8 and 9 announce a skip as a `u8` and a `u32`, and 0 a length as a `u16`. Most lists
//! have no marks, and are just one length after another.

use std::ops::Range;

use prefetch_index::prefetch_index;

use super::record::{RECORD_BYTES_MAX, RECORD_BYTES_MIN};

pub const RECORDS_MAX: usize = 64;
/// Only a block of one record is larger. This bounds what an edit copies.
pub const SHARED_BYTES_MAX: usize = 8 * 1024;
pub const HEADER_BYTES: usize = 7;
pub const LISTING_BYTES_MAX: usize = 8;
pub const BLOCK_BYTES_MAX: usize = HEADER_BYTES + LISTING_BYTES_MAX + RECORD_BYTES_MAX;
const LONG: u8 = 0;
const SKIP_U8: u8 = 8;
const SKIP_U32: u8 = 9;

const _: () = assert!(RECORD_BYTES_MIN > SKIP_U32 as usize);

/// One record's part of the list.
pub type Listing = heapless::Vec<u8, LISTING_BYTES_MAX>;
pub type List = heapless::Vec<u8, { RECORDS_MAX * LISTING_BYTES_MAX }>;

/// Each record's id, and where it lies in the block.
pub fn records(block: &[u8]) -> impl Iterator<Item = (u32, Range<usize>)> {
    let mut end = list_end(block);
    let mut list = &block[HEADER_BYTES..end];
    let mut next_id = first_id(block);
    std::iter::from_fn(move || {
        let (skipped, bytes) = take_listing(&mut list)?;
        let (id, start) = (next_id + skipped, end);
        (next_id, end) = (id.wrapping_add(1), end + bytes);
        Some((id, start..end))
    })
}

/// Fetches the list, and around where the record with the `nth` of the block's `ids` probably lies,
/// so that their cache misses overlap.
pub fn prefetch(block: &[u8], nth: u32, ids: u32) {
    let guess = (block.len() as u64 * (u64::from(nth) + 1) / (u64::from(ids) + 1)) as usize;
    let lines = [0, 64, guess.saturating_sub(64), guess, guess + 64, guess + 128];
    lines.into_iter().for_each(|offset| prefetch_index(block, offset));
}

/// Where a record lies. `id` is not below the block's first.
pub fn find(block: &[u8], id: u32) -> Option<Range<usize>> {
    let list = &block[HEADER_BYTES..list_end(block)];
    if list.len() > count(block) {
        let (found, span) = records(block).find(|(listed, _)| *listed >= id)?;
        return (found == id).then_some(span);
    }
    let (before, rest) = list.split_at_checked((id - first_id(block)) as usize)?;
    let before_bytes: u16 = before.iter().map(|&bytes| u16::from(bytes)).sum();
    let start = list_end(block) + usize::from(before_bytes);
    Some(start..start + usize::from(*rest.first()?))
}

pub fn count(block: &[u8]) -> usize {
    usize::from(block[0])
}

pub fn first_id(block: &[u8]) -> u32 {
    u32::from_le_bytes([block[1], block[2], block[3], block[4]])
}

fn list_end(block: &[u8]) -> usize {
    HEADER_BYTES + usize::from(u16::from_le_bytes([block[5], block[6]]))
}

/// The ids skipped, and the record's length.
#[inline]
fn take_listing(list: &mut &[u8]) -> Option<(u32, usize)> {
    let skipped = match *list.first()? {
        SKIP_U8 => take::<2>(list)?[1].into(),
        SKIP_U32 => u32::from_le_bytes(*take::<5>(list)?.last_chunk()?),
        1..SKIP_U8 => take::<1>(list)?[0].into(),
        _ => 0,
    };
    match take(list)? {
        [LONG] => Some((skipped, u16::from_le_bytes(take(list)?).into())),
        [bytes] => Some((skipped, bytes.into())),
    }
}

fn take<const BYTES: usize>(list: &mut &[u8]) -> Option<[u8; BYTES]> {
    list.split_off(..BYTES)?.first_chunk().copied()
}

pub fn listing(skipped_ids: u32, record: &[u8]) -> Listing {
    let mut listing = Listing::new();
    match u8::try_from(skipped_ids) {
        Ok(0) => {}
        Ok(few @ ..SKIP_U8) => listing.extend([few]),
        Ok(more) => listing.extend([SKIP_U8, more]),
        Err(_) => listing.extend([SKIP_U32].into_iter().chain(skipped_ids.to_le_bytes())),
    }
    match u8::try_from(record.len()) {
        Ok(bytes) => listing.extend([bytes]),
        Err(_) => listing.extend([LONG].into_iter().chain((record.len() as u16).to_le_bytes())),
    }
    listing
}

/// Writes the header of a block that is about to get its first record.
pub fn begin(block: &mut [u8], first_id: u32) {
    block[..HEADER_BYTES].fill(0);
    block[1..5].copy_from_slice(&first_id.to_le_bytes());
}

/// Adds `count` records to a block that has already been lengthened by just enough.
pub fn append(block: &mut [u8], count: usize, listing: &[u8], records: &[u8]) {
    let (old_list_end, record_start) = (list_end(block), block.len() - records.len());
    let new_list_end = old_list_end + listing.len();
    block.copy_within(old_list_end..record_start - listing.len(), new_list_end);
    block[old_list_end..new_list_end].copy_from_slice(listing);
    block[record_start..].copy_from_slice(records);
    block[0] += count as u8;
    block[5..HEADER_BYTES].copy_from_slice(&((new_list_end - HEADER_BYTES) as u16).to_le_bytes());
}
