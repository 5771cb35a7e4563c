//! The headers that tell a client where it stands with its limits.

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
            add_item(&mut policy, &standing, *sharers, [(";q=", quota.into()), (";w=", window)]);
        }
    }
    let mut state = Value::new();
    add_item(
        &mut state,
        &scarcest,
        *sharers,
        [(";r=", scarcest.remaining.into()), (";t=", more_in_seconds)],
    );
    response.header("RateLimit-Policy", &policy).header("RateLimit", &state);
}

fn add_item(list: &mut Value, standing: &Standing, sharers: Sharers, parameters: [(&str, u64); 2]) {
    let comma = if list.is_empty() { "" } else { ", " };
    let scope = match sharers {
        _ if !standing.shared => "",
        Sharers::Network => "network-",
        Sharers::WideNetwork => "wide-network-",
        Sharers::Everyone => "shared-",
    };
    let mut push = |text| list.push_str(text).expect("the value has room for every limit");
    [comma, "\"", scope, standing.period.name(), "\""].into_iter().for_each(&mut push);
    let mut digits = [itoa::Buffer::new(); 2];
    for ((name, value), digits) in parameters.into_iter().zip(&mut digits) {
        push(name);
        push(digits.format(value));
    }
}
