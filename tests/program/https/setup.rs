//! `linklet setup`, with the test in systemd's place.

use std::fs;
use std::io::Write;
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use super::Secure;
use super::pebble::Pebble;
use crate::server::service::ANY_PORT;
use crate::support::eventually;
use crate::support::program::{Ran, assert_has};
use crate::support::wire::post;

const DOMAIN: &str = "sho.example";

/// It notes each call, and leaves a restart or a reload to the test.
const SYSTEMCTL: &str = r#"#!/bin/sh
echo "$*" >>calls
case $1 in
show) echo ActiveState=$(cat socket-state) ;;
restart | reload)
    touch "asked-$1"
    while [ -e "asked-$1" ]; do sleep 0.05; done
    [ ! -e broken ] || { rm broken; echo "Job failed" >&2; exit 1; }
esac
"#;

struct Machine {
    secure: Secure,
    pebble: Pebble,
}

impl Machine {
    /// The ports are written already, since a test can't have 443 and 80.
    fn new() -> Self {
        let secure = Secure::new();
        let mut pebble = Pebble::new(secure.http, secure.https, 90 * 86_400);
        pebble.start(0);
        let folder = &secure.service.folder;
        secure.service.configure(&format!(
            "{ANY_PORT}# Mine.\n[https]\nlisten = '{}'\nhttp_listen = '{}'\n{}",
            secure.https,
            secure.http,
            pebble.settings()
        ));
        folder.write("systemctl", SYSTEMCTL);
        fs::set_permissions(folder.path("systemctl"), PermissionsExt::from_mode(0o755)).unwrap();
        folder.write("socket-state", "active");
        folder.write("hosts", format!("127.0.0.1 {DOMAIN} new.example\n"));
        folder.write("nsswitch.conf", "hosts: files\n");
        Self { secure, pebble }
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.secure.service.folder.path(name)).unwrap_or_default()
    }

    /// With names of its own, so that no DNS server is asked.
    fn setup(&mut self, arguments: &[&str], typed: &str) -> Ran {
        let script = "mount --bind hosts /etc/hosts && mount --bind nsswitch.conf /etc/nsswitch.conf \
                      && exec \"$0\" setup \"$@\"";
        let wrapper = ["unshare", "--map-root-user", "--mount", "sh", "-c", script];
        let folder = self.secure.service.folder.path("");
        let mut command = self.secure.service.folder.command_under(&wrapper, arguments);
        command.env("PATH", format!("{}:/usr/bin:/bin", folder.display()));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        // It may have ended without asking.
        let _ = child.stdin.take().unwrap().write_all(typed.as_bytes());
        eventually(|| {
            let [restart, reload] = ["asked-restart", "asked-reload"].map(|name| folder.join(name));
            if restart.exists() {
                if self.secure.service.is_running() {
                    self.secure.service.stop();
                }
                if self.read("linklet.toml").contains("base_url") && !folder.join("broken").exists()
                {
                    self.secure.start();
                }
                fs::remove_file(restart).unwrap();
            } else if reload.exists() {
                self.secure.reload();
                fs::remove_file(reload).unwrap();
            }
            child.try_wait().unwrap().is_some()
        });
        Ran::from(child.wait_with_output().unwrap())
    }
}

#[test]
#[ignore = "run by tests/acme/run"]
fn setup_asks_for_the_terms_gives_a_working_key_and_may_be_run_again() {
    let mut machine = Machine::new();
    let arguments = ["https://Sho.Example/", "--email", "me@example.com", "--public"];
    let first = machine.setup(&arguments, "y\n").with_status(0);
    assert_has(&first.errors, &["terms", "Do you agree?"]);
    assert_has(&first.out, &["https://sho.example/admin", "valid until"]);
    let key = first.out.lines().find_map(|line| line.strip_prefix("Admin key")).unwrap().trim();
    let browser = machine.pebble.trust();
    let mut client = browser.connect_as(DOMAIN, Ipv4Addr::LOCALHOST, machine.secure.https);
    assert_eq!(
        client.send(post("/admin/sign-in", format!("key={key}").as_bytes())).answer().status,
        303
    );
    let settings = machine.read("linklet.toml");
    assert_has(&settings, &["# Mine.", "public = true", "me@example.com", "acme_ca_file"]);

    let again = machine.setup(&[DOMAIN, "--json"], "").with_status(0).json();
    assert!(again["key"].is_null() && again["certificate"]["error"].is_null(), "{again}");
    assert_eq!((machine.read("linklet.toml"), machine.pebble.orders()), (settings, 1));
    assert_eq!(machine.read("calls").matches("restart").count(), 1);
}

#[test]
#[ignore = "run by tests/acme/run"]
fn what_usually_goes_wrong_is_explained_and_changes_nothing() {
    let mut machine = Machine::new();
    let settings = machine.read("linklet.toml");
    let unchanged = "Nothing was changed";
    machine.setup(&["other.example"], "y\n").fails(1, &["doesn't resolve", "A record", unchanged]);
    for typed in ["", "n\n", "\n"] {
        machine.setup(&[DOMAIN], typed).fails(1, &["--agree-terms", unchanged]);
    }
    machine.pebble.stop();
    machine.setup(&[DOMAIN], "y\n").fails(1, &["can't reach 127.0.0.1", unchanged]);
    machine.secure.service.folder.write("socket-state", "inactive");
    let taken = format!("port {} is taken", machine.secure.https.port());
    machine.setup(&[DOMAIN], "y\n").fails(1, &[&taken, "proxy", unchanged]);
    assert_eq!(machine.read("linklet.toml"), settings);
    assert!(machine.read("calls").lines().all(|call| call.starts_with("show")));
}

#[test]
#[ignore = "run by tests/acme/run"]
fn a_service_that_does_not_start_gets_its_old_settings_back() {
    let mut machine = Machine::new();
    let settings = machine.read("linklet.toml");
    machine.secure.service.folder.write("broken", "");
    machine.setup(&[DOMAIN, "--agree-terms"], "").fails(1, &["Job failed", "old settings again"]);
    assert_eq!(machine.read("linklet.toml"), settings);
}

#[test]
#[ignore = "run by tests/acme/run"]
fn a_port_that_the_authority_cannot_reach_is_explained_and_a_second_run_tries_at_once() {
    let mut machine = Machine::new();
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    machine.pebble.stop();
    machine.pebble.validate_on(closed);
    machine.pebble.start(0);
    machine.setup(&[DOMAIN, "--agree-terms"], "").fails(1, &["could not verify", "tries again at"]);
    assert_eq!((machine.pebble.orders(), machine.read("calls").contains("reload")), (1, false));
    machine.pebble.stop();
    machine.pebble.validate_on(machine.secure.http);
    machine.pebble.start(0);
    assert_has(&machine.setup(&[DOMAIN], "").with_status(0).out, &["Admin key"]);
}

#[test]
#[ignore = "run by tests/acme/run"]
fn a_domain_with_links_is_replaced_only_on_request_and_once_the_new_one_works() {
    let mut machine = Machine::new();
    machine.setup(&[DOMAIN, "--agree-terms"], "").with_status(0);
    machine.secure.add_link();
    let settings = machine.read("linklet.toml");
    machine.setup(&["new.example"], "\n").fails(1, &["domain add new.example", "--replace"]);
    assert_eq!(machine.read("linklet.toml"), settings);

    machine.pebble.stop();
    machine.setup(&["new.example"], "y\n").fails(1, &["can't reach", "old settings again"]);
    assert_eq!(machine.read("linklet.toml"), settings);
}
