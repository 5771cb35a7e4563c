//! Lists and searches. A search scans on the worker thread, a short step at a time, and gives only
//! places in the list. The links at those places are then read a part at a time.

mod cursor;
mod filter;
mod room;
mod search;
mod timeline;
mod words;

use std::sync::Arc;

pub use cursor::{CURSOR_PATTERN, Cursor, Position};
pub use filter::Filter;
pub(super) use filter::Matcher;
pub(super) use room::Rooms;
use search::Search;
pub use search::{Found, Tally, Wanted};
pub(super) use timeline::Timeline;
pub(super) use words::is_same_but_for_case;

use super::links::footprint;
use super::{Caller, LinkView, Problem, Shortener};

/// A part ends once it is this large, so that long links can't add up.
const PART_BYTES: usize = 48 * 1024;
/// Or at this many links, which the kernel takes at once.
const PART_LINKS_MAX: usize = 64;

/// The links at the first few of some positions.
pub struct Part {
    pub links: Vec<(Position, LinkView)>,
    /// The positions after those.
    pub rest: Vec<Position>,
}

impl Shortener {
    /// Finds a page of the caller's links, and calls `pause` between the steps of a long search.
    /// While many lists are under way, a long page may end early. Yields.
    pub fn find_page(
        self: &Arc<Self>,
        caller: &Caller,
        wanted: Wanted,
        pause: &mut dyn FnMut() -> Result<(), Problem>,
    ) -> Result<Found, Problem> {
        let mut search = Search::new(caller.clone(), wanted, self.list_rooms.take(caller.key_id()));
        loop {
            let is_done;
            (is_done, search) = self.offload(move |shortener| (search.step(shortener), search));
            if is_done {
                return Ok(search.into_found());
            }
            pause()?;
        }
    }

    /// A link that has gone or changed hands since it was found is left out. Yields.
    pub fn read_part(self: &Arc<Self>, caller: &Caller, mut positions: Vec<Position>) -> Part {
        let caller = caller.clone();
        self.offload(move |shortener| {
            let (mut links, mut bytes, mut passed) = (Vec::new(), 0, 0);
            let now = shortener.now();
            while passed < positions.len().min(PART_LINKS_MAX) && bytes < PART_BYTES {
                let position = positions[passed];
                passed += 1;
                let link = shortener.store.table().get(position.id()).map(|entry| entry.to_link());
                if let Some(link) = link.filter(|link| caller.manages(link.owner, link.domain)) {
                    bytes += footprint(&link);
                    links.push((position, shortener.view(link, now)));
                }
            }
            positions.drain(..passed);
            Part { links, rest: positions }
        })
    }
}
