//! A day's counts, sorted by link, and their encoding.
//!
//! A link's record is the step from the last link's id, then its audiences, then its referrers.
//! Each of those is a number whose lowest bit says that a count other than 1 follows. An audience's
//! next bit marks the last. Referrers go on until they add up to the detailed audiences, and what
//! the named ones leave is direct.

use std::io;
use std::ops::Range;

use super::files::damaged;
use super::pages::{PageReader, PageWriter, Stream};
use crate::clicks::{Audience, HostName};

// A referrer's number on disk. The dictionary's names follow.
const THE_REST_IS_DIRECT: u64 = 0;
const UNNAMED: u64 = 1;
const SPELT_OUT: u64 = 2;
const FIRST_LISTED: u64 = 3;

/// With these, a referrer takes two bytes.
pub const DICTIONARY_NAMES_MAX: usize = (1 << 13) - FIRST_LISTED as usize;

/// More than a link can get in a day, and so few that adding them up can't overflow.
pub const CLICKS_MAX: u64 = 1 << 46;

/// What is counted: an audience, or a referrer. A record has them in this order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Label(pub u32);

impl Label {
    pub const FIRST_LISTED: Self = Self(Audience::LIMIT);
    /// A referrer that the dictionary lacks. The fact has its name.
    pub const SPELT_OUT: Self = Self(Audience::LIMIT + DICTIONARY_NAMES_MAX as u32);
    pub const UNNAMED: Self = Self(u32::MAX);

    pub fn listed(place: usize) -> Self {
        Self(Self::FIRST_LISTED.0 + place as u32)
    }

    pub fn audience(self) -> Option<Audience> {
        Audience::from_number(self.0)
    }

    pub fn is_name(self) -> bool {
        (Self::FIRST_LISTED..Self::UNNAMED).contains(&self)
    }

    /// Its place in the dictionary.
    pub fn place(self) -> Option<usize> {
        let is_listed = (Self::FIRST_LISTED..Self::SPELT_OUT).contains(&self);
        is_listed.then(|| (self.0 - Self::FIRST_LISTED.0) as usize)
    }
}

impl From<Audience> for Label {
    fn from(audience: Audience) -> Self {
        Self(audience.number())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Fact {
    pub link: u32,
    pub label: Label,
    /// Only with `Label::SPELT_OUT`.
    pub name: HostName,
    pub clicks: u64,
}

impl Fact {
    pub fn of(link: u32, label: Label, clicks: u64) -> Self {
        Self { link, label, name: HostName::new(), clicks }
    }

    /// The order of a file.
    #[inline]
    pub fn order(&self, other: &Self) -> std::cmp::Ordering {
        let order = (self.link, self.label).cmp(&(other.link, other.label));
        if order.is_eq() && self.label == Label::SPELT_OUT {
            return self.name.cmp(&other.name);
        }
        order
    }
}

/// Takes facts in order, each once, and none with no clicks.
pub struct FactWriter<'a> {
    pub pages: PageWriter<'a>,
    link: Option<u32>,
    /// Held back until it is known whether it is the last.
    audience: Option<(Audience, u64)>,
    /// Detailed clicks that have no referrer yet.
    direct: u64,
}

impl<'a> FactWriter<'a> {
    pub fn new(pages: PageWriter<'a>) -> Self {
        Self { pages, link: None, audience: None, direct: 0 }
    }

    /// The link whose record is open.
    pub fn link(&self) -> Option<u32> {
        self.link
    }

    pub fn push(&mut self, fact: &Fact) -> io::Result<()> {
        if self.link != Some(fact.link) {
            self.end_record();
            self.pages.number((fact.link - self.link.unwrap_or(0)).into());
            self.link = Some(fact.link);
        }
        let audience = fact.label.audience();
        self.write_audience(audience.is_none());
        if let Some(audience) = audience {
            self.audience = Some((audience, fact.clicks));
            self.direct += if audience.is_detailed() { fact.clicks } else { 0 };
        } else {
            self.direct = self.direct.checked_sub(fact.clicks).ok_or_else(damaged)?;
            let number = match fact.label.place() {
                Some(place) => FIRST_LISTED + place as u64,
                None if fact.label == Label::SPELT_OUT => SPELT_OUT,
                None => UNNAMED,
            };
            self.write_counted(number, fact.clicks);
            if number == SPELT_OUT {
                self.pages.bytes(&fact.name);
            }
        }
        self.pages.write_full_page()
    }

