//! Replaces a day's file with a part of it.

use std::io;

use super::day_file::{DayFile, DayWriter, MODEST_NAMES};
use super::event::LOST;
use super::facts::{DICTIONARY_NAMES_MAX, Fact, FactReader};
use super::files::{Files, is_damage};
use super::names::Names;
use crate::clicks::{Audience, Day};

impl Files {
    /// Leaves each link its clicks and its bots.
    pub(super) fn strip(&self, day: Day, pause: &mut dyn FnMut()) -> io::Result<()> {
        let old = DayFile::open(self, day)?.ok_or(io::ErrorKind::NotFound)?;
        DayWriter::replace(self, day, old.trailer, std::iter::empty(), |out| {
            let (mut facts, mut link, mut people, mut bots) = (old.facts(), LOST, 0, 0);
            loop {
                let (has_more, fact) = (facts.advance()?, &facts.fact);
                if !has_more || fact.link != link {
                    let sums = [(Audience::UNRECORDED, people), (Audience::BOTS, bots)];
                    for (audience, clicks) in sums.into_iter().filter(|sum| sum.1 > 0) {
                        out.push(&Fact::of(link, audience.into(), clicks))?;
                    }
                    (link, people, bots) = (fact.link, 0, 0);
                    pause();
                }
                match fact.label.audience() {
                    _ if !has_more => return Ok(()),
                    Some(Audience::BOTS) => bots += fact.clicks,
                    Some(_) => people += fact.clicks,
                    None => {}
                }
            }
        })
    }

    /// Leaves each link the first of its referrers.
    pub(super) fn trim(&self, day: Day, pause: &mut dyn FnMut()) -> io::Result<()> {
        let old = DayFile::open(self, day)?.ok_or(io::ErrorKind::NotFound)?;
        let mut dictionary = Names::new(DICTIONARY_NAMES_MAX);
        old.each_name(usize::MAX, |_, name| _ = dictionary.find_or_add(name))?;
        DayWriter::replace(self, day, old.trailer, dictionary.iter(), |out| {
            copy(&mut old.facts(), dictionary.len(), MODEST_NAMES, out, pause)
        })
    }

    /// Leaves what can be read of a damaged day, and marks it as incomplete.
    pub(super) fn salvage(&self, day: Day) -> io::Result<()> {
        let mut old = match DayFile::open(self, day) {
            Err(error) if is_damage(&error) => DayFile::open_without_trailer(self, day)?,
            opened => opened?.ok_or(io::ErrorKind::NotFound)?,
        };
        old.trailer.is_incomplete = true;
        let mut dictionary = Names::new(DICTIONARY_NAMES_MAX);
        unless_damage(old.each_name(usize::MAX, |_, name| _ = dictionary.find_or_add(name)))?;
        DayWriter::replace(self, day, old.trailer, dictionary.iter(), |out| {
            let mut next = Some(old.facts());
            while let Some(mut facts) = next.take() {
                if let Err(error) = copy(&mut facts, dictionary.len(), u32::MAX, out, &mut || {}) {
                    unless_damage::<()>(Err(error))?;
                    next = unless_damage(old.facts_after(facts.position()))?;
                }
            }
            Ok(())
        })
    }
}

fn unless_damage<T: Default>(outcome: io::Result<T>) -> io::Result<T> {
    outcome.or_else(|error| if is_damage(&error) { Ok(T::default()) } else { Err(error) })
}

/// A link's referrers lose their names past `names_max`, and past the first `listed` of the dictionary.
fn copy(
    facts: &mut FactReader,
    listed: usize,
    names_max: u32,
    out: &mut DayWriter,
    pause: &mut dyn FnMut(),
) -> io::Result<()> {
    let (copied_through, mut names) = (out.link(), 0);
    while facts.advance()? {
        let fact = &facts.fact;
        // Past damage, only the index says where the links go on.
        if Some(fact.link) <= copied_through {
            continue;
        }
        if out.link() != Some(fact.link) {
            names = 0;
            pause();
        }
        names += u32::from(fact.label.is_name());
        let is_unlisted = fact.label.place().is_some_and(|place| place >= listed);
        match is_unlisted || names > names_max {
            true => out.push_unnamed(fact.clicks),
            false => out.push(fact)?,
        }
    }
    Ok(())
}
