//! One seeded history: writes, snapshots, faults and crashes, checked against a model.
//!
//! The model knows only what callers were told. Each link, key, block and note has the value that
//! was last acknowledged or, until a later write is acknowledged, one whose write failed.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU64;
use std::time::Duration;

use linklet::link::Reach;
use linklet::link::{Destination, KeyId, Link, LinkId, Title};
use linklet::store::Change;
use linklet::store::disk::frame::Format;
use linklet::store::disk::record::Record;
use linklet::store::disk::{CURSOR, Disk, Listing, Reader, segment_name};
use linklet::store::stepped::{Chores, Receipt, Reply};
use linklet::store::{Created, Imported, Key, WriteError};

use super::disk::{FakeDisk, Omission};
use super::machine::Machine;
use crate::support::store::{link, new_key, small_dictionary, with_advanced_fields};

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

    fn act(&mut self, machine: &mut Machine, second: u64) -> Outcome {
        self.serial += 1;
        if !machine.state.status().writable && self.random.u8(..3) == 0 {
            if self.random.bool() {
                self.disk.inner().capacity_bytes = None;
            }
            machine.writer.do_chores(Chores { retry: true, ..Chores::default() });
        }
        let id = LinkId(self.random.u32(1..=self.ids.keys().last().map_or(1, |id| id.0)));
        let target = machine.state.table().get(id).map(|entry| entry.to_link());
        match (self.random.u8(..40), target) {
            (0..=2, Some(link)) if !self.is_pending(&link) => self.edit(machine, link),
            (3..=6, Some(link)) => self.click(machine, link),
            (7..=9, Some(link)) => return self.delete_or_take_down(machine, link),
            (10..=12, _) => return self.change_registry(machine),
            (13, _) => return self.import(machine),
            (14..=15, _) => machine.start_snapshot(),
            (16..=20, _) => _ = (0..3).all(|_| machine.step_snapshot(self.random.usize(1..4))),
            (21..=23, _) => _ = machine.writer.maintain(),
            (24, _) => {
                let links = machine.links();
                machine.writer.do_chores(Chores { clicks: true, ..Chores::default() });
                if machine.state.status().writable && self.has_never_failed() {
                    self.note_saved_clicks(&links);
                }
            }
            (25..=26, _) => {
                let chores = machine.state.chores(Duration::from_secs(second * 20));
                machine.writer.do_chores(chores.unwrap_or_default());
            }
            (27, _) if self.random.u8(..3) == 0 => self.disk.fill(self.random.u64(..400)),
            (27, _) => self.disk.inner().capacity_bytes = None,
            (28, _) if !machine.writer.is_snapshotting() => {
                _ = machine.writer.compact_in_place(self.random.usize(..200));
            }
            (29, _) if self.random.bool() => machine.writer.compact(Reply::pair().0),
            (29, _) => return self.write_without_a_file(machine),
            (30, _) => return self.retire_keys(machine),
            (31, _) => return self.change_registry(machine),
            (32..=33, _) if !machine.writer.is_snapshotting() => {
                machine.writer.flush();
                if machine.state.status().writable {
                    machine.writer.adopt_dictionary(small_dictionary(self.random.u8(..4)));
                }
            }
            _ => {
                let (link, (reply, receipt)) = (self.new_link(), Reply::pair());
                machine.writer.create(link.clone(), 1.0, reply);
                self.pending.push(Pending::Create(link, receipt));
            }
        }
        Ok(())
    }

    fn write_without_a_file(&mut self, machine: &mut Machine) -> Outcome {
        let Ok(Some(reader)) = Reader::of_store(&self.disk) else { return Ok(()) };
        let mut needed = Listing::of(&self.disk).unwrap();
        needed.segments.retain(|number| *number >= reader.first_segment);
        needed.cursor = false;
        drop(reader);
        let (file, link) = (self.random.choice(needed.names()).unwrap(), self.new_link());
        let answer = self.disk.without(&file, || machine.create(link.clone()));
        self.collect()?;
        self.settle(name(&link), Some(value(&link)), answer.clone().map(drop));
        answer.map_or(Ok(()), |link| Err(format!("{link:?} was acknowledged without {file}")))
    }

    fn retire_keys(&mut self, machine: &mut Machine) -> Outcome {
        machine.writer.flush();
        self.collect()?;
        let (registry, links) = (machine.state.registry().clone(), machine.links());
        let answer = machine.writer.retire_revoked_keys();
        let revoked = registry.keys().filter(|key| key.revoked).map(|key| (key.id, &*key.name));
        for (id, name) in revoked.chain(registry.retired_keys()) {
            let owns_links = links.iter().any(|link| link.owner == Some(id));
            let after = owns_links.then(|| Value::RetiredKey(name.into()));
            self.settle(Name::Key(id.0.get()), after, answer);
            self.coverage.retired_keys += u64::from(answer.is_ok());
        }
        Ok(())
    }

    /// Totals whose frame failed wait for the next snapshot, so only without faults are all saved.
    fn has_never_failed(&self) -> bool {
        let disk = self.disk.inner();
        disk.failure_odds == 0 && !disk.has_been_full
    }

    fn note_saved_clicks(&mut self, links: &[Link]) {
        for link in links {
            let clicks = self.clicks_min.entry(name(link)).or_default();
            *clicks = link.clicks.max(*clicks);
        }
    }

    fn is_pending(&self, link: &Link) -> bool {
        self.pending.iter().any(|write| matches!(write, Pending::Edit(it, _) if it.id == link.id))
    }

    /// Few codes, so that they are often taken, freed and taken again.
    fn new_link(&mut self) -> Link {
        self.serial += 1;
        let url = format!("https://example.com/{}", self.serial);
        let link = Link {
            destination: Destination::from_stored(url).unwrap(),
            max_clicks: NonZeroU64::new(self.random.u64(..3)),
            owner: self.highest_key.filter(|_| self.random.bool()),
            ..link(&format!("c{}", self.random.u8(..24)))
        };
        // It needs format 2, whose snapshots are packed.
        if self.random.u8(..10) == 0 {
            with_advanced_fields(link, self.random.u8(..))
        } else {
            link
        }
    }

    fn edit(&mut self, machine: &mut Machine, mut link: Link) {
        // Now and then one that moves the store to format 2.
        let length = if self.random.u8(..8) == 0 { 501 } else { self.random.usize(..40) };
        let title = Title::from_stored(&"t".repeat(length));
        let code = if self.random.bool() { self.new_link().code } else { link.code };
        (link.code, link.title) = (code.clone(), title.clone());
        let (reply, receipt) = Reply::pair();
        let change = move |link: &mut Link| (link.code, link.title) = (code, title);
        machine.writer.edit(link.id, Box::new(change), reply);
        self.pending.push(Pending::Edit(link, receipt));
    }

    fn click(&mut self, machine: &mut Machine, link: Link) {
        if link.taken_down.is_some() {
            return;
        }
        *self.clicks_max.entry(name(&link)).or_default() += 1;
        if link.max_clicks.is_some() {
            let (reply, receipt) = Reply::pair();
            machine.writer.spend_click(link.id, None, reply);
            self.pending.push(Pending::Spend(link, receipt));
        } else {
            let mut table = machine.state.table();
            let place = table.get(link.id).unwrap().place();
            table.add_click(place);
        }
    }

    fn delete_or_take_down(&mut self, machine: &mut Machine, link: Link) -> Outcome {
        machine.writer.flush();
        self.collect()?;
        let link = machine.state.table().get(link.id).unwrap().to_link();
        let (answer, after) = if self.random.bool() {
            (machine.writer.delete(vec![link.id]), None)
        } else {
            let reach = if self.random.bool() { Reach::Page } else { Reach::Link };
            let taken_down = self.random.bool().then_some(link.taken_down.unwrap_or(reach));
            let change = taken_down.map_or(Change::Restore, Change::TakeDown);
            let after = value(&Link { taken_down, ..link.clone() });
            (machine.writer.change_each(vec![link.id], change, Vec::new()), Some(after))
        };
        self.settle(name(&link), after, answer.map(drop));
        Ok(())
    }

    fn import(&mut self, machine: &mut Machine) -> Outcome {
        let links = vec![self.new_link(), self.new_link(), self.new_link()];
        let outcomes = machine.writer.import(links.clone());
        self.collect()?;
        for (index, link) in links.iter().enumerate() {
            let outcome = outcomes.as_ref().map(|all| all[index]).map_err(|error| *error);
            if matches!(outcome, Ok(Imported::New) | Err(_)) {
                self.settle(name(link), Some(value(link)), outcome.map(drop));
            }
        }
        Ok(())
    }

    fn change_registry(&mut self, machine: &mut Machine) -> Outcome {
        let (slot, set) = (self.random.u32(..3), self.random.bool());
        let newest = machine.state.registry().keys().last().cloned();
        let (name, after, answer) = match (self.random.u8(..3), newest) {
            (0, _) => {
                let domain = format!("spam{slot}.example");
                let answer = machine.writer.set_blocked(&domain, set).map(drop);
                (Name::Block(domain), set.then_some(Value::Block), answer)
            }
            (1, _) => {
                let note = set.then(|| self.serial.to_le_bytes().to_vec());
                let after = note.clone().map(Value::Note);
                (Name::Note(slot), after, machine.writer.edit_note(1, slot, Box::new(|_| note)))
            }
            (_, Some(key)) if !key.revoked => {
                let answer = machine.writer.revoke_key(key.id).map(drop);
                (Name::Key(key.id.0.get()), Some(Value::Key(Key { revoked: true, ..key })), answer)
            }
            _ => {
                let new = new_key(&format!("key{}", self.serial));
                let answer = machine.writer.create_key(new.clone());
                self.keys_tried += 1;
                // A failed attempt may have used up an id, so the next few are all possible.
                let mut ids = self.highest_key.map_or(1, |id| id.0.get() + 1)..=self.keys_tried;
                if let Ok(key) = &answer {
                    if self.highest_key.replace(key.id) >= Some(key.id) {
                        return Err(format!("the id of {key:?} was given out before"));
                    }
                    ids = key.id.0.get()..=key.id.0.get();
                }
                self.collect()?;
                for id in ids {
                    let key = Key {
                        id: KeyId(id.try_into().unwrap()),
                        name: new.name.clone(),
                        hash: new.hash,
                        role: new.role,
                        domains: new.domains.clone(),
                        tier: new.tier.as_str().into(),
                        created_at: new.created_at,
                        revoked: false,
                    };
                    self.settle(Name::Key(id), Some(Value::Key(key)), answer.clone().map(drop));
                }
                return Ok(());
            }
        };
        self.collect()?;
        self.settle(name, after, answer);
        Ok(())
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
