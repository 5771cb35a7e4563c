//! Giving links to another owner, which only an admin may.

use std::sync::Arc;

use super::{Caller, Cause, Problem, Shortener, Sweep};
use crate::link::{KeyId, Link};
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
