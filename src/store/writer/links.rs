//! The writes that change links.

use std::borrow::Cow;

use super::batch::Claim;
use super::{Urgency, Writer};
use crate::clicks::Trace;
use crate::link::{LINK_BYTES_MAX, Link, LinkId, Reach, State};
use crate::store::disk::record::Record;
use crate::store::notes::kind as note_kind;
use crate::store::pace::Pace;
use crate::store::reply::Reply;
use crate::store::table::{DestinationBuffer, Entry, Table};
use crate::store::{NoteChange, WriteError};

/// This many fit one frame, with their clicks and a few notes, so that a call is all or nothing.
pub const IDS_PER_CALL_MAX: usize = 2048;

pub type LinkEdit = Box<dyn FnOnce(&mut Link) + Send>;

/// What is done to many links at once. None of it needs room in the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Delete,
    TakeDown(Reach),
    Restore,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Created {
    New(Link),
    /// The owner had already shortened this destination bare, and that link is active.
    Existing(Link),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Imported {
    New,
    /// The code has this destination already, or the link is bare and has a bare twin.
    Unchanged,
    CodeTaken,
    Full,
}

impl Writer {
    /// Joins the batch.
    pub fn create(&mut self, mut link: Link, fill_max: f64, reply: Reply<Created>) {
        match self.stage_creation(&mut link, fill_max) {
            Ok(None) => self.batch.answer_when_durable(reply, Created::New(link)),
            Ok(Some(twin)) => reply.send(Ok(Created::Existing(twin))),
            Err(error) => reply.send(Err(error)),
        }
    }

    /// After an error, some of the links may be stored; importing them again finds them unchanged.
    pub fn import(&mut self, links: Vec<Link>) -> Result<Vec<Imported>, WriteError> {
        self.import_each(links.into_iter())
    }

    pub fn import_each(
        &mut self,
        links: impl Iterator<Item = Link>,
    ) -> Result<Vec<Imported>, WriteError> {
        let mut buffer = DestinationBuffer::new();
        let mut outcomes = Vec::with_capacity(links.size_hint().0);
        let mut pace = Pace::start();
        for mut link in links {
            pace.give_way(&self.state.traffic);
            if self.batch.is_full() {
                self.commit(Urgency::Ordinary)?;
                self.maintain();
            }
            self.claim(&[Some(Claim::code(&link)), Claim::bare(&link)])?;
            let table = self.state.table();
            let same_destination = table
                .find(link.slug())
                .map(|entry| entry.destination(&mut buffer) == link.destination.as_str());
            let has_twin = bare_twin(&table, &link).is_some();
            drop(table);
            outcomes.push(match same_destination {
                _ if has_twin => Imported::Unchanged,
                Some(true) => Imported::Unchanged,
                Some(false) => Imported::CodeTaken,
                None => match self.stage_new(&mut link, 1.0) {
                    Ok(()) => Imported::New,
                    Err(WriteError::Full) => Imported::Full,
                    Err(error) => return Err(error),
                },
            });
        }
        self.commit(Urgency::Ordinary).map(|()| outcomes)
    }

    /// Joins the batch.
    pub fn edit(&mut self, id: LinkId, change: LinkEdit, reply: Reply<Link>) {
        match self.stage_edit(id, change) {
            Ok(link) => self.batch.answer_when_durable(reply, link),
            Err(error) => reply.send(Err(error)),
        }
    }

    /// Joins the batch. The click is durable before its visitor is sent on.
    pub fn spend_click(&mut self, id: LinkId, trace: Option<Trace>, reply: Reply<bool>) {
        match self.stage_click(id, trace) {
            // A refusal waits too: the clicks that it counted may yet fail.
            Ok(is_spent) => self.batch.answer_when_durable(reply, is_spent),
            Err(error) => reply.send(Err(error)),
        }
    }

    pub fn delete(&mut self, ids: Vec<LinkId>) -> Result<usize, WriteError> {
        self.change_each(ids, Change::Delete, Vec::new())
    }

    /// Changes the links and the notes in one frame, and gives the number of links that changed.
    /// Each note is of another kind, whose oldest make way for it.
    pub fn change_each(
        &mut self,
        mut ids: Vec<LinkId>,
        change: Change,
        notes: Vec<NoteChange>,
    ) -> Result<usize, WriteError> {
        let mut displaced = Vec::new();
        for NoteChange { kind, id, value } in &notes {
            let Some(value) = value else { continue };
            let in_the_way = self.state.registry().notes.in_the_way_of(*kind, *id, value);
            let gone = |id| NoteChange { kind: *kind, id, value: None };
            displaced.extend(in_the_way.ok_or(WriteError::TooMany)?.into_iter().map(gone));
        }
        if ids.len() > IDS_PER_CALL_MAX {
            return Err(WriteError::TooMany);
        }
        self.flush();
        for NoteChange { kind, id, value } in displaced.into_iter().chain(notes) {
            self.batch.push(&Record::Note { kind, id, value: value.as_deref() });
        }
        ids.sort_unstable();
        ids.dedup();
        let mut changed = 0;
        for id in ids {
            changed += usize::from(self.stage_change(id, change));
        }
        let urgency = if change == Change::Delete { Urgency::Deletion } else { Urgency::Urgent };
        self.commit(urgency).map(|()| changed)
    }

    /// Edits each link that is still there, in as few frames as they fit.
    pub fn edit_each(
        &mut self,
        ids: Vec<LinkId>,
        edit: impl Fn(&mut Link) + Clone + Send + 'static,
    ) -> Result<(), WriteError> {
        let mut pace = Pace::start();
        for id in ids {
            pace.give_way(&self.state.traffic);
            match self.stage_edit(id, Box::new(edit.clone())) {
                Ok(_) | Err(WriteError::NotFound) => {}
                Err(error) => return Err(error),
            }
        }
        self.commit(Urgency::Ordinary)
    }

    /// False if there is nothing to change.
    fn stage_change(&mut self, id: LinkId, change: Change) -> bool {
        let table = self.state.table();
        let Some(entry) = table.get(id) else { return false };
        let record = match (change, entry.taken_down()) {
            (Change::Delete, _) => Record::Delete(id),
            (Change::Restore, Some(_)) => Record::TakenDown(id, None),
            (Change::TakeDown(reach), None) => {
                // The table forgets that they are unsaved.
                if entry.is_dirty() {
                    self.batch.push(&Record::Clicks(id, entry.clicks()));
                }
                Record::TakenDown(id, Some(reach))
            }
            (Change::Restore, None) | (Change::TakeDown(_), Some(_)) => return false,
        };
        self.batch.push(&record);
        true
    }

    /// Gives the bare twin, if there is one to answer with instead.
    fn stage_creation(
        &mut self,
        link: &mut Link,
        fill_max: f64,
    ) -> Result<Option<Link>, WriteError> {
        self.claim(&[Some(Claim::code(link)), Claim::bare(link)])?;
        let table = self.state.table();
        let twin = bare_twin(&table, link);
        if let Some(twin) = twin.filter(|twin| twin.state(link.created_at) == State::Active) {
            return Ok(Some(twin.to_link()));
        }
        link.id = LinkId(0);
        check_code(&table, link)?;
        drop(table);
        self.stage_new(link, fill_max).map(|()| None)
    }

    fn stage_new(&mut self, link: &mut Link, fill_max: f64) -> Result<(), WriteError> {
        self.check_domain(link)?;
        link.id = LinkId(self.counters.link.checked_add(1).ok_or(WriteError::Full)?);
        self.stage_link(link, false, fill_max)?;
        self.counters.link = link.id.0;
        Ok(())
    }

    fn stage_edit(&mut self, id: LinkId, change: LinkEdit) -> Result<Link, WriteError> {
        self.claim(&[Some(Claim::Link(id))])?;
        let mut link = self.state.table().get(id).ok_or(WriteError::NotFound)?.to_link();
        let (code, domain) = (link.code.clone(), link.domain);
        let (custom_code, clicks) = (link.custom_code, link.clicks);
        change(&mut link);
        (link.id, link.clicks) = (id, link.clicks.max(clicks));
        if !self.batch.try_claim(&[Some(Claim::code(&link)), Claim::bare(&link)]) {
            self.claim_anew(&link)?;
        }
        if link.domain != domain {
            self.check_domain(&link)?;
        }
        if link.code != code || link.domain != domain || (link.custom_code && !custom_code) {
            check_code(&self.state.table(), &link)?;
        }
        self.stage_link(&link, true, 1.0)?;
        Ok(link)
    }

    fn stage_click(&mut self, id: LinkId, trace: Option<Trace>) -> Result<bool, WriteError> {
        if self.batch.is_full() || !self.batch.spent.contains_key(&id) {
            self.claim(&[Some(Claim::Link(id))])?;
        }
        let table = self.state.table();
        let entry = table.get(id).ok_or(WriteError::NotFound)?;
        let clicks = self.batch.spent.entry(id).or_insert(entry.clicks());
        if entry.max_clicks().is_some_and(|max| *clicks >= max.get()) {
            return Ok(false);
        }
        drop(table);
        *clicks = clicks.saturating_add(1);
        if let Some((history, trace)) = self.state.history.get().zip(trace) {
            history.record(id, *clicks, &trace);
        }
        let record = Record::Clicks(id, *clicks);
        self.batch.push(&record);
        Ok(true)
    }

    /// Its domain may have been removed while it waited.
    fn check_domain(&self, link: &Link) -> Result<(), WriteError> {
        match link.domain {
            Some(id) if self.state.registry().note(note_kind::DOMAIN, id.0.get()).is_none() => {
                Err(WriteError::NoDomain)
            }
            _ => Ok(()),
        }
    }

    /// Reserves room in the table and adds the link to the batch.
    fn stage_link(&mut self, link: &Link, replaces: bool, fill: f64) -> Result<(), WriteError> {
        // It could be written, but never read again.
        if link.variable_bytes() > LINK_BYTES_MAX {
            return Err(WriteError::TooLarge);
        }
        let reserve = |writer: &mut Self| {
            writer.state.table().reserve(&mut writer.batch.reservation, link, replaces, fill)
        };
        if reserve(self).is_err() {
            // Links that are yet to be compressed may hold the room.
            self.commit(Urgency::Ordinary)?;
            while self.maintain() && reserve_is_refused(&self.state.table(), link, replaces, fill) {
                std::thread::yield_now();
            }
            self.claim_anew(link)?;
            reserve(self).or(Err(WriteError::Full))?;
        }
        self.batch.push(&Record::Link(Cow::Borrowed(link)));
        Ok(())
    }

    /// Does what a start leaves until it serves redirects.
    pub fn finish_loading(&mut self) {
        if !std::mem::replace(&mut self.has_finished_loading, true) {
            let mut pace = Pace::start();
            while self.state.table().file_bare_links() {
                pace.give_way(&self.state.traffic);
            }
        }
    }

    /// Afterwards, the table shows all that the claims cover.
    fn claim(&mut self, claims: &[Option<Claim<'_>>]) -> Result<(), WriteError> {
        self.finish_loading();
        if !self.batch.try_claim(claims) {
            self.commit(Urgency::Ordinary)?;
            self.batch.try_claim(claims);
        }
        self.check_writable()
    }

    /// Starts a new batch with all of a link's claims.
    fn claim_anew(&mut self, link: &Link) -> Result<(), WriteError> {
        self.commit(Urgency::Ordinary)?;
        self.claim(&[Some(Claim::Link(link.id)), Some(Claim::code(link)), Claim::bare(link)])
    }
}

fn reserve_is_refused(table: &Table, link: &Link, replaces: bool, fill_max: f64) -> bool {
    table.reserve(&mut Default::default(), link, replaces, fill_max).is_err()
}

fn bare_twin<'t>(table: &'t Table, link: &Link) -> Option<Entry<'t>> {
    link.bare.then(|| table.find_bare(link)).flatten()
}

fn check_code(table: &Table, link: &Link) -> Result<(), WriteError> {
    let code = link.slug();
    let is_other = |entry: Entry<'_>| entry.id() != link.id;
    let is_taken = table.find(code).is_some_and(is_other)
        || (link.custom_code && table.find_folded(code).is_some_and(is_other));
    if is_taken { Err(WriteError::CodeTaken) } else { Ok(()) }
}
