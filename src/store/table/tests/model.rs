//! Random histories, checked against a `BTreeMap`.

use std::collections::{BTreeMap, BTreeSet};

use super::*;
use crate::link::SourceMark;

const TABLE_BYTES: usize = 0;

#[test]
fn any_history_gives_the_same_answers_as_a_map() {
    for seed in 0..4 {
        println!("seed {seed}");
        let mut model = Model::new(seed);
        for step in 0..4000 {
            model.step(step);
            if step % 500 == 499 {
                model.check_everything();
            }
        }
        assert!(model.refusals > 0, "the table was never full");
        assert_eq!(model.table.dictionary().to_bytes().is_some(), model.trains);
    }
}

struct Model {
    table: Table,
    links: BTreeMap<u32, Link>,
    dirty: BTreeSet<u32>,
    last_id: u32,
    refusals: usize,
    trains: bool,
    rng: Rng,
}

impl Model {
    fn new(seed: u64) -> Self {
        Self {
            table: Table::new(TABLE_BYTES, SECRET),
            links: BTreeMap::new(),
            dirty: BTreeSet::new(),
            last_id: 0,
            refusals: 0,
            trains: seed.is_multiple_of(2),
            rng: Rng::with_seed(seed),
        }
    }

    fn step(&mut self, step: usize) {
        let near = self.rng.u32(..=self.last_id);
        let id = self.links.range(near..).next().map_or(near, |(&id, _)| id);
        let is_pruning = step % 2000 >= 1700;
        match self.rng.u8(..20) {
            0..9 if !is_pruning => {
                self.last_id += if self.rng.u8(..30) == 0 { self.rng.u32(200..70_000) } else { 1 };
                self.write(self.last_id);
            }
            0..11 => {
                self.dirty.remove(&id);
                assert_eq!(self.table.remove(LinkId(id)), self.links.remove(&id).is_some());
            }
            11 | 12 => self.write(id),
            // A replay may bring back an id below the highest.
            13 => self.write(near),
            14 => {
                let down = [None, Some(Reach::Page), Some(Reach::Link)][self.rng.usize(..3)];
                self.dirty.retain(|dirty| *dirty != id || down.is_none());
                let link = self.links.get_mut(&id).filter(|link| link.taken_down != down);
                let changed = link.map(|link| link.taken_down = down).is_some();
                assert_eq!(self.table.set_taken_down(LinkId(id), down), changed);
            }
            15 | 16 => self.click(id),
            17 => {
                let clicks = self.clicks();
                self.table.raise_clicks(LinkId(id), clicks);
                self.links.entry(id).and_modify(|link| link.clicks = link.clicks.max(clicks));
            }
            18 => self.drain(1),
            _ => _ = self.table.maintain(),
        }
        if self.trains && self.table.dictionary().to_bytes().is_none() {
            train_if_due(&mut self.table);
        }
        let stored = self.table.get(LinkId(id)).map(|entry| entry.to_link());
        assert_eq!(stored.as_ref(), self.links.get(&id));
        assert_eq!(self.table.has_dirty_clicks(), !self.dirty.is_empty());
    }

    fn clicks(&mut self) -> u64 {
        [0, 0, 0, 7, (1 << 22) - 1, u32::MAX.into(), 1 << 40, u64::MAX][self.rng.usize(..8)]
    }

    fn shared_url(number: u8) -> String {
        format!("https://example.com/shared/{number}")
    }

