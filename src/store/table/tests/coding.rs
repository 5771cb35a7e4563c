//! Training, retraining and the saved dictionary.

use super::*;

const TABLE_BYTES: usize = 2 * MIB;

/// Version 1, with one codebook from id 0 that has the tokens `ab`, `abcd` and `cde`.
const SAVED: &[u8] = b"\x01\0\0\0\0\x03\0\x02ab\x04abcd\x03cde";

/// Version 2, with the openings `h://` and `h://a/`, and these tokens and lengths of code: `a` 8,
/// `ab` 9, `b` 12, `bcdef` 10, `c` 22, `é` 9 and the mark after a tag 8.
pub const WEIGHTED: &[u8] = b"\x02\0\0\0\0\x02\x02\x04h://\x06h://a/\x07\0\
    \x08\x01a\x09\x11b\x0c\x01b\x0a\x14cdef\x16\x01c\x09\x02\xc3\xa9\x08\x01\xff";

fn stored_bytes(table: &Table, id: u32) -> usize {
    table.get(LinkId(id)).unwrap().record_bytes()
}

/// Writes a site's links until the dictionary changes, and gives the last id.
pub fn learn_site(table: &mut Table, site: u64, first_id: u32) -> u32 {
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
    assert_eq!(table.dictionary().to_bytes().unwrap(), SAVED);
    // Each takes the longest token first, and stays plain unless coding is shorter.
    let cases = [("abcdabcd", 3), ("abcde", 3), ("ababcabcd", 6), ("xyz", 3), ("ab", 2), ("~", 1)];
    for (id, (url, bytes)) in (1..).zip(cases) {
        table.put(&link(id, url)).unwrap();
        assert_eq!(stored_bytes(&table, id), 13 + bytes, "{url}");
        assert_eq!(table.get(LinkId(id)).unwrap().to_link(), link(id, url));
    }
}

#[test]
fn a_weighted_dictionary_keeps_its_meaning_and_a_text_its_bytes() {
    let dictionary = Dictionary::from_bytes(WEIGHTED).unwrap();
    assert_eq!(dictionary.to_bytes().unwrap(), WEIGHTED);
    let codebook = dictionary.codebook_for(0).unwrap();
    assert_eq!(codebook.fingerprint().get(), 0x8c0f175c);
    let cases: [(&str, Option<&[u8]>); 6] = [
        ("h://a/", Some(&[2])),
        ("h://ab", Some(&[1, 2, 0])),
        ("h://ééb", Some(&[1, 2, 5, 18, 0])),
        // `a` and `bcdef`, although `ab` is longer than `a`.
        ("abcdef", Some(&[0, 0, 3, 0])),
        ("h://x", None),
        ("cc", None),
    ];
    for (text, expected) in cases {
        let mut coded = Vec::new();
        let is_coded = codebook.encode(text.as_bytes(), &mut coded);
        assert_eq!((is_coded, &coded[..]), (expected.is_some(), expected.unwrap_or(&[])), "{text}");
        assert!(!is_coded || codebook.decode_to_vec(&coded).unwrap() == text.as_bytes());
    }
}

#[test]
fn codebooks_of_both_kinds_are_saved_together() {
    let mut table = Table::new(MIB, SECRET);
    table.install(Dictionary::from_bytes(SAVED).unwrap());
    table.put(&link(1, "abcdabcd")).unwrap();
    table.install(Dictionary::from_bytes(WEIGHTED).unwrap());
    table.put(&link(2, "h://a/")).unwrap();
    let loaded = restarted(&table, MIB, &all_links(&table));
    assert!(loaded.dictionary() == table.dictionary());
    assert_eq!([1, 2].map(|id| stored_bytes(&loaded, id)), [13 + 3, 13 + 1]);
}

#[test]
fn a_damaged_dictionary_is_refused_or_still_codes_correctly() {
    for saved in [SAVED, WEIGHTED] {
        assert!((0..saved.len()).all(|len| Dictionary::from_bytes(&saved[..len]).is_none()));
        assert!(Dictionary::from_bytes(&[&[3], &saved[1..]].concat()).is_none());
        assert!(Dictionary::from_bytes(&[saved, &saved[1..]].concat()).is_none());
        let text = format!("h://{}", "abcdefab".repeat(9));
        for (index, bit) in (0..saved.len()).flat_map(|index| (0..8).map(move |bit| (index, bit))) {
            let mut damaged = saved.to_vec();
            damaged[index] ^= 1 << bit;
            let Some(dictionary) = Dictionary::from_bytes(&damaged) else { continue };
            assert!(
                Dictionary::from_bytes(&dictionary.to_bytes().unwrap()) == Some(dictionary.clone())
            );
            let (codebook, mut coded) = (dictionary.codebook_for(0).unwrap(), Vec::new());
            if codebook.encode(text.as_bytes(), &mut coded) {
                assert_eq!(codebook.decode_to_vec(&coded).unwrap(), text.as_bytes());
            }
        }
    }
}

