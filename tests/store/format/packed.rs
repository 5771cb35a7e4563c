//! A snapshot whose links are coded: under other settings, damaged, and through the tools.

use std::fs;
use std::path::{Path, PathBuf};

use linklet::link::{Code, Destination, Link, LinkId, Reach, Tags, Title};
use linklet::store::disk::record::Record;
use linklet::store::disk::{Directory, Reader};
use linklet::store::{self, Options, Store, fuzz, table_bytes_needed};

use super::{released, sample};
use crate::support::files;
use crate::support::store::{KEY_ONE, links_of, open, options, time};

const LINKS: u32 = 1500;

/// It must never be changed or made again.
fn fixture() -> PathBuf {
    released().with_file_name("format-2/packed")
}

/// What the fixture holds.
fn links() -> Vec<Link> {
    let words = ["autumn", "harbour", "lantern", "meadow", "quartz", "river", "saffron"];
    let numbered = |id: u32| {
        let path = [3, 5, 7, 11, 13].map(|factor| words[(id / factor) as usize % 7]).join("-");
        let url = format!("https://shop{}.example/{path}/{id}?utm_source=newsletter", id % 4);
        let code = Code::from_stored(&format!("c{id:06}")).unwrap();
        let link = Link::new(code, Destination::from_stored(url).unwrap(), time());
        let link = Link { id: LinkId(id), clicks: u64::from(id).pow(3), ..link };
        match id % 10 {
            0 => Link {
                id: link.id,
                code: Code::from_stored(&format!("é+{id}")).unwrap(),
                ..sample::full_link()
            },
            1 => Link { title: Title::from_stored(&format!("Осень {path}")), ..link },
            2 => Link { tags: Tags::parse(["spring", "日本"]).unwrap(), ..link },
            3 => Link { forward_path: true, starts_at: Some(time()), ..link },
            4 => {
                Link { taken_down: Some([Reach::Page, Reach::Link][id as usize / 10 % 2]), ..link }
            }
            _ => Link { bare: true, owner: Some(KEY_ONE), ..link },
        }
    };
    (1..=LINKS).map(numbered).collect()
}

fn copy() -> tempfile::TempDir {
    files::write(&files::read(&fixture()))
}

fn coded_links(path: &Path) -> u32 {
    let directory = Directory::open(path).unwrap();
    let (mut reader, mut links) = (Reader::of_store(&directory).unwrap().unwrap(), 0);
    while let Some((record, _)) = reader.next_record().unwrap() {
        links += u32::from(matches!(record, Record::Packed(link) if link.codebook.is_some()));
    }
    links
}

/// Zeroes 4 KiB of the snapshot from each offset, and repairs it.
fn repaired(offsets: &[usize]) -> Vec<Link> {
    let directory = copy();
    let mut bytes = fs::read(directory.path().join("snapshot")).unwrap();
    offsets.iter().for_each(|&at| bytes.iter_mut().skip(at).take(4096).for_each(|byte| *byte = 0));
    fs::write(directory.path().join("snapshot"), bytes).unwrap();
    assert!(Store::open_stopped(directory.path(), 0).is_err());
    let found = store::repair(directory.path()).unwrap().found;
    let links = links_of(&open(directory.path()));
    assert!(found.loses_records && found.contents.links == links.len() as u64);
    links
}

fn snapshot_bytes() -> usize {
    fs::metadata(fixture().join("snapshot")).unwrap().len() as usize
}

#[test]
fn a_packed_snapshot_opens_whole_in_any_table_that_has_room() {
    assert_eq!(coded_links(&fixture()), LINKS);
    for table_bytes in [0, 1 << 20, 20 << 20] {
        let directory = copy();
        assert_eq!(table_bytes_needed(directory.path(), table_bytes, &|| ()).unwrap(), table_bytes);
        assert!(links_of(&Store::open_stopped(directory.path(), table_bytes).unwrap()) == links());
    }
}

#[test]
fn a_store_at_format_2_packs_its_snapshot_and_its_backup_restores_whole() {
    let root = tempfile::tempdir().unwrap();
    let [data, file, restored] = ["data", "file", "restored"].map(|name| root.path().join(name));
    let store = Store::open(&data, Options { table_bytes: 0, ..options() }, Vec::new()).unwrap();
    store.import(links()).unwrap();
    while links().iter().any(|link| store.table().get(link.id).unwrap().packed().codebook.is_none())
    {
        store.table().maintain();
    }
    store.close().unwrap();
    assert_eq!(coded_links(&data), LINKS);
    assert_eq!(store::backup(&data, &file).unwrap().contents.links, u64::from(LINKS));
    assert!(store::verify(&file).unwrap().is_sound());
    store::restore(&file, &restored, false).unwrap();
    assert!(links_of(&open(&restored)) == links());
}

#[test]
fn no_one_damaged_block_loses_more_than_its_own_links() {
    let all = links();
    for offset in (0..snapshot_bytes()).step_by(4096).skip(1).chain([64]) {
        let kept = repaired(&[offset]);
        assert!(kept.iter().all(|link| *link == all[link.id.0 as usize - 1]));
        assert!(kept.len() + 120 > all.len(), "{} links after damage at {offset}", kept.len());
    }
}

#[test]
fn with_both_dictionaries_lost_repair_guesses_no_link() {
    assert_eq!(repaired(&[64, snapshot_bytes() - 4096]), []);
}

#[test]
fn sound_links_whose_dictionary_is_lost_are_not_called_damaged() {
    let directory = copy();
    let mut bytes = fs::read(directory.path().join("snapshot")).unwrap();
    for at in [200, bytes.len() - 200] {
        bytes[at] ^= 1;
    }
    fs::write(directory.path().join("snapshot"), bytes).unwrap();
    let found = store::verify(directory.path()).unwrap();
    let last = found.damage.last().unwrap();
    assert!(found.loses_all && last.problem.contains("whose dictionary is lost"), "{found}");
}

#[test]
fn a_flipped_bit_loses_one_packed_link_and_repair_says_which() {
    let directory = copy();
    files::spoil(&directory.path().join("snapshot"), "é+250");
    let report = store::repair(directory.path()).unwrap().to_string();
    assert!(report.contains("between the links c000249 and c000251"), "{report}");
    let kept: Vec<_> = links().into_iter().filter(|link| link.id.0 != 250).collect();
    assert!(links_of(&open(directory.path())) == kept);
}

#[test]
fn mangled_packed_links_and_dictionaries_never_make_a_reader_panic() {
    let directory = Directory::open(&fixture()).unwrap();
    let mut reader = Reader::of_store(&directory).unwrap().unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..24 {
        let mut bytes = match reader.next_record().unwrap().unwrap().0 {
            Record::Packed(link) => link.record.to_vec(),
            Record::Section { bytes, .. } => bytes.to_vec(),
            _ => continue,
        };
        for _ in 0..3 {
            fuzz::read_packed(&bytes);
            let at = random.usize(..bytes.len());
            bytes[at] = random.u8(..);
        }
    }
}
