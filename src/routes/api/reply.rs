//! What the API's answers share.

use std::io::{self, Write};

use serde::Serialize;

use crate::routes::wire;
use crate::shortener::Sweep;

/// Writes a JSON list an item at a time, so that a long one takes no more memory than a short one.
pub fn write_list(
    out: &mut dyn Write,
    items: impl Iterator<Item = impl Serialize>,
) -> io::Result<()> {
    use serde::Serializer;
    Ok(serde_json::Serializer::new(out).collect_seq(items)?)
}

pub fn swept(sweep: Sweep, dry_run: bool) -> wire::Sweep {
    let links = sweep.listed.into_iter().map(|(code, url)| wire::SweptLink { code, url });
    wire::Sweep { count: sweep.count, dry_run, links: links.collect() }
}
