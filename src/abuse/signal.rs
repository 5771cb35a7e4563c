//! The families that a destination belongs to.

use std::hash::Hasher;

use siphasher::sip::SipHasher13;
use smallvec::SmallVec;

use super::looks::{self, Path};
use super::name::{Name, Site};
use super::rule::{Rule, Scope, Standing};

const PATH_BYTES_MIN: usize = 6;
/// Unrelated sites have these subdomains.
#[rustfmt::skip]
const GENERIC_SUBDOMAINS: &[&str] = &[
    "api", "app", "blog", "blogs", "book", "careers", "cdn", "community", "dev", "developer",
    "developers", "doc", "docs", "engineering", "forum", "forums", "help", "images", "img", "jobs",
    "mail", "media", "mobile", "news", "shop", "static", "store", "support", "tech", "web", "wiki",
];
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

/// Every family of the destination, in every scope that counts it for this kind of client.
pub fn signals<'a>(
    site: &Site<'a>,
    path: Path<'a>,
    standing: Standing,
    has_key: bool,
) -> Signals<'a> {
    let name = Name::of(site.label);
    let mut families = Families::new(site, standing, has_key);
    let subdomain = (!site.subdomain.is_empty()).then(|| Name::of(site.subdomain));
    // A plain name was counted when it was new, and imitates nothing.
    if !(site.label.is_empty() || (name.is_plain && standing.is_known)) {
        families.add_look_alikes(&name);
    }
    families.add_words(&name);
    families.add_templates(name.is_plain, subdomain.as_ref(), path);
    families.add_hosts(subdomain.as_ref());
    families.add_links(path);
    if !standing.is_known {
        families.add_strangers(&name, path);
    }
    families.signals
}

/// The families of its path and subdomain if its name were plain, or if it weren't. Random names
/// fall on both sides.
pub fn kindred_signals<'a>(site: &Site<'a>, path: Path<'a>) -> Signals<'a> {
    let mut families = Families::new(site, Standing::default(), true);
    let subdomain = (!site.subdomain.is_empty()).then(|| Name::of(site.subdomain));
    families.add_templates(!Name::of(site.label).is_plain, subdomain.as_ref(), path);
    families.signals
}

pub fn domain_digest(site: &Site<'_>) -> u64 {
    digest(&["domain", site.domain])
}

struct Families<'a, 's> {
    site: &'s Site<'a>,
    standing: Standing,
    has_key: bool,
    domain: u64,
    member: u64,
    signals: Signals<'a>,
}

impl<'a, 's> Families<'a, 's> {
    fn new(site: &'s Site<'a>, standing: Standing, has_key: bool) -> Self {
        let domain = domain_digest(site);
        // By label, so that one firm's national sites are one member.
        let member = if site.label.is_empty() { domain } else { digest(&[site.label]) };
        Self { site, standing, has_key, domain, member, signals: Signals::new() }
    }

    fn add_look_alikes(&mut self, name: &Name) {
        let (member, example) = (Some(self.member), self.site.domain);
        let signal = |kind, text: &str| {
            Signal::new(Rule::LookAlikes, digest(&[kind, text]), member, example)
        };
        let [as_letters, as_serial] = &name.skeletons;
        let other_reading = (as_serial != as_letters).then_some(as_serial);
        for skeleton in [as_letters].into_iter().chain(other_reading) {
            // A plain name may be the very brand that the family imitates.
            let own = signal("name", skeleton);
            let own = Signal { is_spared: name.is_plain, mark: Some(own.family), ..own };
            self.add_for_name(own);
            self.signals.push(own.for_everyone(name.is_plain || self.standing.is_known));
        }
        if name.is_plain {
            self.add_for_name(signal("plain name", as_letters));
        }
    }

    fn add_words(&mut self, name: &Name) {
        for word in &name.words {
            let family = digest(&["word", word]);
            self.add_for_name(Signal::new(
                Rule::SameWord,
                family,
                Some(self.member),
                self.site.domain,
            ));
        }
    }

    /// A kit copies its victim's paths and subdomains. Plain names have families apart from the
    /// others, so the imitations don't fill the victim's.
    fn add_templates(&mut self, is_plain: bool, subdomain: Option<&Name>, path: Path<'a>) {
        let (text, member) = (self.site.subdomain, Some(self.member));
        let class = if is_plain { "plain" } else { "other" };
        let signal = |rule, kind, template: &str, example| {
            let family = digest(&[kind, class, template]);
            Signal {
                mark: (!is_plain).then_some(family),
                ..Signal::new(rule, family, member, example)
            }
        };
        if let Some(Name { skeletons: [_, skeleton], .. }) = subdomain {
            let signal = signal(Rule::SameSubdomain, "subdomain", skeleton, text);
            if text.replace("xn--", "").contains('-') || looks::poses_as_domain(text) {
                self.add_for_name(signal);
                self.signals.push(signal.for_everyone(self.standing.is_known));
            } else if !self.standing.is_known && is_distinctive_subdomain(text) {
                let family = digest(&["subdomain", skeleton]);
                self.signals.push(Signal { family, mark: None, ..signal }.for_network());
            }
        }
        if is_distinctive(path) {
            let signal = signal(Rule::SamePath, "path", path.text, path.text);
            self.add_for_name(signal);
            self.signals.push(signal.for_everyone(self.standing.is_known));
        }
    }

