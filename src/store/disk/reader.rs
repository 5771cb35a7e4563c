//! Reads every record of a store in order, and refuses anything but a torn tail.

use std::collections::VecDeque;
use std::io;

use super::frame::{FILE_HEADER_BYTES, FRAME_HEADER_BYTES, FileHeader, FileKind, Frame, StoreId};
use super::record::{self, Record};
use super::window::Window;
use super::{
    CURSOR, Cursor, Disk, DiskFile, Fault, HEAD, Listing, Position, Problem, SNAPSHOT, segment_name,
};
use crate::link::tagged::Unreadable;

/// This many files are held open from the start, so that a running server can't delete them from
/// under a backup. Any more are opened in turn.
const OPEN_FILES_MAX: usize = 32;

/// The snapshot and then the segments after it, or one backup.
pub struct Reader<'d> {
    disk: Option<&'d dyn Disk>,
    /// The file being read comes first.
    files: VecDeque<File>,
    /// The next record in that file, and the end of its frame.
    offset: u64,
    frame_end: u64,
    frame_start: u64,
    /// The first file's salt.
    origin: u32,
    record_offset: u64,
    next_sequence: u64,
    /// The file's `End` record has been read.
    ended: bool,
    /// Where a journal goes on, once all is read.
    pub position: Position,
    pub first_segment: u64,
    pub snapshot_bytes: u64,
    pub journal_has_records: bool,
    /// An unfinished write at the end of the newest segment: its file and offset.
    pub torn_tail: Option<(String, u64)>,
}

struct File {
    name: String,
    header: FileHeader,
    window: Option<Window>,
}

impl File {
    fn open(name: &str, file: io::Result<Box<dyn DiskFile>>) -> Result<Self, Fault> {
        let open = || {
            let window = Window::new(file?)?;
            Ok(Self { name: name.to_owned(), header: window.header()?, window: Some(window) })
        };
        open().map_err(|problem: Problem| problem.of(name))
    }

    fn open_as(disk: &dyn Disk, name: &str, kind: FileKind) -> Result<Self, Fault> {
        let file = Self::open(name, disk.open(name))?;
        if file.header.kind == kind { Ok(file) } else { Err(Problem::Foreign.of(name)) }
    }

    fn window(&mut self) -> &mut Window {
        self.window.as_mut().expect("the file being read is open")
    }
}

impl<'d> Reader<'d> {
    /// None if the directory holds no store yet.
    pub fn of_store(disk: &'d dyn Disk) -> Result<Option<Self>, Fault> {
        let if_present = |name, kind| match File::open_as(disk, name, kind) {
            Err(Fault { problem: Problem::Missing, .. }) => Ok(None),
            opened => opened.map(Some),
        };
        // Beside a running server, this order finds every frame that the snapshot relies on.
        let head = if_present(HEAD, FileKind::Head)?.map(|file| file.header);
        let snapshot = if_present(SNAPSHOT, FileKind::Snapshot)?;
        let segments = Listing::of(disk).map_err(|error| Problem::Io(error).of("."))?.segments;
        let Some(head) = head else {
            return match snapshot.is_none() && is_unborn(disk, &segments)? {
                true => Ok(None),
                false => Err(Problem::Missing.of(HEAD)),
            };
        };
        if snapshot.is_none() && segments.first() != Some(&1) {
            let first = segment_name(1);
            return Err(match head.segment {
                1 => Problem::Missing.of(&first),
                _ => Problem::Missing.of(&format!("{SNAPSHOT} (or {first}, if there was none)")),
            });
        }
        if snapshot.as_ref().is_some_and(|snapshot| snapshot.header.store != head.store) {
            return Err(Problem::Foreign.of(SNAPSHOT));
        }
        let (first, sequence) =
            snapshot.as_ref().map_or((1, 1), |file| (file.header.segment, file.header.sequence));
        let newest = head.segment.max(first).max(segments.last().copied().unwrap_or(0));
        let mut files = VecDeque::from_iter(snapshot);
        let mut earliest = sequence;
        for number in first..=newest {
            let mut file = File::open_as(disk, &segment_name(number), FileKind::Segment)?;
            let header = file.header;
            let follows =
                header.sequence == earliest || (number > first && header.sequence > earliest);
            if header.store != head.store || header.segment != number || !follows {
                return Err(Problem::Foreign.of(&file.name));
            }
            earliest = header.sequence + 1;
            if files.len() >= OPEN_FILES_MAX {
                file.window = None;
            }
            files.push_back(file);
        }
        let mut reader = Self::new(Some(disk), files, first)?;
        if let Some(cursor) = Cursor::read(disk).map_err(|error| Problem::Io(error).of(CURSOR))? {
            reader.skip_to(cursor)?;
        }
        reader.position.format = reader.position.format.max(head.format);
        Ok(Some(reader))
    }

