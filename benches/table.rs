//! How many links the table holds, how fast it loads, and what each operation costs.
//!
//! `CORPUS=file cargo bench --bench table` prints the first two, fails if a density target is
//! missed, and then times operations on a million links. A filter (`-- redirect`) skips the report.

#[path = "support/corpus.rs"]
mod corpus;

use std::num::NonZeroU32;
use std::process::ExitCode;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use divan::Bencher;
use fastrand::Rng;
use linklet::link::{Code, Destination, KeyId, Link, LinkId, Time, Title};
use linklet::store::table::{
    DestinationBuffer, Dictionary, Direction, PageCopy, Reservation, Table,
};

const MIB: usize = 1 << 20;
const MILLION: u32 = 1_000_000;
const MILLION_TABLE_BYTES: usize = 54 * MIB;
const SECRET: [u8; 16] = [7; 16];
/// The table's MiB, and the links that it must hold when they are made with a key.
const TARGETS: [(usize, u32); 3] = [(4, 60_000), (16, 280_000), (54, MILLION)];

/// More than the largest table takes.
static URLS: LazyLock<Vec<String>> = LazyLock::new(|| corpus::urls(1_200_000));
static DICTIONARY: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let (table, _) = fill(MILLION_TABLE_BYTES, Origin::Keyed);
    table.dictionary().to_bytes().expect("a full table has trained")
});

#[derive(Clone, Copy, Debug, PartialEq)]
enum Origin {
    /// Stops at 90% full.
    Anonymous,
    /// Bare, so in the destination index too.
    Keyed,
    /// With custom codes and click totals.
    Imported,
}

