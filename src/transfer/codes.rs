//! A row's codes and their domains, from its columns of codes and of short URLs.

use percent_encoding::percent_decode_str;

use super::base_path::BasePaths;
use super::columns::{Cells, Column, Source};
use super::damage::{self, Damage};
use super::{cells, quoted};
use crate::link::Host;

/// Each further code is a copy of the row.
const CODES_PER_ROW_MAX: usize = 32;

/// The row's own column, or else the host of its short link.
pub fn domain(cells: &Cells, source: Source) -> Option<String> {
    // Shlink's word for its main domain.
    let named = cells.present(Column::Domain).filter(|name| *name != "DEFAULT");
    let link = cells.present(Column::ShortLink).filter(|_| !is_own(cells, source));
    let code = cells.present(Column::Code).filter(|code| cells::is_url(code));
    named.map(String::from).or_else(|| host_in(link.or(code)?))
}

/// Each with its domain, which is `main` unless its link has another.
pub fn codes(
    cells: &mut Cells,
    source: Source,
    main: Option<&str>,
    paths: &mut BasePaths,
) -> Result<Vec<(String, Option<String>)>, String> {
    if source == Source::Chhoto {
        let code = cells.take(Column::ShortLink);
        cells.set(Column::Code, code.unwrap_or_default());
    }
    let is_own = is_own(cells, source);
    let (code, path) = match (cells.take(Column::Code), cells.get(Column::ShortLink)) {
        (Some(code), _) if cells::is_url(&code) && code.contains('/') => {
            (None, Some(code_in(&code)?))
        }
        (Some(code), link) => {
            let path = (!is_own && !link.is_empty()).then(|| code_in(link).ok()).flatten();
            (Some(decoded(&undamaged(cells, code.trim_matches('/'))?)), path)
        }
        (None, "") => (None, None),
        (None, link) => (None, Some(code_in(link)?)),
    };
    let first = match (code, path) {
        (code, None) => code,
        (code, Some(path)) => {
            // A keyword of YOURLS has no slash.
            let keyword = path.rsplit('/').next().filter(|_| source == Source::Yourls);
            Some(paths.code(code.as_deref().or(keyword).unwrap_or(&path), &path, main).into())
        }
    };
    let is_pattern =
        |code: &&String| code.split('/').any(|part| part == "*" || part.starts_with(':'));
    if let Some(code) = first.as_ref().filter(is_pattern) {
        cells.remarks.push(format!("{} is one code here, and not a pattern", quoted(code)));
    }
    let mut codes = Vec::from_iter(first.map(|code| (code, main.map(String::from))));
    let custom_links = cells.get(Column::CustomLinks).split([',', ';', '|', ' ', '\n']);
    for link in custom_links.map(str::trim).filter(|link| !cells::is_absent(link)) {
        let (path, domain) = (code_in(link)?, host_in(link).or_else(|| main.map(String::from)));
        let code = (paths.code(&path, &path, domain.as_deref()).into(), domain);
        if !codes.contains(&code) {
            codes.push(code);
        }
        if codes.len() > CODES_PER_ROW_MAX {
            return Err(format!("the row has over {CODES_PER_ROW_MAX} short links; split it"));
        }
    }
    Ok(codes)
}

/// In linklet's own rows, the code and the domain say all.
fn is_own(cells: &Cells, source: Source) -> bool {
    source == Source::Linklet && !cells.get(Column::Code).is_empty()
}

/// A spreadsheet leaves a whole short URL alone, so that can mend the code beside it.
fn undamaged(cells: &mut Cells, code: &str) -> Result<String, String> {
    if !cells.from_table {
        return Ok(code.into());
    }
    let (damage, link) = (damage::damage_to(code), cells.get(Column::ShortLink));
    let last_segment = link.rsplit('/').next().unwrap_or_default();
    let is_confirmed = link.strip_suffix(code).is_some_and(|base| base.ends_with('/'));
    if is_confirmed || (damage.is_none() && !damage::is_same_number(code, last_segment)) {
        return Ok(code.into());
    }
    let shown = quoted(code);
    let (code, remark) = match (last_segment, damage) {
        ("", Some(Damage::Certain)) => {
            return Err(format!(
                "a spreadsheet has turned the code into {shown}; import the file as it was \
                     exported, or type the code again in a column formatted as text"
            ));
        }
        ("", _) => (code.into(), format!("check the code {shown}: a spreadsheet may have made it")),
        _ => {
            // A path such as `s/007` starts with the base URL's; one such as `3/1` is all code.
            let path = code_in(link)?;
            let is_all_code = path.starts_with(|first: char| first.is_ascii_digit());
            let original = match path.rsplit_once('/') {
                Some((_, last)) if !is_all_code => last.into(),
                _ => path,
            };
            let remark = format!(
                "a spreadsheet had turned the code into {shown}; took {} from the short URL",
                quoted(&original)
            );
            (original, remark)
        }
    };
    cells.remarks.push(remark);
    Ok(code)
}

/// The host in `https://sho.rt/code` or `sho.rt/code`.
fn host_in(link: &str) -> Option<String> {
    let (host, path) = Host::split(link)?;
    let is_host = link.contains("://") || (host.as_str().contains('.') && !path.is_empty());
    is_host.then(|| host.to_string())
}

/// The code in `https://sho.rt/code`, `sho.rt/code` or `code`.
fn code_in(link: &str) -> Result<String, String> {
    let address = link.split(['?', '#']).next().unwrap_or_default();
    let path = match (address.split_once("://"), address.split_once('/')) {
        (Some((_, rest)), _) => rest.split_once('/').map_or("", |(_, path)| path),
        (None, Some((host, path))) if host.contains(['.', ':']) => path,
        _ => address,
    };
    match path.trim_matches('/') {
        "" => Err(format!("the short link {} has no code; add one", quoted(link))),
        code => Ok(decoded(code)),
    }
}

/// Escapes that are no UTF-8 stay, and the server refuses them.
fn decoded(code: &str) -> String {
    percent_decode_str(code).decode_utf8().unwrap_or(code.into()).into()
}
