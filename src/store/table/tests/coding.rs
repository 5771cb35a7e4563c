//! Training, retraining and the saved dictionary.

use super::*;

const TABLE_BYTES: usize = 2 * MIB;

/// Version 1, with one codebook from id 0 that has the tokens `ab`, `abcd` and `cde`.
const SAVED: &[u8] = b"\x01\0\0\0\0\x03\0\x02ab\x04abcd\x03cde";

fn stored_bytes(table: &Table, id: u32) -> usize {
    table.get(LinkId(id)).unwrap().record_bytes()
}

/// Writes a site's links until the dictionary changes, and gives the last id.
fn learn_site(table: &mut Table, site: u64, first_id: u32) -> u32 {
    let mut rng = Rng::with_seed(site);
    let is_learned = |&id: &u32| {
        write(table, &link(id, site_url(site, &mut rng))).unwrap();
        train_if_due(table)
    };
    (first_id..).find(is_learned).unwrap()
}

#[test]
fn a_saved_dictionary_keeps_its_meaning_and_a_link_its_size() {
    let mut table = Table::new(MIB, SECRET);
    assert!(table.install(Dictionary::from_bytes(SAVED).unwrap()));
    assert!(!table.install(Dictionary::from_bytes(SAVED).unwrap()));
    assert_eq!(table.dictionary_bytes().unwrap(), SAVED);
    // Each takes the longest token first, and stays plain unless coding is shorter.
    let cases = [("abcdabcd", 3), ("abcde", 3), ("ababcabcd", 6), ("xyz", 3), ("ab", 2), ("~", 1)];
    for (id, (url, bytes)) in (1..).zip(cases) {
        table.put(&link(id, url)).unwrap();
        assert_eq!(stored_bytes(&table, id), 13 + bytes, "{url}");
        assert_eq!(table.get(LinkId(id)).unwrap().to_link(), link(id, url));
    }
}

#[test]
fn a_damaged_dictionary_is_refused_or_still_codes_correctly() {
    assert!((0..SAVED.len()).all(|len| Dictionary::from_bytes(&SAVED[..len]).is_none()));
    assert!(Dictionary::from_bytes(&[&[2], &SAVED[1..]].concat()).is_none());
    assert!(Dictionary::from_bytes(&[SAVED, &SAVED[1..]].concat()).is_none());
    let text = "abcdeabcd".repeat(9) + &String::from_iter(' '..='~');
    for (index, bit) in (0..SAVED.len()).flat_map(|index| (0..8).map(move |bit| (index, bit))) {
        let mut damaged = SAVED.to_vec();
        damaged[index] ^= 1 << bit;
        let Some(dictionary) = Dictionary::from_bytes(&damaged) else { continue };
        let (codebook, mut coded) = (dictionary.codebook_for(0).unwrap(), Vec::new());
        if codebook.encode(text.as_bytes(), &mut coded) {
            assert_eq!(codebook.decode_to_vec(&coded), text.as_bytes());
        }
    }
}

#[test]
fn links_from_before_the_first_training_are_coded_too() {
    let (mut table, mut rng) = (Table::new(TABLE_BYTES, SECRET), Rng::with_seed(1));
    fill(&mut table, 1, |id| Link { bare: true, ..link(id, site_url(0, &mut rng)) });
    let (links, mut plain_page) = (all_links(&table), PageCopy::new());
    table.copy_page(LinkId(1), Direction::Newer, &mut plain_page);
    assert!(train_if_due(&mut table));
    while table.maintain() {}
    assert!(table.usage().fraction < 0.5 && table.training_sample().is_none());
    assert_eq!(all_links(&table), links);
    assert_eq!(plain_page.entries().next().unwrap().to_link(), links[0]);
    assert!(links.iter().all(|link| table.find_bare(link).is_some()));
}

#[test]
fn a_dictionary_follows_the_links_as_they_change() {
    let mut table = Table::new(TABLE_BYTES, SECRET);
    let first_end = learn_site(&mut table, 1, 1);
    while table.maintain() {}
    let second_end = learn_site(&mut table, 2, first_end + 1);
    let url = |site| site_url(site, &mut Rng::with_seed(99));
    write(&mut table, &link(second_end + 1, url(2))).unwrap();
    assert!(stored_bytes(&table, second_end + 1) * 2 < stored_bytes(&table, second_end));

    // Both places for codebooks are taken, and each link still loads at its size.
    let mut rng = Rng::with_seed(3);
    let next_id = fill(&mut table, second_end + 2, |id| link(id, site_url(3, &mut rng)));
    assert!(table.training_sample().is_none());
    let loaded = restarted(&table, TABLE_BYTES, &all_links(&table));
    assert!((1..next_id).all(|id| stored_bytes(&loaded, id) == stored_bytes(&table, id)));

    (1..=second_end).for_each(|id| assert!(table.remove(LinkId(id))));
    let links = all_links(&table);
    assert!(train_if_due(&mut table));
    assert_eq!(all_links(&table), links);
    write(&mut table, &link(next_id, url(3))).unwrap();
    assert!(stored_bytes(&table, next_id) * 2 < stored_bytes(&table, next_id - 1));
}

#[test]
fn a_dictionary_that_still_suits_is_kept() {
    let (mut table, mut rng) = (Table::new(TABLE_BYTES, SECRET), Rng::with_seed(7));
    let mut id = learn_site(&mut table, 1, 1);
    while table.training_sample().is_none() {
        id += 1;
        write(&mut table, &link(id, site_url(1, &mut rng))).unwrap();
    }
    let before = table.dictionary_bytes();
    assert!(!train_if_due(&mut table));
    assert!(table.training_sample().is_none() && table.dictionary_bytes() == before);
}

#[test]
fn a_link_reserved_before_a_new_codebook_keeps_its_size() {
    let mut table = Table::new(MIB, SECRET);
    table.install(Dictionary::from_bytes(SAVED).unwrap());
    let reserved = link(1, "abcd".repeat(100));
    table.reserve(&mut Reservation::default(), &reserved, false, 1.0).unwrap();
    assert!(table.install(Dictionary::from_bytes(b"\x01\0\0\0\0\0\0").unwrap()));
    table.put(&reserved).unwrap();
    table.put(&link(2, "abcd".repeat(100))).unwrap();
    assert_eq!((stored_bytes(&table, 1), stored_bytes(&table, 2)), (13 + 150, 13 + 400));
}

#[test]
fn loading_never_retrains_and_restarts_do_not_prevent_it() {
    let (mut table, mut rng) = (Table::new(MIB, SECRET), Rng::with_seed(1));
    table.install(Dictionary::from_bytes(SAVED).unwrap());
    let mut trainings_due = 0;
    for id in 1..=200 {
        write(&mut table, &link(id, noise(&mut rng, 200))).unwrap();
        trainings_due += usize::from(table.training_sample().is_some());
        if id % 20 == 0 {
            table = restarted(&table, MIB, &all_links(&table));
            assert!(table.training_sample().is_none());
        }
    }
    assert!(trainings_due > 0);
}
