//! What happens in one second of a history.

use std::num::NonZeroU64;
use std::time::Duration;

use linklet::link::{Destination, KeyId, Link, LinkId, Reach, Title};
use linklet::store::disk::{Listing, Reader};
use linklet::store::stepped::{Chores, Reply};
use linklet::store::{Change, Imported, Key};

use super::{History, Name, Outcome, Pending, Value, name, value};
use crate::crash::machine::Machine;
use crate::support::store::{link, new_key, small_dictionary, with_advanced_fields};

impl History<'_> {
    pub(super) fn act(&mut self, machine: &mut Machine, second: u64) -> Outcome {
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
}
