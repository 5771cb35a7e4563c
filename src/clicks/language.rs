//! A visitor's language, by `Accept-Language`.

/// Keeps the work per redirect bounded.
const CHOICES_MAX: usize = 32;

/// The tag of the highest weight, and the first of those. It allocates nothing.
pub fn language_of(accepted: &[u8]) -> Option<&[u8]> {
    let (mut best, mut best_weight) = (None, 0.0);
    for choice in accepted.split(|byte| *byte == b',').take(CHOICES_MAX) {
        let mut parts = choice.splitn(2, |byte| *byte == b';').map(<[u8]>::trim_ascii);
        let Some(tag) = parts.next().filter(|tag| !tag.is_empty()) else { continue };
        let weight = parts.next().map_or(1.0, |parameter| weight_in(parameter).unwrap_or(0.0));
        if weight > best_weight {
            (best, best_weight) = (Some(tag), weight);
        }
        if weight >= 1.0 {
            break;
        }
    }
    best.filter(|tag| *tag != b"*")
}

fn weight_in(parameter: &[u8]) -> Option<f32> {
    let [b'q' | b'Q', b'=', number @ ..] = parameter else { return None };
    str::from_utf8(number).ok()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_choice_is_the_heaviest_and_then_the_earliest() {
        for (header, language) in [
            ("de-AT,de;q=0.9,en;q=0.8", Some("de-AT")),
            ("en;q=0.5, fr ; q=0.9, it;q=0.9", Some("fr")),
            (" ,de;q=0, sv", Some("sv")),
            ("de;q=high,fi;q=0.1", Some("fi")),
            ("*,de;q=0.5", None),
            ("de;q=0", None),
            ("", None),
        ] {
            assert_eq!(language_of(header.as_bytes()), language.map(str::as_bytes), "{header}");
        }
    }
}
