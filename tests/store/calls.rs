//! The store through its public calls, with its threads and a real directory.

use std::num::NonZeroU64;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use linklet::link::Reach;
use linklet::link::{Link, LinkId, Title};
use linklet::store::Change;
use linklet::store::{Created, Imported, OpenError, Store, WriteError};

use crate::support::in_parallel;
use crate::support::store::{KEY_ONE, create, link, links_of, new_key, open, options};

#[test]
fn every_kind_of_write_survives_a_crash_and_then_a_clean_stop() {
    let directory = tempfile::tempdir().unwrap();
    let store = open(directory.path());
    let [kept, deleted, _] = ["kept", "deleted", "other"].map(|code| create(&store, link(code)));
    store.edit(kept.id, Box::new(|link| link.title = Title::parse("Menu").unwrap())).unwrap();
    assert_eq!(store.delete(vec![deleted.id, deleted.id, LinkId(99)]), Ok(1));
    assert_eq!(store.change_each(vec![kept.id], Change::TakeDown(Reach::Link), Vec::new()), Ok(1));
    let key = store.create_key(new_key("shop")).unwrap();
    store.rotate_key(key.id, [9; 32]).unwrap();
    assert_eq!(store.set_blocked("spam.example".into(), true), Ok(true));
    store.edit_note(1, 7, Box::new(|_| Some(b"report".to_vec()))).unwrap();
    let expected = (links_of(&store), store.registry().clone());
    assert_eq!(expected.0.len(), 2);
    assert_eq!(expected.1.key_with_hash(&[9; 32]).unwrap().name, "shop");
    drop(store);

    for _ in ["from the journal", "from the snapshot"] {
        let store = open(directory.path());
        assert_eq!((links_of(&store), store.registry().clone()), expected);
        store.close().unwrap();
        assert_eq!(store.create(link("late"), 1.0), Err(WriteError::Unavailable));
    }
}

#[test]
fn a_second_store_on_the_same_directory_is_refused() {
    let directory = tempfile::tempdir().unwrap();
    let _first = open(directory.path());
    let second = Store::open(directory.path(), options(), Vec::new());
    assert!(matches!(second, Err(OpenError::Locked(_))));
}

#[test]
fn of_parallel_claims_on_one_code_in_any_case_exactly_one_wins() {
    let directory = tempfile::tempdir().unwrap();
    let store = open(directory.path());
    let turn = AtomicUsize::new(0);
    let claim = || store.create(link(["promo", "PROMO"][turn.fetch_add(1, Relaxed) % 2]), 1.0);
    let answers = in_parallel(32, claim);
    let refused = answers.iter().filter(|answer| **answer == Err(WriteError::CodeTaken));
    assert_eq!((refused.count(), links_of(&store).len()), (31, 1));
}

#[test]
fn parallel_bare_requests_from_one_owner_share_one_link() {
    let directory = tempfile::tempdir().unwrap();
    let store = open(directory.path());
    let turn = AtomicUsize::new(0);
    let answers = in_parallel(32, || {
        let code = link(&format!("code{}", turn.fetch_add(1, Relaxed))).code;
        store.create(Link { code, bare: true, owner: Some(KEY_ONE), ..link("same") }, 1.0).unwrap()
    });
    let existing = answers.iter().filter(|answer| matches!(answer, Created::Existing(_)));
    assert_eq!((existing.count(), links_of(&store).len()), (31, 1));
}

#[test]
fn five_clicks_admit_five_of_a_hundred_visitors_and_none_after_a_crash() {
    let directory = tempfile::tempdir().unwrap();
    let store = open(directory.path());
    let id = create(&store, Link { max_clicks: NonZeroU64::new(5), ..link("five") }).id;
    let spent = in_parallel(100, || store.spend_click(id, None).unwrap());
    assert_eq!(spent.iter().filter(|is_spent| **is_spent).count(), 5);
    drop(store);
    assert_eq!(open(directory.path()).spend_click(id, None), Ok(false));
}

#[test]
fn an_import_tells_new_rows_from_repeated_and_conflicting_ones() {
    let directory = tempfile::tempdir().unwrap();
    let store = open(directory.path());
    let conflicting = Link { code: link("a").code, ..link("b") };
    let outcomes = store.import(vec![link("a"), link("A"), link("a"), conflicting]).unwrap();
    assert_eq!(outcomes, [Imported::New, Imported::New, Imported::Unchanged, Imported::CodeTaken]);
}