#[test]
fn a_learned_codebook_gives_back_any_bytes() {
    let mut rng = Rng::with_seed(1);
    let words: Vec<Vec<u8>> =
        (0..200).map(|len| (0..len % 20).map(|_| rng.u8(..) & rng.u8(..)).collect()).collect();
    let mut text = || -> Vec<u8> {
        let known =
            Vec::from_iter((0..rng.usize(..9)).flat_map(|_| words[rng.usize(..200)].clone()));
        [known, vec![rng.u8(..); rng.usize(..3)]].concat()
    };
    let texts: Vec<_> = (0..1000).map(|_| text()).collect();
    let codebook = training::learn(texts.iter().map(Vec::as_slice), 40_000, 512);
    let (mut shortened, mut buffer) = (0, [0; 256]);
    for text in (0..1000).map(|_| text()) {
        let mut coded = vec![7];
        if codebook.encode(&text, &mut coded) {
            assert!(coded.len() <= text.len() && codebook.decodes_to(&coded[1..], &text));
            assert!(!codebook.decodes_to(&coded[1..], &text[..text.len() - 1]));
            assert_eq!(codebook.decode(&coded[1..], &mut buffer), Some(&text[..]));
            shortened += 1;
        } else {
            assert_eq!(coded, [7]);
        }
    }
    assert!(shortened > 700, "{shortened}");
}

#[test]
fn titles_in_any_script_are_coded_and_a_common_tag_takes_a_byte() {
    let (mut table, mut rng) = (Table::new(TABLE_BYTES, SECRET), Rng::with_seed(1));
    let words = ["новости", "погода", "東京の天気", "ข่าววันนี้", "مرحبا"];
    let mut labelled = |id: u32| {
        let title = Vec::from_iter((0..id % 2 * 6).map(|_| words[rng.usize(..5)])).join(" ");
        let tags = Tags::parse([format!("the spring campaign of 20{}", id % 20)]).unwrap();
        Link { title: Title::from_stored(&title), tags, ..link(id, "u") }
    };
    let is_learned =
        |&id: &u32| write(&mut table, &labelled(id)).is_ok() && train_if_due(&mut table);
    let last_id = (1..).find(is_learned).unwrap();
    let (links, plain_bytes) = (all_links(&table), stored_bytes(&table, 1));
    while table.maintain() {}
    assert!(all_links(&table) == links && links.len() == last_id as usize);
    assert!(stored_bytes(&table, 1) * 3 < plain_bytes);
    // The extras, the labels' length, their opening and the destination.
    assert_eq!(stored_bytes(&table, 2), 13 + 4);
}

#[test]
fn plain_labels_take_no_more_than_in_the_first_release() {
    let mut table = Table::new(MIB, SECRET);
    let counted = |bytes: usize| bytes + 1 + bytes.max(1).ilog2() as usize / 7;
    for title in [0, 1, 126, 127, 128, 2000] {
        for tags in [&[][..], &[0], &[1], &[126], &[127, 0], &[256; 16]] {
            let mut link = Link { title: Title::from_stored(&"t".repeat(title)), ..link(1, "u") };
            tags.iter().for_each(|&bytes| link.tags.push_stored(&"g".repeat(bytes)));
            table.put(&link).unwrap();
            assert_eq!(table.get(link.id).unwrap().to_link(), link);
            let parts = [title, tags.iter().copied().map(counted).sum()];
            let labels: usize = parts.into_iter().filter(|&bytes| bytes > 0).map(counted).sum();
            assert!(stored_bytes(&table, 1) <= 14 + usize::from(labels > 0) + labels);
        }
    }
}

