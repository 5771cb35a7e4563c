//! The stored format: what was released still opens, and damage is never silent.

mod damage;
mod full;
mod history;
mod marking;
mod notes;
mod packed;
mod sample;
mod served;
mod teams;
mod tools;

use std::path::{Path, PathBuf};

use linklet::link::LinkId;
use linklet::store::disk::frame::{FileHeader, Frame, checksum};
use linklet::store::disk::record::{self, Record};
use linklet::store::disk::{Directory, Reader};
use linklet::store::{self, Store, fuzz};

use crate::support::store::{TABLE_BYTES, create, link, links_of, open, time};
use crate::support::{Site, files};

/// Written by the first release. It must never be changed or made again.
fn released() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1")
}

fn serve_copy_of(fixture: &Path, site: &mut Site) {
    let data = site.folder.path().join("data");
    std::fs::rename(&data, site.folder.path().join("empty")).unwrap();
    std::fs::rename(files::write(&files::read(fixture)).keep(), data).unwrap();
    site.restart();
}

fn assert_holds_the_sample(directory: &Path) {
    let (store, saved) = sample::open_with_section(directory).unwrap();
    assert_eq!(links_of(&store), sample::links());
    assert_eq!(*saved.0.lock().unwrap(), b"quotas");
    let registry = store.registry().clone();
    let keys = registry.keys().map(|key| (&*key.name, key.hash[0], key.role.name(), key.revoked));
    assert!(keys.eq([("admin", 1, "admin", false), ("leaked", 2, "member", true)]));
    assert!(registry.keys().all(|key| &*key.tier == "standard" && key.created_at == time()));
    assert!(registry.blocks().iter().eq(["spam.example"]));
    assert!(registry.notes(1).eq([(1, &b"report"[..])]));
    assert!(create(&store, link("new")).id > LinkId(3), "a deleted link's id is not used again");
}

#[test]
fn a_data_directory_of_format_1_opens_whole() {
    let copy = files::write(&files::read(&released().join("data")));
    let stopped = Store::open_stopped(copy.path(), TABLE_BYTES).unwrap();
    assert!(stopped.table().dictionary().to_bytes().is_some());
    drop(stopped);
    assert_holds_the_sample(copy.path());
}

#[test]
fn a_backup_of_format_1_restores_whole() {
    let directory = tempfile::tempdir().unwrap();
    store::restore(&released().join("backup"), directory.path(), false).unwrap();
    assert_holds_the_sample(directory.path());
}

#[test]
fn format_1_has_every_kind_of_record_and_each_is_still_written_the_same_way() {
    let directory = Directory::open(&released().join("data")).unwrap();
    let mut reader = Reader::of_store(&directory).unwrap().unwrap();
    let (store, mut kinds, mut encoded) = (reader.store(), Vec::new(), Vec::new());
    while let Some((record, bytes)) = reader.next_record().unwrap() {
        record.encode(&store, &mut encoded);
        assert_eq!(encoded, bytes);
        kinds.push(bytes[0]);
    }
    kinds.sort_unstable();
    kinds.dedup();
    // The reader takes the snapshot's `End`, kind 10, itself.
    assert_eq!(kinds, [1, 2, 3, 4, 5, 6, 7, 8, 9, 128]);
}

#[test]
fn a_store_written_today_holds_the_same() {
    let directory = tempfile::tempdir().unwrap();
    sample::write(directory.path());
    assert_holds_the_sample(directory.path());
}

#[test]
fn a_newer_version_of_any_file_is_refused_untouched_even_by_repair() {
    let sound = files::read(&released().join("data"));
    for name in sound.keys() {
        let mut newer = sound.clone();
        let header = newer.get_mut(name).unwrap();
        header[8] = 3;
        let sum = checksum(0, &header[..60]);
        header[60..64].copy_from_slice(&sum.to_le_bytes());
        let directory = files::write(&newer);
        let opened = sample::open_with_section(directory.path()).err().unwrap().to_string();
        let repaired = store::repair(directory.path()).unwrap_err().to_string();
        for refusal in [opened, repaired] {
            assert!(refusal.contains(&format!("{name} was written by a newer")), "{refusal}");
        }
        assert_eq!(files::read(directory.path()), newer);
    }
}

/// A store with one link, whose record has been changed.
fn store_with_record(change: impl Fn(&mut Vec<u8>)) -> tempfile::TempDir {
    let directory = tempfile::tempdir().unwrap();
    open(directory.path()).close().unwrap();
    let mut files = files::read(directory.path());
    let segment = files.get_mut("journal-0000000001").unwrap();
    let header = FileHeader::decode(segment).unwrap();
    let mut bytes = Vec::new();
    Record::Link(std::borrow::Cow::Owned(sample::bare_link())).encode(&header.store, &mut bytes);
    bytes.truncate(bytes.len() - 4);
    change(&mut bytes);
    bytes[1] = bytes.len() as u8 - 4;
    let salt = u32::from_le_bytes(*header.store.first_chunk().unwrap());
    bytes.extend(checksum(salt, &bytes).to_le_bytes());
    assert!(record::is_intact(&bytes, &header.store));
    let mut frame = Frame::default();
    frame.extend(&bytes);
    segment.extend(frame.finish(2, header.salt));
    files::write(&files)
}

#[test]
fn a_later_versions_optional_additions_are_skipped_and_its_essential_ones_refused() {
    let links = |change: &dyn Fn(&mut Vec<u8>)| {
        let directory = store_with_record(change);
        let store = Store::open_stopped(directory.path(), TABLE_BYTES);
        store.map(|store| links_of(&store)).map_err(|error| error.to_string().contains("newer"))
    };
    assert_eq!(links(&|record| record.extend([101, 2, b'h', b'i'])), Ok(vec![sample::bare_link()]));
    assert_eq!(links(&|record| record[0] = 200), Ok(Vec::new()));
    assert_eq!(links(&|record| record.extend([100, 2, b'h', b'i'])), Err(true));
    assert_eq!(links(&|record| record[5] |= 0x10), Err(true));
    assert_eq!(links(&|record| record[0] = 100), Err(true));
}

#[test]
fn a_section_of_many_pieces_comes_back_whole_and_one_that_nobody_wants_is_skipped() {
    let directory = tempfile::tempdir().unwrap();
    let (store, saved) = sample::open_with_section(directory.path()).unwrap();
    let bytes: Vec<u8> = (0..200_000_u32).map(|number| (number % 251) as u8).collect();
    saved.0.lock().unwrap().clone_from(&bytes);
    create(&store, link("kept"));
    store.close().unwrap();
    assert!(*sample::open_with_section(directory.path()).unwrap().1.0.lock().unwrap() == bytes);
    assert_eq!(links_of(&open(directory.path())).len(), 1);
}

#[test]
fn mangled_files_and_records_never_make_a_reader_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    for bytes in files::read(&released().join("data")).values() {
        // The whole file, its frames, and its first records.
        for start in [0, 64, 84, 104] {
            for _ in 0..25 {
                let mut bytes = bytes[start.min(bytes.len() - 1)..].to_vec();
                let at = random.usize(..bytes.len());
                bytes[at] = random.u8(..);
                fuzz::read_frames_and_records(&bytes);
            }
        }
    }
}

#[test]
fn an_alerts_rule_keeps_its_stored_number() {
    let name = |number| postcard::from_bytes::<linklet::abuse::Rule>(&[number]).unwrap().name();
    let names = "look_alikes same_word same_subdomain same_path many_hosts many_links new_domain \
                 many_domains flood";
    assert_eq!([0, 1, 2, 3, 4, 5, 6, 7, 8].map(name).join(" "), names);
}
