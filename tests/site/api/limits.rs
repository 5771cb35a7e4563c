use std::time::Duration;

use serde_json::json;

use crate::support::{PUBLIC, Reply, START_UNIX, Site, in_parallel};

const URL: &str = "https://example.com/";

fn standing(reply: &Reply) -> [u64; 3] {
    ["limit", "remaining", "reset"]
        .map(|name| reply.header(&format!("x-ratelimit-{name}")).unwrap().parse().unwrap())
}

#[test]
fn a_burst_gets_one_bucket_and_nobody_else_suffers() {
    let site = Site::with(&format!("{PUBLIC}[abuse]\ndetector = 'off'"));
    let loud = site.visitor_at("203.0.113.9");
    let statuses = in_parallel(200, || loud.shorten(URL).status);
    let count = |wanted| statuses.iter().filter(|status| **status == wanted).count();
    assert_eq!((count(201), count(429)), (60, 140));
    let code = site.visitor_at("203.0.113.10").create(json!({"url": URL}));
    assert_eq!(loud.get(&format!("/{code}")).status, 302);
    assert_eq!(site.user("ada").with("X-Forwarded-For", "203.0.113.9").shorten(URL).status, 201);

    let top = site.admin().get("/api/top-clients").json(200);
    assert_eq!(
        top["clients"][0],
        json!({"client": "203.0.113.9", "requests": 201, "refused": 140, "banned": false})
    );
    assert!(top["clients"].as_array().unwrap().iter().any(|client| client["client"] == "ada"));
}

#[test]
fn every_limited_answer_says_where_the_client_stands() {
    let site = Site::with(PUBLIC);
    let made = site.visitor().shorten(URL);
    assert_eq!(standing(&made), [60, 59, START_UNIX + 1]);
    let policy = "\"minute\";q=60;w=60, \"day\";q=200;w=86400";
    assert_eq!(made.header("ratelimit-policy"), Some(policy));
    assert_eq!(made.header("ratelimit"), Some("\"minute\";r=59;t=1"));
    assert_eq!(standing(&site.visitor().shorten("no url"))[..2], [60, 58]);
    let followed = site.visitor().get(&format!("/{}", made.json(201)["code"].as_str().unwrap()));
    assert_eq!((&standing(&followed)[..2], followed.header("ratelimit")), (&[200, 199][..], None));
    assert_eq!(standing(&site.visitor().get("/missing"))[..2], [200, 198]);
    assert_eq!(standing(&site.visitor().get("/api/links"))[..2], [50, 49]);
}

#[test]
fn a_client_that_waits_as_told_is_admitted_and_refusals_cost_nothing() {
    let site = Site::with(&format!("{PUBLIC}[limits.anonymous]\nper_minute = 5\nper_day = 6"));
    let visitor = site.visitor();
    assert!((0..5).all(|_| visitor.shorten(URL).status == 201));
    for wait in [12, 14 * 3600 + 30 * 60 - 12] {
        for _ in 0..3 {
            let reply = visitor.shorten(URL);
            reply.refused(429, "rate_limited");
            assert_eq!(reply.json(429)["retry_after_seconds"], wait);
            assert_eq!(reply.header("retry-after"), Some(&*wait.to_string()));
            assert!(reply.header("ratelimit").unwrap().ends_with(&format!(";r=0;t={wait}")));
        }
        site.clock.advance(Duration::from_secs(wait));
        assert_eq!(visitor.shorten(URL).status, 201);
    }
}

#[test]
fn all_strangers_together_have_a_limit_that_keys_do_not_share() {
    let site = Site::with(&format!("{PUBLIC}[limits.all_anonymous]\nper_minute = 2"));
    let replies =
        ["192.0.2.1", "192.0.2.2", "192.0.2.3"].map(|at| site.visitor_at(at).shorten(URL));
    assert_eq!(replies.each_ref().map(|reply| reply.status), [201, 201, 429]);
    assert!(replies[2].refused(429, "rate_limited").contains("all clients"));
    assert_eq!(site.user("ada").shorten(URL).status, 201);
}

#[test]
fn a_client_is_an_ipv6_network_and_only_a_trusted_proxy_names_it() {
    let one_a_minute = "[limits.anonymous]\nper_minute = 1";
    let statuses = |site: &Site| {
        ["2001:db8::1", "2001:db8::2", "2001:db8:0:1::1", "192.0.2.1, 2001:db8::3"]
            .map(|address| site.visitor_at(address).shorten(URL).status)
    };
    assert_eq!(statuses(&Site::with(&format!("{PUBLIC}{one_a_minute}"))), [201, 429, 201, 429]);
    assert_eq!(
        statuses(&Site::with(&format!("public = true\n{one_a_minute}"))),
        [201, 429, 429, 429]
    );
}

#[test]
fn haproxys_default_health_check_passes_whatever_the_base_path_and_the_limits() {
    let bases = [("https://sho.rt", ["/", "/"]), ("https://sho.rt/s/", ["/", "/s/"])];
    for (base_url, paths) in bases {
        let site = Site::with(&format!("base_url = '{base_url}'\n[limits.other]\nper_second = 1"));
        assert_ne!(site.visitor().get("/").status, 429);
        assert_eq!(site.visitor().get("/").status, 429);
        for path in paths {
            let answer = site.raw(format!("OPTIONS {path} HTTP/1.0\r\n\r\n").as_bytes());
            assert!(answer.starts_with("HTTP/1.1 204 "), "{answer}");
        }
    }
}

#[test]
fn a_restart_renews_no_daily_quota() {
    let quotas = "[limits.anonymous]\nper_day = 1\n[limits.tiers.team]\nper_day = 1";
    let mut site = Site::with(&format!("{PUBLIC}{quotas}"));
    let secret = site.secret(json!({"name": "ada", "tier": "team"}));
    let statuses = |site: &Site, url| {
        [site.visitor(), site.holder_of(&secret)].map(|client| client.shorten(url).status)
    };
    assert_eq!(statuses(&site, "a.example"), [201, 201]);
    site.restart();
    assert_eq!(statuses(&site, "b.example"), [429, 429]);
    site.clock.advance(Duration::from_hours(15));
    assert_eq!(statuses(&site, "b.example"), [201, 201]);
}

#[test]
fn a_reload_changes_limits_redirects_and_access_but_a_bad_file_changes_nothing() {
    let site = Site::with(PUBLIC);
    let code = site.visitor().create(json!({"url": URL}));
    let follow = || site.visitor().get(&format!("/{code}"));
    let changed = "public = false\n[redirect]\nstatus = 307\n[limits.redirect]\nper_second = 7\n";
    for fault in ["[abuse]\nblocklist_files = ['missing.txt']", "[sketch]\ncolour = 1"] {
        assert!(site.reload(&format!("{changed}{fault}")).is_err());
        assert_eq!((follow().status, standing(&follow())[0]), (302, 200));
        assert_eq!(site.visitor().shorten(URL).status, 201);
    }
    site.reload(changed).unwrap();
    assert_eq!((follow().status, standing(&follow())[0]), (307, 7));
    site.visitor().shorten(URL).refused(401, "unauthorized");
}
