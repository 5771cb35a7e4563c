//! A full disk, a full table, a table that is too small, and nothing to do.

use std::time::Duration;

use linklet::link::{Code, Destination, Link, Title};
use linklet::store::disk::record::Record;
use linklet::store::disk::{Disk, Found, Listing, Salvage};
use linklet::store::stepped::{Chores, Reply};
use linklet::store::{Imported, OpenError, WriteError};

use super::disk::FakeDisk;
use super::machine::Machine;
use crate::support::store::{TABLE_BYTES, link, new_key, time};

fn tick(machine: &mut Machine, second: u64) -> Option<Chores> {
    let chores = machine.state.chores(Duration::from_secs(second))?;
    machine.writer.do_chores(chores);
    machine.finish_snapshot();
    Some(chores)
}

/// Links that compress well, in a style that `shop` decides.
pub fn campaign(shop: u64, numbers: std::ops::Range<u64>) -> Vec<Link> {
    let mut random = fastrand::Rng::with_seed(shop);
    let mut word = || (0..30).map(|_| random.lowercase()).collect::<String>();
    let (host, path, source) = (word(), word(), word());
    let link = |number| {
        let url = format!("https://{host}.example/{path}/{number}?utm_source={source}");
        Link::new(Code::generate(number), Destination::from_stored(url).unwrap(), time())
    };
    numbers.map(link).collect()
}

/// Imports until the table is full. The style changes on the way, which calls for retraining.
pub fn fill_table(machine: &mut Machine) {
    for batch in 0.. {
        let links = campaign(u64::from(batch > 5), batch * 500..(batch + 1) * 500);
        if machine.writer.import(links).unwrap().contains(&Imported::Full) {
            return;
        }
        machine.writer.maintain();
    }
}

#[test]
fn a_full_disk_refuses_new_links_but_takes_revocations_blocks_and_deletions() {
    let disk = FakeDisk::new(1);
    let mut machine = Machine::boot(&disk, TABLE_BYTES).unwrap();
    let spam = machine.create(link("spam")).unwrap();
    let key = machine.writer.create_key(new_key("leaked")).unwrap();
    disk.fill(0);
    assert_eq!(machine.create(link("refused")), Err(WriteError::Unavailable));
    assert!(machine.state.status().error.unwrap().contains("free some room"));

    // Whatever filled the disk takes all the room that each of these frees.
    assert!(machine.writer.revoke_key(key.id).unwrap().revoked);
    disk.fill(0);
    assert_eq!(machine.writer.set_blocked("spam.example", true), Ok(true));
    disk.fill(0);
    disk.cut_power();
    let mut machine = Machine::boot(&disk, TABLE_BYTES).unwrap();
    assert!(!machine.state.status().writable);
    assert_eq!(machine.links(), std::slice::from_ref(&spam));
    assert_eq!(machine.writer.delete(vec![spam.id]), Ok(1));
    assert_eq!(machine.create(link("refused")), Err(WriteError::Unavailable));
}

#[test]
fn a_full_disk_is_retried_without_piling_up_files_until_there_is_room() {
    let disk = FakeDisk::new(2);
    let mut machine = Machine::boot(&disk, TABLE_BYTES).unwrap();
    machine.create(link("before")).unwrap();
    disk.fill(10);
    machine.create(link("refused")).unwrap_err();
    let files = disk.list().unwrap();
    for second in 0..100 {
        tick(&mut machine, second);
        assert!(!machine.state.status().writable);
    }
    assert_eq!(disk.list().unwrap(), files);

    disk.inner().capacity_bytes = None;
    tick(&mut machine, 100);
    assert_eq!(machine.state.status().error, None);
    machine.create(link("after")).unwrap();
    disk.cut_power();
    let links = Machine::boot(&disk, TABLE_BYTES).unwrap().links();
    assert_eq!(
        links.iter().map(|link| link.code.as_str()).collect::<Vec<_>>(),
        ["before", "after"]
    );
}

