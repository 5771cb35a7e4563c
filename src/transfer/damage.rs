//! Codes that a spreadsheet has changed.

use super::cells::scientific;
use super::dates;

/// What a spreadsheet may have done to a code that it took for something else.
#[derive(Debug, PartialEq, Eq)]
pub enum Damage {
    /// No product gives out such a code: `1.23E+11`, `#NAME?`.
    Certain,
    /// `1-Mar` and `TRUE` may be someone's choice.
    Likely,
}

pub fn damage_to(code: &str) -> Option<Damage> {
    let is_error = code.starts_with('#') && code.ends_with(['?', '!']);
    if is_error || code.starts_with("Err:") || scientific(code).is_some() {
        Some(Damage::Certain)
    } else {
        let is_kept_as_text = code.strip_prefix('\'').is_some_and(|it| it.parse::<u64>().is_ok());
        (matches!(code, "TRUE" | "FALSE") || is_kept_as_text || dates::is_spreadsheet_date(code))
            .then_some(Damage::Likely)
    }
}

/// Whether a spreadsheet would turn `original` into `code`, as it turns `007` into `7`.
pub fn is_same_number(code: &str, original: &str) -> bool {
    let number = |text: &str| text.replace(',', ".").parse::<f64>().ok();
    code.starts_with(|first: char| first.is_ascii_digit())
        && number(code).zip(number(original)).is_some_and(|(a, b)| (a - b).abs() <= b * 1e-14)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_codes_are_not_taken_for_damaged_ones() {
        for code in ["1e5", "2024", "may", "march-sale", "true", "v1.2.3", "12-34", "mar-2024x"] {
            assert_eq!(damage_to(code), None, "{code}");
        }
        for code in ["1-Mar", "Mar-24", "3/1/2026", "TRUE", "'007"] {
            assert_eq!(damage_to(code), Some(Damage::Likely), "{code}");
        }
        for code in ["1.23E+11", "1,00E+05", "#NAME?"] {
            assert_eq!(damage_to(code), Some(Damage::Certain), "{code}");
        }
    }
}
