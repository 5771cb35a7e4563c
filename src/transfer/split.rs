//! Cutting one row of CSV into cells.
//!
//! The `csv` crate accepts any quoting. Of 100,000 rows with one stray quote in the tenth, it gives
//! ten, the last of 4.4 MiB, and no error. Here that row is refused alone. And padding may precede
//! a quote, where `csv` cuts `a, "b, c"` into three cells.

use std::borrow::Cow;

pub struct Split<'a> {
    /// Without their quotes, and the padding outside those.
    pub cells: Vec<Cow<'a, [u8]>>,
    /// The row's length, with the byte that ends its line.
    pub bytes: usize,
}

#[derive(Debug, PartialEq, Eq)]
pub enum SplitError {
    OpenQuote,
    /// The text ends within the row, and the file does not.
    TooLong,
}

pub fn split(text: &[u8], delimiter: u8, is_whole: bool) -> Result<Split<'_>, SplitError> {
    let mut cells = Vec::with_capacity(16);
    let skip_padding = |from: usize| {
        let is_padding = |&&byte: &&u8| byte != delimiter && matches!(byte, b' ' | b'\t');
        from + text[from..].iter().take_while(is_padding).count()
    };
    let cell_end = |from: usize| {
        memchr::memchr3(delimiter, b'\n', b'\r', &text[from..]).map_or(text.len(), |at| from + at)
    };
    let mut start = 0;
    loop {
        start = skip_padding(start);
        let mut end = cell_end(start);
        let mut cell = Cow::Borrowed(text[start..end].trim_ascii_end());
        if text.get(start) == Some(&b'"') {
            let (inner, bytes) = unquote(&text[start + 1..]).ok_or(SplitError::OpenQuote)?;
            let after = skip_padding(start + 1 + bytes);
            if after == cell_end(after) {
                (cell, end) = (inner, after);
            } else if after > end {
                return Err(SplitError::OpenQuote);
            }
            // Otherwise the quotes are part of the text: "Dune" reviewed
        }
        cells.push(cell);
        match text.get(end) {
            Some(&byte) if byte == delimiter => start = end + 1,
            Some(_) => return Ok(Split { cells, bytes: end + 1 }),
            None if is_whole => return Ok(Split { cells, bytes: end }),
            None => return Err(SplitError::TooLong),
        }
    }
}

/// A row as MySQL's `INTO OUTFILE` writes it, with backslashes for escapes. None if it has none,
/// or has one that MySQL would not have written.
pub fn split_escaped(text: &[u8], delimiter: u8) -> Option<Split<'_>> {
    let line_end = memchr::memchr(b'\n', text).unwrap_or(text.len());
    memchr::memchr(b'\\', &text[..line_end])?;
    let (mut cells, mut cell, mut is_quoted) = (Vec::new(), Vec::new(), false);
    let mut bytes = text.iter().copied().enumerate();
    loop {
        match bytes.next() {
            Some((_, b'\\')) => match bytes.next()?.1 {
                // NULL.
                b'N' => {}
                b'0' => cell.push(0),
                byte if byte == delimiter || b"\\\"\n\r".contains(&byte) => cell.push(byte),
                _ => return None,
            },
            Some((_, b'"')) if is_quoted || cell.is_empty() => is_quoted = !is_quoted,
            Some((_, byte)) if is_quoted => cell.push(byte),
            Some((_, byte)) if byte == delimiter => cells.push(std::mem::take(&mut cell).into()),
            end @ (None | Some((_, b'\n' | b'\r'))) => {
                cells.push(cell.into());
                let bytes = end.map_or(text.len(), |(at, _)| at + 1);
                return (!is_quoted).then_some(Split { cells, bytes });
            }
            Some((_, byte)) => cell.push(byte),
        }
    }
}

/// The text up to the closing quote, and the bytes through that quote.
fn unquote(text: &[u8]) -> Option<(Cow<'_, [u8]>, usize)> {
    let mut unescaped = Vec::new();
    let mut start = 0;
    loop {
        let quote = start + memchr::memchr(b'"', &text[start..])?;
        let is_doubled = text.get(quote + 1) == Some(&b'"');
        if !is_doubled && start == 0 {
            return Some((Cow::Borrowed(&text[..quote]), quote + 1));
        }
        unescaped.extend_from_slice(&text[start..quote + usize::from(is_doubled)]);
        if !is_doubled {
            return Some((Cow::Owned(unescaped), quote + 1));
        }
        start = quote + 2;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whatever_the_csv_crate_writes_is_read_back() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let mut cell =
                || (0..random.u8(..6)).map(|_| b"a,;\" \r\n"[random.usize(..7)]).collect();
            let cells: [Vec<u8>; 3] = std::array::from_fn(|_| cell());
            let mut writer =
                csv::WriterBuilder::new().quote_style(csv::QuoteStyle::Always).from_writer(vec![]);
            writer.write_record(&cells).unwrap();
            let text = writer.into_inner().unwrap();
            let row = split(&text, b',', false).unwrap();
            assert_eq!((row.cells, row.bytes), (cells.map(Cow::from).to_vec(), text.len()));
        }
    }

    #[test]
    fn typed_quotes_are_read_as_meant_and_an_open_one_is_refused() {
        let row = split(br#"a , "b, c" ,"Dune" again,5" disk"#, b',', true).unwrap();
        assert_eq!(row.cells, [&b"a"[..], b"b, c", br#""Dune" again"#, br#"5" disk"#]);
        for text in ["a,\"b\nc,d\n", "a,\"b\nc,\"d\"\n"] {
            assert_eq!(split(text.as_bytes(), b',', true).err(), Some(SplitError::OpenQuote));
        }
    }
}
