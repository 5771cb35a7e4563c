//! Files that are deleted, cut or replaced under an open store.

use std::fs;

use linklet::link::Link;
use linklet::store::{self, Store, WriteError};
use tempfile::TempDir;

use crate::support::files;
use crate::support::store::{create, link, links_of, open};

/// With a snapshot and two segments.
fn busy_store(code: &str) -> (TempDir, Store, Vec<Link>) {
    let directory = tempfile::tempdir().unwrap();
    let store = open(directory.path());
    create(&store, link(code));
    store.checkpoint().unwrap();
    create(&store, link("second"));
    drop(store);
    let store = open(directory.path());
    create(&store, link("third"));
    let links = links_of(&store);
    (directory, store, links)
}

fn assert_refuses_and_rescues(store: &Store, links: &[Link]) {
    assert_eq!(store.create(link("late"), 1.0).err(), Some(WriteError::Unavailable));
    assert_eq!(store.delete(vec![links[0].id]), Err(WriteError::Unavailable));
    assert_eq!(store.checkpoint(), Err(WriteError::Unavailable));
    assert!(store.compact().is_err() && store.status().is_lost);

    let elsewhere = tempfile::tempdir().unwrap();
    let [file, data] = ["backup", "data"].map(|name| elsewhere.path().join(name));
    store::receive_backup(&file, |output| store.save_memory(Box::new(output))).unwrap();
    store::restore(&file, &data, false).unwrap();
    assert_eq!(links_of(&open(&data)), links);
    assert!(store.close().unwrap_err().to_string().contains("`linklet backup FILE`"));
}

#[test]
fn no_write_is_acknowledged_once_any_one_file_is_deleted_or_cut() {
    for name in ["head", "snapshot", "journal-0000000002", "journal-0000000003"] {
        for is_deleted in [true, false] {
            let (directory, store, links) = busy_store("first");
            let path = directory.path().join(name);
            let file = fs::File::options().write(true).open(&path).unwrap();
            let length = file.metadata().unwrap().len();
            if is_deleted { fs::remove_file(path) } else { file.set_len(length - 1) }.unwrap();
            assert_refuses_and_rescues(&store, &links);
        }
    }
}

#[test]
fn another_store_that_is_copied_over_the_files_is_left_as_it_is() {
    let (directory, store, links) = busy_store("first");
    let other = files::read(busy_store("other").0.path());
    for (name, bytes) in &other {
        fs::write(directory.path().join(name), bytes).unwrap();
    }
    assert_refuses_and_rescues(&store, &links);
    assert!(files::read(directory.path()) == other);
}

#[test]
fn an_idle_store_notices_the_loss_and_its_end() {
    let (directory, store, links) = busy_store("first");
    let [here, away] = ["snapshot", "away"].map(|name| directory.path().join(name));
    assert!(!store.is_lost());
    fs::rename(&here, &away).unwrap();
    assert!(store.is_lost() && !store.status().writable);
    fs::rename(&away, &here).unwrap();
    store.tick(Default::default());
    let late = create(&store, link("late"));
    drop(store);
    assert_eq!(links_of(&open(directory.path())), [links, vec![late]].concat());
}

#[test]
fn a_backup_that_breaks_off_leaves_no_file() {
    let (directory, _store, _) = busy_store("first");
    let folder = tempfile::tempdir().unwrap();
    let [whole, cut] = [directory.path(), folder.path()].map(|path| path.join("backup"));
    store::backup(directory.path(), &whole).unwrap();
    let bytes = fs::read(whole).unwrap();
    let fill =
        |mut file: store::disk::RealFile| std::io::Write::write_all(&mut file.0, &bytes[..99]);
    assert!(store::receive_backup(&cut, fill).unwrap_err().to_string().contains("broke off"));
    assert!(files::read(folder.path()).is_empty());
}
