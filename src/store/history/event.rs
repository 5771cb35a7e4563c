//! One visit, or several alike, as the queue and the logs hold it.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use crate::clicks::{Audience, Day, HOST_BYTES_MAX, Trace};
use crate::link::LinkId;

pub const EVENT_BYTES_MAX: usize = 64 + HOST_BYTES_MAX;
/// In a referrer's place: it was not kept. No host is spelt so.
pub const OTHER: &str = "(other)";
/// In a link's place: clicks that history lost. With none, their number is unknown.
pub const LOST: u32 = 0;

/// On disk, in postcard's encoding.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event<'a> {
    pub link: u32,
    pub day: Day,
    pub audience: Audience,
    pub clicks: u32,
    /// The link's total with this visit, to which a start raises it. It is 0 if the total has
    /// nothing to do with the event.
    pub total: u64,
    #[serde(serialize_with = "as_bytes")]
    pub referrer: &'a [u8],
    /// Only in the queue.
    pub address: Option<IpAddr>,
}

impl<'a> Event<'a> {
    pub fn of_visit(LinkId(link): LinkId, total: u64, trace: &'a Trace) -> Self {
        let Trace { day, audience, ref referrer, address } = *trace;
        Self { link, day, audience, clicks: 1, total, referrer, address }
    }

    pub fn counted(link: u32, day: Day, audience: Audience, clicks: u32) -> Self {
        Self { link, day, audience, clicks, total: 0, referrer: b"", address: None }
    }

    pub fn lost(day: Day, clicks: u32) -> Self {
        Self::counted(LOST, day, Audience::UNRECORDED, clicks)
    }

    /// `out` grows by less than `EVENT_BYTES_MAX`.
    pub fn encode(&self, out: &mut Vec<u8>) {
        let mut bytes = [0; EVENT_BYTES_MAX];
        out.extend_from_slice(postcard::to_slice(self, &mut bytes).expect("it has a bound"));
    }

    /// The events of a page, whose checksum vouches for them.
    pub fn all_in(mut bytes: &'a [u8]) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let event: Self;
            (event, bytes) = postcard::take_from_bytes(bytes).ok()?;
            let is_possible =
                event.referrer.len() <= HOST_BYTES_MAX && event.audience.number() < Audience::LIMIT;
            is_possible.then_some(event)
        })
    }
}

fn as_bytes<S: serde::Serializer>(bytes: &&[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytes)
}
