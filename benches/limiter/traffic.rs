//! Seeded traffic on a virtual clock.

use std::time::Duration;

use linklet::limit::Now;

pub const MINUTES: u64 = 3;
const MINUTE_MILLIS: u64 = 60_000;

/// Clients are numbered in this order: loud, boundary, honest, bots, then strangers.
pub const LOUD: u32 = 10;
const BOUNDARY_END: u32 = LOUD + 10;
const HONEST_END: u32 = BOUNDARY_END + 10_000;
pub const REGULARS: u32 = HONEST_END + 50_000;

/// 10,000 honest clients, ten loud ones, ten that burst on each side of a minute's end, and these.
#[derive(Clone, Copy)]
pub struct Traffic {
    /// Addresses that send one request each.
    pub strangers_a_minute: u64,
    /// Requests from 50,000 bots together.
    pub bot_requests_a_minute: u64,
    /// From each loud client.
    pub loud_requests_a_minute: u64,
}

impl Traffic {
    pub const CALM: Self =
        Self { strangers_a_minute: 0, bot_requests_a_minute: 0, loud_requests_a_minute: 600 };
    pub const FLOOD: Self = Self { strangers_a_minute: 1_000_000, ..Self::CALM };

    /// Calls `request` with each request's client and time in milliseconds, in order.
    pub fn play(self, mut request: impl FnMut(u32, u64)) {
        let mut random = fastrand::Rng::with_seed(1);
        let mut stranger = REGULARS;
        for millis in 0..MINUTES * MINUTE_MILLIS {
            let due = |a_minute: u64| {
                (millis * a_minute / MINUTE_MILLIS)..((millis + 1) * a_minute / MINUTE_MILLIS)
            };
            for _ in due(self.strangers_a_minute) {
                request(stranger, millis);
                stranger += 1;
            }
            let honest = BOUNDARY_END;
            for (clients, a_minute) in [
                (0..LOUD, self.loud_requests_a_minute * u64::from(LOUD)),
                (honest..honest + 9_000, 9_000 * 2),
                (honest + 9_000..honest + 9_900, 900 * 20),
                (HONEST_END..REGULARS, self.bot_requests_a_minute),
            ] {
                due(a_minute).for_each(|_| request(random.u32(clients.clone()), millis));
            }
            // The last hundred honest clients take turns to send 40 at once, each once a minute.
            for turn in due(100) {
                (0..40).for_each(|_| request(honest + 9_900 + (turn % 100) as u32, millis));
            }
            if millis == MINUTE_MILLIS - 1 || millis == MINUTE_MILLIS {
                for client in LOUD..BOUNDARY_END {
                    (0..60).for_each(|_| request(client, millis));
                }
            }
        }
    }
}

pub fn is_honest(client: u32) -> bool {
    (BOUNDARY_END..HONEST_END).contains(&client)
}

pub fn at(millis: u64) -> Now {
    let monotonic = Duration::from_millis(millis);
    Now { monotonic, unix: Duration::from_secs(20_000 * 86_400) + monotonic }
}
