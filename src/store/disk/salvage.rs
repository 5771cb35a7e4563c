//! Finds every intact record in damaged files, and says where the others were.

use std::borrow::Cow;
use std::io;

use super::frame::{
    FILE_HEADER_BYTES, FRAME_HEADER_BYTES, FileHeader, FileKind, Format, FrameHeader,
    PAYLOAD_BYTES_MAX, StoreId,
};
use super::record::{self, Record};
use super::window::Window;
use super::{Disk, DiskFile, Fault, HEAD, Listing, Problem, SNAPSHOT, seeds, segment_name};
use crate::link::Link;
use crate::link::tagged::Unreadable;
use crate::store::packed::Packed;

/// Disks fail to read in blocks of this size.
const BLOCK_BYTES: u64 = 4096;
/// Two empty frames and the header of a third: an opening frame, a seal, and a write.
const HEADERS_IN_A_ROW_MAX: u64 = 3;

/// What a salvage comes across, in the order of the store's history.
pub enum Found<'a> {
    Record(&'a Record<'a>, &'a [u8]),
    /// Something is wrong, but no record is lost by it.
    Harmless(Fault),
    /// Records are lost: these many bytes if that is known, which may still be half legible.
    Loss {
        fault: Fault,
        bytes: Option<u64>,
        remains: Option<&'a Record<'a>>,
    },
}

type Visit<'v> = &'v mut dyn FnMut(Found<'_>);
type Unpack<'u> = &'u dyn Fn(Packed<'_>) -> Result<Link, Unreadable>;

/// The files of a damaged store, or one damaged backup.
pub struct Salvage<'d> {
    disk: &'d dyn Disk,
    /// The snapshot or backup, if it is there.
    base: Option<Source>,
    segments: Vec<(u64, Source)>,
    /// None for a backup, which has no head.
    head: Option<Result<FileHeader, Fault>>,
    store: StoreId,
    id: IdKnown,
    format: Format,
    unpack: Option<Unpack<'d>>,
}

struct Source {
    name: String,
    /// If it is damaged, what the rest of the file tells of it, and the other fields as they stand.
    header: FileHeader,
    problem: Option<Problem>,
    id: IdKnown,
}

/// How sure the store's id is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum IdKnown {
    ByChecksum,
    /// The records bear out its first bytes.
    AsItStands,
    /// The records give the bytes that their checksums need, and no more.
    OnlyPrefix,
    Not,
}

impl Source {
    fn open(disk: &dyn Disk, name: &str) -> Result<Self, Fault> {
        let mut bytes = [0; FILE_HEADER_BYTES];
        let mut window = open_window(disk, name)?;
        let present = window.read(0, FILE_HEADER_BYTES).map_err(|error| io_fault(error, name))?;
        bytes[..present.len()].copy_from_slice(present);
        let (header, problem, id) = match FileHeader::decode(present) {
            Ok(header) => (header, None, IdKnown::ByChecksum),
            Err(Problem::Newer) => return Err(Problem::Newer.of(name)),
            Err(problem) => {
                let (header, id) =
                    rebuild_header(&bytes, &mut window).map_err(|error| io_fault(error, name))?;
                let is_ours = matches!(problem, Problem::Unrecognised) && id != IdKnown::Not;
                (header, Some(if is_ours { Problem::Damaged { offset: 0 } } else { problem }), id)
            }
        };
        Ok(Self { name: name.to_owned(), header, problem, id })
    }

    fn trusted(&self) -> Option<FileHeader> {
        self.problem.is_none().then_some(self.header)
    }
}

/// Every record's checksum needs the store's id, which a backup has nowhere else.
fn rebuild_header(
    bytes: &[u8; FILE_HEADER_BYTES],
    window: &mut Window,
) -> io::Result<(FileHeader, IdKnown)> {
    if let Some(header) = FileHeader::corrected(bytes) {
        return Ok((header, IdKnown::ByChecksum));
    }
    let mut header = FileHeader::unchecked(bytes, FileKind::Snapshot);
    // One random id in a million has such a run.
    let is_blanked = header.store.windows(4).any(|run| run.iter().all(|byte| *byte == run[0]));
    let id = match seeds::find_store_prefix(window)? {
        None => IdKnown::Not,
        Some(prefix) if header.store.starts_with(&prefix) && !is_blanked => IdKnown::AsItStands,
        Some(prefix) => {
            header.store[..prefix.len()].copy_from_slice(&prefix);
            IdKnown::OnlyPrefix
        }
    };
    Ok((header, id))
}

