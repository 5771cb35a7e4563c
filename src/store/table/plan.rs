//! How the table divides its memory.

use super::DestinationBuffer;
use super::arena::Arena;
use super::index::Index;
use super::record::RECORD_BYTES_MAX;
use super::training::codebook_bytes;

const KIB: usize = 1024;

/// The indexes get a place for one link in this many bytes: a little less than a typical link
/// takes in all, so that such links fill the arena and the indexes at about the same time.
const BYTES_PER_INDEXED_LINK: usize = 53;
/// The first release's. Its stores may need all of the arena that this left them, so the indexes
/// grow beyond that only by what has been saved elsewhere.
const FIRST_BYTES_PER_INDEXED_LINK: usize = 62;
const MORE_INDEXED_LINKS_MAX: usize = 200_000;
/// One record and one destination.
const SCRATCH_BYTES: usize = RECORD_BYTES_MAX + DestinationBuffer::BYTES + 4 * KIB;
/// Enough to take the largest link, however little memory is given.
const ARENA_BYTES_MIN: usize = 256 * KIB;
/// About here, one more token saves mixed URLs as much as it takes.
const BYTES_PER_TOKEN: usize = 1000;
pub const TOKENS_MIN: usize = 512;
/// The trie's cells have 16-bit numbers.
const TOKENS_MAX: usize = 20_000;

/// The sizes of the table's parts.
pub struct Plan {
    pub links_max: usize,
    pub arena_bytes: usize,
    /// How much of the arena `reserve` hands out, or codebooks take.
    pub capacity_bytes: usize,
    /// How many the first codebook learns.
    pub tokens: usize,
    /// The table learns no codebook that would take all of them together near this.
    pub coding_bytes: usize,
}

impl Plan {
    pub fn new(memory_bytes: usize) -> Self {
        // Offsets in the arena have 32 bits.
        let links_bytes = memory_bytes.min(u32::MAX as usize).saturating_sub(SCRATCH_BYTES);
        let tokens = (links_bytes / BYTES_PER_TOKEN).clamp(TOKENS_MIN, TOKENS_MAX);
        let unshared_bytes = codebook_bytes(tokens) + Arena::headroom_bytes(0, 0);
        let indexed_bytes = links_bytes.saturating_sub(2 * unshared_bytes).max(ARENA_BYTES_MIN);
        let first_links_max = links_bytes / FIRST_BYTES_PER_INDEXED_LINK;
        let links_max =
            (indexed_bytes / BYTES_PER_INDEXED_LINK).min(first_links_max + MORE_INDEXED_LINKS_MAX);
        let links_max = links_max.max(ARENA_BYTES_MIN / FIRST_BYTES_PER_INDEXED_LINK);
        let rest_bytes = links_bytes.saturating_sub(2 * Index::memory_bytes(links_max));
        let arena_bytes = rest_bytes
            .saturating_sub(Arena::overhead_bytes(rest_bytes, links_max))
            .max(ARENA_BYTES_MIN);
        let capacity_bytes = arena_bytes - Arena::headroom_bytes(arena_bytes, links_max);
        let coding_bytes = (codebook_bytes(tokens) * 11 / 5).max(5 * codebook_bytes(TOKENS_MIN));
        Self { links_max, arena_bytes, capacity_bytes, tokens, coding_bytes }
    }
}
