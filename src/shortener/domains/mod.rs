//! The domains that an admin has added beside `base_url`'s. Each has its own codes.

mod roster;

use std::num::NonZeroU32;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use url::Url;

pub use roster::{OwnDomain, OwnDomains, code_under};

use super::problem::when_full;
use super::{Caller, Cause, Problem, Shortener, Sweep};
use crate::link::{Destination, DestinationError, DestinationRules, DomainId, Host};
use crate::lock::lock;
use crate::store::note_kind::DOMAIN;
use crate::store::table::{DestinationBuffer, Entry};
use crate::store::{DOMAINS_MAX, Store};

/// Both fit one note.
pub const DOMAIN_URL_BYTES_MAX: usize = 1024;
/// The note that keeps ids from being used again.
const LAST_ID_NOTE: u32 = 0;

pub(super) struct Current {
    domains: Mutex<Arc<OwnDomains>>,
    /// Spares a redirect the lock where there are none.
    has_any: AtomicBool,
    /// Makes a change on disk and here one step.
    turn: may::sync::Mutex<()>,
}

/// Where a domain sends those who ask for no link.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Fallbacks {
    pub root_url: Option<String>,
    pub not_found: Option<String>,
}

/// One that was left out is `None`, and one to clear is `Some(None)`.
#[derive(Default)]
pub struct FallbackDraft {
    pub root_url: Option<Option<String>>,
    pub not_found: Option<Option<String>>,
}

pub struct DomainView {
    pub domain: Arc<OwnDomain>,
    pub fallbacks: Fallbacks,
    pub links: usize,
}

/// A note, in postcard's encoding. A new layout is a new variant.
#[derive(Serialize, Deserialize)]
enum Stored {
    LastId(u32),
    V1 { host: String, fallbacks: Fallbacks },
}

impl Current {
    pub fn stored_in(store: &Store, base_url: &Url) -> Self {
        let domains = read(store, base_url);
        Self {
            has_any: AtomicBool::new(!domains.added().is_empty()),
            domains: Mutex::new(Arc::new(domains)),
            turn: may::sync::Mutex::new(()),
        }
    }
}

impl Shortener {
    /// It allocates nothing. A change makes a new one.
    pub fn domains(&self) -> Arc<OwnDomains> {
        lock(&self.own_domains.domains).clone()
    }

