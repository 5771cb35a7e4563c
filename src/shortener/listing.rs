//! Reading many links: lists, searches, rankings and the export. All scan on the worker thread,
//! a short step at a time.

use std::collections::BinaryHeap;
use std::ops::ControlFlow;
use std::sync::Arc;

use super::{Caller, LinkView, Problem, Shortener};
use crate::link::{KeyId, Link, LinkId, State, Time};
use crate::store::table::{DestinationBuffer, Direction, Entry};
use crate::transfer::{self, Format, Row};

/// A page ends once it is this large, so that long links can't add up.
const PAGE_BYTES: usize = 48 * 1024;
/// Likewise a piece of an export. The kernel takes this much at once for a client that is reading.
const PIECE_BYTES: usize = 32 * 1024;

/// Which links to list. Every condition that is set must hold.
#[derive(Clone, Default)]
pub struct Filter {
    /// Text in the code, destination, title or a tag, in any letter case.
    pub search: Option<String>,
    pub tag: Option<String>,
    pub owner: Option<String>,
    pub state: Option<State>,
    pub flagged: Option<bool>,
}

pub struct Page {
    pub links: Vec<LinkView>,
    /// The next link that matches, if there is one.
    pub next: Option<LinkId>,
}

#[derive(Clone, Copy)]
pub enum Order {
    MostClicked,
    LeastClicked,
    Newest,
    Random,
}

/// Some of the caller's links in an order, and the totals over all of them.
#[derive(Default)]
pub struct Ranking {
    ids: Vec<LinkId>,
    pub total_links: u64,
    pub total_clicks: u64,
}

impl Shortener {
    /// The caller's links from `from` back, newest first. A page may end before `limit`. Between
    /// the steps of a long search it holds only ids, and calls `pause`. Yields.
    pub fn list(
        self: &Arc<Self>,
        caller: &Caller,
        filter: &Filter,
        from: Option<LinkId>,
        limit: usize,
        pause: &mut dyn FnMut() -> Result<(), Problem>,
    ) -> Result<Page, Problem> {
        let mut search = Search {
            caller: caller.clone(),
            filter: filter.clone(),
            from: from.unwrap_or(LinkId(u32::MAX)),
            limit,
            found: Vec::new(),
            found_bytes: 0,
        };
        loop {
            let page;
            (page, search) = self.offload(move |shortener| (search.step(shortener), search));
            match page {
                Some(page) => return Ok(page),
                None => pause()?,
            }
        }
    }

    /// Some of the caller's links from `from` on, and where to go on from. They come oldest first,
    /// so that an import keeps their order. An export begins at id 0. Yields.
    pub fn export_piece(
        self: &Arc<Self>,
        caller: &Caller,
        format: Format,
        from: LinkId,
    ) -> (Vec<u8>, Option<LinkId>) {
        let caller = caller.clone();
        self.offload(move |shortener| {
            let (mut piece, now) = (Vec::new(), shortener.now());
            if from == LinkId(0) {
                transfer::write_header(format, &mut piece).expect("a Vec takes any bytes");
            }
            let next = shortener.scan_step(from, Direction::Newer, |entry| {
                if piece.len() >= PIECE_BYTES {
                    return ControlFlow::Break(());
                }
                if caller.manages(entry.owner()) {
                    let LinkView { link, state, owner_name, short_url } =
                        shortener.view(entry.to_link(), now);
                    let row = Row::of(link, state, owner_name, short_url);
                    transfer::write_row(format, &row, &mut piece).expect("a Vec takes any bytes");
                }
                ControlFlow::Continue(())
            });
            (piece, next)
        })
    }

    /// The first `count` of the caller's links in `order`. Yields.
    pub fn rank(
        self: &Arc<Self>,
        caller: &Caller,
        order: Order,
        count: usize,
    ) -> Result<Ranking, Problem> {
        let (mut ranking, mut best) = (Ranking::default(), BinaryHeap::with_capacity(count + 1));
        let mut next = Some(LinkId(0));
        while let Some(from) = next {
            self.check_key(caller)?;
            let caller = caller.clone();
            (next, ranking, best) = self.offload(move |shortener| {
                let next = shortener.scan_step(from, Direction::Newer, |entry| {
                    if caller.manages(entry.owner()) {
                        ranking.total_links += 1;
                        ranking.total_clicks = ranking.total_clicks.saturating_add(entry.clicks());
                        best.push((shortener.place_in(order, entry), entry.id()));
                        if best.len() > count {
                            best.pop();
                        }
                    }
                    ControlFlow::Continue(())
                });
                (next, ranking, best)
            });
        }
        ranking.ids = best.into_sorted_vec().into_iter().map(|(_, id)| id).collect();
        Ok(ranking)
    }

