//! A link that may be followed five times, and a hundred visitors at once.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rustix::process::Signal;
use serde_json::json;

use crate::client::random_url;
use crate::support::program::{Folder, Server};
use crate::support::{NO_LIMITS, in_parallel};

const MAX_CLICKS: usize = 5;
const VISITORS: usize = 100;
const ROUNDS: usize = 20;

/// How many visitors were redirected, and how many were told that the link is used up.
fn rush(server: &Server, code: &str, after_redirect: impl Fn() + Sync) -> [usize; 2] {
    let statuses = in_parallel(VISITORS, || {
        let status = server.visitor().try_send(&format!("GET /{code}"), "")?.status;
        if status == 302 {
            after_redirect();
        }
        Some(status)
    });
    [302, 410].map(|wanted| statuses.iter().filter(|status| **status == Some(wanted)).count())
}

#[test]
#[ignore = "run by tests/stress/run"]
fn five_of_a_hundred_visitors_are_redirected_and_none_after_a_kill() {
    let folder = Folder::public(NO_LIMITS);
    let mut server = folder.start();
    let key = folder.admin_key();
    for round in 0..ROUNDS {
        let codes = [format!("whole{round}"), format!("cut{round}")];
        for code in &codes {
            let link = json!({"code": code, "url": random_url(), "max_clicks": MAX_CLICKS});
            server.holder_of(&key).create(link);
        }
        let [whole, cut] = &codes;
        assert_eq!(rush(&server, whole, || ()), [MAX_CLICKS, VISITORS - MAX_CLICKS]);

        let redirects = AtomicUsize::new(0);
        let [before, _] = rush(&server, cut, || {
            if redirects.fetch_add(1, Relaxed) == round % MAX_CLICKS {
                server.signal(Signal::KILL);
            }
        });
        server.kill();
        server = folder.start();
        assert_eq!(rush(&server, whole, || ()), [0, VISITORS]);
        // A click may be spent on a visitor whom the kill cut off.
        let [after, _] = rush(&server, cut, || ());
        assert!(before + after <= MAX_CLICKS, "{before} before the kill, and {after} after");
    }
    server.stop();
}
