//! The people whom a proxy signs in. Each acts as a key that has no secret.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::problem::when_full;
use super::{Cause, Problem, Shortener};
use crate::link::KeyId;
use crate::store::{Key, PEOPLE_MAX, PERSON_NAME_BYTES_MAX, Role, is_person_name};

/// Making room reads every link, while writes wait.
const PAUSE_SECONDS: u64 = 60;

#[derive(Default)]
pub struct Enrolment {
    /// In Unix seconds.
    made_room_at: AtomicU64,
}

impl Shortener {
    /// None until they are enrolled. Their role is the one that the settings give them now.
    pub fn person(&self, name: &str) -> Option<Key> {
        let settings = self.settings();
        let is_admin = settings.sign_in.admins.iter().any(|admin| admin.eq_ignore_ascii_case(name));
        let role = if is_admin { Role::Admin } else { settings.sign_in.role };
        let registry = self.store.registry();
        let id = registry.people().named(name)?;
        Some(Key::of_person(id, registry.people().name(id)?.into(), role))
    }

    /// Gives a person a place, unless they have one. Yields.
    pub fn enrol(&self, name: &str) -> Result<KeyId, Problem> {
        check_person_name(name)?;
        if !self.store.registry().people().has_room_for(name) {
            self.make_room_for_people()?;
        }
        self.store.enrol(name.into()).map_err(when_full(format!(
            "there is no room for another person: an instance has up to {PEOPLE_MAX} who own \
             links; an admin can give a leaver's links to someone else with `linklet key give`"
        )))
    }

    pub(super) fn is_person(&self, owner: Option<KeyId>) -> bool {
        owner.is_some_and(|id| self.store.registry().people().name(id).is_some())
    }

    /// With `[sign_in]` turned off again, their saved quotas would take the keys' places.
    pub(super) fn forget_absent_people(&self) {
        if self.settings().sign_in.user_header.is_none() {
            let people: Vec<_> =
                self.store.registry().people().after(None).map(|(id, _)| id).collect();
            people.into_iter().for_each(|id| self.admission.forget_key(id));
        }
    }

    /// Whoever owns no link loses nothing by it, and is enrolled again by their next request.
    fn make_room_for_people(&self) -> Result<(), Problem> {
        let (now, last) = (self.now().unix(), &self.enrolment.made_room_at);
        if now.abs_diff(last.load(Relaxed)) >= PAUSE_SECONDS {
            last.store(now, Relaxed);
            for id in self.store.drop_people_without_links()? {
                self.admission.forget_key(id);
            }
        }
        Ok(())
    }
}

pub(super) fn check_person_name(name: &str) -> Result<(), Problem> {
    is_person_name(name).then_some(()).ok_or_else(|| {
        Cause::InvalidRequest.because(format!(
            "a person's name has 1 to {PERSON_NAME_BYTES_MAX} bytes, and no comma, brace or \
             control character"
        ))
    })
}
