//! Visitors' reports of abuse: a bounded queue with one entry per link.
//!
//! A report is settled while its link is taken down. It is then not shown, and gives its place to
//! any other, but it is back if the link is restored.

mod case;
mod fairness;

use std::cmp::Reverse;
use std::sync::Arc;

use self::case::{Case, Evidence, Origin, is_kept_as};
use self::fairness::Place;
use super::problem::when_full;
use super::{Caller, Cause, OwnDomain, Problem, Shortener};
use crate::link::{LinkId, State, Time, page_of};
use crate::store::note_kind::REPORT;
use crate::store::{NOTES_PER_KIND_MAX, NoteChange, WriteError};

const REASON_CHARS_MAX: usize = 500;

pub struct Report {
    pub link: LinkId,
    pub code: String,
    /// None for `base_url`'s, and for a deleted link.
    pub domain: Option<Arc<OwnDomain>>,
    /// What the use cases know its link by.
    pub name: String,
    /// Where the link led when it was first reported.
    pub url: String,
    /// None if it was deleted.
    pub state: Option<State>,
    /// Where it leads now, if that is elsewhere.
    pub current_url: Option<String>,
    /// Whether its network is known.
    pub has_source: bool,
    pub count: u32,
    /// The first that was given.
    pub reason: String,
    /// That one and the latest few, oldest first.
    pub reasons: Vec<String>,
    /// Other destinations that it had at those reports.
    pub other_urls: Vec<String>,
    /// Where its rules led at the reports, and then any other place that they lead to now.
    pub rule_urls: Vec<String>,
    pub first_at: Time,
    pub last_at: Time,
}

impl Shortener {
    /// Adds to the link's report. One that is blocked already needs none. Yields.
    pub fn report(&self, caller: &Caller, code: &str, reason: &str) -> Result<(), Problem> {
        let reason = reason.trim();
        if reason.chars().count() > REASON_CHARS_MAX {
            return Err(Cause::InvalidRequest
                .because(format!("`reason` has at most {REASON_CHARS_MAX} characters")));
        }
        let view = self.preview(code)?;
        if view.state == State::Blocked {
            return Ok(());
        }
        let (id, seen, now) = (view.link.id, Evidence::of(&view.link), self.now());
        drop(view);
        let origin = self.origin_of(caller);
        let reporter = self.case(id).map(|case| case.origin);
        let is_lighter = reporter
            .flatten()
            .is_some_and(|reporter| fairness::holds_fewer(&self.places(), origin, reporter));
        let reason = reason.to_owned();
        let add = move |before: Option<&[u8]>| {
            let mut case = before.and_then(Case::decode).unwrap_or_else(|| Case::new(origin, now));
            if is_lighter {
                // So that a heavy reporter can't lose a report that a light one has repeated.
                case.origin = Some(origin);
            }
            case.add(seen, reason, origin, now);
            Some(case.encode())
        };
        let is_full = || self.reported_links().len() >= NOTES_PER_KIND_MAX;
        let full =
            "the queue of reports is full until the site's operator reads it; try again later";
        // Each turn frees a place, which only another report can take first.
        for _ in 0..NOTES_PER_KIND_MAX {
            let is_first = self.case(id).is_none();
            if !is_first || !is_full() {
                match self.store.edit_note(REPORT, id.0, Box::new(add.clone())) {
                    Err(WriteError::TooMany) if is_full() => {}
                    Err(error) => return Err(when_full(full.into())(error)),
                    Ok(()) => {
                        if is_first {
                            self.counters.first_reports.add_one();
                        }
                        return Ok(());
                    }
                }
            }
            let settled = self.reported_links().into_iter().find(|id| self.is_settled(*id));
            let Some(loser) = settled.or_else(|| fairness::loser(self.places(), origin)) else {
                break;
            };
            self.drop_report(loser)?;
        }
        Err(Cause::StoreFull.because(full))
    }

    /// The open reports, the latest first. Each is read only when its turn comes.
    pub fn reports(&self) -> impl Iterator<Item = Report> {
        let mut ids = self.reported_links();
        ids.sort_by_cached_key(|id| Reverse(self.case(*id).map(|case| case.last_at)));
        ids.into_iter().filter_map(|id| self.open_report(id))
    }

    pub fn open_reports(&self) -> usize {
        self.reported_links().into_iter().filter(|id| !self.is_settled(*id)).count()
    }

    /// The open report of the link of this name, or else of a deleted one that had its code.
    pub fn report_of(&self, name: &str) -> Result<Report, Problem> {
        let id = self.find(&self.store.table(), name).map(|entry| entry.id());
        let report = id.and_then(|id| self.open_report(id));
        let (_, code) = self.domains().locate(name);
        let had_code = |report: &Report| report.state.is_none() && report.code == code;
        let report = report.or_else(|| self.reports().find(had_code));
        report.ok_or_else(Problem::no_open_report)
    }

