//! Reading, editing and deleting one link.
//!
//! A link's name is its short URL or, on `base_url`'s domain, just its code.

use std::sync::Arc;

use qrcodegen::{QrCode, QrCodeEcc};

use super::draft::{Changes, is_only_a_url};
use super::giving::give;
use super::{Caller, Cause, Draft, OwnDomain, Problem, Shortener};
use crate::admission::Action;
use crate::link::{Code, Destination, Link, LinkId, Slug, State, Time};
use crate::store::table::{Entry, Table};
use crate::store::{Change, NoteChange};

/// A link with what follows from the rest of the instance.
pub struct LinkView {
    pub link: Link,
    pub state: State,
    pub owner_name: Option<String>,
    /// None for `base_url`'s.
    pub domain: Option<Arc<OwnDomain>>,
    /// In ASCII, so that it works wherever it is pasted.
    pub short_url: String,
}

impl LinkView {
    pub fn name(&self) -> &str {
        if self.domain.is_some() { &self.short_url } else { self.link.code.as_str() }
    }

    pub fn host(&self) -> Option<String> {
        self.domain.as_ref().map(|domain| domain.host.to_string())
    }
}

impl Shortener {
    /// The caller's link of exactly this name. Another's is as good as missing.
    pub fn link(&self, caller: &Caller, name: &str) -> Result<LinkView, Problem> {
        self.link_with_id(caller, self.link_id(caller, name)?).ok_or_else(Problem::no_such_link)
    }

    /// Like [`Self::link`], without a copy of what may be long.
    pub fn link_id(&self, caller: &Caller, name: &str) -> Result<LinkId, Problem> {
        let id = self
            .find(&self.store.table(), name)
            .filter(|entry| caller.manages(entry.owner(), entry.domain()))
            .map(|entry| entry.id());
        id.ok_or_else(|| self.not_found_by(caller, name))
    }

    /// Like [`Self::link`], for a form that may name the link which its page showed.
    pub fn link_as_seen(
        &self,
        caller: &Caller,
        name: &str,
        seen: Option<LinkId>,
    ) -> Result<LinkView, Problem> {
        let why = match self.link(caller, name) {
            Ok(view) if seen.is_some_and(|id| id != view.link.id) => "passed to another link",
            Err(_) if seen.is_some() => "lost its link",
            found => return found,
        };
        Err(Cause::Changed.because(format!(
            "that code has {why} since the page was shown, so nothing was changed"
        )))
    }

    /// Whether a link has exactly this code.
    pub fn has_code(&self, slug: Slug) -> bool {
        self.store.table().find(slug).is_some()
    }

    /// Whatever its code is by now.
    pub fn link_with_id(&self, caller: &Caller, id: LinkId) -> Option<LinkView> {
        let table = self.store.table();
        let link =
            table.get(id).filter(|entry| caller.manages(entry.owner(), entry.domain()))?.to_link();
        drop(table);
        Some(self.view(link, self.now()))
    }

    /// Yields until the change is on disk.
    pub fn edit(
        self: &Arc<Self>,
        caller: &Caller,
        name: &str,
        mut draft: Draft,
    ) -> Result<LinkView, Problem> {
        let now = self.now();
        let before = self.changeable_link(caller, name)?;
        let owner = draft.owner.take().map(|name| self.owner_in_draft(caller, name)).transpose()?;
        // An imported code that is sent back is not held to the rules for new ones.
        draft.code.take_if(|code| code == before.code.as_str() && Code::parse(code).is_err());
        let may_have_user = |url: &str| caller.is_admin() || before.urls().any(|old| old == url);
        let mut changes = draft.check(&self.rules, &self.domains(), &may_have_user, now)?;
        self.check_domain(caller, changes.domain.unwrap_or(before.domain))?;
        self.check_heir(owner.flatten(), changes.domain.unwrap_or(before.domain))?;
        changes.check_span(&before)?;
        let ask = self.ask_for(changes.text_bytes());
        // An edit with no text, such as an expiry, is always possible.
        let payer = caller.client().filter(|_| ask.bytes > 0);
        if changes.domain.is_some_and(|domain| domain != before.domain) {
            // It may be older than the domain that it leads to.
            let rules = changes.rules.as_ref().unwrap_or(&before.rules);
            self.check_rules(rules, std::iter::empty(), Self::check_not_on_own_domain)?;
            self.check_not_on_own_domain(
                changes.destination.as_ref().unwrap_or(&before.destination),
            )?;
        }
        let mut alert = None;
        let new_urls = self.check_new_urls(&changes, &before)?;
        if !new_urls.is_empty() {
            // A new destination costs what a new link does. What the limits refuse must not count
            // towards a campaign.
            if let Some(client) = payer {
                let ruling = self.admission.admit(Action::Shorten, client, self.clock.now());
                Problem::unless_admitted(&ruling)?;
                Problem::unless_admitted(&self.admission.judge(client, &ask, self.clock.now()))?;
            }
            alert = self.inspect_each(caller, &new_urls, now)?;
            self.keep_evidence(&[before.id]);
        }
        let ruling = payer.map(|client| self.admission.charge(client, &ask, self.clock.now()));
        if let Some(ruling) = &ruling {
            Problem::unless_admitted(ruling)?;
            self.reclaim_room(now);
        }
        self.hash_password(&mut changes);
        let bytes_before = self.stored_bytes(before.id);
        let change = Box::new(move |link: &mut Link| {
            let old_destination = link.destination.clone();
            changes.apply(link);
            if let Some(owner) = owner {
                give(link, owner);
            }
            link.alert = alert.or(link.alert);
            link.bare &= is_only_a_url(link) && link.destination == old_destination;
        });
        let edited = self.store.edit(before.id, change);
        if let Some(ruling) = &ruling {
            let growth =
                edited.is_ok().then(|| self.stored_bytes(before.id).saturating_sub(bytes_before));
            self.settle(caller, &ask, ruling, growth);
        }
        Ok(self.view(edited?, now))
    }

