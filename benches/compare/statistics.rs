//! Statistics: exact at full speed, and a year of them within `disk`, time and `memory`.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::time::{Duration, SystemTime};

use linklet::clicks::{Audience, Day, Trace, browser_of, device_of};
use linklet::link::{Country, LinkId, Time};
use linklet::store::history::Terms;
use linklet::store::{Options, Store};
use serde_json::json;

use crate::links::{Fixture, agent, write_lines};
use crate::process::{scratch_folder, seconds};
use crate::report::Target::AtMost;
use crate::report::{Report, Runs, rounds};
use crate::site::{Server, Site};

const LINKS: usize = 100_000;
const REFERRERS: usize = 5_000;
const MEMORY_MIB: usize = 32;
const DISK_MIB: u64 = 256;
const CONNECTIONS: usize = 16;
const COUNTRIES: [&str; 8] = ["AT", "BR", "DE", "GB", "IN", "JP", "NG", "US"];
/// Each with its device and browser.
const AGENTS: [[&str; 3]; 4] = [
    [
        "(iPhone) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.0 Safari/604.1",
        "ios",
        "Safari",
    ],
    ["(Linux; Android 10; K) (KHTML, like Gecko) Chrome/140.0 Safari/537.36", "android", "Chrome"],
    [
        "(Windows NT 10.0) (KHTML, like Gecko) Chrome/140.0 Safari/537.36 Edg/140.0",
        "windows",
        "Edge",
    ],
    ["(X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0", "linux", "Firefox"],
];

/// Every link, referrer, country and agent is as likely as any other, which takes the most room.
#[derive(Clone, Copy)]
struct Click {
    link: usize,
    referrer: usize,
    country: &'static str,
    agent: [&'static str; 3],
}

impl Click {
    fn random(random: &mut fastrand::Rng) -> Self {
        Self {
            link: random.usize(..LINKS),
            referrer: random.usize(..REFERRERS),
            country: COUNTRIES[random.usize(..COUNTRIES.len())],
            agent: AGENTS[random.usize(..AGENTS.len())],
        }
    }

