//! The forms that were sent a moment ago, and what came of them, so that a second click does
//! nothing but show the first one's result.

use std::hash::Hash;
use std::iter::repeat_n;
use std::sync::Mutex;
use std::time::Duration;

use may::sync::mpsc::{Receiver, Sender, channel};
use siphasher::sip128::{Hasher128, SipHasher24};

use crate::http::{Census, Client};
use crate::lock::lock;

const OUTCOME_LIFE: Duration = Duration::from_mins(1);
/// An outcome takes a place for each of these bytes, its entry's included.
const PLACE_BYTES: usize = 512;
const PLACES_MAX: usize = 128;
/// Each holds a connection's slot.
const WAITERS_MAX: usize = 8;

pub struct Repeats {
    hasher: SipHasher24,
    state: Mutex<State>,
}

/// Equal only for requests that are the same in all that matters, a page's random token included.
#[derive(Clone, Copy, PartialEq)]
pub struct FormId(u128);

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    SeeOther {
        location: String,
    },
    /// A key's new secret. `is_own` if it has ended the sender's session.
    Secret {
        secret: String,
        is_own: bool,
    },
}

pub enum Arrival<'r> {
    First(#[expect(dead_code, reason = "it is held until the form has acted")] Acting<'r>),
    Repeat(Outcome),
    /// The first is under way. This gets a message when it has ended, or none if it is refused.
    Early(Receiver<()>),
}

/// Repeats wait while it lasts.
pub struct Acting<'r>(&'r Repeats, FormId);

/// Oldest first.
#[derive(Default)]
struct State {
    /// At most one for each connection.
    acting: Vec<FormId>,
    waiters: Vec<(Client, (FormId, Sender<()>))>,
    settled: Vec<(Client, Settled)>,
}

struct Settled {
    form: FormId,
    at: Duration,
    outcome: Outcome,
}

impl FormId {
    /// The same form, with its session's id as the upper half.
    pub fn in_session(self, session: Self) -> Self {
        Self(session.0 << 64 | self.0 >> 64)
    }

    pub fn last_bits(self) -> u16 {
        self.0 as u16
    }

    fn shares_session_with(self, other: Self) -> bool {
        self.0 >> 64 == other.0 >> 64
    }
}

impl Arrival<'_> {
    /// Whether its first click rotated the sender's own key, so that the old one no longer signs in.
    pub fn repeats_own_rotation(&self) -> bool {
        matches!(self, Self::Repeat(Outcome::Secret { is_own: true, .. }))
    }
}

impl Repeats {
    pub fn new(key: [u8; 16]) -> Self {
        Self { hasher: SipHasher24::new_with_key(&key), state: Mutex::default() }
    }

    pub fn id_of(&self, request: impl Hash) -> FormId {
        let mut hasher = self.hasher;
        request.hash(&mut hasher);
        FormId(hasher.finish128().as_u128())
    }

    pub fn arrive(&self, form: FormId, client: Client, now: Duration) -> Arrival<'_> {
        let mut state = lock(&self.state);
        state.settled.retain(|(_, settled)| now < settled.at + OUTCOME_LIFE);
        if let Some((_, settled)) = state.settled.iter().find(|(_, it)| it.form == form) {
            return Arrival::Repeat(settled.outcome.clone());
        }
        if !state.acting.contains(&form) {
            state.acting.push(form);
            return Arrival::First(Acting(self, form));
        }
        let (sender, receiver) = channel();
        state.waiters.push((client, (form, sender)));
        // A browser listens only to its last click.
        trim(&mut state.waiters, WAITERS_MAX, |_| 1);
        Arrival::Early(receiver)
    }

    /// A form that is never settled, as when it is refused, acts again when it is sent again.
    pub fn settle(&self, form: FormId, client: Client, now: Duration, outcome: Outcome) {
        let mut state = lock(&self.state);
        // This may have undone an earlier form, which is then a new wish if it is sent again.
        state.settled.retain(|(_, earlier)| !earlier.form.shares_session_with(form));
        state.settled.push((client, Settled { form, at: now, outcome }));
        trim(&mut state.settled, PLACES_MAX, Settled::places);
        state.wake(form);
    }
}

