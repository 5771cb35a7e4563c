//! Blocklist files that grow until they and the links don't both fit.

use rustix::process::Signal;
use serde_json::Value;

use super::service::{ANY_PORT, Service};
use crate::support::program::assert_has;

/// The connections leave little room, so that few links fill it.
fn settings() -> String {
    format!(
        "{ANY_PORT}data_dir = 'data'\nmax_connections = 80\n[abuse]\nblocklist_files = ['list']"
    )
}

fn write_list(service: &Service, domains: usize) {
    service
        .folder
        .write("list", (0..domains).map(|n| format!("d{n}.example\n")).collect::<String>());
}

/// In `memory`, with links of 600 letters that don't compress.
fn with_links(memory: &str, links: usize) -> Service {
    let mut service = Service::new(&settings());
    write_list(&service, 1);
    service.spawn(Vec::new(), &[("LINKLET_MEMORY", memory)]);
    service.notified("READY=1");
    let mut random = fastrand::Rng::with_seed(1);
    let row = |number| {
        let path: String = (0..600).map(|_| random.alphanumeric()).collect();
        format!("n{number},https://example.com/{path}\n")
    };
    service.folder.write("links.csv", (0..links).map(row).collect::<String>());
    service.folder.ok(&["import", "links.csv"]);
    service
}

fn warning_of(service: &Service, command: &str) -> Value {
    service.folder.run(&[command, "--json"]).with_status(0).json()["blocklist_warning"].take()
}

fn is_blocked(service: &Service, number: usize) -> bool {
    service.folder.run(&["add", &format!("https://d{number}.example/")]).errors.contains("blocked")
}

#[test]
fn a_grown_list_makes_way_for_the_links_and_every_voice_says_how_far() {
    let mut service = with_links("16MiB", 2850);
    assert_eq!(
        [warning_of(&service, "check"), warning_of(&service, "status")],
        [(); 2].map(|()| Value::Null)
    );

    write_list(&service, 25_000);
    service.signal(Signal::HUP);
    service.notified("READY=1");
    let stale = warning_of(&service, "status");
    assert_has(stale.as_str().unwrap(), &["grown to 25000 domains", "NOT in force"]);
    assert!(is_blocked(&service, 0) && !is_blocked(&service, 1));
    let whole = "all 25000 entries in `blocklist_files` are in force";
    assert_has(&service.folder.run(&["check"]).with_status(0).errors, &[whole]);
    service.stop();
    service.start();
    assert_has(&service.log(), &[whole]);
    assert!(is_blocked(&service, 24_999));

    write_list(&service, 60_000);
    service.stop();
    let foreseen = warning_of(&service, "check").as_str().unwrap().to_owned();
    let in_force = foreseen.split("only the first ").nth(1).unwrap().split(' ').next().unwrap();
    service.start();
    let cut = format!("only the first {in_force} of the 60000 entries");
    assert_has(&service.log(), &[&cut]);
    service.signal(Signal::HUP);
    service.wait_for_log("the blocklist was not reloaded");
    assert_has(&service.folder.ok(&["status"]), &[&cut]);
    let in_force: usize = in_force.parse().unwrap();
    assert!(is_blocked(&service, in_force - 1) && !is_blocked(&service, in_force));
    assert_eq!(service.status_of("GET /n2849", ""), 302);

    let memory = foreseen.split('"').nth(1).unwrap();
    let advised = service.folder.run(&["check", "--memory", memory]).with_status(0);
    assert_eq!(advised.errors, "");
}

#[test]
fn check_refuses_a_memory_that_the_links_have_outgrown_as_the_start_does() {
    let mut service = with_links("20MiB", 4000);
    let refusal = ["the stored links don't fit in `memory`"];
    service.folder.run(&["check"]).fails(2, &refusal);
    service.folder.ok(&["check", "--memory", "20MiB"]);
    service.stop();
    service.folder.run(&["check"]).fails(2, &refusal);
    service.folder.run(&["serve"]).fails(2, &refusal);
}
