//! An ordered map from id to record, in one allocation.
//!
//! Blocks lie anywhere in the bytes, and a sorted directory finds them. Every free byte is zero
//! and no block begins with a zero, so free space needs no list: a block grows in place if zeros
//! follow it and otherwise moves to the end, and repacking slides blocks down over the zeros.
//! Neighbours that would fit in one block are joined, which bounds the directory.

use std::ops::Range;

use super::block::{self, BLOCK_BYTES_MAX, HEADER_BYTES, RECORDS_MAX, SHARED_BYTES_MAX};
use super::place::Place;
use super::record;
use crate::resident::{give_back, touched};

/// Bytes moved or skipped in one step of repacking: about 50 µs.
const REPACK_STEP_BYTES: usize = 128 * 1024;
/// Bytes made resident in one step: about as long.
const RECLAIM_STEP_BYTES: usize = 128 * 1024;
/// Kept free for a block that is moving, and for the headers of one that splits in three.
const MOVING_BYTES: usize = SHARED_BYTES_MAX + 64;

pub struct Arena {
    bytes: Vec<u8>,
    directory: Vec<Extent>,
    /// Everything from here on is free.
    end: usize,
    /// The memory of this many bytes at the very end is in use elsewhere.
    lent_bytes: usize,
    /// From here on, memory that was lent has yet to be made resident again.
    resident_bytes: usize,
    used_bytes: usize,
    len: usize,
    /// No record's id is higher.
    highest_id: u32,
    /// The free bytes that a repacking in progress has gathered, and pushes towards the end.
    gap: Option<Range<usize>>,
    block_scratch: Vec<u8>,
}

/// Where a block lies.
#[derive(Clone, Copy, Default)]
struct Extent {
    first_id: u32,
    start: u32,
    bytes: u16,
    /// It may hold a dirty record.
    dirty: bool,
}

const _: () = assert!(BLOCK_BYTES_MAX <= u16::MAX as usize);

impl Extent {
    fn span(self) -> Range<usize> {
        self.start as usize..self.start as usize + usize::from(self.bytes)
    }
}

/// The end of a run of records that is being written.
struct Cursor {
    /// The directory's entry for the last block written, or for the first if none has been.
    block: usize,
    /// The last record's id. None while the entry is an empty one, waiting to be reused.
    last_id: Option<u32>,
}

impl Arena {
    pub fn new(bytes: usize, records_max: usize) -> Self {
        let mut directory = touched(blocks_max(bytes, records_max), Extent::default());
        directory.clear();
        Self {
            bytes: touched(bytes, 0),
            directory,
            end: 0,
            lent_bytes: 0,
            resident_bytes: bytes,
            used_bytes: 0,
            len: 0,
            highest_id: 0,
            gap: None,
            block_scratch: touched(BLOCK_BYTES_MAX, 0),
        }
    }

    /// What an arena of that size allocates besides.
    pub fn overhead_bytes(bytes: usize, records_max: usize) -> usize {
        blocks_max(bytes, records_max) * size_of::<Extent>() + BLOCK_BYTES_MAX
    }

