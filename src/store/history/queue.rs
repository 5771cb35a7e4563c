//! The fixed buffer between the redirects and the disk.

use std::collections::VecDeque;

use super::event::{EVENT_BYTES_MAX, Event, LOST};
use crate::clicks::{Audience, Day};
use crate::resident::touched_room;

pub const PAGE_BYTES: usize = 4096;
const LINK_GROUPS: usize = 64;
/// After this many days without a disk, further losses are counted on the last of them.
const LOSS_DAYS_MAX: usize = 64;

pub struct Queue {
    /// Oldest first. Only the last takes events.
    waiting: VecDeque<Page>,
    spare: Vec<Page>,
    pages: usize,
    /// What links have added since the queue came to its last quarter, in bytes.
    late_bytes: [u32; LINK_GROUPS],
    losses: heapless::Vec<(Day, u32), LOSS_DAYS_MAX>,
    /// Since the start.
    pub lost_clicks: u64,
}

pub struct Page {
    pub bytes: Vec<u8>,
    pub has_addresses: bool,
}

impl Queue {
    pub fn new(memory_bytes: usize) -> Self {
        let pages = (memory_bytes / PAGE_BYTES).max(8);
        let page = |_| Page { bytes: touched_room(PAGE_BYTES, 1), has_addresses: false };
        Self {
            waiting: VecDeque::with_capacity(pages),
            spare: (0..pages).map(page).collect(),
            pages,
            late_bytes: [0; LINK_GROUPS],
            losses: heapless::Vec::new(),
            lost_clicks: 0,
        }
    }

    /// True if the queue should now be drained. It allocates nothing.
    pub fn push(&mut self, event: &Event) -> bool {
        // The last quarter is for the links that didn't fill the rest.
        let is_late = self.spare.len() < self.pages / 4;
        let group = event.link as usize % LINK_GROUPS;
        let is_heavy = is_late && self.late_bytes[group] as usize > self.pages * PAGE_BYTES / 32;
        let needs_page =
            self.waiting.back().is_none_or(|page| page.bytes.len() + EVENT_BYTES_MAX > PAGE_BYTES);
        if is_heavy || (needs_page && self.spare.is_empty()) {
            self.lose(event);
            return false;
        }
        if needs_page {
            self.waiting.extend(self.spare.pop());
        }
        let page = self.waiting.back_mut().expect("there is one with room");
        let start = page.bytes.len();
        event.encode(&mut page.bytes);
        page.has_addresses |= event.address.is_some();
        if is_late {
            self.late_bytes[group] += (page.bytes.len() - start) as u32;
        }
        needs_page && self.waiting.len() > self.pages / 8
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.losses.is_empty()
    }

    pub fn is_half_full(&self) -> bool {
        self.spare.len() < self.pages / 2
    }

    pub fn waiting_pages(&self) -> usize {
        self.waiting.len()
    }

    pub fn page(&self, place: usize) -> Option<&Page> {
        self.waiting.get(place)
    }

    /// The oldest page, which must come back through `put_back`.
    pub fn take(&mut self) -> Option<Page> {
        self.waiting.pop_front()
    }

    pub fn put_back(&mut self, mut page: Page, was_written: bool) {
        if !was_written {
            Event::all_in(&page.bytes).for_each(|event| self.lose(&event));
        }
        page.bytes.clear();
        page.has_addresses = false;
        self.spare.push(page);
        if self.spare.len() == self.pages / 4 {
            self.late_bytes = [0; LINK_GROUPS];
        }
    }

    /// Counts all that waits as lost.
    pub fn give_up(&mut self) {
        while let Some(page) = self.take() {
            self.put_back(page, false);
        }
    }

    /// Those that no log has yet.
    pub fn losses(&self) -> Vec<Event<'static>> {
        self.losses.iter().map(|(day, clicks)| Event::lost(*day, *clicks)).collect()
    }

    pub fn forget_losses(&mut self, written: &[Event]) {
        for ((_, clicks), event) in self.losses.iter_mut().zip(written) {
            *clicks -= event.clicks;
        }
        self.losses.retain(|(_, clicks)| *clicks > 0);
    }

    fn lose(&mut self, event: &Event) {
        if event.audience == Audience::BOTS || event.link == LOST {
            return;
        }
        self.lost_clicks += u64::from(event.clicks);
        let known = self.losses.iter().position(|(day, _)| *day == event.day);
        if known.is_none() && self.losses.push((event.day, event.clicks)).is_ok() {
            return;
        }
        let (_, clicks) = &mut self.losses[known.unwrap_or(LOSS_DAYS_MAX - 1)];
        *clicks = clicks.saturating_add(event.clicks);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_on_one_link_leaves_room_for_the_others_and_its_loss_is_counted() {
        let mut queue = Queue::new(64 << 10);
        let click = |link| Event::counted(link, Day(9), Audience::person(None, None, None), 1);
        let links = std::iter::repeat_n(1, 100_000).chain([2; 200]).chain([3; 200]);
        links.for_each(|link| _ = queue.push(&click(link)));
        let pages = (0..).map_while(|place| queue.page(place));
        let kept: Vec<_> = pages.flat_map(|page| Event::all_in(&page.bytes)).collect();
        assert_eq!(kept.iter().filter(|event| event.link != 1).count(), 400);
        assert_eq!(queue.losses(), [Event::lost(Day(9), 100_400 - kept.len() as u32)]);
    }
}
