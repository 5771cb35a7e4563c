//! One seeded history: writes, snapshots, faults and crashes, checked against a model.
//!
//! The model knows only what callers were told. Each link, key, block and note has the value that
//! was last acknowledged or, until a later write is acknowledged, one whose write failed.

mod actions;

use std::collections::{BTreeMap, BTreeSet};

use linklet::link::{KeyId, Link, LinkId};
use linklet::store::disk::frame::Format;
use linklet::store::disk::record::Record;
use linklet::store::disk::{CURSOR, Disk, Listing, Reader, segment_name};
use linklet::store::stepped::Receipt;
use linklet::store::{Created, Key, WriteError};

use super::disk::{FakeDisk, Omission};
use super::machine::Machine;

/// The smallest table there is, which is the quickest to build.
const TABLE_BYTES: usize = 0;

/// Links are known by their destination, which is unique and never edited here.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Name {
    Link(String),
    Key(u32),
    Block(String),
    Note(u32),
}

#[derive(Clone, Debug, PartialEq)]
enum Value {
    /// Without its id and clicks, which are checked apart.
    Link(Box<Link>),
    Key(Key),
    RetiredKey(String),
    Block,
    Note(Vec<u8>),
}

enum Pending {
    Create(Link, Receipt<Created>),
    Edit(Link, Receipt<Link>),
    Spend(Link, Receipt<bool>),
}

/// How often the histories came upon what they are meant to test.
#[derive(Debug, Default)]
pub struct Coverage {
    pub acknowledged: u64,
    pub failed_writes: u64,
    pub crashes: u64,
    pub crashes_in_recovery: u64,
    pub crashes_in_snapshots: u64,
    pub starts_on_hollow_files: u64,
    pub starts_on_coded_links: u64,
    pub retired_keys: u64,
}

struct History<'c> {
    random: fastrand::Rng,
    disk: FakeDisk,
    certain: BTreeMap<Name, Value>,
    doubtful: Vec<(Name, Option<Value>)>,
    ids: BTreeMap<LinkId, Name>,
    /// Clicks that were acknowledged or saved, which may not be lost, and all that were tried.
    clicks_min: BTreeMap<Name, u64>,
    clicks_max: BTreeMap<Name, u64>,
    pending: Vec<Pending>,
    serial: u32,
    keys_tried: u32,
    highest_key: Option<KeyId>,
    coverage: &'c mut Coverage,
}

type Outcome = Result<(), String>;

pub fn run(seed: u64, omission: Option<Omission>, coverage: &mut Coverage) -> Outcome {
    let mut random = fastrand::Rng::with_seed(seed);
    let disk = FakeDisk::new(random.u64(..));
    disk.inner().omission = omission;
    let mut history = History {
        random,
        disk,
        certain: BTreeMap::new(),
        doubtful: Vec::new(),
        ids: BTreeMap::new(),
        clicks_min: BTreeMap::new(),
        clicks_max: BTreeMap::new(),
        pending: Vec::new(),
        serial: 0,
        keys_tried: 0,
        highest_key: None,
        coverage,
    };
    let mut lives = 0..history.random.u32(2..6);
    let outcome = lives.try_for_each(|_| history.live()).and_then(|()| history.boot().map(drop));
    outcome.map_err(|failure| format!("seed {seed}: {failure}"))
}

