//! Finds what a lost header had given a file's checksums to start from.
//!
//! A CRC can be run backwards, so any checksum names its seed. Noise names one too, so a seed counts
//! only where two checksums side by side agree on it, and the one that most places name wins.

use std::collections::BTreeMap;
use std::io;

use super::frame::{
    FILE_HEADER_BYTES, FRAME_HEADER_BYTES, FrameHeader, PAYLOAD_BYTES_MAX, StoreId, field,
};
use super::record;
use super::window::Window;

const POLYNOMIAL: u32 = 0xedb8_8320;
/// More than a stale block of another file is likely to give.
const RECORD_VOTES: usize = 1024;
const FRAME_VOTES: usize = 8;
/// Keeps a made-up file from taking memory.
const CANDIDATES_MAX: usize = 1024;

/// The first four bytes of the store's id. None if no two of linklet's records stand together.
pub fn find_store_prefix(window: &mut Window) -> io::Result<Option<[u8; 4]>> {
    let seed = elect(window, RECORD_VOTES, |bytes| {
        let (first, rest) = known_record(bytes)?;
        let (second, _) = known_record(rest)?;
        let seed = seed_of(first);
        let mut store = StoreId::default();
        store[..4].copy_from_slice(&seed.to_le_bytes());
        record::is_intact(second, &store).then_some((seed, first.len()))
    });
    Ok(seed?.map(u32::to_le_bytes))
}

/// None if no frame of that store is whole.
pub fn find_salt(window: &mut Window, store: &StoreId) -> io::Result<Option<u32>> {
    elect(window, FRAME_VOTES, |bytes| {
        let (header, rest) = bytes.split_at_checked(FRAME_HEADER_BYTES)?;
        let payload = rest.get(..u32::from_le_bytes(field(header, 0)) as usize)?;
        if !payload.is_empty() && !record::is_intact(known_record(payload)?.0, store) {
            return None;
        }
        let salt = seed_of(header);
        let is_whole = FrameHeader::decode(header, salt)?.matches(payload, salt);
        is_whole.then_some((salt, FRAME_HEADER_BYTES + payload.len()))
    })
}

/// `vote` gives the seed that the first of some bytes name, and how many those are.
fn elect(
    window: &mut Window,
    enough: usize,
    vote: impl Fn(&[u8]) -> Option<(u32, usize)>,
) -> io::Result<Option<u32>> {
    let (mut votes, mut offset) = (BTreeMap::<u32, usize>::new(), FILE_HEADER_BYTES as u64);
    while offset < window.length && votes.len() < CANDIDATES_MAX {
        let bytes = window.read(offset, FRAME_HEADER_BYTES + PAYLOAD_BYTES_MAX)?;
        let Some((seed, length)) = vote(bytes) else {
            offset += 1;
            continue;
        };
        let count = votes.entry(seed).or_default();
        *count += 1;
        if *count == enough {
            break;
        }
        offset += length as u64;
    }
    Ok(votes.into_iter().max_by_key(|(_, count)| *count).map(|(seed, _)| seed))
}

fn known_record(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    record::split_first(bytes).filter(|(record, _)| record::is_known(record))
}

/// The seed under which the last four bytes are the checksum of the others.
fn seed_of(bytes: &[u8]) -> u32 {
    let (covered, sum) = bytes.split_last_chunk().expect("it ends in a checksum");
    let mut state = !u32::from_le_bytes(*sum);
    for byte in covered.iter().rev() {
        for _ in 0..u8::BITS {
            state = if state >> 31 == 1 { (state ^ POLYNOMIAL) << 1 | 1 } else { state << 1 };
        }
        state ^= u32::from(*byte);
    }
    !state
}