impl Drop for Acting<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.0.state);
        state.acting.retain(|form| *form != self.1);
        state.wake(self.1);
    }
}

impl State {
    fn wake(&mut self, form: FormId) {
        for (_, (_, waiter)) in self.waiters.extract_if(.., |(_, waiter)| waiter.0 == form) {
            // Its connection may have ended.
            let _ = waiter.send(());
        }
    }
}

impl Settled {
    fn places(&self) -> usize {
        let (Outcome::SeeOther { location: text } | Outcome::Secret { secret: text, .. }) =
            &self.outcome;
        (size_of::<(Client, Self)>() + text.capacity()).div_ceil(PLACE_BYTES)
    }
}

/// Drops the oldest items of whoever holds the most places, until the rest fit.
fn trim<T>(items: &mut Vec<(Client, T)>, places_max: usize, places: fn(&T) -> usize) {
    while items.iter().map(|(_, item)| places(item)).sum::<usize>() > places_max {
        let mut census = Census::with_capacity(places_max);
        census.take(items.iter().flat_map(|(client, item)| repeat_n(*client, places(item))));
        let heaviest = (0..items.len()).rev().max_by_key(|index| census.weight(items[*index].0));
        items.remove(heaviest.expect("some places are held"));
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::TryRecvError;

    use super::*;

    const NOW: Duration = Duration::ZERO;

    fn client(address: &str) -> Client {
        Client::at(address.parse().unwrap())
    }

    fn wait(repeats: &Repeats, form: FormId, address: &str) -> Receiver<()> {
        match repeats.arrive(form, client(address), NOW) {
            Arrival::Early(receiver) => receiver,
            _ => panic!("it does not wait"),
        }
    }

    #[test]
    fn a_repeat_waits_for_the_first_and_acts_itself_if_that_came_to_nothing() {
        let repeats = Repeats::new([1; 16]);
        let (form, ada) = (repeats.id_of("form"), client("192.0.2.1"));
        let first = repeats.arrive(form, ada, NOW);
        let second = wait(&repeats, form, "192.0.2.1");
        assert_eq!(second.try_recv(), Err(TryRecvError::Empty));
        drop(first);
        assert_eq!(second.try_recv(), Ok(()));
        assert!(matches!(repeats.arrive(form, ada, NOW), Arrival::First(_)));
    }

    #[test]
    fn a_flood_of_waiters_loses_its_own_oldest() {
        let repeats = Repeats::new([1; 16]);
        let form = repeats.id_of("form");
        let _first = repeats.arrive(form, client("192.0.2.1"), NOW);
        let honest = wait(&repeats, form, "192.0.2.1");
        let flood: Vec<_> = (0..20).map(|n| wait(&repeats, form, &format!("10.0.{n}.1"))).collect();
        let waits = |waiter: &Receiver<()>| waiter.try_recv() == Err(TryRecvError::Empty);
        assert!(waits(&honest) && waits(&flood[19]) && !waits(&flood[0]));
        assert_eq!(flood.iter().filter(|waiter| waits(waiter)).count(), WAITERS_MAX - 1);
    }

    #[test]
    fn an_outcome_outlasts_another_networks_flood_but_not_its_minute() {
        let repeats = Repeats::new([1; 16]);
        let see = |bytes| Outcome::SeeOther { location: "x".repeat(bytes) };
        let (form, ada) = (repeats.id_of("form"), client("192.0.2.1"));
        repeats.settle(form, ada, NOW, see(9));
        for number in 0..1000 {
            let sender = client(&format!("10.0.{}.1", number % 256));
            repeats.settle(repeats.id_of(number), sender, NOW, see(number * 70));
            let places: usize = lock(&repeats.state).settled.iter().map(|it| it.1.places()).sum();
            assert!(places <= PLACES_MAX);
        }
        assert!(matches!(repeats.arrive(form, ada, NOW), Arrival::Repeat(it) if it == see(9)));
        assert!(matches!(repeats.arrive(form, ada, OUTCOME_LIFE), Arrival::First(_)));
    }
}
