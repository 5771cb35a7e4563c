//! Adds up the history of some links over some days.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use super::History;
use super::day_file::DayFile;
use super::event::{Event, LOST, OTHER};
use super::facts::{DICTIONARY_NAMES_MAX, Label};
use super::files::{Listing, is_damage};
use super::log::{Log, Mark};
use super::tally::{Ranking, Tally};
use crate::clicks::{Audience, Browser, Day};
use crate::link::{Device, LinkId};
use crate::lock::lock;

const FACTS_PER_PAUSE: usize = 1024;

/// The days to add up, both included. Those from `compared_from` up to `from` only get a total.
#[derive(Clone, Copy)]
pub struct Period {
    pub compared_from: Day,
    pub from: Day,
    pub to: Day,
}

/// Some links in rising order, each with the clicks that were found.
pub struct Batch {
    ids: Vec<u32>,
    clicks: Vec<u64>,
}

/// The sums of all batches so far.
pub struct Survey {
    period: Period,
    pub days: BTreeMap<Day, u64>,
    pub bot_clicks: u64,
    pub bot_days: BTreeSet<Day>,
    pub compared_clicks: u64,
    /// The days that lack clicks of any link, and how many if that is known.
    pub gaps: BTreeMap<Day, Option<u64>>,
    /// Each batch meets the same losses, so only the first counts them.
    has_gaps: bool,
    /// Clicks by country, device and browser, as `Audience::parts` numbers them.
    parts: [Vec<u64>; 3],
    /// Detailed clicks that had a referrer, whether or not it is known by name.
    referred: u64,
    /// None if nobody asks.
    pub referrers: Option<Tally>,
    /// For a caller who will try again with a larger tally.
    pub stops_at_overflow: bool,
}

pub struct Breakdowns {
    pub referrers: Ranking,
    pub countries: Ranking,
    pub devices: Ranking,
    pub browsers: Ranking,
}

impl Batch {
    /// Each link takes 12 bytes.
    pub fn new(links_max: usize) -> Self {
        Self { ids: Vec::with_capacity(links_max), clicks: Vec::with_capacity(links_max) }
    }

    /// False if it is full.
    pub fn push(&mut self, LinkId(id): LinkId) -> bool {
        let has_room = self.ids.len() < self.ids.capacity();
        if has_room {
            self.ids.push(id);
            self.clicks.push(0);
        }
        has_room
    }

    /// The links that had clicks.
    pub fn clicked(&self) -> impl Iterator<Item = (LinkId, u64)> {
        let all = self.ids.iter().zip(&self.clicks).map(|(id, clicks)| (LinkId(*id), *clicks));
        all.filter(|(_, clicks)| *clicks > 0)
    }
}

impl Survey {
    pub fn new(period: Period, referrers: Option<Tally>) -> Self {
        Self {
            period,
            days: BTreeMap::new(),
            bot_clicks: 0,
            bot_days: BTreeSet::new(),
            compared_clicks: 0,
            gaps: BTreeMap::new(),
            has_gaps: false,
            parts: [1024, 8, 32].map(|count| vec![0; count]),
            referred: 0,
            referrers,
            stops_at_overflow: false,
        }
    }

    pub fn clicks(&self) -> u64 {
        self.days.values().sum()
    }

    /// Each has up to `limit` rows and the rest, and so adds up to the clicks.
    pub fn take_breakdowns(&mut self, limit: usize) -> Breakdowns {
        let ([countries, devices, browsers], total) = (&self.parts, self.clicks());
        let rank = |clicks: &[u64], name_of: &dyn Fn(usize) -> Option<String>| {
            let mut tally = Tally::new(clicks.len());
            for (number, clicks) in clicks.iter().enumerate().skip(1).filter(|it| *it.1 > 0) {
                name_of(number).inspect(|name| tally.add(name.as_bytes(), *clicks));
            }
            tally.rank(clicks[0], total, limit)
        };
        let direct = devices.iter().sum::<u64>().saturating_sub(self.referred);
        Breakdowns {
            referrers: self
                .referrers
                .take()
                .map(|it| it.rank(direct, total, limit))
                .unwrap_or_default(),
            countries: rank(countries, &|number| {
                Some(Audience::country_numbered(number)?.to_string())
            }),
            devices: rank(devices, &|number| Some(Device::ALL.get(number - 1)?.name().into())),
            browsers: rank(browsers, &|number| Some((*Browser::NAMES.get(number - 1)?).into())),
        }
    }

