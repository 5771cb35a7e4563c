//! Large lists of blocked domains and pages, read from files and kept as hashes.

pub mod fuzz;
mod line;

use std::fmt;
use std::fs::File;
use std::hash::Hasher;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytes;
use siphasher::sip::SipHasher13;

use super::domain::{DomainError, and_parents, canonical_host};
use crate::link::Destination;
use crate::resident::touched_room;
use line::{Entry, PUNCTUATION, read_line};

const LINE_BYTES_MAX: usize = 64 * 1024;
const ODD_LINES_KEPT_MAX: usize = 10;
/// Set in a page's hash and clear in a domain's, so that each kind can be counted.
const PAGE_BIT: u64 = 1;

/// The entries of `blocklist_files`, as sorted keyed hashes. Among 200,000 of them, an unlisted
/// name or page matches by chance once in 10^13.
#[derive(Default)]
pub struct FileBlocklist {
    hashes: Vec<u64>,
    pages: usize,
    hasher: SipHasher13,
    odd_lines: Vec<OddLine>,
}

/// A line that was skipped, since it names no domain or page.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OddLine {
    path: PathBuf,
    number: usize,
    error: DomainError,
}

#[derive(Debug, thiserror::Error)]
pub enum BlocklistError {
    #[error("can't read the blocklist {}: {error}; correct blocklist_files", path.display())]
    Unreadable { path: PathBuf, error: io::Error },
    #[error(
        "{first}. Most of this file is like that ({odd_lines} lines); a blocklist has a URL or \
         a domain per line, or is a hosts file"
    )]
    WrongFormat { first: OddLine, odd_lines: usize },
}

impl FileBlocklist {
    /// The capacity that these files need. A repeated entry counts each time.
    pub fn count(paths: &[PathBuf]) -> Result<usize, BlocklistError> {
        paths.iter().map(|path| Ok(read_file(path, |_| ())?.entries)).sum()
    }

    pub fn memory_bytes(entries: usize) -> usize {
        entries * size_of::<u64>()
    }

    pub fn with_capacity(entries: usize, secret: [u8; 16]) -> Self {
        let hasher = SipHasher13::new_with_key(&secret);
        Self { hashes: touched_room(entries, 0), hasher, ..Self::default() }
    }

    /// Replaces the list with as many of the first entries as fit, and gives the number of all.
    /// It logs the lines that it skips. After an error the list is empty.
    pub fn load(&mut self, paths: &[PathBuf]) -> Result<usize, BlocklistError> {
        self.hashes.clear();
        self.pages = 0;
        self.odd_lines.clear();
        let listed = self.fill(paths).inspect_err(|_| self.hashes.clear())?;
        self.hashes.sort_unstable();
        self.hashes.dedup();
        self.pages = self.hashes.iter().filter(|hash| *hash & PAGE_BIT != 0).count();
        Ok(listed)
    }

    fn fill(&mut self, paths: &[PathBuf]) -> Result<usize, BlocklistError> {
        let capacity = self.hashes.capacity();
        let mut entries = 0;
        for path in paths {
            let tally = read_file(path, |entry| {
                if self.hashes.len() < capacity {
                    self.hashes.push(match entry {
                        Entry::Domain(domain) => self.domain_hash(domain.as_str()),
                        Entry::Page(url) => self.page_hash(url.as_str()),
                    });
                }
            })?;
            for line in &tally.first_odd_lines {
                log::warn!("{line} (skipped)");
            }
            if tally.odd_lines > tally.first_odd_lines.len() {
                log::warn!("{}: {} lines skipped in all", path.display(), tally.odd_lines);
            }
            if tally.entries == 0 {
                log::warn!(
                    "the blocklist {} names no domain or page; did a download fail?",
                    path.display()
                );
            }
            entries += tally.entries;
            self.odd_lines.extend(tally.first_odd_lines);
        }
        Ok(entries)
    }

    fn domain_hash(&self, name: &str) -> u64 {
        self.hasher.hash(name.as_bytes()) & !PAGE_BIT
    }

    fn page_hash(&self, url: &str) -> u64 {
        // A line can't show whether its last comma is the URL's own, so neither side has it.
        let url = url.split('#').next().unwrap_or_default().trim_end_matches(PUNCTUATION);
        let mut hasher = self.hasher;
        Destination::spell_page(url, |piece| hasher.write(piece.as_bytes()));
        hasher.finish() | PAGE_BIT
    }

