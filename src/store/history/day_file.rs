//! One day's file: its facts, its dictionary of referrers, an index by link, and a trailer.

use std::io;

use serde::{Deserialize, Serialize};

use super::event::LOST;
use super::facts::{CLICKS_MAX, DICTIONARY_NAMES_MAX, Fact, FactReader, FactWriter, Label};
use super::files::{Files, damaged, day_name};
use super::log::Mark;
use super::names::Names;
use super::pages::{PageWriter, Stream, stored_bytes, stream_bytes};
use crate::clicks::{Day, HostName};
use crate::store::disk::DiskFile;
use crate::store::disk::frame::COUNTER_MAX;

const ENDING: &[u8; 8] = b"linkletH";
const VERSION: u8 = 1;
const END_OF_FACTS: u64 = 1 << 32;
const TRAILER_BYTES_MAX: usize = 128;
const INDEX_STEP_BYTES: u64 = 4096;
const INDEX_ENTRIES_MAX: usize = 512;
/// A link's referrers past this many are the first to go when room is short.
pub const MODEST_NAMES: u32 = 256;

/// On disk, in postcard's encoding. Its checksum, its length, the version and the ending follow.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Trailer {
    /// The file has the day's events from all that the logs held before this place.
    pub sealed_through: Mark,
    /// Some clicks of the day are lost, and their number is unknown.
    pub is_incomplete: bool,
    /// Those whose number is known.
    pub lost_clicks: u64,
    pub has_details: bool,
    pub last_link: u32,
    /// The most referrers that any link has.
    pub names_max: u32,
    /// What links' referrers take past the modest number.
    pub surplus_bytes: u64,
    dictionary_start: u64,
    index_start: u64,
    pub(super) stream_bytes: u64,
}

pub struct DayFile<'a> {
    files: &'a Files,
    day: Day,
    file: Box<dyn DiskFile>,
    pub trailer: Trailer,
    pub bytes: u64,
}

impl<'a> DayFile<'a> {
    pub fn open(files: &'a Files, day: Day) -> io::Result<Option<Self>> {
        let Some(file) = files.open(&day_name(day))? else { return Ok(None) };
        let bytes = file.length()?;
        let mut end = vec![0; bytes.min(TRAILER_BYTES_MAX as u64) as usize];
        file.read_at(&mut end, bytes.saturating_sub(TRAILER_BYTES_MAX as u64))?;
        let trailer = Trailer::decode(files, day, &end, bytes).ok_or_else(damaged)?;
        Ok(Some(Self { files, day, file, trailer, bytes }))
    }

    /// Its facts can be read up to the first bad page. Its dictionary can't be found.
    pub fn open_without_trailer(files: &'a Files, day: Day) -> io::Result<Self> {
        let file = files.disk.open(&day_name(day))?;
        let bytes = file.length()?;
        let stream_of = |stored| Stream { files, day, file: &*file, bytes: stream_bytes(stored) };
        // The last page is short, and ends somewhere in the place of the trailer.
        let mut ends =
            (bytes.saturating_sub(TRAILER_BYTES_MAX as u64)..=bytes).rev().map(stream_of);
        let end = ends.find(|stream| stream.ends_whole()).unwrap_or(stream_of(bytes)).bytes;
        let trailer = Trailer {
            dictionary_start: end,
            index_start: end,
            stream_bytes: end,
            ..Trailer::default()
        };
        Ok(Self { files, day, file, trailer, bytes })
    }

