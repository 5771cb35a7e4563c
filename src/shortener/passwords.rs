//! Setting a link's password, and guessing it. The hashing is a thread's own.

use std::sync::Arc;

use super::draft::{Changes, NewPassword};
use super::visit::find_forgivingly;
use super::{Cause, Problem, Shortener};
use crate::admission::Address;
use crate::link::{LinkId, Password, PasswordHash, Slug, State};

/// A link that has a password.
pub struct Lock {
    link: LinkId,
    hash: PasswordHash,
}

impl Shortener {
    /// Of the link that a visit would find.
    pub fn lock_on(&self, slug: Slug) -> Option<Lock> {
        let (now, table) = (self.now(), self.store.table());
        let entry =
            find_forgivingly(&table, slug).filter(|it| it.state(now) != State::Scheduled)?;
        Some(Lock { link: entry.id(), hash: entry.password()? })
    }

    /// The link, if `typed` is its password. `take_turn` lets in one guess at a time. Yields.
    pub fn unlock(
        self: &Arc<Self>,
        Lock { link, hash }: Lock,
        typed: &str,
        guesser: Option<Address>,
        take_turn: impl FnOnce() -> Result<(), Problem>,
    ) -> Result<LinkId, Problem> {
        let wrong =
            || Cause::Forbidden.because("that is not the password; check it, and try again");
        self.judge_guess(guesser)?;
        let password = Password::parse(typed).map_err(|_| wrong())?;
        take_turn()?;
        // Its other guesses may have used up the limit while this one waited.
        self.judge_guess(guesser)?;
        if self.offload_hashing(move || password.opens(&hash)) {
            return Ok(link);
        }
        if let Some(address) = guesser {
            self.admission.charge_wrong_guess(address, self.clock.now());
        }
        Err(wrong())
    }

    /// If they set a password, it needs a heavy turn and yields.
    pub(super) fn hash_password(self: &Arc<Self>, changes: &mut Changes) {
        let is_typed = |new: &mut _| matches!(new, Some(NewPassword::Typed(_)));
        if let Some(Some(NewPassword::Typed(password))) = changes.password.take_if(is_typed) {
            let salt = self.random.key();
            let hash = self.offload_hashing(move || password.hash(salt));
            changes.password = Some(Some(NewPassword::Hashed(hash.into())));
        }
    }

    /// The operator has no address, and no limit.
    fn judge_guess(&self, guesser: Option<Address>) -> Result<(), Problem> {
        let Some(address) = guesser else { return Ok(()) };
        Problem::unless_admitted(&self.admission.judge_guess(address, self.clock.now()))
    }
}
