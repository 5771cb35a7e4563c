//! Dashboard sessions and pages' receipts: signed tokens, so any number of them take no memory.
//!
//! A token is its key's id, its last second and a signature. That covers the key's hash, so a
//! rotation ends it. The signing key never reaches the disk, so a backup can't forge a session,
//! and a restart ends them all.

use std::collections::BTreeMap;
use std::hash::Hasher;
use std::num::NonZeroU32;
use std::sync::Mutex;
use std::time::Duration;

use siphasher::sip128::{Hasher128, SipHasher24};
use subtle::ConstantTimeEq;

use super::{Key, Shortener};
use crate::link::KeyId;
use crate::lock::lock;

pub const SESSION_LIFE: Duration = Duration::from_secs(14 * 86_400);
const RECEIPT_LIFE: Duration = Duration::from_mins(15);

pub struct Sessions {
    signer: SipHasher24,
    /// How often each unrevoked key has signed out. It is signed too, so a copied cookie dies as well.
    sign_outs: Mutex<BTreeMap<KeyId, u32>>,
}

impl Shortener {
    /// A token that stands for `key`, safe as a cookie's value.
    pub fn begin_session(&self, key: &Key) -> String {
        self.sessions.token(key, self.now().saturating_add(SESSION_LIFE).unix())
    }

    /// The key that a live token stands for.
    pub fn resume_session(&self, token: &[u8]) -> Option<Key> {
        let mut parts = str::from_utf8(token).ok()?.split('.');
        let id: NonZeroU32 = parts.next()?.parse().ok()?;
        let last_second = parts.next()?.parse().ok().filter(|last| self.now().unix() <= *last)?;
        let key = self.store.registry().key(KeyId(id)).filter(|key| !key.revoked)?.clone();
        bool::from(self.sessions.token(&key, last_second).as_bytes().ct_eq(token)).then_some(key)
    }

    /// Ends every session of a key.
    pub fn end_sessions(&self, id: KeyId) {
        let mut sign_outs = lock(&self.sessions.sign_outs);
        let count = sign_outs.entry(id).or_default();
        *count = count.wrapping_add(1);
        // A revoked key has no sessions, and its id never returns.
        let registry = self.store.registry();
        sign_outs.retain(|id, _| registry.key(*id).is_some_and(|key| !key.revoked));
    }

    /// A token that vouches for `claim` for a short while, safe in a query.
    pub fn issue_receipt(&self, claim: &[u8]) -> String {
        self.sessions.receipt(claim, self.now().saturating_add(RECEIPT_LIFE).unix())
    }

    pub fn honours_receipt(&self, claim: &[u8], receipt: &str) -> bool {
        let last_second = receipt.split('.').next().and_then(|digits| digits.parse().ok());
        last_second.filter(|last| self.now().unix() <= *last).is_some_and(|last| {
            self.sessions.receipt(claim, last).as_bytes().ct_eq(receipt.as_bytes()).into()
        })
    }

    pub fn has_keys(&self) -> bool {
        self.store.registry().keys().any(|key| !key.revoked)
    }
}

impl Sessions {
    pub fn new(signing_key: [u8; 16]) -> Self {
        Self { signer: SipHasher24::new_with_key(&signing_key), sign_outs: Mutex::default() }
    }

    fn receipt(&self, claim: &[u8], last_second: u64) -> String {
        let mut signer = self.signer;
        // Where a session has its key's hash, so that neither can pass for the other.
        signer.write(&[0; 32]);
        signer.write_u64(last_second);
        signer.write(claim);
        format!("{last_second}.{}", hex::encode(signer.finish128().as_bytes()))
    }

    fn token(&self, key: &Key, last_second: u64) -> String {
        let mut signer = self.signer;
        signer.write(&key.hash);
        signer.write_u32(key.id.0.get());
        signer.write_u32(lock(&self.sign_outs).get(&key.id).copied().unwrap_or(0));
        signer.write_u64(last_second);
        format!("{}.{last_second}.{}", key.id.0, hex::encode(signer.finish128().as_bytes()))
    }
}
