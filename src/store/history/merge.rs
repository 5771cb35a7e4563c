//! Merges sorted runs with a day's facts, within the bound on each link's referrers.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::io;

use super::day_file::{DayFile, DayWriter};
use super::facts::{Fact, FactReader, Label};

const FACTS_PER_PAUSE: usize = 512;

/// A link that has `names_max` referrers gets no new one: their clicks go to `(other)`. Those that
/// it has stay exact.
pub fn merge(
    old: Option<&DayFile>,
    runs: Vec<FactReader>,
    names_max: u32,
    out: &mut DayWriter,
    pause: &mut dyn FnMut(),
) -> io::Result<()> {
    let mut sources = BinaryHeap::new();
    let runs = runs.into_iter().map(|facts| (facts, false));
    for (mut facts, is_old) in runs.chain(old.map(|old| (old.facts(), true))) {
        if facts.advance()? {
            sources.push(Box::new(Source { facts, is_old }));
        }
    }
    let mut bound = Bound::new(old, names_max);
    for count in 0.. {
        let Some((fact, is_old)) = next_sum(&mut sources)? else { break };
        if fact.label.is_name() && !is_old && !bound.admits(&fact)? {
            out.push_unnamed(fact.clicks);
        } else {
            out.push(&fact)?;
        }
        if count % FACTS_PER_PAUSE == 0 {
            pause();
        }
    }
    Ok(())
}

/// The least fact with all of its clicks, and whether the day had it before.
#[inline]
fn next_sum(sources: &mut BinaryHeap<Box<Source>>) -> io::Result<Option<(Fact, bool)>> {
    let Some(least) = sources.peek() else { return Ok(None) };
    let (mut sum, mut is_old) = (Fact::of(least.facts.fact.link, least.facts.fact.label, 0), false);
    if sum.label == Label::SPELT_OUT {
        sum.name.clone_from(&least.facts.fact.name);
    }
    while let Some(mut source) = sources.peek_mut().filter(|it| it.facts.fact.order(&sum).is_eq()) {
        sum.clicks += source.facts.fact.clicks;
        is_old |= source.is_old;
        if !source.facts.advance()? {
            PeekMut::pop(source);
        }
    }
    Ok(Some((sum, is_old)))
}

/// The one with the least fact is the greatest, and so on top of the heap.
struct Source<'a> {
    facts: FactReader<'a>,
    is_old: bool,
}

impl Ord for Source<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        other.facts.fact.order(&self.facts.fact)
    }
}

impl PartialOrd for Source<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Source<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Source<'_> {}

/// Decides on the referrers that are new to a link. Links come in rising order.
struct Bound<'a> {
    names_max: u32,
    /// No link has more so far, which spares counting them for nearly every link.
    old_names_max: u32,
    /// None at its end.
    ahead: Option<FactReader<'a>>,
    link: u32,
    old_names: Option<u32>,
    new_names: u32,
}

impl<'a> Bound<'a> {
    fn new(old: Option<&'a DayFile>, names_max: u32) -> Self {
        let old_names_max = old.map_or(0, |old| old.trailer.names_max);
        let ahead = old.map(DayFile::facts);
        Self { names_max, old_names_max, ahead, link: 0, old_names: None, new_names: 0 }
    }

    fn admits(&mut self, fact: &Fact) -> io::Result<bool> {
        if fact.link != self.link {
            (self.link, self.old_names, self.new_names) = (fact.link, None, 0);
        }
        // A flood of forged names, each sent once, leaves room for those that people come from.
        let names_max = self.names_max + if fact.clicks > 1 { self.names_max / 8 } else { 0 };
        let is_admitted = self.old_names_max + self.new_names < names_max
            || self.count_old_names()? + self.new_names < names_max;
        self.new_names += u32::from(is_admitted);
        Ok(is_admitted)
    }

    fn count_old_names(&mut self) -> io::Result<u32> {
        let mut names = self.old_names.unwrap_or(0);
        while let Some(ahead) = self.ahead.as_mut().filter(|ahead| ahead.fact.link <= self.link) {
            names += u32::from(ahead.fact.link == self.link && ahead.fact.label.is_name());
            if !ahead.advance()? {
                self.ahead = None;
            }
        }
        Ok(*self.old_names.insert(names))
    }
}
