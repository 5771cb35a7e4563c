//! Keeps history within `keep` and `disk`.

use std::io;

use super::day_file::{DayFile, Trailer};
use super::files::{Files, Listing, day_name, gap_name, is_damage};
use super::{History, Terms};
use crate::clicks::Day;

/// The newest days that have gone, and that have lost their breakdowns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pruned {
    pub removed: Option<Day>,
    pub stripped: Option<Day>,
}

struct Stored {
    day: Day,
    bytes: u64,
    /// The default one if it is damaged.
    trailer: Trailer,
}

impl History {
    /// Gives the bytes that the days then take.
    pub(super) fn prune(
        &self,
        terms: Terms,
        pruned: &mut Pruned,
        pause: &mut dyn FnMut(),
    ) -> io::Result<u64> {
        let files = &self.files;
        let mut days = Vec::new();
        let listing = Listing::of(&*files.disk)?;
        for day in listing.gaps.into_iter().filter(|day| *day < terms.first_day) {
            files.disk.remove(&gap_name(day))?;
        }
        for day in listing.days {
            if day < terms.first_day {
                files.disk.remove(&day_name(day))?;
                pruned.removed = Some(day);
            } else {
                days.push(Stored::of(files, day)?);
            }
            pause();
        }
        let total = |days: &[Stored]| days.iter().map(|day| day.bytes).sum::<u64>();
        let remove_oldest = |days: &mut Vec<Stored>| {
            let oldest = days.remove(0).day;
            files.disk.remove(&day_name(oldest)).map(|()| oldest)
        };
        while total(&days) > terms.disk_bytes - terms.log_bytes() {
            // A flood of referrers gives way before anyone's old days do.
            let surplus_bytes: u64 = days.iter().map(|day| day.trailer.surplus_bytes).sum();
            let is_flooded = surplus_bytes > terms.disk_bytes / 2;
            let chosen = match is_flooded {
                true => (0..days.len()).max_by_key(|at| days[*at].trailer.surplus_bytes),
                false => days.iter().position(|day| day.trailer.has_details),
            };
            if let Some(at) = chosen {
                let day = days[at].day;
                match if is_flooded { files.trim(day, pause) } else { files.strip(day, pause) } {
                    Err(error) if is_damage(&error) => files.salvage(day)?,
                    // Where even a smaller copy has no room, only removing helps.
                    Err(error) if error.kind() == io::ErrorKind::StorageFull => {
                        pruned.removed = Some(remove_oldest(&mut days)?);
                        continue;
                    }
                    Err(error) => return Err(error),
                    Ok(()) => pruned.stripped = pruned.stripped.max((!is_flooded).then_some(day)),
                }
                days[at] = Stored::of(files, day)?;
            } else {
                pruned.removed = Some(remove_oldest(&mut days)?);
            }
        }
        Ok(total(&days))
    }
}

impl Stored {
    fn of(files: &Files, day: Day) -> io::Result<Self> {
        let (bytes, trailer) = match DayFile::open(files, day) {
            Ok(file) => file.map(|file| (file.bytes, file.trailer)).unwrap_or_default(),
            Err(error) if is_damage(&error) => {
                (files.disk.open(&day_name(day))?.length()?, Trailer::default())
            }
            Err(error) => return Err(error),
        };
        Ok(Self { day, bytes, trailer })
    }
}