    /// How much to leave free, so that the same records fit however they fall into blocks.
    pub fn headroom_bytes(bytes: usize, records_max: usize) -> usize {
        blocks_max(bytes, records_max) * HEADER_BYTES + MOVING_BYTES + 2 * BLOCK_BYTES_MAX
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn used_bytes(&self) -> usize {
        self.used_bytes
    }

    /// Everything from here on is free.
    pub fn end(&self) -> usize {
        self.end
    }

    pub fn lent_bytes(&self) -> usize {
        self.lent_bytes
    }

    fn limit(&self) -> usize {
        self.bytes.len() - self.lent_bytes
    }

    /// Does without this many bytes in all, and gives their memory back. False, with the loan as it
    /// was, if the records need them.
    pub fn lend(&mut self, bytes: usize) -> bool {
        if bytes > self.lent_bytes {
            let more_bytes = bytes - self.lent_bytes;
            if !self.has_room_for(more_bytes) {
                return false;
            }
            self.make_room_at_end(more_bytes);
            let limit = self.limit();
            give_back(&mut self.bytes[limit - more_bytes..]);
            self.resident_bytes = self.resident_bytes.min(limit - more_bytes);
        }
        self.lent_bytes = bytes;
        true
    }

    /// One step of making a returned loan resident, so that the process keeps its size. True if
    /// there was any left.
    pub fn reclaim_step(&mut self) -> bool {
        let start = self.resident_bytes.max(self.end);
        let end = self.limit().min(start + RECLAIM_STEP_BYTES);
        if start < end {
            std::hint::black_box(&mut self.bytes[start..end]).fill(0);
            self.resident_bytes = end;
        }
        start < end
    }

    fn make_room_at_end(&mut self, bytes: usize) {
        // The second pass is for what was freed behind a repacking that was under way.
        for _ in 0..2 {
            if self.end + bytes > self.limit() {
                while self.slide_blocks() {}
            }
        }
    }

    pub fn has_room_for(&self, growth_bytes: usize) -> bool {
        // Twice, so that removals, which need no permission, find room to move a block too.
        self.used_bytes + growth_bytes + 2 * MOVING_BYTES <= self.limit()
    }

    pub fn get(&self, id: u32) -> Option<(Place, &[u8])> {
        let index = self.prefetch(id)?;
        let block = self.block(index);
        let span = block::find(block, id)?;
        Some((Place::new(id, index, span.clone()), &block[span]))
    }

    /// Starts to fetch a record and its block's list. Gives the block's place in the directory.
    #[inline]
    pub fn prefetch(&self, id: u32) -> Option<usize> {
        if id > self.highest_id {
            return None;
        }
        let index = self.index_of(id)?;
        if let Some([this, next]) = self.directory.get(index..index + 2) {
            block::prefetch(self.block(index), id - this.first_id, next.first_id - this.first_id);
        }
        Some(index)
    }

    pub fn record_mut(&mut self, place: Place) -> &mut [u8] {
        &mut self.bytes[self.directory[place.block as usize].span()][place.span()]
    }

    /// The last block that begins at or below `id`.
    pub fn block_from(&self, id: u32) -> Option<&[u8]> {
        Some(self.block(self.index_of(id)?))
    }

    /// The ids from `from` on, rising.
    pub fn ids_from(&self, from: u32) -> impl Iterator<Item = u32> {
        (self.index_of(from).unwrap_or(0)..self.directory.len())
            .flat_map(|index| block::records(self.block(index)))
            .map(|(id, _)| id)
            .skip_while(move |&id| id < from)
    }

    pub fn first_id_from(&self, from: u32) -> Option<u32> {
        self.ids_from(from).next()
    }

    fn block(&self, index: usize) -> &[u8] {
        &self.bytes[self.directory[index].span()]
    }

    /// The directory's last entry that begins at or below `id`.
    fn index_of(&self, id: u32) -> Option<usize> {
        const NEAR: usize = 4;
        let (first, last) = (self.directory.first()?.first_id, self.directory.last()?.first_id);
        let last_index = self.directory.len() - 1;
        if id >= last {
            return Some(last_index);
        }
        // Ids are mostly spread evenly, and then a guess saves a binary search's cache misses.
        let share = u64::from(id.checked_sub(first)?) * last_index as u64;
        let guess = (share / u64::from(last - first)) as usize;
        let (mut low, mut high) = (guess.saturating_sub(NEAR), last_index.min(guess + NEAR));
        if id < self.directory[low].first_id || id >= self.directory[high].first_id {
            (low, high) = (0, last_index);
        }
        Some(low + self.directory[low..high].partition_point(|extent| extent.first_id <= id) - 1)
    }

    /// Adds or replaces a record. If that takes space, `has_room_for` must have allowed it.
    pub fn put(&mut self, id: u32, record: &[u8]) {
        let Some(last_block) = self.directory.len().checked_sub(1) else {
            self.directory.push(Extent::default());
            self.push(&mut Cursor { block: 0, last_id: None }, id, record);
            (self.len, self.highest_id) = (1, id);
            return;
        };
        match self.get(id) {
            Some((place, old)) if old.len() == record.len() => {
                self.record_mut(place).copy_from_slice(record);
            }
            Some(_) => self.rewrite(id, Some(record)),
            None if id > self.highest_id => {
                let last_id = Some(self.highest_id);
                self.push(&mut Cursor { block: last_block, last_id }, id, record);
                (self.len, self.highest_id) = (self.len + 1, id);
            }
            None => {
                self.rewrite(id, Some(record));
                self.len += 1;
            }
        }
    }

    /// Like `put` for each, of clean records whose ids rise from above all others. A block's records
    /// make way for its list only once.
    pub fn extend<'r>(&mut self, records: impl Iterator<Item = (u32, &'r [u8])>) {
        let mut records = records.peekable();
        while let Some((id, record)) = records.next() {
            self.put(id, record);
            let (last, mut list) = (self.directory.len() - 1, block::List::new());
            let (held, held_bytes) = (block::count(self.block(last)), self.block(last).len());
            let (mut bytes, mut count) = (std::mem::take(&mut self.block_scratch), 0);
            bytes.clear();
            while let Some(&(id, record)) = records.peek() {
                let listing = block::listing(id - self.highest_id - 1, record);
                let block_bytes = held_bytes + list.len() + bytes.len();
                if is_full_for(held + count, block_bytes, &listing, record) {
                    break;
                }
                list.extend(listing);
                bytes.extend_from_slice(record);
                (self.highest_id, count) = (id, count + 1);
                records.next();
            }
            self.lengthen(last, list.len() + bytes.len());
            block::append(&mut self.bytes[self.directory[last].span()], count, &list, &bytes);
            (self.len, self.block_scratch) = (self.len + count, bytes);
        }
    }

    /// Removes a record that is there.
    pub fn remove(&mut self, id: u32) {
        self.rewrite(id, None);
        self.len -= 1;
        if id == self.highest_id {
            let last_block = self.directory.len().checked_sub(1);
            self.highest_id = last_block.and_then(|index| self.last_id_in(index)).unwrap_or(0);
        }
    }

    fn last_id_in(&self, index: usize) -> Option<u32> {
        block::records(self.block(index)).last().map(|(id, _)| id)
    }

    /// Writes the block that `id` belongs in again, with `record` in place of any with that id.
    fn rewrite(&mut self, id: u32, record: Option<&[u8]>) {
        let index = self.index_of(id).unwrap_or(0);
        let old = self.lift(index);
        let kept = || block::records(&old).map(|(listed, span)| (listed, &old[span]));
        let before = kept().take_while(|&(listed, _)| listed < id);
        let after = kept().skip_while(|&(listed, _)| listed <= id);
        let mut cursor = Cursor { block: index, last_id: None };
        for (id, record) in before.chain(record.map(|record| (id, record))).chain(after) {
            self.push(&mut cursor, id, record);
        }
        self.block_scratch = old;
        if cursor.last_id.is_none() {
            self.directory.remove(index);
        }
        for left in (index.saturating_sub(1)..=cursor.block).rev() {
            self.join_if_small(left);
        }
    }

    fn join_if_small(&mut self, left: usize) {
        let Some([first, second]) = self.directory.get(left..left + 2) else { return };
        if first.span().len() + second.span().len() > SHARED_BYTES_MAX
            || block::count(self.block(left)) + block::count(self.block(left + 1)) > RECORDS_MAX
        {
            return;
        }
        let old = self.lift(left + 1);
        self.directory.remove(left + 1);
        let mut cursor = Cursor { block: left, last_id: self.last_id_in(left) };
        for (id, span) in block::records(&old) {
            self.push(&mut cursor, id, &old[span]);
        }
        self.block_scratch = old;
    }

    /// Moves a block into the scratch buffer, which the caller hands back. Its entry stays, empty.
    fn lift(&mut self, index: usize) -> Vec<u8> {
        let mut copy = std::mem::take(&mut self.block_scratch);
        copy.clear();
        copy.extend_from_slice(self.block(index));
        let extent = &mut self.directory[index];
        self.bytes[extent.span()].fill(0);
        (extent.bytes, extent.dirty) = (0, false);
        self.used_bytes -= copy.len();
        copy
    }

    /// Appends a record to the cursor's block, or to a new one after it if that is full.
    fn push(&mut self, cursor: &mut Cursor, id: u32, record: &[u8]) {
        let skipped_ids = cursor.last_id.map_or(0, |last_id| id - last_id - 1);
        let mut listing = block::listing(skipped_ids, record);
        if cursor.last_id.is_some() {
            let block = self.block(cursor.block);
            if is_full_for(block::count(block), block.len(), &listing, record) {
                let start = self.directory[cursor.block].span().end as u32;
                *cursor = Cursor { block: cursor.block + 1, last_id: None };
                let extent = Extent { first_id: id, start, ..Extent::default() };
                self.directory.insert(cursor.block, extent);
                listing = block::listing(0, record);
            }
        }
        let header_bytes = if cursor.last_id.is_none() { HEADER_BYTES } else { 0 };
        self.lengthen(cursor.block, header_bytes + listing.len() + record.len());
        let extent = &mut self.directory[cursor.block];
        let block = &mut self.bytes[extent.span()];
        if cursor.last_id.replace(id).is_none() {
            block::begin(block, id);
            extent.first_id = id;
        }
        block::append(block, 1, &listing, record);
        extent.dirty |= record::is_dirty(record);
    }

    fn lengthen(&mut self, index: usize, extra_bytes: usize) {
        let span = self.directory[index].span();
        let following = self.bytes[..self.limit()].get(span.end..span.end + extra_bytes);
        if !following.is_some_and(|bytes| span.end >= self.end || is_free(bytes)) {
            self.make_room_at_end(span.len() + extra_bytes);
            self.move_block(index, self.end);
        }
        let extent = &mut self.directory[index];
        extent.bytes += extra_bytes as u16;
        self.used_bytes += extra_bytes;
        let span = extent.span();
        self.end = self.end.max(span.end);
        if let Some(gap) = &mut self.gap
            && span.start < gap.end
            && span.end > gap.start
        {
            *gap = span.end..gap.end.max(span.end);
        }
    }

    fn move_block(&mut self, index: usize, start: usize) {
        let old = self.directory[index].span();
        self.directory[index].start = start as u32;
        if start != old.start {
            self.bytes.copy_within(old.clone(), start);
            let overwritten_end = if start < old.start { start + old.len() } else { 0 };
            self.bytes[old.start.max(overwritten_end)..old.end].fill(0);
        }
    }

    /// One step of repacking, once gaps make up half of the free space. True if more remains.
    pub fn repack_step(&mut self) -> bool {
        let is_due = self.end - self.used_bytes > self.limit() - self.end;
        (self.gap.is_some() || is_due) && self.slide_blocks()
    }

    /// Carries the gap a step towards the end; false when it has arrived.
    fn slide_blocks(&mut self) -> bool {
        let mut gap = self.gap.take().unwrap_or(0..0);
        let step_end = self.end.min(gap.end + REPACK_STEP_BYTES);
        while gap.end < step_end {
            gap.end += free_prefix_bytes(&self.bytes[gap.end..step_end]);
            if gap.end < step_end {
                let first_id = block::first_id(&self.bytes[gap.end..]);
                let index = self.index_of(first_id).expect("every block is in the directory");
                let bytes = self.directory[index].span().len();
                self.move_block(index, gap.start);
                gap = gap.start + bytes..gap.end + bytes;
            }
        }
        if gap.end < self.end {
            self.gap = Some(gap);
        } else {
            self.end = gap.start;
        }
        self.gap.is_some()
    }

    pub fn note_dirty(&mut self, place: Place) {
        self.directory[place.block as usize].dirty = true;
    }

    /// Has `clean` clean the first `count` dirty records from the id `from` on, wrapping around.
    pub fn visit_dirty(
        &mut self,
        from: u32,
        mut count: usize,
        mut clean: impl FnMut(Place, &mut [u8]),
    ) {
        let first = self.index_of(from).unwrap_or(0);
        // The first block comes twice: for its ids from `from` on, and last of all for the others.
        let indexes = (first..self.directory.len()).chain(0..self.directory.len().min(first + 1));
        for (turn, index) in indexes.enumerate() {
            let extent = &mut self.directory[index];
            if count == 0 {
                return;
            } else if !std::mem::take(&mut extent.dirty) {
                continue;
            }
            let block = &mut self.bytes[extent.span()];
            let dirty: heapless::Vec<_, RECORDS_MAX> = block::records(block)
                .filter(|(_, span)| record::is_dirty(&block[span.clone()]))
                .collect();
            for (id, span) in dirty {
                if count == 0 || (turn == 0 && id < from) {
                    extent.dirty = true;
                } else {
                    clean(Place::new(id, index, span.clone()), &mut block[span]);
                    count -= 1;
                }
            }
        }
    }
}

fn is_full_for(count: usize, block_bytes: usize, listing: &[u8], record: &[u8]) -> bool {
    count == RECORDS_MAX || block_bytes + listing.len() + record.len() > SHARED_BYTES_MAX
}

/// Any two neighbours have too many records or bytes for one block; a rewrite adds two for a time.
fn blocks_max(bytes: usize, records_max: usize) -> usize {
    2 * (records_max / RECORDS_MAX + bytes / SHARED_BYTES_MAX) + 8
}

/// It has no early exit, so it compiles to vector instructions.
fn is_free(bytes: &[u8]) -> bool {
    bytes.iter().fold(0, |any, byte| any | byte) == 0
}

fn free_prefix_bytes(bytes: &[u8]) -> usize {
    let whole: usize = bytes.chunks(64).take_while(|chunk| is_free(chunk)).map(<[u8]>::len).sum();
    whole + bytes[whole..].iter().take_while(|&&byte| byte == 0).count()
}
