//! The bytes of a block: records with rising ids, behind a list that finds one in a cache line
//! or two.
//!
//! ```text
//! count: u8 (never 0) | first id: u32 | list's bytes: u16 | list | records
//! list: for each record, its id less the one before, and its length
//! ```
//!
//! A number in the list is one byte, or 255 and then a `u32`.

use std::ops::Range;

use super::record::RECORD_BYTES_MAX;

pub const RECORDS_MAX: usize = 64;
/// Only a block of one record is larger. This bounds what an edit copies.
pub const SHARED_BYTES_MAX: usize = 8 * 1024;
pub const HEADER_BYTES: usize = 7;
pub const LISTING_BYTES_MAX: usize = 10;
pub const BLOCK_BYTES_MAX: usize = HEADER_BYTES + LISTING_BYTES_MAX + RECORD_BYTES_MAX;
const WIDE: u8 = u8::MAX;

/// One record's part of the list.
pub type Listing = heapless::Vec<u8, LISTING_BYTES_MAX>;

/// Each record's id, and where it lies in the block.
pub fn records(block: &[u8]) -> impl Iterator<Item = (u32, Range<usize>)> {
    let mut end = list_end(block);
    let mut list = &block[HEADER_BYTES..end];
    let mut id = first_id(block);
    std::iter::from_fn(move || {
        id += take_number(&mut list)?;
        let start = end;
        end += take_number(&mut list)? as usize;
        Some((id, start..end))
    })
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

fn take_number(list: &mut &[u8]) -> Option<u32> {
    let first = *list.split_off_first()?;
    if first != WIDE {
        return Some(first.into());
    }
    let (number, rest) = list.split_first_chunk()?;
    *list = rest;
    Some(u32::from_le_bytes(*number))
}

pub fn listing(id_step: u32, record: &[u8]) -> Listing {
    let mut listing = Listing::new();
    for number in [id_step, record.len() as u32] {
        match u8::try_from(number) {
            Ok(narrow) if narrow != WIDE => listing.extend([narrow]),
            _ => listing.extend([WIDE].into_iter().chain(number.to_le_bytes())),
        }
    }
    listing
}

/// Writes the header of a block that is about to get its first record.
pub fn begin(block: &mut [u8], first_id: u32) {
    block[..HEADER_BYTES].fill(0);
    block[1..5].copy_from_slice(&first_id.to_le_bytes());
}

/// Adds a record to a block that has already been lengthened by just enough.
pub fn append(block: &mut [u8], listing: &[u8], record: &[u8]) {
    let (old_list_end, record_start) = (list_end(block), block.len() - record.len());
    let new_list_end = old_list_end + listing.len();
    block.copy_within(old_list_end..record_start - listing.len(), new_list_end);
    block[old_list_end..new_list_end].copy_from_slice(listing);
    block[record_start..].copy_from_slice(record);
    block[0] += 1;
    block[5..HEADER_BYTES].copy_from_slice(&((new_list_end - HEADER_BYTES) as u16).to_le_bytes());
}
