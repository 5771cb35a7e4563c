//! Packed links, where their dictionary is hollowed out, replaced or unreadable.

use linklet::link::{Link, LinkId, Title};
use linklet::store::disk::frame::Format;
use linklet::store::disk::record::Record;
use linklet::store::disk::{CURSOR, Disk, Reader};
use linklet::store::stepped::Reply;

use super::disk::FakeDisk;
use super::limits::fill_table;
use super::machine::{Machine, format_of};
use crate::support::store::{TABLE_BYTES, link, small_dictionary};

fn at_format_2(disk: &FakeDisk) -> Machine {
    let mut machine = Machine::boot(disk, TABLE_BYTES).unwrap();
    machine.create(Link { forward_path: true, ..link("later") }).unwrap();
    machine
}

fn numbered(numbers: std::ops::Range<u32>) -> Vec<Link> {
    numbers.map(|number| link(&number.to_string())).collect()
}

fn snapshot(machine: &mut Machine) {
    machine.start_snapshot();
    machine.finish_snapshot();
}

fn coded_links(disk: &FakeDisk) -> usize {
    let (mut reader, mut links) = (Reader::of_store(disk).unwrap().unwrap(), 0);
    while let Some((record, _)) = reader.next_record().unwrap() {
        links += usize::from(matches!(record, Record::Packed(link) if link.codebook.is_some()));
    }
    links
}

/// Cuts the power after more and more calls, each time on a copy of the disk, until a compaction
/// ends. Each start must find the same links.
fn compact_through_crashes(disk: &FakeDisk, links: &[Link], step_calls: usize) {
    let mut hollow_starts = 0;
    for calls in (30..1000).step_by(step_calls) {
        let disk = disk.fork();
        let mut machine = Machine::boot(&disk, TABLE_BYTES).unwrap();
        disk.inner().calls_left = Some(calls);
        let is_done = machine.writer.compact_in_place(0).is_ok();
        disk.inner().calls_left = None;
        disk.cut_power();
        hollow_starts += usize::from(disk.open(CURSOR).is_ok());
        assert!(Machine::boot(&disk, TABLE_BYTES).unwrap().links() == links, "after {calls} calls");
        if is_done {
            return assert!(hollow_starts > 0);
        }
    }
    panic!("the compaction never ends");
}

#[test]
fn a_full_packed_table_restarts_during_a_compaction_that_hollows_out_its_dictionary() {
    let disk = FakeDisk::new(1);
    let mut machine = at_format_2(&disk);
    fill_table(&mut machine);
    snapshot(&mut machine);
    assert!(coded_links(&disk) + 1 >= machine.links().len());
    compact_through_crashes(&disk, &machine.links(), 45);
}

#[test]
fn packed_links_are_compacted_in_place_on_a_disk_with_no_room_for_them_plain() {
    let disk = FakeDisk::new(2);
    let mut machine = at_format_2(&disk);
    fill_table(&mut machine);
    snapshot(&mut machine);
    disk.fill(0);
    machine.writer.delete((1..2000).map(LinkId).collect()).unwrap();
    machine.writer.compact_in_place(0).unwrap();
    let links = machine.links();
    disk.cut_power();
    assert!(Machine::boot(&disk, TABLE_BYTES).unwrap().links() == links);
}

/// With three codebooks and a snapshot. Those of the second are the links after the first `count`,
/// which are large, and the next 300.
fn with_three_codebooks(disk: &FakeDisk, count: u32) -> Machine {
    drop(at_format_2(disk));
    let mut machine = Machine::boot(disk, 2 * TABLE_BYTES).unwrap();
    let title = Title::from_stored(&"t".repeat(400));
    for (variant, numbers) in (0..).zip([1..count, count..count + 300, count + 300..count + 310]) {
        machine.writer.adopt_dictionary(small_dictionary(variant));
        for link in numbered(numbers) {
            // An import would learn codebooks of its own.
            machine.writer.create(Link { title: title.clone(), ..link }, 1.0, Reply::pair().0);
        }
        machine.writer.flush();
    }
    snapshot(&mut machine);
    machine
}

fn drop_second_codebook(machine: &mut Machine, count: u32) {
    machine.writer.delete((count + 1..=count + 300).map(LinkId).collect()).unwrap();
    machine.writer.adopt_dictionary(small_dictionary(3));
    assert_eq!(machine.state.table().dictionary().fingerprints().count(), 3);
}