impl<'d> Salvage<'d> {
    pub fn of_store(disk: &'d dyn Disk) -> Result<Self, Fault> {
        let listing = Listing::of(disk).map_err(|error| io_fault(error, "."))?;
        let base = listing.snapshot.then(|| Source::open(disk, SNAPSHOT)).transpose()?;
        let head = listing.head.then(|| Source::open(disk, HEAD)).transpose()?;
        let open = |number| Ok((number, Source::open(disk, &segment_name(number))?));
        let segments = listing.segments.into_iter().map(open).collect::<Result<Vec<_>, _>>()?;
        let sources = || base.iter().chain(segments.iter().map(|(_, file)| file)).chain(&head);
        let witness = sources().min_by_key(|file| (file.problem.is_some(), file.id));
        let id = witness.map_or(IdKnown::Not, |file| file.id);
        let header = witness.map(|file| file.header);
        let store = header.map(|header| header.store).unwrap_or_default();
        let formats = sources().filter_map(Source::trusted).chain(header).map(|file| file.format);
        let format = formats.max().unwrap_or_default();
        let head = match head {
            None => Err(Problem::Missing.of(HEAD)),
            Some(Source { problem: Some(problem), .. }) => Err(problem.of(HEAD)),
            Some(head) if head.header.store != store => Err(Problem::Foreign.of(HEAD)),
            Some(head) => Ok(head.header),
        };
        Ok(Self { disk, base, segments, head: Some(head), store, id, format, unpack: None })
    }

    pub fn of_backup(disk: &'d dyn Disk, name: &str) -> Result<Self, Fault> {
        let base = Source::open(disk, name)?;
        let FileHeader { store, format, .. } = base.header;
        let (id, base, segments) = (base.id, Some(base), Vec::new());
        Ok(Self { disk, base, segments, head: None, store, id, format, unpack: None })
    }

    /// Whether the snapshot or backup is one of linklet's files, by its header or by its records. An
    /// archive of a data directory has records too, but in the wrong order.
    pub fn is_recognised(&self) -> bool {
        self.base.as_ref().is_some_and(|base| {
            base.id != IdKnown::Not
                && open_window(self.disk, &base.name).is_ok_and(|mut it| !it.holds_another_file())
        })
    }

    /// Has it find packed links as plain ones. Those that `unpack` can't read are losses.
    pub fn unpacking(self, unpack: Unpack<'d>) -> Self {
        Self { unpack: Some(unpack), ..self }
    }

    pub fn store(&self) -> StoreId {
        self.store
    }

    pub fn id_known(&self) -> IdKnown {
        self.id
    }

    pub fn format(&self) -> Format {
        self.format
    }

    /// Fails only on a file that can't be opened, or that a newer version wrote.
    pub fn run(self, visit: Visit<'_>) -> Result<(), Fault> {
        let Self { disk, base, segments, head, store, unpack, .. } = self;
        let mut newest = 0;
        match head {
            Some(Ok(head)) => newest = head.segment,
            Some(Err(fault)) => visit(Found::Harmless(fault)),
            None => {}
        }
        let oldest = segments.first().map(|(number, _)| *number);
        let mut expected = match base.as_ref().map(Source::trusted) {
            Some(Some(header)) if header.kind == FileKind::Snapshot => {
                newest = newest.max(header.segment);
                header.segment
            }
            None if oldest.unwrap_or(newest) != 1 => {
                visit(whole_loss(Problem::Missing, SNAPSHOT));
                oldest.unwrap_or(newest)
            }
            _ => oldest.unwrap_or(newest),
        };
        if let Some(base) = base {
            Scan::new(disk, base, store, Ending::EndRecord, unpack)?.run(visit)?;
        }
        let first = expected;
        let mut segments = segments.into_iter().filter(|(number, _)| *number >= first).peekable();
        while let Some((number, source)) = segments.next() {
            report_missing(expected, number - 1, visit);
            expected = number + 1;
            if source.trusted().is_some_and(|header| header.store != store) {
                visit(whole_loss(Problem::Foreign, &source.name));
                continue;
            }
            let successor = segments.peek().filter(|(next, _)| *next == expected);
            let ending = match successor.and_then(|(_, next)| next.trusted()) {
                Some(next) if next.store == store => Ending::Before(next.sequence),
                _ => Ending::Unknown,
            };
            Scan::new(disk, source, store, ending, unpack)?.run(visit)?;
        }
        report_missing(expected.max(1), newest, visit);
        Ok(())
    }
}

fn report_missing(first: u64, last: u64, visit: Visit<'_>) {
    let name = match last.checked_sub(first) {
        None => return,
        Some(0) => segment_name(first),
        Some(_) => format!("each of {} to {}", segment_name(first), segment_name(last)),
    };
    visit(whole_loss(Problem::Missing, &name));
}

