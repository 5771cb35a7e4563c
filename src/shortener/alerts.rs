//! Asking the detector about a destination, and keeping its alerts on disk.

mod learning;

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, PoisonError};

use super::{Caller, Cause, Problem, Shortener};
use crate::abuse::{Alert, Detector, Source, Verdict};
use crate::link::{AlertId, Destination, Time};
use crate::lock::lock;
use crate::store::note_kind::ALERT;
use crate::store::table::{DestinationBuffer, Entry};
use crate::store::{Store, WriteError};

const EXEMPT_TIER: &str = "unlimited";

/// Changes that the disk has not taken yet: at most the alerts kept and those on disk.
#[derive(Default)]
pub struct Unsaved {
    changes: may::sync::Mutex<BTreeMap<AlertId, Option<Vec<u8>>>>,
    due: AtomicBool,
    is_queued: AtomicBool,
    learning: learning::Progress,
}

pub fn restore(store: &Store, memory_bytes: usize, secret: [u8; 16]) -> Detector {
    let mut detector = Detector::new(memory_bytes, secret);
    for (id, bytes) in store.registry().notes(ALERT) {
        let restored = NonZeroU32::new(id).map(|id| detector.restore(AlertId(id), bytes));
        if !matches!(restored, Some(Ok(()))) {
            log::warn!("alert {id} can't be read by this version, and is not shown");
        }
    }
    learning::learn_newest(store, &mut detector);
    detector
}

impl Shortener {
    /// Newest first.
    pub fn alerts(&self) -> Vec<Alert> {
        self.raise_flood_alert();
        lock(&self.detector).alerts()
    }

    /// The alerts that are not dismissed.
    pub fn open_alerts(&self) -> usize {
        self.raise_flood_alert();
        lock(&self.detector).open_alerts()
    }

    /// False if it was dismissed already. Yields until it is on disk.
    pub fn dismiss_alert(&self, id: AlertId) -> Result<bool, Problem> {
        // Requests that were turned away before now must not open it again.
        self.raise_flood_alert();
        let was_open = lock(&self.detector).set_dismissed(id, true).ok_or_else(|| {
            Cause::NotFound.because("there is no such alert; `linklet alerts` lists them")
        })?;
        let saved = self.save_alerts();
        if saved.is_err() && was_open {
            lock(&self.detector).set_dismissed(id, false);
            self.unsaved_alerts.due.store(true, Ordering::Relaxed);
        }
        Ok(saved.map(|()| was_open)?)
    }

    /// Whether a takedown of the alert takes this link. It knows more than [`Alert::includes`]:
    /// which domains were in use before the campaign.
    pub fn is_of_campaign(
        &self,
        alert: &Alert,
        entry: &Entry<'_>,
        buffer: &mut DestinationBuffer,
    ) -> bool {
        let mut links = entry.urls(buffer).map(|url| learning::stored_link(entry, url));
        links.any(|link| lock(&self.detector).is_of_campaign(alert, &link))
    }

    pub(super) fn raise_flood_alert(&self) {
        let Some(flood) = self.admission.take_flood() else { return };
        let networks: Vec<_> = flood.networks.iter().map(ToString::to_string).collect();
        lock(&self.detector).record_flood(&networks.join(", "), flood.requests, self.now());
        self.unsaved_alerts.due.store(true, Ordering::Relaxed);
    }

    /// The alert to flag a link under, if any. Yields when that alert is new.
    pub(super) fn inspect_each<'d>(
        &self,
        caller: &Caller,
        destinations: impl IntoIterator<Item = &'d Destination>,
        now: Time,
    ) -> Result<Option<AlertId>, Problem> {
        let mut alert = None;
        for destination in destinations {
            alert = alert.or(self.inspect(caller, destination, now)?);
        }
        Ok(alert)
    }

    fn inspect(
        &self,
        caller: &Caller,
        destination: &Destination,
        now: Time,
    ) -> Result<Option<AlertId>, Problem> {
        let source = match caller {
            Caller::Operator => return Ok(None),
            Caller::Key(key) if &*key.tier == EXEMPT_TIER => return Ok(None),
            Caller::Key(key) => Source::Key { id: key.id, name: &key.name },
            Caller::Anonymous(address) => Source::Address(*address, self.source_mark(*address)),
        };
        if !lock(&self.detector).is_on() {
            return Ok(None);
        }
        self.learn_next_links(now);
        let verdict = lock(&self.detector).inspect(source, destination, now);
        match verdict {
            Verdict::Clean => Ok(None),
            Verdict::Flag(alert) => {
                self.unsaved_alerts.due.store(true, Ordering::Relaxed);
                // Before any link carries its id, so that a crash can't free the id for another.
                if self.store.registry().note(ALERT, alert.0.get()).is_none() {
                    self.save_alerts()?;
                }
                Ok(Some(alert))
            }
            Verdict::Throttle { retry_after_seconds, .. } => {
                self.unsaved_alerts.due.store(true, Ordering::Relaxed);
                Err(Cause::SuspectedAbuse { retry_after_seconds }.because(
                    "this looks like one of many similar links made in a short time; \
                     try again later, or ask the site's operator to trust the domain",
                ))
            }
        }
    }

    /// The detector's housekeeping of one second.
    pub(super) fn save_alerts_soon(self: &Arc<Self>) {
        self.learn_links_soon();
        let Unsaved { due, is_queued, .. } = &self.unsaved_alerts;
        if !is_queued.load(Ordering::Relaxed) && due.swap(false, Ordering::Relaxed) {
            is_queued.store(true, Ordering::Relaxed);
            self.in_background(|shortener| {
                shortener.unsaved_alerts.is_queued.store(false, Ordering::Relaxed);
                // The store logs why it can't write.
                if shortener.save_alerts().is_err() {
                    shortener.unsaved_alerts.due.store(true, Ordering::Relaxed);
                }
            });
        }
    }

    /// Yields.
    pub(super) fn save_alerts(&self) -> Result<(), WriteError> {
        let mut unsaved =
            self.unsaved_alerts.changes.lock().unwrap_or_else(PoisonError::into_inner);
        let changes = lock(&self.detector).take_changes();
        unsaved.extend(changes);
        let is_stored = |id: &AlertId| self.store.registry().note(ALERT, id.0.get()).is_some();
        unsaved.retain(|id, bytes| bytes.is_some() || is_stored(id));
        // Evictions go first, to make room.
        while let Some((id, bytes)) = unsaved.iter().min_by_key(|change| change.1.is_some()) {
            let (id, bytes) = (*id, bytes.clone());
            if !is_stored(&id)
                && let Some(alert) = lock(&self.detector).alert(id)
            {
                log::warn!("alert {}: {}", id.0, alert.describe().escape_debug());
            }
            self.store.edit_note(ALERT, id.0.get(), Box::new(|_| bytes))?;
            unsaved.remove(&id);
        }
        Ok(())
    }
}
