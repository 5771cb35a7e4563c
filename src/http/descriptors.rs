//! Keeps the connections of all servers under the process's limit on open files.

use std::sync::Mutex;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::lock::lock;

/// Left for files, listeners and the scheduler, so that clients can't keep the journal from opening.
const RESERVED: u64 = 40;
/// A server gets this many however low the limit is.
const CONNECTIONS_MIN: u64 = 4;

static CLAIMED: Mutex<u64> = Mutex::new(0);

/// One server's share of the descriptors.
pub struct Descriptors(u64);

impl Descriptors {
    /// Claims up to `wanted`, raising the soft limit if that helps.
    pub fn claim(wanted: usize) -> Self {
        let wanted = wanted as u64;
        let mut claimed = lock(&CLAIMED);
        let needed = *claimed + RESERVED + wanted;
        let limit = raise_limit(needed);
        let granted = limit.saturating_sub(*claimed + RESERVED).max(CONNECTIONS_MIN).min(wanted);
        if granted < wanted {
            log::warn!(
                "the limit of {limit} open files allows {granted} connections, not {wanted}; \
                 raise it to {needed} with LimitNOFILE or `ulimit -n`"
            );
        }
        *claimed += granted;
        Self(granted)
    }

    /// Likewise for those that a server can do without.
    pub fn claim_spare(wanted: usize) -> Self {
        let mut claimed = lock(&CLAIMED);
        let limit = raise_limit(*claimed + RESERVED + wanted as u64);
        let granted = limit.saturating_sub(*claimed + RESERVED).min(wanted as u64);
        *claimed += granted;
        Self(granted)
    }

    pub fn count(&self) -> usize {
        self.0 as usize
    }
}

impl Drop for Descriptors {
    fn drop(&mut self) {
        *lock(&CLAIMED) -= self.0;
    }
}

/// Returns the limit then in force.
fn raise_limit(needed: u64) -> u64 {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let current = current.unwrap_or(u64::MAX);
    let raised = needed.min(maximum.unwrap_or(u64::MAX));
    let is_raised = raised > current
        && setrlimit(Resource::Nofile, Rlimit { current: Some(raised), maximum }).is_ok();
    if is_raised { raised } else { current }
}
