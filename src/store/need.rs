//! How large a table the stored links need. It takes no lock and builds no table, so it works
//! beside a running server on the smallest machine.

use std::path::Path;

use super::disk::record::Record;
use super::disk::{Directory, Fault};
use super::load::RECORDS_PER_PROGRESS;
use super::table::{Dictionary, Gauge};
use super::tools::read_store;
use super::{OpenError, existing, section};

/// Fine, since each 8 bytes cost the blocklist a domain.
const SIZE_STEP_BYTES: usize = 4096;

/// `table_bytes` if the links fit in that, or else the least larger size in which they do.
pub fn table_bytes_needed(
    data_dir: &Path,
    table_bytes: usize,
    progress: &dyn Fn(),
) -> Result<usize, OpenError> {
    let directory = match existing(data_dir) {
        Err(OpenError::NoStore(_)) => return Ok(table_bytes),
        opened => opened?,
    };
    let gauge = measure(&directory, None, progress);
    let gauge = gauge.map_err(OpenError::unreadable(data_dir))?;
    let mut sizes = (table_bytes..u32::MAX as usize).step_by(SIZE_STEP_BYTES);
    Ok(sizes.find(|bytes| gauge.fits(*bytes)).unwrap_or(table_bytes.max(u32::MAX as usize)))
}

fn measure(
    directory: &Directory,
    preset: Option<Dictionary>,
    progress: &dyn Fn(),
) -> Result<Gauge, Fault> {
    let mut gauge = Gauge::default();
    let (mut has_dictionary, mut records) = (preset.is_some(), 0);
    gauge.install(preset.unwrap_or_default());
    let Some(mut reader) = read_store(directory)? else { return Ok(gauge) };
    while let Some((record, _)) = reader.next_record()? {
        records += 1;
        if records % RECORDS_PER_PROGRESS == 0 {
            progress();
        }
        match record {
            Record::Link(link) => gauge.put(&link),
            Record::Packed(packed) => gauge.put_packed(packed),
            Record::Delete(id) => gauge.remove(id),
            Record::Section { kind: section::DICTIONARY, index: 0, .. } => {
                let Some(dictionary) = section::load_dictionary(&mut reader)? else { continue };
                if !has_dictionary && !gauge.is_empty() {
                    // The first dictionary codes the links before it too.
                    drop((gauge, reader));
                    return measure(directory, Some(dictionary), progress);
                }
                gauge.install(dictionary);
                has_dictionary = true;
            }
            _ => {}
        }
    }
    Ok(gauge)
}
