//! An entry point for fuzzers: no bytes may make the readers of frames and records panic.

use std::borrow::Cow;
use std::io;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::disk::frame::{FileHeader, FileKind, Format, Frame, PAYLOAD_BYTES_MAX};
use super::disk::record::{self, Record};
use super::disk::{Disk, DiskFile, HEAD, SNAPSHOT, Salvage, segment_name};
use super::packed::Packed;
use super::state::State;
use super::table::{Dictionary, Direction};
use super::{Options, load, section};
use crate::link::{Code, Destination, Link, LinkId, Time};

const HEADER: FileHeader = FileHeader {
    format: Format::V1,
    kind: FileKind::Head,
    store: [0; 16],
    salt: 0,
    segment: 1,
    sequence: 1,
};

/// One codebook, with the openings `a/` and `b`, and the tokens `a`, `abc` and `é`.
const DICTIONARY: &[u8] =
    b"\x02\0\0\0\0\x02\x02\x02a/\x01b\x03\0\x08\x01a\x09\x12bc\x16\x02\xc3\xa9";

/// Loads and salvages `bytes` as a whole file, as a file's frames, as a frame's records, as a packed
/// link and as a dictionary. All but the first get valid checksums around them, which a fuzzer could not find.
pub fn read_frames_and_records(bytes: &[u8]) {
    let payload = &bytes[..bytes.len().min(PAYLOAD_BYTES_MAX)];
    check_round_trips(payload);
    let header = |kind| FileHeader { kind, ..HEADER }.encode();
    let mut frame = Frame::default();
    let opening = [&header(FileKind::Segment), frame.finish(1, 0)].concat();
    frame.extend(payload);
    let cases = [
        (Some(bytes.to_vec()), opening.clone()),
        (Some([&header(FileKind::Snapshot), bytes].concat()), opening.clone()),
        (None, [&opening, bytes].concat()),
        (None, [&opening, frame.finish(2, 0)].concat()),
        (None, [&opening, with_packed_link(DICTIONARY, payload).finish(2, 0)].concat()),
        (None, [&opening, with_packed_link(payload, payload).finish(2, 0)].concat()),
    ];
    for (snapshot, segment) in cases {
        let mut files = vec![(HEAD.to_owned(), header(FileKind::Head).to_vec())];
        files.push((segment_name(1), segment));
        files.extend(snapshot.map(|bytes| (SNAPSHOT.to_owned(), bytes)));
        let disk = Files(files.into_iter().map(|(name, bytes)| (name, bytes.into())).collect());
        let (snapshot_interval, progress) = (Duration::MAX, Box::new(|| {}));
        let options = Options { table_bytes: 0, snapshot_interval, secret: [0; 16], progress };
        // Refusing is as good an outcome as any.
        if let Ok(loaded) = load::load(&disk, Path::new(""), &options, Vec::new()) {
            check_links(&loaded.state);
        }
        let known = Salvage::of_store(&disk).and_then(section::salvage_codebooks);
        let first = known.unwrap_or_default().into_iter().next().unwrap_or_default();
        let unpack = |packed: Packed<'_>| first.unpack(packed);
        let _ = Salvage::of_store(&disk).and_then(|it| it.unpacking(&unpack).run(&mut |_| {}));
    }
}

/// A dictionary, a link that is packed with it, and a plain link for it to code.
fn with_packed_link(dictionary: &[u8], record: &[u8]) -> Frame {
    let [dictionary, record] =
        [dictionary, record].map(|bytes| &bytes[..bytes.len().min(PAYLOAD_BYTES_MAX / 4)]);
    let known = Dictionary::from_bytes(dictionary).and_then(|known| known.fingerprints().next());
    let url = Destination::from_stored("a/abcabca".into()).expect("it is printable");
    let plain = Link { id: LinkId(3), ..Link::new(Code::generate(0), url, Time::default()) };
    let packed = [known, None].map(|codebook| Packed { id: LinkId(1), codebook, record });
    // Whether a record is coded is in its own flags, so at most one of the two is sound.
    let is_sound = |packed: &Packed<'_>| Dictionary::default().unpack(*packed).is_ok();
    let packed = packed.into_iter().find(is_sound).unwrap_or(packed[0]);
    // The first is unpacked, and the second taken as it is.
    let again = Packed { id: LinkId(2), ..packed };
    let links = [Record::Packed(packed), Record::Packed(again), Record::Link(Cow::Owned(plain))];
    let (mut frame, mut encoded) = (Frame::default(), Vec::new());
    for record in section::dictionary_records(dictionary).chain(links) {
        record.encode(&HEADER.store, &mut encoded);
        frame.extend(&encoded);
    }
    frame
}

/// Whatever was loaded can be read, found by its code, and written to the next snapshot.
fn check_links(state: &State) {
    let mut encoded = Vec::new();
    state.scan(LinkId(0), Direction::Newer, |entry| {
        let link = entry.to_link();
        assert!(state.table().find(link.slug()).is_some(), "{link:?}");
        assert_eq!(state.table().dictionary().unpack(entry.packed()).as_ref(), Ok(&link));
        let record = Record::Link(Cow::Owned(link));
        record.encode(&HEADER.store, &mut encoded);
        assert_eq!(Record::decode(&encoded), Ok(record));
        ControlFlow::Continue(())
    });
}

fn check_round_trips(mut payload: &[u8]) {
    let mut encoded = Vec::new();
    while let Some((bytes, rest)) = record::split_first(payload) {
        if let Ok(record) = Record::decode(bytes) {
            record.encode(&HEADER.store, &mut encoded);
            assert_eq!(Record::decode(&encoded), Ok(record));
        }
        payload = rest;
    }
}

/// A read-only directory in memory.
struct Files(Vec<(String, Arc<[u8]>)>);

fn read_only<T>() -> io::Result<T> {
    Err(io::ErrorKind::ReadOnlyFilesystem.into())
}

impl Disk for Files {
    fn list(&self) -> io::Result<Vec<String>> {
        Ok(self.0.iter().map(|(name, _)| name.clone()).collect())
    }

    fn open(&self, wanted: &str) -> io::Result<Box<dyn DiskFile>> {
        let file = self.0.iter().find(|(name, _)| name == wanted);
        Ok(Box::new(file.ok_or(io::ErrorKind::NotFound)?.1.clone()))
    }

    fn create(&self, _: &str) -> io::Result<Box<dyn DiskFile>> {
        read_only()
    }

    fn rename(&self, _: &str, _: &str) -> io::Result<()> {
        read_only()
    }

    fn remove(&self, _: &str) -> io::Result<()> {
        read_only()
    }

    fn sync_directory(&self) -> io::Result<()> {
        read_only()
    }

    fn free_bytes(&self) -> io::Result<u64> {
        Ok(0)
    }

    fn hollow(&self, _: &str, _: std::ops::Range<u64>) -> io::Result<()> {
        read_only()
    }

    fn occupy(&self, _: &str, _: u64) -> io::Result<()> {
        read_only()
    }
}

impl DiskFile for Arc<[u8]> {
    fn length(&self) -> io::Result<u64> {
        Ok(self.len() as u64)
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        buffer.copy_from_slice(&self[offset as usize..][..buffer.len()]);
        Ok(())
    }

    fn append(&mut self, _: &[u8]) -> io::Result<()> {
        read_only()
    }

    fn sync(&mut self) -> io::Result<()> {
        read_only()
    }

    fn uncache(&self, _: u64) {}
}
