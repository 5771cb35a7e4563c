//! Answers a question about clicks, from the history of the links that the caller may read.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::io;
use std::ops::ControlFlow;
use std::sync::Arc;

use super::unavailable;
use crate::clicks::Day;
use crate::link::{LinkId, Time};
use crate::lock::lock;
use crate::shortener::listing::Matcher;
use crate::shortener::{Caller, Filter, Problem, Shortener};
use crate::store::history::{Batch, Breakdowns, Period, Ranking, Survey, Tally};
use crate::store::table::Direction;

/// A link with more referrers than this needs the turn of a survey.
const ONE_LINK_NAMES_MAX: usize = 768;
const TAGS_MAX: usize = 1024;

/// Links and their clicks, the most first.
type Ranked = Vec<(LinkId, u64)>;

/// Whose clicks are asked for.
#[derive(Clone)]
pub enum Subject {
    /// One that the caller may read.
    Link(LinkId),
    /// Likewise, and only if the filter selects it.
    LinkIf(LinkId, Filter),
    Links(Filter),
}

/// The lists to make, beyond the days and the audience.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    Referrers,
    ReferrersAndLinks,
    ReferrersLinksAndTags,
    Nothing,
}

#[derive(Clone)]
pub struct Inquiry {
    pub subject: Subject,
    pub period: Period,
    pub lists: Wanted,
    /// Rows of each list, beside `(other)`.
    pub limit: usize,
}

pub struct Report {
    pub clicks: u64,
    pub bot_clicks: u64,
    /// Of the days before, that the period is compared with.
    pub compared_clicks: u64,
    /// Those with clicks, oldest first.
    pub days: Vec<(Day, u64)>,
    pub links: Vec<LinkClicks>,
    pub breakdowns: Breakdowns,
    /// A link may have several or none, so these don't add up.
    pub tags: Ranking,
    /// Days that may lack clicks. How many the whole server lost is only for those who see it all.
    pub gaps: Vec<(Day, Option<u64>)>,
    /// History has no days from before this time, and no referrers from before the second.
    pub since: [Time; 2],
}

pub struct LinkClicks {
    pub code: String,
    /// None for `base_url`'s.
    pub host: Option<String>,
    pub clicks: u64,
}

impl Report {
    /// The clicks of the links that are not listed.
    pub fn other_links_clicks(&self) -> u64 {
        self.clicks - self.links.iter().map(|link| link.clicks).sum::<u64>()
    }
}

impl Shortener {
    /// For one link, with the turn for that. None if it needs [`Self::survey`]. Yields.
    pub fn survey_lightly(
        self: &Arc<Self>,
        caller: &Caller,
        inquiry: &Inquiry,
    ) -> Option<Result<Box<Report>, Problem>> {
        let Subject::Link(_) = inquiry.subject else { return None };
        let (caller, inquiry) = (caller.clone(), inquiry.clone());
        let report = self.offload_link_history(move |shortener| {
            shortener.add_up(&caller, &inquiry, ONE_LINK_NAMES_MAX, false).transpose()
        });
        Some(report?.map_err(unavailable))
    }

    /// It needs the turn of a survey, for as long as the report is held. Yields.
    pub fn survey(
        self: &Arc<Self>,
        caller: &Caller,
        inquiry: &Inquiry,
    ) -> Result<Box<Report>, Problem> {
        let (caller, inquiry) = (caller.clone(), inquiry.clone());
        let report = self.offload_survey(move |shortener| {
            shortener.add_up(&caller, &inquiry, shortener.history.sizes.survey_names, true)
        });
        Ok(report.map_err(unavailable)?.expect("it may count again"))
    }

    /// The clicks of a batch of links from `from` on, the most first, and where to go on from. It
    /// needs the turn of a survey, for as long as they are held. Yields.
    pub fn rank_links(
        self: &Arc<Self>,
        caller: &Caller,
        inquiry: &Inquiry,
        from: LinkId,
    ) -> Result<(Ranked, Option<LinkId>), Problem> {
        let (caller, inquiry) = (caller.clone(), inquiry.clone());
        self.offload_survey(move |shortener| {
            let mut survey = Survey::new(shortener.within_keep(inquiry.period), None);
            let (mut batch, next) = shortener.batch_from(&caller, &inquiry.subject, from);
            let surveyed =
                shortener.history.survey(&mut survey, &mut batch, &mut shortener.store.pacer());
            let mut ranked: Vec<_> = batch.clicked().collect();
            rank(&mut ranked);
            surveyed.map(|()| (ranked, next)).map_err(unavailable)
        })
    }

    /// None if it is gone.
    pub fn link_clicks(&self, (id, clicks): (LinkId, u64)) -> Option<LinkClicks> {
        let (code, domain) =
            self.store.table().get(id).map(|it| (it.slug().code.into(), it.domain()))?;
        let host = domain.and_then(|id| Some(self.domains().with_id(id)?.host.to_string()));
        Some(LinkClicks { code, host, clicks })
    }

