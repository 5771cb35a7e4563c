//! A link's password, and the hash that is kept of it.

use std::fmt;
use std::ops::RangeInclusive;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use icu_normalizer::ComposingNormalizerBorrowed;
use sha2::Sha256;
use subtle::ConstantTimeEq;

pub const PASSWORD_CHARS_MAX: usize = 256;
/// OWASP's figure. An unoptimised build takes as long over far fewer.
const ROUNDS: u32 = if cfg!(debug_assertions) { 5_000 } else { 600_000 };
/// So that no imported hash can hold the thread for long.
const ROUNDS_READ: RangeInclusive<u32> = 1..=2_000_000;
const PREFIX: &str = "$pbkdf2-sha256$i=";
const SALT_BYTES: usize = 16;
const KEY_BYTES: usize = 32;

/// As it was typed, in Unicode's composed form, since keyboards differ. It can't be printed.
pub struct Password(String);

/// PBKDF2 with HMAC-SHA-256, which needs no memory. It displays in the PHC string format.
#[derive(Clone, PartialEq, Eq)]
pub struct PasswordHash {
    rounds: u32,
    salt: [u8; SALT_BYTES],
    key: [u8; KEY_BYTES],
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum PasswordError {
    #[error("`password` has 1 to {PASSWORD_CHARS_MAX} characters")]
    Length,
    #[error("`password` has a line break or another control character, which nobody could type")]
    Control,
    #[error("`password_hash` is not as linklet exports it")]
    Hash,
}

impl Password {
    pub fn parse(text: &str) -> Result<Self, PasswordError> {
        if !(1..=PASSWORD_CHARS_MAX).contains(&text.chars().count()) {
            return Err(PasswordError::Length);
        } else if text.contains(char::is_control) {
            return Err(PasswordError::Control);
        }
        Ok(Self(ComposingNormalizerBorrowed::new_nfc().normalize(text).into()))
    }

    /// Slow on purpose.
    pub fn hash(&self, salt: [u8; SALT_BYTES]) -> PasswordHash {
        PasswordHash { rounds: ROUNDS, salt, key: self.key(&salt, ROUNDS) }
    }

    /// Slow on purpose.
    pub fn opens(&self, hash: &PasswordHash) -> bool {
        self.key(&hash.salt, hash.rounds).ct_eq(&hash.key).into()
    }

    fn key(&self, salt: &[u8], rounds: u32) -> [u8; KEY_BYTES] {
        pbkdf2::pbkdf2_hmac_array::<Sha256, KEY_BYTES>(self.0.as_bytes(), salt, rounds)
    }
}

impl PasswordHash {
    /// Reads what it displays as.
    pub fn parse(text: &str) -> Result<Self, PasswordError> {
        let read = || {
            let (rounds, rest) = text.strip_prefix(PREFIX)?.split_once('$')?;
            let (salt, key) = rest.split_once('$')?;
            Some(Self {
                rounds: rounds.parse().ok().filter(|rounds| ROUNDS_READ.contains(rounds))?,
                salt: STANDARD_NO_PAD.decode(salt).ok()?.try_into().ok()?,
                key: STANDARD_NO_PAD.decode(key).ok()?.try_into().ok()?,
            })
        };
        read().ok_or(PasswordError::Hash)
    }

    pub fn from_stored(bytes: &[u8]) -> Option<Self> {
        let (rounds, rest) = bytes.split_first_chunk()?;
        let (salt, key) = rest.split_first_chunk()?;
        Some(Self { rounds: u32::from_le_bytes(*rounds), salt: *salt, key: key.try_into().ok()? })
    }

    /// The rounds as a little-endian u32, the salt and the key.
    pub fn to_stored(&self) -> Vec<u8> {
        [&self.rounds.to_le_bytes()[..], &self.salt, &self.key].concat()
    }
}

impl fmt::Display for PasswordHash {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (salt, key) = (STANDARD_NO_PAD.encode(self.salt), STANDARD_NO_PAD.encode(self.key));
        write!(formatter, "{PREFIX}{}${salt}${key}", self.rounds)
    }
}

impl fmt::Debug for PasswordHash {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("PasswordHash").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Python's `hashlib.pbkdf2_hmac("sha256", "café".encode(), b"0123456789abcdef", 1000)`.
    const CAFE: &str =
        "$pbkdf2-sha256$i=1000$MDEyMzQ1Njc4OWFiY2RlZg$SpPbMsB2Jp2sIgwjl5JBGZLxjqpRBAPmJ99m8fIg+dg";

    #[test]
    fn a_hash_from_another_implementation_opens_to_its_password_however_composed() {
        let hash = PasswordHash::parse(CAFE).unwrap();
        let opens = |text| Password::parse(text).unwrap().opens(&hash);
        assert!(opens("café") && opens("cafe\u{301}"));
        assert!(!opens("Café") && !opens("café "));
        assert_eq!(hash.to_string(), CAFE);
        assert_eq!(PasswordHash::from_stored(&hash.to_stored()), Some(hash));
    }

    #[test]
    fn a_hash_that_is_cut_or_would_take_too_long_is_refused() {
        for text in [&CAFE[..CAFE.len() - 4], &CAFE.replace("i=1000", "i=2000001"), "$2a$12$x"] {
            assert_eq!(PasswordHash::parse(text), Err(PasswordError::Hash), "{text}");
        }
    }
}
