//! Making a link.

use std::sync::Arc;

use super::challenge::Puzzle;
use super::draft::{first_extra_field, is_only_a_url};
use super::{Caller, Cause, Draft, LinkView, Problem, Shortener};
use crate::admission::{Ask, Ruling};
use crate::link::{Code, Link, LinkId, State, Time};
use crate::store::{Created, WriteError};

const ANONYMOUS_URL_BYTES_MAX: usize = 2 * 1024;
/// Anonymous shortening stops here, so that strangers can't take the room that keys need.
const ANONYMOUS_FILL_MAX: f64 = 0.9;
/// With a million links, one generated code in 1.7 million is taken.
pub(super) const CODE_ATTEMPTS_MAX: usize = 4;

pub enum Shortened {
    New(LinkView),
    /// The caller had already shortened this bare URL.
    Existing(LinkView),
}

/// Where one request to shorten stands with the limits.
pub struct Attempt {
    ruling: Ruling,
    /// A limit has admitted or refused its link, so it is not to be charged as a failure.
    is_decided: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Judge,
    Charge,
}

impl Attempt {
    /// `ruling` is the one that admitted the request.
    pub fn new(ruling: Ruling) -> Self {
        Self { ruling, is_decided: false }
    }
}

impl Shortener {
    /// Yields until the link is on disk. The caller has been admitted, and may shorten here.
    pub fn shorten(
        self: &Arc<Self>,
        caller: &Caller,
        mut draft: Draft,
        attempt: &mut Attempt,
    ) -> Result<Shortened, Problem> {
        let now = self.now();
        let solution = draft.solution.take();
        let (mut link, bytes) = self.new_link(caller, draft, now)?;
        let rule_urls =
            self.check_rules(&link.rules, link.urls().take(1), Self::check_destination)?;
        // The store checks this too, but a repeat must not count towards a campaign.
        if let Some(twin) = self.active_twin(&link) {
            return Ok(Shortened::Existing(self.view(twin, now)));
        }
        self.reclaim_room(now);
        let is_anonymous = matches!(caller, Caller::Anonymous(_));
        let fill_max = if is_anonymous { ANONYMOUS_FILL_MAX } else { 1.0 };
        let mut ask = self.ask_for(bytes);
        if is_anonymous && !self.is_writable() {
            return Err(Problem::storage_unavailable());
        } else if is_anonymous && ask.room_bytes < u64::from(ask.bytes) {
            return Err(no_room_for_strangers());
        }
        let solution = solution.as_deref().filter(|_| is_anonymous);
        // What the limits would refuse must not count towards a campaign either.
        self.pass_limits(caller, &mut ask, solution, Step::Judge, attempt)?;
        link.alert =
            self.inspect_each(caller, [&link.destination].into_iter().chain(&rule_urls), now)?;
        self.pass_limits(caller, &mut ask, solution, Step::Charge, attempt)?;
        let created = self.create(link, fill_max);
        let new = match &created {
            Ok(Created::New(link)) => Some(link),
            _ => None,
        };
        self.settle(caller, &ask, &attempt.ruling, new.map(|link| self.stored_bytes(link.id)));
        if is_anonymous && matches!(created, Err(WriteError::Full)) {
            return Err(no_room_for_strangers());
        }
        Ok(match created? {
            Created::New(link) => {
                self.counters.creations.add_one();
                self.reclaimer.note(&link);
                if link.source.is_some() {
                    self.forgetting.note(link.created_at);
                }
                Shortened::New(self.view(link, now))
            }
            Created::Existing(link) => Shortened::Existing(self.view(link, now)),
        })
    }

    /// Ends an attempt, however far it came, and tells where that leaves its caller.
    pub fn conclude(&self, caller: &Caller, attempt: Attempt) -> Ruling {
        match caller {
            Caller::Anonymous(address) if !attempt.is_decided => {
                self.admission.charge_failure(*address, self.clock.now())
            }
            _ => attempt.ruling,
        }
    }

    pub fn challenge(&self) -> Puzzle {
        self.challenges.issue(&self.random, self.now())
    }

    /// Also gives the size of its texts. Yields for a password.
    fn new_link(
        self: &Arc<Self>,
        caller: &Caller,
        mut draft: Draft,
        now: Time,
    ) -> Result<(Link, usize), Problem> {
        if draft.sets_password() && matches!(caller, Caller::Anonymous(_)) {
            return Err(needs_a_key("password"));
        }
        let owner = match draft.owner.take().flatten().filter(|name| !name.trim().is_empty()) {
            None => caller.key_id(),
            name => self.owner_in_draft(caller, name)?,
        };
        let is_known_by_url = draft.is_known_by_url;
        let mut changes = draft.check(&self.rules, &self.domains(), &|_| caller.is_admin(), now)?;
        let bytes = changes.text_bytes();
        let destination = changes.destination.take().ok_or_else(|| {
            Cause::InvalidRequest.because("`url` is missing; send the address to shorten")
        })?;
        let mut link = Link::new(self.new_code(), destination, now);
        link.domain = self.default_domain(caller);
        changes.check_span(&link)?;
        self.hash_password(&mut changes);
        changes.apply(&mut link);
        self.check_domain(caller, link.domain)?;
        self.check_heir(owner, link.domain)?;
        link.owner = owner;
        if let Caller::Anonymous(address) = caller {
            link.source = Some(self.source_mark(*address));
            self.restrict_anonymous(&mut link)?;
        } else {
            link.bare = is_known_by_url || is_only_a_url(&link);
            // Whoever chooses a code needs that very code to work.
            if link.custom_code && self.active_twin(&link).is_some_and(|it| it.code != link.code) {
                link.bare = false;
            }
        }
        self.check_destination(&link.destination)?;
        Ok((link, bytes))
    }

