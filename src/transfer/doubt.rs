//! Columns of unknown name that could hold the codes.

use std::collections::BTreeSet;
use std::net::IpAddr;

use super::cells::{self, is_url};
use super::{dates, quoted};
use crate::link::Code;

/// Why a file with no column of codes can't be imported, if these cells of a column that is not
/// known could be its codes. Generated ones would break every printed link.
pub fn unknown_codes(name: &str, texts: &[&str]) -> Option<String> {
    let filled: Vec<_> = texts.iter().filter(|text| !cells::is_absent(text)).collect();
    let codes: BTreeSet<_> = filled.iter().filter(|text| could_be_code(text)).collect();
    let flag = match name.contains(|it: char| !it.is_alphanumeric() && it != '_') {
        true => "NAME",
        false => &name[..name.floor_char_boundary(60)],
    };
    (2 * codes.len() > filled.len()).then(|| {
        format!(
            "no column is known to hold the codes, and {} could; add --column code={flag} if it \
             does, or --column code= to have codes generated",
            quoted(name)
        )
    })
}

fn could_be_code(text: &str) -> bool {
    if is_url(text) {
        return cells::is_short_link(text);
    }
    let is_mail =
        text.rsplit_once('@').is_some_and(|(name, host)| !name.is_empty() && host.contains('.'));
    let decoded = percent_encoding::percent_decode_str(text.trim_matches('/')).decode_utf8_lossy();
    Code::parse_imported(&decoded).is_ok()
        && !is_mail
        && !["true", "false"].iter().any(|flag| flag.eq_ignore_ascii_case(text))
        && text.parse::<IpAddr>().is_err()
        && !dates::is_written_date(text)
}
