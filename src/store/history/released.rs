//! Reads the click history that format 1 kept in its snapshots, as events.
//!
//! That is a version byte, then records, each a `u32` length and its postcard bytes. It has clicks
//! by link and day, but a link's referrers and bots only in all. Those are put on its latest days.

use std::collections::BTreeMap;
use std::io;

use serde::Deserialize;

use super::History;
use super::event::{EVENT_BYTES_MAX, Event, OTHER};
use super::files::{damaged, log_name};
use super::log::{Mark, encode_frame};
use super::queue::PAGE_BYTES;
use crate::clicks::{Audience, Day, HOST_BYTES_MAX};
use crate::link::Time;
use crate::lock::lock;

const VERSION: u8 = 1;

/// Times are Unix seconds.
#[derive(Deserialize)]
enum Record<'a> {
    End,
    DaysStartOver {
        since: u64,
    },
    Days {
        last_at: u64,
        /// Links and their clicks.
        tallies: Vec<(u32, u32)>,
    },
    Set {
        _number: usize,
        _sets: usize,
        complete_since: u64,
        #[serde(borrow)]
        slots: Vec<Slot<'a>>,
    },
}

#[derive(Deserialize)]
struct Slot<'a> {
    link: u32,
    since: u64,
    last_at: u64,
    bot_clicks: u64,
    /// Hosts, their clicks, and a weight.
    #[serde(borrow)]
    referrers: Vec<(&'a [u8], u32, u32)>,
}

/// From when the old history had every click, and every referrer.
#[derive(Clone, Copy, Default)]
pub struct Reach {
    pub days: Time,
    pub referrers: Time,
    pub newest_day: Option<Day>,
}

impl History {
    /// It becomes log 0, which no day takes twice, so a crash may repeat this. Call it before any visit.
    pub fn take_over_released(&self, saved: &[u8]) -> io::Result<Reach> {
        let (files, mut reach) = (&self.files, Reach::default());
        let mut end = Mark::default();
        files.replace(&log_name(0), |file| {
            let (mut page, mut frame) = (Vec::new(), Vec::new());
            let mut write = |page: &mut Vec<u8>| {
                encode_frame(files, end, end.offset, page, &mut frame);
                page.clear();
                end.offset += frame.len() as u64;
                file.append(&frame)
            };
            reach = each_event(saved, &mut |event| {
                event.encode(&mut page);
                if page.len() + EVENT_BYTES_MAX > PAGE_BYTES { write(&mut page) } else { Ok(()) }
            })?;
            write(&mut page)
        })?;
        files.disk.sync_directory()?;
        let mut logs = lock(&self.logs);
        logs.closed.retain(|(number, _)| *number != 0);
        logs.closed.insert(0, (0, end.offset));
        Ok(reach)
    }
}

fn each_event(saved: &[u8], visit: &mut dyn FnMut(Event) -> io::Result<()>) -> io::Result<Reach> {
    let time = |unix| Time::from_unix(unix).unwrap_or_default();
    let person = Audience::person(None, None, None);
    let (mut reach, mut unplaced, mut days) = (Reach::default(), BTreeMap::new(), Vec::new());
    let mut rest = saved.strip_prefix(&[VERSION]).ok_or_else(damaged)?;
    loop {
        let (length, after) = rest.split_first_chunk().ok_or_else(damaged)?;
        let bytes;
        (bytes, rest) =
            after.split_at_checked(u32::from_le_bytes(*length) as usize).ok_or_else(damaged)?;
        match postcard::from_bytes(bytes).map_err(|_| damaged())? {
            Record::End => break,
            Record::DaysStartOver { since } => (reach.days, days) = (time(since), Vec::new()),
            Record::Days { last_at, .. } => {
                reach.newest_day = Some(Day::of(time(last_at)));
                days.push(bytes);
            }
            Record::Set { complete_since, slots, .. } => {
                reach.referrers = reach.referrers.max(time(complete_since));
                for mut slot in slots {
                    let (day, bots) = (Day::of(time(slot.last_at)), slot.bot_clicks);
                    if bots > 0 {
                        let bots = bots.try_into().unwrap_or(u32::MAX);
                        visit(Event::counted(slot.link, day, Audience::BOTS, bots))?;
                    }
                    slot.referrers.retain(|(host, ..)| host.len() <= HOST_BYTES_MAX);
                    unplaced.insert(slot.link, slot);
                }
            }
        }
    }
    for bytes in days.into_iter().rev() {
        let Ok(Record::Days { last_at, tallies }) = postcard::from_bytes(bytes) else { continue };
        for (link, mut left) in tallies {
            let event = Event::counted(link, Day::of(time(last_at)), person, 0);
            let referrers = unplaced.get_mut(&link).map(|slot| &mut slot.referrers);
            for (referrer, unplaced, _) in referrers.into_iter().flatten().rev() {
                let clicks = left.min(*unplaced);
                (left, *unplaced) = (left - clicks, *unplaced - clicks);
                if clicks > 0 {
                    visit(Event { clicks, referrer, ..event })?;
                }
            }
            if left > 0 {
                visit(Event { clicks: left, referrer: OTHER.as_bytes(), ..event })?;
            }
        }
    }
    // These came on days that it had forgotten, the first of which is known.
    for Slot { link, since, referrers, .. } in unplaced.into_values() {
        for (referrer, clicks, _) in referrers.into_iter().filter(|(_, clicks, _)| *clicks > 0) {
            visit(Event {
                referrer,
                ..Event::counted(link, Day::of(time(since)), person, clicks)
            })?;
        }
    }
    Ok(reach)
}
