//! API keys.

use sha2::{Digest, Sha256};

use super::problem::when_full;
use super::{Caller, Cause, Problem, Shortener, secret};
use crate::link::{KeyId, is_blank};
use crate::store::{KEYS_MAX, Key, KeyDomains, NewKey, Role};

const NAME_BYTES_MAX: usize = 64;
/// Tells people and secret scanners what they have found.
const SECRET_PREFIX: &str = "linklet_";

/// A key with its secret, which exists only here: the store has a hash.
pub struct IssuedKey {
    pub key: Key,
    pub secret: String,
}

impl Shortener {
    /// The unrevoked key that has this secret.
    pub fn authenticate(&self, secret: &[u8]) -> Option<Key> {
        // Hashes are compared, so the time that it takes says nothing about a secret.
        self.store.registry().key_with_hash(&hash(secret)).filter(|key| !key.revoked).cloned()
    }

    /// For a request that has waited or worked a while: fails if its key has ended since.
    pub fn check_key(&self, caller: &Caller) -> Result<(), Problem> {
        let Caller::Key(held) = caller else { return Ok(()) };
        if held.is_person() {
            let why = "your role or sign-in changed during this request; try again";
            let is_same = self.person(&held.name).as_ref() == Some(held);
            return is_same.then_some(()).ok_or_else(|| Cause::Unauthorized.because(why));
        }
        let is_current = |key: &Key| !key.revoked && key.hash == held.hash;
        if self.store.registry().key(held.id).is_some_and(is_current) {
            return Ok(());
        }
        Err(Cause::Unauthorized.because("that key was rotated or revoked during this request"))
    }

    /// With `hosts`, it works only on those domains. Yields.
    pub fn create_key(
        &self,
        name: &str,
        role: Role,
        tier: Option<&str>,
        hosts: Option<&[String]>,
    ) -> Result<IssuedKey, Problem> {
        check_name(name)?;
        let tier = tier.unwrap_or(role.default_tier());
        let tiers = self.settings().limits.tier_names();
        if !tiers.iter().any(|known| known == tier) {
            return Err(Cause::InvalidRequest.because(format!(
                "there is no such tier; choose one of {}, or add it under [limits.tiers]",
                tiers.join(", ")
            )));
        }
        let domains = hosts.map(|hosts| self.key_domains(role, hosts)).transpose()?;
        let (secret, hash) = new_secret();
        let new = NewKey {
            name: name.into(),
            hash,
            role,
            domains: domains.unwrap_or_default(),
            tier: tier.into(),
            created_at: self.now(),
        };
        self.forget_revoked_keys();
        let key = self.store.create_key(new).map_err(when_full(self.why_no_key_fits()))?;
        Ok(IssuedKey { key, secret })
    }

    /// Replaces a key's secret. It keeps its links and its quota. Yields.
    pub fn rotate_key(&self, name: &str) -> Result<IssuedKey, Problem> {
        let (secret, hash) = new_secret();
        let key = self.store.rotate_key(self.unrevoked_key(name)?, hash)?;
        Ok(IssuedKey { key, secret })
    }

    /// Ends a key for good. Its links go on working. Yields.
    pub fn revoke_key(&self, name: &str) -> Result<(), Problem> {
        let key = self.store.revoke_key(self.unrevoked_key(name)?)?;
        self.admission.forget_key(key.id);
        Ok(())
    }

    pub fn has_keys(&self) -> bool {
        self.store.registry().keys().any(|key| !key.revoked)
    }

    /// The keys that are not revoked, oldest first.
    pub fn keys(&self) -> Vec<Key> {
        self.store.registry().keys().filter(|key| !key.revoked).cloned().collect()
    }

    /// Every owner that has had this name, since links show their owner by name.
    pub(super) fn keys_named(&self, name: &str) -> Vec<KeyId> {
        self.store.registry().owners_named(name)
    }

    /// The domains that a key is held to, but for removed ones. None if it is not held.
    pub fn hosts_of(&self, key: &Key) -> Option<Vec<String>> {
        let (listed, domains) = (key.domains.listed()?, self.domains());
        Some(listed.iter().filter_map(|id| domains.host_of(*id)).map(String::from).collect())
    }

    fn key_domains(&self, role: Role, hosts: &[String]) -> Result<KeyDomains, Problem> {
        if role == Role::Admin {
            return Err(Cause::InvalidRequest.because(
                "an admin runs the whole site, and can't be held to domains; choose the role editor",
            ));
        } else if hosts.is_empty() || hosts.iter().any(|host| host.chars().all(is_blank)) {
            return Err(Cause::InvalidRequest.because(
                "`domains`, or one of them, is empty; name a host, or leave it out for every domain",
            ));
        }
        let domains = self.domains();
        let ids: Result<_, _> = hosts.iter().map(|host| domains.named(host)).collect();
        Ok(KeyDomains::only(ids?))
    }

    /// A crash, or a request in flight, can leave the limiter a revoked key's place.
    fn forget_revoked_keys(&self) {
        let registry = self.store.registry();
        let revoked: Vec<_> = registry.keys().filter(|key| key.revoked).map(|key| key.id).collect();
        drop(registry);
        for id in revoked {
            self.admission.forget_key(id);
        }
    }

    fn why_no_key_fits(&self) -> String {
        match self.store.registry().keys().filter(|key| !key.revoked).count() {
            ..KEYS_MAX => "the names of revoked keys that still own links, or keys' lists of domains, \
                           take all the room for keys; delete or give away the links of some, which \
                           `linklet list --owner NAME` shows"
                .into(),
            _ => format!("an instance has at most {KEYS_MAX} keys at a time; revoke one first"),
        }
    }

    fn unrevoked_key(&self, name: &str) -> Result<KeyId, Problem> {
        let id = self.store.registry().key_named(name).filter(|key| !key.revoked).map(|key| key.id);
        id.ok_or_else(Problem::no_such_key)
    }
}

impl Problem {
    pub(super) fn no_such_key() -> Self {
        Cause::NotFound.because("no key has that name; `linklet key list` shows the names")
    }
}

pub(super) fn check_name(name: &str) -> Result<(), Problem> {
    let valid = name.len() <= NAME_BYTES_MAX
        && name.starts_with(char::is_alphanumeric)
        && !name.ends_with(' ')
        && name.chars().all(|character| character.is_alphanumeric() || "-_.@ ".contains(character));
    valid.then_some(()).ok_or_else(|| {
        Cause::InvalidRequest.because(format!(
            "a key's name starts with a letter or digit, and has up to {NAME_BYTES_MAX} bytes of \
             those, spaces and - _ . @"
        ))
    })
}

/// 160 random bits, which need no slow hash to resist guessing.
fn new_secret() -> (String, [u8; 32]) {
    let text = format!("{SECRET_PREFIX}{}", hex::encode(secret::<20>()));
    let hash = hash(text.as_bytes());
    (text, hash)
}

fn hash(secret: &[u8]) -> [u8; 32] {
    Sha256::digest(secret).into()
}
