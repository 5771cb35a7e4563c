//! The state that rides along in snapshots.

use std::io::{self, Read, Write};
use std::sync::Arc;

use super::Clock;
use crate::admission::Admission;
use crate::clicks::History;
use crate::store::Section;

// These numbers are on disk: never change or reuse one.
const QUOTAS_KIND: u8 = 16;
const CLICK_HISTORY_KIND: u8 = 17;

pub type All = Vec<Arc<dyn Section>>;

pub fn all(admission: &Arc<Admission>, history: &Arc<History>, clock: &Arc<dyn Clock>) -> All {
    vec![
        Arc::new(Quotas { admission: admission.clone(), clock: clock.clone() }),
        Arc::new(ClickHistory(history.clone())),
    ]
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

struct ClickHistory(Arc<History>);

impl Section for ClickHistory {
    fn kind(&self) -> u8 {
        CLICK_HISTORY_KIND
    }

    fn revision(&self) -> u64 {
        self.0.revision()
    }

    fn save(&self, out: &mut dyn Write) -> io::Result<()> {
        self.0.save(out)
    }

    fn load(&self, saved: &mut dyn Read) -> io::Result<()> {
        self.0.load(saved)
    }
}
