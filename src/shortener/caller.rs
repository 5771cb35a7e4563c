//! Who is asking, and whether the limits let them.

use super::{Cause, Problem, Shortener};
use crate::admission::{Action, Address, Client};
use crate::limit::{Decision, Now};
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

    pub(super) fn manages(&self, owner: Option<KeyId>) -> bool {
        self.is_admin() || (owner.is_some() && owner == self.key_id())
    }
}

impl Shortener {
    /// Charges one request to the caller's limits. None for the operator, who has none.
    pub fn admit(&self, action: Action, caller: &Caller, now: Now) -> Option<Decision> {
        let client = match caller {
            Caller::Anonymous(address) => Client::Address(*address),
            Caller::Key(key) => Client::Key { id: key.id, tier: &key.tier },
            Caller::Operator => return None,
        };
        Some(self.counted(self.admission.admit(action, client, now)))
    }

    /// Charges a wrong key. A right one never comes here, so it can't be locked out.
    pub fn admit_wrong_key(&self, address: Address, now: Now) -> Decision {
        self.counted(self.admission.failed_auth(address, now))
    }

    fn counted(&self, decision: Decision) -> Decision {
        if !decision.is_admitted() {
            self.counters.refusals.add_one();
        }
        decision
    }
}

impl Problem {
    /// The refusal that a limiter's decision stands for, if it is one.
    pub fn unless_admitted(decision: &Decision) -> Result<(), Self> {
        let Some(retry_after_seconds) = decision.retry_after_seconds() else { return Ok(()) };
        let limit = decision.tightest().map_or(String::new(), |standing| {
            let whose = if standing.shared { " for all clients without a key" } else { "" };
            format!(" (the limit{whose} is {} a {})", standing.limit, standing.period.name())
        });
        let wait = humantime::format_duration(std::time::Duration::from_secs(retry_after_seconds));
        Err(Cause::RateLimited { retry_after_seconds }
            .because(format!("too many requests{limit}; try again in {wait}")))
    }
}
