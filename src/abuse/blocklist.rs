//! Large lists of blocked domains, read from files and kept as hashes.

use std::fmt;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::net::IpAddr;
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytes;
use siphasher::sip::SipHasher13;

use super::domain::{Domain, DomainError, and_parents, canonical_host};
use crate::resident::touched_room;

const LINE_BYTES_MAX: usize = 64 * 1024;
const ODD_LINES_KEPT_MAX: usize = 10;
/// What a hosts file says about its own machine, beside `ip6-*`.
const MACHINE_NAMES: [&str; 8] = [
    "localhost",
    "localhost.localdomain",
    "localhost4",
    "localhost4.localdomain4",
    "localhost6",
    "localhost6.localdomain6",
    "local",
    "broadcasthost",
];

/// The domains of `blocklist_files`, as sorted keyed hashes. Among 200,000 of them, an unlisted
/// name matches by chance once in 10^14.
#[derive(Default)]
pub struct FileBlocklist {
    hashes: Vec<u64>,
    hasher: SipHasher13,
    odd_lines: Vec<OddLine>,
}

/// A line that was skipped, since it names no domain.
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
        "{first}. Most of this file is like that ({odd_lines} lines); a blocklist has a domain \
         per line, or is a hosts file"
    )]
    WrongFormat { first: OddLine, odd_lines: usize },
}

impl FileBlocklist {
    /// The capacity that these files need. A repeated domain counts each time.
    pub fn count(paths: &[PathBuf]) -> Result<usize, BlocklistError> {
        paths.iter().map(|path| Ok(read_file(path, |_| ())?.domains)).sum()
    }

    pub fn memory_bytes(domains: usize) -> usize {
        domains * size_of::<u64>()
    }

    pub fn with_capacity(domains: usize, secret: [u8; 16]) -> Self {
        let hashes = touched_room(domains, 0);
        Self { hashes, hasher: SipHasher13::new_with_key(&secret), odd_lines: Vec::new() }
    }

    /// Replaces the list with as many of the first domains as fit, and gives the number of all.
    /// It logs the lines that it skips. After an error the list is empty.
    pub fn load(&mut self, paths: &[PathBuf]) -> Result<usize, BlocklistError> {
        self.hashes.clear();
        self.odd_lines.clear();
        let listed = self.fill(paths).inspect_err(|_| self.hashes.clear())?;
        self.hashes.sort_unstable();
        self.hashes.dedup();
        Ok(listed)
    }

    fn fill(&mut self, paths: &[PathBuf]) -> Result<usize, BlocklistError> {
        let capacity = self.hashes.capacity();
        let mut domains = 0;
        for path in paths {
            let tally = read_file(path, |domain| {
                if self.hashes.len() < capacity {
                    self.hashes.push(self.hasher.hash(domain.as_str().as_bytes()));
                }
            })?;
            for line in &tally.first_odd_lines {
                log::warn!("{line} (skipped)");
            }
            if tally.odd_lines > tally.first_odd_lines.len() {
                log::warn!("{}: {} lines skipped in all", path.display(), tally.odd_lines);
            }
            if tally.domains == 0 {
                log::warn!(
                    "the blocklist {} names no domain; did a download fail?",
                    path.display()
                );
            }
            domains += tally.domains;
            self.odd_lines.extend(tally.first_odd_lines);
        }
        Ok(domains)
    }

    /// Whether the host, or a parent of it, is listed. Allocates nothing.
    pub fn covers(&self, host: &str) -> bool {
        let is_listed =
            |name: &str| self.hashes.binary_search(&self.hasher.hash(name.as_bytes())).is_ok();
        !self.is_empty() && and_parents(&canonical_host(host)).any(is_listed)
    }

