//! Taking in links from a file, a batch at a time.

use std::sync::Arc;

use siphasher::sip::SipHasher13;

use super::draft;
use super::keys::check_name;
use super::people::check_person_name;
use super::rules::parse_rules;
use super::shorten::CODE_ATTEMPTS_MAX;
use super::{Caller, Cause, DayClicks, Problem, Shortener};
use crate::link::{Code, Destination, DomainId, KeyId, LINK_BYTES_MAX, Link, Rules, Time};
use crate::store::{Imported, KEYS_MAX, Role, WriteError};
use crate::transfer::{Row, WrittenRule};

pub const IMPORT_ROWS_MAX: usize = 500;
/// Of one call, so that they fit a request.
pub const IMPORT_DAYS_MAX: usize = 1000;
pub const DOMAINS_NAMED_MAX: usize = 20;
const MISTYPED_DOMAIN_CHARS_MAX: usize = 64;
/// Another product's many users must not leave the operator unable to make a key.
const SPARE_KEYS: usize = 100;

#[derive(Clone, Copy)]
struct Mode {
    dry_run: bool,
    salvage: bool,
}

#[derive(Default)]
pub struct ImportReport {
    pub imported: usize,
    /// Rows that were here already.
    pub unchanged: usize,
    /// By place in the batch.
    pub refused: Vec<(usize, Problem)>,
    /// What was salvaged without, by place in the batch.
    pub left_behind: Vec<(usize, String)>,
    /// Owners that had no key here. Each now has one, whose secret nobody knows until it is rotated.
    pub keys_created: Vec<String>,
    /// The first few domains of rows that went to `base_url`'s instead.
    pub domains_not_added: Vec<String>,
}

/// A valid row on its way to the store.
#[derive(Clone)]
struct Arrival {
    index: usize,
    needs_code: bool,
    /// For a link that needs a code and is not bare: only its code can tell it again.
    seed: Option<u64>,
    link: Link,
}

impl Shortener {
    /// Take it before parsing a batch: its rows can be six times the size of their JSON, and the
    /// worker takes one batch at a time anyway. Yields.
    pub fn import_turn(&self) -> impl Sized {
        self.worker.import_turn.lock()
    }

    /// Imports the valid rows and reports the others. It bypasses the detector. Yields.
    pub fn import(
        self: &Arc<Self>,
        rows: Vec<Row>,
        dry_run: bool,
    ) -> Result<ImportReport, Problem> {
        self.import_as(rows, Mode { dry_run, salvage: false })
    }

    /// Like [`Self::import`], but an owner or a rule that can't be held here doesn't cost its link.
    pub fn salvage(
        self: &Arc<Self>,
        rows: Vec<Row>,
        dry_run: bool,
    ) -> Result<ImportReport, Problem> {
        self.import_as(rows, Mode { dry_run, salvage: true })
    }

    /// Gives a link the history that it had elsewhere, and says how many days were new. Yields.
    pub fn import_days(
        self: &Arc<Self>,
        caller: &Caller,
        name: &str,
        days: Vec<DayClicks>,
    ) -> Result<usize, Problem> {
        let id = self.link_id(caller, name)?;
        self.offload_writing(move |shortener| shortener.adopt_days(id, &days))
    }

    fn import_as(self: &Arc<Self>, rows: Vec<Row>, mode: Mode) -> Result<ImportReport, Problem> {
        if !mode.dry_run {
            self.reclaim_room(self.now());
        }
        self.offload_writing(move |shortener| shortener.import_rows(rows, mode))
    }

