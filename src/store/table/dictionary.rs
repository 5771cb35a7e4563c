//! Which codebook codes which links.
//!
//! The saved form is permanent. Numbers are little-endian:
//!
//! ```text
//! version: u8 | codebooks, by rising first id
//! codebook: first id: u32 | [kind: u8, from version 2 on] | the rest, by its kind
//! kind 1: count: u16 | count × (length: u8 | 2 to 15 printable characters)
//! kind 2: count: u8  | count × (length: u8 | an opening), sorted
//!         count: u16 | count × (bits: u8 | shared: u4, above length: u4 | that many bytes), sorted
//! ```
//!
//! Kind 1 is the first release's. It also has a token for each printable character, and all of its
//! codes have 12 bits. In kind 2, a token begins with `shared` bytes of the one before it.

use std::num::NonZeroU32;
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::codebook::Codebook;
use super::openings::{Opening, Openings};
use super::token::{Symbol, Token};

pub const CODEBOOKS_MAX: usize = 6;
const FIXED: u8 = 1;
const WEIGHTED: u8 = 2;
const FIXED_BITS: u8 = 12;
const PRINTABLE: RangeInclusive<u8> = b' '..=b'~';

/// The codebooks for links' texts. Cloning it copies none of them.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Dictionary {
    pub(super) editions: heapless::Vec<Edition, CODEBOOKS_MAX>,
}

/// A codebook for the ids from `first_id` to the next edition's. The oldest covers lower ids too.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Edition {
    pub first_id: u32,
    pub codebook: Arc<Codebook>,
}

impl Dictionary {
    pub(super) fn of(codebook: Arc<Codebook>) -> Self {
        Self { editions: [Edition { first_id: 0, codebook }].into() }
    }

    /// None if the bytes are damaged or of an unknown version.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (&version @ (FIXED | WEIGHTED), mut rest @ [_, ..]) = bytes.split_first()? else {
            return None;
        };
        let mut dictionary = Self::default();
        while !rest.is_empty() {
            let first_id = u32::from_le_bytes(take(&mut rest)?);
            let codebook = match if version == FIXED { [FIXED] } else { take(&mut rest)? } {
                [FIXED] => take_fixed(&mut rest)?,
                [WEIGHTED] => take_weighted(&mut rest)?,
                _ => return None,
            };
            if dictionary.editions.last().is_some_and(|last| last.first_id >= first_id) {
                return None;
            }
            dictionary.editions.push(Edition { first_id, codebook: Arc::new(codebook) }).ok()?;
        }
        Some(dictionary)
    }

    /// As `from_bytes` reads it: about 5 bytes for each token. None if it is empty.
    pub fn to_bytes(&self) -> Option<Vec<u8>> {
        let kind = |codebook: &Codebook| codebook.openings().map_or(FIXED, |_| WEIGHTED);
        let version = self.codebooks().map(|codebook| kind(codebook)).max()?;
        let mut bytes = vec![version];
        for Edition { first_id, codebook } in &self.editions {
            bytes.extend(first_id.to_le_bytes());
            bytes.extend((version != FIXED).then(|| kind(codebook)));
            match codebook.openings() {
                None => push_fixed(codebook, &mut bytes),
                Some(openings) => push_weighted(openings, codebook, &mut bytes),
            }
        }
        Some(bytes)
    }

    pub fn is_empty(&self) -> bool {
        self.editions.is_empty()
    }

    pub fn fingerprints(&self) -> impl Iterator<Item = NonZeroU32> {
        self.codebooks().map(|codebook| codebook.fingerprint())
    }

    /// Whether it can unpack a link that names this codebook.
    pub fn has(&self, fingerprint: Option<NonZeroU32>) -> bool {
        fingerprint.is_none_or(|wanted| self.fingerprints().any(|known| known == wanted))
    }

    /// A dictionary that has that one codebook for all ids.
    pub fn only(&self, fingerprint: NonZeroU32) -> Option<Self> {
        let codebook = self.codebooks().find(|codebook| codebook.fingerprint() == fingerprint)?;
        Some(Self::of(codebook.clone()))
    }

    pub fn memory_bytes(&self) -> usize {
        self.codebooks().map(|codebook| codebook.memory_bytes()).sum()
    }

    pub(super) fn codebook_for(&self, id: u32) -> Option<&Codebook> {
        let edition = self.editions.iter().rfind(|edition| edition.first_id <= id);
        Some(&edition.or(self.editions.first())?.codebook)
    }

    fn codebooks(&self) -> impl Iterator<Item = &Arc<Codebook>> {
        self.editions.iter().map(|edition| &edition.codebook)
    }
}

