//! Clicks, their history and its upkeep, through kills, power cuts and failing calls.

use std::collections::BTreeMap;
use std::sync::Arc;

use linklet::clicks::{Audience, Day, Trace};
use linklet::link::LinkId;
use linklet::store::disk::{Disk, Reader};
use linklet::store::history::{Batch, Files, History, Listing, Period, Survey, Tally, Terms};
use linklet::store::stepped::{Chores, Reply};

use super::disk::{FakeDisk, Omission};
use super::machine::Machine;
use crate::support::store::link;
use crate::support::variable;

const LINKS: u32 = 4;
const TERMS: Terms = Terms { first_day: Day(0), disk_bytes: 1 << 28 };

/// Clicks by link and referrer. A referrer is also named after its day.
type Counts = BTreeMap<(u32, String), u64>;

struct Server {
    machine: Machine,
    history: Arc<History>,
}

impl Server {
    fn boot(disk: &FakeDisk) -> Self {
        let machine = Machine::boot(disk, 1 << 20).unwrap();
        let store = Reader::of_store(disk).unwrap().unwrap().store();
        let history =
            machine.state.open_history(Arc::new(disk.clone()), store, 0, Box::new(|_, _| None));
        Self { history: history.unwrap(), machine }
    }

    fn with_links(disk: &FakeDisk) -> Self {
        let mut server = Self::boot(disk);
        for number in 0..LINKS {
            server.machine.create(link(&format!("link{number}"))).unwrap();
        }
        server
    }

    fn click(&self, id: u32, trace: &Trace) {
        let mut table = self.machine.state.table();
        let (place, clicks) = table.get(LinkId(id)).map(|it| (it.place(), it.clicks())).unwrap();
        table.add_click(place);
        self.history.record(LinkId(id), clicks + 1, trace);
    }

    fn save(&mut self) {
        self.machine.writer.do_chores(Chores { retry: true, clicks: true, ..Chores::default() });
    }

    fn seal(&mut self, terms: Terms) {
        self.history.close_log_soon();
        self.save();
        self.history.tend(terms, &mut Default::default(), &mut || {}).unwrap();
    }

    fn survey(&self, id: u32) -> Survey {
        let period = Period { compared_from: Day(0), from: Day(0), to: Day(9999) };
        let (mut survey, mut batch) =
            (Survey::new(period, Some(Tally::new(30_000))), Batch::new(1));
        batch.push(LinkId(id));
        self.history.survey(&mut survey, &mut batch, &mut || {}).unwrap();
        survey
    }

    fn referrers(&self, id: u32) -> BTreeMap<String, u64> {
        let referrers = self.survey(id).take_breakdowns(usize::MAX).referrers;
        referrers.rows().map(|(name, clicks)| (name.unwrap_or_default().into(), clicks)).collect()
    }

    fn counts(&self) -> Counts {
        let of =
            |id| self.referrers(id).into_iter().map(move |(name, clicks)| ((id, name), clicks));
        (1..=LINKS).flat_map(of).collect()
    }
}

fn trace(day: i32, referrer: &str) -> Trace {
    let referrer = referrer.bytes().collect();
    Trace { referrer, ..Trace::of(Audience::person(None, None, None), Day(day)) }
}

fn run(seed: u64, omission: Option<Omission>) -> Result<(), String> {
    let (disk, mut random) = (FakeDisk::new(seed), fastrand::Rng::with_seed(seed));
    disk.inner().omission = omission;
    let mut server = Server::with_links(&disk);
    // A disk that fails and lives on may lose what it said was written.
    let is_failing = omission.is_none() && seed.is_multiple_of(4);
    let (mut made, mut saved, mut day) = (Counts::new(), Counts::new(), 1);
    for _life in 0..4 {
        disk.inner().calls_left = Some(random.u32(1..120));
        disk.inner().failure_odds = if is_failing { 12 } else { 0 };
        for _ in 0..60 {
            day += i32::from(random.u8(..20) == 0);
            let (id, name) =
                (random.u32(1..=LINKS), format!("{day}.site{}.example", random.u8(..3)));
            match random.u8(..12) {
                0 => _ = server.history.drain(),
                1 | 2 => {
                    server.save();
                    if !disk.is_dead() && !is_failing {
                        saved = made.clone();
                    }
                }
                3 => server.history.close_log_soon(),
                4 => _ = server.history.tend(TERMS, &mut Default::default(), &mut || {}),
                5 => server.machine.start_snapshot(),
                6 => (0..3).for_each(|_| _ = server.machine.step_snapshot(2)),
                7 => {
                    let edit =
                        Box::new(|link: &mut linklet::link::Link| link.forward_query ^= true);
                    server.machine.writer.edit(LinkId(id), edit, Reply::pair().0);
                    server.machine.writer.flush();
                }
                8 => {
                    *made.entry((id, name.clone())).or_default() += 1;
                    let writer = &mut server.machine.writer;
                    writer.spend_click(LinkId(id), Some(trace(day, &name)), Reply::pair().0);
                    writer.flush();
                }
                _ => {
                    *made.entry((id, name.clone())).or_default() += 1;
                    server.click(id, &trace(day, &name));
                }
            }
            if disk.is_dead() {
                break;
            }
        }
        drop(server);
        if random.bool() {
            disk.cut_power();
        }
        disk.inner().calls_left = None;
        disk.inner().failure_odds = 0;
        server = Server::boot(&disk);

        let found = server.counts();
        let has_all =
            |all: &Counts, some: &Counts| some.iter().all(|(key, n)| all.get(key) >= Some(n));
        if !has_all(&made, &found) || !has_all(&found, &saved) {
            return Err(format!("seed {seed}: {found:?} is not between {saved:?} and {made:?}"));
        }
        for link in server.machine.links().into_iter().filter(|_| !is_failing) {
            let survey = server.survey(link.id.0);
            if survey.clicks() != link.clicks || !survey.gaps.is_empty() {
                return Err(format!("seed {seed}: {} clicks, but {:?}", link.clicks, survey.days));
            }
        }
        made = if is_failing { made } else { found };
    }
    Ok(())
}

