//! Replays a store's files into memory. It writes nothing.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::agenda::Agenda;
use super::disk::record::Record;
use super::disk::{Disk, Fault, Position, Reader};
use super::state::{Counters, State, apply_to_registry, apply_to_table};
use super::table::{Dictionary, Table};
use super::{OpenError, Registry, Section, section};

const SIZE_STEP_BYTES: usize = 64 * 1024;
pub(super) const RECORDS_PER_PROGRESS: u64 = 16 * 1024;

pub struct Options {
    pub table_bytes: usize,
    pub snapshot_interval: Duration,
    /// Keys the table's hashes.
    pub secret: [u8; 16],
    /// Called now and then while loading.
    pub progress: Box<dyn Fn() + Send>,
}

/// A store in memory, before a writer takes it over.
pub struct Loaded {
    pub state: Arc<State>,
    /// None for a new store.
    pub(super) position: Option<Position>,
    pub(super) first_segment: u64,
    pub(super) counters: Counters,
    /// The dictionary was trained while loading, so the files don't have it.
    pub(super) dictionary_unsaved: bool,
}

/// `directory` is only for messages.
pub fn load(
    disk: &dyn Disk,
    directory: &Path,
    options: &Options,
    sections: Vec<Arc<dyn Section>>,
) -> Result<Loaded, OpenError> {
    let run = |dictionary| {
        let mut replay = Replay::new(options, dictionary);
        let mut reader = Reader::of_store(disk)?;
        if let Some(reader) = &mut reader {
            replay.run(reader, &sections)?;
        }
        Ok((replay, reader))
    };
    let (mut replay, mut reader) = run(None).map_err(OpenError::unreadable(directory))?;
    if replay.dictionary_came_late {
        // Under smaller settings, the links before the dictionary need it too.
        let dictionary = replay.stored_dictionary.take();
        drop((replay, reader));
        (replay, reader) = run(dictionary).map_err(OpenError::unreadable(directory))?;
    }
    if replay.full_tables > 0.0 {
        return Err(OpenError::TooSmall { table_bytes_needed: replay.table_bytes_needed() });
    }

    let mut agenda = Agenda {
        snapshot_interval: options.snapshot_interval,
        saved_revisions: sections.iter().map(|section| section.revision()).collect(),
        ..Agenda::default()
    };
    if let Some(reader) = &reader {
        if let Some((file, offset)) = &reader.torn_tail {
            let file = directory.join(file);
            log::warn!(
                "{} ends in an unfinished write at byte {offset}, as after a crash; it is ignored",
                file.display()
            );
        }
        agenda.changed = reader.journal_has_records;
        agenda.status.snapshot_bytes = reader.snapshot_bytes;
        agenda.status.journal_bytes = reader.position.earlier_bytes + reader.position.bytes;
    }
    let table = replay.table.expect("a table is only absent while it is replaced");
    let dictionary_unsaved = replay.has_trained;
    let state = State {
        table: Mutex::new(table),
        registry: Mutex::new(replay.registry),
        agenda: Mutex::new(agenda),
        sections,
        traffic: Default::default(),
        history: Default::default(),
    };
    Ok(Loaded {
        state: Arc::new(state),
        first_segment: reader.as_ref().map_or(1, |reader| reader.first_segment),
        position: reader.map(|reader| reader.position),
        counters: replay.counters,
        dictionary_unsaved,
    })
}

struct Replay<'a> {
    options: &'a Options,
    table: Option<Table>,
    registry: Registry,
    counters: Counters,
    stored_dictionary: Option<Vec<u8>>,
    /// The table was given the last stored dictionary before any link.
    has_preset: bool,
    has_trained: bool,
    dictionary_came_late: bool,
    /// Records are missing, so some deletions and revocations may be.
    after_gap: bool,
    /// Links that don't fit go on into fresh tables, only to measure how much room they need.
    full_tables: f64,
}

impl<'a> Replay<'a> {
    fn new(options: &'a Options, dictionary: Option<Vec<u8>>) -> Self {
        let mut replay = Self {
            options,
            table: None,
            registry: Registry::default(),
            counters: Counters::default(),
            stored_dictionary: None,
            has_preset: dictionary.is_some(),
            has_trained: false,
            dictionary_came_late: false,
            after_gap: false,
            full_tables: 0.0,
        };
        replay.renew_table(dictionary);
        replay
    }

