//! Dashboard sessions: one for each browser, in numbered slots.
//!
//! A token is its slot's number and random bytes. The slot has a hash of the token and of its key's
//! hash, so a rotation ends the session, and a backup holds nothing to sign in with. Slots are saved
//! in the background, so that signing in works while the disk doesn't.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Key, Shortener, secret};
use crate::link::KeyId;
use crate::lock::lock;
use crate::store::note_kind::SESSIONS;
use crate::store::{KEYS_MAX, Registry, SESSION_NOTES_MAX, WriteError};

pub const SESSION_LIFE: Duration = Duration::from_secs(14 * 86_400);
const SLOTS_PER_NOTE: usize = 16;
const SLOTS_MAX: usize = SESSION_NOTES_MAX * SLOTS_PER_NOTE;
// So that no key ever loses its only session.
const _: () = assert!(SLOTS_MAX > KEYS_MAX && SESSION_NOTES_MAX <= u64::BITS as usize);

pub struct Sessions(Mutex<Slots>);

#[derive(Default)]
struct Slots {
    /// It grows by a note's worth at a time.
    slots: Vec<Option<Session>>,
    /// A bit for each note.
    unsaved: u64,
    is_being_saved: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Session {
    key: NonZeroU32,
    last_second: u64,
    hash: [u8; 16],
}

/// A note, in postcard's encoding. A new layout is a new variant.
#[derive(Serialize, Deserialize)]
enum Stored {
    V1([Option<Session>; SLOTS_PER_NOTE]),
}

impl Sessions {
    pub fn stored_in(registry: &Registry) -> Self {
        let mut stored = Slots::default();
        for (id, note) in registry.notes(SESSIONS) {
            if let (Ok(Stored::V1(sessions)), id @ ..SESSION_NOTES_MAX) =
                (postcard::from_bytes(note), id as usize)
            {
                stored.slots.resize(id * SLOTS_PER_NOTE, None);
                stored.slots.extend(sessions);
            }
        }
        Self(Mutex::new(stored))
    }
}

impl Shortener {
    /// A token that stands for `key`, safe as a cookie's value.
    pub fn begin_session(self: &Arc<Self>, key: &Key) -> String {
        let (now, mut slots) = (self.now(), lock(&self.sessions.0));
        let registry = self.store.registry();
        let slot = slots.spare(key.id.0, |session| {
            now.unix() <= session.last_second
                && registry.key(KeyId(session.key)).is_some_and(|key| !key.revoked)
        });
        drop(registry);
        let token = format!("{slot}.{}", hex::encode(secret::<16>()));
        let last_second = now.saturating_add(SESSION_LIFE).unix();
        let hash = hash(token.as_bytes(), key);
        slots.set(slot, Some(Session { key: key.id.0, last_second, hash }));
        drop(slots);
        self.save_sessions_soon();
        token
    }

    /// The key that a live token stands for.
    pub fn resume_session(&self, token: &[u8]) -> Option<Key> {
        self.find_session(token).map(|(_, key)| key)
    }

    /// A copy of its cookie dies as well.
    pub fn end_session(self: &Arc<Self>, token: &[u8]) {
        if let Some((slot, _)) = self.find_session(token) {
            lock(&self.sessions.0).set(slot, None);
            self.save_sessions_soon();
        }
    }

    pub(super) fn save_sessions_soon(self: &Arc<Self>) {
        let mut slots = lock(&self.sessions.0);
        if slots.unsaved != 0 && !std::mem::replace(&mut slots.is_being_saved, true) {
            self.in_background(|shortener| {
                // The store logs why it can't write, and the next tick tries again.
                let _ = shortener.save_sessions();
                lock(&shortener.sessions.0).is_being_saved = false;
            });
        }
    }

