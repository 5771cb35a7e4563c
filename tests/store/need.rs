//! The measure of how large a table the stored links need, against loading them.

use linklet::link::{Code, Destination, Link, LinkId};
use linklet::store::{Imported, OpenError, Options, Store, table_bytes_needed};

use crate::support::store::{options, time};

const TABLE_BYTES: usize = 2 << 20;

#[test]
fn the_measure_accepts_a_full_table_and_names_a_size_close_to_the_least() {
    let directory = tempfile::tempdir().unwrap();
    let (path, mut random) = (directory.path(), fastrand::Rng::with_seed(1));
    let store =
        Store::open(path, Options { table_bytes: TABLE_BYTES, ..options() }, Vec::new()).unwrap();
    let mut numbers = 0..;
    let mut fill = || loop {
        let links = numbers.by_ref().take(200).map(|number| {
            let tail: String = (0..random.usize(..300)).map(|_| random.lowercase()).collect();
            let url = Destination::from_stored(format!("https://example.com/shop/{tail}"));
            Link::new(Code::generate(number), url.unwrap(), time())
        });
        if store.import(links.collect()).unwrap().contains(&Imported::Full) {
            break;
        }
    };
    fill();
    store.delete((1..3000).step_by(3).map(LinkId).collect()).unwrap();
    fill();
    let needed = |table_bytes| table_bytes_needed(path, table_bytes, &|| ()).unwrap();
    assert_eq!(needed(TABLE_BYTES), TABLE_BYTES, "from the journal, beside the open store");
    store.close().unwrap();
    assert_eq!(needed(TABLE_BYTES), TABLE_BYTES, "from the snapshot");

    let least = needed(TABLE_BYTES / 2 + 1000);
    assert!(Store::open_stopped(path, least).is_ok());
    let less = Store::open_stopped(path, least - 256 * 1024);
    assert!(matches!(less, Err(OpenError::TooSmall { .. })), "{least}");
}
