//! The export, a piece at a time.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::listing::Matcher;
use super::{Caller, Filter, LinkView, Shortener};
use crate::link::LinkId;
use crate::store::table::Direction;
use crate::transfer::{self, Format, Row};

/// A piece ends once it is this large. The kernel takes that at once for a client that is reading.
const PIECE_BYTES: usize = 32 * 1024;

impl Shortener {
    /// Some of the caller's links from `from` on, perhaps none, and where to go on from. They come
    /// in the order in which they were stored, which an import keeps. An export begins at id 0.
    /// Yields.
    pub fn export_piece(
        self: &Arc<Self>,
        caller: &Caller,
        filter: &Filter,
        format: Format,
        from: LinkId,
    ) -> (Vec<u8>, Option<LinkId>) {
        let (caller, filter) = (caller.clone(), filter.clone());
        self.offload(move |shortener| {
            let mut matcher = Matcher::new(shortener, &caller, &filter);
            let (mut piece, now) = (Vec::new(), shortener.now());
            if from == LinkId(0) {
                transfer::write_header(format, &mut piece).expect("a Vec takes any bytes");
            }
            let next = shortener.scan_step(from, Direction::Newer, |entry| {
                if piece.len() >= PIECE_BYTES {
                    return ControlFlow::Break(());
                }
                if matcher.matches(entry) {
                    let LinkView { link, state, owner_name, domain, short_url } =
                        shortener.view(entry.to_link(), now);
                    let domain = domain.map(|domain| domain.host.to_string());
                    let owner_signs_in = shortener.is_person(link.owner).then_some(true);
                    let row = Row {
                        owner_signs_in,
                        ..Row::of(link, state, owner_name, domain, short_url)
                    };
                    transfer::write_row(format, &row, &mut piece).expect("a Vec takes any bytes");
                }
                ControlFlow::Continue(())
            });
            (piece, next)
        })
    }
}