/// So that a compaction has something to gain.
fn delete_oldest(machine: &mut Machine) {
    machine.writer.delete((2..150).map(LinkId).collect()).unwrap();
}

/// Leaves packed links in the journal, with no dictionary after them.
fn cut_off_a_compaction(disk: &FakeDisk) -> Machine {
    let is_at_its_end = |disk: &FakeDisk| {
        let (mut reader, mut last) = (Reader::of_store(disk).unwrap().unwrap(), None);
        let newest =
            Machine::boot(&disk.fork(), 2 * TABLE_BYTES).unwrap().state.table().highest_id();
        while let Some((record, _)) = reader.next_record().unwrap() {
            last = Some(matches!(record, Record::Packed(link) if link.id == newest));
        }
        last == Some(true)
    };
    let cut_off = |disk: &FakeDisk, calls| {
        let mut machine = Machine::boot(disk, 2 * TABLE_BYTES).unwrap();
        disk.inner().calls_left = Some(calls);
        assert!(machine.writer.compact_in_place(0).is_err());
        disk.inner().calls_left = None;
    };
    let calls = (30..).step_by(3).find(|calls| {
        let trial = disk.fork();
        cut_off(&trial, *calls);
        is_at_its_end(&trial)
    });
    cut_off(disk, calls.unwrap());
    Machine::boot(disk, 2 * TABLE_BYTES).unwrap()
}

#[test]
fn a_dropped_codebook_stays_on_disk_for_as_long_as_its_deleted_links_do() {
    for earlier in ["no compaction", "a whole one", "one that was cut off"] {
        let disk = FakeDisk::new(3);
        let mut machine = with_three_codebooks(&disk, 300);
        delete_oldest(&mut machine);
        match earlier {
            "a whole one" => machine.writer.compact_in_place(0).unwrap(),
            "one that was cut off" => machine = cut_off_a_compaction(&disk),
            _ => {}
        }
        drop_second_codebook(&mut machine, 300);
        compact_through_crashes(&disk, &machine.links(), 7);
    }
}

#[test]
fn a_dropped_codebook_keeps_no_full_disk_from_being_compacted() {
    for was_compacted in [false, true] {
        let disk = FakeDisk::new(6);
        let mut machine = with_three_codebooks(&disk, 1500);
        if was_compacted {
            delete_oldest(&mut machine);
            machine.writer.compact_in_place(0).unwrap();
        }
        drop_second_codebook(&mut machine, 1500);
        disk.fill(0);
        machine.compact().unwrap();
        let links = machine.links();
        disk.cut_power();
        assert!(Machine::boot(&disk, 2 * TABLE_BYTES).unwrap().links() == links);
    }
}

#[test]
fn a_compaction_that_could_not_finish_leaves_the_reserve_alone() {
    let disk = FakeDisk::new(7);
    delete_oldest(&mut with_three_codebooks(&disk, 1600));
    let mut machine = cut_off_a_compaction(&disk);
    drop_second_codebook(&mut machine, 1600);
    disk.fill(0);
    assert!(machine.compact().unwrap_err().contains("an earlier compaction"));
    assert_eq!(machine.writer.set_blocked("spam.example", true), Ok(true));
}

#[test]
fn the_first_write_after_a_start_finds_a_packed_links_twin() {
    let disk = FakeDisk::new(5);
    let mut machine = at_format_2(&disk);
    let twin = machine.create(Link { bare: true, ..link("twin") }).unwrap();
    snapshot(&mut machine);
    let again = Link { bare: true, destination: twin.destination.clone(), ..link("again") };
    assert_eq!(Machine::boot(&disk, TABLE_BYTES).unwrap().create(again), Ok(twin));
}

#[test]
fn a_store_moves_to_format_2_with_its_first_snapshot_of_100_000_links() {
    let disk = FakeDisk::new(4);
    let mut machine = Machine::boot(&disk, 8 * TABLE_BYTES).unwrap();
    // Past the writer, which would take much longer.
    for id in 1000..1000 + 99_998 {
        machine.state.table().put(&Link { id: LinkId(id), ..link(&id.to_string()) }).unwrap();
    }
    for (code, format) in [("a", Format::V1), ("b", Format::V2)] {
        machine.writer.import(vec![link(code)]).unwrap();
        assert_eq!(format_of(&disk), Format::V1);
        snapshot(&mut machine);
        assert_eq!(format_of(&disk), format);
    }
}
