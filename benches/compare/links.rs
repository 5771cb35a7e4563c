//! The links that every server is given, and the requests for them.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use fastrand::Rng;
use linklet::link::{Code, Destination, DestinationRules};
use serde_json::json;
use ureq::tls::TlsConfig;

use crate::corpus;
use crate::process::{PATIENCE, scratch_folder};
use crate::site::{BASE_URL, Site};
use crate::wrk::Requests;

pub const MILLION: usize = 1_000_000;
/// The `memory` that a million links must fit in.
pub const MILLION_MIB: usize = 72;
const VISITORS: usize = 20_000;
/// nginx takes no longer word in its settings, and no larger key in its hash.
const URL_BYTES_MAX: usize = 2_000;

/// What Chromium sends for a click, less one header: may_minihttp refuses more than 16.
pub const BROWSER_HEADERS: &str = "Host: sho.rt\r\n\
    sec-ch-ua: \"Chromium\";v=\"140\", \"Not=A?Brand\";v=\"24\"\r\n\
    sec-ch-ua-mobile: ?0\r\n\
    sec-ch-ua-platform: \"Linux\"\r\n\
    Upgrade-Insecure-Requests: 1\r\n\
    User-Agent: Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) \
    Chrome/140.0.0.0 Safari/537.36\r\n\
    Accept: text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,\
    image/apng,*/*;q=0.8,application/signed-exchange;v=b3;q=0.7\r\n\
    Sec-Fetch-Site: cross-site\r\n\
    Sec-Fetch-Mode: navigate\r\n\
    Sec-Fetch-User: ?1\r\n\
    Sec-Fetch-Dest: document\r\n\
    Accept-Encoding: gzip, deflate, br, zstd\r\n\
    Accept-Language: en-US,en;q=0.9\r\n";

pub struct Link {
    pub code: String,
    pub url: String,
}

/// What the rows share.
pub struct Fixture {
    pub links: Vec<Link>,
    folder: tempfile::TempDir,
    million: OnceLock<Site>,
    pub stage: OnceLock<Stage>,
}

/// For the rows on sharing: a stopped instance and its keys. The first user owns half of its links.
pub struct Stage {
    pub site: Site,
    pub admin: String,
    pub users: Vec<String>,
}

impl Fixture {
    pub fn new() -> Self {
        let schemes = vec!["http".into(), "https".into()];
        let rules = DestinationRules { schemes, base_url: BASE_URL.parse().unwrap() };
        let urls = corpus::urls(MILLION + MILLION / 10).into_iter().filter_map(|url| {
            let url = Destination::parse(&url, &rules).ok()?.as_str().to_owned();
            // nginx would read these as its own syntax.
            (url.len() <= URL_BYTES_MAX && !url.contains(['$', '"', '\\'])).then_some(url)
        });
        let (mut seen, mut random) = (HashSet::new(), Rng::with_seed(2));
        let distinct = urls.filter(|url| seen.insert(url.clone()));
        // nginx's map ignores case.
        let mut taken = HashSet::new();
        let codes = std::iter::repeat_with(|| Code::generate(random.u64(..)).to_string())
            .filter(|code| !Code::is_reserved(code) && taken.insert(code.to_lowercase()));
        let links: Vec<_> =
            distinct.zip(codes).map(|(url, code)| Link { code, url }).take(MILLION).collect();
        assert_eq!(links.len(), MILLION, "too many of the corpus's lines are not usable URLs");
        let bytes: usize = links.iter().map(|link| link.url.len()).sum();
        println!("a million URLs of {:.1} bytes on average", bytes as f64 / MILLION as f64);
        Self { links, folder: scratch_folder(), million: OnceLock::new(), stage: OnceLock::new() }
    }

    /// A stopped instance that holds all of the links.
    pub fn million(&self) -> &Site {
        self.million.get_or_init(|| self.site_with(MILLION, MILLION_MIB))
    }

    pub fn site_with(&self, count: usize, memory_mib: usize) -> Site {
        let site = Site::new();
        let server = site.start(memory_mib);
        assert_eq!(server.import(&self.import_file(count)), count);
        server.stop();
        site
    }

