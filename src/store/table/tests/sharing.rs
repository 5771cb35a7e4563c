//! Many links with one key, or with one claim on the writer.

use std::cell::Cell;

use super::*;
use crate::store::table::index::Key;

#[test]
fn a_destination_is_taken_down_while_any_of_its_links_is() {
    let (mut table, url) = (Table::new(MIB, SECRET), "https://spam.example/");
    let mut ids = Vec::from_iter(1..=1500);
    for &id in &ids {
        table.put(&Link { bare: id % 2 == 0, ..link(id, url) }).unwrap();
        assert!(table.set_taken_down(LinkId(id), Some(Reach::Page)));
    }
    assert!(
        table
            .find_bare(&Link::new(Code::generate(0), destination(url), Default::default()))
            .is_none()
    );
    assert!(!table.is_taken_down("https://spam.example/other"));
    Rng::with_seed(1).shuffle(&mut ids);
    for id in ids {
        assert!(table.is_taken_down("http://spam.example./#x"));
        match id % 3 {
            0 => assert!(table.set_taken_down(LinkId(id), None)),
            1 => assert!(table.remove(LinkId(id))),
            _ => table
                .put(&Link { taken_down: Some(Reach::Page), ..link(id, "https://b.example/") })
                .unwrap(),
        }
    }
    assert!(!table.is_taken_down("http://spam.example./#x"));
    assert_eq!(
        table
            .find_bare(&Link::new(Code::generate(0), destination(url), Default::default()))
            .unwrap()
            .id(),
        LinkId(1500)
    );
}

/// The key of every link, counting the records that the index would have read.
#[derive(Default)]
struct SharedKey {
    reads: Cell<usize>,
}

impl Key for SharedKey {
    fn hash(&self) -> u64 {
        0x1234_5678_9abc_def0
    }

    fn is_key_of(&self, _: u32) -> bool {
        self.reads.update(|reads| reads + 1);
        true
    }

    fn path_of(&self, id: u32) -> u32 {
        id
    }
}

#[test]
fn links_with_one_key_cost_a_few_reads_each() {
    const LINKS: u32 = 10_000;
    let (mut index, key) = (Index::new(LINKS as usize), SharedKey::default());
    (1..=LINKS).for_each(|id| index.insert(&key, id));
    for id in (1..=LINKS).rev() {
        assert_eq!(index.newest(&key), Some(id));
        index.remove(&key, id);
    }
    assert_eq!(index.newest(&key), None);
    assert!(key.reads.get() < 50 * LINKS as usize, "{} reads", key.reads.get());
}

#[test]
fn a_code_that_a_replay_duplicates_stays_until_its_last_link_goes() {
    let mut table = Table::new(MIB, SECRET);
    for id in 1..=40 {
        table.put(&Link { code: code("sale"), custom_code: true, ..link(id, "u") }).unwrap();
    }
    for id in (1..=40).rev().filter(|&id| id != 3) {
        assert!(table.remove(LinkId(id)));
    }
    assert_eq!(table.find("sale").unwrap().id(), LinkId(3));
    assert_eq!(table.find_folded("SALE").unwrap().id(), LinkId(3));
}

#[test]
fn only_custom_codes_are_found_in_another_case() {
    let mut table = Table::new(MIB, SECRET);
    table.put(&Link { code: code("aBcDeFg"), ..link(1, "u") }).unwrap();
    table.put(&Link { code: code("Été"), custom_code: true, ..link(2, "u") }).unwrap();
    assert!(table.find("abcdefg").is_none() && table.find_folded("aBcDeFg").is_none());
    assert!(table.find_folded("ÉTé").is_some() && table.find_folded("été").is_none());
    assert!(table.find("").is_none() && table.find(&"x".repeat(70_000)).is_none());
}

#[test]
fn codes_that_fold_alike_in_any_script_are_each_found_and_only_a_lone_one_is_guessed() {
    let mut table = Table::new(MIB, SECRET);
    let spelling = |id: u32| -> String {
        let letters = (0..10).map(|bit| if id >> bit & 1 == 1 { "ß" } else { "ss" });
        letters.chain(["x"]).collect()
    };
    let id_of = |entry: Option<Entry>| entry.map(|entry| entry.id().0);
    for id in 1..=1024 {
        table.put(&Link { code: code(&spelling(id)), custom_code: true, ..link(id, "u") }).unwrap();
    }
    for id in 1..=1024 {
        assert_eq!(id_of(table.find(&spelling(id))), Some(id));
        assert_eq!(id_of(table.find_folded(&spelling(id).to_ascii_uppercase())), Some(id));
        let guessed = id_of(table.find_only_alike(&spelling(7).to_uppercase()));
        assert_eq!(guessed, (id == 1024).then_some(id));
        table.remove(LinkId(id));
    }
    table.put(&Link { code: code("straße"), custom_code: true, ..link(2000, "u") }).unwrap();
    table.put(&Link { code: code("STRAßE"), ..link(2001, "u") }).unwrap();
    assert_eq!(id_of(table.find_only_alike("STRASSE")), Some(2000));
}

#[test]
fn busy_links_do_not_keep_others_clicks_from_being_saved() {
    let mut table = Table::new(MIB, SECRET);
    let click = |table: &mut Table, id| table.add_click(table.get(LinkId(id)).unwrap().place());
    for id in 1..=200 {
        table.put(&link(id, "u")).unwrap();
        click(&mut table, id);
    }
    let mut saved = Vec::new();
    for _ in 0..20 {
        (1..=10).for_each(|id| click(&mut table, id));
        table.drain_dirty_clicks(10, |id, _| saved.push(id.0));
    }
    assert_eq!(saved, Vec::from_iter(1..=200));
}
