//! Makes text safe to show in a chat app: it can mention, link and format nothing.
//!
//! Each app has its own markup and its own escapes, so nothing is escaped. Only what is harmless in
//! all of them is kept.

const CHARS_MAX: usize = 300;
/// It looks like a colon, but starts no URL and no emoji.
const RATIO_SIGN: char = '∶';

pub fn inert(text: &str) -> String {
    let plain = |character: char| if character.is_whitespace() { ' ' } else { character };
    let mut characters = text.chars().take(CHARS_MAX).map(plain).peekable();
    let (mut kept, mut before) = (String::new(), ' ');
    while let Some(character) = characters.next() {
        let after = characters.peek().copied().unwrap_or(' ');
        match character {
            '.' | ':' | ';' if after == ' ' => kept.push(character),
            '.' => kept.push_str("[.]"),
            ':' => kept.push(RATIO_SIGN),
            '`' | '"' => kept.push('\''),
            '/' if before != '/' => kept.push(character),
            // After a bracket it would make a Markdown link.
            '(' if before == ' ' => kept.push(character),
            '_' if before.is_alphanumeric() && after.is_alphanumeric() => kept.push(character),
            ' ' | ',' | '-' | '\'' | '%' | '=' | ')' => kept.push(character),
            _ if character.is_alphanumeric() => kept.push(character),
            _ => kept.push('?'),
        }
        before = character;
    }
    if text.chars().nth(CHARS_MAX).is_some() {
        kept.push('…');
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mentions_links_emoji_and_line_breaks_are_disarmed() {
        for (text, shown) in [
            ("@channel #general ~town", "?channel ?general ?town"),
            ("<!everyone> <@U1> &lt;", "??everyone? ??U1? ?lt;"),
            ("<https://a.example|b>", "?https∶/?a[.]example?b?"),
            ("[a](b) a.(b)", "?a??b) a[.]?b)"),
            ("www.a.example 192.0.2.1 a。example", "www[.]a[.]example 192[.]0[.]2[.]1 a?example"),
            (":smile: 2001:db8:100::/48 ;) 😀", "∶smile: 2001∶db8∶100∶∶/48 ?) ?"),
            ("a\r\nb\u{2028}c\\nd\u{202e}\u{1b}", "a  b c?nd??"),
            ("*a* _b_ `c` ||d|| $e$", "?a? ?b? 'c' ??d?? ?e?"),
        ] {
            assert_eq!(inert(text), shown);
        }
    }

    #[test]
    fn a_plain_sentence_stays_as_it_is() {
        let text = "Zoë's my_key sent 20% to /sign-in; it failed: no room (os error 28).";
        assert_eq!(inert(text), text);
    }

    #[test]
    fn long_text_is_cut_and_says_so() {
        assert_eq!(inert(&"é".repeat(CHARS_MAX)), "é".repeat(CHARS_MAX));
        assert_eq!(inert(&"é".repeat(9_000)), "é".repeat(CHARS_MAX) + "…");
    }
}