    /// It may be called again.
    pub fn end_record(&mut self) {
        self.write_audience(true);
        if std::mem::take(&mut self.direct) > 0 {
            self.write_counted(THE_REST_IS_DIRECT, 1);
        }
    }

    /// The next fact starts another sorted run.
    pub fn end_run(&mut self) {
        self.end_record();
        self.link = None;
    }

    fn write_audience(&mut self, is_last: bool) {
        if let Some((audience, clicks)) = self.audience.take() {
            self.write_counted(u64::from(audience.number()) << 1 | u64::from(is_last), clicks);
        }
    }

    fn write_counted(&mut self, number: u64, clicks: u64) {
        self.pages.number(number << 1 | u64::from(clicks != 1));
        if clicks != 1 {
            self.pages.number(clicks);
        }
    }
}

pub struct FactReader<'a> {
    pages: PageReader<'a>,
    end: u64,
    /// The last one read.
    pub fact: Fact,
    has_more_audiences: bool,
    /// Detailed clicks of this record that no referrer has claimed yet.
    unclaimed: u64,
}

impl<'a> FactReader<'a> {
    /// `span` starts with a record, which follows that of `link_before`.
    pub fn new(stream: Stream<'a>, span: Range<u64>, link_before: u32) -> Self {
        Self {
            pages: stream.read_from(span.start),
            end: span.end,
            fact: Fact { link: link_before, ..Fact::default() },
            has_more_audiences: false,
            unclaimed: 0,
        }
    }

    pub fn position(&self) -> u64 {
        self.pages.position()
    }

    /// False at the end.
    #[inline]
    pub fn advance(&mut self) -> io::Result<bool> {
        let before = (self.fact.link, self.fact.label);
        let has_more = self.read_fact()?;
        if has_more && (self.fact.link, self.fact.label) < before {
            return Err(damaged());
        }
        Ok(has_more)
    }

    #[inline]
    fn read_fact(&mut self) -> io::Result<bool> {
        if !self.has_more_audiences {
            if self.unclaimed > 0 && self.read_referrer()? {
                return Ok(true);
            }
            if self.pages.position() >= self.end {
                return Ok(false);
            }
            let link = u64::from(self.fact.link).saturating_add(self.pages.number()?);
            self.fact.link = link.try_into().map_err(|_| damaged())?;
        }
        let number = self.read_counted()?;
        let audience = u32::try_from(number >> 1).ok().and_then(Audience::from_number);
        let audience = audience.ok_or_else(damaged)?;
        (self.fact.label, self.has_more_audiences) = (audience.into(), number & 1 == 0);
        if audience.is_detailed() {
            self.unclaimed = self.unclaimed.saturating_add(self.fact.clicks);
        }
        Ok(true)
    }

    /// False if the rest is direct.
    #[inline]
    fn read_referrer(&mut self) -> io::Result<bool> {
        self.fact.label = match self.read_counted()? {
            THE_REST_IS_DIRECT => {
                self.unclaimed = 0;
                return Ok(false);
            }
            UNNAMED => Label::UNNAMED,
            SPELT_OUT => {
                let name = HostName::from_slice(self.pages.bytes(&mut HostName::new())?);
                self.fact.name = name.map_err(|_| damaged())?;
                Label::SPELT_OUT
            }
            number if number - FIRST_LISTED < DICTIONARY_NAMES_MAX as u64 => {
                Label::listed((number - FIRST_LISTED) as usize)
            }
            _ => return Err(damaged()),
        };
        self.unclaimed = self.unclaimed.checked_sub(self.fact.clicks).ok_or_else(damaged)?;
        Ok(true)
    }

    #[inline]
    fn read_counted(&mut self) -> io::Result<u64> {
        let number = self.pages.number()?;
        self.fact.clicks = if number & 1 == 0 { 1 } else { self.pages.number()? };
        if (1..=CLICKS_MAX).contains(&self.fact.clicks) { Ok(number >> 1) } else { Err(damaged()) }
    }
}
