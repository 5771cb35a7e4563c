//! Which codebook codes which links.
//!
//! The saved form is permanent. Numbers are little-endian:
//!
//! ```text
//! version: u8 = 1 | codebooks, by rising first id
//! codebook: first id: u32 | count: u16 | count × (length: u8 | 2 to 15 printable characters)
//! ```

use std::sync::Arc;

use super::codebook::{ALPHABET, Codebook, Token};

pub const CODEBOOKS_MAX: usize = 4;
const VERSION: u8 = 1;

/// The codebooks for destinations. Cloning it copies none of them.
#[derive(Clone, Default)]
pub struct Dictionary {
    pub(super) editions: heapless::Vec<Edition, CODEBOOKS_MAX>,
}

/// A codebook for the ids from `first_id` to the next edition's. The oldest covers lower ids too.
#[derive(Clone)]
pub(super) struct Edition {
    pub first_id: u32,
    pub codebook: Arc<Codebook>,
}

impl Dictionary {
    pub(super) fn of(codebook: Codebook) -> Self {
        Self { editions: [Edition { first_id: 0, codebook: Arc::new(codebook) }].into() }
    }

    /// None if the bytes are damaged or of an unknown version.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let mut rest = bytes.strip_prefix(&[VERSION]).filter(|rest| !rest.is_empty())?;
        let mut dictionary = Self::default();
        while !rest.is_empty() {
            let first_id = u32::from_le_bytes(*rest.split_off(..4)?.first_chunk()?);
            let count = usize::from(u16::from_le_bytes(*rest.split_off(..2)?.first_chunk()?));
            let is_in_order =
                dictionary.editions.last().is_none_or(|last| last.first_id < first_id);
            if !is_in_order || count > Codebook::LEARNED_MAX {
                return None;
            }
            let tokens: Vec<_> =
                (0..count).map(|_| take_token(&mut rest)).collect::<Option<_>>()?;
            let codebook = Arc::new(Codebook::new(tokens.into_iter())?);
            dictionary.editions.push(Edition { first_id, codebook }).ok()?;
        }
        Some(dictionary)
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = vec![VERSION];
        for Edition { first_id, codebook } in &self.editions {
            bytes.extend(first_id.to_le_bytes());
            bytes.extend((codebook.learned().count() as u16).to_le_bytes());
            for (_, token) in codebook.learned() {
                bytes.push(token.text().len() as u8);
                bytes.extend(token.text());
            }
        }
        bytes
    }

    pub(super) fn keep_newest(&mut self, codebooks: usize) {
        while self.editions.len() > codebooks {
            self.editions.remove(0);
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.editions.is_empty()
    }

    pub(super) fn codebook_for(&self, id: u32) -> Option<&Codebook> {
        let edition = self.editions.iter().rfind(|edition| edition.first_id <= id);
        Some(&edition.or(self.editions.first())?.codebook)
    }
}

fn take_token(bytes: &mut &[u8]) -> Option<Token> {
    let len = usize::from(*bytes.split_off_first()?);
    let text = bytes.split_off(..len)?;
    let is_valid = len > 1 && text.iter().all(|byte| ALPHABET.contains(byte));
    Token::joined(text, &[]).filter(|_| is_valid)
}
