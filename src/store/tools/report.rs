//! What the tools tell people, and scripts.

use std::fmt::{self, Display, Formatter};
use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use fxhash::FxHashMap;
use serde::Serialize;

use crate::link::LinkId;
use crate::store::Registry;
use crate::store::disk::Fault;
use crate::store::disk::frame::StoreId;
use crate::store::disk::record::Record;
use crate::store::state::apply_to_registry;

const RESTORE: &str = "use `linklet restore` with a sound backup, if you have one.";

#[derive(Clone, Debug, Serialize)]
pub struct BackupReport {
    pub file: PathBuf,
    pub bytes: u64,
    #[serde(flatten)]
    pub contents: Contents,
}

#[derive(Clone, Debug, Serialize)]
pub struct RestoreReport {
    pub data_dir: PathBuf,
    #[serde(flatten)]
    pub contents: Contents,
    /// The folder that holds the replaced store's files.
    pub kept: Option<PathBuf>,
}

#[derive(Clone, Debug, Serialize)]
pub struct VerifyReport {
    pub path: PathBuf,
    #[serde(skip)]
    pub store: StoreId,
    pub sound: bool,
    pub loses_records: bool,
    /// Records are lost, and no link can be read.
    pub loses_all: bool,
    /// No header is left that has the store's id.
    pub loses_id: bool,
    /// Only a damaged header has it, and it may be right.
    pub doubts_id: bool,
    /// What can be read.
    #[serde(flatten)]
    pub contents: Contents,
    pub damage: Vec<Damage>,
    pub unlisted_damage: usize,
    /// Files of statistics, whose damage harms no link.
    pub damaged_history: Vec<String>,
    /// Where an unfinished write ends the journal. That is normal after a crash.
    pub torn_tail: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct RepairReport {
    /// The state before the repair.
    #[serde(flatten)]
    pub found: VerifyReport,
    /// The folder that holds the damaged files. None if the links' files were sound.
    pub kept: Option<PathBuf>,
    /// Likewise for statistics.
    pub kept_history: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Contents {
    pub links: u64,
    /// Unrevoked ones.
    pub keys: u64,
    pub blocked_domains: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Damage {
    pub file: String,
    /// The rest of a sentence about the file, such as "is damaged at byte 84".
    pub problem: String,
    pub loses_records: bool,
    /// None if there is no telling.
    pub lost_bytes: Option<u64>,
    /// The codes of the nearest intact links.
    pub after_link: Option<String>,
    pub before_link: Option<String>,
    /// What the first lost record seems to have been.
    pub probably: Option<String>,
}

impl VerifyReport {
    pub fn is_sound(&self) -> bool {
        self.sound
    }

    pub(super) fn sound(path: &Path, store: StoreId, contents: Contents) -> Self {
        Self {
            path: path.to_owned(),
            store,
            sound: true,
            loses_records: false,
            loses_all: false,
            loses_id: false,
            doubts_id: false,
            contents,
            damage: Vec::new(),
            unlisted_damage: 0,
            damaged_history: Vec::new(),
            torn_tail: None,
        }
    }

    fn list_damage(&self, out: &mut Formatter<'_>) -> fmt::Result {
        for damage in &self.damage {
            writeln!(out, "  {damage}")?;
        }
        if self.loses_id || self.doubts_id {
            writeln!(
                out,
                "  the store's id {} takedowns no longer keep out the pages of deleted links, and \
                 strangers' links no longer match their networks",
                if self.loses_id { "is lost:" } else { "may be damaged: if so," }
            )?;
        }
        let problem = if self.loses_id { "can't be read without that id" } else { "is damaged" };
        for name in &self.damaged_history {
            writeln!(
                out,
                "  {name} {problem}: it holds statistics, and no link is harmed by that"
            )?;
        }
        match self.unlisted_damage {
            0 => Ok(()),
            more => writeln!(out, "  and {} more", count(more as u64, "place")),
        }
    }
}

impl Damage {
    pub(super) fn harmless(fault: Fault) -> Self {
        Self {
            file: fault.file,
            problem: fault.problem.to_string(),
            loses_records: false,
            lost_bytes: None,
            after_link: None,
            before_link: None,
            probably: None,
        }
    }
}

impl Display for BackupReport {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let size = ByteSize(self.bytes);
        write!(out, "Backed up {} to {} ({size}).", self.contents, self.file.display())
    }
}

impl Display for RestoreReport {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "Restored {} to {}.", self.contents, self.data_dir.display())?;
        match &self.kept {
            Some(kept) => write!(out, "\nThe store that was there is kept in {}.", kept.display()),
            None => Ok(()),
        }
    }
}