    /// Whether the host, or a parent of it, is listed. Allocates nothing.
    pub fn covers(&self, host: &str) -> bool {
        let is_listed = |name: &str| self.hashes.binary_search(&self.domain_hash(name)).is_ok();
        self.domains() > 0 && and_parents(&canonical_host(host)).any(is_listed)
    }

    /// Whether the page of a serialised URL is listed, in any spelling. Allocates nothing.
    pub fn has_page(&self, url: &str) -> bool {
        self.pages > 0 && self.hashes.binary_search(&self.page_hash(url)).is_ok()
    }

    /// The first ten skipped lines of each file.
    pub fn odd_lines(&self) -> &[OddLine] {
        &self.odd_lines
    }

    pub fn domains(&self) -> usize {
        self.len() - self.pages
    }

    pub fn pages(&self) -> usize {
        self.pages
    }

    pub fn len(&self) -> usize {
        self.hashes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.hashes.is_empty()
    }
}

impl fmt::Display for OddLine {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}, line {}: {}", self.path.display(), self.number, self.error)
    }
}

#[derive(Default)]
struct Tally {
    entries: usize,
    odd_lines: usize,
    first_odd_lines: Vec<OddLine>,
}

/// Published lists have a few odd lines, which must not keep a server from starting. A file of
/// mostly such lines is an error page or another format, and would quietly block nothing.
fn read_file(path: &Path, mut add: impl FnMut(Entry)) -> Result<Tally, BlocklistError> {
    let mut tally = Tally::default();
    let read = for_each_line(path, |number, line| {
        let outcome = read_line(line, |entry| {
            tally.entries += 1;
            add(entry);
        });
        if let Err(error) = outcome {
            tally.odd_lines += 1;
            if tally.odd_lines <= ODD_LINES_KEPT_MAX {
                tally.first_odd_lines.push(OddLine { path: path.to_owned(), number, error });
            }
        }
    });
    read.map_err(|error| BlocklistError::Unreadable { path: path.to_owned(), error })?;
    if tally.odd_lines > tally.entries {
        let first = tally.first_odd_lines.swap_remove(0);
        return Err(BlocklistError::WrongFormat { first, odd_lines: tally.odd_lines });
    }
    Ok(tally)
}

