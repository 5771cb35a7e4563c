//! Other parts' saved state, which travels in snapshots.

use std::io::{self, Read, Write};

use super::disk::record::Record;
use super::disk::{Fault, Found, Reader, Salvage, SnapshotFile};
use super::table::Dictionary;

const DICTIONARY_BYTES_MAX: u64 = 1 << 20;
const PIECE_BYTES: usize = 16 * 1024;
/// The table's dictionary is a section too, and the only one that is also journalled.
pub(super) const DICTIONARY: u8 = 0;
/// Only in a backup.
pub(super) const HISTORY_FILE: u8 = 15;

/// State that is worth keeping but may be discarded, such as quotas.
pub trait Section: Send + Sync {
    /// Permanent. Kinds below 16 are kept for the store.
    fn kind(&self) -> u8;
    /// Changes when there is something new to save.
    fn revision(&self) -> u64;
    fn save(&self, writer: &mut dyn Write) -> io::Result<()>;
    fn load(&self, reader: &mut dyn Read) -> io::Result<()>;
}

pub(super) fn save(section: &dyn Section, file: &mut SnapshotFile) -> io::Result<()> {
    let piece = Vec::with_capacity(PIECE_BYTES);
    let mut writer = PieceWriter { file, kind: section.kind(), index: 0, piece };
    section.save(&mut writer)?;
    writer.push(true)
}

pub(super) fn dictionary_records(dictionary: &[u8]) -> impl Iterator<Item = Record<'_>> {
    let count = dictionary.len().div_ceil(PIECE_BYTES) as u32;
    dictionary.chunks(PIECE_BYTES).zip(0..).map(move |(bytes, index)| Record::Section {
        kind: DICTIONARY,
        index,
        last: index + 1 == count,
        bytes,
    })
}

/// The dictionary whose first piece was just read. One that this version can't read costs only the
/// links that are packed with it.
pub(super) fn load_dictionary(reader: &mut Reader<'_>) -> Result<Option<Dictionary>, Fault> {
    reader.unread();
    let bytes = load(reader, DICTIONARY, |pieces| {
        let mut bytes = Vec::new();
        pieces.take(DICTIONARY_BYTES_MAX).read_to_end(&mut bytes).map(|_| bytes)
    })?;
    Ok(bytes.and_then(|bytes| Dictionary::from_bytes(&bytes)))
}

/// Each codebook in each dictionary of which all pieces are intact.
pub(super) fn salvage_codebooks(salvage: Salvage<'_>) -> Result<Vec<Dictionary>, Fault> {
    let (mut codebooks, mut gathered) = (Vec::new(), Vec::new());
    salvage.run(&mut |found| {
        let Found::Record(&Record::Section { kind: DICTIONARY, index, last, bytes }, _) = found
        else {
            return;
        };
        if index == 0 || gathered.len() as u64 > DICTIONARY_BYTES_MAX {
            gathered.clear();
        }
        // With a piece amiss, a codebook is refused or has a fingerprint that no link names.
        gathered.extend_from_slice(bytes);
        let whole = last.then(|| Dictionary::from_bytes(&gathered)).flatten().unwrap_or_default();
        for codebook in whole.fingerprints().filter_map(|fingerprint| whole.only(fingerprint)) {
            if !codebooks.contains(&codebook) {
                codebooks.push(codebook);
            }
        }
    })?;
    Ok(codebooks)
}

/// Hands `read` the section whose first piece is the reader's next record. None if it fails.
pub(super) fn load<T>(
    reader: &mut Reader<'_>,
    kind: u8,
    read: impl FnOnce(&mut dyn Read) -> io::Result<T>,
) -> Result<Option<T>, Fault> {
    let piece = io::Cursor::default();
    let mut pieces = PieceReader { reader, kind, index: 0, last: false, piece, fault: None };
    pieces.next_piece();
    match (read(&mut pieces), pieces.fault) {
        (_, Some(fault)) => Err(fault),
        (Ok(value), None) => Ok(Some(value)),
        (Err(error), None) => {
            log::warn!("saved section {kind} is discarded, which harms no link: {error}");
            Ok(None)
        }
    }
}

struct PieceWriter<'a> {
    file: &'a mut SnapshotFile,
    kind: u8,
    index: u32,
    piece: Vec<u8>,
}

impl PieceWriter<'_> {
    fn push(&mut self, last: bool) -> io::Result<()> {
        let (kind, index) = (self.kind, self.index);
        self.file.push(&Record::Section { kind, index, last, bytes: &self.piece })?;
        self.index += 1;
        self.piece.clear();
        Ok(())
    }
}

impl Write for PieceWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.piece.len() == PIECE_BYTES {
            self.push(false)?;
        }
        let taken = bytes.len().min(PIECE_BYTES - self.piece.len());
        self.piece.extend_from_slice(&bytes[..taken]);
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct PieceReader<'a, 'd> {
    reader: &'a mut Reader<'d>,
    kind: u8,
    index: u32,
    last: bool,
    piece: io::Cursor<Vec<u8>>,
    fault: Option<Fault>,
}

impl PieceReader<'_, '_> {
    fn next_piece(&mut self) -> bool {
        match self.reader.next_record() {
            Ok(Some((Record::Section { kind, index, last, bytes }, _)))
                if (kind, index) == (self.kind, self.index) =>
            {
                (self.index, self.last) = (index + 1, last);
                self.piece = io::Cursor::new(bytes.to_vec());
                return true;
            }
            Ok(Some(_)) => self.reader.unread(),
            Ok(None) => {}
            Err(fault) => self.fault = Some(fault),
        }
        false
    }
}

impl Read for PieceReader<'_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let bytes = self.piece.read(buffer)?;
            if bytes > 0 || buffer.is_empty() || self.last {
                return Ok(bytes);
            }
            if self.fault.is_some() || !self.next_piece() {
                return Err(io::Error::other("a piece of it is lost"));
            }
        }
    }
}