    /// Saves the notes that are unsaved now. Yields.
    pub(super) fn save_sessions(&self) -> Result<(), WriteError> {
        let unsaved = lock(&self.sessions.0).unsaved;
        for id in (0..SESSION_NOTES_MAX).filter(|id| unsaved & 1 << id != 0) {
            let note = lock(&self.sessions.0).note(id);
            let written = note.clone();
            self.store.edit_note(SESSIONS, id as u32, Box::new(|_| written))?;
            let mut slots = lock(&self.sessions.0);
            // It may have changed again meanwhile.
            match slots.note(id) == note {
                true => slots.unsaved &= !(1 << id),
                false => slots.unsaved |= 1 << id,
            }
        }
        Ok(())
    }

    fn find_session(&self, token: &[u8]) -> Option<(usize, Key)> {
        let slot: usize = str::from_utf8(token).ok()?.split('.').next()?.parse().ok()?;
        let session = (*lock(&self.sessions.0).slots.get(slot)?)?;
        let key = self.store.registry().key(KeyId(session.key)).filter(|key| !key.revoked)?.clone();
        // Hashes are compared, so the time that it takes says nothing about a token.
        let is_live = self.now().unix() <= session.last_second && hash(token, &key) == session.hash;
        is_live.then_some((slot, key))
    }
}

impl Slots {
    /// A slot with no live session, or else the oldest of the key that has the most.
    fn spare(&mut self, asker: NonZeroU32, is_live: impl Fn(&Session) -> bool) -> usize {
        if let Some(free) = self.slots.iter().position(|slot| !slot.as_ref().is_some_and(&is_live))
        {
            return free;
        }
        if self.slots.len() < SLOTS_MAX {
            self.slots.extend([None; SLOTS_PER_NOTE]);
            return self.slots.len() - SLOTS_PER_NOTE;
        }
        let mut counts = BTreeMap::from([(asker, 1)]);
        for session in self.slots.iter().flatten() {
            *counts.entry(session.key).or_default() += 1;
        }
        let weight = |session: Session| (counts[&session.key], Reverse(session.last_second));
        (0..SLOTS_MAX).max_by_key(|slot| self.slots[*slot].map(weight)).expect("there are slots")
    }

    fn set(&mut self, slot: usize, session: Option<Session>) {
        self.slots[slot] = session;
        self.unsaved |= 1 << (slot / SLOTS_PER_NOTE);
    }

    fn note(&self, id: usize) -> Option<Vec<u8>> {
        let sessions = self.slots.as_chunks().0[id];
        let is_used = sessions.iter().any(Option::is_some);
        is_used.then(|| postcard::to_stdvec(&Stored::V1(sessions)).expect("numbers encode"))
    }
}

fn hash(token: &[u8], key: &Key) -> [u8; 16] {
    let hash = Sha256::new().chain_update(key.hash).chain_update(token).finalize();
    *hash.first_chunk().expect("SHA-256 has 32 bytes")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn full_slots_take_the_oldest_session_of_the_key_that_has_the_most() {
        let mut slots = Slots::default();
        let mut begin = |key, last_second| {
            let key = NonZeroU32::new(key).unwrap();
            let slot = slots.spare(key, |_| true);
            slots.set(slot, Some(Session { key, last_second, hash: [0; 16] }));
            slot
        };
        let honest = [begin(1, 0), begin(1, 0)];
        let flood: Vec<_> = (1..=1100).map(|second| begin(2, second)).collect();
        assert!(flood.iter().all(|slot| *slot < SLOTS_MAX && !honest.contains(slot)));
        assert_eq!(begin(3, 2000), flood[1100 - (SLOTS_MAX - 2)]);
    }

    #[test]
    fn the_longest_notes_fit_their_room() {
        let key = NonZeroU32::MAX;
        let last_second = crate::link::Time::default().saturating_add(Duration::MAX).unix();
        let slots = vec![Some(Session { key, last_second, hash: [255; 16] }); SLOTS_PER_NOTE];
        let note = Slots { slots, ..Slots::default() }.note(0).unwrap();
        assert!(note.len() <= crate::store::SESSION_NOTE_BYTES_MAX, "{}", note.len());
    }
}