    /// Gives the people among them.
    #[inline]
    fn add_audience(&mut self, day: Day, audience: Audience, clicks: u64) -> u64 {
        if day < self.period.from {
            self.compared_clicks += if audience == Audience::BOTS { 0 } else { clicks };
            return 0;
        }
        if audience == Audience::BOTS {
            self.bot_clicks += clicks;
            if self.bot_days.last() != Some(&day) {
                self.bot_days.insert(day);
            }
            return 0;
        }
        if audience.is_detailed() {
            for (counts, number) in self.parts.iter_mut().zip(audience.parts()) {
                counts[number] += clicks;
            }
        }
        clicks
    }

    fn add_name(&mut self, name: &[u8], clicks: u64) {
        if let Some(tally) = &mut self.referrers {
            tally.add(name, clicks);
        }
    }

    fn add_to_day(&mut self, day: Day, clicks: u64) {
        if clicks > 0 {
            *self.days.entry(day).or_default() += clicks;
        }
    }

    fn add_gap(&mut self, day: Day, clicks: Option<u64>) {
        if day >= self.period.from && (clicks.is_none() || !self.has_gaps) {
            let known = self.gaps.entry(day).or_insert(Some(0));
            *known = known.zip(clicks).map(|(before, more)| before + more);
        }
    }

    fn add_event(&mut self, event: &Event, batch: &mut Batch) {
        let (day, clicks) = (event.day, u64::from(event.clicks));
        if !(self.period.compared_from..=self.period.to).contains(&day) {
            return;
        }
        if event.link == LOST {
            return self.add_gap(day, Some(clicks).filter(|clicks| *clicks > 0));
        }
        let Ok(place) = batch.ids.binary_search(&event.link) else { return };
        let people = self.add_audience(day, event.audience, clicks);
        batch.clicks[place] += people;
        self.add_to_day(day, people);
        if people > 0 && event.audience.is_detailed() && !event.referrer.is_empty() {
            self.referred += clicks;
            if event.referrer != OTHER.as_bytes() {
                self.add_name(event.referrer, clicks);
            }
        }
    }

    fn add_day(
        &mut self,
        day: Day,
        file: &DayFile,
        batch: &mut Batch,
        pause: &mut dyn FnMut(),
    ) -> io::Result<()> {
        if file.trailer.is_incomplete {
            self.add_gap(day, None);
        } else if file.trailer.lost_clicks > 0 {
            self.add_gap(day, Some(file.trailer.lost_clicks));
        }
        let (mut people, mut listed) = (0, Vec::new());
        let read = self.add_facts(day, file, batch, (&mut people, &mut listed), pause);
        self.add_to_day(day, people);
        file.each_name(listed.len(), |place, name| {
            if listed[place] > 0 {
                self.add_name(name, listed[place].into());
            }
            if place % FACTS_PER_PAUSE == 0 {
                pause();
            }
        })?;
        read
    }

