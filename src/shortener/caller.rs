//! Who is asking, what their role allows, and whether the limits let them.

use std::time::Duration;

use bytesize::ByteSize;

use super::{Cause, Problem, Shortener};
use crate::admission::{Action, Address, Client, Lack, Ruling, Sharers};
use crate::limit::Now;
use crate::link::{DomainId, KeyId, State};
use crate::store::{Key, Role};

#[derive(Clone)]
pub enum Caller {
    Anonymous(Address),
    Key(Key),
    /// Whoever can open the control socket: an admin, with no limit and no key.
    Operator,
}

impl Caller {
    pub fn role(&self) -> Option<Role> {
        match self {
            Self::Anonymous(_) => None,
            Self::Key(key) => Some(key.role),
            Self::Operator => Some(Role::Admin),
        }
    }

    pub fn is_admin(&self) -> bool {
        self.role() == Some(Role::Admin)
    }

    pub fn may_write(&self) -> bool {
        self.role().is_some_and(Role::may_write)
    }

    pub fn key_id(&self) -> Option<KeyId> {
        match self {
            Self::Key(key) => Some(key.id),
            _ => None,
        }
    }

    /// None for the operator.
    pub(super) fn client(&self) -> Option<Client<'_>> {
        match self {
            Self::Anonymous(address) => Some(Client::Address(*address)),
            Self::Key(key) => Some(Client::Key { id: key.id, tier: &key.tier }),
            Self::Operator => None,
        }
    }

    /// Whether it may read a link of this owner on this domain.
    pub(super) fn manages(&self, owner: Option<KeyId>, domain: Option<DomainId>) -> bool {
        let is_own = owner.is_some() && owner == self.key_id();
        (is_own || self.role().is_some_and(Role::reads_every_link)) && self.works_on(domain)
    }

    pub(super) fn reads_everything(&self) -> bool {
        self.role().is_some_and(Role::reads_every_link)
            && !matches!(self, Self::Key(key) if key.domains.listed().is_some())
    }

    pub fn works_on(&self, domain: Option<DomainId>) -> bool {
        !matches!(self, Self::Key(key) if !key.domains.include(domain))
    }

    /// For a link that it may read.
    pub fn check_change(&self, state: State) -> Result<(), Problem> {
        if !self.may_write() {
            return Err(Problem::read_only());
        }
        if state == State::Blocked && !self.is_admin() {
            return Err(Cause::Forbidden
                .because("this link is blocked, and only an admin can change or delete it"));
        }
        Ok(())
    }
}

impl Shortener {
    /// Of a new link that names none: the only domain that a key has left, or else `base_url`'s.
    pub fn default_domain(&self, caller: &Caller) -> Option<DomainId> {
        let Caller::Key(key) = caller else { return None };
        let (listed, domains) = (key.domains.listed()?, self.domains());
        let mut left = listed.iter().filter(|id| domains.host_of(**id).is_some());
        match (left.next(), left.next()) {
            (Some(only), None) => *only,
            _ => None,
        }
    }

    /// For the domain that a link is to be on.
    pub(super) fn check_domain(
        &self,
        caller: &Caller,
        domain: Option<DomainId>,
    ) -> Result<(), Problem> {
        let Caller::Key(key) = caller else { return Ok(()) };
        let exists = || self.domains().host_of(domain).is_some();
        if key.domains.listed().is_none() || (key.domains.include(domain) && exists()) {
            return Ok(());
        }
        Err(Cause::Forbidden.because(self.advise_held(key, "choose the domain")))
    }

    /// It depends only on the caller, so it tells nothing of anyone's links.
    pub(super) fn not_found_by(&self, caller: &Caller, name: &str) -> Problem {
        match caller {
            Caller::Key(key) if !key.domains.include(None) && !name.contains("://") => {
                let advice = "name a link by its short URL, or add ?domain=";
                Cause::NotFound.because(self.advise_held(key, advice))
            }
            _ => Problem::no_such_link(),
        }
    }

    fn advise_held(&self, key: &Key, advice: &str) -> String {
        match self.hosts_of(key).unwrap_or_default().join(", ") {
            hosts if hosts.is_empty() => "this key's domains have been removed".into(),
            hosts => format!("this key has links only on {hosts}; {advice}"),
        }
    }

    /// Charges one request to the caller's limits. The operator has none.
    pub fn admit(&self, action: Action, caller: &Caller, now: Now) -> Ruling {
        caller
            .client()
            .map_or_else(Ruling::default, |client| self.admission.admit(action, client, now))
    }

    /// Charges a wrong key. A right one never comes here, so it can't be locked out.
    pub fn admit_wrong_key(&self, address: Address, now: Now) -> Ruling {
        self.admission.failed_auth(address, now)
    }

    /// Call it once for every request, when its answer is known.
    pub fn count_request(&self, caller: &Caller, is_refused: bool, now: Now) {
        if let Some(client) = caller.client() {
            self.admission.count(client.who(), is_refused, now);
        }
        if is_refused {
            self.counters.refusals.add_one();
        }
    }
}

impl Problem {
    pub fn read_only() -> Self {
        Cause::Forbidden.because(
            "a viewer can read links, but not make or change them; ask an admin for another role",
        )
    }

    /// The refusal that a ruling stands for, if it is one.
    pub fn unless_admitted(ruling: &Ruling) -> Result<(), Self> {
        let Some(retry_after_seconds) = ruling.retry_after_seconds() else { return Ok(()) };
        let cause = match ruling.solution_helps {
            true => Cause::Challenged { retry_after_seconds },
            false => Cause::RateLimited { retry_after_seconds },
        };
        let wait = humantime::format_duration(Duration::from_secs(retry_after_seconds));
        let reason = match ruling.shortage.map(|shortage| shortage.lack) {
            Some(Lack::Solution) => {
                return Err(cause.because(
                    "shortening without a key needs a solved challenge here; in a browser, that \
                     needs JavaScript",
                ));
            }
            Some(Lack::Room) => "today's share of the room for links is used up".into(),
            Some(Lack::Bytes { limit, sharers }) => {
                let whose = sharers.map_or("", whose);
                format!(
                    "today's links are too long in all (the limit{whose} is {} a day)",
                    ByteSize(limit)
                )
            }
            None => too_many_requests(ruling),
        };
        Err(cause.because(format!("{reason}; try again in {wait}")))
    }
}

fn too_many_requests(ruling: &Ruling) -> String {
    let Some(standing) = ruling.decision.tightest() else { return "too many requests".into() };
    let whose = if standing.shared { whose(ruling.sharers) } else { "" };
    let is_part = standing.shared && ruling.sharers == Sharers::Everyone;
    format!(
        "too many requests (the limit{whose} is {} a {}{})",
        standing.limit,
        standing.period.name(),
        if is_part {
            ", and the last of it goes to those who have made the fewest links"
        } else {
            ""
        },
    )
}

fn whose(sharers: Sharers) -> &'static str {
    match sharers {
        Sharers::Network => " for your network",
        Sharers::WideNetwork => " for your provider's network",
        Sharers::Everyone => " for all clients without a key",
    }
}
