//! An entry point for fuzzers: what must hold of lookups, whatever the file.

use std::io::Cursor;
use std::net::IpAddr;

use super::Database;

const ADDRESSES: [&str; 6] =
    ["0.0.0.0", "64.0.0.1", "192.0.2.1", "::", "2001:db8::1", "ffff::ffff"];

/// Panics unless an answer holds for all of the network that comes with it, as caches assume.
pub fn check(file: &[u8]) {
    let Ok(mut database) = Database::read(Cursor::new(file)) else { return };
    for address in ADDRESSES {
        let address: IpAddr = address.parse().expect("it is an address");
        let Ok(answer @ (network, _)) = database.find(address) else { continue };
        assert!(network.contains(&address), "{address} is not in {network}");
        for other in [network.network(), network.broadcast()] {
            assert_eq!(database.find(other).ok(), Some(answer), "{other}");
        }
    }
}
