//! A small store, and links and keys to put in it.

use std::num::NonZeroU32;
use std::ops::ControlFlow;
use std::path::Path;
use std::time::Duration;

use linklet::link::{
    Code, Conditions, Destination, KeyId, Link, LinkId, PasswordHash, SourceMark, Tags, Time,
};
use linklet::store::table::{Dictionary, Direction};
use linklet::store::{Created, NewKey, Options, Role, Store};

pub const TABLE_BYTES: usize = 1 << 20;
pub const KEY_ONE: KeyId = KeyId(NonZeroU32::MIN);

pub fn options() -> Options {
    Options {
        table_bytes: TABLE_BYTES,
        snapshot_interval: Duration::from_secs(300),
        secret: [7; 16],
        progress: Box::new(|| {}),
    }
}

pub fn open(directory: &Path) -> Store {
    Store::open(directory, options(), Vec::new()).unwrap()
}

pub fn time() -> Time {
    Time::from_unix(1_800_000_000).unwrap()
}

/// A link with a custom code, and a destination made from it.
pub fn link(code: &str) -> Link {
    let destination = Destination::from_stored(format!("https://example.com/{code}")).unwrap();
    Link { custom_code: true, ..Link::new(Code::from_stored(code).unwrap(), destination, time()) }
}

/// It forwards paths, and has the other fields that the bits of `choice` say.
pub fn with_advanced_fields(mut link: Link, choice: u8) -> Link {
    let has = |bit: u8| choice >> bit & 1 == 1;
    link.forward_path = true;
    link.starts_at = has(0).then(time);
    link.unused_expires_at = has(1).then(|| Time::from_unix(1_900_000_000).unwrap());
    link.password = has(2).then(|| PasswordHash::from_stored(&[choice; 52]).unwrap().into());
    link.source = (has(3) && link.owner.is_none()).then_some(SourceMark([choice; 3]));
    link.tags = Tags::parse(has(4).then_some("spring")).unwrap();
    if has(5) {
        let conditions = Conditions { device: "ios", language: "de", country: "AT", query: "a=b" };
        link.rules.push(conditions, &link.destination).unwrap();
    }
    link
}

pub fn create(store: &Store, link: Link) -> Link {
    match store.create(link, 1.0).unwrap() {
        Created::New(link) => link,
        Created::Existing(link) => panic!("{} was there already", link.code),
    }
}

/// It codes `link`'s destinations if they end in digits. Each `variant` gives those other codes.
pub fn small_dictionary(variant: u8) -> Dictionary {
    let mut bytes = b"\x02\0\0\0\0\x02\x01\x14https://example.com/\x0a\0".to_vec();
    bytes.extend((0..10).flat_map(|digit| [8 + u8::from(digit <= variant), 1, b'0' + digit]));
    Dictionary::from_bytes(&bytes).unwrap()
}

pub fn new_key(name: &str) -> NewKey {
    let (name, tier) = (name.to_owned(), "standard".to_owned());
    NewKey {
        name,
        hash: [1; 32],
        role: Role::Member,
        domains: Default::default(),
        tier,
        created_at: time(),
    }
}

/// Oldest first.
pub fn links_of(store: &Store) -> Vec<Link> {
    let mut links = Vec::new();
    store.scan(LinkId(0), Direction::Newer, |entry| {
        links.push(entry.to_link());
        ControlFlow::Continue(())
    });
    links
}
