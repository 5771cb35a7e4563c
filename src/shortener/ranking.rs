//! The links that come first in an order, such as the most clicked.

use std::collections::BinaryHeap;
use std::ops::ControlFlow;
use std::sync::Arc;

use super::{Caller, LinkView, Problem, Shortener};
use crate::link::LinkId;
use crate::store::table::{Direction, Entry};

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
                    if caller.manages(entry.owner(), entry.domain()) {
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

    /// The lowest comes first.
    fn place_in(&self, order: Order, entry: &Entry<'_>) -> (u64, u32) {
        match order {
            Order::MostClicked => (u64::MAX - entry.clicks(), 0),
            Order::LeastClicked => (entry.clicks(), 0),
            Order::Newest => (u64::MAX - entry.created_at().unix(), u32::MAX - entry.id().0),
            Order::Random => (self.random.number(), 0),
        }
    }
}
