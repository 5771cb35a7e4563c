//! Which destinations are refused, and which existing links are stopped, by their domain.

use std::path::PathBuf;

use super::problem::when_full;
use super::{Cause, Problem, Shortener};
use crate::abuse::{BlocklistError, Domain, DomainError, DomainSet, FileBlocklist};
use crate::link::{Destination, State, host_of};
use crate::lock::lock;
use crate::store::{BLOCKS_MAX, Store};

#[derive(Default)]
pub struct Domains {
    blocked: DomainSet,
    in_files: FileBlocklist,
    /// They have been loaded once.
    has_files: bool,
    shortfall: Option<String>,
}

impl Domains {
    pub fn stored_in(store: &Store) -> Self {
        let registry = store.registry();
        let blocked = registry.blocks().iter().map(|name| Domain::from_stored(name));
        Self { blocked: blocked.collect(), ..Self::default() }
    }

    fn blocks(&self, destination: &str) -> bool {
        let any = !self.blocked.is_empty() || !self.in_files.is_empty();
        any && host_of(destination)
            .is_some_and(|host| self.blocked.covers(host) || self.in_files.covers(host))
    }
}

impl Shortener {
    /// Blocks a domain and its subdomains. False if it was blocked already. Yields.
    pub fn block(&self, name: &str) -> Result<(Domain, bool), Problem> {
        let domain = Domain::parse_to_block(name)?;
        let _turn = self.blocking_turn.lock();
        let changed = self.store.set_blocked(domain.to_string(), true).map_err(when_full(
            format!("{BLOCKS_MAX} domains are blocked already; put more in `blocklist_files`"),
        ))?;
        lock(&self.domains).blocked.insert(domain.clone());
        Ok((domain, changed))
    }

    /// Yields.
    pub fn unblock(&self, name: &str) -> Result<(), Problem> {
        let domain = Domain::parse(name)?;
        let _turn = self.blocking_turn.lock();
        if self.store.set_blocked(domain.to_string(), false)? {
            lock(&self.domains).blocked.remove(&domain);
            return Ok(());
        }
        let domains = lock(&self.domains);
        Err(Cause::NotFound.because(if domains.in_files.covers(domain.as_str()) {
            format!("{domain} is blocked by `blocklist_files`; take it out there, and reload")
        } else if domains.blocked.covers(domain.as_str()) {
            format!("{domain} is blocked as part of a parent domain; unblock that one")
        } else {
            format!("{domain} is not blocked")
        }))
    }

    /// The domains blocked one by one, in order, and how many more the files hold.
    pub fn blocklist(&self) -> (Vec<String>, usize) {
        let blocked = self.store.registry().blocks().iter().cloned().collect();
        (blocked, lock(&self.domains).in_files.len())
    }

    pub(super) fn state_with_blocks(&self, own_state: State, destination: &str) -> State {
        if lock(&self.domains).blocks(destination) { State::Blocked } else { own_state }
    }

    pub(super) fn check_destination(&self, destination: &Destination) -> Result<(), Problem> {
        self.check_allowed(destination)?;
        if lock(&self.domains).blocks(destination.as_str()) {
            return Err(Cause::BlockedDomain.because("links to this domain are blocked here"));
        }
        if self.store.table().is_taken_down(destination) {
            return Err(Cause::BlockedDomain.because("a link to this address was taken down here"));
        }
        Ok(())
    }

    /// `allowed_domains` governs new links only: narrowing it breaks no old one.
    pub(super) fn check_allowed(&self, destination: &Destination) -> Result<(), Problem> {
        let allowed = &self.settings().abuse.allowed_domains;
        if allowed.is_empty() || destination.host().is_some_and(|host| allowed.covers(host)) {
            return Ok(());
        }
        Err(Cause::BlockedDomain
            .because("this site only shortens links to the domains in its `allowed_domains`"))
    }

    /// The first call takes what fits. A later one takes all of the new list, or keeps the old.
    pub(super) fn load_blocklist_files(&self, files: &[PathBuf]) -> Result<(), BlocklistError> {
        let (is_reload, room) = (lock(&self.domains).has_files, self.plan.blocklist_domains);
        if is_reload && !self.plan.can_reload_blocklist {
            FileBlocklist::count(files)?;
            let shortfall = self.blocklist_shortfall().unwrap_or_default();
            log::warn!("the blocklist was not reloaded. As at the start, {shortfall}");
            return Ok(());
        }
        let mut in_files = FileBlocklist::with_capacity(room, self.random.key());
        let listed = in_files.load(files)?;
        let keeps_old = is_reload && listed > room;
        let shortfall = match keeps_old {
            true => Some(format!(
                "`blocklist_files` have grown to {listed} domains, and there is room for {room}, \
                 so their changes are NOT in force and the earlier list is; restart linklet to \
                 make more room"
            )),
            false => self.plan.blocklist_shortfall(listed).map(|shortfall| {
                format!(
                    "{shortfall}; changes to the files wait for a restart, and `linklet check` \
                     names the `memory` that would do"
                )
            }),
        };
        if let Some(shortfall) = &shortfall {
            log::warn!("{shortfall}");
        }
        let mut domains = lock(&self.domains);
        (domains.has_files, domains.shortfall) = (true, shortfall);
        if !keeps_old {
            // Swapped, so that the old list is freed after the lock.
            std::mem::swap(&mut domains.in_files, &mut in_files);
        }
        Ok(())
    }

    /// What of `blocklist_files` is not in force, and why.
    pub fn blocklist_shortfall(&self) -> Option<String> {
        lock(&self.domains).shortfall.clone()
    }
}

impl From<DomainError> for Problem {
    fn from(error: DomainError) -> Self {
        Cause::InvalidRequest.because(error.to_string())
    }
}