    fn import_rows(&self, rows: Vec<Row>, mode: Mode) -> Result<ImportReport, Problem> {
        let mut report = ImportReport::default();
        let mut arrivals = Vec::with_capacity(rows.len());
        for (index, row) in rows.into_iter().enumerate() {
            match self.arrival(index, row, mode, &mut report) {
                Ok(arrival) => arrivals.push(arrival),
                Err(problem) if problem.cause == Cause::StorageUnavailable => return Err(problem),
                Err(problem) => report.refused.push((index, problem)),
            }
        }
        for attempts_left in (0..CODE_ATTEMPTS_MAX).rev() {
            if arrivals.is_empty() {
                break;
            }
            let results = match mode.dry_run {
                true => arrivals.iter().map(|arrival| self.foresee(&arrival.link)).collect(),
                false => self.store_arrivals(&mut arrivals)?,
            };
            let mut results = results.into_iter();
            arrivals.retain_mut(|arrival| {
                let result = results.next().expect("one result for each link");
                match result {
                    Imported::CodeTaken if arrival.needs_code && attempts_left > 0 => {
                        arrival.seed =
                            arrival.seed.map(|seed| self.secret_hash(&seed.to_le_bytes()));
                        arrival.link.code =
                            arrival.seed.map_or_else(|| self.new_code(), Code::generate);
                    }
                    // The owner's twin may have another code, and this one must work too.
                    Imported::Unchanged if arrival.link.bare && !arrival.needs_code => {
                        arrival.link.bare = false;
                    }
                    _ => {
                        report.add(arrival, result);
                        return false;
                    }
                }
                true
            });
        }
        report.refused.sort_by_key(|refusal| refusal.0);
        Ok(report)
    }

    fn arrival(
        &self,
        index: usize,
        mut row: Row,
        mode: Mode,
        report: &mut ImportReport,
    ) -> Result<Arrival, Problem> {
        let mut left_behind = Vec::new();
        if mode.salvage {
            row.rules.retain(|rule| {
                let Err(problem) = self.imported_rules(std::slice::from_ref(rule)) else {
                    return true;
                };
                let cause = problem.message.trim_start_matches("rule 1: ");
                left_behind.push(format!("a rule was left behind: {cause}"));
                false
            });
        }
        let mut link = self.link_from(&row, self.now())?;
        link.domain = self.domain_for(&row, report);
        // The writer would refuse the whole batch.
        if link.variable_bytes() > LINK_BYTES_MAX {
            return Err(WriteError::TooLarge.into());
        }
        match self.owner_of(&row, mode, report) {
            Ok(owner) => link.owner = owner,
            Err(problem) if mode.salvage && problem.cause != Cause::StorageUnavailable => {
                left_behind.push(format!("the owner was left behind: {problem}"));
            }
            Err(problem) => return Err(problem),
        }
        let needs_code = row.code.is_none();
        let seed = (needs_code && !link.bare).then(|| {
            let domain = link.domain.map_or(0, |domain| domain.0.get());
            let (url, owner) = (link.destination.as_str(), row.owner.as_deref().unwrap_or(""));
            self.secret_hash(format!("{domain}\n{url}\n{owner}\n{}", row.distinction()).as_bytes())
        });
        link.code = seed.map_or(link.code, Code::generate);
        report.left_behind.extend(left_behind.into_iter().map(|what| (index, what)));
        Ok(Arrival { index, needs_code, seed, link })
    }

    /// The same for as long as the store lasts, and as hard to guess as a random number.
    fn secret_hash(&self, bytes: &[u8]) -> u64 {
        SipHasher13::new_with_key(&self.store.id()).hash(bytes)
    }

    /// The writer copies one link at a time, so that the batch is never in memory twice.
    fn store_arrivals(&self, arrivals: &mut Vec<Arrival>) -> Result<Vec<Imported>, WriteError> {
        let shared = Arc::new(std::mem::take(arrivals));
        let lent = Arc::clone(&shared);
        let results = self.store.import_each((0..lent.len()).map(move |at| lent[at].link.clone()));
        *arrivals = Arc::unwrap_or_clone(shared);
        results
    }

