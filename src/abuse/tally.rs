//! A count of ordinary links, which drains buckets as time does.

use super::cache::Entry;

/// The links of one client, of one network, or of everyone.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    /// It wraps.
    pub ordinary_links: u16,
    /// A byte of each of the latest links' domains.
    recent: [u8; 4],
    updated_at: u32,
}

impl Tally {
    /// A link to a domain that has only just had one is not ordinary. Otherwise a few campaigns in
    /// turn would drain each other's buckets.
    pub fn add(&mut self, domain: u64, is_ordinary: bool, now: u32) {
        let domain = (domain % 255) as u8 + 1;
        let counts = is_ordinary && !self.recent.contains(&domain);
        self.ordinary_links = self.ordinary_links.wrapping_add(counts.into());
        self.recent.rotate_right(1);
        (self.recent[0], self.updated_at) = (domain, now);
    }
}

impl Entry for Tally {
    /// A busy client's outlasts a crowd of passers-by, by a minute for each link.
    fn worth(&self, now: u32) -> f64 {
        60. * f64::from(self.ordinary_links.min(600)) - f64::from(now.abs_diff(self.updated_at))
    }
}
