//! The link table keeps to the memory that it is given.

use fastrand::Rng;
use linklet::link::{Code, Destination, Link, LinkId, Time};
use linklet::store::table::{DestinationBuffer, Reservation, Table};

use crate::counting::peak_thread_bytes;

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
    let mut era = 0;
    let peak = peak_thread_bytes(|| {
        let mut table = Table::new(TABLE_BYTES, [1; 16]);
        for id in 1.. {
            let link = link(id, era);
            if table.reserve(&mut Reservation::default(), &link, false, 1.0).is_err() {
                break;
            }
            table.put(&link).unwrap();
            table.maintain();
            if let Some(sample) = table.training_sample() {
                era += u64::from(table.install(sample.train()));
            }
        }
    });
    assert_eq!(era, 2);
    assert!((TABLE_BYTES * 9 / 10..=TABLE_BYTES).contains(&peak), "{peak} bytes");
}

#[test]
fn lookups_clicks_edits_and_deletes_allocate_nothing() {
    let (mut table, mut buffer) = (Table::new(1 << 20, [1; 16]), DestinationBuffer::new());
    let links: Vec<_> = (1..=1200).map(|id| link(id, 0)).collect();
    links.iter().for_each(|link| table.put(link).unwrap());
    table.install(table.training_sample().unwrap().train());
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
