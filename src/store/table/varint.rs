//! LEB128 numbers, and texts behind their lengths, in the table's records.

pub fn push_number(mut number: u64, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

pub fn push_counted(text: &str, out: &mut Vec<u8>) {
    push_number(text.len() as u64, out);
    out.extend_from_slice(text.as_bytes());
}

/// Past the end it reads nothing, so a record from a file that is cut short has no destination.
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    #[inline]
    pub fn number(&mut self) -> u64 {
        if let [small @ ..0x80, rest @ ..] = self.0 {
            self.0 = rest;
            return u64::from(*small);
        }
        let continued = self.0.iter().take_while(|&&byte| byte >= 0x80).count();
        let bytes = self.bytes(continued as u64 + 1);
        bytes.iter().rev().fold(0, |number, byte| number << 7 | u64::from(byte & 0x7f))
    }

    pub fn number_if(&mut self, bit: u8) -> Option<u64> {
        (bit != 0).then(|| self.number())
    }

    pub fn bytes(&mut self, count: u64) -> &'a [u8] {
        let (bytes, rest) = self.0.split_at(count.min(self.0.len() as u64) as usize);
        self.0 = rest;
        bytes
    }

    pub fn counted(&mut self) -> &'a [u8] {
        let count = self.number();
        self.bytes(count)
    }
}
