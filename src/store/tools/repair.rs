//! Names what is damaged, and builds a new store from what is not.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;
use std::sync::Arc;

use super::backup::read_backup;
use super::report::{Contents, Damage, RepairReport, Tally, VerifyReport};
use super::{Replacement, ToolError, history, keep, parent_of, read_store};
use crate::link::Code;
use crate::link::tagged::Unreadable;
use crate::store::disk::record::Record;
use crate::store::disk::{Directory, Fault, Found, IdKnown, Problem, Reader, Salvage};
use crate::store::packed::Packed;
use crate::store::state::Counters;
use crate::store::table::Dictionary;
use crate::store::{OpenError, existing, locked, random, section};

/// Further places are only counted.
const DAMAGE_LISTED_MAX: usize = 200;
/// No link's record is shorter.
const LINK_BYTES_MIN: u64 = 16;
/// The ids that are passed over for a loss of unknown size, so that none is given out twice.
const IDS_PER_UNKNOWN_LOSS: u64 = 1 << 20;

/// Reads every byte of a data directory or a backup file. It changes nothing and takes no lock.
pub fn verify(path: &Path) -> Result<VerifyReport, ToolError> {
    if path.is_dir() {
        return verify_store(&existing(path)?);
    }
    match read_backup(path).and_then(|reader| read_through(reader, path)) {
        Ok(report) => Ok(report),
        Err(fault @ Fault { problem: Problem::Damaged { .. } | Problem::CutShort { .. }, .. }) => {
            let directory = existing(parent_of(path))?;
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            survey(|| Salvage::of_backup(&directory, &name), fault, path)
                .map_err(ToolError::BadBackup)
        }
        Err(fault) => Err(ToolError::BadBackup(fault)),
    }
}

/// Keeps every record that is intact, and the old files too. A sound store is left as it is.
pub fn repair(data_dir: &Path) -> Result<RepairReport, ToolError> {
    let directory = Arc::new(locked(existing(data_dir)?)?);
    let found = verify_store(&directory)?;
    if found.is_sound() {
        return Ok(RepairReport { found, kept: None, kept_history: None });
    }
    let (unreadable, unwritable) = (ToolError::unreadable(data_dir), ToolError::write(data_dir));
    let open = || Salvage::of_store(&*directory);
    let salvage = open().map_err(&unreadable)?;
    let mut store = salvage.store();
    if salvage.id_known() == IdKnown::OnlyPrefix {
        // It keys hashes, so it must not be what the damage left.
        random().map_err(&unwritable)?.fill(&mut store[4..]);
    }
    let mut kept_history = None;
    if let names @ [_, ..] = found.damaged_history.as_slice() {
        kept_history = Some(keep(&directory, names, "damaged-history").map_err(&unwritable)?);
        history::mend(&directory, store, names).map_err(&unwritable)?;
    }
    if found.damage.is_empty() {
        return Ok(RepairReport { found, kept: None, kept_history });
    }
    let mut new =
        Replacement::begin(directory.clone(), store, salvage.format()).map_err(&unwritable)?;
    let (mut counters, mut lost_ids) = (Counters::default(), 0);
    let mut written = Ok(());
    let mut write = |found: Found<'_>| match found {
        Found::Record(record, bytes) => {
            counters.observe(record);
            new.file.push_encoded(bytes)
        }
        Found::Loss { bytes, .. } => {
            lost_ids += bytes.map_or(IDS_PER_UNKNOWN_LOSS, |bytes| bytes / LINK_BYTES_MIN);
            new.file.push(&Record::Gap)
        }
        Found::Harmless(_) => Ok(()),
    };
    let mut write_until_error = |found: Found<'_>| {
        if written.is_ok() {
            written = write(found);
        }
    };
    salvage_plain(salvage, open, &mut write_until_error).map_err(&unreadable)?;
    // However much is lost, most of the remaining ids stay usable.
    let link = counters.link + lost_ids.min(u64::from(u32::MAX - counters.link) / 16) as u32;
    let kept = written
        .and_then(|()| new.file.push(&Record::Counters { link, key: counters.key }))
        .and_then(|()| new.install("damaged", &[]));
    Ok(RepairReport { found, kept: kept.map_err(unwritable)?, kept_history })
}

fn verify_store(directory: &Directory) -> Result<VerifyReport, ToolError> {
    let path = directory.path();
    let read = read_store(directory)
        .and_then(|reader| reader.map(|reader| read_through(reader, path)).transpose());
    let report = match read {
        Ok(Some(report)) => Ok(report),
        Ok(None) => return Err(OpenError::NoStore(path.to_owned()).into()),
        Err(fault) if is_damage(&fault.problem) => {
            survey(|| Salvage::of_store(directory), fault, path)
        }
        Err(fault) => Err(fault),
    };
    let mut report = report.map_err(ToolError::unreadable(path))?;
    let found = history::find_damaged(directory, report.store);
    report.damaged_history = found.map_err(OpenError::directory(path))?;
    report.sound &= report.damaged_history.is_empty();
    Ok(report)
}

fn is_damage(problem: &Problem) -> bool {
    match problem {
        Problem::Newer => false,
        Problem::Io(error) => error.kind() != io::ErrorKind::PermissionDenied,
        _ => true,
    }
}

