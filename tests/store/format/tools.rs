//! Backup, restore, verify and repair.

use std::fs;
use std::io::Write;
use std::os::unix::fs::{MetadataExt, chown};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use linklet::link::Link;
use linklet::store::{OpenError, ToolError, backup, repair, restore, verify};

use crate::support::files;
use crate::support::store::{KEY_ONE, create, link, links_of, new_key, open};

fn store_of(directory: &Path, count: usize) -> Vec<Link> {
    let store = open(directory);
    store.import((0..count).map(|number| link(&format!("code{number:03}"))).collect()).unwrap();
    store.close().unwrap();
    links_of(&store)
}

#[test]
fn a_backup_amid_writes_and_snapshots_has_all_that_was_acknowledged_before_it() {
    let root = tempfile::tempdir().unwrap();
    let data_dir = root.path().join("data");
    let store = open(&data_dir);
    let acknowledged = AtomicUsize::new(0);
    let mut backups = Vec::new();
    std::thread::scope(|scope| {
        let writes = scope.spawn(|| {
            for number in 0..120 {
                create(&store, link(&format!("code{number}")));
                acknowledged.fetch_add(1, SeqCst);
                if number % 5 == 0 {
                    store.checkpoint().unwrap();
                }
            }
        });
        while backups.is_empty() || (backups.len() < 50 && !writes.is_finished()) {
            let file = root.path().join(format!("{}.backup", backups.len()));
            let before = acknowledged.load(SeqCst);
            backups.push((before, backup(&data_dir, &file).unwrap()));
        }
    });
    let all = links_of(&store);
    for (before, report) in backups {
        let restored = report.file.with_extension("restored");
        restore(&report.file, &restored, false).unwrap();
        let links = links_of(&open(&restored));
        assert!(links.len() >= before && all.starts_with(&links));
        assert_eq!(report.contents.links, links.len() as u64);
    }
}

#[test]
fn nothing_is_overwritten_unasked_and_what_force_replaces_is_kept() {
    let root = tempfile::tempdir().unwrap();
    let [source, target, file] = ["source", "target", "file"].map(|name| root.path().join(name));
    let links = store_of(&source, 3);
    store_of(&target, 5);
    backup(&source, &file).unwrap();
    let replaced = files::read(&target);

    assert!(matches!(backup(&target, &file), Err(ToolError::BackupExists(_))));
    assert!(matches!(restore(&file, &target, false), Err(ToolError::StoreExists(_))));
    assert_eq!(files::read(&target), replaced);
    let report = restore(&file, &target, true).unwrap();
    assert_eq!(files::read(&report.kept.unwrap()), replaced);
    assert_eq!(links_of(&open(&target)), links);
}

#[test]
fn restore_and_repair_refuse_a_running_store() {
    let root = tempfile::tempdir().unwrap();
    let (data_dir, file) = (root.path().join("data"), root.path().join("file"));
    let _running = open(&data_dir);
    backup(&data_dir, &file).unwrap();
    for error in [restore(&file, &data_dir, true).unwrap_err(), repair(&data_dir).unwrap_err()] {
        assert!(matches!(error, ToolError::Open(OpenError::Locked(_))));
    }
}

#[test]
fn a_damaged_backup_replaces_nothing_and_can_be_repaired_as_a_snapshot() {
    let root = tempfile::tempdir().unwrap();
    let [data_dir, file, rescue] = ["data", "file", "rescue"].map(|name| root.path().join(name));
    store_of(&data_dir, 10);
    backup(&data_dir, &file).unwrap();
    assert!(verify(&file).unwrap().is_sound());
    files::spoil(&file, "example.com/code004");
    let before = files::read(&data_dir);
    assert!(matches!(restore(&file, &data_dir, true), Err(ToolError::BadBackup(_))));
    assert_eq!(files::read(&data_dir), before);
    let report = verify(&file).unwrap();
    assert_eq!((report.is_sound(), report.contents.links, report.damage.len()), (false, 9, 1));

    fs::create_dir(&rescue).unwrap();
    fs::copy(&file, rescue.join("snapshot")).unwrap();
    repair(&rescue).unwrap();
    assert_eq!(links_of(&open(&rescue)).len(), 9);
}

#[test]
fn no_damaged_byte_of_a_backups_header_loses_a_link() {
    let root = tempfile::tempdir().unwrap();
    let [data_dir, file] = ["data", "file"].map(|name| root.path().join(name));
    let links = store_of(&data_dir, 3);
    backup(&data_dir, &file).unwrap();
    for place in 0..64 {
        let mut bytes = fs::read(&file).unwrap();
        bytes[place] ^= 0x55;
        let rescue = tempfile::tempdir().unwrap();
        fs::write(rescue.path().join("snapshot"), bytes).unwrap();
        repair(rescue.path()).unwrap();
        assert_eq!(links_of(&open(rescue.path())), links, "{place}");
    }
}

