//! What all commands share: settings, exit statuses, pipes and the manual.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::Signal;

use super::site::{Site, numbered_links};
use crate::support::program::{PROGRAM, Ran, assert_has};

#[test]
fn check_prints_shares_that_add_up_to_the_memory() {
    let site = Site::stopped("");
    let [small, large] = ["16MiB", "96MiB"].map(|size| site.json(&["check", "--memory", size]));
    let shares = large["shares"].as_object().unwrap().values();
    assert_eq!(shares.map(|bytes| bytes.as_u64().unwrap()).sum::<u64>(), 96 << 20);
    assert!(large["links_capacity"].as_u64() > small["links_capacity"].as_u64());
    assert_has(&site.ok(&["check"]), &["limiter", "16.0 MiB", "links of typical length fit"]);
    assert!(!site.path("data").exists());
}

#[test]
fn wrong_settings_exit_with_2_and_name_the_key_and_line() {
    let site = Site::stopped("memroy = \"32MiB\"\n");
    for command in ["serve", "check", "status", "export", "verify"] {
        site.run(&[command]).fails(2, &["memroy", "line 6"]);
    }
    let site = Site::stopped("");
    site.run(&["serve", "--memory", "1MiB"]).fails(2, &["16MiB"]);
    site.run(&["check", "--config", "absent.toml"]).fails(2, &["absent.toml"]);
    site.run(&["takedown"]).fails(2, &["--code"]);
    Ran::of(site.command(&["export"]).env("LINKLET_MEMORY", "much"))
        .fails(2, &["LINKLET_", "much"]);
}

#[test]
fn an_empty_variable_is_unset_and_a_mistyped_one_is_named() {
    let site = Site::stopped("");
    let empty = ["LINKLET_MEMORY", "LINKLET_BASE_URL", "LINKLET_DATA_DIR", "LINKLET_HTTPS_LISTEN"];
    let mut check = site.command(&["check"]);
    let ran = Ran::of(check.envs(empty.map(|name| (name, ""))).env("LINKLET_BASEURL", "x"));
    let ran = ran.with_status(0);
    assert_eq!(ran.out, site.ok(&["check"]));
    assert_eq!(ran.errors, "warning: the variable LINKLET_BASEURL is no setting, and is ignored\n");
}

#[test]
fn a_flag_before_or_after_the_command_beats_the_variable_which_beats_the_file() {
    let site = Site::stopped("");
    let data_dir = |arguments: &[&str]| {
        let ran =
            Ran::of(site.command(arguments).arg("--json").env("LINKLET_DATA_DIR", "variable"));
        ran.json()["data_dir"].clone()
    };
    assert_eq!(site.json(&["check"])["data_dir"], site.path("data").to_str().unwrap());
    assert_eq!(data_dir(&["check"]), "variable");
    assert_eq!(data_dir(&["check", "--data-dir", "flag"]), "flag");
    assert_eq!(data_dir(&["--data-dir", "flag", "check"]), "flag");
    site.write("other.toml", "memory = \"20MiB\"");
    assert_eq!(site.json(&["--config", "other.toml", "check"])["memory"], 20 << 20);
    site.run(&["key", "--data-dir", "between", "list"]).fails(1, &["between"]);
}

#[test]
fn with_no_server_a_command_says_where_it_looked_and_how_to_start_one() {
    let mut site = Site::stopped("");
    let expected = ["no server is running", "/data", "linklet serve"];
    site.run(&["add", "example.com"]).fails(1, &expected);
    site.start(&[]);
    site.stop(Signal::KILL);
    assert!(site.path("data/control.sock").exists());
    site.run(&["rm", "a", "b"]).fails(1, &expected);
}

#[test]
fn a_user_who_may_not_open_the_socket_is_told_who_may() {
    let site = Site::running();
    // By its descriptor, since the other user may be unable to reach the build directory.
    let mut command = Command::new("/proc/self/fd/0");
    command.stdin(File::open(PROGRAM).unwrap()).env_clear();
    command.args(["status", "--config", "/dev/null", "--data-dir"]).arg(site.path("data"));
    if rustix::process::geteuid().is_root() {
        command.uid(65_534).gid(65_534);
    } else {
        fs::set_permissions(site.path("data/control.sock"), Permissions::from_mode(0o0)).unwrap();
    }
    Ran::of(&mut command).fails(1, &["may not open", "control.sock", "sudo"]);
}

#[test]
fn a_second_server_is_refused_and_the_first_stops_cleanly() {
    let mut site = Site::running();
    site.run(&["serve"]).fails(1, &["in use by another linklet"]);
    Ran::of(site.command(&["serve"]).env("RUST_LOG", "off")).fails(1, &["in use"]);
    assert_eq!(site.stop(Signal::TERM), Some(0));
}

#[test]
fn a_closed_pipe_is_quiet_and_cuts_no_change_short_but_a_full_disk_is_a_failure() {
    let site = Site::running();
    let unread = |arguments: &[&str]| {
        let (_, writer) = std::io::pipe().unwrap();
        Ran::of(site.command(arguments).stdout(writer))
    };
    site.write("links.csv", format!("code,url\nbad,\n{}", numbered_links(1200)));
    assert_eq!(unread(&["import", "links.csv"]).with_status(1).errors, "");
    assert_eq!(site.json(&["status"])["links"], 1200);
    for command in [&["list", "--all"][..], &["export"], &["man"], &["completions", "zsh"]] {
        assert_eq!(unread(command).with_status(0).errors, "");
        let full = File::options().write(true).open("/dev/full").unwrap();
        Ran::of(site.command(command).stdout(full)).fails(1, &["output is incomplete"]);
    }
}

#[test]
fn the_man_page_the_completions_and_the_manual_cover_every_command() {
    let site = Site::stopped("");
    let commands_in = |help: String| -> Vec<String> {
        let lines = help.lines().skip_while(|line| *line != "Commands:").skip(1);
        let names = lines.map_while(|line| line.split_whitespace().next());
        names.filter(|name| !["help", "key", "domain"].contains(name)).map(String::from).collect()
    };
    let mut commands = commands_in(site.ok(&["--help"]));
    for group in ["key", "domain"] {
        let names = commands_in(site.ok(&[group, "-h"]));
        commands.extend(names.iter().map(|name| format!("{group} {name}")));
    }
    assert!(commands.len() > 20);
    let (page, script) = (site.ok(&["man"]), site.ok(&["completions", "bash"]));
    for command in commands {
        assert_has(&page, &[&format!(".SS \"linklet {command}\"")]);
        assert_has(&script, &[command.rsplit(' ').next().unwrap()]);
        assert_has(include_str!("../../../docs/commands.md"), &[&format!("`{command}")]);
    }
    assert_has(&page, &["date\\-order", "LINKLET_MEMORY"]);
    assert!(!page.contains(site.path("").to_str().unwrap()));
}