#[test]
fn after_any_crash_days_agree_with_totals_and_nothing_saved_is_lost_or_counted_twice() {
    let (first, count) = (variable("CRASH_SEED", 0), variable("CRASH_HISTORIES", 400));
    (first..first + count / 4).for_each(|seed| run(seed, None).unwrap());
}

#[test]
fn they_disagree_when_any_one_sync_of_history_is_left_out() {
    use Omission::{DirectorySync, FileSync};
    for omission in
        [FileSync("history-log"), FileSync("history.tmp"), DirectorySync("history-1970")]
    {
        assert!((0..400).any(|seed| run(seed, Some(omission)).is_err()), "{omission:?}");
    }
}

fn flood(server: &Server, id: u32, day: i32, names: std::ops::Range<u32>) {
    for number in names {
        server.click(id, &trace(day, &format!("{:08x}.forged.example", number.reverse_bits())));
        if number % 100 == 0 {
            server.history.drain().unwrap();
        }
    }
}

#[test]
fn a_flood_of_forged_referrers_is_merged_and_blurs_no_other_link() {
    let mut server = Server::with_links(&FakeDisk::new(1));
    let terms = Terms { disk_bytes: 4 << 20, ..TERMS };
    for round in 0..2 {
        flood(&server, 1, 1, round * 9000..(round + 1) * 9000);
        (0..2).for_each(|_| server.click(1, &trace(1, "zzz.honest.example")));
        server.seal(terms);
        flood(&server, 2, 1, 50_000..53_000);
        server.seal(terms);
    }
    let (flooded, spared) = (server.referrers(1), server.referrers(2));
    assert_eq!(flooded.values().sum::<u64>(), 18_004);
    assert_eq!(flooded["zzz.honest.example"], 4);
    assert!(
        (8192..8196).contains(&flooded.len()) && flooded["(other)"] > 9000,
        "{}",
        flooded.len()
    );
    assert!(spared.len() == 3000 && spared.values().all(|clicks| *clicks == 2));
}

#[test]
fn past_disk_floods_are_trimmed_then_old_days_lose_their_breakdowns_and_then_they_go() {
    let disk = FakeDisk::new(1);
    let mut server = Server::with_links(&disk);
    (1..=20).for_each(|day| flood(&server, 1, day, 0..200));
    flood(&server, 2, 21, 0..8000);
    let mut within = |disk_bytes| {
        server.seal(Terms { disk_bytes, ..TERMS });
        let names = Listing::of(&disk).unwrap().names();
        let bytes: u64 = names.iter().map(|name| disk.open(name).unwrap().length().unwrap()).sum();
        assert!(bytes <= disk_bytes, "{bytes}");
        let days: Vec<_> = server.survey(1).days.into_keys().map(|day| day.0).collect();
        let [honest, flooded] = [1, 2].map(|id| server.referrers(id).get("(other)").copied());
        (days, honest, flooded)
    };
    let all: Vec<_> = (1..=20).collect();
    assert_eq!(within(1 << 28), (all.clone(), None, None));
    assert_eq!(within(220_000), (all.clone(), None, Some(8000 - 256)));
    let (days, stripped, _) = within(110_000);
    assert!(days == all && stripped.is_some_and(|it| it % 200 == 0 && it < 4000), "{stripped:?}");
    let (days, ..) = within(300);
    assert!((1..20).contains(&days.len()) && all.ends_with(&days), "{days:?}");
}

