//! Telling crawlers and link previews from people, by `User-Agent`.
//!
//! Terminal clients and bare HTTP libraries are people: someone asked for that very link, and
//! should get the redirect. In-app browsers name their app, so an app's name alone is no mark.

/// Lower case, at least three bytes. A leading `^` ties a mark to the start.
#[rustfmt::skip]
const MARKS: &[&str] = &[
    // What robots call themselves, and the contact address that polite ones give.
    "bot", "crawl", "spider", "scrape", "slurp", "fetcher", "archiver", "indexer",
    "checker", "validator", "monitor", "uptime", "headless", "phantomjs", "lighthouse",
    "http://", "https://",
    // What link previews call themselves.
    "preview", "unfurl", "embed", "opengraph", "thumbnail", "snippet", "linkexpand", "onebox",
    "urllookup",
    // Services that use none of those words.
    "facebookexternalhit", "facebookcatalog", "meta-external", "^whatsapp", "^slack",
    "^pinterest/0", "^tumblr/", "vkshare", "iframely", "mastodon", "pleroma", "akkoma", "misskey",
    "summaly", "friendica", "lemmy", "cardyb", "^synapse", "mattermost", "rocket.chat",
    "kakaotalk-scrap", "google-", "googleother", "-google", "googleimageproxy", "chatgpt",
    "claude-", "perplexity", "pingdom", "statuscake", "existence discovery", "^bluesky",
    "^hatena", "github-camo",
];
/// The phone maker whose name ends in "bot".
const PHONE_PREFIX: &[u8] = b"cu";
/// No real agent is longer, and the work per redirect stays bounded.
const AGENT_BYTES_MAX: usize = 512;

const BUCKET_BITS: u32 = 12;
const NO_MARK: u8 = u8::MAX;
const _: () = assert!(MARKS.len() < NO_MARK as usize);

/// Whether a visit with this `User-Agent` is a robot's. One pass, and no allocation.
pub fn is_bot(user_agent: &[u8]) -> bool {
    let agent = &user_agent[..user_agent.len().min(AGENT_BYTES_MAX)];
    let mut window = 0;
    for (position, &byte) in agent.iter().enumerate() {
        window = slide(window, byte);
        let mut mark = CHAINS.first[bucket_of(window)];
        while mark != NO_MARK {
            if is_at(MARKS[usize::from(mark)], agent, position.saturating_sub(2)) {
                return true;
            }
            mark = CHAINS.next[usize::from(mark)];
        }
    }
    false
}

// Seldom reached, and inlined it would slow the loop for every byte.
#[cold]
#[inline(never)]
fn is_at(mark: &str, agent: &[u8], start: usize) -> bool {
    let (before, rest) = agent.split_at(start);
    let text = mark.strip_prefix('^').unwrap_or(mark).as_bytes();
    let in_phone_name =
        || before[start.saturating_sub(PHONE_PREFIX.len())..].eq_ignore_ascii_case(PHONE_PREFIX);
    let in_word = || rest.get(text.len()).is_some_and(|next| next.is_ascii_lowercase());
    rest.get(..text.len()).is_some_and(|found| found.eq_ignore_ascii_case(text))
        && (start == 0 || !mark.starts_with('^'))
        && !(mark == "bot" && (in_phone_name() || in_word()))
}

/// The marks, chained by a hash of their first three bytes.
///
/// This takes 4 KiB, and 1,900 instructions for Chrome's agent (callgrind). With the same marks,
/// `aho-corasick`'s DFA takes as many, and adds 184 KiB of resident heap and 191 KiB of code. Its
/// compact NFA takes 4,700, and adds 104 and 196 KiB.
struct Chains {
    first: [u8; 1 << BUCKET_BITS],
    next: [u8; MARKS.len()],
}

static CHAINS: Chains = {
    let mut chains = Chains { first: [NO_MARK; _], next: [NO_MARK; _] };
    let mut mark = 0;
    while mark < MARKS.len() {
        let ([b'^', a, b, c, ..] | [a, b, c, ..]) = *MARKS[mark].as_bytes() else {
            panic!("a mark is shorter than three bytes");
        };
        let bucket = bucket_of(slide(slide(slide(0, a), b), c));
        chains.next[mark] = chains.first[bucket];
        chains.first[bucket] = mark as u8;
        mark += 1;
    }
    chains
};

const fn slide(window: u32, byte: u8) -> u32 {
    window << 8 | byte as u32
}

/// Hashes the window's last three bytes, whatever their case.
const fn bucket_of(window: u32) -> usize {
    ((window | 0x20_2020).wrapping_mul(0x9E37_79B1 << 8) >> (32 - BUCKET_BITS)) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_mark_is_found_in_any_case() {
        for mark in MARKS {
            let text = mark.trim_start_matches('^').to_uppercase();
            assert!(is_bot(text.as_bytes()), "{mark}");
            assert_eq!(
                is_bot(format!("App {text}/1").as_bytes()),
                !mark.starts_with('^'),
                "{mark}"
            );
        }
    }

    #[test]
    fn browsers_apps_and_terminal_clients_are_people() {
        for agent in [
            "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0",
            "Mozilla/5.0 (Linux; Android 13; CUBOT P80) Chrome/120.0.0.0 Mobile Safari/537.36",
            "Mozilla/5.0 (Macintosh) AppleWebKit/537.36 Slack/4.41 Electron/33.0 Safari/537.36",
            "Mozilla/5.0 (iPhone) AppleWebKit/605.1.15 Mobile/15E148 Botanica/2.1",
            "curl/8.14.1",
            "Wget/1.25.0",
            "HTTPie/3.2.4",
            "Lynx/2.9.2 libwww-FM/2.14",
            "Mozilla/5.0 (Windows NT 10.0) WindowsPowerShell/5.1",
            "",
        ] {
            assert!(!is_bot(agent.as_bytes()), "{agent}");
        }
    }
}
