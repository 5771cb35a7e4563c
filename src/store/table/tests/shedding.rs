//! Codebooks that outlive their links.

use super::coding::learn_site;
use super::*;

const TABLE_BYTES: usize = 2 * MIB;

/// Adds a site's links as the writer does, and gives the next id.
fn add(table: &mut Table, site: u64, first_id: u32, count: u32) -> u32 {
    let mut rng = Rng::with_seed(site);
    for id in first_id..first_id + count {
        write(table, &link(id, site_url(site, &mut rng))).unwrap();
        train_if_due(table);
        while table.maintain() {}
    }
    first_id + count
}

/// With a codebook for each of two sites. Also gives the first id of the second, and the next id.
fn two_sites() -> (Table, u32, u32) {
    let mut table = Table::new(TABLE_BYTES, SECRET);
    let first_end = learn_site(&mut table, 1, 1);
    while table.maintain() {}
    let second_id = learn_site(&mut table, 2, first_end + 1) + 1;
    let next_id = add(&mut table, 2, second_id, 5000);
    assert_eq!(table.dictionary().fingerprints().count(), 2);
    (table, second_id, next_id)
}

#[test]
fn a_codebook_goes_with_the_first_new_link_after_nearly_all_of_its_own() {
    for (sheds_first, sheds_second) in [(true, false), (false, true), (true, true)] {
        let (mut table, second_id, next_id) = two_sites();
        let before = table.dictionary();
        let is_gone =
            |id: &u32| id % 500 != 1 && [sheds_first, sheds_second][usize::from(*id >= second_id)];
        (1..next_id).filter(is_gone).for_each(|id| assert!(table.remove(LinkId(id))));
        table.add_click(table.get(LinkId(1)).unwrap().place());
        assert!(!table.is_training_due(), "a compaction may come first");
        write(&mut table, &link(next_id, "u")).unwrap();
        let (links, mut replayed) = (all_links(&table), repacked(&table, TABLE_BYTES).0);

        assert!(train_if_due(&mut table));
        let kept = before.fingerprints().zip([sheds_first, sheds_second]).filter(|it| !it.1);
        assert!(table.dictionary().fingerprints().eq(kept.map(|it| it.0)));
        assert_eq!(table.coding_bytes(), table.dictionary().memory_bytes());
        assert!(all_links(&table) == links && table.get(LinkId(1)).unwrap().is_dirty());
        assert!(links.iter().all(|link| table.find(link.code.as_str()).is_some()));

        replayed.restore(table.dictionary());
        let bytes = |table: &Table, id| table.get(id).unwrap().record_bytes();
        assert!(links.iter().all(|link| bytes(&replayed, link.id) == bytes(&table, link.id)));
    }
}

#[test]
fn a_table_that_dropped_every_codebook_learns_like_a_new_one() {
    let (mut table, _, next_id) = two_sites();
    (1..next_id).for_each(|id| assert!(table.remove(LinkId(id))));
    let mut new = Table::new(TABLE_BYTES, SECRET);
    for table in [&mut table, &mut new] {
        add(table, 3, next_id, 5000);
    }
    assert!(table.dictionary() == new.dictionary() && !new.dictionary().is_empty());
    assert_eq!(table.usage(), new.usage());
}

#[test]
fn a_codebook_that_has_yet_to_get_its_links_stays() {
    let mut table = Table::new(TABLE_BYTES, SECRET);
    let first_end = learn_site(&mut table, 1, 1);
    while table.maintain() {}
    let last_id = learn_site(&mut table, 2, first_end + 1);
    assert!(!table.shed_codebooks(LinkId(last_id)));
    assert_eq!(table.dictionary().fingerprints().count(), 2);
}
