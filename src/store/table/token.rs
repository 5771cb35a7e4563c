//! What one code in a coded text stands for.

pub const TOKEN_BYTES_MAX: usize = 15;

/// A text, zeros, and in the last byte its length: decoding one is a single copy.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Padded<const BYTES: usize>(pub [u8; BYTES]);

pub type Token = Padded<{ TOKEN_BYTES_MAX + 1 }>;

/// A token, and the length of its code.
#[derive(Clone, Copy)]
pub struct Symbol {
    pub token: Token,
    pub bits: u8,
}

impl<const BYTES: usize> Padded<BYTES> {
    pub const EMPTY: Self = Self([0; BYTES]);

    /// None if the parts together are too long.
    pub fn joined(first: &[u8], second: &[u8]) -> Option<Self> {
        let len = Some(first.len() + second.len()).filter(|&len| len < BYTES)?;
        let mut padded = Self::EMPTY;
        padded.0[..first.len()].copy_from_slice(first);
        padded.0[first.len()..len].copy_from_slice(second);
        padded.0[BYTES - 1] = len as u8;
        Some(padded)
    }

    pub fn text(&self) -> &[u8] {
        &self.0[..self.len()]
    }

    pub fn len(&self) -> usize {
        usize::from(self.0[BYTES - 1])
    }

    /// In ASCII. It counts through the padding too, which compiles to vector instructions.
    pub fn is_printable(&self) -> bool {
        let printable = |byte: u8| u8::from(matches!(byte, b' '..=b'~'));
        let count: u8 = self.0.iter().map(|&byte| printable(byte)).sum();
        usize::from(count - printable(self.0[BYTES - 1])) == self.len()
    }

    pub fn bytes_shared_with(&self, other: &Self) -> usize {
        self.text().iter().zip(other.text()).take_while(|(one, other)| one == other).count()
    }
}
