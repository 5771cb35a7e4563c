//! The part of a short URL after the base.

use std::fmt;

use compact_str::CompactString;
use icu_normalizer::ComposingNormalizerBorrowed;
use icu_properties::props::{
    DefaultIgnorableCodePoint, EmojiComponent, ExtendedPictographic, GeneralCategory,
    GeneralCategoryGroup,
};
use icu_properties::{CodePointMapData, CodePointSetData};
use percent_encoding::percent_decode_str;

use super::destination::is_blank;

const CODE_CHARS_MAX: usize = 100;
/// A limit of storage, which stays if the rule for new codes gets stricter.
pub const CODE_BYTES_MAX: usize = 400;
const _: () = assert!(4 * CODE_CHARS_MAX <= CODE_BYTES_MAX);

/// Letters and digits without the look-alikes `0 O o 1 I l`.
pub const GENERATED_ALPHABET: &[u8; 56] =
    b"23456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnpqrstuvwxyz";
/// 56^7 is 1.7 trillion: with a million links, one guess in 1.7 million finds one.
pub const GENERATED_CHARS: usize = 7;

/// This list is closed, so that no release takes a code away. New routes go under `/-/`.
const RESERVED: [&str; 8] =
    ["api", "admin", "healthz", "readyz", "robots.txt", "favicon.ico", "yourls-api.php", "-"];

/// In a short URL these end the code, or a browser or a mail program rewrites them.
const NOT_IN_A_PATH: &str = "?#\\\"<>`\u{fffd}";

/// What a sentence leaves on the end of a URL. Only an imported code ends in one of these.
const TRAILING: &str = "/.,;:!)]>*'\"’”»…。，、！）」";
const TRAILING_CHARS_MAX: usize = 64;
/// How much of that is tried as a code's own. Each byte costs a visit to an unknown code a look-up.
const OWN_TRAILING_BYTES_MAX: usize = 3;

const GREEK_ACCENTED: [(char, char); 7] =
    [('ά', 'α'), ('έ', 'ε'), ('ή', 'η'), ('ί', 'ι'), ('ό', 'ο'), ('ύ', 'υ'), ('ώ', 'ω')];

/// A link's code, in Unicode's composed form (NFC).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Code(CompactString);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum CodeError {
    #[error("a code has 1 to {CODE_CHARS_MAX} characters")]
    Length,
    #[error("a code can't hold {0:?}; use letters, digits, emoji, '-', '_', '.' and '/'")]
    Character(char),
    #[error("a '.' or '/' in a code must stand alone between other characters")]
    Separator,
    #[error("\"{0}\" is one of linklet's own paths; choose another code")]
    Reserved(&'static str),
    #[error("a code can't hold {0:?}, which doesn't survive in a short URL")]
    NotInAPath(char),
    #[error("a code can't hold a percent-escape such as %2B; write the character itself")]
    Escape,
    #[error("a part of the code between slashes is empty, '.' or '..', which browsers drop")]
    Segment,
}

impl Code {
    /// The code that a uniformly random number stands for.
    pub fn generate(mut random: u64) -> Self {
        let base = GENERATED_ALPHABET.len() as u64;
        let characters = (0..GENERATED_CHARS).map(|_| {
            let digit = random % base;
            random /= base;
            char::from(GENERATED_ALPHABET[digit as usize])
        });
        Self(characters.collect())
    }

    /// Checks a code that someone chose.
    pub fn parse(text: &str) -> Result<Self, CodeError> {
        Self::checked(text, |code| {
            code.split(['.', '/']).try_for_each(|part| check_part(part, |it| "-_".contains(it)))
        })
    }

    /// Checks a code that another shortener gave out: any will do that a short URL can carry.
    pub fn parse_imported(text: &str) -> Result<Self, CodeError> {
        Self::checked(text, |code| code.split('/').try_for_each(check_imported_segment))
    }

    fn checked(text: &str, check: fn(&str) -> Result<(), CodeError>) -> Result<Self, CodeError> {
        let code = Self(Self::composed(text).ok_or(CodeError::Length)?.as_str().into());
        if !(1..=CODE_CHARS_MAX).contains(&code.0.chars().count()) {
            return Err(CodeError::Length);
        }
        check(&code.0)?;
        match RESERVED.iter().find(|path| path.eq_ignore_ascii_case(first_segment(&code.0))) {
            Some(path) => Err(CodeError::Reserved(path)),
            None => Ok(code),
        }
    }

