//! History in a snapshot: a version byte, then records, each a `u32` length and its postcard bytes.
//! Loading replays them, so a pool of another size keeps the newest that fit.

use std::io::{self, Read, Write};

use serde::{Deserialize, Serialize};

use super::History;
use super::days::Tally;
use super::referrers::{Count, Referrers};
use super::slots::{Set, Slot};
use crate::link::{LinkId, Time};

const VERSION: u8 = 1;
const RECORD_BYTES_MAX: usize = 16 << 10;

/// Times are Unix seconds. New variants go at the end.
#[derive(Serialize, Deserialize)]
enum Record {
    End,
    DaysStartOver { since: u64 },
    Days { last_at: u64, tallies: Vec<Tally> },
    Set { number: usize, sets: usize, complete_since: u64, slots: Vec<SavedSlot> },
}

#[derive(Serialize, Deserialize)]
struct SavedSlot {
    link: u32,
    since: u64,
    last_at: u64,
    bot_clicks: u64,
    referrers: Vec<(Vec<u8>, Count)>,
}

impl History {
    /// Copies a few KiB per lock, and holds none while it writes.
    pub fn save(&self, writer: &mut dyn Write) -> io::Result<()> {
        writer.write_all(&[VERSION])?;
        self.visit_days(|page, tallies| {
            if let Some(since) = page.starts_over_at {
                Record::DaysStartOver { since: since.unix() }.write(writer)?;
            }
            Record::Days { last_at: page.last_at.unix(), tallies: tallies.to_vec() }.write(writer)
        })?;
        let sets = self.lock().slots.sets.len();
        for number in 0..sets {
            let Set { slots, complete_since } = self.lock().slots.sets[number].clone();
            let slots = slots.iter().map(SavedSlot::of).collect();
            Record::Set { number, sets, complete_since: complete_since.unix(), slots }
                .write(writer)?;
        }
        Record::End.write(writer)
    }

    /// Fills a new pool at start-up. After an error the pool is as new.
    pub fn load(&self, reader: &mut dyn Read) -> io::Result<()> {
        let started_at = self.lock().slots.sets[0].complete_since;
        self.start_over(Time::default());
        self.replay(reader).inspect_err(|_| self.start_over(started_at))
    }

    fn start_over(&self, since: Time) {
        let mut pool = self.lock();
        pool.days.start_over(since);
        pool.slots.sets.fill(Set { slots: heapless::Vec::new(), complete_since: since });
    }

    fn replay(&self, reader: &mut dyn Read) -> io::Result<()> {
        let mut version = [0];
        reader.read_exact(&mut version)?;
        if version != [VERSION] {
            return Err(invalid(format!("click history has the unknown version {}", version[0])));
        }
        // Under another size links change sets, so each set takes the latest of the saved times.
        let mut all_complete_since = Time::default();
        loop {
            let record = Record::read(reader)?;
            let mut pool = self.lock();
            match record {
                Record::DaysStartOver { since } => pool.days.start_over(time(since)?),
                Record::Days { last_at, tallies } => {
                    let last_at = time(last_at)?;
                    for tally in tallies {
                        pool.days.add(tally, last_at);
                    }
                }
                Record::Set { number, sets, complete_since, slots } => {
                    let same_size = sets == pool.slots.sets.len();
                    match pool.slots.sets.get_mut(number).filter(|_| same_size) {
                        Some(set) => set.complete_since = time(complete_since)?,
                        None => all_complete_since = all_complete_since.max(time(complete_since)?),
                    }
                    for slot in slots {
                        pool.slots.restore(slot.into_slot()?);
                    }
                }
                Record::End => {
                    for set in &mut pool.slots.sets {
                        set.complete_since = set.complete_since.max(all_complete_since);
                    }
                    return Ok(());
                }
            }
        }
    }
}

impl Record {
    fn write(&self, writer: &mut dyn Write) -> io::Result<()> {
        let bytes = postcard::to_stdvec(self).map_err(invalid)?;
        writer.write_all(&(bytes.len() as u32).to_le_bytes())?;
        writer.write_all(&bytes)
    }

    fn read(reader: &mut dyn Read) -> io::Result<Self> {
        let mut length = [0; 4];
        reader.read_exact(&mut length)?;
        let length = u32::from_le_bytes(length) as usize;
        if length > RECORD_BYTES_MAX {
            return Err(invalid("click history has an oversized record"));
        }
        let mut bytes = vec![0; length];
        reader.read_exact(&mut bytes)?;
        postcard::from_bytes(&bytes).map_err(invalid)
    }
}

impl SavedSlot {
    fn of(slot: &Slot) -> Self {
        Self {
            link: slot.link.0,
            since: slot.since.unix(),
            last_at: slot.last_at.unix(),
            bot_clicks: slot.bot_clicks,
            referrers: slot.referrers.iter().map(|(host, count)| (host.to_vec(), count)).collect(),
        }
    }

    fn into_slot(self) -> io::Result<Slot> {
        let mut referrers = Referrers::default();
        if !self.referrers.iter().all(|(host, count)| referrers.push(host, *count)) {
            return Err(invalid("click history has too many referrers for a link"));
        }
        Ok(Slot {
            link: LinkId(self.link),
            since: time(self.since)?,
            last_at: time(self.last_at)?,
            bot_clicks: self.bot_clicks,
            referrers,
        })
    }
}

fn time(unix: u64) -> io::Result<Time> {
    Time::from_unix(unix).ok_or_else(|| invalid("click history has an impossible time"))
}

fn invalid(cause: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.to_string())
}
