//! A line of `_redirects`, as Netlify and Cloudflare Pages read it: `/from to [status]`.

use super::cells::is_url;
use super::columns::{Cells, Column};
use super::quoted;
use super::text::content_lines;

const STATUSES: [&str; 5] = ["301", "302", "303", "307", "308"];

/// Most of its lines are such rules.
pub fn begins(text: &[u8]) -> bool {
    let is_rule = |line: &&&str| {
        let words: Vec<_> = line.split_whitespace().collect();
        matches!(&words[..], [from, rest @ ..] if !from.ends_with([',', ';', '|'])
            && rest.iter().any(|word| is_address(word))
            && (from.starts_with('/') || rest.last().is_some_and(|last| is_status(last))))
    };
    let lines = content_lines(text);
    2 * lines.iter().filter(is_rule).count() > lines.len()
}

pub fn is_status(word: &str) -> bool {
    let digits = word.trim_end_matches('!');
    digits.len() == 3 && digits.parse().is_ok_and(|status: u16| (200..500).contains(&status))
}

/// None for a blank line or a comment.
pub fn cells_of(line: &str) -> Option<Result<Cells, String>> {
    let words = line.split_whitespace().take_while(|word| !word.starts_with(['#', '`']));
    let words: Vec<_> = words.collect();
    let (from, to, rest) = match &words[..] {
        [] => return None,
        [from, to, rest @ ..] if is_address(to) => (from.trim_end_matches(':'), *to, rest),
        [_, query, ..] if query.contains('=') => return Some(Err(has_condition(query))),
        _ => return Some(Err("the line is not a rule such as /code https://example.com/".into())),
    };
    Some(rule(from, to, rest))
}

fn rule(from: &str, to: &str, rest: &[&str]) -> Result<Cells, String> {
    match rest {
        [status, ..]
            if !status.contains('=') && !STATUSES.contains(&status.trim_end_matches('!')) =>
        {
            return Err(format!("{} is not the status of a redirect", quoted(status)));
        }
        [.., condition] if rest.len() > 1 || condition.contains('=') => {
            return Err(has_condition(condition));
        }
        _ if !is_url(to) => {
            return Err(format!("{} is a path on the old site; write its whole URL", quoted(to)));
        }
        _ => {}
    }
    let splat = from.strip_suffix("/*").zip(to.strip_suffix("/:splat"));
    // A forwarded path is added to the path, and not to a query or a fragment.
    let splat = splat.filter(|_| !to.contains(['?', '#']));
    let (from, to) = splat.unwrap_or((from, to));
    if from.contains('*') || from.contains("/:") {
        let from = quoted(from);
        return Err(format!("{from} is a pattern; only /code/* to a URL and /:splat carries over"));
    }
    let mut cells = Cells::default();
    cells.set(Column::ShortLink, from.into());
    cells.set(Column::Url, to.into());
    cells.set(Column::ForwardPath, splat.is_some().to_string());
    Ok(cells)
}

fn is_address(word: &str) -> bool {
    word.starts_with('/') || is_url(word)
}

fn has_condition(word: &str) -> String {
    format!("the rule holds only for {}; give its link a rule by hand", quoted(word))
}
