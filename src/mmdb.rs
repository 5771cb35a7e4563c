//! Finds an address's country in a file of the MaxMind DB format.
//!
//! Libraries for the format want the whole file in memory, or mapped, where each page that is
//! touched counts as resident. This reads the little that a lookup needs, and keeps nothing.

pub mod fuzz;

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::net::IpAddr;
use std::path::Path;

use ipnet::IpNet;

use crate::link::Country;

const METADATA_MARK: &[u8] = b"\xab\xcd\xefMaxMind.com";
const METADATA_BYTES_MAX: u64 = 128 * 1024;
/// Between the tree and the data.
const GAP_BYTES: u64 = 16;
const BUFFER_BYTES: usize = 1024;
/// No record has nearly this many, so a damaged file can't hold the thread.
const VALUES_MAX: u64 = 100_000;
/// Where the makers put the code: MaxMind and DB-IP, then IPinfo and others.
const COUNTRY_PATHS: [&[&str]; 4] = [
    &["country", "iso_code"],
    &["country_code"],
    &["country"],
    &["registered_country", "iso_code"],
];

mod kind {
    pub const EXTENDED: u8 = 0;
    pub const POINTER: u8 = 1;
    pub const TEXT: u8 = 2;
    pub const U16: u8 = 5;
    pub const U32: u8 = 6;
    pub const MAP: u8 = 7;
    pub const ARRAY: u8 = 11;
    pub const BOOLEAN: u8 = 14;
}

/// An open file. Its methods wait for the disk.
pub struct Database<F = File> {
    values: Values<F>,
    nodes: u64,
    record_bits: u64,
    /// In a file with IPv6, the node below `::/96`.
    ipv4_root: u64,
    has_ipv6: bool,
}

/// Reads the format's typed values.
struct Values<F> {
    file: BufReader<F>,
    position: u64,
    /// What pointers count from.
    section: u64,
}

/// What a value starts with. Its content follows at `at`.
#[derive(Clone, Copy)]
struct Head {
    kind: u8,
    /// Of a pointer, its offset.
    size: u64,
    at: u64,
}

impl Database {
    pub fn open(path: &Path) -> io::Result<Self> {
        Self::read(File::open(path)?)
    }
}

impl<F: Read + Seek> Database<F> {
    fn read(file: F) -> io::Result<Self> {
        let mut values = Values::at_metadata(file)?;
        let metadata = values.section;
        let [version, nodes, record_bits, ip_version] =
            ["binary_format_major_version", "node_count", "record_size", "ip_version"]
                .map(|name| values.number(metadata, name));
        let (nodes, record_bits) = (nodes?, record_bits?);
        if version? != 2 || !matches!(record_bits, 24 | 28 | 32) {
            return Err(io::Error::other(
                "it is in a version of the format that linklet can't read",
            ));
        }
        values.section = nodes * record_bits / 4 + GAP_BYTES;
        if values.section > metadata {
            return Err(damaged());
        }
        let mut database =
            Self { values, nodes, record_bits, ipv4_root: 0, has_ipv6: ip_version? == 6 };
        if database.has_ipv6 {
            database.ipv4_root = database.descend(0, 0, 96)?.0;
        }
        Ok(database)
    }

    /// Also gives the network around `address` for which the answer is the same.
    pub fn find(&mut self, address: IpAddr) -> io::Result<(IpNet, Option<Country>)> {
        let (record, prefix) = match address {
            IpAddr::V4(ip) => self.descend(self.ipv4_root, u128::from(ip.to_bits()) << 96, 32)?,
            IpAddr::V6(ip) if self.has_ipv6 => self.descend(0, ip.to_bits(), 128)?,
            IpAddr::V6(_) => (self.nodes, 0),
        };
        let network = IpNet::new_assert(address, prefix).trunc();
        if record == self.nodes {
            return Ok((network, None));
        }
        let offset = record.checked_sub(self.nodes + GAP_BYTES).ok_or_else(damaged)?;
        for path in COUNTRY_PATHS {
            let found = self.values.follow(self.values.section + offset, path)?;
            if let Some(code) = found.filter(|head| (head.kind, head.size) == (kind::TEXT, 2)) {
                let letters = self.values.big_endian(code.at, 2)? as u16;
                return Ok((network, Country::from_code(&letters.to_be_bytes())));
            }
        }
        Ok((network, None))
    }

    /// Follows the leading bits until the tree ends. Gives the last record, and the bits used.
    fn descend(&mut self, mut record: u64, bits: u128, depth_max: u8) -> io::Result<(u64, u8)> {
        let (node_bytes, mut depth) = (self.record_bits / 4, 0);
        while record < self.nodes && depth < depth_max {
            let node = self.values.big_endian(record * node_bytes, node_bytes)?;
            let goes_right = bits << depth >> 127 == 1;
            record = match self.record_bits {
                bits if goes_right => node % (1 << bits),
                // The left record's highest bits stand in the middle byte.
                28 => node >> 32 | (node >> 28 & 0xf) << 24,
                bits => node >> bits,
            };
            depth += 1;
        }
        Ok((record, depth))
    }
}

