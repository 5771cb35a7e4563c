//! The header that begins each file, and the frames that follow it.

use super::Problem;

pub const FILE_HEADER_BYTES: usize = 64;
pub const FRAME_HEADER_BYTES: usize = 20;
/// Part of the format: a reader never needs a larger buffer.
pub const PAYLOAD_BYTES_MAX: usize = 128 * 1024;
/// Segment numbers and sequences stay below this, so that counting on can't overflow.
pub const COUNTER_MAX: u64 = 1 << 63;

pub const MAGIC: &[u8; 8] = b"linklet\0";

/// Random, and the same in all of a store's files and backups.
pub type StoreId = [u8; 16];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    #[default]
    V1 = 1,
    /// The same layout, with records that a reader of format 1 would refuse or take for damage.
    V2 = 2,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    Head = 1,
    Segment = 2,
    Snapshot = 3,
    Backup = 4,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileHeader {
    pub format: Format,
    pub kind: FileKind,
    pub store: StoreId,
    /// Starts each frame's checksums, so that neither users' text nor another file's blocks can
    /// pass for a frame.
    pub salt: u32,
    /// A segment's own number, the head's newest segment, or the segment that follows a snapshot.
    pub segment: u64,
    /// The sequence of that segment's first frame.
    pub sequence: u64,
}

impl FileHeader {
    pub fn encode(&self) -> [u8; FILE_HEADER_BYTES] {
        let mut bytes = [0; FILE_HEADER_BYTES];
        bytes[..8].copy_from_slice(MAGIC);
        bytes[8..12].copy_from_slice(&(self.format as u32).to_le_bytes());
        bytes[12..16].copy_from_slice(&(self.kind as u32).to_le_bytes());
        bytes[16..32].copy_from_slice(&self.store);
        bytes[32..40].copy_from_slice(&self.segment.to_le_bytes());
        bytes[40..48].copy_from_slice(&self.sequence.to_le_bytes());
        bytes[48..52].copy_from_slice(&self.salt.to_le_bytes());
        let sum = checksum(0, &bytes[..60]);
        bytes[60..].copy_from_slice(&sum.to_le_bytes());
        bytes
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, Problem> {
        if !bytes.iter().zip(MAGIC).all(|(byte, expected)| byte == expected) {
            return Err(Problem::Unrecognised);
        }
        if bytes.len() < FILE_HEADER_BYTES {
            return Err(Problem::CutShort { offset: bytes.len() as u64 });
        }
        // Every version keeps this checksum, so damage is never mistaken for a newer version.
        if checksum(0, &bytes[..60]) != u32::from_le_bytes(field(bytes, 60)) {
            return Err(Problem::Damaged { offset: 0 });
        }
        let kind = match [8, 12].map(|at| u32::from_le_bytes(field(bytes, at))) {
            [1 | 2, 1] => FileKind::Head,
            [1 | 2, 2] => FileKind::Segment,
            [1 | 2, 3] => FileKind::Snapshot,
            [1 | 2, 4] => FileKind::Backup,
            _ => return Err(Problem::Newer),
        };
        let header = Self::unchecked(bytes, kind);
        match header.segment.max(header.sequence) < COUNTER_MAX {
            true => Ok(header),
            false => Err(Problem::Damaged { offset: 32 }),
        }
    }

    /// The header that is one byte away from these, if there is one.
    pub(super) fn corrected(bytes: &[u8; FILE_HEADER_BYTES]) -> Option<Self> {
        let mut changes =
            (0..FILE_HEADER_BYTES).flat_map(|at| (0..=u8::MAX).map(move |to| (at, to)));
        changes.find_map(|(at, byte)| {
            let mut changed = *bytes;
            changed[at] = byte;
            Self::decode(&changed).ok()
        })
    }

    /// The fields as they stand, right or wrong.
    pub(super) fn unchecked(bytes: &[u8], kind: FileKind) -> Self {
        let [segment, sequence] = [32, 40].map(|at| u64::from_le_bytes(field(bytes, at)));
        let salt = u32::from_le_bytes(field(bytes, 48));
        let format = if field(bytes, 8) == 1_u32.to_le_bytes() { Format::V1 } else { Format::V2 };
        Self { format, kind, store: field(bytes, 16), salt, segment, sequence }
    }
}

/// It has a checksum of its own, so that looking for a frame among damaged bytes is cheap.
#[derive(Clone, Copy, Debug)]
pub struct FrameHeader {
    pub payload_bytes: usize,
    pub sequence: u64,
    payload_sum: u32,
}

impl FrameHeader {
    pub fn decode(bytes: &[u8], salt: u32) -> Option<Self> {
        let bytes = bytes.get(..FRAME_HEADER_BYTES)?;
        let header = Self {
            payload_bytes: u32::from_le_bytes(field(bytes, 0)) as usize,
            sequence: u64::from_le_bytes(field(bytes, 4)),
            payload_sum: u32::from_le_bytes(field(bytes, 12)),
        };
        let valid = header.payload_bytes <= PAYLOAD_BYTES_MAX
            && (1..COUNTER_MAX).contains(&header.sequence)
            && checksum(salt, &bytes[..16]) == u32::from_le_bytes(field(bytes, 16));
        valid.then_some(header)
    }

    pub fn matches(&self, payload: &[u8], salt: u32) -> bool {
        payload.len() == self.payload_bytes && checksum(salt, payload) == self.payload_sum
    }
}

/// A frame being filled. It keeps room for its header, so that it goes out in one write.
#[derive(Clone, Debug)]
pub struct Frame(Vec<u8>);

impl Default for Frame {
    fn default() -> Self {
        Self(vec![0; FRAME_HEADER_BYTES])
    }
}

impl Frame {
    pub fn payload(&self) -> &[u8] {
        &self.0[FRAME_HEADER_BYTES..]
    }

    pub fn is_empty(&self) -> bool {
        self.payload().is_empty()
    }

    pub fn clear(&mut self) {
        self.0.truncate(FRAME_HEADER_BYTES);
    }

    /// Adds whole records.
    pub fn extend(&mut self, records: &[u8]) {
        assert!(self.payload().len() + records.len() <= PAYLOAD_BYTES_MAX);
        let needed = self.0.len() + records.len();
        if needed > self.0.capacity() {
            let capacity = needed.next_power_of_two().min(FRAME_HEADER_BYTES + PAYLOAD_BYTES_MAX);
            self.0.reserve_exact(capacity - self.0.len());
        }
        self.0.extend_from_slice(records);
    }

    /// The frame as it goes into a file.
    pub fn finish(&mut self, sequence: u64, salt: u32) -> &[u8] {
        let (header, payload) = self.0.split_at_mut(FRAME_HEADER_BYTES);
        header[..4].copy_from_slice(&(payload.len() as u32).to_le_bytes());
        header[4..12].copy_from_slice(&sequence.to_le_bytes());
        header[12..16].copy_from_slice(&checksum(salt, payload).to_le_bytes());
        let sum = checksum(salt, &header[..16]);
        header[16..].copy_from_slice(&sum.to_le_bytes());
        &self.0
    }
}

/// CRC-32 as zlib's `crc32(salt, bytes)` gives it.
pub fn checksum(salt: u32, bytes: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(salt);
    hasher.update(bytes);
    hasher.finalize()
}

pub(super) fn field<const BYTES: usize>(bytes: &[u8], at: usize) -> [u8; BYTES] {
    bytes[at..at + BYTES].try_into().expect("the slice has that length")
}