    fn add_hosts(&mut self, subdomain: Option<&Name>) {
        let Site { domain: example, shared_host, .. } = *self.site;
        if let Some(shared_host) = shared_host {
            let family = digest(&["domain", shared_host]);
            self.add_for_name(Signal::new(Rule::ManyHosts, family, Some(self.domain), shared_host));
        }
        let Some(subdomain) = subdomain else { return };
        let mark = (!subdomain.is_plain).then(|| digest(&[&subdomain.skeletons[1]]));
        let member = Some(digest(&[self.site.subdomain]));
        let signal = Signal { mark, ..Signal::new(Rule::ManyHosts, self.domain, member, example) };
        self.add(signal);
        // A blog platform gains plainly named hosts all day.
        if self.standing.is_young || !subdomain.is_plain {
            self.signals.push(signal.for_everyone(false));
        }
    }

    fn add_links(&mut self, path: Path<'a>) {
        let signal = |rule, family| Signal::new(rule, family, None, self.site.domain);
        let (links, new) =
            (signal(Rule::ManyLinks, self.domain), signal(Rule::NewDomain, self.domain));
        // A key's short links may well be its own.
        if looks::is_known_shortener(self.site, path)
            || (!self.has_key && looks::looks_like_short_link(self.site, path))
        {
            self.signals.push(signal(Rule::OtherShorteners, digest(&["shorteners"])).for_network());
        }
        self.add(links);
        if self.standing.is_young && !self.has_key {
            self.signals.push(new.for_everyone(false));
        }
    }

    /// For a domain that is not known: the families that need no likeness of names.
    fn add_strangers(&mut self, name: &Name, path: Path<'a>) {
        let (member, example) = (Some(self.domain), self.site.domain);
        let signal = |rule, family| Signal::new(rule, family, member, example).for_network();
        if let Some(kind) = looks::sign_in_kind(self.site, name.is_plain, path) {
            self.signals.push(signal(Rule::SignInPages, digest(&["sign-in", kind])));
            return;
        }
        // Articles on small sites come in many shapes, and a campaign in one.
        let shape = path.shape(self.site);
        let family = if path.is_readable() { shape } else { u64::MAX };
        self.signals.push(Signal { mark: Some(shape), ..signal(Rule::ManyDomains, family) });
    }

    /// For the client, and for its network if it has one.
    fn add(&mut self, signal: Signal<'a>) {
        self.signals.push(signal);
        if !self.has_key {
            self.signals.push(signal.for_network());
        }
    }

    /// Like `add`, for a family of domains. A neighbour's campaign can't close a known one.
    fn add_for_name(&mut self, signal: Signal<'a>) {
        if self.standing.is_known { self.signals.push(signal) } else { self.add(signal) }
    }
}

impl<'a> Signal<'a> {
    fn new(rule: Rule, family: u64, member: Option<u64>, example: &'a str) -> Self {
        Self { rule, scope: Scope::Client, family, member, example, is_spared: false, mark: None }
    }

    fn for_network(self) -> Self {
        Self { scope: Scope::Network, ..self }
    }

    fn for_everyone(self, is_spared: bool) -> Self {
        Self { scope: Scope::Everyone, is_spared, ..self }
    }
}

/// Not a language, `www2` or the like.
fn is_distinctive_subdomain(text: &str) -> bool {
    text.len() > 2 && !text.starts_with("www") && !GENERIC_SUBDOMAINS.contains(&text)
}

/// Whether unrelated sites are unlikely to have this path.
fn is_distinctive(Path { text: path, .. }: Path<'_>) -> bool {
    let stem = path.get(1..).and_then(|rest| rest.split('.').next()).unwrap_or_default();
    let is_one_word = !stem.is_empty() && stem.bytes().all(|byte| byte.is_ascii_lowercase());
    let is_generic = |word: &str| {
        word.len() <= 1
            || GENERIC_PATH_WORDS.iter().any(|generic| generic.eq_ignore_ascii_case(word))
    };
    let is_common = path.len() < PATH_BYTES_MIN
        || is_one_word
        || path.split(['/', '.', '-', '_']).all(is_generic);
    !is_common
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
        let path = |path| {
            let url = format!("https://a.example{path}");
            is_distinctive(Path::of(&url)).then(|| Path::of(&url).text.to_owned())
        };
        for common in ["", "/", "/a/b", "/pricing/", "/login.php", "/en/latest/", "/?to=/a/b/c/d9"]
        {
            assert_eq!(path(common), None, "{common}");
        }
        assert_eq!(path("/account/verify/?id=7").unwrap(), "/account/verify");
        assert_eq!(path("/x7Kq2").unwrap(), "/x7Kq2");
    }
}
