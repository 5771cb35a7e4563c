//! The state that rides along in snapshots.

use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex};

use super::Clock;
use crate::admission::Admission;
use crate::lock::lock;
use crate::store::Section;

// These numbers are on disk: never change or reuse one.
const QUOTAS_KIND: u8 = 16;
const CLICK_HISTORY_KIND: u8 = 17;

pub type All = Vec<Arc<dyn Section>>;

pub fn all(
    admission: &Arc<Admission>,
    history: &Arc<ReleasedHistory>,
    clock: &Arc<dyn Clock>,
) -> All {
    vec![Arc::new(Quotas { admission: admission.clone(), clock: clock.clone() }), history.clone()]
}

struct Quotas {
    admission: Arc<Admission>,
    clock: Arc<dyn Clock>,
}

impl Section for Quotas {
    fn kind(&self) -> u8 {
        QUOTAS_KIND
    }

    fn revision(&self) -> u64 {
        self.admission.revision()
    }

    fn save(&self, out: &mut dyn Write) -> io::Result<()> {
        self.admission.save(out)
    }

    fn load(&self, saved: &mut dyn Read) -> io::Result<()> {
        self.admission.load(saved, self.clock.now())
    }
}

/// The click history that format 1 kept in snapshots. It stays there until its files have it.
#[derive(Default)]
pub struct ReleasedHistory(Mutex<Vec<u8>>);

impl ReleasedHistory {
    /// If there is any. It is dropped if `take` says so.
    pub fn hand_over(&self, take: impl FnOnce(&[u8]) -> bool) {
        let mut saved = lock(&self.0);
        if !saved.is_empty() && take(&saved) {
            *saved = Vec::new();
        }
    }
}

impl Section for ReleasedHistory {
    fn kind(&self) -> u8 {
        CLICK_HISTORY_KIND
    }

    fn revision(&self) -> u64 {
        lock(&self.0).len() as u64
    }

    fn save(&self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(&lock(&self.0))
    }

    fn load(&self, saved: &mut dyn Read) -> io::Result<()> {
        let mut bytes = Vec::new();
        saved.read_to_end(&mut bytes)?;
        *lock(&self.0) = bytes;
        Ok(())
    }
}
