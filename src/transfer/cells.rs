//! Values as people and spreadsheets write them.

/// Whether the text starts as a URL does. The server decides whether it is one.
pub fn is_url(text: &str) -> bool {
    text.split_once(':').is_some_and(|(scheme, rest)| {
        scheme.starts_with(|first: char| first.is_ascii_alphabetic())
            && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
            && (rest.starts_with("//") || is_one_of(scheme, "mailto tel sms magnet"))
    })
}

/// Whether the text could be `https://sho.rt/code` or `sho.rt/code`.
pub fn is_short_link(text: &str) -> bool {
    let address = text.split_once("://").filter(|it| is_one_of(it.0, "https http")).map(|it| it.1);
    address.unwrap_or(text).split_once('/').is_some_and(|(host, code)| {
        let is_ending = |end: &str| end.len() > 1 && end.chars().all(char::is_alphabetic);
        (address.is_some() || host.rsplit_once('.').is_some_and(|(_, end)| is_ending(end)))
            && !code.is_empty()
            && !text.contains(['?', '#', ' '])
    })
}

/// Takes off padding, and the byte-order mark that joining two files leaves behind.
pub fn trim(text: &str) -> &str {
    text.trim_start_matches('\u{feff}').trim()
}

/// Whether the text stands for no number, date or flag.
pub fn is_absent(text: &str) -> bool {
    text.is_empty() || is_one_of(text, r"null \N n/a #n/a na nan none never - – —")
}

/// Spreadsheets write flags in the user's language.
pub fn flag(text: &str) -> Option<bool> {
    let is_true = is_one_of(text, "true t yes y on 1 1.0 wahr vrai verdadero vero waar verdadeiro");
    let is_false = || is_one_of(text, "false f no n off 0 0.0 falsch faux falso onwaar");
    (is_true || is_false()).then_some(is_true)
}

/// A whole number: `1234`, `1,234`, `1.234`, `1 234`, `1,23,456` or `1234.00`.
pub fn count(text: &str) -> Option<u64> {
    if let Ok(count) = text.parse() {
        return Some(count);
    }
    let whole = match text.rsplit_once(['.', ',']) {
        Some((whole, zeros)) if zeros.len() != 3 && zeros.bytes().all(|byte| byte == b'0') => whole,
        _ => text,
    };
    let groups: Vec<_> = whole.split([',', '.', ' ', '\'', '’', '\u{a0}', '\u{202f}']).collect();
    let is_grouped = match &groups[..] {
        [first, middle @ .., last] => {
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && middle.iter().all(|group| (2..=3).contains(&group.len()))
                && last.len() == 3
        }
        _ => true,
    };
    groups.concat().parse().ok().filter(|_| is_grouped)
}

/// The value of a number that a spreadsheet has cut down to the likes of `1.23E+11`.
pub fn scientific(text: &str) -> Option<f64> {
    let is_scientific = text.contains("E+") || text.contains("e+");
    is_scientific.then(|| text.replace(',', ".").parse().ok().filter(|value| *value >= 0.0))?
}

/// Whether a number such as `1.23E+06` has fewer digits than its value.
pub fn is_rounded(text: &str, value: u64) -> bool {
    let mantissa = text.split(['E', 'e']).next().unwrap_or_default();
    mantissa.bytes().filter(u8::is_ascii_digit).count() < value.to_string().len()
}

fn is_one_of(text: &str, words: &str) -> bool {
    words
        .as_bytes()
        .split(|&byte| byte == b' ')
        .any(|word| word.eq_ignore_ascii_case(text.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_are_read_in_any_grouping_and_fractions_are_not() {
        for text in ["1234", "1,234", "1.234", "1\u{a0}234", "1'234", "1234.0", "1.234,00"] {
            assert_eq!(count(text), Some(1234), "{text}");
        }
        assert_eq!(count("1,23,456"), Some(123_456));
        for text in ["1.5", "12,34", "0.123", "1234.567", "-1", "1.2k", ",", "18446744073709551616"]
        {
            assert_eq!(count(text), None, "{text}");
        }
    }
}
