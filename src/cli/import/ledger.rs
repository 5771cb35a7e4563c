//! A map of hashes in a nameless file, so that millions of entries take no memory.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

/// At a million entries, a look-up reads about 4 KiB.
const BUCKETS: usize = 4096;
const ENTRY_BYTES: usize = 2 * size_of::<u64>();
/// The file is sparse. This gives 268 million entries, more than any store holds.
const BUCKET_BYTES_MAX: usize = 1 << 20;

pub struct Ledger {
    file: File,
    bucket_bytes: Vec<usize>,
    bucket: Vec<u8>,
}

impl Ledger {
    pub fn new_in(directory: &Path) -> io::Result<Self> {
        let file = tempfile::tempfile_in(directory)?;
        Ok(Self { file, bucket_bytes: vec![0; BUCKETS], bucket: Vec::new() })
    }

    /// The value that `hash` has already. If it has none, it gets `value`.
    pub fn get_or_insert(&mut self, hash: u64, value: u64) -> io::Result<Option<u64>> {
        let index = (hash % BUCKETS as u64) as usize;
        let (start, used) = (index as u64 * BUCKET_BYTES_MAX as u64, self.bucket_bytes[index]);
        self.bucket.resize(used, 0);
        self.file.read_exact_at(&mut self.bucket, start)?;
        let entry = [hash.to_ne_bytes(), value.to_ne_bytes()];
        let (entries, _) = self.bucket.as_chunks().0.as_chunks::<2>();
        if let Some([_, earlier]) = entries.iter().find(|[known, _]| *known == entry[0]) {
            return Ok(Some(u64::from_ne_bytes(*earlier)));
        }
        if used == BUCKET_BYTES_MAX {
            return Err(io::Error::other("the file has more rows than any store holds"));
        }
        self.file.write_all_at(entry.as_flattened(), start + used as u64)?;
        self.bucket_bytes[index] += ENTRY_BYTES;
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_hash_keeps_its_first_value_though_they_share_buckets() {
        let mut ledger = Ledger::new_in(&std::env::temp_dir()).unwrap();
        let hashes = || (0..1000).map(|number| number * 1024);
        assert!(hashes().all(|hash| ledger.get_or_insert(hash, hash + 1024).unwrap().is_none()));
        assert!(hashes().all(|hash| ledger.get_or_insert(hash, 7).unwrap() == Some(hash + 1024)));
    }
}
