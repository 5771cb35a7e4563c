//! What this server has under an imported row's code.

use linklet::link::Slug;
use linklet::routes::wire;
use linklet::shortener::OwnDomains;
use linklet::transfer::Row;
use percent_encoding::percent_decode_str;
use url::Url;

use crate::cli::control::{Control, ControlError, item_path};

pub fn link_of(
    row: &Row,
    control: &Control,
    domains: &OwnDomains,
) -> Result<Option<wire::Link>, ControlError> {
    let domain = row.host().and_then(|host| domains.named(host.as_str()).ok()?);
    let name = domains.name_of(Slug { domain, code: row.code.as_deref().unwrap_or_default() });
    match control.get(&item_path("links", &name)) {
        Ok(link) => Ok(Some(link)),
        Err(ControlError::Refused(_)) => Ok(None),
        Err(error) => Err(error),
    }
}

/// Each server escapes a URL in its own way, and Shlink writes its query anew.
pub fn is_same_url(one: &str, other: &str) -> bool {
    let spelling = |url: &str| -> Vec<u8> {
        let url = Url::parse(url).map_or(url.into(), String::from);
        percent_decode_str(&url).map(|byte| if byte == b'+' { b' ' } else { byte }).collect()
    };
    spelling(one) == spelling(other)
}