impl Display for VerifyReport {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        if !self.sound {
            writeln!(out, "{} is damaged:", self.path.display())?;
            self.list_damage(out)?;
            return match self.loses_all {
                true => write!(out, "Only {} can be read; {RESTORE}", self.contents),
                false => write!(out, "{} can be read; `linklet repair` keeps them.", self.contents),
            };
        }
        write!(out, "{} is sound: {}.", self.path.display(), self.contents)?;
        match &self.torn_tail {
            Some(tail) => {
                write!(out, "\nAn unfinished write, as a crash leaves, is ignored: {tail}.")
            }
            None => Ok(()),
        }
    }
}

impl Display for RepairReport {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let kept = self.kept.iter().chain(&self.kept_history);
        let kept: Vec<_> = kept.map(|folder| folder.display().to_string()).collect();
        if kept.is_empty() {
            return write!(out, "{}\nThere is nothing to repair.", self.found);
        }
        let (path, contents) = (self.found.path.display(), self.found.contents);
        match self.found.loses_all {
            true => writeln!(out, "Could save only {contents} of {path}; {RESTORE}")?,
            false => writeln!(out, "Repaired {path}, which now has {contents}.")?,
        }
        self.found.list_damage(out)?;
        if self.kept_history.is_some() {
            writeln!(out, "Statistics keep what could be read, and show a gap on those days.")?;
        }
        if self.found.loses_records {
            writeln!(
                out,
                "A lost record may have been an edit, a deletion, a block or a key's revocation, \
                 so check `linklet key list` and your latest changes."
            )?;
        }
        write!(out, "The damaged files are kept in {}.", kept.join(" and "))
    }
}

impl Display for Contents {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let (links, keys) = (count(self.links, "link"), count(self.keys, "key"));
        write!(out, "{links}, {keys} and {}", count(self.blocked_domains, "blocked domain"))
    }
}

impl Display for Damage {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}: ", self.file, self.problem)?;
        match self.lost_bytes {
            _ if !self.loses_records => return out.write_str("no record is lost by that"),
            Some(bytes) => write!(out, "lost {}", count(bytes, "byte"))?,
            None => out.write_str("lost any records that were there")?,
        }
        match (&self.after_link, &self.before_link) {
            (Some(after), Some(before)) => write!(out, " between the links {after} and {before}")?,
            (Some(after), None) => write!(out, " after the link {after}")?,
            (None, Some(before)) => write!(out, " before the link {before}")?,
            (None, None) => {}
        }
        self.probably.iter().try_for_each(|probably| write!(out, ", probably {probably}"))
    }
}

fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Counts what a stream of records leaves behind, with one bit for each link.
#[derive(Default)]
pub(super) struct Tally {
    links: FxHashMap<u32, u64>,
    registry: Registry,
}

impl Tally {
    pub fn count(&mut self, record: &Record<'_>) {
        let bit = |LinkId(id)| 1 << (id % u64::BITS);
        let word = |LinkId(id)| id / u64::BITS;
        match record {
            Record::Link(link) => *self.links.entry(word(link.id)).or_default() |= bit(link.id),
            Record::Packed(link) => *self.links.entry(word(link.id)).or_default() |= bit(link.id),
            Record::Delete(id) => *self.links.entry(word(*id)).or_default() &= !bit(*id),
            _ => apply_to_registry(&mut self.registry, record),
        }
    }

    pub fn contents(&self) -> Contents {
        Contents {
            links: self.links.values().map(|word| u64::from(word.count_ones())).sum(),
            keys: self.registry.keys().filter(|key| !key.revoked).count() as u64,
            blocked_domains: self.registry.blocks().len() as u64,
        }
    }
}