    /// For a plain thread.
    pub(super) fn visited_days(
        &self,
        link: LinkId,
        from: Day,
        to: Day,
    ) -> io::Result<BTreeSet<Day>> {
        let mut survey = Survey::new(Period { compared_from: from, from, to }, None);
        let mut batch = Batch::new(1);
        batch.push(link);
        self.history.survey(&mut survey, &mut batch, &mut self.store.pacer())?;
        Ok(survey.days.into_keys().chain(survey.bot_days).collect())
    }

    /// None if there are more than `names_max` referrers, and it may not count again.
    fn add_up(
        &self,
        caller: &Caller,
        inquiry: &Inquiry,
        names_max: usize,
        may_recount: bool,
    ) -> io::Result<Option<Box<Report>>> {
        let Inquiry { subject, lists, limit, .. } = inquiry;
        let mut referrers = (*lists != Wanted::Nothing).then(|| Tally::new(names_max));
        let mut tags = (*lists == Wanted::ReferrersLinksAndTags).then(|| Tally::new(TAGS_MAX));
        let has_links = matches!(lists, Wanted::ReferrersAndLinks | Wanted::ReferrersLinksAndTags);
        let mut pause = self.store.pacer();
        loop {
            let mut survey = Survey::new(self.within_keep(inquiry.period), referrers.take());
            survey.stops_at_overflow = !may_recount;
            let (mut links, mut next) = (Vec::new(), Some(LinkId(0)));
            while let Some(from) = next {
                let mut batch;
                (batch, next) = self.batch_from(caller, subject, from);
                self.history.survey(&mut survey, &mut batch, &mut pause)?;
                for link in batch.clicked().filter(|_| has_links) {
                    links.push(link);
                    if links.len() > 2 * limit {
                        rank(&mut links);
                        links.truncate(*limit);
                    }
                    if let Some(tags) = &mut tags {
                        self.add_to_tags(link, tags);
                    }
                    pause();
                }
            }
            let tallies = || survey.referrers.iter().chain(&tags);
            if !tallies().any(Tally::needs_recount) {
                rank(&mut links);
                let links = links.into_iter().take(*limit).filter_map(|it| self.link_clicks(it));
                return Ok(Some(self.finish_report(caller, survey, links.collect(), tags, *limit)));
            }
            if !may_recount {
                return Ok(None);
            }
            referrers = survey.referrers.take();
            referrers.iter_mut().chain(&mut tags).for_each(Tally::start_recount);
        }
    }

    fn finish_report(
        &self,
        caller: &Caller,
        mut survey: Survey,
        links: Vec<LinkClicks>,
        tags: Option<Tally>,
        limit: usize,
    ) -> Box<Report> {
        let kept = self.terms().first_day.start();
        let since = lock(&self.upkeep.state).since;
        let sees_all = caller.reads_everything();
        Box::new(Report {
            clicks: survey.clicks(),
            bot_clicks: survey.bot_clicks,
            compared_clicks: survey.compared_clicks,
            links,
            breakdowns: survey.take_breakdowns(limit),
            tags: tags.map(|tags| tags.rank(0, 0, limit)).unwrap_or_default(),
            days: survey.days.into_iter().collect(),
            gaps: survey
                .gaps
                .into_iter()
                .map(|(day, lost)| (day, lost.filter(|_| sees_all)))
                .collect(),
            since: since.map(|since| since.max(kept)),
        })
    }

    /// The next links of the subject, and where to go on from.
    fn batch_from(
        &self,
        caller: &Caller,
        subject: &Subject,
        from: LinkId,
    ) -> (Batch, Option<LinkId>) {
        let (filter, span) = match subject {
            Subject::Link(id) => {
                let mut batch = Batch::new(1);
                batch.push(*id);
                return (batch, None);
            }
            Subject::LinkIf(id, filter) => (filter, *id..=*id),
            Subject::Links(filter) => (filter, from..=LinkId(u32::MAX)),
        };
        let (mut batch, mut next) = (Batch::new(self.history.sizes.survey_links), None);
        let mut matcher = Matcher::new(self, caller, filter);
        self.store.scan(*span.start(), Direction::Newer, |entry| {
            if !span.contains(&entry.id()) {
                return ControlFlow::Break(());
            }
            if matcher.matches(&entry) && !batch.push(entry.id()) {
                next = Some(entry.id());
                return ControlFlow::Break(());
            }
            ControlFlow::Continue(())
        });
        (batch, next)
    }

    fn add_to_tags(&self, (id, clicks): (LinkId, u64), tally: &mut Tally) {
        let table = self.store.table();
        let mut tags: Vec<_> = table
            .get(id)
            .map(|entry| entry.labels())
            .iter()
            .flat_map(|labels| labels.tags().map(str::to_lowercase))
            .collect();
        drop(table);
        tags.sort_unstable();
        tags.dedup();
        tags.iter().for_each(|tag| tally.add(tag.as_bytes(), clicks));
    }

    /// Files that are older may still be there for a moment.
    fn within_keep(&self, period: Period) -> Period {
        Period { compared_from: period.compared_from.max(self.terms().first_day), ..period }
    }
}

fn rank(links: &mut [(LinkId, u64)]) {
    links.sort_unstable_by_key(|&(id, clicks)| (Reverse(clicks), id));
}
