//! The key that the authority knows this instance by, and what is signed with it (RFC 7515).

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::folder::Folder;
use crate::pem;

const FILE: &str = "account.key";

pub struct Account {
    key: EcdsaKeyPair,
    /// The authority's name for it, once that is known.
    pub url: Option<String>,
}

impl Account {
    pub fn exists(folder: &Folder) -> bool {
        folder.path(FILE).exists()
    }

    /// A new key is on disk before anything is signed with it.
    pub fn open(folder: &Folder) -> Result<Self, String> {
        let text = match folder.read(FILE)? {
            Some(text) => text,
            None => {
                let text = new_key()?.serialize_pem().into_bytes();
                folder.write(FILE, &text).map(|()| text)?
            }
        };
        let key = pem::private_key(&text).ok().and_then(|key| {
            let algorithm = &ECDSA_P256_SHA256_FIXED_SIGNING;
            EcdsaKeyPair::from_pkcs8(algorithm, key.secret_der(), &SystemRandom::new()).ok()
        });
        let damaged = || {
            format!("{} is damaged; delete it to get a new account", folder.path(FILE).display())
        };
        Ok(Self { key: key.ok_or_else(damaged)?, url: None })
    }

    /// A request's body. Without a `payload`, it only reads.
    pub fn sign(&self, url: &str, nonce: &str, payload: Option<&Value>) -> String {
        let mut header = json!({"alg": "ES256", "nonce": nonce, "url": url});
        match &self.url {
            Some(account) => header["kid"] = json!(account),
            None => header["jwk"] = self.public_key(),
        }
        let protected = encode(header.to_string());
        let payload = payload.map(|payload| encode(payload.to_string())).unwrap_or_default();
        let message = format!("{protected}.{payload}");
        let signature = self.key.sign(&SystemRandom::new(), message.as_bytes());
        let signature = encode(signature.expect("the kernel gives random bytes"));
        json!({"protected": protected, "payload": payload, "signature": signature}).to_string()
    }

    /// RFC 8555, 8.1.
    pub fn answer_to(&self, token: &str) -> String {
        format!("{token}.{}", encode(Sha256::digest(self.public_key().to_string())))
    }

    /// Its members are in the order that a thumbprint needs (RFC 7638).
    fn public_key(&self) -> Value {
        let (x, y) = self.key.public_key().as_ref()[1..].split_at(32);
        json!({"crv": "P-256", "kty": "EC", "x": encode(x), "y": encode(y)})
    }
}

/// ECDSA on P-256, which every client takes, and which signs fastest.
pub fn new_key() -> Result<rcgen::KeyPair, String> {
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256);
    key.map_err(|error| format!("can't make a key: {error}"))
}

pub fn encode(bytes: impl AsRef<[u8]>) -> String {
    URL_SAFE_NO_PAD.encode(bytes)
}
