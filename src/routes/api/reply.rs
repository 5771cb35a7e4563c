//! What the API's answers share.

use std::io::{self, Write};

use serde::Serialize;

use crate::routes::wire;
use crate::shortener::{OwnDomains, Sweep, Swept};

/// Writes a JSON list an item at a time, so that a long one takes no more memory than a short one.
pub fn write_list(
    out: &mut dyn Write,
    items: impl Iterator<Item = impl Serialize>,
) -> io::Result<()> {
    use serde::Serializer;
    Ok(serde_json::Serializer::new(out).collect_seq(items)?)
}

pub fn swept(sweep: Sweep, domains: &OwnDomains, dry_run: bool) -> wire::Sweep {
    let links = sweep.listed.into_iter().map(|Swept { code, domain, url }| {
        let domain = domain.and_then(|id| domains.with_id(id)).map(|it| it.host.to_string());
        wire::SweptLink { code, domain, url }
    });
    wire::Sweep { count: sweep.count, dry_run, links: links.collect() }
}
