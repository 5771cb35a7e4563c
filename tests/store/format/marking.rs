//! A store says format 2 before it holds what a reader of format 1 can't take, and not earlier.

use std::fs;
use std::num::NonZeroU32;
use std::path::Path;

use linklet::link::{Code, Destination, DomainId, Link, Title};
use linklet::store::disk::frame::{FileHeader, Format};
use linklet::store::{self, KeyDomains, NewKey, Role, Store};

use super::released;
use crate::support::files;
use crate::support::store::{create, link, links_of, new_key, open};

/// It breaks every rule for input that the first release applied again when it loaded a link.
fn unruly_link() -> Link {
    let mut link = Link {
        code: Code::from_stored("api/a b..").unwrap(),
        title: Title::from_stored(&"é".repeat(501)),
        ..link("unruly")
    };
    for tag in [" padded ", "", &"t".repeat(20_000)].into_iter().chain(["again"; 16]) {
        link.tags.push_stored(tag);
    }
    link
}

fn format_of(file: &Path) -> Format {
    FileHeader::decode(&fs::read(file).unwrap()).unwrap().format
}

fn formats_in(directory: &Path) -> Vec<Format> {
    files::read(directory).keys().map(|name| format_of(&directory.join(name))).collect()
}

fn marked_store() -> (tempfile::TempDir, Store, Link) {
    let directory = tempfile::tempdir().unwrap();
    let store = open(directory.path());
    let link = create(&store, unruly_link());
    (directory, store, link)
}

#[test]
fn a_released_store_stays_at_format_1_through_ordinary_work() {
    let directory = files::write(&files::read(&released().join("data")));
    let store = open(directory.path());
    create(&store, Link { title: Title::parse(&"é".repeat(500)).unwrap(), ..link("new") });
    store.close().unwrap();
    assert_eq!(formats_in(directory.path()), [Format::V1; 3]);
}

#[test]
fn the_head_and_the_segment_say_format_2_by_the_time_that_the_write_is_acknowledged() {
    let (directory, _store, _) = marked_store();
    assert_eq!(formats_in(directory.path()), [Format::V2; 2]);
}

#[test]
fn an_imported_link_needs_format_2_only_if_the_first_release_would_serve_it_wrongly() {
    for (code, url, format) in [
        ("q&a", "https://example.com/@me", Format::V1),
        ("c++", "https://example.com/", Format::V2),
        ("board", "https://guest@example.com/", Format::V2),
    ] {
        let directory = tempfile::tempdir().unwrap();
        let code = Code::parse_imported(code).unwrap();
        let destination = Destination::from_stored(url.into()).unwrap();
        create(&open(directory.path()), Link { code, destination, ..link("imported") });
        assert_eq!(formats_in(directory.path()), [format; 2], "{url}");
    }
}

#[test]
fn only_the_roles_that_the_first_release_lacks_need_format_2() {
    let formats = [Format::V2, Format::V1, Format::V2, Format::V1];
    for (role, format) in Role::ALL.into_iter().zip(formats) {
        let directory = tempfile::tempdir().unwrap();
        let key = open(directory.path()).create_key(NewKey { role, ..new_key("k") }).unwrap();
        assert_eq!(formats_in(directory.path()), [format; 2], "{role:?}");
        assert_eq!(open(directory.path()).registry().key(key.id).unwrap().role, role);
    }
}

#[test]
fn a_key_that_is_held_to_domains_needs_format_2() {
    let directory = tempfile::tempdir().unwrap();
    let domains = KeyDomains::only(vec![Some(DomainId(NonZeroU32::MAX)), None]);
    let key = open(directory.path()).create_key(NewKey { domains, ..new_key("k") }).unwrap();
    assert_eq!(formats_in(directory.path()), [Format::V2; 2]);
    assert_eq!(open(directory.path()).registry().key(key.id), Some(&key));
}

#[test]
fn people_need_format_2_and_come_back_from_the_journal_a_snapshot_and_a_backup() {
    let directory = tempfile::tempdir().unwrap();
    let store = open(directory.path());
    let [ada, _] = ["Ada", "bob"].map(|name| store.enrol(name.into()).unwrap());
    assert_eq!(formats_in(directory.path()), [Format::V2; 2]);
    create(&store, Link { owner: Some(ada), ..link("hers") });
    let dropped = store.drop_people_without_links().unwrap();
    drop(store);
    let assert_holds_ada = |path: &Path| {
        let store = open(path);
        let people = store.registry().people().clone();
        assert_eq!([people.named("ada"), people.named("bob")], [Some(ada), None]);
        assert!(store.enrol("cy".into()).unwrap() > dropped[0], "an id is not given out again");
        store.close().unwrap();
    };
    for _ in ["journal", "snapshot"] {
        assert_holds_ada(directory.path());
    }
    let (elsewhere, restored) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let backup = elsewhere.path().join("backup");
    store::backup(directory.path(), &backup).unwrap();
    store::restore(&backup, restored.path(), false).unwrap();
    assert_holds_ada(restored.path());
}

#[test]
fn stored_texts_come_back_as_they_were_from_the_journal_and_from_a_snapshot() {
    let (directory, store, link) = marked_store();
    assert_eq!(link.tags, unruly_link().tags);
    drop(store);
    for _ in ["journal", "snapshot"] {
        let store = open(directory.path());
        assert_eq!(links_of(&store), std::slice::from_ref(&link));
        store.close().unwrap();
    }
    assert_eq!(formats_in(directory.path()), [Format::V2; 3]);
}

/// The fixture must never be changed or made again.
#[test]
fn a_data_directory_of_format_2_opens_whole() {
    let directory = files::write(&files::read(&released().with_file_name("format-2/data")));
    assert_eq!(formats_in(directory.path()), [Format::V2; 3]);
    let store = open(directory.path());
    let links = links_of(&store);
    let owner = links[1].owner.unwrap();
    assert!(store.registry().retired_keys().eq([(owner, "retired")]));
    let fields = links.iter().map(|link| {
        let life = link.unused_expires_at.map(|end| end.unix() - link.created_at.unix());
        (link.destination.as_str(), link.keyless, life)
    });
    let month = Some(30 * 86_400);
    assert!(fields.eq([
        ("https://example.com/snapshot", true, month),
        ("https://example.com/owned", false, None),
        ("https://example.com/journal", true, month)
    ]));
}

#[test]
fn a_backup_a_restore_and_a_repair_keep_the_mark() {
    let (directory, _store, link) = marked_store();
    let elsewhere = tempfile::tempdir().unwrap();
    let (backup, restored) = (elsewhere.path().join("backup"), elsewhere.path().join("data"));
    store::backup(directory.path(), &backup).unwrap();
    assert_eq!(format_of(&backup), Format::V2);
    store::restore(&backup, &restored, false).unwrap();
    assert_eq!(formats_in(&restored), [Format::V2; 3]);
    fs::remove_file(restored.join("head")).unwrap();
    assert!(store::repair(&restored).unwrap().kept.is_some());
    assert_eq!(formats_in(&restored), [Format::V2; 3]);
    assert_eq!(links_of(&open(&restored)), [link]);
}
