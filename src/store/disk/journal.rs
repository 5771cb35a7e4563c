//! Appends frames durably, and moves to a new segment after anything doubtful.

use std::io;
use std::sync::Arc;

use super::frame::{FileHeader, FileKind, Format, Frame, StoreId};
use super::{
    CACHED_BYTES_MAX, Disk, DiskFile, HEAD, HEAD_DRAFT, RESERVE, SEGMENT_DRAFT, segment_name,
};

/// Room that is kept back, so that revoking, blocking and deleting work on a full disk.
pub const RESERVE_BYTES: u64 = 512 * 1024;
/// A full disk counts as mended once this much is free beside the reserve.
const MENDED_BYTES: u64 = 64 * 1024;
/// What a new segment and head take beside their frames, with blocks of up to 16 KiB.
const ROLL_BYTES: u64 = 32 * 1024;

pub struct Journal {
    disk: Arc<dyn Disk>,
    random: fastrand::Rng,
    position: Position,
    /// None at the start and after any error: a file that failed is never touched again.
    open: Option<OpenSegment>,
    sealed: bool,
}

struct OpenSegment {
    file: Box<dyn DiskFile>,
    salt: u32,
    next_sequence: u64,
    uncached_bytes: u64,
}

/// Where a journal stands.
pub struct Position {
    pub store: StoreId,
    /// The highest of any of the store's files. It never falls.
    pub format: Format,
    /// The newest segment, and the sequence of its opening frame.
    pub segment: u64,
    pub first_sequence: u64,
    /// Its last frame with records, or else its opening frame.
    pub last: Frame,
    pub last_sequence: u64,
    /// Its length, and that of the segments between it and the snapshot.
    pub bytes: u64,
    pub earlier_bytes: u64,
}

impl Position {
    /// A journal that has no frame yet, and will begin with this segment.
    pub fn at(store: StoreId, segment: u64) -> Self {
        let last = Frame::default();
        Self {
            store,
            format: Format::V1,
            segment,
            first_sequence: 1,
            last,
            last_sequence: 1,
            bytes: 0,
            earlier_bytes: 0,
        }
    }
}

impl Journal {
    /// Touches nothing until `reopen`.
    pub fn new(disk: Arc<dyn Disk>, position: Position, random: fastrand::Rng) -> Self {
        Self { disk, random, position, open: None, sealed: true }
    }

    pub fn store(&self) -> StoreId {
        self.position.store
    }

    /// The length of the segments since the snapshot.
    pub fn bytes(&self) -> u64 {
        self.position.earlier_bytes + self.position.bytes
    }

    /// Takes note that a snapshot has replaced this many bytes.
    pub fn shorten(&mut self, bytes: u64) {
        self.position.earlier_bytes -= bytes;
    }

    pub fn needs_seal(&self) -> bool {
        self.open.is_some() && !self.sealed
    }

    /// Makes sure that the store's files say `format` before another frame is written, so that
    /// an older release refuses them before it reads a record.
    pub fn require(&mut self, format: Format) {
        if format > self.position.format {
            log::info!(
                "the data is moving to format {}, which older versions of linklet refuse",
                format as u32
            );
            self.position.format = format;
            self.open = None;
        }
    }

    /// Returns once the frame is durable. An empty one is a seal: it shows that the frame before
    /// it was finished, so that damage there can't pass for a torn write.
    pub fn append(&mut self, frame: &mut Frame) -> io::Result<()> {
        self.reopen()?;
        let mut open = self.open.take().expect("just opened");
        let bytes = frame.finish(open.next_sequence, open.salt);
        open.file.append(bytes)?;
        open.file.sync()?;
        self.position.bytes += bytes.len() as u64;
        if self.position.bytes >= open.uncached_bytes + CACHED_BYTES_MAX {
            open.uncached_bytes = self.position.bytes;
            open.file.uncache(open.uncached_bytes);
        }
        self.sealed = frame.is_empty();
        if !self.sealed {
            self.position.last.clear();
            self.position.last.extend(frame.payload());
            self.position.last_sequence = open.next_sequence;
        }
        open.next_sequence += 1;
        self.open = Some(open);
        Ok(())
    }

