//! Which destinations are one page in different spellings.

use std::borrow::Cow;

/// What all spellings of a serialised destination's page have in common: no `http://` or
/// `https://`, no dot after the host, no fragment, no empty query, and one way to escape a byte.
pub fn page_of(destination: &str) -> Cow<'_, str> {
    let whole = destination.split('#').next().unwrap_or_default();
    let Some(rest) = whole.strip_prefix("https://").or_else(|| whole.strip_prefix("http://"))
    else {
        return whole.into();
    };
    let rest = rest.strip_suffix('?').filter(|rest| !rest.contains('?')).unwrap_or(rest);
    let (host, tail) = rest.split_at(rest.find([':', '/']).unwrap_or(rest.len()));
    if !host.ends_with('.') && !tail.contains('%') {
        return rest.into();
    }
    let mut page = host.trim_end_matches('.').to_owned();
    let mut pieces = tail.split('%');
    page += pieces.next().unwrap_or_default();
    for piece in pieces {
        let mut byte = [0];
        match piece.get(..2).filter(|digits| hex::decode_to_slice(digits, &mut byte).is_ok()) {
            Some(_) if is_unreserved(byte[0]) => {
                page.extend([&*char::from(byte[0]).to_string(), &piece[2..]])
            }
            Some(digits) => page.extend(["%", &digits.to_ascii_uppercase(), &piece[2..]]),
            None => page.extend(["%", piece]),
        }
    }
    page.into()
}

/// RFC 3986 makes these mean the same whether or not they are escaped.
fn is_unreserved(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-._~".contains(&byte)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_spellings_of_a_page_are_one_and_other_pages_are_not() {
        let page = page_of("https://a.example/log-in%2F");
        for same in [
            "http://a.example/log-in%2F",
            "https://a.example../log-in%2F#x",
            "https://a.example/log-in%2F?",
            "https://a.example/%6cog%2Din%2f",
        ] {
            assert_eq!(page_of(same), page, "{same}");
        }
        for other in [
            "https://a.example/log-in/",
            "https://a.example/Log-in%2F",
            "https://a.example/log-in%2F?a",
            "https://a.example:81/log-in%2F",
            "https://www.a.example/log-in%2F",
            "ftp://a.example/log-in%2F",
        ] {
            assert_ne!(page_of(other), page, "{other}");
        }
        assert_eq!(page_of("http://a.example.:81/100%?a%2"), "a.example:81/100%?a%2");
    }
}
