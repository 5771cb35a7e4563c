//! An entry point for fuzzers: what must hold of history, whatever its files.

use std::io;
use std::sync::Arc;

use super::day_file::Trailer;
use super::event::Event;
use super::files::{day_name, is_damage, log_name};
use super::log::{Mark, encode_frame};
use super::pages::PageWriter;
use super::queue::PAGE_BYTES;
use super::{Batch, Files, History, Listing, Period, Pruned, Survey, Tally, Terms};
use crate::clicks::{Audience, Day};
use crate::link::LinkId;
use crate::store::disk::MemoryDisk;

const DAY: Day = Day(1);
const LINKS: u32 = 8;

/// The first byte says what the others are: `d` a trailer and a day's pages, `l` a log's events, `r` the
/// first release's history, and anything else whole files. The first two get valid checksums, which
/// a fuzzer could not find, and with a capital letter one damaged byte.
pub fn check(input: &[u8]) {
    let Some((kind, bytes)) = input.split_first() else { return };
    let spoil = |file: &mut Vec<u8>| {
        let at = crc32fast::hash(bytes) as usize % file.len().max(1);
        file.get_mut(at).into_iter().for_each(|byte| *byte ^= u8::from(kind.is_ascii_uppercase()));
    };
    let (disk, files) = directory();
    match kind.to_ascii_lowercase() {
        b'd' => {
            if write_day(&files, bytes).and_then(|()| disk.change(&day_name(DAY), spoil)).is_err() {
                return;
            }
            let (mut visit, person) = (Vec::new(), Audience::person(None, None, None));
            Event { referrer: b"a.b", ..Event::counted(1, DAY, person, 1) }.encode(&mut visit);
            disk.put(&log_name(1), log_of(&files, &visit));
        }
        b'l' => {
            let mut log = log_of(&files, bytes);
            spoil(&mut log);
            disk.put(&log_name(1), log);
            check_sealing(&open(&copy_of(&files)));
        }
        b'r' => {
            let history = open(&files);
            return history.take_over_released(bytes).iter().for_each(|_| check_sealing(&history));
        }
        _ => [day_name(DAY), log_name(1)].iter().for_each(|name| disk.put(name, bytes.to_vec())),
    }
    use_and_mend(&files);
}

fn directory() -> (Arc<MemoryDisk>, Files) {
    let disk = Arc::new(MemoryDisk::default());
    (disk.clone(), Files { disk, store: [0; 16] })
}

fn write_day(files: &Files, bytes: &[u8]) -> io::Result<()> {
    let (mut trailer, stream): (Trailer, _) =
        postcard::take_from_bytes(bytes).map_err(io::Error::other)?;
    files.replace(&day_name(DAY), |file| {
        let mut pages = PageWriter::new(files, DAY, file);
        pages.raw(stream);
        trailer.stream_bytes = pages.finish()?;
        file.append(&trailer.encode(files, DAY))
    })
}

/// The events twice, so that a later frame can vouch for an earlier one.
fn log_of(files: &Files, events: &[u8]) -> Vec<u8> {
    let (mut log, mut frame) = (Vec::new(), Vec::new());
    for page in events.chunks(PAGE_BYTES).chain(events.chunks(PAGE_BYTES).take(1)) {
        let at = Mark { log: 1, offset: log.len() as u64 };
        encode_frame(files, at, at.offset, page, &mut frame);
        log.extend(&frame);
    }
    log
}

fn open(files: &Files) -> History {
    let (disk, locate) = (files.disk.clone(), Box::new(|_, _| None));
    History::open(disk, files.store, 0, locate, |_, _| {})
        .expect("no file keeps a store from starting")
}

fn tend(history: &History, disk_bytes: u64) {
    history.release(u64::MAX);
    let terms = Terms { first_day: Day(0), disk_bytes };
    history.tend(terms, &mut Pruned::default(), &mut || {}).expect("damage is mended on the way");
}

