//! Instructions and system calls for a request, which unlike times are the same in every run.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::links::{Fixture, visit_requests};
use crate::process::{output_of, scratch_folder};
use crate::report::Report;
use crate::speed::creation;
use crate::wire::Client;
use crate::wrk::CONNECTIONS;

const LINKS: usize = 100_000;
const REQUESTS: usize = 300 * CONNECTIONS;

/// Of all of the server's threads, under callgrind. `PROFILES` names a folder to keep its files in.
pub fn per_request(fixture: &Fixture, report: &mut Report) {
    let (site, scratch) = (fixture.site_with(LINKS, 32), scratch_folder());
    let folder = std::env::var_os("PROFILES").map_or(scratch.path().into(), PathBuf::from);
    let output = format!("--callgrind-out-file={}", folder.join("callgrind").display());
    let callgrind = ["valgrind", "--tool=callgrind", "--collect-systime=yes", "--fair-sched=yes"];
    let server =
        site.start_under(&[&callgrind[..], &["--instr-atstart=no", &output]].concat(), 256);
    let control = |command: &str| {
        output_of(
            Command::new("callgrind_control").args([command, &server.process.id().to_string()]),
        );
    };
    let key = server.key();
    let links = fixture.links[..LINKS].iter();
    let codes = links.clone().step_by(LINKS / REQUESTS).map(|link| link.code.clone());
    let visits: Vec<_> = visit_requests(codes, "").take(REQUESTS).collect();
    let creations: Vec<_> =
        links.zip(0..REQUESTS as u32).map(|(link, n)| creation(link, n, &key)).collect();

    server.process.wait_until_idle();
    control("--instr=on");
    for (dump, (what, requests, status)) in
        [("redirect", visits, 302), ("creation", creations, 201)].into_iter().enumerate()
    {
        let mut clients: Vec<_> =
            (0..CONNECTIONS).map(|_| Client::connect(server.address)).collect();
        control("--zero");
        for round in requests.chunks(CONNECTIONS) {
            clients.iter_mut().zip(round).for_each(|(client, request)| _ = client.send(request));
            clients.iter_mut().for_each(|client| assert_eq!(client.answer().status, status));
        }
        control("--dump");
        let profile = fs::read_to_string(folder.join(format!("callgrind.{}", dump + 1))).unwrap();
        let totals = profile.lines().find_map(|line| line.strip_prefix("totals: ")).unwrap();
        let mut each =
            totals.split(' ').map(|total| total.parse::<f64>().unwrap() / REQUESTS as f64);
        report.note(format_args!("Instructions for a {what}"), each.next().unwrap().round());
        report.note(
            "System calls, and readings of the clock",
            format_args!("{:.2}", each.next().unwrap()),
        );
    }
}
