use serde_json::json;

use crate::support::{Reply, Site};

fn caller(site: &Site) -> impl Fn(&str) -> Reply {
    let (client, secret) = (site.visitor(), site.secret(json!({"name": "ada"})));
    move |query| client.get(&format!("/yourls-api.php?format=json&signature={secret}&{query}"))
}

#[test]
fn shorturl_answers_as_yourls_does() {
    let site = Site::open();
    let call = caller(&site);
    let made = call("action=shorturl&url=a.example&keyword=k&title=T").json(200);
    assert_eq!(
        (&made["status"], &made["shorturl"]),
        (&json!("success"), &json!("https://sho.rt/k"))
    );
    let url = json!({"keyword": "k", "url": "https://a.example/", "title": "T", "date": "2031-03-14 09:30:00", "ip": ""});
    assert_eq!(made["url"], url);

    let [first, again] =
        [(); 2].map(|()| call("action=shorturl&url=b.example&keyword=&title=").json(200));
    assert_eq!((&again["shorturl"], &again["url"]["clicks"]), (&first["shorturl"], &json!(0)));
    for (query, status, code) in [
        ("url=b.example", 200, "error:url"),
        ("url=c.example&keyword=k", 200, "error:keyword"),
        ("url=nonsense", 400, "error:nourl"),
        ("url=https://sho.rt/k", 400, "error:noloop"),
    ] {
        let reply = call(&format!("action=shorturl&{query}")).json(status);
        assert_eq!((&reply["status"], &reply["code"]), (&json!("fail"), &json!(code)));
    }
    assert_eq!(call("action=dance").json(400)["errorCode"], "400");
}

#[test]
fn a_url_that_has_a_link_gets_the_first_whatever_the_title() {
    let site = Site::open();
    let call = caller(&site);
    for (host, first) in [("a", ""), ("b", "&title=First"), ("c", "&keyword=k&title=First")] {
        let made = call(&format!("action=shorturl&url={host}.example{first}")).json(200);
        for later in ["", "&title=Second", first] {
            let again = call(&format!("action=shorturl&url={host}.example{later}")).json(200);
            assert_eq!(again["code"], "error:url");
            assert_eq!((&again["shorturl"], &again["title"]), (&made["shorturl"], &made["title"]));
        }
    }
    let chosen = call("action=shorturl&url=c.example&keyword=other").json(200);
    assert_eq!(chosen["shorturl"], "https://sho.rt/other");
    assert_eq!(call("action=shorturl&url=c.example").json(200)["shorturl"], "https://sho.rt/k");
}

#[test]
fn statuses_are_text_and_a_keyword_clash_has_the_fields_of_a_failure() {
    let site = Site::open();
    let call = caller(&site);
    assert_eq!(call("action=shorturl&url=a.example&keyword=k").json(200)["statusCode"], "200");
    assert_eq!(call("action=db-stats").json(200)["statusCode"], "200");
    let clash = call("action=shorturl&url=b.example&keyword=k").json(200);
    let fields = ["status", "code", "errorCode", "statusCode"].map(|name| &clash[name]);
    assert_eq!(fields, ["fail", "error:keyword", "400", "400"]);
    assert_eq!(call("action=version&db=1").json(200)["db_version"], "507");
    assert_eq!(call("action=version").json(200).get("db_version"), None);
}

#[test]
fn jsonp_calls_only_a_plain_name_and_an_unknown_format_is_the_simple_one() {
    let site = Site::open();
    let call = caller(&site);
    for parameter in ["callback", "jsonp"] {
        let reply = call(&format!("action=version&format=jsonp&{parameter}=$.on_1"));
        assert!(reply.header("content-type").unwrap().starts_with("application/javascript"));
        let argument = reply.text().strip_prefix("$.on_1(").unwrap().strip_suffix(')').unwrap();
        assert_eq!(serde_json::from_str::<serde_json::Value>(argument).unwrap()["version"], "1.10");
    }
    for name in ["alert(1)//", "a%3Bb", "%5Cu0061", &"a".repeat(129)] {
        let reply = call(&format!("action=shorturl&url=a.example&format=jsonp&callback={name}"));
        assert_eq!(reply.json(400)["errorCode"], "400");
    }
    assert_eq!(call("action=db-stats").json(200)["db-stats"]["total_links"], 0);
    assert_eq!(call("action=version&format=txt").text(), "1.10");
}