    /// Whether a path, without its first slash, is one of the server's own and so no link's.
    pub fn is_reserved(path: &str) -> bool {
        RESERVED.contains(&first_segment(path))
    }

    /// `text` without the punctuation, spaces and invisible characters that were copied with it.
    pub fn without_trailing(text: &str) -> &str {
        let is_trailing = |last: &char| {
            !last.is_ascii_alphanumeric() && (TRAILING.contains(*last) || is_blank(*last))
        };
        let trailing = text.chars().rev().take(TRAILING_CHARS_MAX).take_while(is_trailing);
        &text[..text.len() - trailing.map(char::len_utf8).sum::<usize>()]
    }

    /// The codes that `text` may stand for, longest first: `hi!).` may be `hi!` or `hi`.
    pub fn readings(text: &str) -> impl Iterator<Item = &str> {
        let shortest = Self::without_trailing(text).len();
        let ends = shortest..=text.len().min(shortest + OWN_TRAILING_BYTES_MAX);
        ends.rev().filter_map(|end| text.get(..end))
    }

    /// `text` as it would be stored, to look it up by. None if no code is that long. It allocates
    /// nothing.
    pub fn composed(text: &str) -> Option<heapless::String<CODE_BYTES_MAX>> {
        if text.is_ascii() {
            return text.try_into().ok();
        }
        let mut code = heapless::String::new();
        ComposingNormalizerBorrowed::new_nfc().normalize_to(text, &mut code).ok()?;
        Some(code)
    }

    /// What a composed code has in common with itself in any letter case, in any script.
    pub fn folded(text: &str) -> impl Iterator<Item = char> {
        // By way of capitals, where ß and ss, or σ and ς, are the same.
        let lower = text.chars().flat_map(char::to_lowercase);
        let capitals = lower.flat_map(char::to_uppercase).flat_map(char::to_lowercase);
        capitals.filter_map(|letter| match letter {
            // Turkish İ has left its dot behind.
            '\u{307}' => None,
            // Greek capitals go without their accents.
            _ => Some(GREEK_ACCENTED.iter().find(|it| it.0 == letter).map_or(letter, |it| it.1)),
        })
    }