    pub fn of_backup(name: &str, file: io::Result<Box<dyn DiskFile>>) -> Result<Self, Fault> {
        let file = File::open(name, file)?;
        if file.header.kind != FileKind::Backup {
            return Err(Problem::NoBackup.of(name));
        }
        Self::new(None, [file].into(), 1)
    }

    fn new(disk: Option<&'d dyn Disk>, files: VecDeque<File>, first: u64) -> Result<Self, Fault> {
        let format = files.iter().map(|file| file.header.format).max().unwrap_or_default();
        let mut reader = Self {
            disk,
            position: Position { format, ..Position::at(files[0].header.store, first) },
            origin: files[0].header.salt,
            files,
            frame_start: 0,
            offset: 0,
            frame_end: 0,
            record_offset: 0,
            next_sequence: 0,
            ended: false,
            first_segment: first,
            snapshot_bytes: 0,
            journal_has_records: false,
            torn_tail: None,
        };
        reader.begin_file().map_err(|problem| problem.of(&reader.files[0].name))?;
        Ok(reader)
    }

    pub fn store(&self) -> StoreId {
        self.position.store
    }

    /// The next record, and its bytes.
    pub fn next_record(&mut self) -> Result<Option<(Record<'_>, &[u8])>, Fault> {
        let length = match self.advance() {
            Ok(Some(length)) => length,
            Ok(None) => return Ok(None),
            Err(problem) => return Err(problem.of(&self.files[0].name)),
        };
        let (offset, File { name, window, .. }) = (self.record_offset, &mut self.files[0]);
        let window = window.as_mut().expect("the file being read is open");
        let bytes = window.read(offset, length).map_err(|error| Problem::Io(error).of(name))?;
        let record =
            Record::decode(bytes).map_err(|why| Problem::in_record(why, offset).of(name))?;
        Ok(Some((record, bytes)))
    }

