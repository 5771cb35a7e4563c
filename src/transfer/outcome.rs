//! What reading a row, or a file, comes to.

use std::io;

use super::row::Row;

/// These are read whole, beside a server on a machine of 128 MB. Bookmarks are mostly icons.
pub const YAML_BYTES_MAX: usize = 8 << 20;
pub const BOOKMARKS_BYTES_MAX: usize = 24 << 20;

/// Its texts are phrases to put after "line 7: ", and are safe to print.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// One link, or several for a Bitly row with custom links. Remarks are for the closing report,
    /// and are no failure.
    Links { rows: Vec<Row>, remarks: Vec<String> },
    /// Left out on purpose, such as a deleted link. No failure.
    Skipped(String),
    /// The cause, and what to do about it. The import's status is 1.
    Refused(String),
}

/// Why a file, or the rest of it, can't be read. The caller adds the file's name.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(
        "this is not UTF-8 text; unpack an archive, save a spreadsheet as CSV, or name the \
         file's encoding with --encoding, such as utf-16le"
    )]
    NotText,
    #[error(
        "found neither a list of URLs nor a header with a column of destinations; name that \
         column url and the column of codes code, or add --column url=NAME"
    )]
    Unrecognised,
    #[error(
        "line {line}: the rows have more after the URL, and no header says what; add a first line \
         that names the columns, such as code,url,title, or number them with --column \
         title=2, or put URLs with commas in double quotes"
    )]
    NoHeader { line: u64 },
    #[error("line {line}: {cause}")]
    At { line: u64, cause: String },
    #[error("found no table of YOURLS's links, such as yourls_url, in this SQL")]
    NoTable,
    #[error("such a file is read up to {} MiB; split it, or write it as CSV or JSON", .bytes_max >> 20)]
    TooLarge { bytes_max: usize },
    #[error("line {line}: the file ends in the middle of its links; export it again")]
    CutShort { line: u64 },
}
