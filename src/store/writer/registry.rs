//! The writes that change keys, people, blocked domains and notes. Each takes a frame of its own.

use std::borrow::Cow;
use std::num::NonZeroU32;
use std::ops::ControlFlow;

use super::{Urgency, Writer};
use crate::link::{KeyId, LinkId};
use crate::store::disk::record::Record;
use crate::store::table::Direction;
use crate::store::{Key, NewKey, WriteError};

/// From a note's value to its next one. None is no note.
pub type NoteEdit = Box<dyn FnOnce(Option<&[u8]>) -> Option<Vec<u8>> + Send>;

impl Writer {
    pub fn create_key(&mut self, new: NewKey) -> Result<Key, WriteError> {
        if self.state.registry().key_named(&new.name).is_some_and(|key| !key.revoked) {
            return Err(WriteError::NameTaken);
        }
        let has_room = |writer: &Self| writer.state.registry().has_room_for_key(&new);
        if !has_room(self) {
            self.retire_revoked_keys()?;
        }
        if !has_room(self) {
            return Err(WriteError::TooMany);
        }
        let id = self.new_owner_id()?;
        let NewKey { name, hash, role, domains, tier, created_at } = new;
        let key =
            Key { id, name, hash, role, domains, tier: tier.into(), created_at, revoked: false };
        self.commit_alone(Some(Record::Key(Cow::Borrowed(&key))), Urgency::Ordinary)?;
        Ok(key)
    }

    /// A revoked key can't be rotated back to life: it is `NotFound`.
    pub fn rotate_key(&mut self, id: KeyId, hash: [u8; 32]) -> Result<Key, WriteError> {
        let key = self.state.registry().key(id).filter(|key| !key.revoked).cloned();
        self.replace_key(Key { hash, ..key.ok_or(WriteError::NotFound)? })
    }

    pub fn revoke_key(&mut self, id: KeyId) -> Result<Key, WriteError> {
        let key = self.state.registry().key(id).cloned();
        self.replace_key(Key { revoked: true, ..key.ok_or(WriteError::NotFound)? })
    }

    /// True if that changed anything.
    pub fn set_blocked(&mut self, domain: &str, blocked: bool) -> Result<bool, WriteError> {
        let changes = self.state.registry().blocks().contains(domain) != blocked;
        if changes && blocked && !self.state.registry().has_room_for_block(domain) {
            return Err(WriteError::TooMany);
        }
        self.commit_alone(changes.then_some(Record::Blocked(domain, blocked)), Urgency::Urgent)?;
        Ok(changes)
    }

    pub fn edit_note(&mut self, kind: u8, id: u32, edit: NoteEdit) -> Result<(), WriteError> {
        // So that `edit` may look at the table.
        self.flush();
        let old = self.state.registry().note(kind, id).map(<[u8]>::to_vec);
        let new = edit(old.as_deref());
        let fits =
            |new| self.state.registry().notes.in_the_way_of(kind, id, new) == Some(Vec::new());
        let urgency = match &new {
            None => Urgency::Urgent,
            Some(new) if fits(new) => Urgency::Ordinary,
            Some(_) => return Err(WriteError::TooMany),
        };
        let record = Record::Note { kind, id, value: new.as_deref() };
        self.commit_alone((new != old).then_some(record), urgency)
    }

    /// Keeps of each revoked key only its name, and not even that unless it owns a link.
    pub fn retire_revoked_keys(&mut self) -> Result<(), WriteError> {
        self.commit(Urgency::Ordinary)?;
        let registry = self.state.registry();
        let revoked = registry.keys().filter(|key| key.revoked).map(|key| key.id);
        let ids = registry.retired_keys().map(|(id, _)| id).chain(revoked);
        let ids = ids.collect();
        drop(registry);
        for (id, owns_links) in self.which_own_links(ids) {
            let whole_name = self.state.registry().key(id).map(|key| key.name.clone());
            if whole_name.is_some() || !owns_links {
                let name = whole_name.as_deref().filter(|_| owns_links);
                self.batch.push(&Record::RetiredKey(id, name));
            }
            if self.batch.is_full() {
                self.commit(Urgency::Ordinary)?;
            }
        }
        self.commit(Urgency::Ordinary)
    }

    pub fn enrol(&mut self, name: &str) -> Result<KeyId, WriteError> {
        if let Some(id) = self.state.registry().people().named(name) {
            return Ok(id);
        }
        if !self.state.registry().people().has_room_for(name) {
            return Err(WriteError::TooMany);
        }
        let id = self.new_owner_id()?;
        self.commit_alone(Some(Record::Person(id, Some(name))), Urgency::Ordinary)?;
        Ok(id)
    }

    pub fn drop_people_without_links(&mut self) -> Result<Vec<KeyId>, WriteError> {
        self.commit(Urgency::Ordinary)?;
        let ids = self.state.registry().people().after(None).map(|(id, _)| id).collect();
        let mut people = self.which_own_links(ids);
        people.retain(|(_, owns_links)| !owns_links);
        for (id, _) in &people {
            self.batch.push(&Record::Person(*id, None));
            if self.batch.is_full() {
                self.commit(Urgency::Ordinary)?;
            }
        }
        self.commit(Urgency::Ordinary)?;
        Ok(people.into_iter().map(|(id, _)| id).collect())
    }

    fn new_owner_id(&mut self) -> Result<KeyId, WriteError> {
        let id = self.counters.key.checked_add(1).and_then(NonZeroU32::new);
        let id = id.ok_or(WriteError::TooMany)?;
        self.counters.key = id.get();
        Ok(KeyId(id))
    }

    /// Says of each id whether a link has it for its owner.
    fn which_own_links(&self, ids: Vec<KeyId>) -> Vec<(KeyId, bool)> {
        let mut owners: Vec<_> = ids.into_iter().map(|id| (id, false)).collect();
        if owners.is_empty() {
            return owners;
        }
        owners.sort_unstable();
        self.state.scan(LinkId(0), Direction::Newer, |entry| {
            if let Ok(at) = owners.binary_search_by_key(&entry.owner(), |(id, _)| Some(*id)) {
                owners[at].1 = true;
            }
            ControlFlow::Continue(())
        });
        owners
    }

    fn replace_key(&mut self, key: Key) -> Result<Key, WriteError> {
        self.commit_alone(Some(Record::Key(Cow::Borrowed(&key))), Urgency::Urgent)?;
        Ok(key)
    }

    fn commit_alone(
        &mut self,
        record: Option<Record<'_>>,
        urgency: Urgency,
    ) -> Result<(), WriteError> {
        self.flush();
        if let Some(record) = record {
            self.batch.push(&record);
        }
        self.commit(urgency)
    }
}
