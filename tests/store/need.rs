//! How large a table the stored links need: by the measure, after deletions, and after a repair.

use std::path::Path;

use linklet::link::{Code, Destination, Link, LinkId};
use linklet::store::{Imported, OpenError, Options, Store, repair, table_bytes_needed};

use crate::support::files;
use crate::support::store::{links_of, options, time};

const TABLE_BYTES: usize = 2 << 20;

/// Imports links to a site of that number until there are `count`, or it is full. Gives their ids.
fn import_site(store: &Store, site: u64, count: usize) -> Vec<LinkId> {
    let mut random = fastrand::Rng::with_seed(site);
    let words: Vec<String> =
        (0..600).map(|_| (0..8).map(|_| random.alphanumeric()).collect()).collect();
    let mut link = || {
        let path = Vec::from_iter((0..10).map(|_| &*words[random.usize(..words.len())]));
        let url = Destination::from_stored(format!("https://{site}.example/{}", path.join("/")));
        Link::new(Code::generate(random.u64(..)), url.unwrap(), time())
    };
    let first = store.table().highest_id().0 + 1;
    for _ in 0..count / 100 {
        if store.import((0..100).map(|_| link()).collect()).unwrap().contains(&Imported::Full) {
            // The writer recodes a few links after each batch, and finishes once it is idle.
            if !store.table().maintain() {
                break;
            }
            while store.table().maintain() {}
        }
    }
    (first..=store.table().highest_id().0).map(LinkId).collect()
}

fn open_in(path: &Path, table_bytes: usize) -> Store {
    Store::open(path, Options { table_bytes, ..options() }, Vec::new()).unwrap()
}

#[test]
fn after_deleting_and_less_memory_as_many_links_fit_as_in_a_new_store() {
    let [used, new] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let store = open_in(used.path(), 4 << 20);
    let ids = [import_site(&store, 1, 8000), import_site(&store, 2, 6000)].concat();
    assert_eq!(store.table().dictionary().fingerprints().count(), 2);
    ids[1..].chunks(1000).for_each(|ids| _ = store.delete(ids.to_vec()).unwrap());
    let survivor = links_of(&store);
    store.close().unwrap();

    let stores = [&used, &new].map(|directory| open_in(directory.path(), 768 << 10));
    assert_eq!(stores[0].table().coding_bytes(), 0);
    assert_eq!(links_of(&stores[0]), survivor);
    let [refilled, filled] = stores.each_ref().map(|store| import_site(store, 3, 100_000).len());
    assert!(refilled >= filled * 99 / 100, "{refilled} of {filled}");
    // With no snapshot, the files still begin with the old codebooks.
    let links = links_of(&stores[0]);
    drop(stores);
    assert!(links_of(&open_in(used.path(), 768 << 10)) == links);
}

#[test]
fn a_full_store_whose_dictionary_is_lost_starts_in_the_same_memory() {
    let directory = tempfile::tempdir().unwrap();
    let store = open_in(directory.path(), TABLE_BYTES);
    for (site, count) in [(1, 12_000), (2, 100_000)] {
        import_site(&store, site, count);
    }
    let links = links_of(&store);
    let dictionary = store.table().dictionary();
    store.close().unwrap();
    let sound = files::read(directory.path());
    let copies = [200, sound["snapshot"].len() - 200];
    for lost in [1, 2] {
        let mut bytes = sound["snapshot"].clone();
        copies[..lost].iter().for_each(|at| bytes[*at] ^= 1);
        let directory = files::write(&files::replacing(&sound, "snapshot", Some(bytes)));
        assert_eq!(repair(directory.path()).unwrap().found.contents.links, links.len() as u64);
        for _ in 0..lost {
            let store = open_in(directory.path(), TABLE_BYTES);
            assert!(links_of(&store) == links);
            assert!(lost == 2 || store.table().dictionary() == dictionary);
        }
    }
}

#[test]
fn the_measure_accepts_a_full_table_and_names_a_size_close_to_the_least() {
    let directory = tempfile::tempdir().unwrap();
    let (path, mut random) = (directory.path(), fastrand::Rng::with_seed(1));
    let store =
        Store::open(path, Options { table_bytes: TABLE_BYTES, ..options() }, Vec::new()).unwrap();
    let mut numbers = 0..;
    let mut fill = || loop {
        let links = numbers.by_ref().take(200).map(|number| {
            let tail: String = (0..random.usize(..300)).map(|_| random.lowercase()).collect();
            let url = Destination::from_stored(format!("https://example.com/shop/{tail}"));
            Link::new(Code::generate(number), url.unwrap(), time())
        });
        if store.import(links.collect()).unwrap().contains(&Imported::Full) {
            break;
        }
    };
    fill();
    store.delete((1..3000).step_by(3).map(LinkId).collect()).unwrap();
    fill();
    let needed = |table_bytes| table_bytes_needed(path, table_bytes, &|| ()).unwrap();
    assert_eq!(needed(TABLE_BYTES), TABLE_BYTES, "from the journal, beside the open store");
    store.close().unwrap();
    assert_eq!(needed(TABLE_BYTES), TABLE_BYTES, "from the snapshot");

    let least = needed(TABLE_BYTES / 2 + 1000);
    assert!(Store::open_stopped(path, least).is_ok());
    let less = Store::open_stopped(path, least - 256 * 1024);
    assert!(matches!(less, Err(OpenError::TooSmall { .. })), "{least}");
}