    /// The first `count` links, as one key's: such links are also indexed by destination.
    pub fn import_file(&self, count: usize) -> PathBuf {
        let path = self.folder.path().join(format!("{count}.jsonl"));
        if !path.exists() {
            write_lines(
                &path,
                &self.links[..count],
                |Link { code, url }| json!({ "url": url, "code": code, "custom_code": false, "owner": "bench" }),
            );
        }
        path
    }

    /// Like `import_file`, with a title and a tag each. They come from the file that `TITLED` names,
    /// whose columns are `url`, `title` and `tags`, or else from the URLs' own words.
    pub fn titled_file(&self, count: usize) -> PathBuf {
        let text = std::env::var_os("TITLED").map(|path| std::fs::read_to_string(path).unwrap());
        let lines = text.iter().flat_map(|text| text.lines().skip(1));
        let rows: Vec<Vec<_>> = lines.map(|line| line.split('\t').collect()).collect();
        let (path, mut random) = (self.folder.path().join("titled.jsonl"), Rng::with_seed(5));
        write_lines(&path, self.links[..count].iter().enumerate(), |(number, link)| {
            let (url, title, tag) = match number.checked_rem(rows.len()).map(|at| &rows[at]) {
                Some(row) if number < rows.len() => (row[0].into(), row[1].into(), row[2].into()),
                Some(row) => (corpus::suffixed(row[0], &mut random), row[1].into(), row[2].into()),
                None => (link.url.clone(), title_of(&link.url), format!("topic-{}", number % 40)),
            };
            let code = &link.code;
            json!({
                "url": url, "code": code, "custom_code": false, "owner": "bench",
                "title": title, "tags": [tag],
            })
        });
        path
    }

    /// 20,000 addresses, each asking for its own link, spread evenly over the first `count`.
    pub fn visits(&self, count: usize, connection: &str) -> Requests {
        let mut links: Vec<_> = self.links[..count].iter().step_by(count / VISITORS).collect();
        Rng::with_seed(3).shuffle(&mut links);
        visits_to(
            links.iter().map(|link| link.code.clone()),
            &format!("Connection: {connection}\r\n"),
        )
    }
}

fn title_of(url: &str) -> String {
    let words = url.split(|letter: char| !letter.is_ascii_alphabetic());
    Vec::from_iter(words.filter(|word| !word.is_empty()).skip(1).take(9)).join(" ")
}

pub fn visits_to(targets: impl Iterator<Item = String>, more_headers: &str) -> Requests {
    Requests::new(visit_requests(targets, more_headers))
}

/// Up to 20,000 addresses, each asking for the next of `targets`.
pub fn visit_requests(
    targets: impl Iterator<Item = String>,
    more_headers: &str,
) -> impl Iterator<Item = String> {
    targets.zip(0..VISITORS as u32).map(move |(target, visitor)| {
        // 198.18.0.0/15 is set aside for benchmarks.
        let address = Ipv4Addr::from_bits(Ipv4Addr::new(198, 18, 0, 0).to_bits() + visitor);
        format!(
            "GET /{target} HTTP/1.1\r\n{BROWSER_HEADERS}{more_headers}\
             Referer: https://site{}.example/\r\nX-Forwarded-For: {address}\r\n\r\n",
            visitor % 50,
        )
    })
}

impl Link {
    pub fn is_served_by(&self, address: SocketAddr) -> bool {
        agent().get(format!("http://{address}/{}", self.code)).call().is_ok_and(|response| {
            let location = response.headers().get("location");
            response.status() == 302 && location.is_some_and(|location| *location == self.url)
        })
    }
}

/// A client that follows no redirect and uses no proxy, so that it stays on loopback.
pub fn agent() -> ureq::Agent {
    agent_with(TlsConfig::default())
}

pub fn agent_with(tls: TlsConfig) -> ureq::Agent {
    let config = ureq::Agent::config_builder().tls_config(tls).max_redirects(0).proxy(None);
    config.http_status_as_error(false).timeout_global(Some(PATIENCE)).build().into()
}

pub fn write_lines<T, Line: std::fmt::Display>(
    path: &Path,
    items: impl IntoIterator<Item = T>,
    mut line: impl FnMut(T) -> Line,
) {
    let mut file = BufWriter::new(File::create(path).unwrap());
    items.into_iter().for_each(|item| writeln!(file, "{}", line(item)).unwrap());
    // Otherwise the kernel writes it out during some later measurement.
    file.into_inner().unwrap().sync_all().unwrap();
}