    /// Gives the URLs that the changes bring to a link.
    fn check_new_urls(&self, changes: &Changes, link: &Link) -> Result<Vec<Destination>, Problem> {
        let mut urls = Vec::new();
        if let Some(new) = changes.destination.as_ref().filter(|new| **new != link.destination) {
            self.check_destination(new)?;
            urls.push(new.clone());
        }
        if let Some(rules) = changes.rules.as_ref().filter(|rules| **rules != link.rules) {
            let known = link.urls().chain(urls.iter().map(Destination::as_str));
            urls.extend(self.check_rules(rules, known, Self::check_destination)?);
        }
        Ok(urls)
    }

    /// Yields until the deletion is on disk.
    pub fn delete(&self, caller: &Caller, name: &str) -> Result<(), Problem> {
        let id = self.changeable_link(caller, name)?.id;
        match self.delete_links(vec![id])? {
            0 => Err(Problem::no_such_link()),
            _ => Ok(()),
        }
    }

    /// What `draw` makes of the code. Yields, since a long one takes milliseconds.
    pub fn qr_code<T: Send + 'static>(
        self: &Arc<Self>,
        short_url: String,
        draw: impl FnOnce(QrCode) -> T + Send + 'static,
    ) -> Result<T, Problem> {
        self.offload(move |_| QrCode::encode_text(&short_url, QrCodeEcc::Medium).map(draw))
            .map_err(|_| Cause::InvalidRequest.because("the short URL is too long for a QR code"))
    }

    pub(super) fn find<'t>(&self, table: &'t Table, name: &str) -> Option<Entry<'t>> {
        let (domain, code) = self.domains().locate(name);
        table.find(Slug { domain, code: Code::composed(&code)?.as_str() })
    }

    /// Their reports stay, unless a takedown has settled them. Yields.
    pub(super) fn delete_links(&self, ids: Vec<LinkId>) -> Result<usize, Problem> {
        self.keep_evidence(&ids);
        let mut settled = self.dropping_reports(&ids);
        settled.retain(|note| self.is_settled(LinkId(note.id)));
        self.delete_with_notes(ids, settled)
    }

    /// Yields.
    pub(super) fn delete_with_notes(
        &self,
        ids: Vec<LinkId>,
        notes: Vec<NoteChange>,
    ) -> Result<usize, Problem> {
        Ok(self.store.change_each(ids, Change::Delete, notes)?)
    }

    pub(super) fn view(&self, link: Link, now: Time) -> LinkView {
        let domains = self.domains();
        LinkView {
            state: self.state_with_blocks(link.state(now), link.urls()),
            owner_name: link
                .owner
                .and_then(|id| self.store.registry().owner_name(id).map(String::from)),
            domain: link.domain.and_then(|id| domains.with_id(id).cloned()),
            short_url: domains.short_url(link.slug()),
            link,
        }
    }

    fn changeable_link(&self, caller: &Caller, name: &str) -> Result<Link, Problem> {
        let view = self.link(caller, name)?;
        caller.check_change(view.state)?;
        Ok(view.link)
    }
}

/// The memory that a view of it takes.
pub(super) fn footprint(link: &Link) -> usize {
    size_of::<LinkView>() + link.variable_bytes()
}
