//! `import` and `export`.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Stdio};

use rustix::process::Signal;
use serde_json::{Value, json};

use super::site::{Site, numbered_links};
use crate::support::eventually;
use crate::support::program::{Ran, assert_has};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/import");

/// A fixture, how many links it has, and where some of its codes lead.
type Source = (&'static str, u64, &'static [(&'static str, &'static str)]);

#[rustfmt::skip]
const SOURCES: [Source; 12] = [
    ("bitly-bitlinks.csv", 3, &[("1AbCdEf", "https://example.com/report"), ("report", "https://example.com/report")]),
    ("bitly.csv", 3, &[("spring", "https://example.com/spring"), ("4gone00", "404")]),
    ("chhoto.json", 2, &[("brave-otter", "https://example.com/otters")]),
    ("dub.csv", 2, &[("thé", "https://example.org/tea")]),
    ("kutt.json", 3, &[("slides", "https://example.com/slides"), ("secret", "410"), ("spam", "410")]),
    ("linklet.csv", 2, &[("007", "https://example.org/agent")]),
    ("linklet.jsonl", 3, &[("Xk7mPq2", "https://example.org/a?b=1&c=2"), ("prize", "410")]),
    ("plain-codes.csv", 3, &[("café", "https://example.org/coffee?size=large")]),
    ("plain.txt", 3, &[]),
    ("shlink.csv", 2, &[("team/wiki", "https://example.org/wiki")]),
    ("yourls-plugin.csv", 2, &[("jobs", "https://example.org/jobs?team=ops")]),
    ("yourls-table.csv", 3, &[("ozh", "https://example.com/blog"), ("Ozh", "https://example.org/other")]),
];

fn counts(report: &Value) -> [u64; 3] {
    ["imported", "unchanged", "refused"].map(|name| report[name].as_u64().unwrap())
}

/// Links whose destinations no dictionary can shorten.
fn bulky_links(count: usize, url_bytes: usize) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    let mut path = || (0..url_bytes).map(|_| random.alphanumeric()).collect::<String>();
    (0..count).map(|number| format!("n{number},https://example.com/{}\n", path())).collect()
}

#[test]
fn each_sources_codes_redirect_and_a_second_import_changes_nothing() {
    let site = Site::running();
    for (name, links, codes) in SOURCES {
        let file = format!("{FIXTURES}/{name}");
        assert_eq!(counts(&site.json(&["import", &file])), [links, 0, 0], "{name}");
        for (code, destination) in codes {
            assert_eq!(site.visit(code), *destination, "{name}");
        }
        let before = site.ok(&["export"]);
        assert_eq!(counts(&site.json(&["import", &file])), [0, links, 0], "{name}");
        assert_eq!(site.ok(&["export"]), before, "{name}");
    }
    assert_eq!(site.visit(&site.codes(&["/third"])[0]), "https://example.net/third#part");
}

#[test]
fn an_export_in_either_format_gives_a_fresh_instance_the_same_links() {
    let site = Site::running();
    for (name, ..) in SOURCES {
        site.ok(&["import", &format!("{FIXTURES}/{name}")]);
    }
    site.ok(&["add", "example.com", "--title", "=1;\"two\"\n'three", "--tag", "a|b"]);
    // One owner's two generated codes for one destination.
    let key = site.ok(&["key", "create", "twins"]);
    site.post("/api/shorten", Some(&key), &json!({"url": "example.com/twin"}));
    site.post("/api/shorten", Some(&key), &json!({"url": "example.com/other"}));
    site.ok(&["edit", &site.codes(&[])[0], "--url", "example.com/twin"]);
    for format in ["jsonl", "csv"] {
        let fresh = Site::running();
        fresh.write("links", site.ok(&["export", "--format", format]));
        let piped = File::open(fresh.path("links")).unwrap();
        let report = Ran::of(fresh.command(&["import", "-"]).stdin(piped)).with_status(0);
        assert_has(&report.out, &["team, twins", "key rotate"]);
        assert_eq!(report.errors, "", "no progress bar without a terminal");
        assert_eq!(fresh.ok(&["export"]), site.ok(&["export"]), "{format}");
    }
}

