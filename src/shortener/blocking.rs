//! Which destinations are refused, and which existing links are stopped, by their domain or page.

mod respell;
mod wrapped;

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use url::Url;

use super::problem::when_full;
use super::{Caller, Cause, Problem, Shortener};
use crate::abuse::{BlocklistError, Domain, DomainError, DomainSet, FileBlocklist};
use crate::link::{Destination, LinkId, State, host_of};
use crate::lock::lock;
use crate::store::table::{DestinationBuffer, Direction};
use crate::store::{BLOCKS_MAX, Store};
use wrapped::{DEPTH_MAX, Finding, Unwrapper};

const CLEARED_LINKS: usize = 1024;

#[derive(Default)]
pub struct Domains {
    blocked: DomainSet,
    in_files: FileBlocklist,
    /// They have been loaded once.
    has_files: bool,
    shortfall: Option<String>,
    /// Made when something is first blocked, so that no redirect has to.
    unwrapper: Option<Unwrapper>,
    /// Links with rules whose URLs were all found clear of these lists, each at its id's place.
    cleared: Vec<Option<LinkId>>,
}

/// Why a destination is stopped.
#[derive(Clone, Copy, PartialEq)]
enum Listed {
    Domain,
    Page,
    /// It carries a URL that is.
    Wrapped,
    /// Not all that it carries was read. That stops only a new link.
    Perhaps,
}

impl Domains {
    pub fn stored_in(store: &Store) -> Self {
        let registry = store.registry();
        let blocked = registry.blocks().iter().map(|name| Domain::from_stored(name));
        Self { blocked: blocked.collect(), ..Self::default() }
    }

    /// Call it after each change to the lists.
    fn prepare(&mut self) {
        let is_needed = !self.blocked.is_empty() || !self.in_files.is_empty();
        let unwrapper = self.unwrapper.take();
        self.unwrapper = is_needed.then(|| unwrapper.unwrap_or_else(Unwrapper::new));
        self.cleared = vec![None; if is_needed { CLEARED_LINKS } else { 0 }];
    }

    /// Allocates nothing.
    fn judge(&mut self, destination: &str) -> Option<Listed> {
        let Self { blocked, in_files, unwrapper, .. } = self;
        let unwrapper = unwrapper.as_mut()?;
        let listing = |url: &str| {
            if host_of(url).is_some_and(|host| blocked.covers(host) || in_files.covers(host)) {
                return Some(Listed::Domain);
            }
            in_files.has_page(url).then_some(Listed::Page)
        };
        listing(destination).or_else(|| {
            match unwrapper.search(destination, &|url| listing(url).is_some())? {
                Finding::Match => Some(Listed::Wrapped),
                Finding::TooDeep => Some(Listed::Perhaps),
            }
        })
    }

    fn stops(&mut self, destination: &str) -> bool {
        self.judge(destination).is_some_and(|listed| listed != Listed::Perhaps)
    }

    /// What of `typed` is blocked and how, other than by a block of its very `domain`.
    fn covering(&self, domain: &Domain, typed: &str) -> Option<(String, String)> {
        let files = "`blocklist_files`; take it out there, and reload";
        let url = Url::parse(typed).or_else(|_| Url::parse(&format!("https://{}", typed.trim())));
        let cover = match (self.blocked.parent_of(domain), self.in_files.covers(domain.as_str())) {
            (None, false) if url.is_ok_and(|url| self.in_files.has_page(url.as_str())) => {
                return Some((format!("that page of {domain}"), format!("by {files}")));
            }
            (None, false) => return None,
            (None, true) => format!("by {files}"),
            (Some(parent), false) => {
                format!("as part of the parent domain {parent}; unblock that one")
            }
            (Some(parent), true) => {
                format!("as part of the parent domain {parent}, and also by {files}")
            }
        };
        Some((domain.to_string(), cover))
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
        let mut domains = lock(&self.domains);
        domains.blocked.insert(domain.clone());
        domains.prepare();
        Ok((domain, changed))
    }

    /// How many of the caller's links work now, and would not after `block`. Yields.
    pub fn links_stopped_by_block(
        self: &Arc<Self>,
        caller: &Caller,
        name: &str,
    ) -> Result<(Domain, usize), Problem> {
        let domain = Domain::parse_to_block(name)?;
        let (mut count, mut next) = (0, Some(LinkId(0)));
        while let Some(from) = next {
            self.check_key(caller)?;
            let (caller, domain) = (caller.clone(), domain.clone());
            (next, count) = self.offload(move |shortener| {
                let mut trial = Domains::default();
                trial.blocked.insert(domain);
                trial.prepare();
                let (mut buffer, now) = (DestinationBuffer::new(), shortener.now());
                let next = shortener.scan_step(from, Direction::Newer, |entry| {
                    let urls = entry.urls(&mut buffer);
                    let is_stopped = caller.manages(entry.owner(), entry.domain())
                        && urls.clone().any(|url| trial.stops(url))
                        && shortener.state_with_blocks(entry.state(now), urls).is_live();
                    count += usize::from(is_stopped);
                    ControlFlow::Continue(())
                });
                (next, count)
            });
        }
        Ok((domain, count))
    }