    fn write(&mut self, id: u32) {
        let clicks = self.clicks();
        let rng = &mut self.rng;
        let mut link = match rng.u8(..200) {
            0 => largest_link(id, rng),
            1..12 => link(id, "x".repeat(rng.usize(200..9000))),
            12..20 => link(id, noise(rng, 250)),
            20..100 => link(id, Self::shared_url(rng.u8(..4))),
            _ => link(id, site_url(0, rng)),
        };
        if rng.u8(..3) == 0 {
            let mut any_case =
                |upper: char| if rng.bool() { upper.to_ascii_lowercase() } else { upper };
            link.code = code(&"PROMO-SALE".chars().map(&mut any_case).collect::<String>());
            link.custom_code = rng.u8(..4) > 0;
        }
        (link.clicks, link.bare, link.owner) = (clicks, rng.bool(), key(rng.u32(..3) * 100));
        link.taken_down = [Reach::Page, Reach::Link].get(rng.usize(..12)).copied();
        link.source = (link.owner.is_none() && rng.bool()).then(|| SourceMark([0, rng.u8(..), 0]));
        match rng.u8(..12) {
            0 => link.title = Title::parse(&"é".repeat(rng.usize(..200))).unwrap(),
            1 => link.tags = Tags::parse(["a", &"ü".repeat(rng.usize(60..=64))]).unwrap(),
            2 => link.expires_at = Time::from_unix(rng.u64(..2) << 33),
            3 => (link.max_clicks, link.forward_query) = (NonZeroU64::new(rng.u64(..300)), true),
            _ => {}
        }
        if write(&mut self.table, &link).is_err() {
            self.refusals += 1;
            return;
        }
        link.clicks = clicks.max(self.links.get(&id).map_or(0, |old| old.clicks));
        self.dirty.retain(|dirty| *dirty != id || link.taken_down.is_none());
        self.links.insert(id, link);
    }

    fn click(&mut self, id: u32) {
        if let Some(link) = self.links.get_mut(&id) {
            self.table.add_click(self.table.get(LinkId(id)).unwrap().place());
            link.clicks = link.clicks.saturating_add(1);
            self.dirty.extend(link.taken_down.is_none().then_some(id));
        }
    }

    fn drain(&mut self, max: usize) {
        let left = self.dirty.len().saturating_sub(max);
        self.table.drain_dirty_clicks(max, |id, clicks| {
            assert!(self.dirty.remove(&id.0));
            assert_eq!(clicks, self.links[&id.0].clicks);
        });
        assert_eq!(self.dirty.len(), left);
    }

    fn check_everything(&mut self) {
        self.drain(usize::MAX);
        let links: Vec<_> = self.links.values().cloned().collect();
        let middle = self.rng.u32(..=self.last_id);
        let newer = self.links.range(middle..).map(|(_, link)| link);
        assert!(scan(&self.table, middle, Direction::Newer).iter().eq(newer));
        let older = self.links.range(..=middle).rev().map(|(_, link)| link);
        assert!(scan(&self.table, middle, Direction::Older).iter().eq(older));
        check_lookups(&self.table, &links);
        check_lookups(&restarted(&self.table, TABLE_BYTES, &links), &links);
        let (loaded, _) = repacked(&self.table, TABLE_BYTES);
        check_lookups(&loaded, &links);
        assert_eq!(all_links(&loaded), links);
    }
}

fn check_lookups(table: &Table, links: &[Link]) {
    let mut buffer = DestinationBuffer::new();
    let id_of = |entry: Option<Entry>| entry.map(|entry| entry.id());
    let newest = |is_wanted: &dyn Fn(&Link) -> bool| {
        links.iter().rfind(|link| is_wanted(link)).map(|link| link.id)
    };
    assert_eq!(table.usage().links, links.len());
    for link in links {
        assert_eq!(table.find(link.code.as_str()).unwrap().code(), link.code.as_str().as_bytes());
        assert_eq!(table.get(link.id).unwrap().destination(&mut buffer), link.destination.as_str());
        assert!(
            link.taken_down != Some(Reach::Page) || table.is_taken_down(link.destination.as_str())
        );
    }
    let promo = newest(&|link| link.custom_code && link.code.as_str().starts_with(['p', 'P']));
    assert_eq!(id_of(table.find_folded("promo-sale")), promo);
    for text in ["promo-sale", "PROMO-SALE", "Promo-Sale", "promo-sal"] {
        let is_known = links.iter().any(|link| link.code.as_str() == text);
        assert_eq!(table.find(text).is_some(), is_known);
    }
    for shared in (0..5).map(|number| destination(Model::shared_url(number))) {
        let down =
            newest(&|link| link.taken_down == Some(Reach::Page) && link.destination == shared);
        assert_eq!(table.is_taken_down(shared.as_str()), down.is_some());
        for owner in [0, 100, 200, 300].map(key) {
            let bare = newest(&|link| {
                link.bare
                    && link.taken_down.is_none()
                    && link.owner == owner
                    && link.destination == shared
            });
            assert_eq!(
                id_of(table.find_bare(&Link {
                    owner,
                    ..Link::new(Code::generate(0), shared.clone(), Time::default())
                })),
                bare
            );
        }
    }
}