fn whole_loss(problem: Problem, file: &str) -> Found<'static> {
    Found::Loss { fault: problem.of(file), bytes: None, remains: None }
}

/// How to tell that a file has given all that it should.
#[derive(Clone, Copy, PartialEq)]
enum Ending {
    EndRecord,
    /// The next segment opens with this sequence.
    Before(u64),
    Unknown,
    Reached,
}

/// One file, tried byte by byte wherever no valid frame stands.
struct Scan<'u> {
    unpack: Option<Unpack<'u>>,
    name: String,
    window: Window,
    store: StoreId,
    salt: u32,
    /// Until it is reported, along with any damage that adjoins it.
    header_problem: Option<Problem>,
    ending: Ending,
    offset: u64,
    /// Everything before this has been reported.
    reported: u64,
    /// The end of the last frame whose header was valid, and whether its payload was.
    frame_end: u64,
    is_frame_valid: bool,
    /// None after damage that may have held frames.
    next_sequence: Option<u64>,
}

impl<'u> Scan<'u> {
    fn new(
        disk: &dyn Disk,
        source: Source,
        store: StoreId,
        ending: Ending,
        unpack: Option<Unpack<'u>>,
    ) -> Result<Self, Fault> {
        let mut window = open_window(disk, &source.name)?;
        let first_sequence = if ending == Ending::EndRecord { 1 } else { source.header.sequence };
        let next_sequence = source.trusted().map(|_| first_sequence);
        let Source { name, header: FileHeader { mut salt, .. }, problem, id } = source;
        if id != IdKnown::ByChecksum {
            let found = seeds::find_salt(&mut window, &store);
            salt = found.map_err(|error| io_fault(error, &name))?.unwrap_or(salt);
        }
        let offset = FILE_HEADER_BYTES as u64;
        // Every file had a frame, so without one it is cut short.
        let ending = if window.length <= offset { Ending::EndRecord } else { ending };
        let header_problem = problem.filter(|_| window.length > offset);
        let (reported, frame_end, is_frame_valid) = (offset, offset, false);
        Ok(Self {
            unpack,
            name,
            window,
            store,
            salt,
            header_problem,
            ending,
            offset,
            reported,
            frame_end,
            is_frame_valid,
            next_sequence,
        })
    }

    fn run(mut self, visit: Visit<'_>) -> Result<(), Fault> {
        self.scan(visit).map_err(|problem| problem.of(&self.name))
    }

    fn scan(&mut self, visit: Visit<'_>) -> Result<(), Problem> {
        while self.offset < self.window.length && !self.is_handed_over() {
            if !(self.take_frame_header(visit)? || self.take_record(visit)?) {
                self.offset += 1;
            }
        }
        let ends_in_damage = self.reported < self.offset;
        self.report_gap(visit)?;
        let is_whole = self.is_handed_over()
            || (self.ending == Ending::Unknown && self.frame_end <= self.window.length)
            || self.ending == Ending::Reached
            || (matches!(self.ending, Ending::Before(_)) && self.next_sequence.is_none());
        if !is_whole && (!ends_in_damage || self.frame_end > self.window.length) {
            visit(whole_loss(Problem::CutShort { offset: self.window.length }, &self.name));
        }
        Ok(())
    }

    fn is_handed_over(&self) -> bool {
        let Ending::Before(end) = self.ending else { return false };
        self.offset >= self.frame_end && self.next_sequence.is_some_and(|next| next >= end)
    }

    fn take_frame_header(&mut self, visit: Visit<'_>) -> Result<bool, Problem> {
        let bytes = self.window.read(self.offset, FRAME_HEADER_BYTES)?;
        let Some(header) = FrameHeader::decode(bytes, self.salt) else { return Ok(false) };
        self.report_gap(visit)?;
        if self.next_sequence.is_some_and(|next| next != header.sequence) {
            visit(whole_loss(Problem::Damaged { offset: self.offset }, &self.name));
        }
        self.next_sequence = Some(header.sequence);
        self.frame_end = self.offset;
        if !self.is_handed_over() {
            self.is_frame_valid = self.window.frame(self.offset, self.salt)?.is_some();
            self.next_sequence = Some(header.sequence + 1);
            self.pass(FRAME_HEADER_BYTES);
            self.frame_end = self.offset + header.payload_bytes as u64;
        }
        Ok(true)
    }