    fn run(&mut self, reader: &mut Reader<'_>, sections: &[Arc<dyn Section>]) -> Result<(), Fault> {
        let mut records = 0;
        while let Some((record, _)) = reader.next_record()? {
            if let Record::Section { kind, index: 0, .. } = record {
                if kind == section::DICTIONARY {
                    reader.unread();
                    self.load_dictionary(reader)?;
                } else if let Some(section) = sections.iter().find(|known| known.kind() == kind) {
                    reader.unread();
                    section::load(reader, kind, |bytes| section.load(bytes))?;
                }
                continue;
            }
            self.apply(&record);
            records += 1;
            if records % RECORDS_PER_PROGRESS == 0 {
                (self.options.progress)();
            }
        }
        Ok(())
    }

    fn apply(&mut self, record: &Record<'_>) {
        self.counters.observe(record);
        match record {
            Record::Gap => self.after_gap = true,
            Record::Key(key) if self.after_gap => self.registry.revoke_predecessors(key),
            Record::Link(link) if self.after_gap => {
                // The code's last holder was deleted or renamed in the gap.
                let holder = self.table().find(link.slug()).map(|entry| entry.id());
                if let Some(holder) = holder.filter(|holder| *holder != link.id) {
                    self.table().remove(holder);
                }
            }
            _ => {}
        }
        apply_to_registry(&mut self.registry, record);
        if apply_to_table(self.table(), record).is_err() && !self.squeeze_in(record) {
            self.full_tables += self.fill().max(1.0);
            let dictionary = self.table().dictionary_bytes();
            self.renew_table(dictionary);
            self.full_tables += f64::from(apply_to_table(self.table(), record).is_err());
        }
    }

    /// Repacks and then compresses, as the writer would have, until the record fits.
    fn squeeze_in(&mut self, record: &Record<'_>) -> bool {
        for may_train in [false, true] {
            if may_train && let Some(sample) = self.table().training_sample() {
                self.has_trained |= self.table().install(sample.train());
            }
            while self.table().maintain() {}
            (self.options.progress)();
            if apply_to_table(self.table(), record).is_ok() {
                return true;
            }
        }
        false
    }

    /// Installs it where the writer did, so that each link is coded as it was then.
    fn load_dictionary(&mut self, reader: &mut Reader<'_>) -> Result<(), Fault> {
        let dictionary = section::load_dictionary(reader)?;
        if let Some(dictionary) = dictionary.filter(|_| !self.has_preset) {
            self.dictionary_came_late |= self.has_trained || self.full_tables > 0.0;
            self.install(&dictionary);
            self.stored_dictionary = Some(dictionary);
        }
        Ok(())
    }

    fn install(&mut self, dictionary: &[u8]) {
        // A dictionary that this version can't read is only a saving lost.
        if let Some(dictionary) = Dictionary::from_bytes(dictionary) {
            self.table().install(dictionary);
        }
    }

    fn renew_table(&mut self, dictionary: Option<Vec<u8>>) {
        // There is no room for two.
        self.table = None;
        self.table = Some(Table::new(self.options.table_bytes, self.options.secret));
        if let Some(dictionary) = dictionary {
            self.install(&dictionary);
        }
    }

    fn table(&mut self) -> &mut Table {
        self.table.as_mut().expect("a table is only absent while it is replaced")
    }

    /// With a tenth to spare, so that the larger store also takes new links.
    fn table_bytes_needed(&mut self) -> usize {
        let tables = self.full_tables + self.fill();
        let links = Table::estimate_capacity(self.options.table_bytes) as f64 * tables * 1.1;
        // A table's fixed parts don't grow with it, so its capacity isn't in proportion.
        let sizes = (self.options.table_bytes..u32::MAX as usize).step_by(SIZE_STEP_BYTES);
        let mut enough = sizes.filter(|bytes| Table::estimate_capacity(*bytes) >= links as usize);
        enough.next().unwrap_or(u32::MAX as usize)
    }

    /// Above 1 if links have taken some of the headroom.
    fn fill(&mut self) -> f64 {
        let usage = self.table().usage();
        usage.fraction.max(usage.used_bytes as f64 / usage.capacity_bytes as f64)
    }
}