    fn host(self) -> String {
        format!("site-{}.example.org", self.referrer)
    }
}

/// All of its links have the tag `all`.
fn site_with_links(fixture: &Fixture) -> Site {
    let (site, folder) = (Site::new(), scratch_folder());
    site.add_settings("country_header = 'X-Country'\nlimits.redirect.per_second = 1_000_000");
    let file = folder.path().join("links.jsonl");
    write_lines(
        &file,
        &fixture.links[..LINKS],
        |it| json!({"code": it.code, "url": it.url, "tags": ["all"]}),
    );
    let server = site.start(MEMORY_MIB);
    assert_eq!(server.import(&file), LINKS);
    server.stop();
    site
}

pub fn exactness(fixture: &Fixture, report: &mut Report) {
    let (site, mut random) = (site_with_links(fixture), fastrand::Rng::with_seed(1));
    let clicks: Vec<_> = (0..1_000_000).map(|_| Click::random(&mut random)).collect();
    let server = site.start(MEMORY_MIB);
    let (key, address) = (server.key(), server.address);
    let took = seconds(|| {
        std::thread::scope(|scope| {
            for part in clicks.chunks(clicks.len() / CONNECTIONS) {
                scope.spawn(move || send(fixture, part, address));
            }
        })
    });
    report.note("Clicks a second", format_args!("{:.0}", clicks.len() as f64 / took));
    let mut wrong = count_wrong(fixture, &clicks, &server, &key);
    report.judge("Peak MiB", &Runs::one(server.process.peak_mib()), AtMost(MEMORY_MIB as f64));
    server.stop();
    let server = site.start(MEMORY_MIB);
    wrong += count_wrong(fixture, &clicks, &server, &key);
    report.judge("Wrong figures of a million clicks", &Runs::one(wrong as f64), AtMost(0.0));
    server.stop();
}

/// Eight at a time, so that the server and not the sender sets the pace.
fn send(fixture: &Fixture, clicks: &[Click], address: SocketAddr) {
    let mut socket = BufReader::new(TcpStream::connect(address).unwrap());
    let mut line = String::new();
    for some in clicks.chunks(8) {
        let requests = some.iter().map(|click| {
            format!(
                "GET /{} HTTP/1.1\r\nHost: sho.rt\r\nUser-Agent: Mozilla/5.0 {}\r\nX-Country: {}\r\n\
                 Referer: https://{}/a\r\nX-Forwarded-For: {}\r\n\r\n",
                fixture.links[click.link].code,
                click.agent[0],
                click.country,
                click.host(),
                Ipv4Addr::from_bits(fastrand::u32(..)),
            )
        });
        socket.get_mut().write_all(requests.collect::<String>().as_bytes()).unwrap();
        let mut answers = 0;
        while answers < some.len() {
            line.clear();
            assert!(socket.read_line(&mut line).unwrap() > 0, "the server hung up");
            assert!(!line.starts_with("HTTP/") || line.contains(" 302 "), "{line}");
            answers += usize::from(line == "\r\n");
        }
    }
}

/// Rows of the whole lists that differ from a count of `clicks`, or that only one of the two has.
/// A run across midnight UTC gets its days wrong.
fn count_wrong(fixture: &Fixture, clicks: &[Click], server: &Server, key: &str) -> usize {
    let today = today();
    type NameOf<'a> = &'a dyn Fn(&Click) -> String;
    let lists: [(&str, NameOf); 6] = [
        ("days", &|_| today.to_string()),
        ("links", &|click| format!("{},", fixture.links[click.link].code)),
        ("referrers", &|click| click.host()),
        ("countries", &|click| click.country.into()),
        ("devices", &|click| click.agent[1].into()),
        ("browsers", &|click| click.agent[2].into()),
    ];
    let wrong = lists.map(|(list, name_of)| {
        let mut balance = BTreeMap::<String, i64>::new();
        clicks.iter().for_each(|click| *balance.entry(name_of(click)).or_default() += 1);
        let url = format!("http://{}/api/stats?format=csv&by={list}", server.address);
        let csv = agent()
            .get(url)
            .header("X-API-Key", key)
            .call()
            .unwrap()
            .into_body()
            .read_to_string()
            .unwrap();
        for (name, clicks) in csv.lines().skip(1).filter_map(|row| row.rsplit_once(',')) {
            *balance.entry(name.into()).or_default() -= clicks.parse::<i64>().unwrap();
        }
        balance.values().filter(|difference| **difference != 0).count()
    });
    wrong.iter().sum()
}

fn today() -> Day {
    Day::of(Time::since_epoch(SystemTime::UNIX_EPOCH.elapsed().unwrap()))
}

pub fn year(fixture: &Fixture, report: &mut Report) {
    let site = site_with_links(fixture);
    let today = today();
    write_year(&site, today);
    let bytes: u64 = site
        .files()
        .iter()
        .filter(|it| it.0.to_string_lossy().starts_with("history"))
        .map(|it| it.1)
        .sum();
    report.judge(
        "MiB of 365 days of 100,000 clicks",
        &Runs::one(bytes as f64 / 1048576.0),
        AtMost(DISK_MIB as f64),
    );

    let server = site.start(MEMORY_MIB);
    let key = server.key();
    let year_of = |subject: &str| format!("/api/stats?from={}&{subject}", today.plus(-365));
    let (of_link, of_tag) =
        (year_of(&format!("code={}", fixture.links[LINKS / 2].code)), year_of("tag=all"));
    let url = format!("http://{}{of_tag}&format=csv&by=devices", server.address);
    let devices = agent()
        .get(url)
        .header("X-API-Key", &key)
        .call()
        .unwrap()
        .into_body()
        .read_to_string()
        .unwrap();
    assert!(
        devices.lines().count() == 1 + AGENTS.len(),
        "some days lost their breakdowns: {devices}"
    );
    let visits = fixture.visits(LINKS, "keep-alive");
    let [link, tag, quiet, busy] = rounds(|| {
        let [link, tag] =
            [&of_link, &of_tag].map(|path| seconds(|| server.fetch(&key, "GET", path)));
        let quiet = visits.send(server.address);
        let busy = visits.send_during(server.address, || server.fetch(&key, "GET", &of_tag));
        [link, tag, quiet.p99_ms, busy.p99_ms]
    });
    report.judge("One link's year, seconds", &link, AtMost(0.3));
    report.judge("The year of a tag with every link, seconds", &tag, AtMost(3.0));
    report.judge("p99 meanwhile, over quiet", &busy.over(&quiet), AtMost(3.0));
    report.judge("Peak MiB", &Runs::one(server.process.peak_mib()), AtMost(MEMORY_MIB as f64));
    server.stop();
}

/// Through the store's own code, since a server can't be made to live a year.
fn write_year(site: &Site, today: Day) {
    let progress = Box::new(|| {});
    let options = Options {
        table_bytes: 32 << 20,
        snapshot_interval: Duration::MAX,
        secret: [1; 16],
        progress,
    };
    let store = Store::open(&site.path("data"), options, Vec::new()).unwrap();
    let history = store.open_history(1 << 20, Box::new(|_, _| None)).unwrap();
    let terms = Terms { first_day: Day(0), disk_bytes: DISK_MIB << 20 };
    let mut random = fastrand::Rng::with_seed(1);
    for day in (1..=365).rev().map(|age| today.plus(-age)) {
        for count in 0..100_000 {
            let click = Click::random(&mut random);
            let agent = click.agent[0].as_bytes();
            let audience = Audience::person(
                Country::from_code(click.country.as_bytes()),
                device_of(agent),
                browser_of(agent),
            );
            let trace =
                Trace { referrer: click.host().bytes().collect(), ..Trace::of(audience, day) };
            history.record(LinkId(click.link as u32 + 1), 0, &trace);
            if count % 500 == 0 {
                history.drain().unwrap();
            }
        }
        history.close_log_soon();
        store.save_totals().unwrap();
        history.tend(terms, &mut Default::default(), &mut || {}).unwrap();
    }
    store.close().unwrap();
}