/// Lines end in LF, CRLF or CR. `BufRead::lines` knows no bound and no lone CR.
fn for_each_line(path: &Path, mut visit: impl FnMut(usize, &str)) -> io::Result<()> {
    let bytes = BufReader::new(DecodeReaderBytes::new(File::open(path)?)).bytes();
    let (mut line, mut number, mut previous) = (Vec::new(), 1, 0);
    for byte in bytes.chain([Ok(b'\n')]) {
        let byte = byte?;
        match byte {
            b'\n' if previous == b'\r' => {}
            b'\n' | b'\r' => {
                visit(number, &String::from_utf8_lossy(&line));
                line.clear();
                number += 1;
            }
            _ if line.len() < LINE_BYTES_MAX => line.push(byte),
            _ => {
                let message = format!("line {number} is longer than {LINE_BYTES_MAX} bytes");
                return Err(io::Error::new(io::ErrorKind::InvalidData, message));
            }
        }
        previous = byte;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(capacity: usize, bytes: impl AsRef<[u8]>) -> Result<FileBlocklist, BlocklistError> {
        let directory = tempfile::tempdir().unwrap();
        let paths = [directory.path().join("list.txt")];
        std::fs::write(&paths[0], bytes).unwrap();
        let mut list = FileBlocklist::with_capacity(capacity, [7; 16]);
        assert_eq!(list.load(&paths)?, FileBlocklist::count(&paths)?);
        Ok(list)
    }

    #[test]
    fn a_hosts_file_reads_the_same_however_it_was_saved() {
        let text = "# Title\n127.0.0.1 localhost localhost.localdomain\n::1 ip6-loopback\n\
            fe80::1%lo0 localhost\n255.255.255.255 broadcasthost\n0.0.0.0 0.0.0.0\n\n\
            0.0.0.0\tA.example b.example. # c.example\nbücher.example#x\n*.zip\n192.0.2.1\na.example";
        let marked = format!("\u{feff}{text}");
        for bytes in [
            text.into(),
            text.replace('\n', "\r").into_bytes(),
            marked.replace('\n', "\r\n").into_bytes(),
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            [b"# caf\xe9\n", marked.as_bytes()].concat(),
        ] {
            let list = load(6, bytes).unwrap();
            assert_eq!((list.len(), list.odd_lines()), (5, &[][..]));
            for host in ["w.a.example", "B.example.", "xn--bcher-kva.example", "a.zip", "192.0.2.1"]
            {
                assert!(list.covers(host), "{host}");
            }
            assert!(!["localhost", "c.example", "aa.example"].iter().any(|host| list.covers(host)));
        }
    }

    #[test]
    fn a_feeds_url_blocks_its_page_and_a_bare_site_its_domain() {
        let pages = [
            ("http://192.0.2.7:41234/bin.sh", "https://192.0.2.7:41234/bin.sh"),
            ("https://a.example/login.php#signin", "http://a.example./login.php#other"),
            ("https://a.example/in##x", "https://a.example/in"),
            ("http://a_b.example/?3mail@b.c", "http://a_b.example/?3mail%40b.c"),
            ("HTTP://A.example?id=%7Bid%7D&amp;u", "http://a.example/?id={id}&u"),
            ("http://a.example/x;wget,1;", "http://a.example/x;wget,1;"),
            ("\"http://a.example/quoted\",", "http://a.example/quoted"),
            ("http://bücher.example/café|", "http://xn--bcher-kva.example/caf%C3%A9%7C"),
            ("http://bank.example@a.example/u # seen on Monday", "http://a.example/u"),
            ("hxxps://a.example/defanged", "https://a.example/defanged"),
            ("a.example:81/bare", "http://a.example:81/bare"),
            ("ftp://a.example/file", "ftp://a.example/file"),
        ];
        let lines = pages.map(|(line, _)| line).join("\r\n");
        let sites = "http://s.example/\r\nhttps://t.example/#/a\r\nhttp://192.0.2.8:81/";
        let list = load(99, format!("####\r\n# url\r\n{lines}\r\n{lines}\r\n{sites}")).unwrap();
        assert_eq!((list.pages(), list.domains(), list.odd_lines()), (pages.len(), 3, &[][..]));
        for (line, destination) in pages {
            assert!(list.has_page(destination), "{line}");
        }
        for other in ["http://a.example/", "http://192.0.2.7/bin.sh", "http://a.example/in?a"] {
            assert!(!list.has_page(other), "{other}");
        }
        assert!(!list.covers("a.example") && !list.covers("192.0.2.7"));
        assert!(["w.s.example", "t.example", "192.0.2.8"].iter().all(|host| list.covers(host)));
    }

    #[test]
    fn an_odd_line_is_reported_and_blocks_nothing() {
        for odd in [
            "com",
            "see good.com",
            "good.com##.ad",
            "good.com/a##.ad",
            "0.0.0.0 com",
            "https://c.example/like good.com",
            "*.good.com/a",
            "192.0.2.0/24",
            "text/html",
        ] {
            let list = load(9, format!("a.example\r\n{odd}\r\nb.example\r\n")).unwrap();
            assert!(list.covers("b.example") && list.len() == 2, "{odd}");
            assert!(list.odd_lines()[0].to_string().contains("list.txt, line 2: "), "{odd}");
        }
    }

    #[test]
    fn a_file_that_is_no_blocklist_is_an_error() {
        let error = |text: &str| load(9, text).err().unwrap().to_string();
        assert!(error("\n<html>\n<h1>Not Found</h1>\n").contains("list.txt, line 2: \"<html>\""));
        assert!(error("! Title\n||a.example^\n").contains("a domain per line"));
        let csv = "# id,added,url\n\"1\",\"2031-03-14 09:30:00\",\"http://a.example/x\"\n";
        assert!(error(csv).contains("line 2"));
        assert!(error(&"a".repeat(LINE_BYTES_MAX + 1)).contains("line 1 is longer"));
        let missing = FileBlocklist::count(&["no-such-list.txt".into()]).unwrap_err();
        assert!(missing.to_string().contains("no-such-list.txt"));
        assert!(load(0, "# nothing yet\n").unwrap().is_empty());
    }

    #[test]
    fn a_list_takes_its_planned_memory_and_no_more() {
        let text: String = (0..2000).map(|n| format!("0.0.0.0 d{n}.example\n")).collect();
        let list = load(2000, &text).unwrap();
        assert_eq!(list.hashes.capacity() * 8, FileBlocklist::memory_bytes(2000));
        assert!((0..4000).all(|n| list.covers(&format!("d{n}.example")) == (n < 2000)));
        let cut = load(1999, &text).unwrap();
        assert!((0..2000).all(|n| cut.covers(&format!("d{n}.example")) == (n < 1999)));
    }
}