fn main() -> ExitCode {
    let is_filtered = std::env::args().skip(1).any(|argument| !argument.starts_with('-'));
    let is_dense_enough = is_filtered || report();
    divan::main();
    if is_dense_enough { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn report() -> bool {
    let url_bytes: usize = URLS.iter().map(String::len).sum();
    println!("URLs of {:.1} bytes on average", url_bytes as f64 / URLS.len() as f64);
    println!("MiB  origin       links  table B/link  arena B/link  longest training  load");
    let mut is_dense_enough = true;
    for (mib, target) in TARGETS {
        for origin in [Origin::Anonymous, Origin::Keyed, Origin::Imported] {
            let (table, training) = fill(mib * MIB, origin);
            let target = if origin == Origin::Keyed { target } else { 0 };
            let (usage, dictionary) = (table.usage(), table.dictionary().to_bytes());
            drop(table);
            let links = usage.links as u32;
            let (_, loading) = load(mib * MIB, &dictionary.unwrap_or_default(), origin, links);
            println!(
                "{mib:3}  {:9} {links:8} {:13.1} {:13.1} {:14} ms {:5} ms{}",
                format!("{origin:?}"),
                (mib * MIB) as f64 / f64::from(links),
                usage.used_bytes as f64 / f64::from(links),
                training.as_millis(),
                loading.as_millis(),
                if links < target { format!("  MISSED {target}") } else { String::new() },
            );
            is_dense_enough &= links >= target;
        }
    }
    is_dense_enough
}

fn code(id: u32) -> Code {
    Code::generate(Rng::with_seed(id.into()).u64(..))
}

fn link(origin: Origin, id: u32) -> Link {
    let url = URLS[(id as usize - 1) % URLS.len()].clone();
    let destination = Destination::from_stored(url).expect("CORPUS has printable ASCII URLs");
    let created_at = Time::since_epoch(Duration::from_secs(1_800_000_000 + u64::from(id)));
    Link {
        id: LinkId(id),
        owner: (origin != Origin::Anonymous).then_some(KeyId(NonZeroU32::MIN)),
        bare: origin == Origin::Keyed,
        custom_code: origin == Origin::Imported,
        clicks: if origin == Origin::Imported { id.into() } else { 0 },
        ..Link::new(code(id), destination, created_at)
    }
}

/// Creates links as the store does, until one is refused. Also gives the longest training.
fn fill(table_bytes: usize, origin: Origin) -> (Table, Duration) {
    let mut table = Table::new(table_bytes, SECRET);
    let fill_max = if origin == Origin::Anonymous { 0.9 } else { 1.0 };
    let mut training = Duration::ZERO;
    for link in (1..).map(|id| link(origin, id)) {
        if table.reserve(&mut Reservation::default(), &link, false, fill_max).is_err() {
            break;
        }
        table.put(&link).expect("it was reserved");
        if let Some(sample) = table.training_sample() {
            let start = Instant::now();
            table.install(sample.train());
            training = training.max(start.elapsed());
            while table.maintain() {}
        }
    }
    (table, training)
}

/// Starts as the store does from a journal. The time includes allocating the table and making each `Link`.
fn load(table_bytes: usize, dictionary: &[u8], origin: Origin, links: u32) -> (Table, Duration) {
    let start = Instant::now();
    let mut table = Table::new(table_bytes, SECRET);
    table.restore(Dictionary::from_bytes(dictionary).unwrap_or_default());
    for id in 1..=links {
        table.put(&link(origin, id)).expect("what fitted once fits again");
    }
    (table, start.elapsed())
}

fn million() -> Table {
    load(MILLION_TABLE_BYTES, &DICTIONARY, Origin::Keyed, MILLION).0
}

/// Finds a code, decodes its destination and counts the click, among that many busy links.
#[divan::bench(args = [20_000, MILLION], sample_size = 2000)]
fn redirect(bencher: Bencher, busy_links: u32) {
    let (mut table, mut buffer) = (million(), DestinationBuffer::new());
    let busy_code = || code(fastrand::u32(1..=busy_links) * (MILLION / busy_links));
    bencher.with_inputs(|| busy_code().to_string()).bench_local_refs(|code| {
        let entry = table.find(code.as_str()).expect("it was loaded");
        let len = entry.destination(&mut buffer).len();
        table.add_click(entry.place());
        len
    });
}

#[divan::bench(sample_size = 2000)]
fn find_unknown_code(bencher: Bencher) {
    let table = million();
    let unknown_code = || code(fastrand::u32(MILLION + 1..)).to_string();
    bencher.with_inputs(unknown_code).bench_local_refs(|code| table.find(code.as_str()).is_some());
}

fn any_link() -> Link {
    link(Origin::Keyed, fastrand::u32(1..=MILLION))
}

#[divan::bench(sample_size = 1000)]
fn find_bare(bencher: Bencher) {
    let table = million();
    bencher.with_inputs(any_link).bench_local_refs(|link| table.find_bare(link).is_some());
}

/// The repacking that the edit causes is included.
#[divan::bench(sample_size = 500)]
fn grow_a_record(bencher: Bencher) {
    let mut table = million();
    let titled = || Link { title: Title::parse("A new title").expect("it is short"), ..any_link() };
    bencher.with_inputs(titled).bench_local_refs(|link| table.put(link).expect("there is room"));
}

#[divan::bench(sample_size = 500)]
fn remove(bencher: Bencher) {
    let mut table = million();
    let mut ids: Vec<_> = (1..=MILLION).map(LinkId).collect();
    fastrand::shuffle(&mut ids);
    bencher.bench_local(|| ids.pop().map(|id| table.remove(id)));
}

#[divan::bench(sample_size = 1, sample_count = 200)]
fn repack_step(bencher: Bencher) {
    let mut table = million();
    (1..MILLION).step_by(3).for_each(|id| _ = table.remove(LinkId(id)));
    bencher.bench_local(|| table.maintain());
}

/// Copies a page and decodes its links, as a snapshot or a search does.
#[divan::bench(sample_size = 50)]
fn scan_page(bencher: Bencher) {
    let (table, mut page, mut from) = (million(), PageCopy::new(), 1);
    bencher.bench_local(|| {
        table.copy_page(LinkId(from), Direction::Newer, &mut page);
        let links = page.entries().map(|entry| divan::black_box(entry.to_link()).id.0);
        from = links.max().map_or(1, |last| last + 1);
    });
}
