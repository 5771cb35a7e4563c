//! Links that leave the table and come back without being coded again.

use super::*;
use crate::link::DomainId;
use crate::link::tagged::Unreadable;
use crate::store::packed::Packed;

const TABLE_BYTES: usize = 2 * MIB;

/// Every fourth has labels, and every tenth the later fields.
fn trained_table() -> Table {
    let (mut table, mut rng) = (Table::new(TABLE_BYTES, SECRET), Rng::with_seed(1));
    for id in 1.. {
        let mut link =
            Link { bare: id % 2 == 0, owner: key(id % 3), ..link(id, site_url(0, &mut rng)) };
        if id % 4 == 0 {
            link.title = Title::parse(&format!("Страница {}", id % 50)).unwrap();
            link.tags = Tags::parse(["newsletter", "осень"]).unwrap();
        }
        if id % 10 == 0 {
            (link.code, link.forward_path) = (code(&format!("a+b/{id}/(é)")), true);
            (link.domain, link.expires_at) = (NonZeroU32::new(7).map(DomainId), Time::from_unix(9));
        }
        write(&mut table, &link).unwrap();
        if train_if_due(&mut table) {
            break;
        }
    }
    table
}

fn records_bytes(table: &Table) -> usize {
    table.records.arena.ids_from(0).map(|id| table.get(LinkId(id)).unwrap().record_bytes()).sum()
}

#[test]
fn coded_links_are_taken_as_they_are_by_a_table_of_any_size() {
    let mut table = trained_table();
    while table.maintain() {}
    table.add_click(table.get(LinkId(1)).unwrap().place());
    let links = all_links(&table);
    for memory_bytes in [MIB / 2, 8 * MIB] {
        let (loaded, taken) = repacked(&table, memory_bytes);
        assert_eq!((taken, records_bytes(&loaded)), (links.len() - 1, records_bytes(&table)));
        assert!(all_links(&loaded) == links);
        assert!(links.iter().all(|link| loaded.find(link.slug()).unwrap().id() == link.id));
        assert!(links.iter().all(|link| loaded.find_bare(link).is_some() == link.bare));
        assert_eq!(loaded.links_by_domain(), table.links_by_domain());
        assert_eq!(loaded.forwarding_segments_max(), 3);
        assert!(!loaded.get(LinkId(1)).unwrap().is_dirty(), "its click was saved with it");
    }
}

#[test]
fn links_that_were_packed_before_their_turn_to_be_coded_are_coded_when_loaded() {
    let mut table = trained_table();
    let (loaded, taken) = repacked(&table, TABLE_BYTES);
    while table.maintain() {}
    assert_eq!((taken, records_bytes(&loaded)), (0, records_bytes(&table)));
}

#[test]
fn takedowns_hold_at_once_and_bare_links_are_filed_once_whatever_changes_first() {
    let mut table = Table::new(MIB, SECRET);
    for id in 1..=50 {
        let taken_down = (id == 50).then_some(Reach::Page);
        table.put(&Link { bare: true, taken_down, ..link(id, format!("h://{id}")) }).unwrap();
    }
    let links = all_links(&table);
    let changes: [fn(&mut Table); 3] = [
        |table| assert!(table.remove(LinkId(7))),
        |table| assert!(table.set_taken_down(LinkId(7), Some(Reach::Link))),
        |table| table.put(&link(7, "h://other")).unwrap(),
    ];
    for change in changes {
        let mut loaded = Table::new(MIB, SECRET);
        assert_eq!(
            loaded.put_packed(links.iter().map(|it| table.get(it.id).unwrap().packed())),
            50
        );
        assert!(loaded.is_taken_down("h://50"));
        change(&mut loaded);
        assert!(!loaded.file_bare_links());
        let found = links.iter().filter(|link| loaded.find_bare(link).is_some());
        assert!(found.map(|link| link.id.0).eq((1..50).filter(|id| *id != 7)));
    }
}

#[test]
fn a_link_is_never_read_with_another_codebook() {
    let (mut table, mut other) = (trained_table(), Table::new(MIB, SECRET));
    while table.maintain() {}
    other.install(Dictionary::from_bytes(coding::WEIGHTED).unwrap());
    let packed = table.get(LinkId(1)).unwrap().packed();
    for packed in [packed, Packed { codebook: None, ..packed }] {
        assert_eq!(other.put_packed([packed].into_iter()), 0);
        assert_eq!(other.dictionary().unpack(packed), Err(Unreadable::Malformed));
    }
}

#[test]
fn a_mangled_record_is_refused_or_is_a_link_like_any_other() {
    let (mut table, mut rng) = (trained_table(), Rng::with_seed(2));
    while table.maintain() {}
    let (mut loaded, mut refusals) = (restarted(&table, 4 * MIB, &[]), 0);
    for id in (1..=4000).map(LinkId) {
        let sound = table.get(LinkId(rng.u32(1..=20))).unwrap().packed();
        let mut record = sound.record.to_vec();
        let at = rng.usize(..record.len());
        if rng.u8(..4) == 0 {
            record.truncate(at)
        } else {
            record[at] = rng.u8(..)
        }
        let packed = Packed { id, record: &record, ..sound };
        let unpacked = loaded.dictionary().unpack(packed).ok();
        let is_taken = loaded.put_packed([packed].into_iter()) == 1;
        assert_eq!(is_taken, unpacked.is_some() && !record::is_dirty(&record), "{record:?}");
        assert_eq!(loaded.get(id).map(|entry| entry.to_link()), unpacked.filter(|_| is_taken));
        refusals += usize::from(!is_taken);
        assert_eq!(loaded.remove(id), is_taken);
    }
    assert!((400..3600).contains(&refusals), "{refusals}");
}
