//! Searching, the order of a list, its pages and its count.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Client, NO_LIMITS, Site};

fn page(client: &Client, query: &[(&str, &str)]) -> Value {
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish();
    client.get(&format!("/api/links?{query}")).json(200)
}

fn codes_in(page: &Value) -> Vec<String> {
    let links = page["links"].as_array().unwrap();
    links.iter().map(|link| link["code"].as_str().unwrap().to_owned()).collect()
}

fn search(client: &Client, text: &str) -> Vec<String> {
    codes_in(&page(client, &[("q", text)]))
}

/// The page that `first` asks for and those that `cursor_field` leads to.
fn walk(client: &Client, query: &[(&str, &str)], first: &str, cursor_field: &str) -> Vec<Value> {
    let at = |cursor: &str| page(client, &[query, &[("cursor", cursor)]].concat());
    std::iter::successors(Some(at(first)), |page| page[cursor_field].as_str().map(at)).collect()
}

fn import(admin: &Client, rows: &[Value]) {
    for batch in rows.chunks(500) {
        let report = admin.post("/api/import", json!({"links": batch})).json(200);
        assert_eq!(report["imported"], batch.len());
    }
}

#[test]
fn a_link_is_found_by_what_a_person_sees_or_remembers() {
    let site = Site::open();
    let ada = site.user("ada");
    ada.create(json!({"url": "https://other.example/white", "code": "miss", "title": "Spring"}));
    let many_words: Vec<_> = (0..40).map(|number| format!("w{number}")).collect();
    let many_words = many_words.join(" ");
    let cases: [(Value, &[&str]); 14] = [
        (
            json!({"url": "https://example.com/wiki/Köln"}),
            &["köln", "KÖLN", "ko\u{308}ln", "K%C3%B6ln", "k%c3%b6ln", "example.com/wiki/köln"],
        ),
        (
            json!({"url": "https://bücher.example/straße"}),
            &[
                "bücher",
                "BÜCHER.example/STRASSE",
                "xn--bcher-kva",
                "https://xn--bcher-kva.example/straße",
                "https://bücher.example/stra%C3%9Fe",
            ],
        ),
        (json!({"url": "https://пример.example/Москва"}), &["ПРИМЕР москва"]),
        (json!({"url": "https://example.com/Annual report.pdf"}), &["annual report", "l%20r"]),
        (json!({"url": "https://example.com/?q=red+shoes&to=a%2Fb"}), &["shoes red", "to=a/b"]),
        (json!({"url": "https://example.com/caf%E9/100%"}), &["caf%e9", "100%"]),
        (json!({"url": "https://example.com/東京"}), &["東京", "京\u{3000}example"]),
        (
            json!({"title": "Spring sale poster"}),
            &[
                "poster spring",
                " sale\t\u{200b}poster\u{200e} ",
                "\"spring sale\"",
                "“poster”, sale",
            ],
        ),
        (json!({"title": "Spring", "tags": ["Print"]}), &["print spring hit example.com"]),
        (json!({"title": "οδός"}), &["ΟΔΟΣ"]),
        (json!({"title": "İstanbul ılık"}), &["istanbul", "ILIK"]),
        (json!({"title": "Cafe\u{301}"}), &["CAFÉ"]),
        (json!({"title": many_words}), &[&many_words]),
        (
            json!({}),
            &[
                "sho.rt/hit",
                "https://sho.rt/hit",
                "http://www.SHO.RT/HIT",
                "sho.rt/hit+",
                "sho.rt/hit/",
                "https://sho.rt/hit?utm_source=mail",
                "sho.rt/hit.",
                "sho.rt/hi",
                "/hit",
                "'sho.rt/hit'",
            ],
        ),
    ];
    for (fields, searches) in cases {
        let mut link = json!({"code": "hit", "url": "https://example.com/p"});
        link.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        ada.create(link);
        for text in searches {
            assert_eq!(search(&ada, text), ["hit"], "{text}");
        }
        for text in ["hit absent", "sho.rt", "sho.rt:81/hit", "short.example/hit", "misspring"] {
            assert!(search(&ada, text).is_empty(), "{text}");
        }
        assert_eq!(ada.delete("/api/links/hit").status, 204);
    }
}

