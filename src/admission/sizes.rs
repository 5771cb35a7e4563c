//! How admission's memory is divided.

use super::policies::PerAddress;

const WIDTH_MIN: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sizes {
    /// Cells in a row of the `anonymous` per-minute sketch; the others are fractions of it.
    pub width: usize,
    /// Rows in every sketch, from 1 to 8.
    pub depth: usize,
    /// Keys with limits of their own. Any more share one key's worth.
    pub keys_max: usize,
    /// At least 16 KiB.
    pub top_clients_bytes: usize,
}

impl Sizes {
    /// Per second, per minute and per day. A sketch's load is what it admits in the time of one
    /// token, so those for a second need little. With the bytes' they make 3.75 times `width`.
    pub(super) fn widths(&self, limit: PerAddress) -> [usize; 3] {
        let sixteenths = match limit {
            PerAddress::Anonymous => [2, 16, 12],
            PerAddress::Redirect => [4, 2, 4],
            PerAddress::FailedAuth => [1, 3, 2],
            PerAddress::Reports => [1, 2, 2],
            PerAddress::Other => [2, 2, 2],
        };
        sixteenths.map(|share| self.share(share))
    }

    /// Of the sketch that counts the bytes of links made without a key.
    pub(super) fn bytes_width(&self) -> usize {
        self.share(3)
    }

    fn share(&self, sixteenths: usize) -> usize {
        (self.width * sixteenths / 16).max(WIDTH_MIN)
    }
}