fn take<const BYTES: usize>(bytes: &mut &[u8]) -> Option<[u8; BYTES]> {
    bytes.split_off(..BYTES)?.first_chunk().copied()
}

fn take_counted<'b>(bytes: &mut &'b [u8]) -> Option<&'b [u8]> {
    let [len] = take(bytes)?;
    bytes.split_off(..usize::from(len))
}

fn push_counted(text: &[u8], bytes: &mut Vec<u8>) {
    bytes.push(text.len() as u8);
    bytes.extend(text);
}

fn take_fixed(bytes: &mut &[u8]) -> Option<Codebook> {
    let symbol = |text: &[u8]| Some(Symbol { token: Token::joined(text, &[])?, bits: FIXED_BITS });
    let mut symbols = Vec::from_iter(PRINTABLE.filter_map(|byte| symbol(&[byte])));
    for _ in 0..u16::from_le_bytes(take(bytes)?) {
        let is_valid =
            |text: &&[u8]| text.len() > 1 && text.iter().all(|it| PRINTABLE.contains(it));
        symbols.push(symbol(take_counted(bytes).filter(is_valid)?)?);
    }
    symbols.sort_unstable_by_key(|symbol| symbol.token);
    symbols.dedup_by_key(|symbol| symbol.token);
    Codebook::new(None, &symbols)
}

fn push_fixed(codebook: &Codebook, bytes: &mut Vec<u8>) {
    bytes.extend(((codebook.len() - PRINTABLE.len()) as u16).to_le_bytes());
    for symbol in codebook.symbols().filter(|symbol| symbol.token.len() > 1) {
        push_counted(symbol.token.text(), bytes);
    }
}

fn take_weighted(bytes: &mut &[u8]) -> Option<Codebook> {
    let [count] = take(bytes)?;
    let openings = (0..count).map(|_| Opening::joined(take_counted(bytes)?, &[]));
    let openings = Openings::new(&openings.collect::<Option<Vec<_>>>()?)?;
    let count = u16::from_le_bytes(take(bytes)?);
    let (mut symbols, mut token) = (Vec::with_capacity(count.into()), Token::EMPTY);
    for _ in 0..count {
        let [bits, lengths] = take(bytes)?;
        let shared = token.text().get(..usize::from(lengths >> 4))?;
        token = Token::joined(shared, bytes.split_off(..usize::from(lengths & 0xf))?)?;
        symbols.push(Symbol { token, bits });
    }
    Codebook::new(Some(openings), &symbols)
}

fn push_weighted(openings: &Openings, codebook: &Codebook, bytes: &mut Vec<u8>) {
    bytes.push(openings.learned().len() as u8);
    openings.learned().iter().for_each(|opening| push_counted(opening.text(), bytes));
    bytes.extend((codebook.len() as u16).to_le_bytes());
    let mut previous = Token::EMPTY;
    for Symbol { token, bits } in codebook.symbols() {
        let shared = token.bytes_shared_with(&previous);
        bytes.extend([bits, ((shared << 4) | (token.len() - shared)) as u8]);
        bytes.extend(&token.text()[shared..]);
        previous = token;
    }
}