#[test]
fn neither_restarts_nor_failing_writes_pile_up_segments() {
    let disk = FakeDisk::new(3);
    Machine::boot(&disk, 0).unwrap().create(link("only")).unwrap();
    for second in 0..20 {
        let mut machine = Machine::boot(&disk, 0).unwrap();
        disk.inner().failure_odds = 1;
        machine.create(link("refused")).unwrap_err();
        disk.inner().failure_odds = 0;
        tick(&mut machine, second);
    }
    assert_eq!(Listing::of(&disk).unwrap().segments, [1, 2]);
}

#[test]
fn an_idle_store_seals_and_snapshots_once_and_then_never_wakes() {
    let disk = FakeDisk::new(4);
    let mut machine = Machine::boot(&disk, TABLE_BYTES).unwrap();
    machine.create(link("only")).unwrap();
    let chores: Vec<_> = (0..=300).filter_map(|second| tick(&mut machine, second)).collect();
    let none = Chores::default();
    assert_eq!(chores, [Chores { seal: true, ..none }, Chores { snapshot: true, ..none }]);
    let changes = disk.inner().changes;
    assert_eq!((301..10_000).find_map(|second| tick(&mut machine, second)), None);
    machine.writer.close().unwrap();
    assert_eq!(disk.inner().changes, changes);
}

#[test]
fn a_click_is_durable_five_seconds_later() {
    let disk = FakeDisk::new(5);
    let mut machine = Machine::boot(&disk, TABLE_BYTES).unwrap();
    let id = machine.create(link("clicked")).unwrap().id;
    let place = machine.state.table().get(id).unwrap().place();
    machine.state.table().add_click(place);
    (0..=5).for_each(|second| _ = tick(&mut machine, second));
    disk.cut_power();
    assert_eq!(Machine::boot(&disk, TABLE_BYTES).unwrap().links()[0].clicks, 1);
}

#[test]
fn writes_that_wait_together_share_one_sync() {
    let disk = FakeDisk::new(6);
    let mut machine = Machine::boot(&disk, TABLE_BYTES).unwrap();
    let syncs = disk.inner().syncs;
    let mut receipts = Vec::new();
    for link in (0..64).map(|number| link(&format!("code{number}"))) {
        let (reply, receipt) = Reply::pair();
        machine.writer.create(link, 1.0, reply);
        assert_eq!(receipt.take(), None);
        receipts.push(receipt);
    }
    machine.writer.flush();
    assert!(receipts.iter().all(|receipt| receipt.take().unwrap().is_ok()));
    assert_eq!(disk.inner().syncs, syncs + 1);
}

#[test]
fn a_journal_that_outgrows_the_snapshot_is_replaced_by_one() {
    let disk = FakeDisk::new(7);
    let mut machine = Machine::boot(&disk, TABLE_BYTES).unwrap();
    let url = format!("https://example.com/{}", "x".repeat(30_000));
    let large = Link { destination: Destination::from_stored(url).unwrap(), ..link("large") };
    for _ in 0..150 {
        let id = machine.create(large.clone()).unwrap().id;
        machine.writer.delete(vec![id]).unwrap();
        machine.finish_snapshot();
    }
    let status = machine.state.status();
    assert!(status.snapshot_bytes > 0 && status.journal_bytes < 1 << 20, "{status:?}");
}

#[test]
fn a_full_table_restarts_with_the_same_settings_after_a_crash_and_after_a_stop() {
    let disk = FakeDisk::new(8);
    let mut machine = Machine::boot(&disk, TABLE_BYTES).unwrap();
    fill_table(&mut machine);
    let links = machine.links();
    let dictionary = machine.state.table().dictionary().to_bytes();
    let plain_bytes: usize = links.iter().map(|link| link.destination.as_str().len()).sum();
    assert!(
        plain_bytes > 2 * machine.state.table().usage().capacity_bytes,
        "the links must rely on the dictionary"
    );
    disk.cut_power();
    for _ in ["from the journal", "from the snapshot"] {
        let mut machine = Machine::boot(&disk, TABLE_BYTES).unwrap();
        assert!(machine.links() == links);
        assert!(machine.state.table().dictionary().to_bytes() == dictionary);
        machine.writer.close().unwrap();
    }
}

