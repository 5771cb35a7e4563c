//! An entry point for fuzzers: what must hold of an import, whatever the file.

use super::{DateOrder, Format, Options, Outcome, Reader, Row, Site, write_header, write_row};
use crate::link::{Code, Tags};

/// Imports any bytes. Panics if lines are out of order, if a message could steer a terminal, or if
/// the links don't survive an export.
pub fn check(file: &[u8]) {
    let rows = import(file, Options::default());
    let encoding = ["utf-16le", "windows-1252", "shift_jis"][file.len() % 3].parse().ok();
    let choice = ["code=", "code=1", "url=2", "title=url"][file.len() % 4];
    let columns = choice.parse().into_iter().collect();
    let site = Site { base_path: "s".into(), added_domains: Vec::new() };
    import(file, Options { encoding, date_order: Some(DateOrder::DayFirst), columns, site });
    for format in [Format::Jsonl, Format::Csv] {
        assert_eq!(import(&export(&rows, format), Options::default()), rows, "{format:?}");
    }
}

fn import(file: &[u8], options: Options) -> Vec<Row> {
    let mut reader = match Reader::from_bytes(file, options) {
        Ok(reader) => reader,
        Err(error) => {
            assert_printable(&error.to_string());
            return Vec::new();
        }
    };
    let (mut links, mut line) = (Vec::new(), 1);
    for record in &mut reader {
        let Ok(record) = record.inspect_err(|error| assert_printable(&error.to_string())) else {
            continue;
        };
        assert!((line..=file.len() as u64).contains(&record.line), "{line}, then {record:?}");
        line = record.line;
        match record.outcome {
            Outcome::Links { rows, remarks } => {
                for remark in remarks {
                    assert_printable(&remark);
                }
                links.extend(rows);
            }
            Outcome::Skipped(why) | Outcome::Refused(why) => assert_printable(&why),
        }
    }
    for note in reader.notes() {
        assert_printable(&note);
    }
    links.retain(could_be_stored);
    links
}

/// The server refuses or rewrites any other row, so none is ever exported.
fn could_be_stored(row: &Row) -> bool {
    let code = row.code.as_deref().unwrap_or_default();
    url::Url::parse(&row.url).is_ok_and(|url| url.as_str() == row.url && url.has_host())
        && Code::parse_imported(code).is_ok_and(|parsed| parsed.as_str() == code)
        && Tags::parse(&row.tags).is_ok_and(|tags| tags.iter().eq(&row.tags))
}

fn export(rows: &[Row], format: Format) -> Vec<u8> {
    let mut file = Vec::new();
    write_header(format, &mut file).expect("a vector takes any write");
    for row in rows {
        write_row(format, row, &mut file).expect("so it takes a row");
    }
    file
}

fn assert_printable(message: &str) {
    assert!(!message.contains(char::is_control), "{message:?}");
}
