//! Sorts one day's events of a log into runs on disk, a memory's worth at a time.

use std::io;
use std::ops::Range;

use super::event::{Event, LOST, OTHER};
use super::facts::{Fact, FactWriter, Label};
use super::log::{Frames, Mark};
use super::names::Names;
use super::queue::PAGE_BYTES;
use crate::clicks::Day;

/// No event is shorter than this for each fact that it gives.
const EVENT_BYTES_PER_FACT: usize = 5;
/// Sorting this many takes a tenth of a millisecond, after which visitors get their turn.
const SORTED_AT_ONCE_MAX: usize = 2048;

/// What came of some frames.
#[derive(Default)]
pub struct Runs {
    /// Where each is in its stream.
    pub spans: Vec<Range<u64>>,
    /// The first frame that was not read, if any is left.
    pub next: Option<Mark>,
    pub is_incomplete: bool,
}

pub struct Sorter<'a> {
    dictionary: &'a mut Names,
    /// Names that the dictionary has no room for.
    spelt_out: Vec<u8>,
    facts: Vec<Unsorted>,
}

#[derive(Clone, Copy)]
struct Unsorted {
    link: u32,
    /// From `Label::SPELT_OUT` on, it says where the name is.
    label: Label,
    clicks: u32,
}

impl<'a> Sorter<'a> {
    pub fn new(memory_bytes: usize, dictionary: &'a mut Names) -> Self {
        let spelt_out = Vec::with_capacity((memory_bytes / 5).max(2 * PAGE_BYTES));
        let facts = Vec::with_capacity(memory_bytes * 4 / 5 / size_of::<Unsorted>());
        Self { dictionary, spelt_out, facts }
    }

    pub fn sort(
        mut self,
        mut frames: Frames,
        day: Day,
        runs_max: usize,
        out: &mut FactWriter,
        pause: &mut dyn FnMut(),
    ) -> io::Result<Runs> {
        let mut runs = Runs::default();
        while let Some(frame) = frames.next()? {
            if !self.has_room_for_a_frame() {
                runs.spans.push(self.write_run(out, pause)?);
                if runs.spans.len() == runs_max {
                    return Ok(Runs { next: Some(frame.start), ..runs });
                }
            }
            for event in frame.events().filter(|event| event.day == day) {
                runs.is_incomplete |= event.link == LOST && event.clicks == 0;
                self.add(&event);
            }
            pause();
        }
        runs.spans.push(self.write_run(out, pause)?);
        Ok(runs)
    }

    fn has_room_for_a_frame(&self) -> bool {
        self.facts.len() + PAGE_BYTES / EVENT_BYTES_PER_FACT <= self.facts.capacity()
            && self.spelt_out.len() + PAGE_BYTES <= self.spelt_out.capacity()
    }

    fn add(&mut self, &Event { link, audience, clicks, referrer, .. }: &Event) {
        if clicks == 0 {
            return;
        }
        self.facts.push(Unsorted { link, label: audience.into(), clicks });
        if referrer.is_empty() || !audience.is_detailed() {
            return;
        }
        let label = if referrer == OTHER.as_bytes() {
            Label::UNNAMED
        } else if let Some(place) = self.dictionary.find_or_add(referrer) {
            Label::listed(place)
        } else {
            let label = Label(Label::SPELT_OUT.0 + self.spelt_out.len() as u32);
            self.spelt_out.push(referrer.len() as u8);
            self.spelt_out.extend(referrer);
            label
        };
        self.facts.push(Unsorted { link, label, clicks });
    }

    fn write_run(
        &mut self,
        out: &mut FactWriter,
        pause: &mut dyn FnMut(),
    ) -> io::Result<Range<u64>> {
        let start = out.pages.position();
        sort_by_steps(&mut self.facts, pause);
        let names = &self.spelt_out;
        let name_of = |Label(label): Label| {
            let at = label.checked_sub(Label::SPELT_OUT.0)? as usize;
            Some(&names[at + 1..][..usize::from(*names.get(at)?)])
        };
        let is_spelt_out = |label| (Label::SPELT_OUT..Label::UNNAMED).contains(&label);
        let name_of = |fact: &Unsorted| is_spelt_out(fact.label).then(|| name_of(fact.label))?;
        let kind_of = |fact: &Unsorted| match is_spelt_out(fact.label) {
            true => (fact.link, Label::SPELT_OUT),
            false => (fact.link, fact.label),
        };
        let kinds = self.facts.chunk_by_mut(|a, b| kind_of(a) == kind_of(b));
        for (count, kind) in kinds.enumerate() {
            if is_spelt_out(kind[0].label) {
                kind.sort_unstable_by_key(name_of);
            }
            for same in kind.chunk_by(|a, b| name_of(a) == name_of(b)) {
                let (link, label) = kind_of(&same[0]);
                let mut fact =
                    Fact::of(link, label, same.iter().map(|it| u64::from(it.clicks)).sum());
                fact.name.extend(name_of(&same[0]).unwrap_or_default().iter().copied());
                out.push(&fact)?;
            }
            if count % 1024 == 0 {
                pause();
            }
        }
        out.end_run();
        self.facts.clear();
        self.spelt_out.clear();
        Ok(start..out.pages.position())
    }
}

fn sort_by_steps(facts: &mut [Unsorted], pause: &mut dyn FnMut()) {
    let key = |fact: &Unsorted| u64::from(fact.link) << 32 | u64::from(fact.label.0);
    pause();
    if facts.len() <= SORTED_AT_ONCE_MAX {
        return facts.sort_unstable_by_key(key);
    }
    let (lower, _, higher) = facts.select_nth_unstable_by_key(facts.len() / 2, key);
    sort_by_steps(lower, pause);
    sort_by_steps(higher, pause);
}
