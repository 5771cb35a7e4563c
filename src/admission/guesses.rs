//! Wrong passwords of links. They are held to `[limits.failed_auth]` and use its sketches, but are
//! counted apart from wrong keys, and never by link: a guesser can't close a link to others.
//!
//! Each has cost a slow hash, which bounds what the sketches have to carry.

use super::nested::Nested;
use super::policies::{PerAddress, nested};
use super::{Address, Admission, Ruling, State};
use crate::limit::Now;
use crate::limit::level::Levels;

/// Longer than any address, so that a guesser's hashes are no other client's.
const MARK: &[u8] = b"guess at a password";

impl Admission {
    /// Whether the address may try a password. It charges nothing.
    pub fn judge_guess(&self, address: Address, now: Now) -> Ruling {
        self.lock().read_guesses(address, now).ruling(Levels::default(), now)
    }

    pub fn charge_wrong_guess(&self, address: Address, now: Now) {
        let state = &mut *self.lock();
        let mut guesses = state.read_guesses(address, now);
        let ruling =
            guesses.charge(state.sketches_of(PerAddress::FailedAuth), Levels::default(), now);
        let _ = state.note(ruling);
    }
}

impl State {
    fn read_guesses(&mut self, address: Address, now: Now) -> Nested {
        let [network, wide] = address.networks().map(|network| network.to_bytes());
        let hashes = [address.as_bytes(), &network, &wide]
            .map(|bytes| self.hasher.hash(&[MARK, bytes].concat()).into());
        let limits = nested(self.policies.failed_auth);
        Nested::read(self.sketches_of(PerAddress::FailedAuth), hashes, limits, now)
    }
}
