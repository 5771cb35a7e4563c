//! Giving links to another owner, which only an admin may.

use std::sync::Arc;

use super::{Caller, Cause, Problem, Shortener, Sweep};
use crate::link::{DomainId, KeyId, Link};
use crate::store::Key;
use crate::store::table::{DestinationBuffer, Entry};

impl Shortener {
    /// The owner that a draft names. An empty name is nobody.
    pub(super) fn owner_in_draft(
        &self,
        caller: &Caller,
        name: Option<String>,
    ) -> Result<Option<KeyId>, Problem> {
        if !caller.is_admin() {
            return Err(Cause::Forbidden.because("only an admin can set `owner`"));
        }
        name.filter(|name| !name.trim().is_empty()).map(|name| self.heir_named(&name)).transpose()
    }

    /// A key is given no link that it could not see.
    pub(super) fn check_heir(
        &self,
        heir: Option<KeyId>,
        domain: Option<DomainId>,
    ) -> Result<(), Problem> {
        match self.held_key(heir) {
            Some(key) if !key.domains.include(domain) => Err(self.unfit_heir(&key, "this link")),
            _ => Ok(()),
        }
    }

    /// Gives away every link that shows `from` as its owner, revoked keys' too. Yields.
    pub fn give_links(
        self: &Arc<Self>,
        caller: &Caller,
        from: &str,
        to: &str,
        dry_run: bool,
    ) -> Result<Sweep, Problem> {
        let mut givers = self.keys_named(from);
        if givers.is_empty() {
            return Err(Cause::NotFound.because("no key or person has had that name"));
        }
        let heir = self.heir_named(to)?;
        givers.retain(|id| *id != heir);
        let givers: Arc<[KeyId]> = givers.into();
        let is_theirs = move |owner: Option<KeyId>| owner.is_some_and(|id| givers.contains(&id));
        if let Some(key) = self.held_key(Some(heir)) {
            let (is_theirs, domains) = (is_theirs.clone(), key.domains.clone());
            let is_elsewhere = move |entry: &Entry<'_>, _: &mut DestinationBuffer| {
                is_theirs(entry.owner()) && !domains.include(entry.domain())
            };
            let unseen = self.sweep_where(caller, is_elsewhere, true, |_| Ok(()))?.count;
            if unseen > 0 {
                return Err(self.unfit_heir(&key, &format!("{unseen} of those links")));
            }
        }
        let was_theirs = is_theirs.clone();
        let test = move |entry: &Entry<'_>, _: &mut DestinationBuffer| was_theirs(entry.owner());
        let edit = move |link: &mut Link| {
            // It may have been given to someone else since it was found.
            if is_theirs(link.owner) {
                give(link, Some(heir));
            }
        };
        self.sweep_where(caller, test, dry_run, |ids| {
            Ok(self.store.edit_each(ids, edit.clone())?)
        })
    }

    fn held_key(&self, id: Option<KeyId>) -> Option<Key> {
        self.store.registry().key(id?).filter(|key| key.domains.listed().is_some()).cloned()
    }

    fn unfit_heir(&self, key: &Key, links: &str) -> Problem {
        let hosts = self.hosts_of(key).unwrap_or_default().join(", ");
        let hosts = if hosts.is_empty() { "domains that have been removed" } else { &hosts };
        Cause::InvalidRequest
            .because(format!("the new owner is held to {hosts}, and would not see {links}"))
    }

    /// A key that is in use, or else a person.
    fn heir_named(&self, name: &str) -> Result<KeyId, Problem> {
        let (name, registry) = (name.trim(), self.store.registry());
        let key = registry.key_named(name).filter(|key| !key.revoked).map(|key| key.id);
        key.or_else(|| registry.people().named(name)).ok_or_else(|| {
            Cause::InvalidRequest.because(
                "the new owner must be a key that is not revoked, or a person who has signed in",
            )
        })
    }
}

pub(super) fn give(link: &mut Link, owner: Option<KeyId>) {
    link.owner = owner;
    if owner.is_some() {
        // It is no stranger's any more: it is not deleted for its room, or with that network's.
        (link.keyless, link.unused_expires_at, link.source) = (false, None, None);
    }
}
