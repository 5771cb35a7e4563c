//! Daily quotas in a snapshot. Buckets refill within a minute, and are not saved.
//!
//! After a version byte and the 16-byte hash key, every number is a little-endian `u32`:
//!
//! ```text
//! all_anonymous   day, count
//! overflow keys   day, count (shortening), day, count (other)
//! each key        id, then the same four; id 0 ends the list
//! sketch count
//! each sketch     day, width, depth, then the cells by row; all three are 0 if it is blank
//! ```
//!
//! The first release stops there, and ignores the rest:
//!
//! ```text
//! all_anonymous   bytes paced, bytes sent, bytes stored
//! overflow keys   the last two
//! each key        id, then the same two; id 0 ends the list
//! bytes' sketch   as the others
//! ledger          how many entries follow: all of them, or none
//! ```

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::num::NonZeroU32;

use siphasher::sip128::SipHasher13;

use super::account::Account;
use super::keys::KeyMeters;
use super::policies::PerAddress;
use super::{Admission, State};
use crate::limit::Now;
use crate::limit::grid::DEPTH_MAX;
use crate::limit::meter::Meter;
use crate::limit::quotas::Quotas;
use crate::link::KeyId;

const VERSION: u8 = 1;
const CELLS_PER_LOCK: usize = 1024;

impl Admission {
    /// Requests go on meanwhile. Counts only rise within a day, so whatever was used before the
    /// call is in the copy.
    pub fn save(&self, output: &mut dyn Write) -> io::Result<()> {
        let output = &mut BufWriter::new(output);
        let (hash_key, all_anonymous, paced_bytes, overflow) = {
            let state = self.lock();
            (state.hasher.key(), state.all_anonymous, state.paced_bytes, state.keys.overflow)
        };
        output.write_all(&[VERSION])?;
        output.write_all(&hash_key)?;
        write_meter(output, &all_anonymous.requests)?;
        write_key(output, &overflow)?;
        let key_after = |id| self.lock().keys.after(id);
        for (id, meters) in std::iter::successors(key_after(0), |(id, _)| key_after(*id)) {
            write_numbers(output, &[id])?;
            write_key(output, &meters)?;
        }
        write_numbers(output, &[0, PerAddress::ALL.len() as u32])?;
        for limit in PerAddress::ALL {
            self.save_sketch(|state| &state.sketches[limit as usize].quotas, output)?;
        }
        write_numbers(output, &[paced_bytes])?;
        write_sizes(output, &all_anonymous)?;
        write_sizes(output, &overflow.shorten)?;
        for (id, meters) in std::iter::successors(key_after(0), |(id, _)| key_after(*id)) {
            write_numbers(output, &[id])?;
            write_sizes(output, &meters.shorten)?;
        }
        write_numbers(output, &[0])?;
        self.save_sketch(|state| &state.bytes, output)?;
        let has_links = self.lock().ledger.entries.iter().any(|entry| *entry != 0);
        let entries = if has_links { self.lock().ledger.entries.len() } else { 0 };
        write_numbers(output, &[entries as u32])?;
        self.save_cells(entries, |state| &state.ledger.entries, output)?;
        output.flush()
    }

    fn save_sketch(
        &self,
        sketch: impl Fn(&State) -> &Quotas,
        output: &mut impl Write,
    ) -> io::Result<()> {
        let state = self.lock();
        let (day, grid) = (sketch(&state).day_in_use(), sketch(&state).grid());
        let (width, depth) = (grid.width(), grid.depth());
        drop(state);
        let Some(day) = day else { return write_numbers(output, &[0; 3]) };
        write_numbers(output, &[day, width as u32, depth as u32])?;
        self.save_cells(width * depth, |state| &sketch(state).grid().cells, output)
    }

    fn save_cells(
        &self,
        count: usize,
        cells: impl Fn(&State) -> &[u32],
        output: &mut impl Write,
    ) -> io::Result<()> {
        let mut buffer = [0; CELLS_PER_LOCK];
        for start in (0..count).step_by(CELLS_PER_LOCK) {
            let copy = &mut buffer[..CELLS_PER_LOCK.min(count - start)];
            copy.copy_from_slice(&cells(&self.lock())[start..start + copy.len()]);
            write_numbers(output, copy)?;
        }
        Ok(())
    }

