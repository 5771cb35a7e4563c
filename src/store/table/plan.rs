//! How the table divides its memory.

use super::arena::Arena;
use super::codebook::Codebook;
use super::dictionary::CODEBOOKS_MAX;
use super::index::Index;
use super::record::RECORD_BYTES_MAX;
use super::training::Sample;
use crate::link::DESTINATION_BYTES_MAX;

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// The indexes get a place for one link in this many bytes: a little less than a typical link
/// takes in all, so that such links fill the arena and the indexes at about the same time.
const BYTES_PER_INDEXED_LINK: usize = 62;
/// One record and one destination.
const SCRATCH_BYTES: usize = RECORD_BYTES_MAX + DESTINATION_BYTES_MAX + 4 * KIB;
/// Enough to take the largest link, however little memory is given.
const ARENA_BYTES_MIN: usize = 256 * KIB;

/// The sizes of the table's parts.
pub struct Plan {
    pub links_max: usize,
    pub arena_bytes: usize,
    /// How much of the arena `reserve` hands out.
    pub capacity_bytes: usize,
    pub sample_bytes: usize,
    pub codebooks_max: usize,
}

impl Plan {
    pub fn new(memory_bytes: usize) -> Self {
        // Offsets in the arena have 32 bits.
        let memory_bytes = memory_bytes.min(u32::MAX as usize);
        // Mixed URLs code 7% shorter with the largest sample than the smallest; more adds 1%.
        let sample_bytes = (memory_bytes / 100).clamp(96 * KIB, 384 * KIB);
        let codebooks_max = (2 + memory_bytes / (12 * MIB)).min(CODEBOOKS_MAX);
        let coding_bytes =
            codebooks_max * Codebook::MEMORY_BYTES + Sample::memory_bytes(sample_bytes);
        let links_bytes = memory_bytes.saturating_sub(coding_bytes + SCRATCH_BYTES);
        let links_max = links_bytes.max(ARENA_BYTES_MIN) / BYTES_PER_INDEXED_LINK;
        let rest_bytes = links_bytes.saturating_sub(2 * Index::memory_bytes(links_max));
        let arena_bytes = rest_bytes
            .saturating_sub(Arena::overhead_bytes(rest_bytes, links_max))
            .max(ARENA_BYTES_MIN);
        let capacity_bytes = arena_bytes - Arena::headroom_bytes(arena_bytes, links_max);
        Self { links_max, arena_bytes, capacity_bytes, sample_bytes, codebooks_max }
    }
}
