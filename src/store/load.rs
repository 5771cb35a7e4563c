//! Replays a store's files into memory. It writes nothing.

use std::borrow::Cow;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::agenda::Agenda;
use super::disk::record::Record;
use super::disk::{Disk, Fault, Position, Reader};
use super::state::{Counters, State, apply_to_registry, apply_to_table};
use super::table::{Dictionary, Relearning, Table};
use super::{OpenError, Registry, Section, section};
use crate::link::LinkId;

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
    /// The dictionary was changed while loading, so the files don't have it.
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
    let (mut replay, mut reader) =
        run(Dictionary::default()).map_err(OpenError::unreadable(directory))?;
    if let Some(dictionary) = replay.late_dictionary.take() {
        drop((replay, reader));
        (replay, reader) = run(dictionary).map_err(OpenError::unreadable(directory))?;
    }
    if replay.has_trained {
        // One codebook, of the oldest links, may not suit the later ones.
        let (first, first_bytes) = (replay.table().dictionary(), replay.coded_bytes());
        drop((replay, reader));
        let relearned = relearn(disk, options).map_err(OpenError::unreadable(directory))?;
        (replay, reader) = run(relearned).map_err(OpenError::unreadable(directory))?;
        if replay.coded_bytes() > first_bytes {
            drop((replay, reader));
            (replay, reader) = run(first).map_err(OpenError::unreadable(directory))?;
        }
        replay.has_trained = true;
    }
    if !replay.settle() {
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
    let dictionary_unsaved = replay.has_trained || replay.has_shed;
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

/// For files that have no dictionary.
fn relearn(disk: &dyn Disk, options: &Options) -> Result<Dictionary, Fault> {
    let mut relearning = Relearning::new(Table::new(options.table_bytes, options.secret));
    let Some(mut reader) = Reader::of_store(disk)? else { return Ok(Dictionary::default()) };
    let mut records = 0;
    while let Some((record, _)) = reader.next_record()? {
        match record {
            Record::Link(link) => relearning.put(&link),
            Record::Packed(packed) => {
                Dictionary::default().unpack(packed).iter().for_each(|link| relearning.put(link));
            }
            Record::Delete(id) => relearning.remove(id),
            _ => {}
        }
        records += 1;
        if records % RECORDS_PER_PROGRESS == 0 {
            (options.progress)();
        }
    }
    Ok(relearning.finish())
}

struct Replay<'a> {
    options: &'a Options,
    table: Option<Table>,
    registry: Registry,
    counters: Counters,
    /// The last one that the files gave.
    dictionary: Dictionary,
    has_trained: bool,
    has_shed: bool,
    /// The first dictionary, if the links before it need it too: under smaller settings, or when a
    /// compaction has hollowed out an earlier copy. The replay then starts again with it.
    late_dictionary: Option<Dictionary>,
    /// Records are missing, so some deletions and revocations may be.
    after_gap: bool,
    /// Links that don't fit go on into fresh tables, only to measure how much room they need.
    /// These are the links and bytes of the full ones.
    overflow: Option<(usize, usize)>,
}

impl<'a> Replay<'a> {
    fn new(options: &'a Options, dictionary: Dictionary) -> Self {
        let mut replay = Self {
            options,
            table: None,
            registry: Registry::default(),
            counters: Counters::default(),
            dictionary: dictionary.clone(),
            has_trained: false,
            has_shed: false,
            late_dictionary: None,
            after_gap: false,
            overflow: None,
        };
        replay.renew_table(dictionary);
        replay
    }

    fn run(&mut self, reader: &mut Reader<'_>, sections: &[Arc<dyn Section>]) -> Result<(), Fault> {
        let mut records = 0;
        // That of a packed link which came before any dictionary.
        let mut early_fault = None;
        while let Some((record, _)) = reader.next_record()? {
            match record {
                Record::Section { kind: section::DICTIONARY, index: 0, .. } => {
                    let Some(dictionary) = section::load_dictionary(reader)? else { continue };
                    let was_missed =
                        self.has_trained || self.overflow.is_some() || early_fault.is_some();
                    if was_missed && self.dictionary.is_empty() {
                        self.late_dictionary = Some(dictionary);
                        return Ok(());
                    }
                    self.take_dictionary(dictionary);
                }
                _ if early_fault.is_some() => {}
                Record::Section { kind, index: 0, .. } => {
                    if let Some(section) = sections.iter().find(|known| known.kind() == kind) {
                        reader.unread();
                        section::load(reader, kind, |bytes| section.load(bytes))?;
                    }
                }
                Record::Packed(_) => {
                    reader.unread();
                    match self.take_packed(reader)? {
                        0 => early_fault = self.unpack_next(reader)?,
                        links => records += links,
                    }
                }
                _ => self.apply(&record),
            }
            records += 1;
            if records >= RECORDS_PER_PROGRESS {
                (self.options.progress)();
                records = 0;
            }
        }
        early_fault.map_or(Ok(()), Err)
    }