#[test]
fn old_short_urls_work_whatever_their_signs_after_a_restart_and_a_snapshot() {
    let mut site = Site::running();
    for name in ["yourls-punctuation.csv", "shlink-escaped-codes.csv", "shlink-base-path.csv"] {
        site.ok(&["import", &format!("{FIXTURES}/{name}")]);
    }
    let signs = "!$%&'()*+,.:;=@[]^{|}~€";
    site.write("links.csv", format!("handle,url\n\"x{signs}\",https://guest@example.com/board\n"));
    site.run(&["import", "links.csv"]).fails(1, &["--column"]);
    site.ok(&["import", "links.csv", "--column", "code=handle"]);
    for makes_snapshot in [false, true, false] {
        for (code, end) in [
            ("q&a", "0"),
            ("@team", "1"),
            ("$5off", "2"),
            ("c++", "3"),
            ("地図", "map"),
            ("news+", "news"),
            ("abc12", "a"),
        ] {
            assert_eq!(site.visit(code), format!("https://example.com/{end}"));
        }
        assert_eq!(site.visit(&format!("x{signs}")), "https://guest@example.com/board");
        if makes_snapshot {
            site.ok(&["compact"]);
        }
        site.stop(Signal::KILL);
        site.start(&[]);
    }
    let fresh = Site::running();
    fresh.write("links.csv", site.ok(&["export", "--format", "csv"]));
    fresh.ok(&["import", "links.csv"]);
    assert_eq!(fresh.codes(&[]), site.codes(&[]));
}

#[test]
fn a_dry_run_changes_nothing_and_gives_the_real_runs_report() {
    let site = Site::running();
    site.ok(&["add", "https://example.com/here", "--code", "here"]);
    let troubles = "n1,https://example.com/1\nn2,https://example.com/other\nn3,EXAMPLE.com/3\n\
                    here,https://example.com/here\nhere,https://example.com/elsewhere\n\
                    ,https://example.com/bare\n,example.com/bare\nno url,\napi,https://example.com/\n\
                    fixed,ftp://example.com/\nfixed,https://example.com/fixed\n";
    // Repeats fall both in the batch of their first row and in a later one.
    site.write("links.csv", format!("code,url\n{}{troubles}{troubles}", numbered_links(600)));
    let mut foreseen =
        site.run(&["import", "links.csv", "--dry-run", "--json"]).with_status(1).json();
    assert_eq!(site.codes(&[]), ["here"]);
    let real = site.run(&["import", "links.csv", "--json"]).with_status(1).json();
    assert_eq!(counts(&real), [602, 10, 10]);
    assert_eq!(foreseen["dry_run"].take(), true);
    foreseen["dry_run"] = false.into();
    assert_eq!(foreseen, real);
}

#[test]
fn each_row_left_out_is_reported_in_order_with_its_line_and_cause() {
    let site = Site::running();
    site.write(
        "links.csv",
        "code,url\na,example.com\na,example.org\n\nb,\nc d,example.com\ne,example.net",
    );
    let report = site.run(&["import", "links.csv"]).with_status(1).out;
    let lines: Vec<_> = report.lines().collect();
    assert_has(lines[0], &["line 3: refused", "leads somewhere else"]);
    assert_has(lines[1], &["line 5: refused", "no destination"]);
    assert_has(lines[2], &["line 6: refused", "can't hold ' '"]);
    assert_eq!(site.codes(&[]), ["e", "a"]);
    site.run(&["import", "absent.csv"]).fails(1, &["absent.csv", "No such file"]);
}

