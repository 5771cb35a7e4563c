//! Moves a closed log's events into their days' files.
//!
//! A day's file says how far into the logs it reaches, so a crash at any point counts nothing twice.

use std::collections::BTreeSet;
use std::io;

use super::day_file::{DayFile, DayWriter, Trailer};
use super::facts::{DICTIONARY_NAMES_MAX, FactReader, FactWriter};
use super::files::{RUNS, day_name, is_damage, log_name};
use super::log::{Log, Mark};
use super::merge::merge;
use super::names::Names;
use super::pages::{PageWriter, Stream};
use super::runs::Sorter;
use super::{History, Terms};
use crate::clicks::Day;

/// Of one link on one day.
const NAMES_MAX: u32 = 8192;
const NAMES_MIN: u32 = 8;
/// Once a day has this part of `disk`, its links are allowed ever fewer referrers.
const DAY_SHARE: u64 = 32;
/// One link and the dictionary can't fill this, so a flood on one holds back no other.
const DAY_SHARE_BYTES_MIN: u64 = 1 << 20;

impl History {
    pub(super) fn seal(
        &self,
        number: u64,
        terms: Terms,
        pause: &mut dyn FnMut(),
    ) -> io::Result<()> {
        let Some(log) = Log::open(&self.files, number)? else { return Ok(()) };
        let (mut days, mut frames) = (BTreeSet::new(), log.frames(&self.files, 0));
        while let Some(frame) = frames.next()? {
            let mut last = None;
            days.extend(
                frame.events().map(|it| it.day).filter(|day| last.replace(*day) != Some(*day)),
            );
            pause();
        }
        if frames.is_damaged {
            ::log::warn!("{} is damaged, so history lacks some clicks", log_name(number));
        }
        for day in days.range(terms.first_day..) {
            while !self.seal_some(&log, *day, terms, pause)? {}
        }
        self.files.disk.sync_directory()?;
        self.files.disk.remove(&log_name(number))
    }

    /// True once the day has all that the log holds for it.
    fn seal_some(
        &self,
        log: &Log,
        day: Day,
        terms: Terms,
        pause: &mut dyn FnMut(),
    ) -> io::Result<bool> {
        let merged = DayFile::open(&self.files, day)
            .and_then(|old| self.merge_into(old.as_ref(), log, day, terms, pause));
        if merged.is_err() {
            let _ = self.files.disk.remove(RUNS);
        }
        match merged {
            Err(error) if is_damage(&error) && self.files.check(&day_name(day)).is_err() => {
                ::log::warn!("{} is damaged, and only what can be read is kept", day_name(day));
                self.files.salvage(day).map(|()| false)
            }
            merged => merged,
        }
    }

    fn merge_into(
        &self,
        old: Option<&DayFile>,
        log: &Log,
        day: Day,
        terms: Terms,
        pause: &mut dyn FnMut(),
    ) -> io::Result<bool> {
        let (files, sizes) = (&self.files, self.sizes);
        let mut trailer = old.map_or_else(Trailer::default, |old| old.trailer);
        let old_bytes = old.map_or(0, |old| old.bytes);
        let end = Mark { log: log.number, offset: log.bytes };
        let start = trailer.sealed_through.max(Mark { offset: 0, ..end });
        if start >= end {
            return Ok(true);
        }
        self.check_room(old_bytes + log.bytes)?;
        let mut dictionary = dictionary_of(old, sizes.dictionary_names)?;

        let mut file = files.disk.create(RUNS)?;
        let mut out = FactWriter::new(PageWriter::new(files, day, &mut *file));
        let sorter = Sorter::new(sizes.sorting_bytes, &mut dictionary);
        let runs =
            sorter.sort(log.frames(files, start.offset), day, sizes.runs, &mut out, pause)?;
        let bytes = out.pages.finish()?;
        let file = files.disk.open(RUNS)?;
        files.disk.remove(RUNS)?;
        let stream = Stream { files, day, file: &*file, bytes };
        let readers = runs.spans.into_iter().map(|span| FactReader::new(stream, span, 0)).collect();

        trailer.sealed_through = runs.next.unwrap_or(end);
        trailer.is_incomplete |= runs.is_incomplete;
        let names_max = names_max(old_bytes, terms.disk_bytes);
        DayWriter::replace(files, day, trailer, dictionary.iter(), |out| {
            merge(old, readers, names_max, out, pause)
        })?;
        Ok(runs.next.is_none())
    }
}

/// The day's names keep their places, even if it was written with more `memory`.
fn dictionary_of(old: Option<&DayFile>, names_max: usize) -> io::Result<Names> {
    let Some(old) = old else { return Ok(Names::new(names_max)) };
    match old.dictionary(names_max)? {
        Some(names) => Ok(names),
        None => old.dictionary(DICTIONARY_NAMES_MAX)?.ok_or_else(super::files::damaged),
    }
}

/// It halves with each eighth that the day is past its share, so the heaviest links are held first.
fn names_max(day_bytes: u64, disk_bytes: u64) -> u32 {
    let share = (disk_bytes / DAY_SHARE).max(DAY_SHARE_BYTES_MIN);
    let halvings = day_bytes.saturating_sub(share).div_ceil(share / 8 + 1);
    (NAMES_MAX >> halvings.min(31)).max(NAMES_MIN)
}
