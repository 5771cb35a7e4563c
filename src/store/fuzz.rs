//! Entry points for fuzzers: no bytes may make the readers of frames and records panic.

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::path::Path;
use std::time::Duration;

use super::disk::frame::{
    FILE_HEADER_BYTES, FileHeader, FileKind, Format, Frame, PAYLOAD_BYTES_MAX,
};
use super::disk::record::{self, Record};
use super::disk::{HEAD, MemoryDisk, SNAPSHOT, Salvage, segment_name};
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

/// Loads and salvages `bytes` as a whole file, as a file's frames, and as a frame's records. All but
/// the first get valid checksums around them, which a fuzzer could not find.
pub fn read_frames_and_records(bytes: &[u8]) {
    let payload = &bytes[..bytes.len().min(PAYLOAD_BYTES_MAX)];
    check_round_trips(payload);
    let mut frame = Frame::default();
    frame.extend(payload);
    load_and_salvage(Some(bytes.to_vec()), &[]);
    load_and_salvage(Some([&header(FileKind::Snapshot), bytes].concat()), &[]);
    load_and_salvage(None, bytes);
    load_and_salvage(None, frame.finish(2, 0));
}

/// Loads and salvages `bytes` as a packed link, as a dictionary, and as both: the dictionary's length
/// in a byte, that dictionary, and the link.
pub fn read_packed(bytes: &[u8]) {
    let both =
        bytes.split_first().and_then(|(length, rest)| rest.split_at_checked((*length).into()));
    for (dictionary, record) in [(DICTIONARY, bytes), (bytes, bytes)].into_iter().chain(both) {
        load_and_salvage(None, with_packed_link(dictionary, record).finish(2, 0));
    }
}

fn header(kind: FileKind) -> [u8; FILE_HEADER_BYTES] {
    FileHeader { kind, ..HEADER }.encode()
}

/// `frames` follow the opening frame of the only segment.
fn load_and_salvage(snapshot: Option<Vec<u8>>, frames: &[u8]) {
    let disk = MemoryDisk::default();
    disk.put(HEAD, header(FileKind::Head).to_vec());
    let segment = [&header(FileKind::Segment), Frame::default().finish(1, 0), frames].concat();
    disk.put(&segment_name(1), segment);
    snapshot.into_iter().for_each(|bytes| disk.put(SNAPSHOT, bytes));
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