#[test]
fn a_name_longer_than_any_host_is_not_decoded_but_the_longest_tag_is_found() {
    let site = Site::open();
    let ada = site.user("ada");
    let (host, tag) = (format!("xn--bcher-kva.{}example", "label.".repeat(50)), "𐐀".repeat(64));
    ada.create(json!({"url": format!("https://{host}/"), "code": "hit", "tags": [tag]}));
    assert_eq!(search(&ada, &host), ["hit"]);
    assert!(search(&ada, "bücher").is_empty());
    let lower: String = form_urlencoded::byte_serialize(tag.to_lowercase().as_bytes()).collect();
    assert_eq!(ada.get(&format!("/api/links?tag={lower}")).json(200)["links"][0]["code"], "hit");
}

#[test]
fn a_short_url_is_found_under_any_host_port_and_path() {
    let site = Site::with(&format!("base_url = 'https://bü.example:8443/go'\n{NO_LIMITS}"));
    let ada = site.user("ada");
    let link = json!({"url": "example.com", "code": "café/menu"});
    let made = ada.post("/go/api/shorten", link).json(201);
    let short_url = made["short_url"].as_str().unwrap();
    for text in [short_url, "bü.example:8443/go/CAFÉ/menu", "bü.example/go/café/menu", "caf%C3%A9"]
    {
        let text = form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
        let found = ada.get(&format!("/go/api/links?q={text}")).json(200);
        assert_eq!(codes_in(&found), ["café/menu"], "{text}");
    }
}

#[test]
fn a_tag_matches_whole_and_in_any_case() {
    let site = Site::open();
    let ada = site.user("ada");
    for (code, tag) in [("a", "Print"), ("b", "printer"), ("c", "Größe"), ("d", "print")] {
        ada.create(json!({"url": "example.com", "code": code, "tags": [tag]}));
    }
    assert_eq!(codes_in(&page(&ada, &[("tag", "PRINT ")])), ["d", "a"]);
    assert_eq!(codes_in(&page(&ada, &[("tag", "GRÖSSE")])), ["c"]);
}

#[test]
fn an_exact_code_comes_first_and_once_and_only_for_its_owner() {
    let site = Site::open();
    let (admin, bob) = (site.admin(), site.user("bob"));
    let codes = std::iter::once("sale".to_owned()).chain((0..300).map(|n| format!("sale{n}")));
    let mut codes: Vec<_> = codes.collect();
    let rows: Vec<_> = codes.iter().map(|code| json!({"url": "a.example", "code": code})).collect();
    import(&admin, &rows);
    codes[1..].reverse();
    for (text, count) in [("sale", "false"), ("SALE", "true"), ("sho.rt/sale", "false")] {
        let pages = walk(&admin, &[("q", text), ("count", count)], "", "next_cursor");
        assert_eq!(pages.iter().flat_map(codes_in).collect::<Vec<_>>(), codes, "{text}");
        let back = pages[1]["previous_cursor"].as_str().unwrap();
        assert_eq!(codes_in(&page(&admin, &[("q", text), ("cursor", back)])), codes[..50]);
    }
    assert!(search(&bob, "sale").is_empty());
    assert!(codes_in(&page(&admin, &[("q", "sale"), ("tag", "none")])).is_empty());
}