    /// The first ten skipped lines of each file.
    pub fn odd_lines(&self) -> &[OddLine] {
        &self.odd_lines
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
    domains: usize,
    odd_lines: usize,
    first_odd_lines: Vec<OddLine>,
}

/// Published lists have a few odd lines, which must not keep a server from starting. A file of
/// mostly such lines is an error page or another format, and would quietly block nothing.
fn read_file(path: &Path, mut add: impl FnMut(Domain)) -> Result<Tally, BlocklistError> {
    let mut tally = Tally::default();
    let read = for_each_line(path, |number, line| {
        let outcome = read_line(line, |domain| {
            tally.domains += 1;
            add(domain);
        });
        if let Err(error) = outcome {
            tally.odd_lines += 1;
            if tally.odd_lines <= ODD_LINES_KEPT_MAX {
                tally.first_odd_lines.push(OddLine { path: path.to_owned(), number, error });
            }
        }
    });
    read.map_err(|error| BlocklistError::Unreadable { path: path.to_owned(), error })?;
    if tally.odd_lines > tally.domains {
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

fn read_line(line: &str, mut add: impl FnMut(Domain)) -> Result<(), DomainError> {
    // Files joined with `cat` have byte order marks inside.
    let line = line.trim_start_matches('\u{feff}').trim();
    if line.starts_with(['#', '!']) {
        return Ok(());
    }
    let (entry, comment) = line.split_once('#').unwrap_or((line, ""));
    // `example.com##.banner` hides part of a page; it doesn't condemn the site.
    if comment.starts_with(['#', '@', '?', '$']) && !entry.ends_with(char::is_whitespace) {
        return Err(DomainError::new(line, "is an ad blocker's rule, not a domain"));
    }
    let words = entry.split_whitespace().map(|word| word.trim_matches(['"', ',', ';']));
    let mut words = words.filter(|word| !word.is_empty()).peekable();
    let is_address = |word: &str| word.split('%').next().unwrap_or(word).parse::<IpAddr>().is_ok();
    if words.clone().nth(1).is_some() && words.next_if(|word| is_address(word)).is_some() {
        let is_own = |name: &str| {
            MACHINE_NAMES.iter().any(|own| own.eq_ignore_ascii_case(name))
                || (name.starts_with("ip6-") && !name.contains('.'))
                || name == "0.0.0.0"
        };
        let mut outcome = Ok(());
        for name in words.filter(|name| !is_own(name)) {
            outcome = outcome.and(read_name(name).map(&mut add));
        }
        return outcome;
    }
    // All or nothing, so that a sentence doesn't block the site that it mentions.
    // A line with one bad name adds none.
    let names: Vec<_> = words.map(read_name).collect::<Result<_, _>>()?;
    names.into_iter().for_each(add);
    Ok(())
}

/// Stricter than `linklet block`, since nobody reads a published list before it takes effect.
fn read_name(word: &str) -> Result<Domain, DomainError> {
    let domain = Domain::parse_to_block(word)?;
    let rest = word.split_once("://").map_or(word, |(_, rest)| rest);
    if rest.trim_end_matches('/').contains(['/', '?']) {
        return Err(DomainError::new(
            word,
            "is one page; to block its whole site, name the domain",
        ));
    }
    Ok(domain)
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
    fn an_odd_line_is_reported_and_blocks_nothing() {
        for odd in ["com", "see good.com", "https://good.com/bad", "good.com##.ad", "0.0.0.0 com"] {
            let list = load(9, format!("a.example\r\n{odd}\r\nb.example\r\n")).unwrap();
            assert!(list.covers("b.example") && !list.covers("good.com"), "{odd}");
            assert!(list.odd_lines()[0].to_string().contains("list.txt, line 2: "), "{odd}");
        }
    }

    #[test]
    fn a_file_that_is_no_blocklist_is_an_error() {
        let error = |text: &str| load(9, text).err().unwrap().to_string();
        assert!(error("\n<html>\n<h1>Not Found</h1>\n").contains("list.txt, line 2: \"<html>\""));
        assert!(error("! Title\n||a.example^\n").contains("a domain per line"));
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
