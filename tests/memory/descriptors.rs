//! A low limit on open files.

use std::fs::File;

use rustix::process::{Resource, Rlimit, setrlimit};

use crate::alone::alone;
use crate::support::eventually;
use crate::support::http::Fixture;
use crate::support::wire::get;

#[test]
fn visitors_are_served_under_a_low_limit_and_when_descriptors_run_out() {
    alone(|| {
        setrlimit(Resource::Nofile, Rlimit { current: Some(30), maximum: Some(48) }).unwrap();
        let fixture = Fixture::new(1000);
        let visit = || {
            let mut client = fixture.send(get("/"));
            assert_eq!(client.answer().status, 200);
            fixture.skip_seconds(1);
            client
        };
        let clients: Vec<_> = (0..12).map(|_| visit()).collect();
        assert_eq!(fixture.server.connections(), 8, "the hard limit, less the reserve");
        drop(clients);
        eventually(|| fixture.server.connections() == 0);

        // With one descriptor left for the client's end, the server has to evict to accept.
        let take_all = || std::iter::from_fn(|| File::open("/dev/null").ok()).collect::<Vec<_>>();
        let mut idle = visit();
        let mut files = take_all();
        files.pop();
        let newcomer = visit();
        assert_eq!(idle.rest(), b"");

        // With nobody to evict, the visitor waits until there is a descriptor again.
        drop((idle, newcomer));
        eventually(|| fixture.server.connections() == 0);
        files.extend(take_all());
        files.pop();
        let mut waiting = fixture.send(get("/later"));
        std::thread::sleep(std::time::Duration::from_millis(50));
        assert_eq!(fixture.server.connections(), 0);
        files.clear();
        assert_eq!(waiting.answer().text(), "/later");
    });
}
