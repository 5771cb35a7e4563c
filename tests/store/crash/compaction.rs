//! A disk that the store's own files have filled.

use linklet::link::{Link, LinkId};
use linklet::store::WriteError;
use linklet::store::disk::frame::Format;
use linklet::store::disk::{CURSOR, Disk, Found, Salvage, record::Record};

use super::disk::FakeDisk;
use super::limits::{campaign, fill_table};
use super::machine::{Machine, format_of};
use crate::support::store::{TABLE_BYTES, link};

/// With 6,000 links, whose snapshot is larger than the reserve. A third are in the journal.
fn full_disk(seed: u64) -> (FakeDisk, Machine) {
    let disk = FakeDisk::new(seed);
    let mut machine = Machine::boot(&disk, 2 * TABLE_BYTES).unwrap();
    machine.writer.import(campaign(0, 0..4000)).unwrap();
    machine.start_snapshot();
    machine.finish_snapshot();
    machine.writer.import(campaign(0, 4000..6000)).unwrap();
    disk.fill(0);
    assert_eq!(machine.create(link("refused")), Err(WriteError::Unavailable));
    assert!(machine.state.status().error.unwrap().contains("`linklet compact`"));
    (disk, machine)
}

fn delete_where(machine: &mut Machine, is_doomed: impl Fn(u32) -> bool) -> Vec<Link> {
    let ids: Vec<_> = (1..=6000).filter(|id| is_doomed(*id)).map(LinkId).collect();
    for ids in ids.chunks(1000) {
        machine.writer.delete(ids.to_vec()).unwrap();
    }
    machine.links()
}

fn links_after_a_power_cut(disk: &FakeDisk) -> Vec<Link> {
    disk.cut_power();
    Machine::boot(disk, 2 * TABLE_BYTES).unwrap().links()
}

#[test]
fn links_that_fit_in_the_reserve_are_compacted_by_a_snapshot_that_older_versions_read() {
    let (disk, mut machine) = full_disk(1);
    let mut links = delete_where(&mut machine, |id| id % 6 > 0);
    machine.compact().unwrap();
    links.push(machine.create(link("again")).unwrap());
    assert_eq!(format_of(&disk), Format::V1);
    assert!(links_after_a_power_cut(&disk) == links);
}

#[test]
fn links_that_have_no_room_for_a_copy_are_compacted_in_place() {
    let (disk, mut machine) = full_disk(2);
    // The newest, so that all the others have to move before any room is gained.
    let mut links = delete_where(&mut machine, |id| id > 5000);
    machine.compact().unwrap();
    links.push(machine.create(link("again")).unwrap());
    assert_eq!(format_of(&disk), Format::V2);
    assert!(disk.open(CURSOR).is_err());
    assert!(links_after_a_power_cut(&disk) == links);
}

#[test]
fn a_compaction_with_nothing_to_gain_says_so_and_keeps_the_format() {
    let (disk, mut machine) = full_disk(3);
    let refusal = machine.compact().unwrap_err();
    assert!(refusal.contains("next to none") && refusal.contains("`linklet rm`"), "{refusal}");
    assert_eq!(format_of(&disk), Format::V1);
    assert_eq!(machine.writer.delete(vec![LinkId(1)]), Ok(1));
}

#[test]
fn a_compaction_that_is_cut_off_again_and_again_loses_nothing_and_gets_there() {
    let (disk, mut machine) = full_disk(4);
    let links = delete_where(&mut machine, |id| id % 6 == 0);
    let mut hollow_starts = 0;
    for calls in [70, 93, 116] {
        disk.inner().calls_left = Some(calls);
        machine.compact().unwrap_err();
        disk.inner().calls_left = None;
        disk.cut_power();
        hollow_starts += usize::from(disk.open(CURSOR).is_ok());
        machine = Machine::boot(&disk, 2 * TABLE_BYTES).unwrap();
        assert!(machine.links() == links);

        let mut salvaged = std::collections::BTreeSet::new();
        let mut note = |found: Found<'_>| match found {
            Found::Record(Record::Link(link), _) => _ = salvaged.insert(link.id),
            Found::Record(Record::Delete(id), _) => _ = salvaged.remove(id),
            _ => {}
        };
        Salvage::of_store(&disk).unwrap().run(&mut note).unwrap();
        assert!(salvaged.into_iter().eq(links.iter().map(|link| link.id)), "repair differs");
    }
    assert_eq!(hollow_starts, 3);
    machine.compact().unwrap();
    assert!(links_after_a_power_cut(&disk) == links);
    Machine::boot(&disk, 2 * TABLE_BYTES).unwrap().create(link("again")).unwrap();
}

#[test]
fn deletions_leave_the_room_that_a_compaction_and_a_block_need() {
    let (disk, mut machine) = full_disk(5);
    let refused = (1..=6000).find(|id| {
        // What fills the disk takes the rest of the room that each one frees.
        disk.fill(0);
        machine.writer.delete((*id * 200..*id * 200 + 200).map(LinkId).collect()).is_err()
    });
    assert!(refused.is_some_and(|id| id > 3), "{refused:?}");
    assert_eq!(machine.writer.set_blocked("spam.example", true), Ok(true));
    machine.compact().unwrap();
}

#[test]
fn a_full_table_restarts_during_and_after_a_compaction_in_place() {
    let disk = FakeDisk::new(6);
    let mut machine = Machine::boot(&disk, TABLE_BYTES).unwrap();
    fill_table(&mut machine);
    let links = machine.links();
    for calls_left in [Some(60), Some(120), None] {
        disk.inner().calls_left = calls_left;
        assert_eq!(machine.writer.compact_in_place(0).is_ok(), calls_left.is_none());
        disk.inner().calls_left = None;
        disk.cut_power();
        machine = Machine::boot(&disk, TABLE_BYTES).unwrap();
        assert!(machine.links() == links);
    }
}