    /// For start-up, before the first request. Under other [`Sizes`](super::Sizes) an address may
    /// seem to have used more of today's quota than it has, never less.
    pub fn load(&self, input: &mut dyn Read, now: Now) -> io::Result<()> {
        let input = &mut BufReader::new(input);
        let [version] = read_bytes(input)?;
        if version != VERSION {
            return Err(invalid(format!(
                "the saved quotas have version {version}, and this linklet reads {VERSION}"
            )));
        }
        let hash_key = read_bytes(input)?;
        let state = &mut *self.lock();
        state.all_anonymous = read_account(input, now)?;
        state.keys.overflow = read_key(input, now)?;
        while let Some(id) = NonZeroU32::new(read_number(input)?) {
            *state.keys.meters(KeyId(id)) = read_key(input, now)?;
        }
        let sketch_count = read_number(input)?;
        // The cells mean nothing under another key. With none to keep, the new key stays.
        let saved_hasher = SipHasher13::new_with_key(&hash_key);
        for limit in PerAddress::ALL.into_iter().take(sketch_count as usize) {
            if read_sketch(input, &mut state.sketches_of(limit).quotas, now)? {
                state.hasher = saved_hasher;
            }
        }
        if input.fill_buf()?.is_empty() {
            return Ok(());
        }
        state.paced_bytes = read_number(input)?;
        read_sizes(input, &mut state.all_anonymous)?;
        read_sizes(input, &mut state.keys.overflow.shorten)?;
        while let Some(id) = NonZeroU32::new(read_number(input)?) {
            read_sizes(input, &mut state.keys.meters(KeyId(id)).shorten)?;
        }
        let has_bytes = read_sketch(input, &mut state.bytes, now)?;
        let entries = read_number(input)? as usize;
        if entries == state.ledger.entries.len() {
            for entry in &mut state.ledger.entries {
                *entry = read_number(input)?;
            }
        }
        // It is cleared here if its day is over.
        state.read_everyone(now);
        if has_bytes || state.ledger.entries.iter().any(|entry| *entry != 0) {
            state.hasher = saved_hasher;
        }
        Ok(())
    }
}

fn write_key(output: &mut impl Write, meters: &KeyMeters) -> io::Result<()> {
    write_meter(output, &meters.shorten.requests)?;
    write_meter(output, &meters.other)
}

fn read_key(input: &mut impl Read, now: Now) -> io::Result<KeyMeters> {
    Ok(KeyMeters { shorten: read_account(input, now)?, other: read_meter(input, now)? })
}

/// Its bytes come later.
fn read_account(input: &mut impl Read, now: Now) -> io::Result<Account> {
    Ok(Account { requests: read_meter(input, now)?, ..Account::default() })
}

fn write_sizes(output: &mut impl Write, account: &Account) -> io::Result<()> {
    write_numbers(output, &[account.sent_bytes, account.stored_bytes])
}

fn read_sizes(input: &mut impl Read, account: &mut Account) -> io::Result<()> {
    (account.sent_bytes, account.stored_bytes) = (read_number(input)?, read_number(input)?);
    Ok(())
}

/// Whether it holds counts of today.
fn read_sketch(input: &mut impl Read, quotas: &mut Quotas, now: Now) -> io::Result<bool> {
    let (day, width, depth) = (read_number(input)?, read_number(input)?, read_number(input)?);
    if depth as usize > DEPTH_MAX || (width == 0) != (depth == 0) {
        return Err(invalid(format!("a saved quota sketch is {width} by {depth}")));
    }
    if width > 0 {
        quotas.restore(day, (width, depth), now, || read_number(input))?;
    }
    Ok(quotas.day_in_use().is_some())
}

fn write_meter(output: &mut impl Write, meter: &Meter) -> io::Result<()> {
    write_numbers(output, &<[u32; 2]>::from(meter.quota_state()))
}

fn read_meter(input: &mut impl Read, now: Now) -> io::Result<Meter> {
    Ok(Meter::resuming((read_number(input)?, read_number(input)?), now))
}

fn write_numbers(output: &mut impl Write, numbers: &[u32]) -> io::Result<()> {
    numbers.iter().try_for_each(|number| output.write_all(&number.to_le_bytes()))
}

fn read_number(input: &mut impl Read) -> io::Result<u32> {
    read_bytes(input).map(u32::from_le_bytes)
}

fn read_bytes<const N: usize>(input: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes).map(|()| bytes)
}

fn invalid(message: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, message)
}
