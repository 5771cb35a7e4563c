//! Reading many links: lists, searches, rankings and the export. All scan on the worker thread.

use std::collections::BinaryHeap;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::sync::Arc;

use super::{Caller, LinkView, Shortener};
use crate::link::{KeyId, Link, LinkId, State, Time};
use crate::store::table::{DestinationBuffer, Direction, Entry};
use crate::transfer::{self, Format, Row};

/// A page or a piece of an export ends once it is this large, so that long links can't add up.
const SLICE_BYTES: usize = 48 * 1024;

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
    /// The caller's links from `from` back, newest first. A page may end before `limit`. Yields.
    pub fn list(
        self: &Arc<Self>,
        caller: &Caller,
        filter: &Filter,
        from: Option<LinkId>,
        limit: usize,
    ) -> Page {
        let (caller, filter) = (caller.clone(), filter.clone());
        self.offload(move |shortener| {
            let mut matcher = Matcher::new(shortener, caller, filter);
            let mut page = Page { links: Vec::new(), next: None };
            let mut bytes = 0;
            shortener.store.scan(from.unwrap_or(LinkId(u32::MAX)), Direction::Older, |entry| {
                let Some(link) = matcher.matching(&entry) else { return ControlFlow::Continue(()) };
                if page.links.len() == limit || bytes >= SLICE_BYTES {
                    page.next = Some(link.id);
                    return ControlFlow::Break(());
                }
                bytes += footprint(&link);
                page.links.push(shortener.view(link, matcher.now));
                ControlFlow::Continue(())
            });
            page
        })
    }

    /// Writes the caller's links, oldest first, so that an import keeps their order. Yields.
    pub fn export(
        self: &Arc<Self>,
        caller: &Caller,
        format: Format,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        transfer::write_header(format, out)?;
        let mut next = Some(LinkId(0));
        while let Some(from) = next {
            let caller = caller.clone();
            let piece;
            (piece, next) =
                self.offload(move |shortener| shortener.export_piece(&caller, format, from));
            out.write_all(&piece)?;
        }
        Ok(())
    }

    /// The first `count` of the caller's links in `order`. Yields.
    pub fn rank(self: &Arc<Self>, caller: &Caller, order: Order, count: usize) -> Ranking {
        let caller = caller.clone();
        self.offload(move |shortener| {
            let mut ranking = Ranking::default();
            let mut best = BinaryHeap::with_capacity(count + 1);
            shortener.store.scan(LinkId(0), Direction::Newer, |entry| {
                if caller.manages(entry.owner()) {
                    ranking.total_links += 1;
                    ranking.total_clicks = ranking.total_clicks.saturating_add(entry.clicks());
                    let place = match order {
                        Order::MostClicked => u64::MAX - entry.clicks(),
                        Order::LeastClicked => entry.clicks(),
                        Order::Newest => u64::from(u32::MAX - entry.id().0),
                        Order::Random => shortener.random.number(),
                    };
                    best.push((place, entry.id()));
                    if best.len() > count {
                        best.pop();
                    }
                }
                ControlFlow::Continue(())
            });
            ranking.ids = best.into_sorted_vec().into_iter().map(|(_, id)| id).collect();
            ranking
        })
    }

    /// A ranking's links after the first `skip`, each read only when its turn comes.
    pub fn ranked(&self, ranking: &Ranking, skip: usize) -> impl Iterator<Item = LinkView> {
        ranking.ids.iter().skip(skip).filter_map(|id| {
            let link = self.store.table().get(*id)?.to_link();
            Some(self.view(link, self.now()))
        })
    }

    fn export_piece(
        &self,
        caller: &Caller,
        format: Format,
        from: LinkId,
    ) -> (Vec<u8>, Option<LinkId>) {
        let (mut piece, mut next, now) = (Vec::new(), None, self.now());
        self.store.scan(from, Direction::Newer, |entry| {
            if piece.len() >= SLICE_BYTES {
                next = Some(entry.id());
                return ControlFlow::Break(());
            }
            if caller.manages(entry.owner()) {
                let LinkView { link, state, owner_name, short_url } =
                    self.view(entry.to_link(), now);
                let row = Row::of(link, state, owner_name, short_url);
                transfer::write_row(format, &row, &mut piece).expect("a Vec takes any bytes");
            }
            ControlFlow::Continue(())
        });
        (piece, next)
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
