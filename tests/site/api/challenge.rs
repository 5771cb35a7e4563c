//! The proof of work. `tests/clients` has ALTCHA's own client solve one.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use crate::support::{Client, PUBLIC, Reply, Site};

/// The payload that a client sends, before its base64.
fn solve(visitor: &Client) -> Value {
    let challenge = visitor.get("/api/challenge").json(200);
    let parameters = &challenge["parameters"];
    assert_eq!(parameters["algorithm"], "PBKDF2/SHA-256");
    let bytes = |name: &str| hex::decode(parameters[name].as_str().unwrap()).unwrap();
    let (nonce, salt, prefix) = (bytes("nonce"), bytes("salt"), bytes("keyPrefix"));
    let cost = parameters["cost"].as_u64().unwrap() as u32;
    for counter in 0..10_000_u32 {
        let password = [&nonce[..], &counter.to_be_bytes()].concat();
        let key = pbkdf2::pbkdf2_hmac_array::<sha2::Sha256, 32>(&password, &salt, cost);
        if key.starts_with(&prefix) {
            let solution = json!({"counter": counter, "derivedKey": hex::encode(key)});
            return json!({"challenge": challenge, "solution": solution});
        }
    }
    panic!("{challenge} has no solution");
}

fn send(visitor: &Client, url: &str, payload: &Value) -> Reply {
    let altcha = BASE64_STANDARD.encode(payload.to_string());
    visitor.post("/api/shorten", json!({"url": url, "altcha": altcha}))
}

#[track_caller]
fn assert_challenged(reply: Reply, because: &str) {
    assert_eq!(reply.json(429)["challenge"], true);
    let message = reply.refused(429, "rate_limited");
    assert!(message.contains(because), "{message}");
}

#[test]
fn a_solution_works_once_unchanged_and_in_time() {
    let site = Site::with(&format!("{PUBLIC}abuse.challenge = 'always'"));
    let (visitor, url) = (site.visitor_at("192.0.2.1"), "https://example.com/");
    assert_challenged(visitor.shorten(url), "needs a solved challenge");
    let (right, late) = (solve(&visitor), solve(&visitor));
    let prefix = right["challenge"]["parameters"]["keyPrefix"].as_str().unwrap();
    for (place, value) in [
        ("/solution/derivedKey", json!(format!("{prefix:0<64}"))),
        ("/solution", late["solution"].clone()),
        ("/challenge/parameters/expiresAt", json!(4_000_000_000_u64)),
        ("/challenge/parameters/nonce", late["challenge"]["parameters"]["nonce"].clone()),
    ] {
        let mut forged = right.clone();
        *forged.pointer_mut(place).unwrap() = value;
        assert_challenged(send(&visitor, url, &forged), "the solution is wrong");
    }
    assert_challenged(send(&visitor, url, &json!([])), "not the base64");
    // A request that makes no link doesn't use it up.
    send(&visitor, "not a url", &right).refused(400, "invalid_url");
    send(&visitor, url, &right).json(201);
    assert_challenged(send(&site.visitor_at("198.51.100.1"), url, &right), "has been used");
    site.clock.advance(Duration::from_secs(301));
    assert_challenged(send(&visitor, url, &late), "has expired");
    let ada = site.user("ada");
    let path = format!("/api/links/{}", ada.create(json!({"url": url})));
    ada.patch(&path, json!({"altcha": "x"})).refused(400, "invalid_request");
}

#[test]
fn a_challenge_is_offered_only_where_it_would_help() {
    let limits = "limits = { anonymous.per_day = 4, all_anonymous.per_day = 5 }\n";
    let site = Site::with(&format!("{PUBLIC}{limits}"));
    let shorten = |address: &str| site.visitor_at(address).shorten("https://example.com/");
    for address in ["192.0.2.1", "192.0.2.1", "192.0.2.1", "198.51.100.1"] {
        shorten(address).json(201);
    }
    assert_challenged(shorten("203.0.113.1"), "try again in 14h 30m");
    let browser = site.visitor_at("203.0.113.1").with("Accept", "text/html");
    let page = browser.send("POST", "/", "url=https://example.com/kept");
    assert_eq!(page.status, 429);
    for part in ["data-challenge=\"/api/challenge\"", "14h 30m", "https://example.com/kept"] {
        assert!(page.text().contains(part), "{part}: {}", page.text());
    }
    let after_a_wrong_one = browser.send("POST", "/", "url=https://example.com/&altcha=x");
    assert!(!after_a_wrong_one.text().contains("data-challenge"));

    site.reload(&format!("{PUBLIC}{limits}abuse.challenge = 'off'")).unwrap();
    assert_eq!(shorten("192.0.2.1").json(429).get("challenge"), None);
    shorten("203.0.113.1").json(201);
    site.reload(&format!("{PUBLIC}{limits}")).unwrap();
    assert_eq!(shorten("203.0.114.1").json(429).get("challenge"), None, "the cap is reached");
}
