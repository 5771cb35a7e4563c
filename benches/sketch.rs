//! The cost of one decision, beside the keyed hash that any per-client limiter must compute.
//! The report would show any allocation.

#[path = "support/request.rs"]
mod request;

use std::net::Ipv4Addr;
use std::num::NonZeroU32;
use std::time::Duration;

use divan::{AllocProfiler, Bencher, black_box};
use linklet::admission::{Action, Address, Admission, Allowance, Client, Policies, Sizes};
use linklet::limit::{Limiter, Limits, Now, Size};
use linklet::link::KeyId;
use siphasher::sip128::SipHasher13;

#[global_allocator]
static ALLOCATOR: AllocProfiler = AllocProfiler::system();

use request::request;

const SECRET: [u8; 16] = [7; 16];
const WIDTHS: [usize; 2] = [8_192, 65_536];

fn main() {
    divan::main();
}

/// Runs `request` with a new number each time, at 100,000 a second of virtual time.
fn measure<T>(bencher: Bencher, mut request: impl FnMut(u32, Now) -> T) {
    let mut number = 0_u32;
    bencher.bench_local(|| {
        number = number.wrapping_add(1);
        let time = Duration::from_micros(u64::from(number) * 10);
        request(black_box(number), black_box(Now { monotonic: time, unix: time }))
    });
}

fn admission(policies: Policies, width: usize) -> Admission {
    let sizes = Sizes { width, depth: 4, keys_max: 1_000, top_clients_bytes: 96 << 10 };
    Admission::new(policies, sizes, SECRET)
}

fn address(number: u32) -> Client<'static> {
    Client::Address(Address::new(Ipv4Addr::from_bits(number.reverse_bits()).into(), 64))
}

#[divan::bench(sample_size = 10_000)]
fn hash_alone(bencher: Bencher) {
    let hasher = SipHasher13::new_with_key(&SECRET);
    measure(bencher, |number, _| black_box(&hasher).hash(&number.to_le_bytes()));
}

#[divan::bench(args = [1, 4, 8], sample_size = 10_000)]
fn limiter_by_depth(bencher: Bencher, depth: usize) {
    let limits = Limits { per_second: NonZeroU32::new(200), ..Limits::default() };
    let mut limiter = Limiter::new(limits, Size { depth, ..Size::default() }, SECRET);
    measure(bencher, |number, now| limiter.admit(number, now).is_admitted());
}

/// With the figures for the headers, as the server needs them.
#[divan::bench(args = WIDTHS, sample_size = 10_000)]
fn redirect_new_addresses(bencher: Bencher, width: usize) {
    let admission = admission(Policies::default(), width);
    measure(bencher, |number, now| {
        request(&admission, Action::Redirect, address(number), now).decision.tightest()
    });
}

#[divan::bench(sample_size = 10_000)]
fn redirect_one_address(bencher: Bencher) {
    let admission = admission(Policies::default(), WIDTHS[1]);
    measure(bencher, |_, now| {
        request(&admission, Action::Redirect, address(1), now).decision.tightest()
    });
}

/// `all_anonymous` is off, or it would refuse nearly all before any cell was written.
#[divan::bench(args = WIDTHS, sample_size = 10_000)]
fn shorten_new_addresses(bencher: Bencher, width: usize) {
    let policies = Policies { all_anonymous: Allowance::default(), ..Policies::default() };
    let admission = admission(policies, width);
    measure(bencher, |number, now| {
        request(&admission, Action::Shorten, address(number), now).decision.tightest()
    });
}

#[divan::bench(sample_size = 10_000)]
fn shorten_1000_keys(bencher: Bencher) {
    let admission = admission(Policies::default(), WIDTHS[1]);
    measure(bencher, |number, now| {
        let id = KeyId(NonZeroU32::MIN.saturating_add(number % 1_000));
        request(&admission, Action::Shorten, Client::Key { id, tier: "bulk" }, now)
            .decision
            .tightest()
    });
}

/// The longest that the lock is held: a pass over the widest sketch's cells.
#[divan::bench(args = WIDTHS, sample_size = 1)]
fn shorten_after_an_idle_hour(bencher: Bencher, width: usize) {
    let admission = admission(Policies::default(), width);
    let mut time = Duration::ZERO;
    bencher.bench_local(|| {
        time += Duration::from_secs(3_600);
        request(&admission, Action::Shorten, address(1), Now { monotonic: time, unix: time })
    });
}

#[divan::bench(sample_size = 10)]
fn health(bencher: Bencher) {
    let admission = admission(Policies::default(), WIDTHS[1]);
    measure(bencher, |_, now| admission.sketch_health(now));
}
