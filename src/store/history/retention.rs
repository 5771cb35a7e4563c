//! Keeps history within `keep` and `disk`.

use std::io;

use super::day_file::{DayFile, DayWriter, MODEST_NAMES, Trailer};
use super::event::LOST;
use super::facts::{DICTIONARY_NAMES_MAX, Fact, Label};
use super::files::{Files, Listing, day_name, is_damage};
use super::names::Names;
use super::{History, Terms};
use crate::clicks::{Audience, Day};

/// The newest days that have gone, and that have lost their breakdowns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pruned {
    pub removed: Option<Day>,
    pub stripped: Option<Day>,
}

struct Stored {
    day: Day,
    bytes: u64,
    /// The default one if it is damaged.
    trailer: Trailer,
}

impl History {
    /// Gives the bytes that the days then take.
    pub(super) fn prune(
        &self,
        terms: Terms,
        pruned: &mut Pruned,
        pause: &mut dyn FnMut(),
    ) -> io::Result<u64> {
        let files = &self.files;
        let mut days = Vec::new();
        for day in Listing::of(&*files.disk)?.days {
            if day < terms.first_day {
                files.disk.remove(&day_name(day))?;
                pruned.removed = Some(day);
            } else {
                days.push(Stored::of(files, day)?);
            }
            pause();
        }
        let total = |days: &[Stored]| days.iter().map(|day| day.bytes).sum::<u64>();
        while total(&days) > terms.disk_bytes - terms.log_bytes() {
            // A flood of referrers gives way before anyone's old days do.
            let surplus_bytes: u64 = days.iter().map(|day| day.trailer.surplus_bytes).sum();
            let is_flooded = surplus_bytes > terms.disk_bytes / 2;
            let chosen = match is_flooded {
                true => (0..days.len()).max_by_key(|at| days[*at].trailer.surplus_bytes),
                false => days.iter().position(|day| day.trailer.has_details),
            };
            // Where even a smaller copy has no room, only removing helps.
            let Some(at) = chosen.filter(|at| self.check_room(days[*at].bytes).is_ok()) else {
                let oldest = days.remove(0).day;
                files.disk.remove(&day_name(oldest))?;
                pruned.removed = Some(oldest);
                continue;
            };
            let day = days[at].day;
            let old = DayFile::open(files, day)?.ok_or(io::ErrorKind::NotFound)?;
            match if is_flooded {
                trim(files, day, &old, pause)
            } else {
                strip(files, day, &old, pause)
            } {
                Err(error) if is_damage(&error) => files.salvage(day)?,
                outcome => outcome?,
            }
            pruned.stripped = if is_flooded { pruned.stripped } else { Some(day) };
            days[at] = Stored::of(files, day)?;
        }
        Ok(total(&days))
    }
}

impl Stored {
    fn of(files: &Files, day: Day) -> io::Result<Self> {
        let (bytes, trailer) = match DayFile::open(files, day) {
            Ok(file) => file.map(|file| (file.bytes, file.trailer)).unwrap_or_default(),
            Err(error) if is_damage(&error) => {
                (files.disk.open(&day_name(day))?.length()?, Trailer::default())
            }
            Err(error) => return Err(error),
        };
        Ok(Self { day, bytes, trailer })
    }
}

impl Files {
    /// Replaces a damaged day with the clicks of the links that can be read, and marks it incomplete.
    pub fn salvage(&self, day: Day) -> io::Result<()> {
        let old = match DayFile::open(self, day) {
            Err(error) if is_damage(&error) => None,
            opened => opened?,
        };
        let mut trailer = old.as_ref().map_or_else(Trailer::default, |old| old.trailer);
        trailer.is_incomplete = true;
        DayWriter::replace(self, day, trailer, std::iter::empty(), |out| {
            match old.as_ref().map_or(Ok(()), |old| copy_totals(old, out, &mut || {})) {
                Err(error) if is_damage(&error) => Ok(()),
                copied => copied,
            }
        })
    }
}

/// Leaves each link its clicks and its bots.
fn strip(files: &Files, day: Day, old: &DayFile, pause: &mut dyn FnMut()) -> io::Result<()> {
    let no_names = std::iter::empty();
    DayWriter::replace(files, day, old.trailer, no_names, |out| copy_totals(old, out, pause))
}

fn copy_totals(old: &DayFile, out: &mut DayWriter, pause: &mut dyn FnMut()) -> io::Result<()> {
    let (mut facts, mut link, mut people, mut bots) = (old.facts(), LOST, 0, 0);
    loop {
        let has_more = facts.advance();
        if !matches!(has_more, Ok(true)) || facts.fact.link != link {
            for (audience, clicks) in [(Audience::UNRECORDED, people), (Audience::BOTS, bots)] {
                if clicks > 0 {
                    out.push(&Fact::of(link, audience.into(), clicks))?;
                }
            }
            (link, people, bots) = (facts.fact.link, 0, 0);
            pause();
        }
        if !has_more? {
            return Ok(());
        }
        match facts.fact.label.audience() {
            Some(Audience::BOTS) => bots += facts.fact.clicks,
            Some(_) => people += facts.fact.clicks,
            None => {}
        }
    }
}

/// Leaves each link the first of its referrers.
fn trim(files: &Files, day: Day, old: &DayFile, pause: &mut dyn FnMut()) -> io::Result<()> {
    let mut dictionary = Names::new(DICTIONARY_NAMES_MAX);
    old.each_name(usize::MAX, |_, name| _ = dictionary.find_or_add(name))?;
    DayWriter::replace(files, day, old.trailer, dictionary.iter(), |out| {
        let (mut facts, mut names) = (old.facts(), 0);
        let mut unnamed = Fact::of(LOST, Label::UNNAMED, 0);
        loop {
            let (has_more, fact) = (facts.advance()?, &facts.fact);
            if !has_more || fact.link != unnamed.link {
                if unnamed.clicks > 0 {
                    out.push(&unnamed)?;
                }
                (unnamed.link, unnamed.clicks, names) = (fact.link, 0, 0);
                pause();
            }
            if !has_more {
                return Ok(());
            }
            names += u32::from(fact.label.is_name());
            match fact.label == Label::UNNAMED || names > MODEST_NAMES {
                true => unnamed.clicks += fact.clicks,
                false => out.push(fact)?,
            }
        }
    })
}