    /// The added domain that a `Host` header names. It allocates nothing.
    #[inline]
    pub fn domain_at<'h>(&self, host: impl FnOnce() -> Option<&'h [u8]>) -> Option<Arc<OwnDomain>> {
        if !self.own_domains.has_any.load(Ordering::Relaxed) {
            return None;
        }
        lock(&self.own_domains.domains).at(host()?).cloned()
    }

    pub fn fallbacks(&self, domain: DomainId) -> Fallbacks {
        match self.store.registry().note(DOMAIN, domain.0.get()).map(postcard::from_bytes) {
            Some(Ok(Stored::V1 { fallbacks, .. })) => fallbacks,
            _ => Fallbacks::default(),
        }
    }

    pub fn domain_view(&self, domain: &Arc<OwnDomain>) -> DomainView {
        let links = self.links_on(domain.id);
        DomainView { domain: domain.clone(), fallbacks: self.fallbacks(domain.id), links }
    }

    pub fn added_domain(&self, host: &str) -> Result<Arc<OwnDomain>, Problem> {
        let domains = self.domains();
        match domains.named(host) {
            Ok(Some(id)) => Ok(domains.with_id(id).expect("it was just found").clone()),
            Ok(None) => Err(Cause::NotFound
                .because("that is not an added domain; `base_url`'s is changed in the settings")),
            Err(_) => Err(Cause::NotFound.because("no such domain has been added")),
        }
    }

    /// Yields.
    pub fn add_domain(&self, host: &str, draft: FallbackDraft) -> Result<DomainView, Problem> {
        let host = Host::parse(host)?;
        let _turn = self.own_domains.turn.lock();
        let domains = self.domains();
        match domains.named(host.as_str()) {
            Ok(Some(_)) => {
                return Err(Cause::NameTaken.because(format!("{host} has been added already")));
            }
            Ok(None) => {
                let message = format!("{host} is the domain of `base_url`, and needs no adding");
                return Err(Cause::NameTaken.because(message));
            }
            Err(_) => {}
        }
        let fallbacks = self.with_changes(Fallbacks::default(), draft, &host)?;
        let last_id =
            match self.store.registry().note(DOMAIN, LAST_ID_NOTE).map(postcard::from_bytes) {
                Some(Ok(Stored::LastId(id))) => id,
                _ => 0,
            };
        let last_id = domains.added().iter().map(|it| it.id.0.get()).fold(last_id, u32::max);
        let id = NonZeroU32::MIN.saturating_add(last_id);
        self.write_domain_note(LAST_ID_NOTE, &Stored::LastId(id.get()))?;
        self.write_domain_note(id.get(), &Stored::V1 { host: host.to_string(), fallbacks })?;
        self.publish_domains();
        Ok(self.domain_view(&self.added_domain(host.as_str())?))
    }

    /// Yields.
    pub fn edit_domain(&self, host: &str, draft: FallbackDraft) -> Result<DomainView, Problem> {
        let _turn = self.own_domains.turn.lock();
        let domain = self.added_domain(host)?;
        let fallbacks = self.with_changes(self.fallbacks(domain.id), draft, &domain.host)?;
        let stored = Stored::V1 { host: domain.host.to_string(), fallbacks };
        self.write_domain_note(domain.id.0.get(), &stored)?;
        Ok(self.domain_view(&domain))
    }

    /// Refused while it has links, unless it `deletes_links`. Gives those. Yields.
    pub fn remove_domain(
        self: &Arc<Self>,
        caller: &Caller,
        host: &str,
        deletes_links: bool,
    ) -> Result<Sweep, Problem> {
        let id = self.added_domain(host)?.id;
        let mut deleted = Sweep::default();
        if deletes_links {
            let test =
                move |entry: &Entry<'_>, _: &mut DestinationBuffer| entry.domain() == Some(id);
            deleted =
                self.sweep_where(caller, test, false, |ids| self.delete_links(ids).map(drop))?;
        }
        let _turn = self.own_domains.turn.lock();
        // On the writer, so that no link can come between the count and the removal.
        let shortener = self.clone();
        let unless_used =
            move |note: Option<&[u8]>| note.filter(|_| shortener.links_on(id) > 0).map(Vec::from);
        self.store.edit_note(DOMAIN, id.0.get(), Box::new(unless_used))?;
        self.publish_domains();
        match (self.domains().with_id(id), self.links_on(id)) {
            (None, _) => Ok(deleted),
            (Some(domain), links) => Err(Cause::InUse.because(format!(
                "{} still has {links} link{}, which would break; delete or move them first, or ask \
                 for them to be deleted with it",
                domain.host,
                if links == 1 { "" } else { "s" }
            ))),
        }
    }

    /// A link to one of them could loop, or hide where it leads.
    pub(super) fn check_not_on_own_domain(&self, destination: &Destination) -> Result<(), Problem> {
        match self.domain_at(|| destination.host().map(str::as_bytes)) {
            Some(_) => Err(DestinationError::OwnUrl.into()),
            None => Ok(()),
        }
    }

    fn links_on(&self, domain: DomainId) -> usize {
        self.store.table().links_by_domain().get(&domain).copied().unwrap_or(0)
    }

    fn with_changes(
        &self,
        old: Fallbacks,
        draft: FallbackDraft,
        host: &Host,
    ) -> Result<Fallbacks, Problem> {
        let rules =
            DestinationRules { schemes: vec!["https".into(), "http".into()], ..self.rules.clone() };
        let parse = |text: &str| -> Result<String, Problem> {
            let url = Destination::parse_new(text, &rules, false)?;
            url.check_host()?;
            self.check_not_on_own_domain(&url)?;
            if url.host().is_some_and(|own| own.trim_end_matches('.') == host.as_str()) {
                return Err(DestinationError::OwnUrl.into());
            } else if url.as_str().len() > DOMAIN_URL_BYTES_MAX {
                return Err(DestinationError::TooLong(DOMAIN_URL_BYTES_MAX).into());
            }
            Ok(url.as_str().into())
        };
        let changed = |name, old, sent: Option<Option<String>>| match sent {
            None => Ok(old),
            Some(text) => {
                let url =
                    text.as_deref().filter(|text| !text.trim().is_empty()).map(parse).transpose();
                url.map_err(|problem| problem.cause.because(format!("`{name}`: {problem}")))
            }
        };
        Ok(Fallbacks {
            root_url: changed("root_url", old.root_url, draft.root_url)?,
            not_found: changed("not_found", old.not_found, draft.not_found)?,
        })
    }

    /// Yields.
    fn write_domain_note(&self, id: u32, stored: &Stored) -> Result<(), Problem> {
        let note = postcard::to_stdvec(stored).expect("numbers and text encode");
        self.store.edit_note(DOMAIN, id, Box::new(|_| Some(note))).map_err(when_full(format!(
            "there is room for {DOMAINS_MAX} domains, or fewer with long URLs; remove one first"
        )))
    }

    fn publish_domains(&self) {
        let domains = Arc::new(read(&self.store, self.base_url()));
        self.own_domains.has_any.store(!domains.added().is_empty(), Ordering::Relaxed);
        *lock(&self.own_domains.domains) = domains;
    }
}

fn read(store: &Store, base_url: &Url) -> OwnDomains {
    let mut domains = Vec::new();
    for (id, note) in store.registry().notes(DOMAIN) {
        if let (Some(id), Ok(Stored::V1 { host, .. })) =
            (NonZeroU32::new(id), postcard::from_bytes(note))
        {
            domains.push((DomainId(id), Host::from_stored(&host)));
        }
    }
    // A repair may have saved links but not their domain. They must still be seen and exported.
    for id in store.table().links_by_domain().keys() {
        if domains.iter().all(|(known, _)| known != id) {
            domains.push((*id, Host::from_stored(&format!("lost-{}.invalid", id.0))));
        }
    }
    OwnDomains::new(base_url.clone(), domains.into_iter())
}