    /// A code read back from storage, which later rules must not refuse.
    pub fn from_stored(text: &str) -> Option<Self> {
        (text.len() <= CODE_BYTES_MAX).then(|| Self(text.into()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Code {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

fn first_segment(path: &str) -> &str {
    &path[..path.bytes().position(|byte| byte == b'/').unwrap_or(path.len())]
}

fn check_imported_segment(segment: &str) -> Result<(), CodeError> {
    if matches!(segment, "" | "." | "..") {
        return Err(CodeError::Segment);
    } else if percent_decode_str(segment).count() < segment.len() {
        return Err(CodeError::Escape);
    } else if let Some(character) = segment.chars().find(|it| NOT_IN_A_PATH.contains(*it)) {
        return Err(CodeError::NotInAPath(character));
    }
    let is_sign = |character| {
        let signs = GeneralCategoryGroup::Punctuation.union(GeneralCategoryGroup::Symbol);
        signs.contains(CodePointMapData::<GeneralCategory>::new().get(character))
    };
    match check_part(segment, is_sign) {
        Err(CodeError::Character(character)) => Err(CodeError::NotInAPath(character)),
        checked => checked,
    }
}

/// Checks the characters between two separators.
fn check_part(part: &str, is_sign: fn(char) -> bool) -> Result<(), CodeError> {
    const KEYCAP: &str = "\u{fe0f}\u{20e3}";
    const PERSIAN_HALF_SPACE: char = '\u{200c}';
    if part.is_empty() {
        return Err(CodeError::Separator);
    }
    let mut in_emoji = false;
    for (at, character) in part.char_indices() {
        let category = CodePointMapData::<GeneralCategory>::new().get(character);
        let invisible = CodePointSetData::new::<DefaultIgnorableCodePoint>().contains(character);
        let component =
            !character.is_ascii() && CodePointSetData::new::<EmojiComponent>().contains(character);
        let emoji = CodePointSetData::new::<ExtendedPictographic>().contains(character)
            || (component && (in_emoji || !invisible))
            || (at > 0 && part[at..].starts_with(KEYCAP));
        let writing = character.is_alphanumeric()
            || (at > 0 && GeneralCategoryGroup::Mark.contains(category));
        let joins_letters = character == PERSIAN_HALF_SPACE
            && part[..at].ends_with(|before: char| before.is_alphabetic() && !before.is_ascii());
        if !(emoji || joins_letters || (writing && !invisible) || is_sign(character)) {
            return Err(CodeError::Character(character));
        }
        in_emoji = emoji;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generated_codes_have_seven_characters_and_no_look_alikes() {
        let mut random = fastrand::Rng::with_seed(1);
        let codes: Vec<_> = (0..1000).map(|_| Code::generate(random.u64(..))).collect();
        assert!(codes.iter().all(|code| code.as_str().len() == 7));
        let used: std::collections::HashSet<_> =
            codes.iter().flat_map(|code| code.as_str().chars()).collect();
        assert_eq!(used.len(), 56);
        assert!("0Oo1Il".chars().all(|look_alike| !used.contains(&look_alike)));
    }

    #[test]
    fn codes_of_any_script_and_emoji_are_kept_as_written() {
        let longest = "𠮷".repeat(100);
        let codes = [
            "a",
            "docs/v1.2",
            "_x-",
            "--",
            "apis",
            "x/api",
            "हिन्दी",
            "短链",
            "می\u{200c}خواهم",
            "👩🏽‍💻",
            "🇫🇮",
            "❤️",
            "1️⃣",
            &longest,
        ];
        for text in codes {
            assert_eq!(Code::parse(text).unwrap().as_str(), text);
            assert_eq!(Code::without_trailing(&format!("{text}\u{200b}”). ")), text);
        }
    }

    #[test]
    fn a_code_and_its_capitals_fold_alike_in_any_script() {
        let fold = |text| Code::folded(text).collect::<String>();
        for (code, capitals) in [
            ("café", "CAFÉ"),
            ("меню", "МЕНЮ"),
            ("straße", "STRASSE"),
            ("straße", "STRAẞE"),
            ("καφές", "ΚΑΦΕΣ"),
            ("ışık-izmir", "IŞIK-İZMİR"),
        ] {
            assert_eq!(fold(code), fold(capitals));
        }
        assert_ne!(fold("café"), fold("CAFE"));
    }

    #[test]
    fn an_imported_code_may_hold_any_sign_that_a_short_url_can_carry() {
        for text in ["q&a", "@me", "$5", "c++", "~a=b", "hi!", "a,b:(c)", "50%off", "inc.", "5€"]
        {
            assert_eq!(Code::parse_imported(text).unwrap().as_str(), text);
            assert!(Code::parse(text).is_err(), "{text}");
        }
        for (text, error) in [
            ("a b", CodeError::NotInAPath(' ')),
            ("a?b", CodeError::NotInAPath('?')),
            ("<b>", CodeError::NotInAPath('<')),
            ("a\u{202e}", CodeError::NotInAPath('\u{202e}')),
            ("a%2Bb", CodeError::Escape),
            ("a/../b", CodeError::Segment),
            ("a://b", CodeError::Segment),
            ("API/x!", CodeError::Reserved("api")),
        ] {
            assert_eq!(Code::parse_imported(text), Err(error), "{text:?}");
        }
    }

    #[test]
    fn a_decomposed_accent_is_composed() {
        assert_eq!(Code::parse("cafe\u{301}").unwrap().as_str(), "café");
    }

    #[test]
    fn a_refused_code_names_the_rule_that_it_breaks() {
        let too_long = "a".repeat(101);
        for (text, error) in [
            ("", CodeError::Length),
            (&too_long, CodeError::Length),
            ("a b", CodeError::Character(' ')),
            ("a+", CodeError::Character('+')),
            ("a#", CodeError::Character('#')),
            ("a\u{200d}b", CodeError::Character('\u{200d}')),
            ("a\u{202e}", CodeError::Character('\u{202e}')),
            ("\u{3164}", CodeError::Character('\u{3164}')),
            ("a..b", CodeError::Separator),
            ("/a", CodeError::Separator),
            ("a.", CodeError::Separator),
            ("api/x", CodeError::Reserved("api")),
            ("Admin", CodeError::Reserved("admin")),
            ("-", CodeError::Reserved("-")),
            ("robots.txt", CodeError::Reserved("robots.txt")),
        ] {
            assert_eq!(Code::parse(text), Err(error), "{text:?}");
        }
    }
}