    /// Even if it fails, it leaves the day's `people`, and the clicks of the dictionary's names.
    fn add_facts(
        &mut self,
        day: Day,
        file: &DayFile,
        batch: &mut Batch,
        (people, listed): (&mut u64, &mut Vec<u32>),
        pause: &mut dyn FnMut(),
    ) -> io::Result<()> {
        let Some(first) = batch.ids.first() else { return Ok(()) };
        let (mut facts, mut place, mut count) = (file.facts_from(*first)?, 0, 0);
        let wants_referrers = self.referrers.is_some() && day >= self.period.from;
        while facts.advance()? {
            count += 1;
            if count % FACTS_PER_PAUSE == 0 {
                pause();
            }
            let fact = &facts.fact;
            while batch.ids[place] < fact.link {
                place += 1;
                if place == batch.ids.len() {
                    return Ok(());
                }
            }
            if batch.ids[place] != fact.link {
                continue;
            }
            if let Some(audience) = fact.label.audience() {
                let added = self.add_audience(day, audience, fact.clicks);
                batch.clicks[place] += added;
                *people += added;
            } else if wants_referrers {
                self.referred += fact.clicks;
                if let Some(name) = fact.label.place() {
                    if name >= listed.len() {
                        listed.reserve_exact(DICTIONARY_NAMES_MAX - listed.len());
                        listed.resize(name + 1, 0);
                    }
                    let clicks = fact.clicks.try_into().unwrap_or(u32::MAX);
                    listed[name] = listed[name].saturating_add(clicks);
                } else if fact.label == Label::SPELT_OUT {
                    self.add_name(&fact.name, fact.clicks);
                }
            }
        }
        Ok(())
    }
}

impl History {
    /// Adds a batch's clicks up to now. A damaged day becomes a gap. For plain threads only.
    ///
    /// Sealing may go on meanwhile: the logs are opened first, and each day says what it has of them.
    pub fn survey(
        &self,
        survey: &mut Survey,
        batch: &mut Batch,
        pause: &mut dyn FnMut(),
    ) -> io::Result<()> {
        let logs = self.open_logs(|event| survey.add_event(event, batch))?;
        let oldest = Mark { log: logs.first().map_or(u64::MAX, |log| log.number), offset: 0 };
        let mut sealed = BTreeMap::new();
        let Period { compared_from, to, .. } = survey.period;
        let Listing { days, mut gaps, .. } = Listing::of(&*self.files.disk)?;
        let counted = lock(&self.logs).marked_gaps.clone();
        gaps.retain(|day| *day <= to && !counted.contains(day));
        gaps.into_iter().for_each(|day| survey.add_gap(day, None));
        for day in days.into_iter().filter(|day| (compared_from..=to).contains(day)) {
            let added = DayFile::open(&self.files, day).and_then(|file| {
                let Some(file) = file else { return Ok(()) };
                if file.trailer.sealed_through > oldest {
                    sealed.insert(day, file.trailer.sealed_through);
                }
                survey.add_day(day, &file, batch, pause)
            });
            match added {
                Err(error) if is_damage(&error) => survey.add_gap(day, None),
                added => added?,
            }
            if survey.stops_at_overflow && survey.referrers.iter().any(Tally::needs_recount) {
                return Ok(());
            }
            pause();
        }
        for log in &logs {
            let mut frames = log.frames(&self.files, 0);
            while let Some(frame) = frames.next()? {
                let is_new =
                    |it: &Event| sealed.get(&it.day).is_none_or(|mark| frame.start >= *mark);
                frame.events().filter(is_new).for_each(|event| survey.add_event(&event, batch));
                pause();
            }
        }
        survey.has_gaps = true;
        Ok(())
    }

    /// What the disk has no room for goes to `visit`.
    fn open_logs(&self, mut visit: impl FnMut(&Event)) -> io::Result<Vec<Log>> {
        let mut logs = lock(&self.logs);
        if self.drain_into(&mut logs).is_err() {
            let copy = |place| self.queue().page(place).map(|page| page.bytes.clone());
            for page in (0..).map_while(copy) {
                Event::all_in(&page).for_each(|event| visit(&event));
            }
            let losses = self.queue().losses();
            losses.iter().for_each(visit);
        }
        let open = logs.open.as_ref().map(|open| open.end.log);
        let numbers = logs.closed.iter().map(|(number, _)| *number).chain(open);
        numbers.filter_map(|number| Log::open(&self.files, number).transpose()).collect()
    }
}
