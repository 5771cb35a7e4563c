use std::io::{Read, Write};

use super::service::{ANY_PORT, Service, ask, connect};

/// The service, its public address and that of its metrics.
fn running(settings: &str) -> (Service, String, String) {
    let service =
        Service::running(&format!("{ANY_PORT}metrics_listen = '127.0.0.1:0'\n{settings}"));
    let public = service.address_after("listening on ");
    let metrics = service.address_after("metrics are at http://");
    (service, public, metrics)
}

fn scrape(address: &str, name: &str) -> f64 {
    let text = ask(connect(address), "GET /metrics", "").1;
    let value = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
    value.unwrap_or_else(|| panic!("no {name} in:\n{text}")).parse().unwrap()
}

#[test]
fn the_metrics_count_what_happened() {
    let (_service, public, metrics) = running("limits.anonymous.per_day = 2");
    let shorten = || ask(connect(&public), "POST /api/shorten", "url=https://example.com/");
    let link: serde_json::Value = serde_json::from_str(&shorten().1).unwrap();
    assert_eq!([shorten().0, shorten().0], [201, 429]);
    for _ in 0..3 {
        ask(connect(&public), &format!("GET /{}", link["code"].as_str().unwrap()), "");
    }
    for (name, value) in [
        ("linklet_links", 2),
        ("linklet_creations_total", 2),
        ("linklet_refusals_total", 1),
        ("linklet_redirects_total", 3),
        ("linklet_storage_writable", 1),
        ("linklet_storage_failing", 0),
        ("linklet_memory_budget_bytes", 16 << 20),
    ] {
        assert_eq!(scrape(&metrics, name), f64::from(value), "{name}");
    }
    assert!((4e6..1e8).contains(&scrape(&metrics, "process_resident_memory_bytes")));
}

#[test]
fn every_metric_is_in_the_manual() {
    let (_service, _, metrics) = running("");
    let text = ask(connect(&metrics), "GET /metrics", "").1;
    let manual = include_str!("../../../docs/deploying.md");
    let types = text.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next());
    let missing: Vec<_> = types.filter(|name| !manual.contains(&format!("`{name}`"))).collect();
    assert!(text.contains("# TYPE ") && missing.is_empty(), "{missing:?}");
}

#[test]
fn one_connection_gets_each_kind_of_answer_in_turn() {
    let (_service, _, metrics) = running("");
    let stream = connect(&metrics);
    assert_eq!(ask(&stream, "GET /healthz?from=test", ""), (200, "ok\n".into()));
    assert_eq!(ask(&stream, "GET /api/status", "").0, 404);
    assert_eq!(ask(&stream, "POST /metrics", "").0, 405);
}

#[test]
fn a_head_gives_the_length_of_the_get_and_no_body() {
    let (_service, _, metrics) = running("");
    for path in ["/metrics", "/healthz", "/other"] {
        let mut stream = connect(&metrics);
        let (status, body) = ask(&stream, &format!("GET {path}"), "");
        stream.write_all(format!("HEAD {path} HTTP/1.1\r\nHost: a\r\n\r\n").as_bytes()).unwrap();
        let answer = std::io::read_to_string(stream).unwrap();
        let (head, rest) = answer.split_once("\r\n\r\n").unwrap();
        assert!(head.starts_with(&format!("HTTP/1.1 {status} ")) && rest.is_empty(), "{answer}");
        assert!(head.contains("Connection: close"), "{head}");
        let length = head.lines().find_map(|line| line.strip_prefix("Content-Length: "));
        // Figures such as the time spent gain and lose digits between two scrapes.
        let slack = if path == "/metrics" { 40 } else { 0 };
        assert!(length.unwrap().parse::<usize>().unwrap().abs_diff(body.len()) <= slack, "{head}");
    }
}

#[test]
fn a_pipelined_head_does_not_overtake_the_answer_before_it() {
    let (_service, _, metrics) = running("");
    let mut stream = connect(&metrics);
    stream.write_all(b"GET /other HTTP/1.1\r\n\r\nHEAD /healthz HTTP/1.1\r\n\r\n").unwrap();
    let mut first = [0; 12];
    stream.read_exact(&mut first).unwrap();
    assert_eq!(&first, b"HTTP/1.1 404");
}

#[test]
fn metrics_answer_while_the_public_port_is_at_its_cap() {
    let (_service, public, metrics) = running("max_connections = 2");
    let held = [connect(&public), connect(&public)];
    held.iter().for_each(|stream| assert_eq!(ask(stream, "GET /healthz", "").0, 200));
    assert_eq!(scrape(&metrics, "linklet_connections"), 2.0);
    // So the scrape took neither's place.
    held.iter().for_each(|stream| assert_eq!(ask(stream, "GET /healthz", "").0, 200));
}

#[test]
fn past_four_connections_the_idlest_makes_way() {
    let (_service, _, metrics) = running("");
    let mut idle: Vec<_> = (0..100).map(|_| connect(&metrics)).collect();
    let last_four = idle.split_off(96);
    idle.iter().for_each(|mut stream| assert_eq!(stream.read(&mut [0]).unwrap(), 0));
    for index in [3, 2, 1, 0] {
        assert_eq!(ask(&last_four[index], "GET /healthz", "").0, 200);
    }
    assert_eq!(scrape(&metrics, "linklet_links"), 0.0);
    assert_eq!((&last_four[3]).read(&mut [0]).unwrap(), 0);
    assert_eq!(ask(&last_four[0], "GET /healthz", "").0, 200);
}

#[test]
fn a_second_server_does_not_share_the_metrics_port() {
    let (_first, _, metrics) = running("");
    let mut second = Service::new(&format!("{ANY_PORT}metrics_listen = '{metrics}'"));
    second.spawn(Vec::new(), &[]);
    assert_eq!(second.exit_status(), Some(1));
    assert!(second.log().contains("change `metrics_listen`"), "{}", second.log());
}

#[test]
fn a_client_that_asks_without_reading_is_dropped_before_its_answers_pile_up() {
    let (_service, _, metrics) = running("");
    let mut stream = connect(&metrics);
    stream.write_all("GET /metrics HTTP/1.1\r\n\r\n".repeat(1000).as_bytes()).unwrap();
    let mut answers = Vec::new();
    let ending = stream.read_to_end(&mut answers).map_err(|error| error.kind());
    assert!(matches!(ending, Ok(_) | Err(std::io::ErrorKind::ConnectionReset)), "{ending:?}");
    assert!(answers.len() < 100 << 10);
    assert_eq!(scrape(&metrics, "linklet_links"), 0.0);
}