    pub fn facts(&self) -> FactReader<'_> {
        FactReader::new(self.stream(), 0..self.trailer.dictionary_start, 0)
    }

    /// From shortly before that link's record.
    pub fn facts_from(&self, link: u32) -> io::Result<FactReader<'_>> {
        let mut index = self.stream().read_from(self.trailer.index_start);
        let (mut link_before, mut start) = (0, 0);
        while index.position() < self.trailer.stream_bytes {
            let entry = (index.number()?, index.number()?);
            if entry.0 >= u64::from(link) {
                break;
            }
            (link_before, start) = entry;
        }
        let span = start..self.trailer.dictionary_start;
        Ok(FactReader::new(self.stream(), span, link_before as u32))
    }

    /// From the first record past `position` that the index knows.
    pub fn facts_after(&self, position: u64) -> io::Result<Option<FactReader<'_>>> {
        let mut index = self.stream().read_from(self.trailer.index_start);
        while index.position() < self.trailer.stream_bytes {
            let (link_before, start) = (index.number()? as u32, index.number()?);
            if start > position {
                return Ok(Some(FactReader::new(
                    self.stream(),
                    start..self.trailer.dictionary_start,
                    link_before,
                )));
            }
        }
        Ok(None)
    }

    /// Visits the dictionary's names in order, up to `count` of them.
    pub fn each_name(&self, count: usize, mut visit: impl FnMut(usize, &[u8])) -> io::Result<()> {
        let mut names = self.stream().read_from(self.trailer.dictionary_start);
        let mut spare = HostName::new();
        if count > 0 && names.number()? != END_OF_FACTS {
            return Err(damaged());
        }
        for place in 0..count {
            if names.position() >= self.trailer.index_start {
                break;
            }
            visit(place, names.bytes(&mut spare)?);
        }
        Ok(())
    }

    /// Its names, each in its place. None if one is there twice, or they are too many.
    pub(super) fn dictionary(&self, names_max: usize) -> io::Result<Option<Names>> {
        let (mut names, mut fits) = (Names::new(names_max), true);
        self.each_name(usize::MAX, |place, name| fits &= names.find_or_add(name) == Some(place))?;
        Ok(fits.then_some(names))
    }

    /// Reads every byte.
    pub fn check(&self) -> io::Result<()> {
        let mut facts = self.facts();
        while facts.advance()? {}
        self.dictionary(DICTIONARY_NAMES_MAX)?.ok_or_else(damaged)?;
        let mut index = self.stream().read_from(self.trailer.index_start);
        while index.position() < self.trailer.stream_bytes {
            index.number()?;
        }
        Ok(())
    }

    fn stream(&self) -> Stream<'_> {
        let bytes = self.trailer.stream_bytes;
        Stream { files: self.files, day: self.day, file: &*self.file, bytes }
    }
}

impl Trailer {
    pub(super) fn encode(&self, files: &Files, day: Day) -> Vec<u8> {
        let mut bytes = postcard::to_stdvec(self).expect("numbers encode");
        let length = bytes.len() as u8;
        bytes.extend(Self::checksum(files, day, &bytes));
        bytes.extend([length, VERSION].iter().chain(ENDING));
        bytes
    }

    fn decode(files: &Files, day: Day, end: &[u8], file_bytes: u64) -> Option<Self> {
        let (length, rest) = end.strip_suffix(ENDING)?.strip_suffix(&[VERSION])?.split_last()?;
        let (rest, sum) = rest.split_last_chunk()?;
        let (before, body) = rest.split_at(rest.len().checked_sub(usize::from(*length))?);
        let trailer: Self = postcard::from_bytes(body).ok()?;
        let pages_bytes = file_bytes - (end.len() - before.len()) as u64;
        let is_whole = *sum == Self::checksum(files, day, body)
            && trailer.stream_bytes <= file_bytes
            && stored_bytes(trailer.stream_bytes) == pages_bytes;
        (is_whole && trailer.is_possible()).then_some(trailer)
    }

    fn is_possible(&self) -> bool {
        let sizes =
            [self.dictionary_start, self.index_start, self.surplus_bytes, self.names_max.into()];
        sizes.into_iter().all(|size| size <= self.stream_bytes)
            && self.lost_clicks <= CLICKS_MAX
            && self.sealed_through.log < COUNTER_MAX
    }

    fn checksum(files: &Files, day: Day, body: &[u8]) -> [u8; 4] {
        let mut sum = files.checksum([u64::MAX, day.0 as u64]);
        sum.update(body);
        sum.finalize().to_le_bytes()
    }
}