#[test]
fn the_rows_before_a_cut_in_the_file_go_in_and_the_import_fails() {
    let site = Site::running();
    site.write("links.json", r#"[{"shortlink":"a","longlink":"https://example.com/"},{"shortl"#);
    assert_has(&site.run(&["import", "links.json"]).with_status(1).out, &["Stopped", "ends in"]);
    assert_eq!(site.codes(&[]), ["a"]);
}

#[test]
fn flags_settle_an_encoding_and_an_order_of_dates() {
    let site = Site::running();
    site.write(
        "links.csv",
        b"code,url,title,created_at\na,https://example.com/,caf\xe9,03/04/2024\n",
    );
    let mut command = vec!["import", "links.csv"];
    for (flag, value) in [("--encoding", "windows-1252"), ("--date-order", "dmy")] {
        assert_has(&site.run(&command).with_status(1).out, &[flag]);
        command.extend([flag, value]);
    }
    site.ok(&command);
    assert_has(&site.ok(&["show", "a"]), &["café", "2024-04-03"]);
}

#[test]
fn an_import_stops_at_a_full_store_and_goes_on_once_there_is_room() {
    // The connections leave little room, so that few links fill it.
    let mut site = Site::stopped("max_connections = 88");
    site.start(&[]);
    site.write("links.csv", bulky_links(170, 30_000));
    let foreseen = site.json(&["import", "links.csv", "--dry-run"]);
    assert_has(&foreseen["notes"].to_string(), &["raise `memory`"]);
    let report = site.run(&["import", "links.csv", "--json"]).with_status(1).json();
    let [imported, _, refused] = counts(&report);
    assert_eq!((&report["stopped"]["line"], refused), (&json!(imported + 1), 0));
    assert_has(report["stopped"]["message"].as_str().unwrap(), &["full", "`memory`"]);

    site.stop(Signal::TERM);
    site.start(&["--memory", "32MiB"]);
    assert_eq!(counts(&site.json(&["import", "links.csv"])), [170 - imported, imported, 0]);
    site.stop(Signal::TERM);
    site.run(&["serve"]).fails(2, &["don't fit"]);
    assert_eq!(site.ok(&["export"]).lines().count(), 170, "an export takes the room it needs");
}

#[test]
fn a_stopped_server_gives_the_same_export_and_its_files_stay_as_they_are() {
    let mut site = Site::stopped("");
    site.run(&["export"]).fails(1, &["holds no linklet data"]);
    site.start(&[]);
    site.ok(&["import", &format!("{FIXTURES}/linklet.jsonl")]);
    let running = site.ok(&["export", "--format", "csv"]);
    site.stop(Signal::KILL);
    let files = || -> Vec<_> {
        let entries = fs::read_dir(site.path("data")).unwrap();
        entries.map(|entry| fs::read(entry.unwrap().path()).ok()).collect()
    };
    let before = files();
    assert_eq!(site.ok(&["export", "--format", "csv"]), running);
    assert!(files() == before);
}

#[test]
fn an_export_that_is_cut_off_fails() {
    let mut site = Site::stopped("");
    site.start(&["--memory", "32MiB"]);
    site.write("links.csv", bulky_links(100, 20_000));
    site.ok(&["import", "links.csv"]);
    let mut export = site.command(&["export"]);
    let mut export = export.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut links = BufReader::new(export.stdout.take().unwrap());
    links.skip_until(b'\n').unwrap();
    site.stop(Signal::KILL);
    links.read_to_end(&mut Vec::new()).unwrap();
    let ended = export.wait_with_output().unwrap();
    assert_eq!(ended.status.code(), Some(1));
    assert_has(&String::from_utf8_lossy(&ended.stderr), &["the export is incomplete"]);
}

#[test]
fn an_export_or_a_list_that_pauses_holds_nothing_and_outlasts_a_restart() {
    let mut site = Site::running();
    site.write("links.csv", numbered_links(3000));
    site.ok(&["import", "links.csv"]);
    let pause = |site: &Site, arguments: &[&str]| {
        let mut child = site.command(arguments).stdout(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap());
        output.fill_buf().unwrap();
        (child, output)
    };
    let commands = [&["export"][..], &["list", "--all", "--json"]];
    let whole = commands.map(|command| site.ok(command));
    let mut paused = Vec::from(commands.map(|command| pause(&site, command)));
    // Until the export has filled its pipe, it may be between two pieces.
    let is_writing = |child: &Child| {
        fs::read_to_string(format!("/proc/{}/wchan", child.id())).unwrap().contains("pipe_write")
    };
    eventually(|| paused.iter().all(|(child, _)| is_writing(child)));
    assert_eq!(site.stop(Signal::KILL), None);
    // This one reads the directory itself, and must not keep it locked.
    paused.push(pause(&site, &["export"]));
    site.start(&[]);
    for ((mut child, output), whole) in paused.into_iter().zip(whole.iter().cycle()) {
        assert!(std::io::read_to_string(output).unwrap() == *whole);
        assert!(child.wait().unwrap().success());
    }
}