impl<F: Read + Seek> Values<F> {
    fn at_metadata(mut file: F) -> io::Result<Self> {
        let start = file.seek(SeekFrom::End(0))?.saturating_sub(METADATA_BYTES_MAX);
        file.seek(SeekFrom::Start(start))?;
        let mut tail = Vec::with_capacity(METADATA_BYTES_MAX as usize);
        file.by_ref().take(METADATA_BYTES_MAX).read_to_end(&mut tail)?;
        let mark = memchr::memmem::rfind(&tail, METADATA_MARK).ok_or_else(|| {
            io::Error::other("it is no whole MaxMind DB file; if it is an archive, unpack it")
        })?;
        Ok(Self {
            file: BufReader::with_capacity(BUFFER_BYTES, file),
            position: start + tail.len() as u64,
            section: start + (mark + METADATA_MARK.len()) as u64,
        })
    }

    fn number(&mut self, map: u64, name: &str) -> io::Result<u64> {
        match self.follow(map, &[name])? {
            Some(Head { kind: kind::U16 | kind::U32, size: size @ ..=4, at }) => {
                self.big_endian(at, size)
            }
            _ => Err(damaged()),
        }
    }

    /// The value under these keys of nested maps.
    fn follow(&mut self, start: u64, path: &[&str]) -> io::Result<Option<Head>> {
        let mut value = self.resolved(start)?;
        for key in path {
            let Some(member) = self.member(value, key)? else { return Ok(None) };
            value = member;
        }
        Ok(Some(value))
    }

    fn member(&mut self, map: Head, wanted: &str) -> io::Result<Option<Head>> {
        if map.kind != kind::MAP {
            return Ok(None);
        }
        let (mut at, mut budget) = (map.at, VALUES_MAX);
        for _ in 0..map.size {
            let (key, value_at) = (self.resolved(at)?, self.end_of(at, &mut budget)?);
            if key.kind == kind::TEXT && key.size == wanted.len() as u64 {
                let mut name = vec![0; wanted.len()];
                self.read(key.at, &mut name)?;
                if name == wanted.as_bytes() {
                    return self.resolved(value_at).map(Some);
                }
            }
            at = self.end_of(value_at, &mut budget)?;
        }
        Ok(None)
    }

    fn end_of(&mut self, mut at: u64, budget: &mut u64) -> io::Result<u64> {
        let mut values_left = 1;
        while values_left > 0 {
            *budget = budget.checked_sub(1).ok_or_else(damaged)?;
            let head = self.head(at)?;
            (at, values_left) = (head.at, values_left - 1);
            match head.kind {
                kind::MAP => values_left += 2 * head.size,
                kind::ARRAY => values_left += head.size,
                kind::POINTER | kind::BOOLEAN => {}
                _ => at += head.size,
            }
        }
        Ok(at)
    }

    /// No pointer leads to another.
    fn resolved(&mut self, at: u64) -> io::Result<Head> {
        match self.head(at)? {
            Head { kind: kind::POINTER, size: offset, .. } => self.head(self.section + offset),
            head => Ok(head),
        }
    }

    fn head(&mut self, mut at: u64) -> io::Result<Head> {
        let mut take = |bytes| {
            at += bytes;
            self.big_endian(at - bytes, bytes)
        };
        let control = take(1)?;
        let (mut kind, low) = ((control >> 5) as u8, control % 32);
        let size = if kind == kind::POINTER {
            match (low >> 3, low % 8) {
                (0, high) => high << 8 | take(1)?,
                (1, high) => (high << 16 | take(2)?) + 2_048,
                (2, high) => (high << 24 | take(3)?) + 526_336,
                _ => take(4)?,
            }
        } else {
            if kind == kind::EXTENDED {
                kind = (take(1)? as u8).saturating_add(7);
            }
            match low {
                29 => 29 + take(1)?,
                30 => 285 + take(2)?,
                31 => 65_821 + take(3)?,
                size => size,
            }
        };
        Ok(Head { kind, size, at })
    }

    fn big_endian(&mut self, at: u64, bytes: u64) -> io::Result<u64> {
        let mut number = [0; size_of::<u64>()];
        self.read(at, &mut number[size_of::<u64>() - bytes as usize..])?;
        Ok(u64::from_be_bytes(number))
    }

    fn read(&mut self, at: u64, out: &mut [u8]) -> io::Result<()> {
        self.file.seek_relative(at as i64 - self.position as i64)?;
        let outcome = self.file.read_exact(out);
        self.position = match outcome {
            Ok(()) => at + out.len() as u64,
            Err(_) => self.file.stream_position()?,
        };
        outcome
    }
}

fn damaged() -> io::Error {
    io::Error::other("it is damaged")
}
