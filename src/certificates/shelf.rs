//! The certificates in use, and the answers to an authority's challenges. Handshakes read it.

use std::sync::{Arc, Mutex};

use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;

use super::pair::Pair;
use crate::link::Time;
use crate::lock::lock;

/// RFC 8737.
pub const ACME_PROTOCOL: &[u8] = b"acme-tls/1";

#[derive(Debug, Default)]
pub struct Shelf {
    /// The first is also for a client that asks for no name, or an unknown one.
    entries: Mutex<Vec<Entry>>,
    /// One order runs at a time.
    proof: Mutex<Option<Proof>>,
}

#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub name: String,
    pub pair: Option<Pair>,
    /// Why the last attempt to replace it failed.
    pub error: Option<String>,
    pub next_attempt: Option<Time>,
}

#[derive(Debug)]
pub enum Proof {
    Http { token: String, answer: String },
    Tls { name: String, key: Arc<CertifiedKey> },
}

impl Shelf {
    pub fn entries(&self) -> Vec<Entry> {
        lock(&self.entries).clone()
    }

    pub fn names(&self) -> Vec<String> {
        lock(&self.entries).iter().map(|entry| entry.name.clone()).collect()
    }

    /// A name that stays keeps its certificate.
    pub fn set_names(&self, names: &[String]) {
        let mut entries = lock(&self.entries);
        let entry_of = |name: &String| {
            let known = entries.iter().find(|entry| entry.name == *name).cloned();
            known.unwrap_or_else(|| Entry { name: name.clone(), ..Entry::default() })
        };
        *entries = names.iter().map(entry_of).collect();
    }

    /// Does nothing if its name has been taken away.
    pub fn update(&self, entry: Entry) {
        if let Some(old) = lock(&self.entries).iter_mut().find(|old| old.name == entry.name) {
            *old = entry;
        }
    }

    pub fn show(&self, proof: Option<Proof>) {
        *lock(&self.proof) = proof;
    }

    pub fn answer_to(&self, asked: &str) -> Option<String> {
        match &*lock(&self.proof) {
            Some(Proof::Http { token, answer }) if token == asked => Some(answer.clone()),
            _ => None,
        }
    }
}

impl ResolvesServerCert for Shelf {
    fn resolve(&self, hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        let asked = hello.server_name().unwrap_or_default();
        if hello.alpn().is_some_and(|mut offered| offered.any(|it| it == ACME_PROTOCOL)) {
            return match &*lock(&self.proof) {
                Some(Proof::Tls { name, key }) if name == asked => Some(key.clone()),
                _ => None,
            };
        }
        let entries = lock(&self.entries);
        let entry = entries.iter().find(|entry| entry.name == asked).or(entries.first())?;
        Some(entry.pair.as_ref()?.key.clone())
    }
}