impl History<'_> {
    /// From a start to a crash or a clean stop.
    fn live(&mut self) -> Outcome {
        {
            let mut disk = self.disk.inner();
            disk.failure_odds = [0, 0, 20, 80][self.random.usize(..4)];
            let calls_max = [20, 100, 400][self.random.usize(..3)];
            disk.calls_left = Some(self.random.u32(1..calls_max));
        }
        let mut machine = self.boot()?;
        self.coverage.crashes_in_recovery += u64::from(self.disk.is_dead());
        for second in 0..self.random.u64(..70) {
            if self.disk.is_dead() {
                break;
            }
            self.act(&mut machine, second)?;
            self.collect()?;
        }
        if self.random.u8(..6) == 0 {
            machine.finish_snapshot();
            let links = machine.links();
            let closed = machine.writer.close();
            self.collect()?;
            if closed.is_ok() {
                self.note_saved_clicks(&links);
            }
        } else {
            self.coverage.crashes += 1;
            self.coverage.crashes_in_snapshots += u64::from(machine.writer.is_snapshotting());
        }
        drop(machine);
        self.collect()?;
        let mut disk = self.disk.inner();
        (disk.calls_left, disk.failure_odds) = (None, 0);
        drop(disk);
        if self.random.u8(..3) > 0 {
            self.disk.cut_power();
        }
        self.check_that_the_files_say_their_format()?;
        self.check_that_a_missing_segment_is_noticed()
    }

    fn check_that_the_files_say_their_format(&mut self) -> Outcome {
        let disk = self.disk.fork();
        // Any fault is for the next start to report.
        let Ok(Some(mut reader)) = Reader::of_store(&disk) else { return Ok(()) };
        let (said, mut has_coded_links) = (reader.position.format, false);
        while let Ok(Some((record, _))) = reader.next_record() {
            has_coded_links |= matches!(record, Record::Packed(link) if link.codebook.is_some());
            if Format::needed_by(&record) > said {
                return Err(format!("the files say {said:?}, and hold {record:?}"));
            }
        }
        self.coverage.starts_on_coded_links += u64::from(has_coded_links);
        Ok(())
    }

    fn boot(&mut self) -> Result<Machine, String> {
        self.coverage.starts_on_hollow_files += u64::from(self.disk.open(CURSOR).is_ok());
        let machine = Machine::boot(&self.disk, TABLE_BYTES).map_err(|error| error.to_string())?;
        let links = machine.links();
        let registry = machine.state.registry().clone();
        let mut found: BTreeMap<_, _> =
            links.iter().map(|link| (name(link), value(link))).collect();
        found.extend(
            registry.keys().map(|key| (Name::Key(key.id.0.get()), Value::Key(key.clone()))),
        );
        for (id, name) in registry.retired_keys() {
            found.insert(Name::Key(id.0.get()), Value::RetiredKey(name.into()));
        }
        found.extend(registry.blocks().iter().map(|one| (Name::Block(one.clone()), Value::Block)));
        found
            .extend(registry.notes(1).map(|(id, note)| (Name::Note(id), Value::Note(note.into()))));

        let names: BTreeSet<Name> = found.keys().chain(self.certain.keys()).cloned().collect();
        for name in names {
            let (now, known) = (found.get(&name), self.certain.get(&name));
            let tried = |(tried, value): &(_, Option<_>)| *tried == name && value.as_ref() == now;
            if now != known && !self.doubtful.iter().any(tried) {
                return Err(format!("{name:?} is {now:?}, but {known:?} was acknowledged"));
            }
        }
        // What a start saw may go again, until it has been copied into a new segment.
        self.doubtful
            .extend(self.certain.iter().map(|(name, was)| (name.clone(), Some(was.clone()))));
        let new = found.keys().filter(|name| !self.certain.contains_key(name));
        self.doubtful.extend(new.map(|name| (name.clone(), None)));
        self.certain = found;
        if machine.state.status().writable {
            self.doubtful.clear();
        }

        let codes: BTreeSet<_> = links.iter().map(|link| link.code.as_str()).collect();
        if codes.len() != links.len() {
            return Err(format!("two links share a code: {links:?}"));
        }
        for link in &links {
            let clicks = |counts: &BTreeMap<_, u64>| counts.get(&name(link)).copied().unwrap_or(0);
            let allowed = clicks(&self.clicks_min)..=clicks(&self.clicks_max);
            let by_code = machine.state.table().find(link.code.as_str()).map(|entry| entry.id());
            if !allowed.contains(&link.clicks) || by_code != Some(link.id) {
                return Err(format!(
                    "{link:?} is not found by its code, or lacks {allowed:?} clicks"
                ));
            }
        }
        Ok(machine)
    }

    fn check_that_a_missing_segment_is_noticed(&self) -> Outcome {
        let disk = self.disk.fork();
        let segments = Listing::of(&disk).unwrap().segments;
        let Some(newest) = segments.last().map(|number| segment_name(*number)) else {
            return Ok(());
        };
        // Its header and opening frame alone are in the segment before it too, or are empty.
        let mut start = [0; 68];
        let file = disk.open(&newest).unwrap();
        if file.length().unwrap() < 68 {
            return Ok(());
        }
        file.read_at(&mut start, 0).unwrap();
        let opening_end = 84 + u64::from(u32::from_le_bytes(start[64..].try_into().unwrap()));
        disk.remove(&newest).unwrap();
        match file.length().unwrap() > opening_end && Reader::of_store(&disk).is_ok() {
            true => Err(format!("the loss of {newest} would go unnoticed")),
            false => Ok(()),
        }
    }

    fn note_saved_clicks(&mut self, links: &[Link]) {
        for link in links {
            let clicks = self.clicks_min.entry(name(link)).or_default();
            *clicks = link.clicks.max(*clicks);
        }
    }

    /// Takes the answers that have come, in the order of their requests.
    fn collect(&mut self) -> Outcome {
        for write in std::mem::take(&mut self.pending) {
            match &write {
                Pending::Create(link, receipt) => {
                    let Some(answer) = receipt.take() else {
                        self.pending.push(write);
                        continue;
                    };
                    if let Ok(Created::New(new)) = &answer
                        && let Some(earlier) = self.ids.insert(new.id, name(link))
                    {
                        return Err(format!("{new:?} has the id of {earlier:?}"));
                    }
                    self.settle(name(link), Some(value(link)), answer.map(drop));
                }
                Pending::Edit(link, receipt) => {
                    let Some(answer) = receipt.take() else {
                        self.pending.push(write);
                        continue;
                    };
                    self.settle(name(link), Some(value(link)), answer.map(drop));
                }
                Pending::Spend(link, receipt) => {
                    let Some(answer) = receipt.take() else {
                        self.pending.push(write);
                        continue;
                    };
                    let spent = self.clicks_min.entry(name(link)).or_default();
                    *spent += u64::from(answer == Ok(true));
                    if *spent > link.max_clicks.unwrap().get() {
                        return Err(format!("{link:?} redirected {spent} times"));
                    }
                }
            }
        }
        Ok(())
    }

    fn settle(&mut self, name: Name, value: Option<Value>, answer: Result<(), WriteError>) {
        match answer {
            Ok(()) => {
                self.coverage.acknowledged += 1;
                self.doubtful.retain(|(doubted, _)| *doubted != name);
                match value {
                    Some(value) => self.certain.insert(name, value),
                    None => self.certain.remove(&name),
                };
            }
            Err(WriteError::Unavailable) => {
                self.coverage.failed_writes += 1;
                self.doubtful.push((name, value));
            }
            Err(_) => {}
        }
    }
}

fn name(link: &Link) -> Name {
    Name::Link(link.destination.as_str().to_owned())
}

fn value(link: &Link) -> Value {
    Value::Link(Box::new(Link { id: LinkId(0), clicks: 0, ..link.clone() }))
}