    /// Whether it has an open report, and now leads to a page that no reporter is known to have seen.
    pub(super) fn is_edited_since_report(&self, id: LinkId) -> bool {
        let Some(seen) = self.case(id).and_then(|case| case.evidence) else { return false };
        let link = self.store.table().get(id).map(|entry| entry.to_link());
        let Some(link) = link.filter(|link| link.taken_down.is_none()) else { return false };
        let later = seen.later.iter().filter_map(|remark| remark.url.as_ref());
        let seen = later.chain(&seen.rule_urls).chain([&seen.url]);
        link.urls().any(|url| {
            !seen.clone().any(|seen| is_kept_as(url, seen) || page_of(url) == page_of(seen))
        })
    }

    /// Drops a link's report, and leaves the link alone. Yields.
    pub fn dismiss_report(&self, link: LinkId) -> Result<Report, Problem> {
        let report = self.open_report(link).ok_or_else(Problem::no_open_report)?;
        self.drop_report(link)?;
        Ok(report)
    }

    /// Call it before links are edited or deleted, for reports that have no evidence yet. Yields.
    pub(super) fn keep_evidence(&self, ids: &[LinkId]) {
        for id in self.reported_links().into_iter().filter(|id| ids.contains(id)) {
            if self.case(id).is_some_and(|case| case.evidence.is_none()) {
                let evidence =
                    self.store.table().get(id).map(|entry| Evidence::of(&entry.to_link()));
                let add =
                    |note: Option<&[u8]>| Some(Case { evidence, ..Case::decode(note?)? }.encode());
                // A full disk must not stop a deletion, and the store logs why it can't write.
                let _ = self.store.edit_note(REPORT, id.0, Box::new(add));
            }
        }
    }

    /// The changes that drop these links' reports.
    pub(super) fn dropping_reports(&self, ids: &[LinkId]) -> Vec<NoteChange> {
        let reported = self.reported_links().into_iter().filter(|id| ids.contains(id));
        reported.map(|LinkId(id)| NoteChange { kind: REPORT, id, value: None }).collect()
    }

    pub(super) fn is_settled(&self, id: LinkId) -> bool {
        let is_down = self.store.table().get(id).map(|entry| entry.taken_down().is_some());
        // With neither a link nor evidence, there is nothing to show.
        is_down.unwrap_or_else(|| self.case(id).is_none_or(|case| case.evidence.is_none()))
    }

    fn open_report(&self, id: LinkId) -> Option<Report> {
        let Case { count, first_at, last_at, reason, evidence, .. } = self.case(id)?;
        let link = self.store.table().get(id).map(|entry| entry.to_link());
        if link.as_ref().is_some_and(|link| link.taken_down.is_some()) {
            return None;
        }
        let Evidence { code, url, later, rule_urls } =
            evidence.or_else(|| link.as_ref().map(Evidence::of))?;
        let (mut reasons, mut other_urls) = (vec![reason.clone()], Vec::new());
        for remark in later {
            reasons.extend(Some(remark.reason).filter(|reason| !reasons.contains(reason)));
            other_urls.extend(remark.url.filter(|url| !other_urls.contains(url)));
        }
        reasons.retain(|reason| !reason.is_empty());
        let mut report = Report {
            link: id,
            name: code.clone(),
            code,
            domain: None,
            url,
            state: None,
            current_url: None,
            has_source: false,
            count,
            reason,
            reasons,
            other_urls,
            rule_urls,
            first_at,
            last_at,
        };
        if let Some(link) = link {
            let now_at = link.destination.as_str();
            let domains = self.domains();
            report.code = link.code.to_string();
            report.name = domains.name_of(link.slug());
            report.domain = link.domain.and_then(|id| domains.with_id(id).cloned());
            report.state = Some(self.state_with_blocks(link.state(self.now()), link.urls()));
            case::add_new_urls(&mut report.rule_urls, link.rules.iter().urls());
            report.current_url = (!is_kept_as(now_at, &report.url)).then(|| now_at.into());
            report.has_source = link.source.is_some();
        }
        Some(report)
    }

    fn origin_of(&self, caller: &Caller) -> Origin {
        let mark = |bytes: &[u8]| self.report_marker.hash(bytes) as u32;
        match caller {
            Caller::Anonymous(address) => {
                let [network, wide] = address.networks().map(|network| mark(&network.to_bytes()));
                [wide, network, mark(address.as_bytes())]
            }
            _ => [mark(&caller.key_id().map_or(0, |id| u64::from(id.0.get())).to_le_bytes()); 3],
        }
    }

    fn places(&self) -> Vec<Place> {
        let registry = self.store.registry();
        let places = registry.notes(REPORT).filter_map(|(id, note)| {
            let Case { origin, first_at, .. } = Case::decode(note)?;
            Some(Place { origin: origin?, first_at, link: LinkId(id) })
        });
        places.collect()
    }

    fn reported_links(&self) -> Vec<LinkId> {
        self.store.registry().notes(REPORT).map(|(id, _)| LinkId(id)).collect()
    }

    fn case(&self, id: LinkId) -> Option<Case> {
        Case::decode(self.store.registry().note(REPORT, id.0)?)
    }

    fn drop_report(&self, id: LinkId) -> Result<(), WriteError> {
        self.store.edit_note(REPORT, id.0, Box::new(|_| None))
    }
}

impl Report {
    pub fn state_name(&self) -> &'static str {
        self.state.map_or("deleted", State::name)
    }
}

impl Problem {
    fn no_open_report() -> Self {
        Cause::NotFound.because("that link has no open report")
    }
}
