//! An entry point for fuzzers: what must hold of a blocklist, whatever the file.

use std::io::Write;

use super::line::Entry;
use super::{FileBlocklist, read_file};

/// Panics if a message could steer a terminal, or if the list lets through what the file names.
pub fn check(bytes: &[u8]) {
    let mut file = tempfile::NamedTempFile::new().expect("TMPDIR is writable");
    file.write_all(bytes).expect("TMPDIR has room");
    let paths = [file.path().to_owned()];
    let entries = match FileBlocklist::count(&paths) {
        Ok(entries) => entries,
        Err(error) => return assert_printable(&error.to_string()),
    };
    let mut list = FileBlocklist::with_capacity(entries, [0; 16]);
    assert_eq!(list.load(&paths).ok(), Some(entries));
    list.odd_lines().iter().for_each(|line| assert_printable(&line.to_string()));
    let blocks = |entry| match entry {
        Entry::Domain(domain) => assert!(list.covers(domain.as_str()), "{domain:?}"),
        Entry::Page(url) => assert!(list.has_page(url.as_str()), "{url}"),
    };
    read_file(file.path(), blocks).expect("it was just read");
}

fn assert_printable(message: &str) {
    assert!(!message.contains(char::is_control), "{message:?}");
}
