//! When places or sessions run out: who is closed for a newcomer.

use std::time::Duration;

use super::{Parking, Place};
use crate::http::census::{Client, Weight};
use crate::http::occupancy::{Awaited, STALE_AFTER};

/// How long a session may take to bring its first request, while a hello waits for its memory.
const GRACE: Duration = Duration::from_millis(500);
/// Until then, it is taken for a slow network's, and goes only after every idle connection.
const OVERDUE_AFTER: Duration = Duration::from_secs(10);
/// Likewise for one that has not even sent its hello, or on the HTTP port anything.
const SILENT_OVERDUE_AFTER: Duration = Duration::from_secs(3);
/// A network is heavy once it holds one place in this many. The census is taken again after as
/// many changes as that makes, so that its cost is spread over them.
const PLACES_PER_HEAVY_PLACE: usize = 32;
/// More than a browser opens.
const HEAVY_PLACES_MIN: usize = 7;

#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    Place,
    Session,
}

/// What a client loses with its connection. The greatest goes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    /// It is within its grace, or waits for us.
    Arriving,
    Late,
    Idle,
    Overdue,
}

impl Parking {
    /// Closes one connection: the heaviest network's, then one that is overdue, then the longest
    /// idle. A heavy network displaces only its like, and stale connections, which go before those
    /// that it is using.
    pub(super) fn make_room(&mut self, newcomer: Client, need: Need, now: Duration) -> bool {
        self.weigh();
        let newcomer = self.if_heavy(self.census.weight(newcomer));
        let mut victim = None;
        for (index, place) in self.places.iter().enumerate() {
            if place.socket.is_none() || (need == Need::Session && !place.has_session) {
                continue;
            }
            let waited = now.saturating_sub(place.wait.since);
            let (weight, standing) = (self.if_heavy(place.weight), standing(place, waited));
            let is_spared = if weight.is_far_below(newcomer) {
                waited < STALE_AFTER
            } else {
                // A hello can wait for a session, but a connection can't wait for a place.
                need == Need::Session
                    && standing == Standing::Arriving
                    && !newcomer.is_far_below(weight)
            };
            if !is_spared {
                let is_stale = standing >= Standing::Idle && waited >= STALE_AFTER;
                let is_flood = weight != Weight::default() && standing != Standing::Idle;
                let order = (is_flood, is_stale, weight.of_networks(), standing, waited, index);
                victim = victim.max(Some(order));
            }
        }
        victim.map(|(.., index)| self.release(index)).is_some()
    }

    pub(super) fn is_heavy(&mut self, client: Client) -> bool {
        self.weigh();
        self.if_heavy(self.census.weight(client)) != Weight::default()
    }

    fn weigh(&mut self) {
        if self.changes <= self.places.len() / PLACES_PER_HEAVY_PLACE {
            return;
        }
        self.changes = 0;
        self.census.take(self.places.iter().filter_map(|place| place.client));
        let mut last = None;
        for place in &mut self.places {
            let Some(client) = place.client else { continue };
            last.take_if(|(other, _)| *other != client);
            place.weight = last.get_or_insert_with(|| (client, self.census.weight(client))).1;
        }
    }

    /// Light networks all weigh nothing, so that among them only time counts.
    fn if_heavy(&self, weight: Weight) -> Weight {
        let heavy_places = (self.places.len() / PLACES_PER_HEAVY_PLACE).max(HEAVY_PLACES_MIN);
        if weight.of_networks().0 >= heavy_places { weight } else { Weight::default() }
    }
}

fn standing(place: &Place, waited: Duration) -> Standing {
    let overdue_after = if place.has_session { OVERDUE_AFTER } else { SILENT_OVERDUE_AFTER };
    match place.wait.awaited {
        Awaited::NextRequest => Standing::Idle,
        _ if waited < GRACE || place.is_queued => Standing::Arriving,
        _ if waited < overdue_after => Standing::Late,
        _ => Standing::Overdue,
    }
}
