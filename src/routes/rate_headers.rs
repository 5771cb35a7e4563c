//! The headers that tell a client where it stands with its limits.

use std::fmt::Write;

use crate::http::Response;
use crate::limit::{Decision, Standing};

/// Three periods of a client's own and one shared, at about 35 bytes each.
type Value = heapless::String<192>;

pub fn write(response: &mut Response, decision: &Decision, with_ietf_headers: bool) {
    let Some(tightest) = decision.tightest() else { return };
    response
        .header_number("X-RateLimit-Limit", tightest.limit.into())
        .header_number("X-RateLimit-Remaining", tightest.remaining.into())
        .header_number("X-RateLimit-Reset", tightest.reset_unix);
    if !with_ietf_headers {
        return;
    }
    // A limit shared by all clients is named only when it is the one that matters.
    let own = decision.standings().filter(|standing| !standing.shared);
    let mut policy = Value::new();
    for standing in own.chain(tightest.shared.then_some(tightest)) {
        add_item(
            &mut policy,
            &standing,
            [('q', standing.limit.into()), ('w', standing.period.seconds())],
        );
    }
    let mut state = Value::new();
    add_item(
        &mut state,
        &tightest,
        [('r', tightest.remaining.into()), ('t', tightest.reset_in_seconds)],
    );
    response.header("RateLimit-Policy", &policy).header("RateLimit", &state);
}

fn add_item(list: &mut Value, standing: &Standing, [(a, first), (b, second)]: [(char, u64); 2]) {
    let comma = if list.is_empty() { "" } else { ", " };
    let scope = if standing.shared { "shared-" } else { "" };
    write!(list, "{comma}\"{scope}{}\";{a}={first};{b}={second}", standing.period.name())
        .expect("the value has room for every limit");
}
