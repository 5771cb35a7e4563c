//! Numbers that nobody outside can predict.

use std::sync::atomic::{AtomicU64, Ordering};

use siphasher::sip128::SipHasher24;

/// Bytes from the operating system, for keys and seeds.
pub fn secret<const BYTES: usize>() -> [u8; BYTES] {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).expect("the kernel gives random bytes");
    bytes
}

/// A keyed hash of a counter: unpredictable without the seed, and repeatable with it.
pub struct Random {
    hasher: SipHasher24,
    drawn: AtomicU64,
}

impl Random {
    pub fn new(seed: [u8; 16]) -> Self {
        Self { hasher: SipHasher24::new_with_key(&seed), drawn: AtomicU64::new(0) }
    }

    pub fn key(&self) -> [u8; 16] {
        self.hasher.hash(&self.drawn.fetch_add(1, Ordering::Relaxed).to_le_bytes()).as_bytes()
    }

    pub fn number(&self) -> u64 {
        u128::from_le_bytes(self.key()) as u64
    }
}
