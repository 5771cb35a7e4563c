//! What the detector knows after a kill.

use crate::support::client::agent_config;
use crate::support::program::{Folder, PROGRAM, Server};
use crate::support::{Client, NO_LIMITS, PUBLIC, Reply};

/// From a network of the number's own.
fn shorten(server: &Server, network: u32, url: &str) -> Reply {
    let client = Client::new(agent_config().build().into(), server.address);
    client.with("X-Forwarded-For", &format!("10.0.{network}.1")).shorten(url)
}

#[test]
fn a_kill_keeps_what_is_familiar_and_what_was_flagged() {
    let settings = format!("listen = '127.0.0.1:0'\ndata_dir = 'data'\n{PUBLIC}{NO_LIMITS}");
    let folder = Folder::new(PROGRAM, &settings);
    let server = folder.start();
    shorten(&server, 0, "9gag.com").json(201);
    let is_flagged = |n| shorten(&server, 1, &format!("usps-{n}.com")).json(201)["flagged"] == true;
    assert_eq!([1, 2, 3, 4, 5].map(is_flagged), [false, false, false, false, true]);
    server.kill();

    let server = folder.start();
    assert_eq!(shorten(&server, 2, "usps-5.com/again").json(201)["flagged"], true);
    assert!((1..=24).any(|n| shorten(&server, n, &format!("gag{n}.com")).status == 429));
    assert_eq!(shorten(&server, 99, "9gag.com/cats").json(201)["flagged"], false);
    server.stop();
}