/// Overwrites the first bytes of a file.
fn overwrite(file: &Path, bytes: &[u8]) {
    fs::OpenOptions::new().write(true).open(file).unwrap().write_all(bytes).unwrap();
}

#[test]
fn a_backup_without_its_header_gives_back_all_that_follows_the_damage() {
    let root = tempfile::tempdir().unwrap();
    let data_dir = root.path().join("data");
    // In one frame, and in several.
    for count in [200, 2500] {
        let _ = fs::remove_dir_all(&data_dir);
        let links = store_of(&data_dir, count);
        for (byte, length, lost_max) in [(0, 12, 0), (0, 64, 0), (0xff, 84, 0), (0, 4096, 80)] {
            let rescue = tempfile::tempdir().unwrap();
            let file = rescue.path().join("snapshot");
            backup(&data_dir, &file).unwrap();
            overwrite(&file, &vec![byte; length]);
            let refusal = restore(&file, &root.path().join("new"), false).unwrap_err().to_string();
            assert!(refusal.contains("is damaged at byte 0"), "{refusal}");
            let found = verify(&file).unwrap();
            assert_eq!((found.damage.len(), found.loses_records), (1, lost_max > 0), "{found}");
            assert_eq!((found.loses_all, found.loses_id), (false, length > 16), "{found}");

            repair(rescue.path()).unwrap();
            let store = open(rescue.path());
            let kept = links_of(&store);
            assert!(links.ends_with(&kept) && kept.len() + lost_max >= count, "{found}");
            assert_eq!(store.id() == open(&data_dir).id(), !found.loses_id);
            assert_ne!(store.id()[4..], [byte; 12]);
        }
    }
}

#[test]
fn an_id_that_no_checksum_vouches_for_is_called_doubtful_or_lost() {
    let root = tempfile::tempdir().unwrap();
    let (data_dir, file) = (root.path().join("data"), root.path().join("backup"));
    store_of(&data_dir, 20);
    backup(&data_dir, &file).unwrap();
    let sound = fs::read(&file).unwrap();
    for (zeroed, words) in [(24..32, "is lost"), (20..64, "is lost"), (32..64, "may be damaged")] {
        let mut bytes = sound.clone();
        bytes[zeroed].fill(0);
        fs::write(&file, bytes).unwrap();
        let found = verify(&file).unwrap().to_string();
        assert!(found.contains(&format!("the store's id {words}")), "{found}");
    }
}

#[test]
fn an_archive_of_the_data_directory_is_not_taken_for_a_damaged_backup() {
    let root = tempfile::tempdir().unwrap();
    let (data_dir, file) = (root.path().join("data"), root.path().join("data.tar"));
    store_of(&data_dir, 20);
    let members = files::read(&data_dir).into_values().map(|bytes| [vec![0; 512], bytes].concat());
    fs::write(&file, members.flatten().collect::<Vec<_>>()).unwrap();
    let refusal = restore(&file, &root.path().join("new"), false).unwrap_err().to_string();
    assert!(refusal.contains("not one of linklet's files"), "{refusal}");
}

#[test]
fn a_lost_header_is_the_only_damage_that_is_named() {
    let directory = tempfile::tempdir().unwrap();
    store_of(directory.path(), 2500);
    let store = open(directory.path());
    for code in ["one", "two", "three"] {
        create(&store, link(code));
    }
    let links = links_of(&store);
    drop(store);
    let sound = files::read(directory.path());
    let each = sound.keys().map(|name| vec![name]);
    for names in each.chain([sound.keys().collect()]) {
        let directory = files::write(&sound);
        names.iter().for_each(|name| overwrite(&directory.path().join(name), &[0; 64]));
        let found = repair(directory.path()).unwrap().found;
        let mut named = Vec::from_iter(found.damage.iter().map(|damage| &damage.file));
        named.sort();
        assert_eq!(named, names, "{found}");
        assert_eq!((found.loses_records, found.loses_id), (false, names.len() > 1), "{found}");
        assert!(links_of(&open(directory.path())) == links);
    }
}

#[test]
fn a_repair_that_saves_no_link_says_so() {
    let root = tempfile::tempdir().unwrap();
    let data_dir = root.path().join("data");
    store_of(&data_dir, 200);
    let sound = files::read(&data_dir);
    for (percent, loses_all) in [(100, true), (70, false)] {
        let directory = files::write(&sound);
        let blank = vec![0; sound["snapshot"].len() * percent / 100];
        overwrite(&directory.path().join("snapshot"), &blank);
        let report = repair(directory.path()).unwrap();
        let text = report.to_string();
        assert_eq!(report.found.loses_all, loses_all, "{text}");
        assert_eq!(text.starts_with("Repaired"), !loses_all, "{text}");
        assert!(!text.contains("no record is lost"), "{text}");
    }
}

