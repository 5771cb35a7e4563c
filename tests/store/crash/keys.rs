//! More keys than there are places for.

use linklet::link::{KeyId, Link};
use linklet::store::disk::frame::Format;
use linklet::store::{KEYS_MAX, NewKey, WriteError};

use super::disk::FakeDisk;
use super::machine::{Machine, format_of};
use crate::support::store::{TABLE_BYTES, link, new_key};

/// Makes a key, perhaps a link of its, and revokes it.
fn pass_through(machine: &mut Machine, name: &str, has_link: bool) -> Result<KeyId, WriteError> {
    let id = machine.writer.create_key(new_key(name))?.id;
    if has_link {
        machine.create(Link { owner: Some(id), ..link(&format!("of{}", id.0)) })?;
    }
    machine.writer.revoke_key(id).map(|key| key.id)
}

#[test]
fn revoked_keys_stop_counting_and_their_links_keep_their_names() {
    let disk = FakeDisk::new(1);
    let mut machine = Machine::boot(&disk, TABLE_BYTES).unwrap();
    let name = |id: u32| format!("key{}", id % 700);
    for number in 1..=3500 {
        let id = pass_through(&mut machine, &name(number), number % 2 == 0).unwrap();
        assert_eq!(id.0.get(), number);
        let format = if number as usize > KEYS_MAX { Format::V2 } else { Format::V1 };
        assert!(!(990..1010).contains(&number) || format_of(&disk) == format, "at {number}");
    }
    for _ in ["from the journal", "from the snapshot"] {
        disk.cut_power();
        machine = Machine::boot(&disk, TABLE_BYTES).unwrap();
        let registry = machine.state.registry().clone();
        for owner in machine.links().iter().map(|link| link.owner.unwrap()) {
            assert_eq!(registry.owner_name(owner), Some(&*name(owner.0.get())));
        }
        assert_eq!(registry.retired_keys().count(), 1500, "those without links are forgotten");
        let namesakes = registry.owners_named("key2").into_iter().map(|id| id.0.get());
        assert!(namesakes.eq([2, 702, 1402, 2102, 2802]));
        assert_eq!(registry.key_with_hash(&new_key("any").hash), None);
        let first = KeyId(2.try_into().unwrap());
        assert_eq!(machine.writer.rotate_key(first, [1; 32]), Err(WriteError::NotFound));
        machine.writer.close().unwrap();
    }

    let create = |number| machine.writer.create_key(new_key(&format!("live{number}")));
    let ids: Vec<_> = (0..).map(create).map_while(Result::ok).map(|key| key.id.0.get()).collect();
    assert_eq!((ids.len(), ids[0]), (KEYS_MAX, 3501));
}

#[test]
fn a_thousand_keys_of_the_longest_texts_still_fit() {
    let mut machine = Machine::boot(&FakeDisk::new(2), TABLE_BYTES).unwrap();
    for number in 0..KEYS_MAX {
        let key = NewKey { tier: "t".repeat(64), ..new_key(&format!("{number:064}")) };
        machine.writer.create_key(key).unwrap();
    }
}

#[test]
fn names_that_links_show_are_bounded_and_go_with_their_links() {
    let mut machine = Machine::boot(&FakeDisk::new(3), TABLE_BYTES).unwrap();
    let mut pass = |number| pass_through(&mut machine, &format!("{number:064}"), true).is_ok();
    let passed = (0..5000).take_while(|number| pass(*number)).count();
    assert!((2200..2230).contains(&passed), "{passed}");

    let oldest: Vec<_> = machine.links().iter().take(2).map(|link| link.id).collect();
    machine.writer.delete(oldest).unwrap();
    pass_through(&mut machine, &"n".repeat(64), true).unwrap();
}
