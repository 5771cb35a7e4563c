//! Places in a list. They outlast the links that were at them.

use std::fmt::{self, Display, Formatter};

use crate::link::{LinkId, Time};

/// What [`Cursor`] writes. It also reads an id alone.
pub const CURSOR_PATTERN: &str = "^[no][0-9a-f]{18}$";
const RANK_DIGITS: usize = 10;
const ID_DIGITS: usize = 8;
/// Every link's rank in a list that goes by id.
const UNDATED: u64 = 0;
/// Above the year 9999.
const FIRST: u64 = (1 << (4 * RANK_DIGITS)) - 1;

/// The higher comes first. It is packed, since a search holds up to a thousand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(C, packed(4))]
pub struct Position {
    rank: u64,
    id: u32,
}

/// A page, by the position at which a list is cut in two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cursor {
    /// It begins with this position.
    Older(Position),
    /// It ends just before this position.
    Newer(Position),
}

impl Position {
    pub(super) const TOP: Self = Self { rank: FIRST, id: u32::MAX };

    pub(super) fn dated(created_at: Time, id: LinkId) -> Self {
        Self { rank: UNDATED + 1 + created_at.unix(), id: id.0 }
    }

    pub(super) fn undated(id: LinkId) -> Self {
        Self { rank: UNDATED, id: id.0 }
    }

    /// Ahead of every date.
    pub(super) fn first(id: LinkId) -> Self {
        Self { rank: FIRST, id: id.0 }
    }

    pub(super) fn id(self) -> LinkId {
        LinkId(self.id)
    }

    pub(super) fn is_dated(self) -> bool {
        self.rank != UNDATED
    }

    /// Reverses the order. Doing it twice changes nothing.
    pub(super) fn mirrored(self) -> Self {
        Self { rank: !self.rank, id: !self.id }
    }
}

impl Cursor {
    /// The first release's cursors are ids. A walk that began with those goes on by id, so that it
    /// still meets every link once.
    pub fn parse(text: &str) -> Option<Self> {
        if let Ok(id) = text.parse() {
            return Some(Self::Older(Position::undated(LinkId(id))));
        }
        let (side, digits) = text.split_at_checked(1)?;
        let is_digit = |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
        if digits.len() != RANK_DIGITS + ID_DIGITS || !digits.bytes().all(is_digit) {
            return None;
        }
        let (rank, id) = digits.split_at(RANK_DIGITS);
        let position = Position {
            rank: u64::from_str_radix(rank, 16).ok()?,
            id: u32::from_str_radix(id, 16).ok()?,
        };
        match side {
            "o" => Some(Self::Older(position)),
            "n" => Some(Self::Newer(position)),
            _ => None,
        }
    }

    pub fn position(self) -> Position {
        match self {
            Self::Older(position) | Self::Newer(position) => position,
        }
    }

    pub fn goes_back(self) -> bool {
        matches!(self, Self::Newer(_))
    }
}

impl Display for Cursor {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let Position { rank, id } = self.position();
        let side = if self.goes_back() { 'n' } else { 'o' };
        write!(out, "{side}{rank:0RANK_DIGITS$x}{id:0ID_DIGITS$x}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_keep_their_order_and_survive_as_text() {
        let dated = |text, id| Position::dated(Time::parse(text).unwrap(), LinkId(id));
        let rising = [
            Position::undated(LinkId(u32::MAX)),
            dated("1970-01-01", 2),
            dated("1970-01-01", 3),
            dated("9999-12-31T23:59:59Z", 1),
            Position::first(LinkId(1)),
            Position::TOP,
        ];
        assert!(rising.is_sorted() && rising.iter().rev().map(|it| it.mirrored()).is_sorted());
        for cursor in rising.into_iter().flat_map(|it| [Cursor::Older(it), Cursor::Newer(it)]) {
            assert_eq!(Cursor::parse(&cursor.to_string()), Some(cursor));
        }
        for text in ["", "o", "é", "4294967296", "x000000000000000001", "o+00000000000000001"] {
            assert_eq!(Cursor::parse(text), None, "{text}");
        }
    }
}
