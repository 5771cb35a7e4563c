//! Reads a million rows of each kind of file, beside a bare parse of the same bytes.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Write};
use std::path::Path;
use std::time::Instant;

use linklet::transfer::{Options, Outcome, Reader};
use serde::de::IgnoredAny;

const ROWS: usize = 1_000_000;
const URL: &str = "https://www.example.com/articles/2024/a-page-of-typical-length?id=";

fn main() -> io::Result<()> {
    let directory = tempfile::tempdir()?;
    let path = directory.path().join("links");
    let yourls = "keyword,url,title,timestamp,ip,clicks\n";
    measure("YOURLS CSV", &path, [yourls, "\n", ""], |n| {
        format!("c{n},{URL}{n},\"Page, {n}\",2024-03-14 09:30:00,203.0.113.9,{n}")
    })?;
    measure("CSV read twice for its date order", &path, [yourls, "\n", ""], |n| {
        format!("c{n},{URL}{n},Page,{}/4/2024 09:30,,{n}", if n + 1 < ROWS { 3 } else { 25 })
    })?;
    measure("JSON Lines", &path, ["", "\n", ""], |n| {
        format!(
            r#"{{"url":"{URL}{n}","code":"c{n}","created_at":"2024-03-14T09:30:00Z","clicks":{n},"tags":["a"]}}"#
        )
    })?;
    measure("Kutt JSON on one line", &path, [r#"{"data":["#, ",", "]}"], |n| {
        format!(
            r#"{{"address":"c{n}","target":"{URL}{n}","visit_count":{n},"banned":false,"password":false,"created_at":"2024-03-14T09:30:00.000Z","expire_in":null}}"#
        )
    })?;
    measure("JSON map", &path, ["{", ",\n", "}"], |n| format!(r#""c{n}": "{URL}{n}""#))?;
    let status = std::fs::read_to_string("/proc/self/status")?;
    status.lines().filter(|line| line.starts_with("VmHWM")).for_each(|peak| println!("{peak}"));
    Ok(())
}

fn measure(
    name: &str,
    path: &Path,
    [start, between, end]: [&str; 3],
    row: impl Fn(usize) -> String,
) -> io::Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    for number in 0..ROWS {
        write!(file, "{}{}", if number == 0 { start } else { between }, row(number))?;
    }
    writeln!(file, "{end}")?;
    file.flush()?;

    let began = Instant::now();
    let input = BufReader::new(File::open(path)?);
    if name.contains("CSV") {
        csv::Reader::from_reader(input).records().try_for_each(|record| record.map(drop))?;
    } else {
        let mut values = serde_json::Deserializer::from_reader(input).into_iter::<IgnoredAny>();
        values.try_for_each(|value| value.map(drop))?;
    }
    let bare_seconds = began.elapsed().as_secs_f64();

    let began = Instant::now();
    let records = Reader::open(path, Options::default()).map_err(io::Error::other)?.flatten();
    let links = records.filter(|record| matches!(record.outcome, Outcome::Links { .. }));
    assert_eq!(links.count(), ROWS);
    let seconds = began.elapsed().as_secs_f64();
    println!("{name}: {seconds:.2} s, {:.1} times a bare parse", seconds / bare_seconds);
    Ok(())
}
