//! Reads, writes and damages a directory's files.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

pub type Files = BTreeMap<String, Vec<u8>>;

/// The files that hold data, which the reserve doesn't.
pub fn read(directory: &Path) -> Files {
    let entries = fs::read_dir(directory).unwrap().map(Result::unwrap);
    let files = entries.filter(|entry| entry.path().is_file() && entry.file_name() != "reserve");
    files.map(|it| (it.file_name().into_string().unwrap(), fs::read(it.path()).unwrap())).collect()
}

pub fn write(files: &Files) -> tempfile::TempDir {
    let directory = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        fs::write(directory.path().join(name), bytes).unwrap();
    }
    directory
}

/// Each damaged version of each file, with its name. None is a missing file.
pub fn damaged(sound: &Files) -> impl Iterator<Item = (&str, Option<Vec<u8>>)> {
    sound.iter().flat_map(|(name, bytes)| {
        let flipped = (0..bytes.len()).map(|at| {
            let mut bytes = bytes.clone();
            bytes[at] ^= 1 << (at % 8);
            bytes
        });
        let cut = (0..bytes.len()).map(|length| bytes[..length].to_vec());
        flipped.chain(cut).map(Some).chain([None]).map(move |bytes| (name.as_str(), bytes))
    })
}

pub fn replacing(files: &Files, name: &str, bytes: Option<Vec<u8>>) -> Files {
    let mut files = files.clone();
    files.remove(name);
    files.extend(bytes.map(|bytes| (name.to_owned(), bytes)));
    files
}

/// Flips a bit in the first place where a file has this text.
pub fn spoil(file: &Path, text: &str) {
    let mut bytes = fs::read(file).unwrap();
    let at = memchr::memmem::find(&bytes, text.as_bytes()).unwrap();
    bytes[at] ^= 1;
    fs::write(file, bytes).unwrap();
}

pub fn newest_segment(files: &Files) -> &str {
    files.keys().rfind(|name| name.starts_with("journal-")).unwrap()
}
