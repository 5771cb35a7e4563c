//! The marks that tell which links without a key came from one network.

use siphasher::sip::SipHasher13;

use super::Shortener;
use crate::admission::Address;
use crate::link::SourceMark;

impl Shortener {
    /// The same for a network for as long as the store lasts.
    pub fn source_mark(&self, address: Address) -> SourceMark {
        let [network, _] = address.networks();
        let hash = SipHasher13::new_with_key(&self.store.id()).hash(&network.to_bytes());
        let [a, b, c, ..] = hash.to_le_bytes();
        SourceMark([a, b, c])
    }
}
