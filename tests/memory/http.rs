//! What the connection loop allocates.

use std::io::{Read, Write};

use linklet::http::Capacity;

use crate::alone::alone;
use crate::counting::{allocations_while, live_bytes};
use crate::support::eventually;
use crate::support::http::Fixture;
use crate::support::wire::get;

#[test]
fn the_heap_is_as_planned_and_redirects_add_nothing_to_it() {
    alone(|| {
        const CONNECTIONS: usize = 128;
        const STACK_BYTES: usize = 28 << 10;
        // The first server also starts the scheduler, which is no part of a server's share.
        Fixture::new(1).settle();
        let before = live_bytes();
        let fixture = Fixture::new(CONNECTIONS);
        let mut clients: Vec<_> =
            (0..CONNECTIONS).map(|_| fixture.send("GET /").0.into_inner()).collect();
        eventually(|| fixture.server.connections() == CONNECTIONS);
        let used = live_bytes() - before;
        let capacity = Capacity { connections: CONNECTIONS, large_requests: 2, idle_sessions: 0 };
        let planned = capacity.memory_bytes() - CONNECTIONS * STACK_BYTES;
        assert!(used <= planned && used > planned * 9 / 10, "{used} used of {planned}");

        clients.truncate(1);
        eventually(|| fixture.server.connections() == 1);
        let mut client = fixture.connect();
        let requests = get("/redirect?60").repeat(40) + &get("/redirect?40000");
        client.send(&requests);
        let len = (0..41).map(|_| client.head().head.len()).sum();
        let (mut stream, mut answers) = (client.0.into_inner(), vec![0; len]);
        let mut allocations_in_rounds = |rounds| {
            allocations_while(|| {
                for _ in 0..rounds {
                    stream.write_all(requests.as_bytes()).unwrap();
                    stream.read_exact(&mut answers).unwrap();
                }
            })
        };
        // The scheduler's queue takes its few blocks on first use.
        allocations_in_rounds(200);
        assert_eq!(allocations_in_rounds(200), 0);
    });
}
