//! A challenge, by ALTCHA's names.

use schemars::JsonSchema;
use serde::Serialize;

use crate::shortener::challenge::{ALGORITHM, COST, KEY_BYTES, Puzzle};

/// Its solution goes in the field altcha of a shortening, once.
#[derive(Serialize, JsonSchema)]
pub struct Challenge {
    parameters: Parameters,
    signature: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(inline)]
struct Parameters {
    algorithm: &'static str,
    cost: u32,
    /// In Unix seconds.
    expires_at: u64,
    key_length: usize,
    key_prefix: String,
    nonce: String,
    salt: String,
}

impl From<Puzzle> for Challenge {
    fn from(Puzzle { nonce, salt, key_prefix, expires_at, signature }: Puzzle) -> Self {
        let parameters = Parameters {
            algorithm: ALGORITHM,
            cost: COST,
            expires_at: expires_at.unix(),
            key_length: KEY_BYTES,
            key_prefix: hex::encode(key_prefix),
            nonce: hex::encode(nonce),
            salt: hex::encode(salt),
        };
        Self { parameters, signature: hex::encode(signature) }
    }
}
