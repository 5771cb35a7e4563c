//! The domains as they are at one moment, and the short URLs on them.

use std::sync::Arc;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use url::{Position, Url};

use crate::link::{DomainId, Host, Slug, is_blank};
use crate::shortener::{Cause, Problem};

/// What would end a URL's path, or change it.
const NOT_IN_A_PATH: &AsciiSet = &CONTROLS.add(b'%').add(b'?').add(b'#').add(b' ');

pub struct OwnDomain {
    pub id: DomainId,
    pub host: Host,
    /// With `base_url`'s scheme and port, and no path.
    pub origin: String,
}

pub struct OwnDomains {
    base_url: Url,
    /// In the order of their hosts.
    added: Vec<Arc<OwnDomain>>,
}

impl OwnDomains {
    pub fn new(base_url: Url, domains: impl Iterator<Item = (DomainId, Host)>) -> Self {
        let (scheme, port) =
            (base_url.scheme(), &base_url[Position::AfterHost..Position::AfterPort]);
        let own = |(id, host)| {
            Arc::new(OwnDomain { id, origin: format!("{scheme}://{host}{port}"), host })
        };
        let mut added: Vec<_> = domains.map(own).collect();
        added.sort_by(|one, other| one.host.cmp(&other.host));
        Self { base_url, added }
    }

    pub fn added(&self) -> &[Arc<OwnDomain>] {
        &self.added
    }

    pub fn base_host(&self) -> &str {
        self.base_url.host_str().unwrap_or_default().trim_end_matches('.')
    }

    pub fn with_id(&self, id: DomainId) -> Option<&Arc<OwnDomain>> {
        self.added.iter().find(|domain| domain.id == id)
    }

    /// None if it has been removed.
    pub fn host_of(&self, domain: Option<DomainId>) -> Option<&str> {
        match domain {
            None => Some(self.base_host()),
            Some(id) => self.with_id(id).map(|domain| domain.host.as_str()),
        }
    }

    /// `authority` is ASCII, in any case, and may have a port and a last dot. It allocates nothing.
    pub fn at(&self, authority: &[u8]) -> Option<&Arc<OwnDomain>> {
        let name = authority.split(|byte| *byte == b':').next()?;
        let name = name.strip_suffix(b".").unwrap_or(name).iter().map(u8::to_ascii_lowercase);
        let order = |domain: &Arc<OwnDomain>| domain.host.as_str().bytes().cmp(name.clone());
        self.added.binary_search_by(order).ok().map(|index| &self.added[index])
    }

    /// The domain that a request names. None is `base_url`'s, whether by its host or by no text.
    pub fn named(&self, text: &str) -> Result<Option<DomainId>, Problem> {
        let text = text.trim_matches(is_blank);
        // That host may be an IP address.
        if text.is_empty() || text == self.base_host() {
            return Ok(None);
        }
        let host = Host::parse(text)?;
        match self.at(host.as_str().as_bytes()) {
            Some(domain) => Ok(Some(domain.id)),
            None if host.as_str() == self.base_host() => Ok(None),
            None => Err(Cause::InvalidRequest.because(format!(
                "the domain {host} has not been added here; an admin adds it first"
            ))),
        }
    }

    /// What its short URLs start with, but for a slash.
    pub fn start_of(&self, domain: Option<DomainId>) -> &str {
        match domain.and_then(|id| self.with_id(id)) {
            Some(domain) => &domain.origin,
            None => self.base_url.as_str().trim_end_matches('/'),
        }
    }

    /// In ASCII, so that it works wherever it is pasted.
    pub fn short_url(&self, Slug { domain, code }: Slug) -> String {
        format!("{}/{}", self.start_of(domain), utf8_percent_encode(code, NOT_IN_A_PATH))
    }

    /// What the use cases know a link by: its code on `base_url`'s domain, and else its short URL.
    pub fn name_of(&self, slug: Slug) -> String {
        match slug.domain {
            None if !slug.code.contains("://") => slug.code.into(),
            _ => self.short_url(slug),
        }
    }

    /// The domain and the code in a link's name. Another site's URL is a code that no link has.
    pub fn locate(&self, name: &str) -> (Option<DomainId>, String) {
        if !name.contains("://") {
            return (None, name.into());
        }
        match self.in_address(name) {
            Some((domain, path)) => {
                let path = path.split(['?', '#']).next().unwrap_or_default();
                let code = percent_decode_str(path.strip_prefix('/').unwrap_or(path));
                (Some(domain.id), code.decode_utf8_lossy().into())
            }
            None => (None, code_under(&self.base_url, name).unwrap_or_else(|| name.into())),
        }
    }

    /// The name of a link that was sent with the domain `host`, as a code or as a short URL.
    pub fn name_on(&self, host: &str, link: &str) -> Result<String, Problem> {
        let domain = self.named(host)?;
        if !link.contains("://") {
            return Ok(self.name_of(Slug { domain, code: link }));
        }
        if self.locate(link).0 != domain {
            let host = self.host_of(domain).unwrap_or_default();
            return Err(Cause::InvalidRequest.because(format!(
                "that short URL is not on {host}; leave out the domain, or give only the code"
            )));
        }
        Ok(link.into())
    }

    /// The added domain of an address with or without its scheme, and what follows its host.
    pub fn in_address<'a>(&self, address: &'a str) -> Option<(&Arc<OwnDomain>, &'a str)> {
        let (host, rest) = Host::split(address).filter(|_| !self.added.is_empty())?;
        Some((self.at(host.as_str().as_bytes())?, rest))
    }
}

/// The code in `short_url`, if that is under `base`.
pub fn code_under(base: &Url, short_url: &str) -> Option<String> {
    let url = Url::parse(short_url).ok().filter(|url| url.host() == base.host())?;
    let path = url.path().strip_prefix(base.path().trim_end_matches('/'))?.strip_prefix('/')?;
    Some(percent_decode_str(path).decode_utf8_lossy().into())
}