#[test]
fn pages_go_both_ways_by_date_whatever_the_order_of_an_import() {
    let site = Site::open();
    let admin = site.admin();
    let mut rng = fastrand::Rng::with_seed(1);
    // Rising, falling, all at once and shuffled, with many dates in common.
    let days = (0..1600).map(|n| [n / 4, (800 - n) / 4, 50, rng.i32(0..100)][n as usize / 400]);
    let mut links: Vec<_> = days.zip(0..).collect();
    let row = |&(day, n): &(i32, usize)| {
        let created_at = format!("{}-01-01", 1970 + day);
        let url = format!("a.example/{}", if n % 7 == 0 { "rare" } else { "usual" });
        json!({"code": format!("c{n}"), "url": url, "created_at": created_at})
    };
    let rows: Vec<_> = links.iter().map(row).collect();
    // A list between the imports makes a summary that must then grow.
    for half in rows.chunks(801) {
        import(&admin, half);
        page(&admin, &[]);
    }
    links.sort_by(|one, other| other.cmp(one));
    for (text, limit, count) in
        [("", "97", "false"), ("rare", "10", "false"), ("rare", "70", "true")]
    {
        let matches = links.iter().filter(|(_, n)| text.is_empty() || n % 7 == 0);
        let expected: Vec<_> = matches.map(|(_, n)| format!("c{n}")).collect();
        let query = [("q", text), ("limit", limit), ("count", count)];
        let forward = walk(&admin, &query, "", "next_cursor");
        assert_eq!(forward.iter().flat_map(codes_in).collect::<Vec<_>>(), expected);
        let total = if count == "true" { json!(expected.len()) } else { Value::Null };
        assert!(forward.iter().all(|page| page["total"] == total));

        let (last, before) = forward.split_last().unwrap();
        let mut back =
            walk(&admin, &query, last["previous_cursor"].as_str().unwrap(), "previous_cursor");
        back.reverse();
        assert!(back == before, "{query:?}");
    }
    let last = admin.get("/yourls-api.php?action=stats&filter=last&limit=1&format=json").json(200);
    assert_eq!(last["links"]["link_1"]["shorturl"], format!("https://sho.rt/c{}", links[0].1));
}

#[test]
fn a_cursor_outlasts_its_link_and_a_restart() {
    let mut site = Site::open();
    let secret = site.secret(json!({"name": "root", "admin": true}));
    let row = |year| json!({"code": format!("y{year}"), "url": "a.example", "created_at": format!("{year}-01-01")});
    let admin = site.holder_of(&secret);
    import(&admin, &[2002, 2005, 2001, 2004, 2003].map(row));
    let first = page(&admin, &[("limit", "2")]);
    assert_eq!(codes_in(&first), ["y2005", "y2004"]);
    for code in ["y2004", "y2003"] {
        admin.delete(&format!("/api/links/{code}"));
    }
    site.clock.advance(Duration::from_hours(1));
    site.restart();
    let cursor = first["next_cursor"].as_str().unwrap();
    assert_eq!(
        codes_in(&page(&site.holder_of(&secret), &[("cursor", cursor)])),
        ["y2002", "y2001"]
    );
}

#[test]
fn a_cursor_of_the_first_release_leads_to_the_links_that_were_left() {
    let site = Site::open();
    let admin = site.admin();
    let row = |year| json!({"code": format!("y{year}"), "url": "a.example", "created_at": format!("{year}-01-01")});
    import(&admin, &[2002, 2005, 2001, 2004, 2003].map(row));
    let pages = walk(&admin, &[("limit", "2")], "3", "next_cursor");
    assert_eq!(pages.iter().flat_map(codes_in).collect::<Vec<_>>(), ["y2001", "y2005", "y2002"]);
}

#[test]
fn a_key_counts_and_exports_only_its_own_links_and_an_export_takes_a_filter() {
    let site = Site::open();
    let (ada, bob) = (site.user("ada"), site.user("bob"));
    ada.create(json!({"url": "example.com/Köln", "code": "one", "tags": ["Print"]}));
    ada.create(json!({"url": "example.com", "code": "two"}));
    bob.create(json!({"url": "example.com/Köln", "code": "his", "tags": ["Print"]}));
    site.visitor().shorten("example.com/Köln").json(201);
    assert_eq!(page(&ada, &[("count", "true"), ("limit", "1")])["total"], 2);
    for (query, expected) in [
        ("", &["one", "two"][..]),
        ("tag=print", &["one"]),
        ("q=K%C3%96LN&cursor=0", &["one"]),
        ("owner=bob", &[]),
    ] {
        let export = ada.get(&format!("/api/export?{query}"));
        let code_of = |line| serde_json::from_str::<Value>(line).unwrap()["code"].take();
        assert_eq!(export.status, 200);
        assert_eq!(export.text().lines().map(code_of).collect::<Vec<_>>(), expected, "{query}");
    }
    site.visitor().get("/api/export").refused(401, "unauthorized");
}
