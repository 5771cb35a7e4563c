//! Stores that the first release filled until it refused a link, in the same `memory` today.

use std::fs::{self, File};
use std::path::Path;

use flate2::read::GzDecoder;
use linklet::config::{MemoryPlan, Source};
use linklet::store::{self, table::Table};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::released;
use crate::support::Site;

/// What that release's own export gave. The key opens nothing but the fixture.
struct Contents {
    key: &'static str,
    links: usize,
    sha256: &'static str,
}

/// Every field, the largest link that there can be, and gaps from deletions.
const FULL_OF_BYTES: Contents = Contents {
    key: "linklet_f886defb36726de4034e6a294a4a446a82af9ab3",
    links: 17_365,
    sha256: "a2c24f213ab4903b1e6d7a78fbcb4b2ce13e73347f1db7109eb551659e161f24",
};
/// Links so short that the indexes filled first. The last of them are in the journal.
const FULL_OF_LINKS: Contents = Contents {
    key: "linklet_3a0efd4f9994533d4bcf74b18e10c4c5d11f0be4",
    links: 28_205,
    sha256: "fe5f1d89f0296c280b237748d50e7b31353c34f6f43a0c5d2ac5e1824e3b513c",
};
const RELEASED_FIELDS: &str = "code url title tags created_at clicks owner state flagged \
                               expires_at max_clicks forward_query custom_code";

fn unpack(packed: &Path, folder: &Path) {
    let mut file = File::create(folder.join(packed.file_stem().unwrap())).unwrap();
    std::io::copy(&mut GzDecoder::new(File::open(packed).unwrap()), &mut file).unwrap();
}

fn unpack_directory(name: &str, data: &Path) {
    for entry in fs::read_dir(released().join(name)).unwrap() {
        unpack(&entry.unwrap().path(), data);
    }
}

/// Starts a server of 16 MiB on what `fill` leaves in its data directory.
fn assert_opens_whole(contents: &Contents, fill: impl FnOnce(&Path)) {
    let mut site = Site::open();
    let data = site.folder.path().join("data");
    fs::rename(&data, site.folder.path().join("empty")).unwrap();
    fs::create_dir(&data).unwrap();
    fill(&data);
    let table_bytes = MemoryPlan::new(&site.settings()).unwrap().table_bytes;
    assert_eq!(store::table_bytes_needed(&data, table_bytes, &|| ()).unwrap(), table_bytes);
    site.restart();
    assert_exports(&site, contents);
    // And once more, from a snapshot that today's code wrote.
    let root = site.holder_of(contents.key);
    root.post("/api/blocklist", json!({"domain": "spam.example"})).json(201);
    site.restart();
    assert_exports(&site, contents);
}

fn assert_exports(site: &Site, contents: &Contents) {
    let export = site.holder_of(contents.key).get("/api/export");
    let mut digest = Sha256::new();
    for line in export.text().lines() {
        let row: Value = serde_json::from_str(line).unwrap();
        let fields: Vec<_> = RELEASED_FIELDS.split(' ').map(|name| &row[name]).collect();
        digest.update(json!(fields).to_string());
    }
    assert_eq!(export.text().lines().count(), contents.links);
    assert_eq!(hex::encode(digest.finalize()), contents.sha256);
}

#[test]
fn a_store_with_no_byte_to_spare_opens_whole() {
    assert_opens_whole(&FULL_OF_BYTES, |data| unpack_directory("full-of-bytes", data));
}

#[test]
fn a_store_with_no_place_in_its_indexes_opens_whole() {
    assert_opens_whole(&FULL_OF_LINKS, |data| unpack_directory("full-of-links", data));
}

#[test]
fn a_full_stores_backup_restores_whole() {
    assert_opens_whole(&FULL_OF_BYTES, |data| {
        let folder = data.parent().unwrap();
        unpack(&released().join("full-backup.gz"), folder);
        store::restore(&folder.join("full-backup"), data, false).unwrap();
    });
}

/// The fixtures prove it for one set of settings, and these numbers for the others.
#[test]
fn no_settings_give_links_less_room_than_the_first_release_did() {
    for (settings, bytes, links) in [
        ("memory = '16MiB'", 1_263_993, 28_259),
        ("memory = '32MiB'", 11_149_839, 228_677),
        ("memory = '96MiB'", 54_721_171, 1_112_110),
        ("memory = '300MiB'", 209_844_513, 4_257_169),
        (
            "memory = '20MiB'\nmax_connections = 1\nsketch = { depth = 1, width = 16 }",
            5_645_879,
            117_108,
        ),
        ("max_connections = 400\nmetrics_listen = '127.0.0.1:0'", 2_364_515, 50_589),
        ("sketch = { depth = 8, width = 100000 }", 2_698_385, 57_340),
    ] {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, settings).unwrap();
        let source = Source { file: Some(file.path().into()), ..Source::default() };
        let table_bytes = MemoryPlan::new(&source.load().unwrap()).unwrap().table_bytes;
        // Whatever the links, their codebooks take no more than this.
        let coding_bytes = (table_bytes / 11).min(1_600_000);
        assert!(Table::holds(table_bytes, links, bytes + coding_bytes), "{settings}");
    }
}
