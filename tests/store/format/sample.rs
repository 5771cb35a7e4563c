//! A store with every kind of record and every field, and what it must hold.

use std::io::{self, Read, Write};
use std::num::{NonZeroU32, NonZeroU64};
use std::path::Path;
use std::sync::{Arc, Mutex};

use linklet::link::Reach;
use linklet::link::{AlertId, Code, Link, LinkId, Tags, Title};
use linklet::store::Change;
use linklet::store::{NewKey, OpenError, Role, Section, Store};

use crate::support::store::{KEY_ONE, create, link, new_key, options, time};

/// A section of kind 16 that saves and loads whatever it is given.
#[derive(Default)]
pub struct Saved(pub Mutex<Vec<u8>>);

impl Section for Saved {
    fn kind(&self) -> u8 {
        16
    }

    fn revision(&self) -> u64 {
        self.0.lock().unwrap().len() as u64
    }

    fn save(&self, writer: &mut dyn Write) -> io::Result<()> {
        writer.write_all(&self.0.lock().unwrap())
    }

    fn load(&self, reader: &mut dyn Read) -> io::Result<()> {
        reader.read_to_end(&mut self.0.lock().unwrap()).map(drop)
    }
}

pub fn open_with_section(directory: &Path) -> Result<(Store, Arc<Saved>), OpenError> {
    let saved = Arc::new(Saved::default());
    Ok((Store::open(directory, options(), vec![saved.clone()])?, saved))
}

pub fn full_link() -> Link {
    Link {
        id: LinkId(1),
        clicks: 300,
        owner: Some(KEY_ONE),
        title: Title::parse("Menü, \"today\"\n").unwrap(),
        tags: Tags::parse(["food", "日本"]).unwrap(),
        expires_at: Some(time()),
        max_clicks: NonZeroU64::new(1000),
        forward_query: true,
        alert: Some(AlertId(NonZeroU32::MAX)),
        code: Code::parse("café/☕").unwrap(),
        ..link("menu")
    }
}

pub fn bare_link() -> Link {
    Link { id: LinkId(2), code: Code::generate(1), custom_code: false, bare: true, ..link("bare") }
}

/// Leaves records in the snapshot and in the journal, which ends without a seal.
pub fn write(directory: &Path) {
    let (store, saved) = open_with_section(directory).unwrap();
    *saved.0.lock().unwrap() = b"quotas".to_vec();
    store.create_key(NewKey { role: Role::Admin, ..new_key("admin") }).unwrap();
    create(&store, full_link());
    create(&store, bare_link());
    store.set_blocked("spam.example".into(), true).unwrap();
    store.set_blocked("pardoned.example".into(), true).unwrap();
    for id in [1, 2] {
        store.edit_note(1, id, Box::new(|_| Some(b"report".to_vec()))).unwrap();
    }
    store.checkpoint().unwrap();

    let deleted = create(&store, link("deleted"));
    store.delete(vec![deleted.id]).unwrap();
    store.spend_click(LinkId(1), None).unwrap();
    store.change_each(vec![LinkId(2)], Change::TakeDown(Reach::Page), Vec::new()).unwrap();
    let leaked = store.create_key(NewKey { hash: [2; 32], ..new_key("leaked") }).unwrap();
    store.revoke_key(leaked.id).unwrap();
    store.set_blocked("pardoned.example".into(), false).unwrap();
    store.edit_note(1, 2, Box::new(|_| None)).unwrap();
}

pub fn links() -> Vec<Link> {
    vec![Link { clicks: 301, ..full_link() }, Link { taken_down: Some(Reach::Page), ..bare_link() }]
}