/// The clicks of people and of bots.
fn count(history: &History) -> (u64, u64) {
    let period = Period { compared_from: Day(0), from: DAY, to: DAY.plus(3) };
    let (mut survey, mut batch) =
        (Survey::new(period, Some(Tally::new(16))), Batch::new(LINKS as usize));
    (1..=LINKS).for_each(|id| _ = batch.push(LinkId(id)));
    history.survey(&mut survey, &mut batch, &mut || {}).expect("damage is only a gap");
    survey.take_breakdowns(4).referrers.rows().for_each(drop);
    (survey.clicks(), survey.bot_clicks)
}

/// Sorting logs into days changes no count.
fn check_sealing(history: &History) {
    let before = count(history);
    tend(history, u64::MAX);
    assert_eq!(count(history), before);
}

/// Each use copes with the files as they are, and `repair` leaves them sound.
fn use_and_mend(files: &Files) {
    files.last_link().expect("damage is passed over");
    count(&open(files));
    for disk_bytes in [u64::MAX, 0] {
        tend(&open(&copy_of(files)), disk_bytes);
    }
    if let Err(error) = copy_of(files).trim(DAY, &mut || {}) {
        assert!(is_damage(&error) || error.kind() == io::ErrorKind::NotFound, "{error}");
    }
    for name in names_in(files).iter().filter(|name| files.check(name).is_err()) {
        files.mend(name).and_then(|()| files.check(name)).expect(name);
    }
}

fn names_in(files: &Files) -> Vec<String> {
    Listing::of(&*files.disk).expect("it is in memory").names()
}

fn copy_of(files: &Files) -> Files {
    let (disk, copy) = directory();
    for name in &names_in(files) {
        let file = files.disk.open(name).expect("it was listed");
        let mut bytes = vec![0; file.length().expect("it is in memory") as usize];
        file.read_at(&mut bytes, 0).expect("it is in memory");
        disk.put(name, bytes);
    }
    copy
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether `verify` passes a day with these facts, after every use has coped with it.
    fn is_sound(lost_clicks: &[u8], facts: &[u8], index: &[u8]) -> bool {
        is_sound_with_names(lost_clicks, facts, b"", index)
    }

    fn is_sound_with_names(lost_clicks: &[u8], facts: &[u8], names: &[u8], index: &[u8]) -> bool {
        let starts = [facts.len() as u8, (facts.len() + 5 + names.len()) as u8, 0];
        let end_of_facts = b"\x80\x80\x80\x80\x10";
        let trailer = [b"\0\0\0", lost_clicks, b"\x01\x03\0\0", &starts].concat();
        let day = [&trailer, facts, end_of_facts, names, index].concat();
        check(&[b"d", &day[..]].concat());
        let files = directory().1;
        write_day(&files, &day).unwrap();
        files.check(&day_name(DAY)).is_ok()
    }

    #[test]
    fn a_day_that_no_writer_could_have_made_is_damaged_whatever_its_checksums() {
        let most = b"\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01";
        assert!(is_sound(b"\0", b"\x01\x02\x02\x06", b""));
        assert!(!is_sound(most, b"\x01\x02", b""), "too many lost clicks");
        assert!(!is_sound(b"\0", &[b"\x01\x03", &most[..], b"\x01\x02"].concat(), b""), "too many");
        assert!(!is_sound(b"\0", b"\x01\x03\0", b""), "no clicks");
        assert!(!is_sound(b"\0", b"\x01\x06\0\x02", b""), "out of order");
        assert!(is_sound_with_names(b"\0", b"\x01\x02", b"\x03a.b\x03b.c", b""));
        assert!(!is_sound_with_names(b"\0", b"\x01\x02", b"\x03a.b\x03a.b", b""), "a name twice");
        // Past the fact with no clicks, the index leads back to a lower link.
        assert!(!is_sound(b"\0", b"\x05\x02\x01\x03\0\0\x01\x02", b"\0\x06"));
    }
}
