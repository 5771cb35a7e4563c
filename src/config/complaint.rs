//! The words for a mistake in the settings file, which must not quote `[notify]`'s secrets.

/// The parser's own words show the line, and sometimes the value.
pub fn complaint(error: &toml::de::Error, file: &str) -> String {
    let Some(span) = error.span() else { return error.message().into() };
    // A mistake at the very end is shown on the last line that has anything.
    let at = file.floor_char_boundary(span.start.min(file.trim_end().len()));
    let start = file[..at].rfind('\n').map_or(0, |line_break| line_break + 1);
    let (above, line) = (&file[..start], file[start..].lines().next().unwrap_or_default());
    let message = error.message().trim_end();
    // An unknown key with a value may be a secret under the wrong name or heading.
    let is_unknown = message.starts_with("unknown field") && line.contains('=');
    if !is_unknown && !may_hold_secret(line, above) {
        return error.to_string().trim_end().into();
    }
    let quotes_value = message.starts_with("invalid type") || message.starts_with("invalid value");
    let cause = match message.rsplit_once(", expected ") {
        Some((_, expected)) if quotes_value => format!("expected {expected}"),
        _ => message.into(),
    };
    format!("line {} (not shown, as it may hold a secret): {cause}", above.lines().count() + 1)
}

fn may_hold_secret(line: &str, above: &str) -> bool {
    let starts_with =
        |line: &str, word| line.trim_start_matches([' ', '\t', '"', '\'']).starts_with(word);
    // From the last heading on, which also covers an inline table of several lines.
    for line in [line].into_iter().chain(above.lines().rev().filter(|line| !starts_with(line, "#")))
    {
        let is_secret = ["url", "secret"].into_iter().any(|key| starts_with(line, key));
        if is_secret || line.contains("notify") {
            return true;
        }
        if starts_with(line, "[") {
            break;
        }
    }
    false
}