    /// Yields.
    pub fn unblock(&self, name: &str) -> Result<(), Problem> {
        let domain = Domain::parse(name)?;
        let _turn = self.blocking_turn.lock();
        if self.store.set_blocked(domain.to_string(), false)? {
            let mut domains = lock(&self.domains);
            domains.blocked.remove(&domain);
            domains.prepare();
            return Ok(());
        }
        Err(Cause::NotFound.because(match lock(&self.domains).covering(&domain, name) {
            Some((what, cover)) => format!("{what} is blocked {cover}"),
            None => format!("{domain} is not blocked"),
        }))
    }

    /// For after `unblock`: a sentence on the parent domain or the files that cover the name.
    pub fn still_blocked(&self, name: &str) -> Option<String> {
        let domain = Domain::parse(name).ok()?;
        let (what, cover) = lock(&self.domains).covering(&domain, name)?;
        Some(format!("{what} is still blocked {cover}"))
    }

    /// The domains blocked one by one, in order, and how many more the files hold.
    pub fn blocklist(&self) -> (Vec<String>, usize) {
        let blocked = self.store.registry().blocks().iter().cloned().collect();
        (blocked, lock(&self.domains).in_files.domains())
    }

    /// How many single pages the files hold, beside their domains.
    pub fn pages_in_files(&self) -> usize {
        lock(&self.domains).in_files.pages()
    }

    /// A block of any of a link's URLs stops it.
    pub(super) fn state_with_blocks<'u>(
        &self,
        own_state: State,
        urls: impl IntoIterator<Item = &'u str>,
    ) -> State {
        let mut domains = lock(&self.domains);
        if urls.into_iter().any(|url| domains.stops(url)) { State::Blocked } else { own_state }
    }

    /// For a redirect, which must not judge 17 URLs each time. An edit needs no notice, since its
    /// URLs are checked, and so is the one that a visitor is sent to.
    pub(super) fn is_any_blocked<'u>(
        &self,
        link: LinkId,
        mut urls: impl Iterator<Item = &'u str>,
    ) -> bool {
        let (mut domains, place) = (lock(&self.domains), link.0 as usize % CLEARED_LINKS);
        if domains.cleared.get(place).is_none_or(|cleared| *cleared == Some(link)) {
            return false;
        }
        let is_blocked = urls.any(|url| domains.stops(url));
        domains.cleared[place] = (!is_blocked).then_some(link);
        is_blocked
    }

    pub(super) fn is_blocked(&self, url: &str) -> bool {
        lock(&self.domains).stops(url)
    }

    /// For a new link or a changed destination, and so not for an import.
    pub(super) fn check_destination(&self, destination: &Destination) -> Result<(), Problem> {
        self.check_allowed(destination)?;
        if let Some(listed) = lock(&self.domains).judge(destination.as_str()) {
            return Err(listed.into());
        }
        if self.is_taken_down(destination.as_str()) {
            return Err(Cause::BlockedDomain.because("a link to this address was taken down here"));
        }
        Ok(destination.check_host()?)
    }

    /// `allowed_domains` and our own domains govern new links only: a change breaks no old one.
    pub(super) fn check_allowed(&self, destination: &Destination) -> Result<(), Problem> {
        self.check_not_on_own_domain(destination)?;
        let allowed = &self.settings().abuse.allowed_domains;
        if allowed.is_empty() || destination.host().is_some_and(|host| allowed.covers(host)) {
            return Ok(());
        }
        Err(Cause::BlockedDomain.because(
            "this site only shortens links to certain domains, and this is not one of them",
        ))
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
        let entries = if in_files.pages() > 0 { "domains and pages" } else { "domains" };
        let shortfall = match keeps_old {
            true => Some(format!(
                "`blocklist_files` have grown to {listed} {entries}, and there is room for \
                 {room}, so their changes are NOT in force and the earlier list is; restart \
                 linklet to make more room"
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
        domains.prepare();
        Ok(())
    }

    /// What of `blocklist_files` is not in force, and why.
    pub fn blocklist_shortfall(&self) -> Option<String> {
        lock(&self.domains).shortfall.clone()
    }
}

impl From<Listed> for Problem {
    fn from(listed: Listed) -> Self {
        let blocked = |message| Cause::BlockedDomain.because(message);
        match listed {
            Listed::Domain => blocked("links to this domain are blocked here"),
            Listed::Page => blocked("links to this page are blocked here"),
            Listed::Wrapped => blocked("the URL has another inside it, which is blocked here"),
            Listed::Perhaps => Cause::InvalidUrl.because(format!(
                "the URL has others inside it more than {DEPTH_MAX} deep, too deep to check; send \
                 the address that it should lead to"
            )),
        }
    }
}

impl From<DomainError> for Problem {
    fn from(error: DomainError) -> Self {
        Cause::InvalidRequest.because(error.to_string())
    }
}
