//! Finding the links that a takedown takes: those selected, and with them the twins, which lead to
//! the same pages.

use std::ops::RangeInclusive;

use super::Taken;
use super::id_list;
use super::ledger::{PART_BYTES_MAX, PageHash};
use super::selection::Selector;
use crate::link::{LinkId, RULES_MAX, Reach, Time};
use crate::shortener::Shortener;
use crate::shortener::sweep::Gather;
use crate::store::IDS_PER_CALL_MAX;
use crate::store::table::{DestinationBuffer, Entry};

/// With the half as many again that gather between sorts, they take 144 KiB.
const PAGES_MAX: usize = 16 * 1024;
const LAST_PAGE: PageHash = [u8::MAX; 6];

/// The selected links' pages, of those in a range. A campaign with more than can be held is gone
/// through in several ranges.
pub struct Pages {
    selector: Selector,
    range: RangeInclusive<PageHash>,
    found: Vec<PageHash>,
}

pub struct Search {
    pub selector: Selector,
    /// None if no twins are taken.
    pub pages: Option<Pages>,
    pub deletes: bool,
    pub now: Time,
    pub batch: Batch,
    /// The twins that only a rule makes one. Their own destinations may be innocent.
    pub by_rule: Batch,
    pub taken: Taken,
}

/// What one write does.
#[derive(Default)]
pub struct Batch {
    pub ids: Vec<LinkId>,
    ids_bytes: usize,
    /// To be kept out, though no link will stand for them.
    pub pages: Vec<PageHash>,
}

impl Pages {
    pub fn first(selector: Selector) -> Self {
        Self { selector, range: PageHash::default()..=LAST_PAGE, found: Vec::new() }
    }

    /// An empty set for the next range, if there is one.
    pub fn next(self) -> Option<Self> {
        let mut number = [0; 8];
        number[2..].copy_from_slice(self.range.end());
        let [0, 0, start @ ..] = (u64::from_be_bytes(number) + 1).to_be_bytes() else {
            return None;
        };
        Some(Self { range: start..=LAST_PAGE, ..Self::first(self.selector) })
    }

    fn add(&mut self, page: PageHash) {
        if self.found.len() == PAGES_MAX {
            self.found.reserve_exact(PAGES_MAX / 2);
        } else if self.found.len() == PAGES_MAX + PAGES_MAX / 2 {
            self.settle();
        }
        if self.range.contains(&page) {
            self.found.push(page);
        }
    }

    /// None if the page is for another range to say.
    fn has(&self, page: PageHash) -> Option<bool> {
        self.range.contains(&page).then(|| self.found.binary_search(&page).is_ok())
    }

    /// Ready to be searched.
    pub fn settled(mut self) -> Self {
        self.settle();
        self
    }

    /// Sorts them, and narrows the range to those that it may keep.
    fn settle(&mut self) {
        self.found.sort_unstable();
        self.found.dedup();
        if self.found.len() > PAGES_MAX {
            self.found.truncate(PAGES_MAX);
            self.range = *self.range.start()..=self.found[PAGES_MAX - 1];
        }
    }
}

impl Batch {
    fn add(&mut self, id: LinkId) {
        self.ids_bytes += id_list::cost_bytes(self.ids.last(), id);
        self.ids.push(id);
    }

    fn is_full(&self) -> bool {
        self.ids.len() == IDS_PER_CALL_MAX
            || self.ids_bytes + id_list::cost_bytes(None, LinkId(u32::MAX)) > PART_BYTES_MAX
            || (self.pages.len() + 1 + RULES_MAX) * size_of::<PageHash>() > PART_BYTES_MAX
    }
}

impl Gather for Pages {
    fn visit(&mut self, shortener: &Shortener, entry: &Entry<'_>, buffer: &mut DestinationBuffer) {
        if self.selector.selects(shortener, entry, buffer) {
            entry.urls(buffer).for_each(|url| self.add(shortener.page_hash(url)));
        }
    }
}

impl Gather for Search {
    fn visit(&mut self, shortener: &Shortener, entry: &Entry<'_>, buffer: &mut DestinationBuffer) {
        let is_taken = match &self.pages {
            None => self.selector.selects(shortener, entry, buffer),
            Some(pages) => {
                let mut findings =
                    entry.urls(buffer).map(|url| pages.has(shortener.page_hash(url)));
                // A link that is not taken is counted once, in its destination's range.
                let of_destination = findings.next().flatten();
                match findings.any(|finding| finding == Some(true)) {
                    true => true,
                    false if of_destination.is_none() => return,
                    false => of_destination == Some(true),
                }
            }
        };
        if is_taken {
            self.take(shortener, entry, buffer);
        } else if self.selector.comes_near(entry, buffer) {
            let state = shortener.state_with_blocks(entry.state(self.now), entry.urls(buffer));
            self.taken.remaining += usize::from(state.is_live());
        }
    }

    fn is_full(&self) -> bool {
        self.batch.is_full() || self.by_rule.is_full()
    }
}

impl Search {
    fn take(&mut self, shortener: &Shortener, entry: &Entry<'_>, buffer: &mut DestinationBuffer) {
        let is_twin = self.pages.is_some() && !self.selector.selects(shortener, entry, buffer);
        let takes_page = self.pages.as_ref().is_some_and(|pages| {
            !is_twin || pages.has(shortener.page_hash(entry.destination(buffer))) == Some(true)
        });
        let keeps_page_out = match entry.taken_down() {
            Some(Reach::Page) => self.deletes,
            _ if self.deletes => takes_page,
            Some(Reach::Link) => takes_page && !shortener.is_taken_down(entry.destination(buffer)),
            None => false,
        };
        if keeps_page_out {
            self.batch.pages.push(shortener.page_hash(entry.destination(buffer)));
        }
        // The table files a link under its destination only.
        for url in entry.steering().rules.urls() {
            let page = shortener.page_hash(url);
            let is_selected = self.pages.as_ref().and_then(|pages| pages.has(page)) == Some(true);
            if is_selected && (entry.taken_down().is_none() || !shortener.is_taken_down(url)) {
                self.batch.pages.push(page);
            }
        }
        if self.deletes || entry.taken_down().is_none() {
            let batch = if is_twin && !takes_page { &mut self.by_rule } else { &mut self.batch };
            batch.add(entry.id());
            self.taken.links.add(entry);
            self.taken.twins += usize::from(is_twin);
        } else {
            self.taken.already_down += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn more_pages_than_can_be_held_come_in_ranges_that_miss_none_and_repeat_none() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut all: Vec<PageHash> =
            (0..3 * PAGES_MAX).map(|_| std::array::from_fn(|_| random.u8(..))).collect();
        let (mut next, mut seen) = (Some(Pages::first(Selector::Link(LinkId(1)))), Vec::new());
        while let Some(mut pages) = next {
            all.iter().chain(&all).for_each(|page| pages.add(*page));
            assert!(pages.found.capacity() <= PAGES_MAX + PAGES_MAX / 2);
            let pages = pages.settled();
            seen.extend_from_slice(&pages.found);
            next = pages.next();
        }
        all.sort_unstable();
        assert!(seen == all);
    }
}