/// Takes a day's facts in order.
pub struct DayWriter<'a> {
    facts: FactWriter<'a>,
    trailer: Trailer,
    /// The link before a record, and where that record starts.
    index: Vec<(u32, u64)>,
    index_step_bytes: u64,
    /// Of the link whose record is open.
    names: u32,
    /// That link's `(other)`, which ends its record.
    unnamed_clicks: u64,
}

impl DayWriter<'_> {
    /// Replaces the day's file with what `fill` pushes. Of `old`, the first two fields carry over.
    pub fn replace<'n>(
        files: &Files,
        day: Day,
        old: Trailer,
        dictionary: impl Iterator<Item = &'n [u8]>,
        fill: impl FnOnce(&mut DayWriter) -> io::Result<()>,
    ) -> io::Result<()> {
        let Trailer { sealed_through, is_incomplete, .. } = old;
        files.replace(&day_name(day), |file| {
            let mut writer = DayWriter {
                facts: FactWriter::new(PageWriter::new(files, day, file)),
                trailer: Trailer { sealed_through, is_incomplete, ..Trailer::default() },
                index: Vec::new(),
                index_step_bytes: INDEX_STEP_BYTES,
                names: 0,
                unnamed_clicks: 0,
            };
            fill(&mut writer)?;
            let trailer = writer.finish(dictionary)?;
            file.append(&trailer.encode(files, day))
        })
    }

    /// None before the first fact.
    pub fn link(&self) -> Option<u32> {
        self.facts.link()
    }

    /// Counts a referrer of the link whose record is open as `(other)`.
    pub fn push_unnamed(&mut self, clicks: u64) {
        self.unnamed_clicks += clicks;
    }

    pub fn push(&mut self, fact: &Fact) -> io::Result<()> {
        if fact.label == Label::UNNAMED {
            self.push_unnamed(fact.clicks);
            return Ok(());
        }
        if let Some(link_before) = self.facts.link().filter(|link| *link != fact.link) {
            self.end_record()?;
            self.add_to_index(link_before);
            self.names = 0;
        }
        let start = self.facts.pages.position();
        self.facts.push(fact)?;
        self.trailer.last_link = fact.link;
        self.trailer.lost_clicks += if fact.link == LOST { fact.clicks } else { 0 };
        self.trailer.has_details |= fact.label.audience().is_none_or(|it| it.is_detailed());
        if fact.label.is_name() {
            self.names += 1;
            self.trailer.names_max = self.trailer.names_max.max(self.names);
            if self.names > MODEST_NAMES {
                self.trailer.surplus_bytes += self.facts.pages.position() - start;
            }
        }
        Ok(())
    }

    fn end_record(&mut self) -> io::Result<()> {
        if let (Some(link), clicks @ 1..) = (self.link(), std::mem::take(&mut self.unnamed_clicks))
        {
            self.facts.push(&Fact::of(link, Label::UNNAMED, clicks))?;
        }
        self.facts.end_record();
        Ok(())
    }

    fn add_to_index(&mut self, link_before: u32) {
        let start = self.facts.pages.position();
        if start < self.index.last().map_or(0, |entry| entry.1) + self.index_step_bytes {
            return;
        }
        self.index.push((link_before, start));
        if self.index.len() == INDEX_ENTRIES_MAX {
            self.index = self.index.iter().copied().skip(1).step_by(2).collect();
            self.index_step_bytes *= 2;
        }
    }

    fn finish<'n>(mut self, dictionary: impl Iterator<Item = &'n [u8]>) -> io::Result<Trailer> {
        self.end_record()?;
        let mut pages = self.facts.pages;
        let dictionary_start = pages.position();
        // No record starts so, which tells a reader without the trailer where the facts end.
        pages.number(END_OF_FACTS);
        for name in dictionary {
            pages.bytes(name);
            pages.write_full_page()?;
        }
        let index_start = pages.position();
        for (link_before, start) in self.index {
            pages.number(link_before.into());
            pages.number(start);
            pages.write_full_page()?;
        }
        Ok(Trailer { dictionary_start, index_start, stream_bytes: pages.finish()?, ..self.trailer })
    }
}