    /// Offers `take` the packed links that come next in this frame, and moves past as many as it says.
    pub fn offer_packed(
        &mut self,
        take: impl FnOnce(record::PackedLinks<'_>) -> usize,
    ) -> Result<usize, Fault> {
        let File { name, window, .. } = &mut self.files[0];
        let window = window.as_mut().expect("the file being read is open");
        let rest = window.read(self.offset, (self.frame_end - self.offset) as usize);
        let mut rest = rest.map_err(|error| Problem::Io(error).of(name))?;
        let taken = take(record::PackedLinks(rest));
        for _ in 0..taken {
            let (bytes, after) = record::split_first(rest).expect("it was offered");
            (self.offset, rest) = (self.offset + bytes.len() as u64, after);
        }
        Ok(taken)
    }

    /// For when the record that was just read turns out to be unreadable after all.
    pub fn fault(&self, why: Unreadable) -> Fault {
        Problem::in_record(why, self.record_offset).of(&self.files[0].name)
    }

    /// The frame of the record that was just read.
    pub fn cursor(&self) -> Cursor {
        let (file, sequence) = (self.files[0].header, self.next_sequence - 1);
        Cursor { file, offset: self.frame_start, sequence, origin: self.origin }
    }

    /// Unless the cursor was left by files that have since been replaced.
    fn skip_to(&mut self, cursor: Cursor) -> Result<(), Fault> {
        let index = self.files.iter().position(|file| file.header == cursor.file);
        let Some(index) = index.filter(|_| cursor.origin == self.origin) else { return Ok(()) };
        self.files.drain(..index);
        (self.snapshot_bytes, self.position.bytes) = (0, 0);
        self.begin_file().map_err(|problem| problem.of(&self.files[0].name))?;
        let length = self.files[0].window().length;
        if length <= cursor.offset {
            return Err(Problem::CutShort { offset: length }.of(&self.files[0].name));
        }
        (self.offset, self.frame_end) = (cursor.offset, cursor.offset);
        self.next_sequence = cursor.sequence;
        Ok(())
    }

    /// Makes `next_record` give the record that it just gave once more.
    pub fn unread(&mut self) {
        self.offset = self.record_offset;
    }

    /// Moves past the next record, and gives its length.
    fn advance(&mut self) -> Result<Option<usize>, Problem> {
        // Each turn consumes a record, a frame or a file.
        while let Some(file) = self.files.front_mut() {
            if self.offset == self.frame_end {
                if !self.next_frame()? {
                    self.files.pop_front();
                    self.begin_file()?;
                }
                continue;
            }
            let is_segment = file.header.kind == FileKind::Segment;
            let offset = self.offset;
            let rest = file.window().read(offset, (self.frame_end - offset) as usize)?;
            let (bytes, _) = record::split_first(rest)
                .filter(|_| !self.ended)
                .ok_or(Problem::Damaged { offset })?;
            (self.record_offset, self.offset) = (offset, offset + bytes.len() as u64);
            match record::is_end(bytes) {
                false => return Ok(Some(bytes.len())),
                true if is_segment => return Err(Problem::Damaged { offset }),
                true => self.ended = true,
            }
        }
        Ok(None)
    }

    fn begin_file(&mut self) -> Result<(), Problem> {
        let Some(file) = self.files.front_mut() else { return Ok(()) };
        if let (None, Some(disk)) = (&file.window, self.disk) {
            let window = Window::new(disk.open(&file.name)?)?;
            file.header.salt = window.header()?.salt;
            file.window = Some(window);
        }
        (self.offset, self.frame_end) = (FILE_HEADER_BYTES as u64, FILE_HEADER_BYTES as u64);
        self.ended = false;
        let length = file.window().length;
        if file.header.kind == FileKind::Segment {
            self.next_sequence = file.header.sequence;
            self.position.segment = file.header.segment;
            self.position.first_sequence = file.header.sequence;
            self.position.earlier_bytes += std::mem::replace(&mut self.position.bytes, length);
        } else {
            self.next_sequence = 1;
            self.snapshot_bytes = length;
        }
        Ok(())
    }

    /// False when the file has given all that counts.
    fn next_frame(&mut self) -> Result<bool, Problem> {
        let successor = self.files.get(1).map(|file| file.header.sequence);
        let (offset, file) = (self.offset, &mut self.files[0]);
        let FileHeader { kind, salt, sequence: first_sequence, .. } = file.header;
        let is_segment = kind == FileKind::Segment;
        // The next segment takes over here. What follows is the frame that it copied, seals, or
        // a write that failed.
        if is_segment && successor == Some(self.next_sequence) {
            return Ok(false);
        }
        let window = file.window();
        if self.ended {
            return if offset == window.length {
                Ok(false)
            } else {
                Err(Problem::Damaged { offset })
            };
        }
        let is_newest = is_segment && successor.is_none();
        let is_opening = self.next_sequence == first_sequence;
        match window.frame(offset, salt)? {
            Some(frame) if frame.sequence == self.next_sequence => {
                self.frame_start = offset;
                self.offset += FRAME_HEADER_BYTES as u64;
                self.frame_end = self.offset + frame.payload_bytes as u64;
                self.next_sequence += 1;
                self.journal_has_records |= is_segment && frame.payload_bytes > 0;
                if is_newest && (is_opening || frame.payload_bytes > 0) {
                    self.position.last_sequence = frame.sequence;
                    self.position.last = Frame::default();
                    self.position.last.extend(window.read(self.offset, frame.payload_bytes)?);
                }
                Ok(true)
            }
            Some(_) => Err(Problem::Damaged { offset }),
            // A segment gets its name only once its opening frame is on disk.
            None if is_newest && !is_opening => {
                // Only one frame is ever unsynced, so a crash can't have left more than that.
                if window.goes_on_after(offset, salt)? {
                    return Err(Problem::Damaged { offset });
                }
                for later in offset + 1..window.length {
                    if window.frame(later, salt)?.is_some() {
                        return Err(Problem::Damaged { offset });
                    }
                }
                self.torn_tail = (offset < window.length).then(|| (file.name.clone(), offset));
                Ok(false)
            }
            None if window.is_cut_at(offset, salt)? => {
                Err(Problem::CutShort { offset: window.length })
            }
            None => Err(Problem::Damaged { offset }),
        }
    }
}

/// Whether these are the segments of a first start that never got as far as writing the head.
fn is_unborn(disk: &dyn Disk, segments: &[u64]) -> Result<bool, Fault> {
    if segments != [1] {
        return Ok(segments.is_empty());
    }
    let mut file = File::open_as(disk, &segment_name(1), FileKind::Segment)?;
    Ok(file.window().length == (FILE_HEADER_BYTES + FRAME_HEADER_BYTES) as u64)
}