    fn link_from(&self, row: &Row, now: Time) -> Result<Link, Problem> {
        let destination = Destination::parse(&row.url, &self.rules)?;
        self.check_allowed(&destination)?;
        let rules = self.imported_rules(&row.rules)?;
        let link = draft::imported(row, destination, rules, || self.new_code(), now)?;
        self.reclaimer.note(&link);
        Ok(link)
    }

    fn imported_rules(&self, written: &[WrittenRule]) -> Result<Rules, Problem> {
        let rules = parse_rules(written, |url| Destination::parse(url, &self.rules))?;
        self.check_rules(&rules, std::iter::empty(), Self::check_allowed)?;
        Ok(rules)
    }

    fn domain_for(&self, row: &Row, report: &mut ImportReport) -> Option<DomainId> {
        let (host, domain) = match row.host() {
            Some(host) => (host.to_string(), self.domains().named(host.as_str())),
            None => {
                let text = row.domain.as_deref()?;
                let shown = text.trim().chars().take(MISTYPED_DOMAIN_CHARS_MAX).collect();
                (shown, self.domains().named(text))
            }
        };
        let named = &mut report.domains_not_added;
        if domain.is_err() && named.len() < DOMAINS_NAMED_MAX && !named.contains(&host) {
            named.push(host);
        }
        domain.ok()?
    }

    fn owner_of(
        &self,
        row: &Row,
        Mode { dry_run, salvage }: Mode,
        report: &mut ImportReport,
    ) -> Result<Option<KeyId>, Problem> {
        let Some(name) = row.owner.as_deref() else { return Ok(None) };
        // Another product knows its users by the addresses that a proxy would sign them in with.
        let is_person = salvage && self.settings().sign_in.user_header.is_some();
        if row.owner_signs_in.unwrap_or(is_person) {
            return self.person_named(name, dry_run);
        }
        if let Some(newest) = self.keys_named(name).pop() {
            return Ok(Some(newest));
        }
        check_name(name)?;
        if salvage && self.store.registry().keys().count() + SPARE_KEYS >= KEYS_MAX {
            return Err(Cause::InvalidRequest
                .because(format!("the last {SPARE_KEYS} of the {KEYS_MAX} keys are kept free")));
        }
        let key =
            (!dry_run).then(|| self.create_key(name, Role::Member, None, None)).transpose()?;
        if !report.keys_created.iter().any(|created| created == name) {
            report.keys_created.push(name.into());
        }
        Ok(key.map(|issued| issued.key.id))
    }

    fn person_named(&self, name: &str, dry_run: bool) -> Result<Option<KeyId>, Problem> {
        if let Some(person) = self.person(name) {
            return Ok(Some(person.id));
        }
        if self.settings().sign_in.user_header.is_none() {
            return Err(Cause::InvalidRequest.because(
                "its owner signs in through a proxy; set `[sign_in] user_header` first, or remove \
                 `owner_signs_in` to give the link to a key of that name",
            ));
        }
        check_person_name(name)?;
        (!dry_run).then(|| self.enrol(name)).transpose()
    }

    /// What importing `link` would come to, going by the links that are here now.
    fn foresee(&self, link: &Link) -> Imported {
        let table = self.store.table();
        match table.find(link.slug()) {
            Some(here) if here.to_link().destination == link.destination => Imported::Unchanged,
            Some(_) => Imported::CodeTaken,
            None if link.bare && table.find_bare(link).is_some() => Imported::Unchanged,
            None => Imported::New,
        }
    }
}

impl ImportReport {
    fn add(&mut self, arrival: &Arrival, result: Imported) {
        let problem = match result {
            Imported::New => return self.imported += 1,
            Imported::Unchanged => return self.unchanged += 1,
            Imported::Full => WriteError::Full.into(),
            Imported::CodeTaken => Problem::code_left_alone(arrival.link.code.as_str()),
        };
        self.refused.push((arrival.index, problem));
    }
}

impl Problem {
    pub fn code_left_alone(code: &str) -> Self {
        Cause::CodeTaken
            .because(format!("the code {code} already leads somewhere else, and was left alone"))
    }
}