#[test]
fn no_link_relies_on_a_dictionary_that_could_not_be_saved() {
    let disk = FakeDisk::new(12);
    let mut machine = Machine::boot(&disk, TABLE_BYTES).unwrap();
    let mut links = campaign(0, 0..2000).into_iter();
    while !machine.state.table().is_training_due() {
        machine.writer.import(links.by_ref().take(100).collect()).unwrap();
    }
    disk.inner().failure_odds = 1;
    machine.writer.maintain();
    disk.inner().failure_odds = 0;
    let dictionary = machine.state.table().dictionary().to_bytes();
    assert!(dictionary.is_some());
    assert_eq!(machine.create(link("early")), Err(WriteError::Unavailable));

    tick(&mut machine, 0);
    machine.create(link("late")).unwrap();
    disk.cut_power();
    assert!(
        Machine::boot(&disk, TABLE_BYTES).unwrap().state.table().dictionary().to_bytes()
            == dictionary
    );
}

#[test]
fn a_block_that_the_disk_cannot_read_loses_only_its_own_links() {
    let disk = FakeDisk::new(13);
    let mut machine = Machine::boot(&disk, TABLE_BYTES).unwrap();
    machine.writer.import(campaign(0, 0..500)).unwrap();
    machine.writer.close().unwrap();
    disk.inner().unreadable_byte = Some(10_000);
    let refusal = Machine::boot(&disk, TABLE_BYTES).err().unwrap().to_string();
    assert!(refusal.contains("snapshot can't be read"), "{refusal}");

    let (mut links, mut losses) = (0, 0);
    let mut count = |found: Found<'_>| match found {
        Found::Record(record, _) => links += usize::from(matches!(record, Record::Link(_))),
        _ => losses += 1,
    };
    Salvage::of_store(&disk).unwrap().run(&mut count).unwrap();
    // A block of 4 KiB holds about 26 of these links.
    assert!((470..500).contains(&links) && losses == 1, "{links} links, {losses} losses");
}

#[test]
fn a_full_table_restarts_though_links_shrank_and_grew_during_its_snapshot() {
    let disk = FakeDisk::new(9);
    let mut machine = Machine::boot(&disk, 0).unwrap();
    let title = Title::parse(&"é".repeat(500)).unwrap();
    let small: Vec<_> = (0..400)
        .map(|number| Link { title: title.clone(), ..link(&format!("{number}")) })
        .collect();
    machine.writer.import(small[..150].to_vec()).unwrap();
    machine.writer.import((150..400).map(|number| link(&format!("{number}"))).collect()).unwrap();
    let ids: Vec<_> = machine.links().iter().map(|link| link.id).collect();
    machine.start_snapshot();
    (0..=150).for_each(|_| assert!(machine.step_snapshot(1)));
    machine.writer.delete(ids[..150].to_vec()).unwrap();
    for id in &ids[150..] {
        let title = title.clone();
        machine.writer.edit(*id, Box::new(|link| link.title = title), Reply::pair().0);
    }
    machine.writer.flush();
    machine.finish_snapshot();
    assert!(Machine::boot(&disk, 0).unwrap().links() == machine.links());
}

#[test]
fn too_small_a_table_names_a_size_that_is_enough_and_changes_nothing() {
    let disk = FakeDisk::new(10);
    let mut machine = Machine::boot(&disk, 2 * TABLE_BYTES).unwrap();
    fill_table(&mut machine);
    let changes = disk.inner().changes;
    let Err(OpenError::TooSmall { table_bytes_needed }) = Machine::boot(&disk, TABLE_BYTES) else {
        panic!("twice the links can't fit");
    };
    assert_eq!(disk.inner().changes, changes);
    println!("{table_bytes_needed} bytes are said to be needed");
    assert!(table_bytes_needed < 3 * TABLE_BYTES);
    assert!(Machine::boot(&disk, table_bytes_needed).unwrap().links() == machine.links());
}

#[test]
fn links_stored_plain_under_a_large_table_are_compressed_to_fit_a_small_one() {
    let disk = FakeDisk::new(11);
    let mut machine = Machine::boot(&disk, 100 * TABLE_BYTES).unwrap();
    machine.writer.import(campaign(0, 0..4000)).unwrap();
    assert_eq!(machine.state.table().dictionary().to_bytes(), None);
    for _ in ["training", "with the dictionary that it journalled"] {
        assert!(Machine::boot(&disk, TABLE_BYTES).unwrap().links() == machine.links());
        disk.cut_power();
    }
}