#[test]
fn a_client_may_append_the_scripts_name_again() {
    let site = Site::open();
    let ask = |ending| {
        let query = "action=shorturl&url=a.example&format=json";
        site.visitor().get(&format!("/yourls-api.php{ending}?{query}"))
    };
    for ending in ["/", "/yourls-api.php", "yourls-api.php"] {
        assert_eq!(ask(ending).json(200)["url"]["url"], "https://a.example/");
    }
    site.admin().create(json!({"url": "b.example", "code": "yourls-api.phpyourls-api.php"}));
    assert_eq!(ask("yourls-api.php").location(302), "https://b.example/");
}

#[test]
fn lookups_and_statistics_cover_the_keys_own_links() {
    let site = Site::open();
    let call = caller(&site);
    site.user("bob").create(json!({"url": "example.com", "code": "his"}));
    for code in ["a", "b", "c"] {
        call(&format!("action=shorturl&url={code}.example&keyword={code}"));
    }
    for path in ["/b", "/b", "/c", "/his"] {
        site.visitor().get(path);
    }
    assert_eq!(
        call("action=expand&shorturl=https://sho.rt/a").json(200)["longurl"],
        "https://a.example/"
    );
    assert_eq!(call("action=expand&shorturl=his").status, 404);
    assert_eq!(call("action=url-stats&shorturl=b").json(200)["link"]["clicks"], 2);
    let totals = json!({"total_links": 3, "total_clicks": 3});
    assert_eq!(call("action=db-stats").json(200)["db-stats"], totals);
    for (query, code) in [("top", "b"), ("bottom", "a"), ("last", "c"), ("top&start=1", "c")] {
        let reply = call(&format!("action=stats&limit=1&filter={query}")).json(200);
        assert_eq!(reply["links"].as_object().unwrap().len(), 1);
        assert_eq!(reply["links"]["link_1"]["shorturl"], format!("https://sho.rt/{code}"));
        assert_eq!(reply["stats"], totals);
    }
    assert_eq!(call("action=stats&start=3").json(200).get("links"), None);
    assert_eq!(call("action=version&format=simple").text(), "1.10");
}

#[test]
fn the_default_format_is_xml_in_which_text_stays_text() {
    let site = Site::open();
    let reply = caller(&site)("action=shorturl&url=a.example&title=%3C/title%3E%26%01&format=");
    assert!(reply.text().contains("\n<root><url><keyword>"), "{}", reply.text());
    assert!(reply.text().contains("<title>&#60;/title&#62;&#38;\u{fffd}</title>"));
}

#[test]
fn a_multipart_body_is_read() {
    let site = Site::open();
    let secret = site.secret(json!({"name": "ada"}));
    let fields = [
        ("signature", &*secret),
        ("action", "shorturl"),
        ("format", "simple"),
        ("url", "a.example"),
        ("keyword", "k"),
    ];
    let parts = fields.map(|(name, value)| {
        format!("--xy\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n{value}\r\n")
    });
    let client = site.visitor().with("Content-Type", "multipart/form-data; boundary=xy");
    assert_eq!(
        client.send("POST", "/yourls-api.php", &(parts.concat() + "--xy--\r\n")).text(),
        "https://sho.rt/k"
    );
    assert_eq!(client.send("POST", "/yourls-api.php", &parts.concat()).status, 400);
}

#[test]
fn a_failed_sign_in_is_a_403_and_never_anonymous_access() {
    let site = Site::open();
    let call =
        |query| site.visitor().get(&format!("/yourls-api.php?format=json&url=a.example&{query}"));
    for (query, named) in [
        ("action=shorturl&signature=wrong", "wrong"),
        ("action=shorturl&signature=abc&timestamp=1", "timestamped"),
        ("action=shorturl&username=a&password=b", "passwords"),
        ("action=db-stats", "signature"),
    ] {
        let reply = call(query).json(403);
        assert_eq!(reply["errorCode"], "403");
        assert!(reply["message"].as_str().unwrap().contains(named), "{reply}");
    }
    assert_eq!(call("action=shorturl").json(200)["status"], "success");
}