    fn take_record(&mut self, visit: Visit<'_>) -> Result<bool, Problem> {
        let length = record::length(self.window.read(self.offset, 4)?);
        let Some(length) = length.filter(|length| *length <= PAYLOAD_BYTES_MAX) else {
            return Ok(false);
        };
        let bytes = self.window.read(self.offset, length)?;
        // Within a valid frame, an unknown kind is a newer version's. Elsewhere it is noise.
        let is_vouched_for = self.is_frame_valid && self.offset < self.frame_end;
        let is_plausible = bytes.len() == length && (is_vouched_for || record::is_known(bytes));
        if !is_plausible || !record::is_intact(bytes, &self.store) {
            return Ok(false);
        }
        match decode(bytes, self.unpack) {
            Err(Unreadable::Newer) => return Err(Problem::Newer),
            Err(Unreadable::Malformed) => return Ok(false),
            Ok(_) => self.report_gap(visit)?,
        }
        let bytes = self.window.read(self.offset, length)?;
        match decode(bytes, self.unpack) {
            Ok(Record::End) => self.ending = Ending::Reached,
            Ok(link @ Record::Link(_)) if record::is_packed(bytes) => {
                let mut plain = Vec::new();
                link.encode(&self.store, &mut plain);
                visit(Found::Record(&link, &plain));
            }
            Ok(record) => visit(Found::Record(&record, bytes)),
            // Only if the disk gave other bytes this time.
            Err(_) => return Ok(false),
        }
        self.pass(length);
        Ok(true)
    }

    fn pass(&mut self, bytes: usize) {
        self.offset += bytes as u64;
        self.reported = self.offset;
    }

    fn report_gap(&mut self, visit: Visit<'_>) -> io::Result<()> {
        let offset = std::mem::replace(&mut self.reported, self.offset);
        let bytes = self.offset - offset;
        let header_problem = self.header_problem.take();
        if bytes == 0 {
            if let Some(problem) = header_problem {
                visit(Found::Harmless(problem.of(&self.name)));
            }
            return Ok(());
        }
        if self.offset > self.frame_end {
            self.next_sequence = None;
        }
        let header_bytes = FRAME_HEADER_BYTES as u64;
        let is_only_headers = offset >= self.frame_end
            && bytes.is_multiple_of(header_bytes)
            && bytes <= HEADERS_IN_A_ROW_MAX * header_bytes;
        let gap = self.window.read(offset, bytes.min(PAYLOAD_BYTES_MAX as u64) as usize)?;
        let first = record::split_first(gap).map(|(first, _)| first);
        let remains = first.and_then(|first| decode(first, self.unpack).ok());
        let lacks_codebook = first.is_some_and(|first| {
            matches!(Record::decode(first), Ok(Record::Packed(link)) if link.codebook.is_some())
                && record::is_intact(first, &self.store)
        });
        let problem = if lacks_codebook {
            Problem::NoDictionary { offset }
        } else {
            Problem::Damaged { offset }
        };
        let fault = header_problem.unwrap_or(problem).of(&self.name);
        match is_only_headers || self.ending == Ending::Reached {
            true => visit(Found::Harmless(fault)),
            false => visit(Found::Loss { fault, bytes: Some(bytes), remains: remains.as_ref() }),
        }
        Ok(())
    }
}

fn decode<'b>(bytes: &'b [u8], unpack: Option<Unpack<'_>>) -> Result<Record<'b>, Unreadable> {
    match (Record::decode(bytes)?, unpack) {
        (Record::Packed(packed), Some(unpack)) => Ok(Record::Link(Cow::Owned(unpack(packed)?))),
        (record, _) => Ok(record),
    }
}

fn open_window(disk: &dyn Disk, name: &str) -> Result<Window, Fault> {
    let window = disk.open(name).and_then(|file| Window::new(Box::new(Forgiving(file))));
    window.map_err(|error| io_fault(error, name))
}

fn io_fault(error: io::Error, name: &str) -> Fault {
    Problem::Io(error).of(name)
}

/// Reads zeros where the disk gives an error, so that a bad block loses only its own records.
struct Forgiving(Box<dyn DiskFile>);

impl DiskFile for Forgiving {
    fn length(&self) -> io::Result<u64> {
        self.0.length()
    }

    fn read_at(&self, mut buffer: &mut [u8], mut offset: u64) -> io::Result<()> {
        if self.0.read_at(buffer, offset).is_ok() {
            return Ok(());
        }
        while !buffer.is_empty() {
            let bytes = buffer.len().min((BLOCK_BYTES - offset % BLOCK_BYTES) as usize);
            let (block, rest) = buffer.split_at_mut(bytes);
            if self.0.read_at(block, offset).is_err() {
                block.fill(0);
            }
            (buffer, offset) = (rest, offset + bytes as u64);
        }
        Ok(())
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.append(bytes)
    }

    fn sync(&mut self) -> io::Result<()> {
        self.0.sync()
    }

    fn uncache(&self, bytes: u64) {
        self.0.uncache(bytes);
    }
}