#[test]
fn a_file_that_is_no_backup_is_named_as_such() {
    let root = tempfile::tempdir().unwrap();
    let (data_dir, file) = (root.path().join("data"), root.path().join("links.jsonl"));
    fs::write(&file, "{\"url\":\"https://example.com/\"}\n").unwrap();
    let refusal = restore(&file, &data_dir, false).unwrap_err().to_string();
    assert!(refusal.contains("linklet import") && !data_dir.exists(), "{refusal}");
}

#[test]
fn repair_loses_only_the_damaged_link_and_says_which() {
    let directory = tempfile::tempdir().unwrap();
    let mut links = store_of(directory.path(), 500);
    assert!(repair(directory.path()).unwrap().kept.is_none());
    files::spoil(&directory.path().join("snapshot"), "example.com/code250");
    let report = repair(directory.path()).unwrap().to_string();
    println!("{report}");
    assert!(report.contains("between the links code249 and code251"));
    assert!(report.contains("probably the link \"code250\"") && report.contains("499 links"));
    links.remove(250);
    assert_eq!(links_of(&open(directory.path())), links);
}

#[test]
fn a_lost_deletion_or_revocation_does_not_bring_back_a_name_that_has_passed_on() {
    let directory = tempfile::tempdir().unwrap();
    let store = open(directory.path());
    let (old_key, old_link) = (store.create_key(new_key("shop")), create(&store, link("promo")));
    let start = store.status().journal_bytes as usize;
    store.revoke_key(old_key.unwrap().id).unwrap();
    store.delete(vec![old_link.id]).unwrap();
    let end = store.status().journal_bytes as usize;
    store.create_key(new_key("shop")).unwrap();
    let successor = create(&store, Link { code: old_link.code, ..link("autumn") });
    drop(store);
    let mut files = files::read(directory.path());
    files.get_mut("journal-0000000001").unwrap()[start..end].fill(0);

    let directory = files::write(&files);
    repair(directory.path()).unwrap();
    let store = open(directory.path());
    assert_eq!(links_of(&store), [successor]);
    assert!(store.registry().key(KEY_ONE).unwrap().revoked);
}

#[test]
fn the_id_of_a_lost_key_or_link_is_not_given_out_again() {
    let directory = tempfile::tempdir().unwrap();
    let store = open(directory.path());
    let key = store.create_key(new_key("lost-key")).unwrap();
    create(&store, Link { owner: Some(key.id), ..link("orphan") });
    let lost = create(&store, link("lost-link"));
    store.set_blocked("last.example".into(), true).unwrap();
    drop(store);
    for text in ["lost-key", "lost-link"] {
        files::spoil(&directory.path().join("journal-0000000001"), text);
    }
    repair(directory.path()).unwrap();
    let store = open(directory.path());
    assert!(store.create_key(new_key("next")).unwrap().id > key.id);
    assert!(create(&store, link("next")).id > lost.id);
}

#[test]
fn every_file_is_private_to_the_data_directorys_owner_even_when_root_makes_it() {
    let root = tempfile::tempdir().unwrap();
    let (data_dir, file) = (root.path().join("data"), root.path().join("file"));
    fs::create_dir(&data_dir).unwrap();
    if rustix::process::geteuid().is_root() {
        chown(&data_dir, Some(12345), Some(12345)).unwrap();
    }
    store_of(&data_dir, 3);
    backup(&data_dir, &file).unwrap();
    restore(&file, &data_dir, true).unwrap();
    files::spoil(&data_dir.join("snapshot"), "code001");
    repair(&data_dir).unwrap();

    let owner = data_dir.metadata().map(|owner| (owner.uid(), owner.gid())).unwrap();
    let made = fs::read_dir(&data_dir).unwrap().map(|entry| entry.unwrap().path());
    for path in made.chain([file]) {
        let made = path.metadata().unwrap();
        assert_eq!(((made.uid(), made.gid()), made.mode() & 0o077), (owner, 0), "{path:?}");
    }
}

#[test]
fn a_server_whose_directory_is_moved_away_never_writes_over_what_is_restored_in_its_place() {
    let folder = tempfile::tempdir().unwrap();
    let [data, moved, file] = ["data", "moved", "backup"].map(|name| folder.path().join(name));
    let running = open(&data);
    let backed_up = create(&running, link("backed-up"));
    backup(&data, &file).unwrap();
    std::fs::rename(&data, &moved).unwrap();
    restore(&file, &data, false).unwrap();
    let later = create(&running, link("later"));
    running.close().unwrap();
    assert_eq!(links_of(&open(&data)), std::slice::from_ref(&backed_up));
    assert_eq!(links_of(&open(&moved)), [backed_up, later]);
}
