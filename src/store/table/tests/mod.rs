//! Tests of the table through its interface, and what they share.

mod capacity;
mod coding;
mod model;
mod packing;
mod sharing;
mod shedding;

use std::num::{NonZeroU32, NonZeroU64};

use fastrand::Rng;

use super::*;
use crate::link::{AlertId, Code, DESTINATION_BYTES_MAX, Destination, KeyId, Tags, Time, Title};

const MIB: usize = 1 << 20;
const SECRET: [u8; 16] = [3; 16];

fn destination(url: impl Into<String>) -> Destination {
    Destination::from_stored(url.into()).unwrap()
}

fn code(text: &str) -> Code {
    Code::from_stored(text).unwrap()
}

fn key(number: u32) -> Option<KeyId> {
    NonZeroU32::new(number).map(KeyId)
}

fn link(id: u32, url: impl Into<String>) -> Link {
    let code = Code::generate(Rng::with_seed(id.into()).u64(..));
    let created_at = Time::from_unix(1_800_000_000).unwrap();
    Link { id: LinkId(id), ..Link::new(code, destination(url), created_at) }
}

/// A URL that no dictionary shortens much.
fn noise(rng: &mut Rng, bytes: usize) -> String {
    (0..bytes).map(|_| rng.char('!'..='~')).collect()
}

/// A URL of one of several sites, which have no words in common.
fn site_url(site: u64, rng: &mut Rng) -> String {
    let word = |number: u64| -> String {
        let mut rng = Rng::with_seed(site << 8 | number);
        (0..9).map(|_| rng.lowercase()).collect()
    };
    let path: Vec<_> = (0..8).map(|_| word(rng.u64(1..30))).collect();
    format!("https://{}.example/{}?id={}", word(0), path.join("/"), rng.u32(..100_000))
}

/// Every field at its limit.
fn largest_link(id: u32, rng: &mut Rng) -> Link {
    let last_second = Time::parse("9999-12-31T23:59:59Z").unwrap();
    Link {
        code: code(&format!("{}{id:012}", "🦀".repeat(97))),
        custom_code: true,
        created_at: last_second,
        clicks: u64::MAX - 1,
        owner: key(u32::MAX),
        bare: true,
        title: Title::parse(&"🦀".repeat(500)).unwrap(),
        tags: Tags::parse(('😀'..).take(16).map(|face| face.to_string().repeat(64))).unwrap(),
        expires_at: Some(last_second),
        max_clicks: Some(NonZeroU64::MAX),
        forward_query: true,
        alert: Some(AlertId(NonZeroU32::MAX)),
        ..link(id, noise(rng, DESTINATION_BYTES_MAX))
    }
}

/// Reserves and puts, as the store does.
fn write(table: &mut Table, link: &Link) -> Result<(), Full> {
    table.reserve(&mut Reservation::default(), link, table.get(link.id).is_some(), 1.0)?;
    table.put(link).expect("it was reserved");
    Ok(())
}

/// Writes links with the ids from `first_id` on until one is refused, and gives that one's id.
fn fill(table: &mut Table, first_id: u32, mut make: impl FnMut(u32) -> Link) -> u32 {
    (first_id..).find(|&id| write(table, &make(id)).is_err()).unwrap()
}

/// True if the dictionary changed.
fn train_if_due(table: &mut Table) -> bool {
    table.training_sample().is_some_and(|sample| table.install(sample.train()))
}

fn scan(table: &Table, from: u32, direction: Direction) -> Vec<Link> {
    let (mut links, mut page, mut next) = (Vec::<Link>::new(), PageCopy::new(), Some(from));
    while next.is_some_and(|from| table.copy_page(LinkId(from), direction, &mut page)) {
        links.extend(page.entries().map(|entry| entry.to_link()));
        let step = if direction == Direction::Newer { 1 } else { -1 };
        next = links.last().unwrap().id.0.checked_add_signed(step);
    }
    links
}

fn all_links(table: &Table) -> Vec<Link> {
    scan(table, 0, Direction::Newer)
}

/// A new table with another secret, loaded from this one's dictionary and those links.
fn restarted(table: &Table, memory_bytes: usize, links: &[Link]) -> Table {
    let mut loaded = Table::new(memory_bytes, [4; 16]);
    if let Some(bytes) = table.dictionary().to_bytes() {
        loaded.restore(Dictionary::from_bytes(&bytes).unwrap());
    }
    links.iter().for_each(|link| loaded.put(link).unwrap());
    loaded
}

/// A new table with another secret, loaded from this one's packed links. Also gives how many of
/// them it took as they were.
fn repacked(table: &Table, memory_bytes: usize) -> (Table, usize) {
    let (mut loaded, mut taken) = (restarted(table, memory_bytes, &[]), 0);
    let packed = |id| table.get(LinkId(id)).unwrap().packed();
    let mut rest = &Vec::from_iter(table.records.arena.ids_from(0).map(packed))[..];
    while let Some(&next) = rest.first() {
        let count = loaded.put_packed(rest.iter().copied());
        if count == 0 {
            loaded.put(&loaded.dictionary().unpack(next).unwrap()).unwrap();
        }
        (taken, rest) = (taken + count, &rest[count.max(1)..]);
    }
    while loaded.file_bare_links() {}
    (loaded, taken)
}