    /// Unless a segment is open, starts one with a copy of the last frame. At start-up that frame
    /// may have come from the page cache alone, and later ones will build on it.
    pub fn reopen(&mut self) -> io::Result<()> {
        if self.open.is_some() {
            return Ok(());
        }
        self.start_segment().inspect_err(|_| {
            // They only take up room; the next attempt replaces any that stay.
            let _ = (self.disk.remove(SEGMENT_DRAFT), self.disk.remove(HEAD_DRAFT));
        })
    }

    /// Moves to a segment without records. Gives the header for a snapshot of everything before
    /// it, and the number of bytes that this snapshot will replace.
    pub fn roll(&mut self) -> io::Result<(FileHeader, u64)> {
        self.reopen()?;
        if !self.position.last.is_empty() {
            self.position.last.clear();
            self.position.last_sequence = self.open.take().expect("just opened").next_sequence;
            self.reopen()?;
        }
        let Position { segment, first_sequence, earlier_bytes, .. } = self.position;
        Ok((self.header(FileKind::Snapshot, segment, first_sequence), earlier_bytes))
    }

    /// Fills the reserve. Fails unless some room is left beside it.
    pub fn fill_reserve(&self) -> io::Result<()> {
        let probe = self.disk.occupy(RESERVE, RESERVE_BYTES + MENDED_BYTES);
        let kept = self.disk.occupy(RESERVE, RESERVE_BYTES);
        probe.and(kept)
    }

    /// Frees just enough of the reserve for a new segment and this frame. The rest stays out of
    /// the reach of whatever filled the disk. It fails rather than leave less than `kept_bytes`.
    pub fn draw_on_reserve(&self, frame: &Frame, kept_bytes: u64) -> io::Result<()> {
        let needed = (self.position.last.payload().len() + frame.payload().len()) as u64;
        let held = self.disk.open(RESERVE)?.length()?;
        match held.saturating_sub(needed + ROLL_BYTES) {
            left if left < kept_bytes => Err(io::ErrorKind::StorageFull.into()),
            left => self.disk.occupy(RESERVE, left),
        }
    }

    fn start_segment(&mut self) -> io::Result<()> {
        let sequence = self.position.last_sequence;
        // A segment that holds nothing beyond its opening frame is replaced, so that neither
        // retries nor restarts pile up files.
        let is_next = sequence > self.position.first_sequence;
        let segment = self.position.segment + u64::from(is_next);
        let header = self.header(FileKind::Segment, segment, sequence);
        let mut file = self.disk.create(SEGMENT_DRAFT)?;
        file.append(&header.encode())?;
        file.append(self.position.last.finish(sequence, header.salt))?;
        file.sync()?;
        let bytes = file.length()?;
        self.disk.rename(SEGMENT_DRAFT, &segment_name(segment))?;
        self.disk.sync_directory()?;

        let mut head = self.disk.create(HEAD_DRAFT)?;
        head.append(&FileHeader { kind: FileKind::Head, salt: 0, ..header }.encode())?;
        head.sync()?;
        self.disk.rename(HEAD_DRAFT, HEAD)?;
        self.disk.sync_directory()?;

        let position = &mut self.position;
        position.earlier_bytes += if is_next { position.bytes } else { 0 };
        (position.segment, position.first_sequence, position.bytes) = (segment, sequence, bytes);
        let (salt, next_sequence) = (header.salt, sequence + 1);
        self.open = Some(OpenSegment { file, salt, next_sequence, uncached_bytes: 0 });
        self.sealed = true;
        Ok(())
    }

    pub fn header(&mut self, kind: FileKind, segment: u64, sequence: u64) -> FileHeader {
        let Position { format, store, .. } = self.position;
        FileHeader { format, kind, store, salt: self.random.u32(..), segment, sequence }
    }
}
