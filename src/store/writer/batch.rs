//! The writes that will share one frame and one sync.

use std::collections::HashSet;
use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use fxhash::FxHashMap;

use crate::link::{Destination, KeyId, Link, LinkId};
use crate::store::disk::frame::{Format, Frame, StoreId};
use crate::store::disk::record::Record;
use crate::store::reply::{self, Reply, Waiter};
use crate::store::table::Reservation;

/// A batch is written once it is this large. The largest link adds 40 KiB to it.
const BATCH_BYTES: usize = 64 * 1024;
/// This bounds the claims, which hold 9 bytes each.
const CLAIMS_MAX: usize = 3000;

pub struct Batch {
    pub frame: Frame,
    /// What the frame's records need.
    pub format: Format,
    /// Whether it states any link's clicks.
    pub has_totals: bool,
    pub reservation: Reservation,
    /// The totals of `max_clicks` links, counting the clicks in this batch.
    pub spent: FxHashMap<LinkId, u64>,
    store: StoreId,
    record: Vec<u8>,
    /// Keyed hashes of claims. A collision only ends a batch early.
    claims: HashSet<u64>,
    answers: Vec<Box<dyn FnOnce() -> Arc<Waiter> + Send>>,
}

/// Something that a write in the batch will change. Checks read the table, which doesn't show the
/// batch yet, so a second write with the same claim goes into the next batch.
#[derive(Hash)]
pub enum Claim<'a> {
    Link(LinkId),
    FoldedCode(String),
    Bare(Option<KeyId>, &'a Destination),
}

impl<'a> Claim<'a> {
    pub fn code(link: &Link) -> Self {
        Self::FoldedCode(link.code.as_str().to_ascii_lowercase())
    }

    pub fn bare(link: &'a Link) -> Option<Self> {
        link.bare.then_some(Self::Bare(link.owner, &link.destination))
    }
}

impl Batch {
    pub fn new(store: StoreId) -> Self {
        Self {
            frame: Frame::default(),
            format: Format::V1,
            has_totals: false,
            reservation: Reservation::default(),
            spent: FxHashMap::default(),
            store,
            record: Vec::new(),
            claims: HashSet::new(),
            answers: Vec::new(),
        }
    }

    /// False, with nothing claimed, if the batch is full or any is claimed already.
    pub fn try_claim(&mut self, claims: &[Option<Claim<'_>>]) -> bool {
        let hashes = claims.iter().flatten().map(|claim| self.claims.hasher().hash_one(claim));
        let hashes: heapless::Vec<u64, 3> = hashes.collect();
        let is_free = !self.is_full() && !hashes.iter().any(|hash| self.claims.contains(hash));
        if is_free {
            self.claims.extend(hashes);
        }
        is_free
    }

    pub fn is_full(&self) -> bool {
        self.frame.payload().len() >= BATCH_BYTES || self.claims.len() >= CLAIMS_MAX
    }

    pub fn push(&mut self, record: &Record<'_>) {
        self.format = self.format.max(Format::needed_by(record));
        self.has_totals |= matches!(record, Record::Clicks(..) | Record::Packed(_))
            || matches!(record, Record::Link(link) if link.clicks > 0);
        record.encode(&self.store, &mut self.record);
        self.frame.extend(&self.record);
    }

    pub fn answer_when_durable<T: Send + 'static>(&mut self, reply: Reply<T>, answer: T) {
        self.answers.push(Box::new(move || reply.leave(Ok(answer))));
    }

    /// Answers everyone, and empties the batch.
    pub fn finish(&mut self, is_durable: bool) {
        self.frame.clear();
        (self.format, self.has_totals) = (Format::V1, false);
        self.reservation.clear();
        self.spent.clear();
        self.claims.clear();
        // A reply that is dropped says `Unavailable`.
        reply::wake(self.answers.drain(..).filter(|_| is_durable).map(|answer| answer()).collect());
    }
}
