//! A log: the latest events, in the order in which they came, until they are sorted into days.
//!
//! It is a row of frames, each a header and a page of events. The header has a checksum (4 bytes),
//! the version (1), the page's length (2), and how much of the log was on disk by then (4).

use std::io;

use serde::{Deserialize, Serialize};

use super::event::Event;
use super::files::{Files, log_name};
use super::queue::PAGE_BYTES;
use crate::store::disk::DiskFile;

const VERSION: u8 = 1;
const HEADER_BYTES: usize = 11;
const FRAME_BYTES_MAX: usize = HEADER_BYTES + PAGE_BYTES;
/// It is read this much at a time.
const WINDOW_BYTES: usize = 4 * FRAME_BYTES_MAX;

/// A place among all logs. Their numbers only rise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Mark {
    pub log: u64,
    pub offset: u64,
}

/// Makes `frame` the frame for `page`, at the place `at`.
pub fn encode_frame(files: &Files, at: Mark, synced_bytes: u64, page: &[u8], frame: &mut Vec<u8>) {
    frame.clear();
    frame.extend([0, 0, 0, 0, VERSION]);
    frame.extend((page.len() as u16).to_le_bytes());
    frame.extend((synced_bytes as u32).to_le_bytes());
    frame.extend(page);
    let sum = checksum(files, at, &frame[4..]);
    frame[..4].copy_from_slice(&sum);
}

fn checksum(files: &Files, at: Mark, rest: &[u8]) -> [u8; 4] {
    let mut sum = files.checksum([at.log, at.offset]);
    sum.update(rest);
    sum.finalize().to_le_bytes()
}

/// An open log, as long as it was then. It can be read even once it is removed.
pub struct Log {
    pub number: u64,
    pub bytes: u64,
    file: Box<dyn DiskFile>,
}

pub struct Frames<'a> {
    files: &'a Files,
    log: &'a Log,
    offset: u64,
    window: Vec<u8>,
    window_offset: u64,
    pub is_damaged: bool,
}

pub struct Frame<'a> {
    pub start: Mark,
    page: &'a [u8],
    follows_damage: bool,
}

impl Log {
    pub fn open(files: &Files, number: u64) -> io::Result<Option<Self>> {
        let Some(file) = files.open(&log_name(number))? else { return Ok(None) };
        Ok(Some(Self { number, bytes: file.length()?, file }))
    }

    pub fn sync(&mut self) -> io::Result<()> {
        self.file.sync()
    }

    /// Fills each damaged stretch with frames that tell of a loss. The others keep their places,
    /// which days may refer to.
    pub fn mend(&self, files: &Files) -> io::Result<()> {
        files.replace(&log_name(self.number), |file| {
            let (mut frames, mut bytes) = (self.frames(files, 0), Vec::new());
            let mut end = Mark { log: self.number, offset: 0 };
            while let Some(frame) = frames.next()? {
                while end <= frame.start {
                    let mut filler = Vec::new();
                    frame.events().take(1).for_each(|loss| loss.encode(&mut filler));
                    let room = (frame.start.offset - end.offset) as usize;
                    let length = if room > FRAME_BYTES_MAX { FRAME_BYTES_MAX / 2 } else { room };
                    // No event starts with these.
                    filler.resize(length.saturating_sub(HEADER_BYTES), u8::MAX);
                    let page = if end == frame.start { frame.page } else { &filler };
                    encode_frame(files, end, end.offset, page, &mut bytes);
                    file.append(&bytes)?;
                    end.offset += bytes.len() as u64;
                }
            }
            Ok(())
        })
    }

    /// `offset` is 0, or where a frame starts.
    pub fn frames<'a>(&'a self, files: &'a Files, offset: u64) -> Frames<'a> {
        let window = Vec::new();
        Frames { files, log: self, offset, window, window_offset: 0, is_damaged: false }
    }
}

impl Frames<'_> {
    /// An unfinished write ends the log. Damage is passed over.
    pub fn next(&mut self) -> io::Result<Option<Frame<'_>>> {
        let follows_damage = self.header_at(self.offset)?.is_none();
        if follows_damage {
            let Some(offset) = self.past_damage()? else { return Ok(None) };
            (self.offset, self.is_damaged) = (offset, true);
            self.header_at(offset)?;
        }
        let start = Mark { log: self.log.number, offset: self.offset };
        let frame = &self.window[(self.offset - self.window_offset) as usize..];
        let page = &frame[HEADER_BYTES..][..usize::from(u16::from_le_bytes([frame[5], frame[6]]))];
        self.offset += (HEADER_BYTES + page.len()) as u64;
        Ok(Some(Frame { start, page, follows_damage }))
    }

    /// The next whole frame, if any later one says that the bad bytes had been on disk.
    fn past_damage(&mut self) -> io::Result<Option<u64>> {
        let mut first = None;
        for offset in self.offset + 1..self.log.bytes {
            let Some(synced_bytes) = self.header_at(offset)? else { continue };
            first.get_or_insert(offset);
            if synced_bytes > self.offset {
                return Ok(first);
            }
        }
        Ok(None)
    }

    /// What a whole frame there says was on disk. The window then holds that frame.
    fn header_at(&mut self, offset: u64) -> io::Result<Option<u64>> {
        if offset + HEADER_BYTES as u64 > self.log.bytes {
            return Ok(None);
        }
        let end = self.log.bytes.min(offset + FRAME_BYTES_MAX as u64);
        if offset < self.window_offset || end > self.window_offset + self.window.len() as u64 {
            self.window.resize((self.log.bytes - offset).min(WINDOW_BYTES as u64) as usize, 0);
            self.window_offset = offset;
            self.log.file.read_at(&mut self.window, offset)?;
        }
        let bytes = &self.window[(offset - self.window_offset) as usize..];
        let page_bytes = usize::from(u16::from_le_bytes([bytes[5], bytes[6]]));
        let at = Mark { log: self.log.number, offset };
        let is_whole = bytes[4] == VERSION
            && page_bytes <= PAGE_BYTES
            && (bytes.get(4..HEADER_BYTES + page_bytes))
                .is_some_and(|rest| bytes[..4] == checksum(self.files, at, rest));
        Ok(is_whole.then(|| u32::from_le_bytes([bytes[7], bytes[8], bytes[9], bytes[10]]).into()))
    }
}

impl<'a> Frame<'a> {
    /// Damage before it shows as a loss on the day of its first event.
    pub fn events(&self) -> impl Iterator<Item = Event<'a>> + use<'a> {
        let first = self.follows_damage.then(|| Event::all_in(self.page).next()).flatten();
        first.map(|event| Event::lost(event.day, 0)).into_iter().chain(Event::all_in(self.page))
    }
}
