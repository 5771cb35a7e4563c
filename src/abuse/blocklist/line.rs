//! What one line of a blocklist file names.

use std::net::IpAddr;

use url::Url;

use crate::abuse::domain::{Domain, DomainError};

/// What spreadsheets and scripts leave around an entry.
pub const PUNCTUATION: [char; 3] = ['"', ',', ';'];
/// What a hosts file says about its own machine, beside `ip6-*`.
const MACHINE_NAMES: [&str; 8] = [
    "localhost",
    "localhost.localdomain",
    "localhost4",
    "localhost4.localdomain4",
    "localhost6",
    "localhost6.localdomain6",
    "local",
    "broadcasthost",
];

pub enum Entry {
    Domain(Domain),
    Page(Url),
}

pub fn read_line(line: &str, mut add: impl FnMut(Entry)) -> Result<(), DomainError> {
    // Files joined with `cat` have byte order marks inside.
    let line = line.trim_start_matches('\u{feff}').trim();
    if line.starts_with(['#', '!']) {
        return Ok(());
    }
    let (entry, comment) = line.split_once('#').unwrap_or((line, ""));
    // `example.com##.banner` hides part of a page; it doesn't condemn the site.
    let is_rule = comment.starts_with(['#', '@', '?', '$'])
        && !entry.ends_with(char::is_whitespace)
        && !(has_scheme(entry) && is_page(entry));
    if is_rule {
        return Err(DomainError::new(line, "is an ad blocker's rule, not a domain"));
    }
    let words = entry.split_whitespace().map(|word| word.trim_matches(PUNCTUATION));
    let mut words = words.filter(|word| !word.is_empty()).peekable();
    let is_address = |word: &str| word.split('%').next().unwrap_or(word).parse::<IpAddr>().is_ok();
    let has_several = words.clone().nth(1).is_some();
    if has_several && words.next_if(|word| is_address(word)).is_some() {
        let is_own = |name: &str| {
            MACHINE_NAMES.iter().any(|own| own.eq_ignore_ascii_case(name))
                || (name.starts_with("ip6-") && !name.contains('.'))
                || name == "0.0.0.0"
        };
        let mut outcome = Ok(());
        for name in words.filter(|name| !is_own(name)) {
            outcome = outcome.and(read_word(name).map(&mut add));
        }
        return outcome;
    }
    // All or nothing, so that a sentence doesn't block the site that it mentions.
    let mut entries = Vec::new();
    for word in words {
        // Nor may the end of `https://a.example/my file.zip` be taken for a domain.
        if matches!(entries.last(), Some(Entry::Page(_))) && !has_scheme(word) {
            let problem = "has words after its URL; write a space as %20, or # before a comment";
            return Err(DomainError::new(line, problem));
        }
        entries.push(read_word(word)?);
    }
    entries.into_iter().for_each(add);
    Ok(())
}

/// Unlike `linklet block`, a page doesn't stand for its site: nobody reads a published list before
/// it takes effect.
fn read_word(word: &str) -> Result<Entry, DomainError> {
    if !is_page(word) {
        return Domain::parse_to_block(word).map(Entry::Domain);
    }
    let whole = match word.split_once("://").filter(|_| has_scheme(word)) {
        // As reports write a URL that nobody should click.
        Some(("hxxp" | "hxxps", rest)) => format!("http://{rest}"),
        Some(_) => word.into(),
        None => Domain::parse_to_block(word).map(|_| format!("http://{word}"))?,
    };
    let is_one_host = |host: &str| !host.starts_with('.') && !host.contains('*');
    let url = Url::parse(&whole).ok().filter(|url| url.host_str().is_some_and(is_one_host));
    let mut url = url.ok_or_else(|| DomainError::new(word, "is not the URL of one page"))?;
    // No destination has these. Only a URL without a host would refuse.
    let _ = (url.set_username(""), url.set_password(None));
    Ok(Entry::Page(url))
}

fn has_scheme(word: &str) -> bool {
    word.split_once("://").is_some_and(|(scheme, _)| !scheme.contains(['/', '?']))
}

fn is_page(word: &str) -> bool {
    let rest = word.split_once("://").filter(|_| has_scheme(word)).map_or(word, |(_, rest)| rest);
    rest.trim_end_matches('/').contains(['/', '?'])
}