#[test]
fn on_a_full_disk_totals_stay_right_and_the_loss_is_shown() {
    let disk = FakeDisk::new(1);
    let mut server = Server::with_links(&disk);
    server.click(1, &trace(1, ""));
    server.save();
    disk.fill(4000);
    (0..30_000).for_each(|_| server.click(1, &trace(2, "")));
    let accounted = |survey: Survey| survey.clicks() + survey.gaps[&Day(2)].unwrap();
    assert_eq!(accounted(server.survey(1)), 30_001);
    server.save();
    assert!(server.history.health().error.is_some());
    disk.cut_power();
    disk.inner().capacity_bytes = None;
    let mut server = Server::boot(&disk);
    server.seal(TERMS);
    assert_eq!((server.machine.links()[0].clicks, accounted(server.survey(1))), (30_001, 30_001));
}

#[test]
fn any_damaged_byte_is_noticed_and_mended_and_harms_no_other_day() {
    let sound = FakeDisk::new(1);
    let mut server = Server::with_links(&sound);
    (1..=2).for_each(|day| flood(&server, 1, day, 0..5));
    server.seal(TERMS);
    for _ in 0..3 {
        server.click(1, &trace(3, "late.example"));
        server.save();
    }
    drop(server);
    for (name, day) in [("history-1970-01-03", 2), ("history-log-0000000002", 3)] {
        let file = sound.open(name).unwrap();
        let mut bytes = vec![0; file.length().unwrap() as usize];
        file.read_at(&mut bytes, 0).unwrap();
        // A log's last frame may always be an unfinished write.
        for place in 0..if day == 3 { bytes.len() * 2 / 3 } else { bytes.len() } {
            let (disk, mut bytes) = (sound.fork(), bytes.clone());
            bytes[place] ^= 0x10;
            disk.create(name).unwrap().append(&bytes).unwrap();
            let store = Reader::of_store(&disk).unwrap().unwrap().store();
            let files = Files { disk: Arc::new(disk.clone()), store };
            assert!(files.check(name).is_err(), "{name} at {place}");
            if place % 2 == 0 {
                files.mend(name).and_then(|()| files.check(name)).unwrap();
            }
            let mut server = Server::boot(&disk);
            server.click(1, &trace(day, ""));
            server.seal(TERMS);
            let survey = server.survey(1);
            assert_eq!(
                (survey.days[&Day(1)], survey.gaps),
                (5, [(Day(day), None)].into()),
                "{place}"
            );
        }
    }
}

#[test]
fn a_loss_shows_after_a_restart_even_if_the_disk_had_no_byte_for_it() {
    let disk = FakeDisk::new(1);
    let mut server = Server::with_links(&disk);
    disk.fill(0);
    server.click(1, &trace(2, ""));
    server.save();
    assert_eq!(server.survey(1).gaps, [(Day(2), Some(1))].into());
    let restarted = disk.fork();
    restarted.cut_power();
    assert_eq!(Server::boot(&restarted).survey(1).gaps, [(Day(2), None)].into());
    disk.inner().capacity_bytes = None;
    server.save();
    assert_eq!(Server::boot(&disk).survey(1).gaps, [(Day(2), Some(1))].into());
}

#[test]
fn a_lower_disk_takes_breakdowns_and_not_days_even_where_room_is_short() {
    let disk = FakeDisk::new(1);
    let mut server = Server::with_links(&disk);
    (1..=5).for_each(|day| flood(&server, 1, day, 0..200));
    server.seal(TERMS);
    disk.fill(1000);
    server
        .history
        .tend(Terms { disk_bytes: 10_000, ..TERMS }, &mut Default::default(), &mut || {})
        .unwrap();
    assert_eq!((server.survey(1).clicks(), server.referrers(1)["(other)"]), (1000, 800));
}

#[test]
fn mending_a_long_day_loses_only_what_is_near_the_damage() {
    let sound = FakeDisk::new(1);
    let mut server = Server::with_links(&sound);
    (1..=LINKS).for_each(|id| flood(&server, id, 1, 0..2000));
    server.seal(TERMS);
    drop(server);
    let (name, store) = ("history-1970-01-02", Reader::of_store(&sound).unwrap().unwrap().store());
    let file = sound.open(name).unwrap();
    let mut whole = vec![0; file.length().unwrap() as usize];
    file.read_at(&mut whole, 0).unwrap();
    let mended = |bytes: &[u8]| {
        let disk = sound.fork();
        disk.create(name).unwrap().append(bytes).unwrap();
        Files { disk: Arc::new(disk.clone()), store }.mend(name).unwrap();
        Server::boot(&disk)
    };
    let cut = mended(&whole[..whole.len() - 1]);
    assert_eq!([1, 2, 3, 4].map(|id| cut.survey(id).clicks()), [2000; 4]);
    whole[100] ^= 1;
    let flipped = mended(&whole);
    assert_eq!((flipped.survey(1).clicks(), flipped.referrers(LINKS).len()), (0, 2000));
}
