//! Packed links, where their dictionary is hollowed out, replaced or unreadable.

use linklet::link::{Link, LinkId};
use linklet::store::disk::frame::Format;
use linklet::store::disk::record::Record;
use linklet::store::disk::{CURSOR, Disk, Reader};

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

#[test]
fn a_dropped_codebook_stays_on_disk_for_as_long_as_its_deleted_links_do() {
    let disk = FakeDisk::new(3);
    let mut machine = at_format_2(&disk);
    machine.writer.adopt_dictionary(small_dictionary(0));
    machine.writer.import(numbered(0..300)).unwrap();
    machine.writer.adopt_dictionary(small_dictionary(1));
    machine.writer.import(numbered(300..350)).unwrap();
    snapshot(&mut machine);
    // The journal now has the packed links, and only before them their dictionary.
    machine.writer.import(numbered(350..400)).unwrap();
    machine.writer.compact_in_place(0).unwrap();
    machine.writer.delete((1..=301).map(LinkId).collect()).unwrap();
    machine.writer.adopt_dictionary(small_dictionary(2));
    assert_eq!(machine.state.table().dictionary().fingerprints().count(), 2);
    compact_through_crashes(&disk, &machine.links(), 7);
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
