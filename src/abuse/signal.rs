//! The families that a destination belongs to.

use std::hash::Hasher;

use siphasher::sip::SipHasher13;
use smallvec::SmallVec;

use super::name::{Name, Site};
use super::rule::{Rule, Scope};

const PATH_BYTES_MIN: usize = 6;
const PATH_BYTES_MAX: usize = 256;
/// Unrelated sites have paths made of only these: the defaults of common web software.
#[rustfmt::skip]
const GENERIC_PATH_WORDS: &[&str] = &[
    "about", "app", "archive", "archives", "article", "articles", "asp", "aspx", "blog", "book",
    "category", "cfm", "contact", "content", "default", "doc", "docs", "download", "en", "faq",
    "forum", "forums", "getting", "guide", "home", "htm", "html", "index", "item", "jsp", "latest",
    "learn", "main", "master", "news", "page", "pages", "php", "policy", "post", "posts", "privacy",
    "product", "products", "search", "service", "shop", "showthread", "stable", "started", "store",
    "story", "terms", "tutorial", "us", "view", "viewtopic", "wiki",
];

/// One family of a destination, under one rule.
#[derive(Clone, Copy)]
pub struct Signal<'a> {
    pub rule: Rule,
    pub scope: Scope,
    pub family: u64,
    /// Counted once. With none, every link counts.
    pub member: Option<u64>,
    /// The family as an alert shows it.
    pub example: &'a str,
    /// The link counts towards the family, but is never flagged or refused for it.
    pub is_spared: bool,
    /// What marks a link as the campaign's, whoever made it. With none, it could be a bystander's.
    pub mark: Option<u64>,
}

pub type Signals<'a> = SmallVec<[Signal<'a>; 20]>;

/// What the detector remembers of a domain.
#[derive(Clone, Copy, Default)]
pub struct Standing {
    /// Its first link raised no suspicion, so other clients' campaigns can't get it refused.
    pub is_known: bool,
    pub is_young: bool,
}

/// Every family of the destination, except its client's own (`Rule::ManyDomains`).
pub fn signals<'a>(destination: &'a str, site: &Site<'a>, standing: Standing) -> Signals<'a> {
    let mut signals = Signals::new();
    let name = Name::of(site.label);
    let domain = digest(&["domain", site.domain]);
    if !site.label.is_empty() {
        add_look_alikes(&mut signals, site, &name, standing);
    }

    // A kit copies its victim's paths and subdomains. Plain names have families apart from the
    // others, so the imitations don't fill the victim's.
    let class = if name.is_plain { "plain" } else { "other" };
    let subdomain = Name::of(site.subdomain);
    let hyphenated = site.subdomain.replace("xn--", "").contains('-').then(|| {
        (Rule::SameSubdomain, ["subdomain", class, &subdomain.skeletons[1]], site.subdomain)
    });
    let path =
        distinctive_path(destination).map(|path| (Rule::SamePath, ["path", class, path], path));
    for (rule, parts, example) in hyphenated.into_iter().chain(path) {
        let family = digest(&parts);
        // By label, so that one firm's national sites are one member.
        let member = if site.label.is_empty() { domain } else { digest(&[site.label]) };
        let mark = (!name.is_plain).then_some(family);
        let signal = Signal { mark, ..Signal::new(rule, family, Some(member), example) };
        signals.extend([signal, signal.for_everyone(standing.is_known)]);
    }

    if let Some(shared_host) = site.shared_host {
        let family = digest(&["domain", shared_host]);
        signals.push(Signal::new(Rule::ManyHosts, family, Some(domain), shared_host));
    }
    if !site.subdomain.is_empty() {
        let mark = (!subdomain.is_plain).then(|| digest(&[&subdomain.skeletons[1]]));
        let member = Some(digest(&[site.subdomain]));
        let signal = Signal { mark, ..Signal::new(Rule::ManyHosts, domain, member, site.domain) };
        signals.push(signal);
        // A blog platform gains plainly named hosts all day.
        if standing.is_young || !subdomain.is_plain {
            signals.push(signal.for_everyone(false));
        }
    }
    signals.push(Signal::new(Rule::ManyLinks, domain, None, site.domain));
    if standing.is_young {
        signals.push(Signal::new(Rule::NewDomain, domain, None, site.domain).for_everyone(false));
    }
    signals
}

fn add_look_alikes<'a>(
    signals: &mut Signals<'a>,
    site: &Site<'a>,
    name: &Name,
    standing: Standing,
) {
    let member = Some(digest(&[site.label]));
    let signal =
        |rule, kind, text: &str| Signal::new(rule, digest(&[kind, text]), member, site.domain);
    let [as_letters, as_serial] = &name.skeletons;
    for skeleton in [as_letters].into_iter().chain((as_serial != as_letters).then_some(as_serial)) {
        // A plain name may be the very brand that the family imitates.
        let mut own =
            Signal { is_spared: name.is_plain, ..signal(Rule::LookAlikes, "name", skeleton) };
        own.mark = Some(own.family);
        signals.extend([own, own.for_everyone(name.is_plain || standing.is_known)]);
    }
    if name.is_plain {
        signals.push(signal(Rule::LookAlikes, "plain name", as_letters));
    }
    signals.extend(name.words.iter().map(|word| signal(Rule::SameWord, "word", word)));
}

impl<'a> Signal<'a> {
    pub fn new(rule: Rule, family: u64, member: Option<u64>, example: &'a str) -> Self {
        Self { rule, scope: Scope::Client, family, member, example, is_spared: false, mark: None }
    }

    fn for_everyone(self, is_spared: bool) -> Self {
        Self { scope: Scope::Everyone, is_spared, ..self }
    }
}

/// The path, unless unrelated sites would have it too.
fn distinctive_path(destination: &str) -> Option<&str> {
    let address = destination.split_once("://")?.1.split(['?', '#']).next()?;
    let path = address[address.find('/')?..].trim_end_matches('/');
    let path = &path[..path.len().min(PATH_BYTES_MAX)];
    let stem = path.get(1..)?.split('.').next()?;
    let is_one_word = !stem.is_empty() && stem.bytes().all(|byte| byte.is_ascii_lowercase());
    let is_generic = |word: &str| {
        word.len() <= 1
            || GENERIC_PATH_WORDS.iter().any(|generic| generic.eq_ignore_ascii_case(word))
    };
    let is_common = path.len() < PATH_BYTES_MIN
        || is_one_word
        || path.split(['/', '.', '-', '_']).all(is_generic);
    (!is_common).then_some(path)
}

/// A name for a family or client that is the same after a restart, since alerts store it. Caches
/// hash it again with their secret.
pub fn digest(parts: &[&str]) -> u64 {
    let mut hasher = SipHasher13::new();
    for part in parts {
        hasher.write(part.as_bytes());
        hasher.write(&[0xff]);
    }
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_and_everyday_paths_are_no_family() {
        let path = |path| distinctive_path(&format!("https://a.example{path}")).map(str::to_owned);
        for common in ["", "/", "/a/b", "/pricing/", "/login.php", "/en/latest/", "/?to=/a/b/c/d9"]
        {
            assert_eq!(path(common), None, "{common}");
        }
        assert_eq!(path("/account/verify/?id=7").unwrap(), "/account/verify");
        assert_eq!(path("/x7Kq2").unwrap(), "/x7Kq2");
    }
}
