//! Short URLs under a path, such as `https://example.com/s/abc12`: which part is the code.

use super::quoted;
use crate::link::Host;

/// Where the server that takes the links has them.
#[derive(Clone, Debug, Default)]
pub struct Site {
    /// `base_url`'s, without the slashes around it.
    pub base_path: String,
    /// These have no base path.
    pub added_domains: Vec<Host>,
}

/// Chooses codes so that old short URLs go on working, and remembers where they won't.
#[derive(Default)]
pub struct BasePaths {
    pub site: Site,
    /// The first old base path that is not ours, and ours.
    stranded: Option<(String, String)>,
    /// What all codes so far start with, if they were whole paths. Empty if they differ.
    folder: Option<String>,
}

impl BasePaths {
    pub fn new(site: Site) -> Self {
        Self { site, ..Self::default() }
    }

    /// `path` is all that follows the host of the old short URL, and `code` what its source
    /// calls the code, which may be the whole path.
    pub fn code<'c>(&mut self, code: &'c str, path: &'c str, domain: Option<&str>) -> &'c str {
        let added = &self.site.added_domains;
        let host = domain.filter(|_| !added.is_empty()).and_then(|name| Host::parse(name).ok());
        let is_added = host.is_some_and(|host| added.contains(&host));
        let ours = if is_added { "" } else { self.site.base_path.as_str() };
        let under_ours = path.strip_prefix(ours).and_then(|rest| rest.strip_prefix('/'));
        let Some(old) = path.strip_suffix(code).filter(|old| old.is_empty() || old.ends_with('/'))
        else {
            return code;
        };
        if let Some(code) = under_ours {
            return code;
        }
        let old = old.trim_end_matches('/');
        if old != ours && self.stranded.is_none() {
            self.stranded = Some((old.into(), ours.into()));
        }
        let folder = code.split_once('/').map_or("", |(folder, _)| folder);
        match &mut self.folder {
            Some(earlier) if earlier != folder => earlier.clear(),
            earlier => _ = earlier.get_or_insert_with(|| folder.into()),
        }
        code
    }

    pub fn notes(&self) -> impl Iterator<Item = String> {
        let shown = |path: &str| quoted(&format!("/{path}"));
        let stranded = self.stranded.iter().map(move |(old, ours)| {
            format!(
                "old short URLs are under {}, and links here under {}; they work only if base_url \
                 has their path, or a proxy rewrites it",
                shown(old),
                shown(ours)
            )
        });
        let folder = self.folder.iter().filter(|folder| !folder.is_empty()).map(move |folder| {
            format!(
                "the codes keep the {} of their short URLs, so that those work; for shorter codes, \
                 have base_url end in it before the import",
                shown(folder)
            )
        });
        stranded.chain(folder)
    }
}
