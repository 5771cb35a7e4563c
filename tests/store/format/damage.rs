//! Every byte flipped, and every file cut short or missing.

use linklet::link::Link;
use linklet::store::{self, Registry, Store};

use super::sample;
use crate::support::files::{self, Files, damaged};
use crate::support::store::{create, link, links_of, open};

type Held = (Vec<Link>, Registry);

fn load(directory: &std::path::Path) -> Result<Held, String> {
    let store = Store::open_stopped(directory, 0).map_err(|error| error.to_string())?;
    Ok((links_of(&store), store.registry().clone()))
}

fn cleanly_stopped() -> Files {
    let directory = tempfile::tempdir().unwrap();
    sample::write(directory.path());
    sample::open_with_section(directory.path()).unwrap().0.close().unwrap();
    files::read(directory.path())
}

/// A snapshot and three segments, as two crashes and a restart leave them.
fn crashed_and_restarted() -> Files {
    let directory = tempfile::tempdir().unwrap();
    sample::write(directory.path());
    create(&open(directory.path()), link("later"));
    drop(open(directory.path()));
    files::read(directory.path())
}

#[test]
fn any_damage_leaves_the_same_links_or_a_refusal_that_names_the_file() {
    for sound in [cleanly_stopped(), crashed_and_restarted()] {
        let directory = files::write(&sound);
        let expected = load(directory.path()).unwrap();
        for (name, bytes) in damaged(&sound) {
            let file = directory.path().join(name);
            match &bytes {
                Some(bytes) => std::fs::write(&file, bytes).unwrap(),
                None => std::fs::remove_file(&file).unwrap(),
            }
            let report = store::verify(directory.path()).unwrap();
            match load(directory.path()) {
                Ok(held) => assert!(held == expected && report.is_sound() && bytes.is_some()),
                Err(refusal) => {
                    assert!(refusal.contains(name) && refusal.contains("repair"), "{refusal}");
                    assert!(report.damage.iter().any(|damage| damage.file == name), "{report}");
                }
            }
            std::fs::write(&file, &sound[name]).unwrap();
        }
    }
}

#[test]
fn after_any_damage_repair_gives_a_store_that_opens_and_admits_any_loss() {
    for sound in [cleanly_stopped(), crashed_and_restarted()] {
        let expected = load(files::write(&sound).path()).unwrap();
        // Each repair syncs several times, so take a sample.
        let is_sampled =
            |(index, (_, bytes)): &(usize, (_, Option<_>))| index % 13 == 0 || bytes.is_none();
        for (index, (name, bytes)) in damaged(&sound).enumerate().filter(is_sampled) {
            let is_flip = bytes.as_ref().is_some_and(|bytes| bytes.len() == sound[name].len());
            let spoiled = files::replacing(&sound, name, bytes);
            let directory = files::write(&spoiled);
            let report = store::repair(directory.path()).unwrap();
            let held = load(directory.path()).unwrap();
            assert!(held == expected || report.found.loses_records, "case {index}: {report}");
            assert!(!is_flip || held.0.len() + 1 >= expected.0.len(), "case {index}: {report}");
            if let Some(kept) = &report.kept {
                assert_eq!(files::read(kept), spoiled);
            }
        }
    }
}

#[test]
fn a_cut_tail_of_the_newest_segment_looks_like_a_crash() {
    let directory = tempfile::tempdir().unwrap();
    let store = open(directory.path());
    let first = create(&store, link("first"));
    create(&store, link("second"));
    drop(store);
    let mut files = files::read(directory.path());
    files.get_mut("journal-0000000001").unwrap().pop();
    let directory = files::write(&files);
    let report = store::verify(directory.path()).unwrap();
    assert!(report.is_sound() && report.torn_tail.is_some());
    assert_eq!(links_of(&open(directory.path())), [first]);
}

#[test]
fn damage_to_a_sealed_last_write_is_not_taken_for_a_crash() {
    let directory = tempfile::tempdir().unwrap();
    let store = open(directory.path());
    create(&store, link("last"));
    for second in 0..2 {
        store.tick(std::time::Duration::from_secs(second));
    }
    drop(store);
    files::spoil(&directory.path().join("journal-0000000001"), "last");
    let refusal = load(directory.path()).unwrap_err();
    assert!(refusal.contains("journal-0000000001 is damaged at byte 84"), "{refusal}");
}

#[test]
fn a_blank_tail_that_spans_more_than_one_write_is_not_taken_for_a_crash() {
    let directory = tempfile::tempdir().unwrap();
    let store = open(directory.path());
    create(&store, link("first"));
    store.import((0..3000).map(|number| link(&format!("n{number}"))).collect()).unwrap();
    drop(store);
    let sound = files::read(directory.path());
    let segment = &sound["journal-0000000001"];
    // From a frame's header on, which hides its length, and from within a short file's frame on.
    for (from, length) in [(84, segment.len()), (110, 1000)] {
        let mut bytes = segment[..from].to_vec();
        bytes.resize(length, 0);
        let directory = files::write(&files::replacing(&sound, "journal-0000000001", Some(bytes)));
        let refusal = load(directory.path()).unwrap_err();
        assert!(refusal.contains("journal-0000000001 is damaged at byte 84"), "{refusal}");
        assert!(store::repair(directory.path()).unwrap().found.loses_records);
        load(directory.path()).unwrap();
    }
}

#[test]
fn a_file_from_another_store_is_refused() {
    let (mut ours, theirs) = (cleanly_stopped(), cleanly_stopped());
    let name = files::newest_segment(&theirs);
    ours.insert(name.to_owned(), theirs[name].clone());
    let refusal = load(files::write(&ours).path()).unwrap_err();
    assert!(refusal.contains(&format!("{name} does not belong")), "{refusal}");
}
