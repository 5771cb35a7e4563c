//! Who is asking, and whether the limits let them.

use std::time::Duration;

use bytesize::ByteSize;

use super::{Cause, Problem, Shortener};
use crate::admission::{Action, Address, Client, Lack, Ruling, Sharers};
use crate::limit::Now;
use crate::link::KeyId;
use crate::store::Key;

#[derive(Clone)]
pub enum Caller {
    Anonymous(Address),
    Key(Key),
    /// Whoever can open the control socket: an admin, with no limit and no key.
    Operator,
}

impl Caller {
    pub fn is_admin(&self) -> bool {
        matches!(self, Self::Operator | Self::Key(Key { admin: true, .. }))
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

    pub(super) fn manages(&self, owner: Option<KeyId>) -> bool {
        self.is_admin() || (owner.is_some() && owner == self.key_id())
    }
}

impl Shortener {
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
