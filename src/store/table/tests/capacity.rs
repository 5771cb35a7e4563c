//! Full tables.

use super::*;

/// Room for about 7,000 links.
const TABLE_BYTES: usize = MIB + MIB / 8;

fn full_table(url_bytes: usize) -> (Table, u32) {
    let mut table = Table::new(TABLE_BYTES, SECRET);
    let next_id = fill(&mut table, 1, |id| link(id, "u".repeat(url_bytes)));
    (table, next_id)
}

#[test]
fn tiny_links_fill_the_index_and_huge_ones_the_arena() {
    let (table, next_id) = full_table(1);
    let usage = table.usage();
    assert_eq!((usage.links, usage.links_capacity), (next_id as usize - 1, usage.links));
    assert!(usage.fraction == 1.0 && usage.used_bytes < usage.capacity_bytes * 3 / 4);

    let mut table = Table::new(4 * MIB, SECRET);
    let largest = largest_link(0, &mut Rng::with_seed(1));
    let make = |id| Link { id: LinkId(id), code: link(id, "u").code, ..largest.clone() };
    fill(&mut table, 1, make);
    let usage = table.usage();
    assert!(usage.capacity_bytes - usage.used_bytes < record::RECORD_BYTES_MAX);
    assert!(usage.links_capacity <= usage.links + 1);
    assert!(all_links(&table).into_iter().eq((1..=usage.links as u32).map(make)));
}

#[test]
fn even_a_table_given_no_memory_holds_the_largest_link() {
    let (mut table, largest) = (Table::new(0, SECRET), largest_link(1, &mut Rng::with_seed(1)));
    write(&mut table, &largest).unwrap();
    assert!(table.get(LinkId(1)).unwrap().record_bytes() <= record::RECORD_BYTES_MAX);
    assert_eq!(table.find(largest.code.as_str()).unwrap().to_link(), largest);
}

#[test]
fn a_batch_is_promised_only_what_fits_under_its_limit() {
    for url_bytes in [1, 300] {
        let mut table = Table::new(TABLE_BYTES, SECRET);
        let mut reservation = Reservation::default();
        let batch: Vec<_> = (1..)
            .map(|id| link(id, "u".repeat(url_bytes)))
            .take_while(|link| table.reserve(&mut reservation, link, false, 0.9).is_ok())
            .collect();
        batch.iter().for_each(|link| table.put(link).unwrap());
        assert!((0.88..=0.9).contains(&table.usage().fraction), "{:?}", table.usage());
        assert_eq!(write(&mut table, &link(u32::MAX, "u".repeat(url_bytes))), Ok(()));
    }
}

#[test]
fn a_full_table_still_takes_what_needs_no_space() {
    let (mut table, next_id) = full_table(60);
    assert_eq!(write(&mut table, &link(1, "u".repeat(200))), Err(Full));
    let renamed = Link { code: code("renamed"), ..link(1, "v".repeat(60)) };
    assert_eq!(table.reserve(&mut Reservation::default(), &renamed, true, 0.5), Ok(()));
    assert!((1..next_id).all(|id| table.set_taken_down(LinkId(id), Some(Reach::Link))));
    table.raise_clicks(LinkId(2), 1 << 50);
    assert_eq!(table.get(LinkId(2)).unwrap().clicks(), 1 << 50);
}

#[test]
fn a_full_table_has_room_for_thousands_of_totals_to_pass_four_million() {
    let (mut table, busy) = (Table::new(2 * MIB, SECRET), (1 << 22) - 1);
    let next_id = fill(&mut table, 1, |id| Link { clicks: busy, ..link(id, "u".repeat(40)) });
    let click = |table: &mut Table, id| {
        table.add_click(table.get(LinkId(id)).unwrap().place());
        table.get(LinkId(id)).unwrap().clicks()
    };
    let stuck = (1..next_id).find(|&id| click(&mut table, id) == busy).unwrap();
    assert!(stuck > 8000, "{stuck}");
    assert!(table.remove(LinkId(1)));
    assert_eq!(click(&mut table, stuck), busy + 1);
}

