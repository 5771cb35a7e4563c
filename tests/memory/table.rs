//! The link table keeps to the memory that it is given.

use fastrand::Rng;
use linklet::link::{Code, Destination, Link, LinkId, Time};
use linklet::store::table::{DestinationBuffer, Dictionary, Reservation, Table};

use crate::alone::alone;
use crate::counting::{live_bytes, peak_thread_bytes};

/// Its words come from a vocabulary that changes with `era`.
fn link(id: u32, era: u64) -> Link {
    let mut rng = Rng::with_seed(id.into());
    let mut url = String::from("https://example.com");
    for _ in 0..12 {
        let mut letters = Rng::with_seed(era << 16 | rng.u64(..300));
        url.push('/');
        url.extend((0..6).map(|_| letters.lowercase()));
    }
    let destination = Destination::from_stored(url).unwrap();
    let link = Link::new(Code::generate(rng.u64(..)), destination, Time::default());
    Link { id: LinkId(id), bare: true, ..link }
}

#[test]
fn filling_and_retraining_stay_within_the_memory_given() {
    const TABLE_BYTES: usize = 2 << 20;
    alone(|| {
        let (mut era, mut table) = (0, None);
        let built_bytes = peak_thread_bytes(|| table = Some(Table::new(TABLE_BYTES, [1; 16])));
        assert!((TABLE_BYTES * 9 / 10..=TABLE_BYTES).contains(&built_bytes), "{built_bytes} bytes");
        let mut table = table.unwrap();
        for id in 1.. {
            let link = link(id, era);
            if table.reserve(&mut Reservation::default(), &link, false, 1.0).is_err() {
                break;
            }
            table.put(&link).unwrap();
            table.maintain();
            if table.is_training_due() {
                let (before_bytes, mut borrowed_bytes) = (table.coding_bytes(), 0);
                let peak = peak_thread_bytes(|| {
                    let sample = table.training_sample().unwrap();
                    borrowed_bytes = table.coding_bytes() - before_bytes;
                    era += u64::from(table.install(sample.train()));
                });
                assert!((borrowed_bytes / 2..=borrowed_bytes).contains(&peak), "{peak} bytes");
            }
        }
        assert!(era >= 2);
        let saved = table.dictionary().to_bytes().unwrap();
        let before_bytes = live_bytes();
        let _loaded = Dictionary::from_bytes(&saved).unwrap();
        assert!(live_bytes() - before_bytes <= table.coding_bytes());
    });
}

#[test]
fn what_a_training_borrows_is_no_longer_resident() {
    alone(|| {
        let resident_bytes = || {
            let rollup = std::fs::read_to_string("/proc/self/smaps_rollup").unwrap();
            let line = rollup.lines().find_map(|line| line.strip_prefix("Anonymous:")).unwrap();
            1024 * line.trim_end_matches("kB").trim().parse::<usize>().unwrap()
        };
        let mut table = Table::new(8 << 20, [1; 16]);
        (1..).find(|&id| table.put(&link(id, 0)).is_ok() && table.is_training_due());
        let before_bytes = resident_bytes();
        drop(table.training_sample());
        let borrowed_bytes = table.coding_bytes();
        assert!(borrowed_bytes > 2 << 20 && resident_bytes() + borrowed_bytes / 2 < before_bytes);
    });
}

#[test]
fn lookups_clicks_edits_and_deletes_allocate_nothing() {
    let (mut table, mut buffer) = (Table::new(1 << 20, [1; 16]), DestinationBuffer::new());
    let links: Vec<_> = (1..=1600).map(|id| link(id, 0)).collect();
    links.iter().for_each(|link| table.put(link).unwrap());
    let sample = table.training_sample().unwrap();
    assert!(table.install(sample.train()));
    let peak = peak_thread_bytes(|| {
        while table.maintain() {}
        for link in &links {
            let entry = table.find(link.code.as_str()).unwrap();
            assert_eq!(entry.destination(&mut buffer), link.destination.as_str());
            table.add_click(entry.place());
            table.raise_clicks(link.id, u64::MAX);
            table.put(link).unwrap();
            assert!(table.find_bare(link).is_some());
        }
        table.drain_dirty_clicks(usize::MAX, |_, clicks| assert_eq!(clicks, u64::MAX));
        assert!(links.iter().all(|link| table.remove(link.id)));
    });
    assert_eq!(peak, 0);
}
