//! A proof of work in ALTCHA's version 2 format.
//!
//! The server derives a key from a secret counter and gives away its first half. The client tries
//! counters until it finds that half, and sends the whole key back. The signature covers the whole
//! key, so checking a solution takes one hash, and nothing is kept but the solutions that were used.

use std::collections::VecDeque;
use std::hash::Hasher;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use sha2::Sha256;
use siphasher::sip128::{Hasher128, SipHasher24};
use subtle::ConstantTimeEq;

use super::random::Random;
use crate::link::Time;
use crate::lock::lock;

pub const ALGORITHM: &str = "PBKDF2/SHA-256";
/// PBKDF2's iterations. The server pays this once for each challenge, on the scheduler, so it is
/// about the cost of a redirect.
pub const COST: u32 = 100;
pub const KEY_BYTES: usize = 32;
/// A client tries half as many on average.
const COUNTERS: u64 = 10_000;
const LIFE: Duration = Duration::from_mins(5);
/// Once this many more solutions have been used, a challenge is too old, whatever its time.
const USED_MAX: usize = 512;
/// ALTCHA's own clients send about 600.
const PAYLOAD_BYTES_MAX: usize = 2048;

pub struct Challenges {
    /// It never reaches the disk, so a restart ends every challenge.
    signer: SipHasher24,
    /// The first is random, so that a number tells nobody how many there have been.
    next_serial: AtomicU64,
    used: Mutex<Used>,
}

#[derive(Default)]
struct Used {
    serials: VecDeque<u64>,
    /// The highest serial that has left the list.
    forgotten: u64,
}

pub struct Puzzle {
    /// The serial, then random bytes.
    pub nonce: [u8; 16],
    pub salt: [u8; 16],
    pub key_prefix: [u8; KEY_BYTES / 2],
    pub expires_at: Time,
    pub signature: [u8; 16],
}

/// A right solution.
#[derive(Clone, Copy)]
pub struct Proof {
    serial: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Rejection {
    #[error("`altcha` is not the base64 of an ALTCHA version 2 payload")]
    Malformed,
    #[error("the solution is wrong, or its challenge is from before a restart")]
    Wrong,
    #[error("the challenge has expired")]
    Expired,
    #[error("that solution has been used")]
    Used,
}

#[derive(Deserialize)]
struct Payload {
    challenge: Signed,
    solution: Solution,
}

#[derive(Deserialize)]
struct Signed {
    parameters: Parameters,
    signature: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Parameters {
    nonce: String,
    expires_at: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Solution {
    derived_key: String,
}

impl Challenges {
    pub fn new(random: &Random) -> Self {
        Self {
            signer: SipHasher24::new_with_key(&random.key()),
            next_serial: AtomicU64::new(1 + random.number() / 2),
            used: Mutex::default(),
        }
    }

    pub fn issue(&self, random: &Random, now: Time) -> Puzzle {
        let (mut nonce, salt) = (random.key(), random.key());
        let serial = self.next_serial.fetch_add(1, Ordering::Relaxed);
        nonce[..8].copy_from_slice(&serial.to_be_bytes());
        let counter = (random.number() % COUNTERS) as u32;
        let password = [&nonce[..], &counter.to_be_bytes()].concat();
        let key = pbkdf2::pbkdf2_hmac_array::<Sha256, KEY_BYTES>(&password, &salt, COST);
        let expires_at = now.saturating_add(LIFE);
        Puzzle {
            nonce,
            salt,
            key_prefix: *key.first_chunk().expect("a half is no longer than the whole"),
            expires_at,
            signature: self.sign(&nonce, expires_at.unix(), &key),
        }
    }

    /// The solution stays good until it is spent.
    pub fn verify(&self, payload: &str, now: Time) -> Result<Proof, Rejection> {
        let Payload { challenge, solution } = parse(payload).ok_or(Rejection::Malformed)?;
        let Parameters { nonce, expires_at } = challenge.parameters;
        let (nonce, key) = (from_hex(&nonce)?, from_hex(&solution.derived_key)?);
        let signature: [u8; 16] = from_hex(&challenge.signature)?;
        if !bool::from(self.sign(&nonce, expires_at, &key).ct_eq(&signature)) {
            return Err(Rejection::Wrong);
        }
        let serial = u64::from_be_bytes(*nonce.first_chunk().expect("a nonce has 16 bytes"));
        let used = lock(&self.used);
        if used.serials.contains(&serial) {
            Err(Rejection::Used)
        } else if now.unix() > expires_at || serial <= used.forgotten {
            Err(Rejection::Expired)
        } else {
            Ok(Proof { serial })
        }
    }

    /// Nothing may yield between `verify` and this.
    pub fn spend(&self, proof: Proof) {
        let mut used = lock(&self.used);
        if used.serials.len() == USED_MAX {
            used.forgotten = used.serials.pop_front().unwrap_or(0).max(used.forgotten);
        }
        used.serials.push_back(proof.serial);
    }

    fn sign(&self, nonce: &[u8; 16], expires_at: u64, key: &[u8; KEY_BYTES]) -> [u8; 16] {
        let mut signer = self.signer;
        signer.write(nonce);
        signer.write_u64(expires_at);
        signer.write(key);
        signer.finish128().as_bytes()
    }
}

fn parse(payload: &str) -> Option<Payload> {
    if payload.len() > PAYLOAD_BYTES_MAX {
        return None;
    }
    serde_json::from_slice(&BASE64_STANDARD.decode(payload.trim()).ok()?).ok()
}

fn from_hex<const BYTES: usize>(text: &str) -> Result<[u8; BYTES], Rejection> {
    let mut bytes = [0; BYTES];
    hex::decode_to_slice(text, &mut bytes).or(Err(Rejection::Wrong))?;
    Ok(bytes)
}