    /// The quick way, for as many of the frame's next links as need no unpacking. Gives their number.
    fn take_packed(&mut self, reader: &mut Reader<'_>) -> Result<u64, Fault> {
        let mut links = 0;
        // After a gap, a link may have to take its code from another.
        while !self.after_gap
            && let taken @ 1.. = reader.offer_packed(|next| self.table().put_packed(next))?
        {
            links += taken as u64;
        }
        self.counters.link = self.counters.link.max(self.table().highest_id().0);
        Ok(links)
    }

    /// Gives its fault, if only a dictionary that is yet to come can tell whether it has one.
    fn unpack_next(&mut self, reader: &mut Reader<'_>) -> Result<Option<Fault>, Fault> {
        let Some((Record::Packed(packed), _)) = reader.next_record()? else {
            unreachable!("it was just read");
        };
        let is_early = packed.codebook.is_some() && self.dictionary.is_empty();
        match self.dictionary.unpack(packed) {
            Ok(link) => self.apply(&Record::Link(Cow::Owned(link))),
            Err(why) if is_early => return Ok(Some(reader.fault(why))),
            Err(why) => return Err(reader.fault(why)),
        }
        Ok(None)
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
            self.overflow = Some(self.links_and_bytes());
            let dictionary = self.table().dictionary();
            self.renew_table(dictionary);
            // A new table takes any link.
            let _ = apply_to_table(self.table(), record);
        }
    }

    /// Repacks and then compresses, as the writer would have, until the record fits.
    fn squeeze_in(&mut self, record: &Record<'_>) -> bool {
        for may_train in [false, true] {
            if may_train && let Some(sample) = self.table().first_sample() {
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
    fn take_dictionary(&mut self, dictionary: Dictionary) {
        if dictionary != self.dictionary {
            self.table().restore(dictionary.clone());
            self.dictionary = dictionary;
        }
    }

    /// Whether the links and their codebooks fit in the one table.
    fn settle(&mut self) -> bool {
        if self.overflow.is_some() {
            // So that the size needed is that of coded links.
            while self.table().maintain() {}
            return false;
        }
        if self.table().has_outsize_codebooks() {
            let highest = LinkId(self.counters.link);
            self.has_shed = self.table().shed_codebooks(highest);
        }
        while !self.table().lend_to_codebooks() {
            // The writer may have dropped them all, which leaves no record.
            if !self.table().maintain() {
                return self.table().recode_with(Dictionary::default());
            }
        }
        true
    }

    fn renew_table(&mut self, dictionary: Dictionary) {
        // There is no room for two.
        self.table = None;
        self.table = Some(Table::new(self.options.table_bytes, self.options.secret));
        self.table().restore(dictionary);
    }

    fn table(&mut self) -> &mut Table {
        self.table.as_mut().expect("a table is only absent while it is replaced")
    }

    /// With a tenth to spare, so that the larger store also takes new links.
    fn table_bytes_needed(&mut self) -> usize {
        let (links, bytes) = (self.links_and_bytes().0, self.coded_bytes());
        let mut sizes = (self.options.table_bytes..u32::MAX as usize).step_by(SIZE_STEP_BYTES);
        let enough = sizes.find(|size| Table::holds(*size, links + links / 10, bytes + bytes / 10));
        enough.unwrap_or(u32::MAX as usize)
    }

    /// What the links and their codebooks take.
    fn coded_bytes(&mut self) -> usize {
        self.links_and_bytes().1 + self.table().dictionary().memory_bytes()
    }

    /// In all tables so far.
    fn links_and_bytes(&mut self) -> (usize, usize) {
        let (usage, (links, bytes)) = (self.table().usage(), self.overflow.unwrap_or_default());
        (links + usage.links, bytes + usage.used_bytes)
    }
}