#[test]
fn links_that_nothing_shortens_pay_for_no_codebook() {
    let (mut table, mut rng) = (Table::new(MIB, SECRET), Rng::with_seed(1));
    let capacity_bytes = table.usage().capacity_bytes;
    for id in 1.. {
        let title: String = (0..100).map(|_| rng.char('\0'..='\u{7f}')).collect();
        write(&mut table, &Link { title: Title::from_stored(&title), ..link(id, "u") }).unwrap();
        if table.is_training_due() {
            break;
        }
    }
    let sample = table.training_sample().unwrap();
    assert!(table.coding_bytes() > capacity_bytes / 4, "the training borrows room");
    assert_eq!(table.usage().capacity_bytes, capacity_bytes, "and the table looks no fuller");
    assert!(!table.install(sample.train()) && !table.is_training_due());
    assert_eq!(table.coding_bytes(), 0);
}

#[test]
fn a_saved_dictionary_is_restored_whole_even_if_that_changes_a_links_codebook() {
    let mut table = Table::new(MIB, SECRET);
    table.install(Dictionary::from_bytes(SAVED).unwrap());
    table.put(&link(1, "abcdabcd")).unwrap();
    let first = table.dictionary();
    table.install(Dictionary::from_bytes(WEIGHTED).unwrap());

    // The first codebook's link has yet to come, as during a compaction.
    let mut loaded = Table::new(MIB, SECRET);
    loaded.restore(first);
    loaded.restore(table.dictionary());
    assert!(loaded.dictionary() == table.dictionary());
    loaded.put(&link(1, "abcdabcd")).unwrap();
    loaded.restore(Dictionary::from_bytes(WEIGHTED).unwrap());
    assert_eq!(all_links(&loaded), all_links(&table));
    assert_eq!(loaded.dictionary().to_bytes().unwrap(), WEIGHTED);
}

#[test]
fn links_from_before_the_first_training_are_coded_too() {
    let (mut table, mut rng) = (Table::new(TABLE_BYTES, SECRET), Rng::with_seed(1));
    fill(&mut table, 1, |id| Link { bare: true, ..link(id, site_url(0, &mut rng)) });
    let (links, mut plain_page) = (all_links(&table), PageCopy::new());
    table.copy_page(LinkId(1), Direction::Newer, &mut plain_page);
    assert!(train_if_due(&mut table));
    while table.maintain() {}
    assert!(table.usage().fraction < 0.5 && !table.is_training_due());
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

    // Each link loads at its size, and the codebooks take their room from the links'.
    let next_id = fill(&mut table, second_end + 2, |id| link(id, "u".repeat(300)));
    assert!(!table.is_training_due());
    let mut loaded = restarted(&table, TABLE_BYTES, &all_links(&table));
    assert!((1..next_id).all(|id| stored_bytes(&loaded, id) == stored_bytes(&table, id)));
    assert!(loaded.lend_to_codebooks());
    let (coding_bytes, empty) =
        (table.dictionary().memory_bytes(), Table::new(TABLE_BYTES, SECRET));
    assert_eq!(table.usage().capacity_bytes + coding_bytes, empty.usage().capacity_bytes);
}

#[test]
fn a_large_table_learns_a_large_codebook_again_only_after_a_small_one_has_done_well() {
    let mut table = Table::new(5 * MIB, SECRET);
    let mut id = learn_site(&mut table, 1, 1);
    for (site, steps) in [(1, &[false][..]), (2, &[false, true])] {
        let mut rng = Rng::with_seed(9);
        while !table.is_training_due() {
            id += 1;
            write(&mut table, &link(id, site_url(site, &mut rng))).unwrap();
        }
        let changes =
            std::iter::from_fn(|| table.is_training_due().then(|| train_if_due(&mut table)));
        assert_eq!(Vec::from_iter(changes.take(3)), steps);
    }
}

#[test]
fn a_dictionary_that_still_suits_is_kept() {
    let (mut table, mut rng) = (Table::new(TABLE_BYTES, SECRET), Rng::with_seed(7));
    let mut id = learn_site(&mut table, 1, 1);
    while !table.is_training_due() {
        id += 1;
        write(&mut table, &link(id, site_url(1, &mut rng))).unwrap();
    }
    let before = table.dictionary().to_bytes();
    assert!(!train_if_due(&mut table));
    assert!(!table.is_training_due() && table.dictionary().to_bytes() == before);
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
    for id in 1..=300 {
        write(&mut table, &link(id, noise(&mut rng, 200))).unwrap();
        trainings_due += usize::from(table.is_training_due());
        if id % 20 == 0 {
            table = restarted(&table, MIB, &all_links(&table));
            assert!(!table.is_training_due());
        }
    }
    assert!(trainings_due > 0);
}