    fn pass_limits(
        &self,
        caller: &Caller,
        ask: &mut Ask,
        solution: Option<&str>,
        step: Step,
        attempt: &mut Attempt,
    ) -> Result<(), Problem> {
        let Some(client) = caller.client() else { return Ok(()) };
        let now = self.clock.now();
        let proof = solution.map(|text| self.challenges.verify(text, Time::since_epoch(now.unix)));
        ask.is_solved = matches!(proof, Some(Ok(_)));
        let ruling = match step {
            Step::Judge => self.admission.judge(client, ask, now),
            Step::Charge => self.admission.charge(client, ask, now),
        };
        if step == Step::Charge || !ruling.is_admitted() {
            *attempt = Attempt { ruling, is_decided: true };
        }
        match (Problem::unless_admitted(&ruling), proof) {
            (Ok(()), Some(Ok(proof))) if step == Step::Charge => self.challenges.spend(proof),
            (Ok(()), _) => {}
            (Err(problem), Some(Err(rejection))) if ruling.solution_helps => {
                return Err(problem.cause.because(format!("{rejection}, and {problem}")));
            }
            (Err(problem), _) => return Err(problem),
        }
        Ok(())
    }

    /// Yields.
    fn create(&self, mut link: Link, fill_max: f64) -> Result<Created, WriteError> {
        for _ in 0..CODE_ATTEMPTS_MAX {
            match self.store.create(link.clone(), fill_max) {
                Err(WriteError::CodeTaken) if !link.custom_code => link.code = self.new_code(),
                outcome => return outcome,
            }
        }
        Err(WriteError::CodeTaken)
    }

    pub(super) fn ask_for(&self, bytes: usize) -> Ask {
        let usage = self.store.table().usage();
        let store_bytes = usage.capacity_bytes as u64;
        Ask {
            bytes: bytes as u32,
            store_bytes,
            room_bytes: ((ANONYMOUS_FILL_MAX - usage.fraction) * store_bytes as f64) as u64,
            challenge: self.settings().abuse.challenge,
            is_solved: false,
        }
    }

    /// `stored_bytes` is None if the write did not happen.
    pub(super) fn settle(
        &self,
        caller: &Caller,
        ask: &Ask,
        ruling: &Ruling,
        stored_bytes: Option<u32>,
    ) {
        if let Some(client) = caller.client() {
            self.admission.settle(client, ask, ruling, stored_bytes, self.clock.now());
        }
    }

    pub(super) fn stored_bytes(&self, id: LinkId) -> u32 {
        self.store.table().get(id).map_or(0, |entry| entry.stored_bytes() as u32)
    }

    pub(super) fn new_code(&self) -> Code {
        Code::generate(self.random.number())
    }

    pub(super) fn active_twin(&self, link: &Link) -> Option<Link> {
        if !link.bare {
            return None;
        }
        let table = self.store.table();
        let twin = table.find_bare(link)?;
        (twin.state(link.created_at) == State::Active).then(|| twin.to_link())
    }

    fn restrict_anonymous(&self, link: &mut Link) -> Result<(), Problem> {
        if let Some(field) = first_extra_field(link) {
            return Err(needs_a_key(field));
        }
        if link.destination.as_str().len() > ANONYMOUS_URL_BYTES_MAX {
            return Err(Cause::InvalidUrl.because(format!(
                "the URL is longer than {ANONYMOUS_URL_BYTES_MAX} bytes, which needs an API key"
            )));
        }
        let settings = self.settings();
        if let Some(life) = settings.anonymous_expires_in {
            let latest = link.created_at.saturating_add(life);
            link.expires_at = Some(link.expires_at.map_or(latest, |asked| asked.min(latest)));
        }
        let unused_life = settings.anonymous_unused_expires_in;
        let unused_end = unused_life.map(|life| link.created_at.saturating_add(life));
        link.unused_expires_at =
            unused_end.filter(|end| link.expires_at.is_none_or(|last| *end < last));
        link.keyless = link.last_second().is_some();
        Ok(())
    }
}

fn needs_a_key(field: &str) -> Problem {
    Cause::Forbidden
        .because(format!("`{field}` needs an API key; without one, send only `url` and an expiry"))
}

fn no_room_for_strangers() -> Problem {
    Cause::StoreFull.because(
        "this site is too full for more links without a key; try again later, or tell its operator",
    )
}
