use super::*;

const SMALL_BYTES: usize = 64 << 10;
const DAY: u64 = 86_400;
const DIRECT: Visit<'_> = Visit { bot: false, referer: None };
const BOT: Visit<'_> = Visit { bot: true, referer: Some(b"https://bot.example/") };
const REFERRED: Visit<'_> = Visit { bot: false, referer: Some(b"https://news.example/a") };

fn at(seconds: u64) -> Time {
    Time::from_unix(20_000 * DAY + seconds).unwrap()
}

fn stats(history: &History, link: u32) -> LinkStats {
    history.stats(LinkId(link), at(0), at(9999 * DAY))
}

fn saved(history: &History) -> Vec<u8> {
    let mut bytes = Vec::new();
    history.save(&mut bytes).unwrap();
    bytes
}

fn reloaded(history: &History, memory_bytes: usize) -> History {
    let copy = History::new(memory_bytes, at(5000 * DAY));
    copy.load(&mut saved(history).as_slice()).unwrap();
    copy
}

#[test]
fn clicks_count_by_day_and_referrer_with_bots_apart() {
    let history = History::new(SMALL_BYTES, at(0));
    for (visit, seconds) in [(DIRECT, 9), (BOT, 10), (REFERRED, DAY - 1), (REFERRED, 2 * DAY)] {
        history.record(LinkId(1), visit, at(seconds));
    }
    let expected = LinkStats {
        bot_clicks: 1,
        days: vec![(at(0), 2), (at(2 * DAY), 1)],
        referrers: vec![("news.example".into(), 2)],
        since: at(5),
        referrers_since: at(5),
    };
    for history in [&history, &reloaded(&history, SMALL_BYTES), &reloaded(&history, 1 << 20)] {
        assert_eq!(history.stats(LinkId(1), at(5), at(3 * DAY)), expected);
        assert_eq!(stats(history, 2).days, []);
    }
}

#[test]
fn viral_links_do_not_use_up_the_ring() {
    let history = History::new(SMALL_BYTES, at(0));
    history.record(LinkId(1000), DIRECT, at(1));
    (0..60_000).for_each(|click| history.record(LinkId(click % 300), REFERRED, at(DAY)));
    assert_eq!(
        (stats(&history, 1000).days, stats(&history, 1000).since),
        (vec![(at(0), 1)], at(0))
    );
    assert_eq!(stats(&history, 7).days, [(at(DAY), 200)]);
}

#[test]
fn a_flood_spares_the_referrers_of_a_busy_link() {
    let history = History::new(SMALL_BYTES, at(0));
    for click in 0..5000 {
        history.record(LinkId(1), REFERRED, at(click / 1000));
        history.record(LinkId(2 + click as u32), BOT, at(click / 1000));
    }
    assert_eq!(stats(&history, 1).referrers, [("news.example".into(), 5000)]);
    assert!(stats(&history, 2).referrers_since > at(0));
}

#[test]
fn under_any_load_and_size_every_click_from_since_on_is_counted_and_none_twice() {
    for (seed, step_seconds_max) in [(1, 2), (2, 60), (3, 9000)] {
        let mut random = fastrand::Rng::with_seed(seed);
        let history = History::new(2 * SMALL_BYTES, at(0));
        let (mut seconds, mut log) = (0, Vec::new());
        for _ in 0..40_000 {
            seconds += random.u64(..step_seconds_max);
            let link = if random.bool() { random.u32(..20) } else { random.u32(..50_000) };
            let bot = random.u8(..4) == 0;
            history.record(LinkId(link), if bot { BOT } else { REFERRED }, at(seconds));
            log.extend((link < 40).then_some((link, bot, at(seconds))));
        }
        let copies = [1, 2, 4].map(|factor| reloaded(&history, factor * SMALL_BYTES));
        for (history, link) in copies.iter().chain([&history]).flat_map(|h| [h; 40]).zip(0..) {
            let found = stats(history, link % 40);
            let check = |counted: u64, bot, since| {
                let all = log.iter().filter(|click| (click.0, click.1) == (link % 40, bot));
                let from_since = all.clone().filter(|click| click.2 >= since).count();
                assert!((from_since..=all.count()).contains(&(counted as usize)), "seed {seed}");
            };
            check(found.days.iter().map(|day| day.1).sum(), false, found.since);
            check(found.referrers.iter().map(|host| host.1).sum(), false, found.referrers_since);
            check(found.bot_clicks, true, found.referrers_since);
            assert!(at(0) < found.since && found.since < at(seconds), "seed {seed}");
        }
    }
}

#[test]
fn a_clock_that_jumps_back_counts_on_the_right_day() {
    let history = History::new(SMALL_BYTES, at(0));
    [1, 900 * DAY, 2].into_iter().for_each(|time| history.record(LinkId(1), DIRECT, at(time)));
    assert_eq!(stats(&history, 1).days, [(at(0), 2), (at(900 * DAY), 1)]);
}

#[test]
fn only_a_change_moves_the_revision() {
    let history = History::new(SMALL_BYTES, at(0));
    history.record(LinkId(1), BOT, at(1));
    history.forget(LinkId(2));
    saved(&history);
    assert_eq!((stats(&history, 1).bot_clicks, history.revision()), (1, 1));
    history.forget(LinkId(1));
    assert_eq!((stats(&history, 1).bot_clicks, history.revision()), (0, 2));
}

#[test]
fn damaged_history_is_refused_and_leaves_a_new_pool() {
    let history = History::new(SMALL_BYTES, at(0));
    history.record(LinkId(1), REFERRED, at(1));
    let bytes = saved(&history);
    let copy = History::new(SMALL_BYTES, at(50));
    let new = stats(&copy, 1);
    for damaged in (0..bytes.len()).map(|length| &bytes[..length]).chain([&[2u8, 0][..]]) {
        assert!(copy.load(&mut &*damaged).is_err());
        assert_eq!(stats(&copy, 1), new);
    }
}

#[test]
fn the_pool_fills_its_memory_and_never_outgrows_it() {
    for memory_bytes in [256 << 10, 4 << 20] {
        let history = History::new(memory_bytes, at(0));
        (0..2000).for_each(|day| history.record(LinkId(day), REFERRED, at(u64::from(day) * DAY)));
        assert!((memory_bytes - 100..=memory_bytes).contains(&history.memory_bytes()));
    }
}
