//! The headers that tell a client where it stands with its limits.

use std::fmt::{self, Write};

use crate::admission::{Ruling, Sharers};
use crate::http::Response;
use crate::limit::Standing;

/// Three periods of a client's own and one shared, at about 35 bytes each.
type Value = heapless::String<192>;

pub fn write(response: &mut Response, ruling: &Ruling, with_ietf_headers: bool) {
    let Ruling { decision, sharers, .. } = ruling;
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
        // A limit shared with other clients is named only when it is the one that matters.
        if !standing.shared || standing == scarcest {
            let (quota, window) = (standing.limit, standing.period.seconds());
            add_item(&mut policy, &standing, *sharers, format_args!("q={quota};w={window}"));
        }
    }
    let mut state = Value::new();
    add_item(
        &mut state,
        &scarcest,
        *sharers,
        format_args!("r={};t={more_in_seconds}", scarcest.remaining),
    );
    response.header("RateLimit-Policy", &policy).header("RateLimit", &state);
}

fn add_item(list: &mut Value, standing: &Standing, sharers: Sharers, parameters: fmt::Arguments) {
    let comma = if list.is_empty() { "" } else { ", " };
    let scope = match sharers {
        _ if !standing.shared => "",
        Sharers::Network => "network-",
        Sharers::WideNetwork => "wide-network-",
        Sharers::Everyone => "shared-",
    };
    write!(list, "{comma}\"{scope}{}\";{parameters}", standing.period.name())
        .expect("the value has room for every limit");
}