/// Reads as a starting server would.
fn read_through(mut reader: Reader<'_>, path: &Path) -> Result<VerifyReport, Fault> {
    let (mut tally, mut dictionary) = (Tally::default(), Dictionary::default());
    // The codebooks of packed links that came before any dictionary, and the first such link's fault.
    let (mut awaited, mut early_fault) = (BTreeSet::new(), None);
    while let Some((record, _)) = reader.next_record()? {
        tally.count(&record);
        match record {
            Record::Packed(packed) if dictionary.is_empty() && packed.codebook.is_some() => {
                awaited.insert(packed.codebook);
                early_fault.get_or_insert_with(|| reader.fault(Unreadable::Malformed));
            }
            Record::Packed(packed) => {
                _ = dictionary.unpack(packed).map_err(|why| reader.fault(why))?
            }
            Record::Section { kind: section::DICTIONARY, index: 0, .. } => {
                let Some(next) = section::load_dictionary(&mut reader)? else { continue };
                if dictionary.is_empty() && awaited.iter().all(|codebook| next.has(*codebook)) {
                    early_fault = None;
                }
                dictionary = next;
            }
            _ => {}
        }
    }
    early_fault.map_or(Ok(()), Err)?;
    let store = reader.store();
    let torn_tail = reader.torn_tail.map(|(file, offset)| format!("{file}, from byte {offset}"));
    Ok(VerifyReport { torn_tail, ..VerifyReport::sound(path, store, tally.contents()) })
}

/// Reads the files twice: for any intact copy of each codebook, and then with every link unpacked.
fn salvage_plain<'d>(
    salvage: Salvage<'d>,
    reopen: impl Fn() -> Result<Salvage<'d>, Fault>,
    visit: &mut dyn FnMut(Found<'_>),
) -> Result<(), Fault> {
    let (codebooks, none) = (section::salvage_codebooks(salvage)?, Dictionary::default());
    let unpack = |packed: Packed<'_>| {
        codebooks.iter().find(|known| known.has(packed.codebook)).unwrap_or(&none).unpack(packed)
    };
    reopen()?.unpacking(&unpack).run(visit)
}

/// Lists all the damage, of which `first` is what stops a server.
fn survey<'d>(
    open: impl Fn() -> Result<Salvage<'d>, Fault>,
    first: Fault,
    path: &Path,
) -> Result<VerifyReport, Fault> {
    let salvage = open()?;
    let mut report = VerifyReport {
        sound: false,
        loses_id: salvage.id_known() == IdKnown::OnlyPrefix,
        doubts_id: salvage.id_known() == IdKnown::AsItStands,
        ..VerifyReport::sound(path, salvage.store(), Contents::default())
    };
    let mut tally = Tally::default();
    let mut last_code: Option<Code> = None;
    // The entries from here on have yet to see the link that follows them.
    let mut open_from = 0;
    salvage_plain(salvage, open, &mut |found| {
        let damage = match found {
            Found::Record(record, _) => {
                if let Record::Link(link) = record {
                    let open = report.damage[open_from..].iter_mut();
                    for damage in open.filter(|damage| damage.loses_records) {
                        damage.before_link = Some(link.code.to_string());
                    }
                    (open_from, last_code) = (report.damage.len(), Some(link.code.clone()));
                }
                return tally.count(record);
            }
            Found::Harmless(fault) => Damage::harmless(fault),
            Found::Loss { fault, bytes, remains } => Damage {
                loses_records: true,
                lost_bytes: bytes,
                after_link: last_code.as_ref().map(Code::to_string),
                probably: remains.and_then(describe),
                ..Damage::harmless(fault)
            },
        };
        report.loses_records |= damage.loses_records;
        match report.damage.len() < DAMAGE_LISTED_MAX {
            true => report.damage.push(damage),
            false => report.unlisted_damage += 1,
        }
    })?;
    if report.damage.is_empty() {
        report.damage.push(Damage::harmless(first));
    }
    let contents = tally.contents();
    let loses_all = report.loses_records && contents.links == 0;
    Ok(VerifyReport { contents, loses_all, ..report })
}

/// What a damaged record seems to say. Its text is quoted, since any byte of it may be wrong.
fn describe(remains: &Record<'_>) -> Option<String> {
    Some(match remains {
        Record::Link(link) => {
            format!("the link {:?} to {:.200?}", link.code.as_str(), link.destination.as_str())
        }
        Record::Packed(_) => "a link".into(),
        Record::Delete(_) => "a link's deletion".into(),
        Record::Clicks(..) => "a click total".into(),
        Record::TakenDown(..) => "a takedown, or its lifting".into(),
        Record::Key(key) => format!("the key {:?}, or a change to it", key.name),
        Record::RetiredKey(..) => "the name of a revoked key".into(),
        Record::Person(..) => "the name of a person who signs in".into(),
        Record::Blocked(domain, _) => format!("the blocking or unblocking of {domain:?}"),
        Record::Note { .. } => "an alert or an abuse report".into(),
        Record::Section { .. } => "click history, quotas or the compression dictionary".into(),
        Record::Counters { .. } | Record::Gap | Record::End | Record::Unknown => return None,
    })
}
