//! The headers that tell a client where it stands with its limits.

use std::fmt::{self, Write};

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
    let Some((scarcest, more_in_seconds)) = decision.scarcest() else { return };
    let mut policy = Value::new();
    for standing in decision.standings() {
        // A limit shared by all clients is named only when it is the one that matters.
        if !standing.shared || standing == scarcest {
            let (quota, window) = (standing.limit, standing.period.seconds());
            add_item(&mut policy, &standing, format_args!("q={quota};w={window}"));
        }
    }
    let mut state = Value::new();
    add_item(&mut state, &scarcest, format_args!("r={};t={more_in_seconds}", scarcest.remaining));
    response.header("RateLimit-Policy", &policy).header("RateLimit", &state);
}

fn add_item(list: &mut Value, standing: &Standing, parameters: fmt::Arguments) {
    let comma = if list.is_empty() { "" } else { ", " };
    let scope = if standing.shared { "shared-" } else { "" };
    write!(list, "{comma}\"{scope}{}\";{parameters}", standing.period.name())
        .expect("the value has room for every limit");
}
