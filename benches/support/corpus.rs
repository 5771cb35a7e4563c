//! The URLs that benchmarks shorten.

use fastrand::Rng;

/// How many distinct URLs are made up when no corpus is given.
const GENERATED_MAX: usize = 80_000;
const SUFFIX_CHARS: usize = 5;
const WORDS: &str = "the and how why what new best guide world news story video photo release \
    review city state health money travel music game book school house water power market data \
    open source code design system network energy science space history people life work home \
    food garden winter summer report update first last great little public local free online \
    simple modern future building learning making using about after before over under into with \
    from your their project product service support community research election football \
    weather business security privacy language library package server browser phone camera";

/// `count` URLs, the same on every run: the lines of the file that `CORPUS` names, or made-up
/// ones without it. When those run out they repeat, each with a `#` and five random characters.
pub fn urls(count: usize) -> Vec<String> {
    let mut rng = Rng::with_seed(1);
    let distinct = match std::env::var_os("CORPUS") {
        Some(path) => {
            let text = std::fs::read_to_string(&path)
                .unwrap_or_else(|error| panic!("can't read CORPUS={}: {error}", path.display()));
            let lines = text.trim_start_matches('\u{feff}').split(['\r', '\n']).map(str::trim);
            let urls: Vec<_> = lines.filter(|line| !line.is_empty()).map(String::from).collect();
            assert!(!urls.is_empty(), "CORPUS={} is empty; give a URL a line", path.display());
            urls
        }
        None => generate(&mut rng, count.min(GENERATED_MAX)),
    };
    let repeats = distinct.iter().cycle().map(|url| suffixed(url, &mut rng));
    distinct.iter().cloned().chain(repeats).take(count).collect()
}

pub fn suffixed(url: &str, rng: &mut Rng) -> String {
    let suffix: String = (0..SUFFIX_CHARS).map(|_| rng.digit(36)).collect();
    format!("{url}#{suffix}")
}

/// Articles, videos, products and repositories, on a few popular sites and many rare ones.
fn generate(rng: &mut Rng, count: usize) -> Vec<String> {
    let words: Vec<_> = WORDS.split(' ').collect();
    let word = |rng: &mut Rng| words[rng.usize(..words.len())];
    let name =
        |rng: &mut Rng| -> String { (0..rng.usize(3..9)).map(|_| rng.lowercase()).collect() };
    let hosts: Vec<_> = (0..count / 4 + 1)
        .map(|_| {
            let prefix = ["www.", "www.", "", "blog."][rng.usize(..4)];
            let suffix = ["com", "com", "com", "org", "net", "io", "co.uk"][rng.usize(..7)];
            format!("{prefix}{}{}.{suffix}", name(rng), word(rng))
        })
        .collect();
    let url = |rng: &mut Rng| {
        let host = &hosts[(rng.f64().powi(4) * hosts.len() as f64) as usize];
        let mut slug: Vec<_> = (0..rng.usize(2..9)).map(|_| word(rng).to_owned()).collect();
        slug.push(name(rng));
        let (slug, number) = (slug.join("-"), rng.u32(1000..10_000_000));
        let path = match rng.u8(..10) {
            0..3 => format!("{}/{:02}/{slug}/", rng.u32(2008..2026), rng.u32(1..=12)),
            3..5 => format!("{}/{slug}-{number}.html", word(rng)),
            5..7 => {
                let video: String = (0..11).map(|_| rng.alphanumeric()).collect();
                format!("watch?v={video}")
            }
            7 => format!("item/{number}?utm_source={}&utm_medium=email", word(rng)),
            8 => format!("{}/{}/issues/{}", name(rng), word(rng), number % 5000),
            _ => format!("{}/{slug}", word(rng)),
        };
        format!("https://{host}/{path}")
    };
    (0..count).map(|_| url(rng)).collect()
}
