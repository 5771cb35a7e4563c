//! Notices a flood of shortening, and which networks it comes from.

use std::cmp::Reverse;
use std::time::Duration;

use super::address::{Address, Network};

/// Fewer requests turned away than this may be one busy office.
const REQUESTS_MIN: u64 = 25;
/// After this long with nobody turned away, counting starts again.
const CALM: Duration = Duration::from_mins(10);
/// Of a network's count, after a calm: more than bystanders reach, and less than a new flood does.
const CARRIED_OVER_MAX: u64 = 300;
const SUSPECTS_MAX: usize = 8;
const NAMED_MAX: usize = 3;

/// News of a flood.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flood {
    /// Turned away since the last news.
    pub requests: u64,
    /// The busiest first. There may be many more.
    pub networks: Vec<Network>,
}

#[derive(Default)]
pub struct Watch {
    requests: u64,
    reported: u64,
    last_at: Duration,
    /// Networks, then wide ones.
    suspects: [heapless::Vec<Suspect, SUSPECTS_MAX>; 2],
}

/// A counter of the Space-Saving algorithm.
#[derive(Clone, Copy)]
struct Suspect {
    network: Network,
    /// With those of the networks that it replaced.
    weight: u64,
    requests: u64,
}

impl Watch {
    /// Notes a request that was turned away by more than its own address's limits.
    pub fn note(&mut self, address: Address, now: Duration) {
        if now > self.last_at + CALM {
            (self.requests, self.reported) = (0, 0);
            for suspect in self.suspects.iter_mut().flatten() {
                suspect.weight = suspect.weight.min(CARRIED_OVER_MAX);
                suspect.requests = suspect.requests.min(CARRIED_OVER_MAX);
            }
        }
        self.last_at = now;
        self.requests += 1;
        self.note_heavy_use(address, 1);
    }

    /// Whoever used up a share may have stopped by the time that others are turned away.
    pub fn note_heavy_use(&mut self, address: Address, links: u32) {
        let requests = u64::from(links);
        for (suspects, network) in self.suspects.iter_mut().zip(address.networks()) {
            let newcomer = Suspect { network, weight: requests, requests };
            if let Some(known) = suspects.iter_mut().find(|known| known.network == network) {
                known.weight += requests;
                known.requests += requests;
            } else if suspects.push(newcomer).is_err()
                && let Some(lightest) = suspects.iter_mut().min_by_key(|known| known.weight)
            {
                *lightest = Suspect { weight: lightest.weight + requests, ..newcomer };
            }
        }
    }

    /// For a new day, whose shares nobody has used yet.
    pub fn forget_suspects(&mut self) {
        (self.suspects, self.requests, self.reported) = Default::default();
    }

    pub fn take_news(&mut self) -> Option<Flood> {
        if self.requests < REQUESTS_MIN || self.requests == self.reported {
            return None;
        }
        let requests = self.requests - std::mem::replace(&mut self.reported, self.requests);
        let [networks, wide_networks] = &mut self.suspects;
        networks.sort_unstable_by_key(|suspect| Reverse(suspect.requests));
        wide_networks.sort_unstable_by_key(|suspect| Reverse(suspect.requests));
        // A wide network is named by its one busy network, if it has one.
        let narrowed = |wide: &Suspect| {
            let busiest = networks.iter().find(|suspect| suspect.network.wide() == wide.network);
            busiest.filter(|it| 2 * it.requests > wide.requests).unwrap_or(wide).network
        };
        // Beside a network that stands out, the others are likely bystanders.
        let least = wide_networks.first().map_or(0, |busiest| busiest.requests / 4);
        let named = wide_networks.iter().filter(|wide| wide.requests > least).take(NAMED_MAX);
        Some(Flood { requests, networks: named.map(narrowed).collect() })
    }
}