#[test]
fn a_refused_put_changes_nothing_and_deleting_still_works() {
    let (mut table, next_id) = full_table(60);
    let refused = (next_id..).find(|&id| table.put(&link(id, "u".repeat(90))).is_err()).unwrap();
    let before = all_links(&table);
    assert_eq!(table.put(&link(1, "u".repeat(500))), Err(Full));
    assert!(table.find(link(refused, "u").code.as_str()).is_none());
    assert!(table.find(link(1, "u").code.as_str()).is_some());
    assert_eq!(all_links(&table), before);
    assert!((1..refused).all(|id| table.remove(LinkId(id))));
    assert_eq!(table.usage().used_bytes, 0);
}

#[test]
fn scattered_deletes_make_room_for_one_record_to_grow_to_the_limit() {
    let (mut table, next_id) = full_table(60);
    let largest = largest_link(next_id / 2, &mut Rng::with_seed(1));
    let mut victims = (1..next_id).step_by(5).filter(|&id| id != largest.id.0);
    while write(&mut table, &largest).is_err() {
        assert!(table.remove(LinkId(victims.next().unwrap())));
    }
    assert!(table.usage().fraction > 0.999);
    assert_eq!(table.get(largest.id).unwrap().to_link(), largest);
}

#[test]
fn churn_costs_only_the_byte_that_notes_a_gap_in_the_ids() {
    for url_bytes in [1, 60] {
        let (mut table, mut next_id) = full_table(url_bytes);
        let (mut ids, mut rng) = (Vec::from_iter(1..next_id), Rng::with_seed(1));
        let capacity = ids.len();
        for _ in 0..6 {
            for _ in 0..capacity / 4 {
                assert!(table.remove(LinkId(ids.swap_remove(rng.usize(..ids.len())))));
            }
            let first_id = next_id;
            next_id = fill(&mut table, first_id, |id| link(id, "u".repeat(url_bytes)));
            ids.extend(first_id..next_id);
            // A record with its listing takes 74 bytes; tiny ones are limited by the index.
            let least = if url_bytes == 1 { capacity } else { capacity * 74 / 75 };
            assert!(ids.len() >= least, "{} of {capacity}", ids.len());
        }
        assert!(ids.iter().all(|&id| table.find(link(id, "u").code.as_str()).is_some()));
        assert!(ids.iter().all(|&id| table.remove(LinkId(id))));
        let end_id = fill(&mut table, next_id, |id| link(id, "u".repeat(url_bytes)));
        assert_eq!((end_id - next_id) as usize, capacity);
    }
}

#[test]
fn a_full_table_loads_again_in_any_order() {
    let (mut table, mut rng) = (Table::new(TABLE_BYTES, SECRET), Rng::with_seed(1));
    fill(&mut table, 1, |id| link(id, "u".repeat(if id % 200 == 0 { 8200 } else { 30 })));
    let mut links = all_links(&table);
    rng.shuffle(&mut links);
    assert_eq!(all_links(&restarted(&table, TABLE_BYTES, &links)), all_links(&table));
}

#[test]
fn space_freed_during_a_snapshot_is_held_until_it_ends() {
    let (mut table, next_id) = full_table(2000);
    table.hold_freed_space(true);
    assert!(table.remove(LinkId(1)));
    write(&mut table, &link(2, "u")).unwrap();
    let grown = link(next_id - 1, "u".repeat(5000));
    assert_eq!(write(&mut table, &grown), Err(Full));
    table.hold_freed_space(false);
    assert_eq!(write(&mut table, &grown), Ok(()));
}

#[test]
fn maintenance_ends_and_then_stays_idle() {
    let (mut table, next_id) = full_table(200);
    assert!(!table.maintain());
    (1..next_id).step_by(2).for_each(|id| assert!(table.remove(LinkId(id))));
    let before = all_links(&table);
    assert!((1..10).contains(&(0..10).take_while(|_| table.maintain()).count()));
    assert!(!table.maintain());
    assert_eq!(all_links(&table), before);
}

#[test]
fn the_survivors_of_many_blocks_are_joined_into_one() {
    let (mut table, mut page) = (Table::new(TABLE_BYTES, SECRET), PageCopy::new());
    (1..=1000).for_each(|id| table.put(&link(id, "u")).unwrap());
    (1..=1000).filter(|id| id % 50 != 0).for_each(|id| assert!(table.remove(LinkId(id))));
    assert!(table.copy_page(LinkId(0), Direction::Newer, &mut page));
    assert!(page.entries().map(|entry| entry.id().0).eq((50..=1000).step_by(50)));
}