    /// A ranking's links after the first `skip`, each read only when its turn comes.
    pub fn ranked(&self, ranking: &Ranking, skip: usize) -> impl Iterator<Item = LinkView> {
        ranking.ids.iter().skip(skip).filter_map(|id| {
            let link = self.store.table().get(*id)?.to_link();
            Some(self.view(link, self.now()))
        })
    }

    fn place_in(&self, order: Order, entry: &Entry<'_>) -> u64 {
        match order {
            Order::MostClicked => u64::MAX - entry.clicks(),
            Order::LeastClicked => entry.clicks(),
            Order::Newest => u64::from(u32::MAX - entry.id().0),
            Order::Random => self.random.number(),
        }
    }
}

/// A list in the making.
struct Search {
    caller: Caller,
    filter: Filter,
    from: LinkId,
    limit: usize,
    found: Vec<LinkId>,
    found_bytes: usize,
}

impl Search {
    /// Gives the page once it is complete.
    fn step(&mut self, shortener: &Shortener) -> Option<Page> {
        let mut matcher = Matcher::new(shortener, self.caller.clone(), self.filter.clone());
        let mut is_full = false;
        let next = shortener.scan_step(self.from, Direction::Older, |entry| {
            let Some(link) = matcher.matching(entry) else { return ControlFlow::Continue(()) };
            is_full = self.found.len() == self.limit || self.found_bytes >= PAGE_BYTES;
            if is_full {
                return ControlFlow::Break(());
            }
            self.found_bytes += footprint(&link);
            self.found.push(link.id);
            ControlFlow::Continue(())
        });
        if let Some(next) = next.filter(|_| !is_full) {
            self.from = next;
            return None;
        }
        Some(self.read_found(shortener, next, matcher.now))
    }

    /// Since a link was found it may have gone, grown or changed hands.
    fn read_found(&self, shortener: &Shortener, next: Option<LinkId>, now: Time) -> Page {
        let (mut links, mut bytes) = (Vec::with_capacity(self.found.len()), 0);
        for &id in &self.found {
            if bytes >= PAGE_BYTES {
                return Page { links, next: Some(id) };
            }
            let link = shortener.store.table().get(id).map(|entry| entry.to_link());
            if let Some(link) = link.filter(|link| self.caller.manages(link.owner)) {
                bytes += footprint(&link);
                links.push(shortener.view(link, now));
            }
        }
        Page { links, next }
    }
}

pub(super) fn footprint(link: &Link) -> usize {
    size_of::<LinkView>() + link.variable_bytes()
}

/// A filter made ready to run over a million links.
struct Matcher<'s> {
    shortener: &'s Shortener,
    caller: Caller,
    filter: Filter,
    owners: Option<Vec<KeyId>>,
    now: Time,
    destination: DestinationBuffer,
    lowered: String,
}

impl<'s> Matcher<'s> {
    fn new(shortener: &'s Shortener, caller: Caller, mut filter: Filter) -> Self {
        filter.search = filter.search.map(|text| shortener.code_in(text.trim()).to_lowercase());
        Self {
            shortener,
            caller,
            owners: filter.owner.as_deref().map(|name| shortener.keys_named(name)),
            filter,
            now: shortener.now(),
            destination: DestinationBuffer::new(),
            lowered: String::new(),
        }
    }

    /// The cheap conditions come first, before the link is decoded.
    fn matching(&mut self, entry: &Entry<'_>) -> Option<Link> {
        let owner = entry.owner();
        let matches = self.caller.manages(owner)
            && self.owners.as_ref().is_none_or(|ids| owner.is_some_and(|id| ids.contains(&id)))
            && self.filter.flagged.is_none_or(|flagged| flagged == entry.alert().is_some())
            && self
                .filter
                .tag
                .as_deref()
                .is_none_or(|wanted| entry.tags().any(|tag| tag == wanted))
            && self.filter.state.is_none_or(|state| {
                let destination = entry.destination(&mut self.destination);
                state == self.shortener.state_with_blocks(entry.state(self.now), destination)
            })
            && self.filter.search.as_deref().is_none_or(|wanted| {
                let mut texts = entry.labels().chain([entry.destination(&mut self.destination)]);
                texts.any(|text| lower(text, &mut self.lowered).contains(wanted))
            });
        matches.then(|| entry.to_link())
    }
}

fn lower<'b>(text: &str, buffer: &'b mut String) -> &'b str {
    if text.is_ascii() {
        text.clone_into(buffer);
        buffer.make_ascii_lowercase();
    } else {
        *buffer = text.to_lowercase();
    }
    buffer
}
