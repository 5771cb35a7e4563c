//! The shapes that people keep links in, and what is never guessed.

use linklet::transfer::{Options, ROW_BYTES_MAX, ReadError, Site, YAML_BYTES_MAX};

use super::{Import, assert_says, fixture, import, try_import};
use crate::support::program::assert_has;

fn with_columns(text: &str, choices: &[&str]) -> Result<Import, ReadError> {
    let columns = choices.iter().map(|choice| choice.parse().unwrap()).collect();
    try_import(text, Options { columns, ..Options::default() })
}

fn refusal(text: impl AsRef<[u8]>) -> String {
    try_import(text, Options::default()).unwrap_err().to_string()
}

#[test]
fn an_unknown_column_that_could_hold_codes_needs_a_choice() {
    for text in [
        "handle,url\nmenu,https://a.example/\nwifi,https://b.example/\n",
        "code;Handle;url\n;menu;https://a.example/\n;wifi;https://b.example/\n",
        "handle,url\nhttps://sho.example/menu,https://a.example/\nhttps://sho.example/wifi,https://b.example/\n",
        "{\"handle\":\"menu\",\"url\":\"https://a.example/\"}\n{\"handle\":\"wifi\",\"url\":\"https://b.example/\"}",
        "- handle: menu\n  url: https://a.example/\n- handle: wifi\n  url: https://b.example/\n",
    ] {
        assert_has(&refusal(text).to_lowercase(), &["--column code=handle"]);
        assert_eq!(with_columns(text, &["code=handle"]).unwrap().codes(), ["menu", "wifi"]);
        let generated = with_columns(text, &["code="]).unwrap();
        assert_eq!((generated.rows.len(), generated.codes().len()), (2, 0));
    }
    let harmless = "url,kind,remark,seen,by\nhttps://a.example/,news,Read it,2024-01-02,a@example.com\n\
                    https://b.example/,news,And this,2024-01-03,b@example.com\n";
    assert_eq!(import(harmless).rows.len(), 2);
}

#[test]
fn a_column_is_chosen_by_its_name_or_its_number() {
    let named = "Kürzel;Ziel;Source;Name\nmenu;https://a.example/;mail;Lunch\n";
    let bare = "https://a.example/,menu,Lunch\n";
    for (text, choices) in [
        (named, &["code=kürzel", "url=Ziel", "title=Name"][..]),
        (named, &["code=1", "url=2", "title=4"]),
        (bare, &["code=2", "title=3"]),
    ] {
        assert_eq!(
            with_columns(text, choices).unwrap().links(),
            ["menu https://a.example/ - - Lunch"]
        );
    }
    let mistyped = with_columns("code,url\na,https://a.example/\n", &["title=nam"]).unwrap_err();
    assert_has(&mistyped.to_string(), &["\"nam\"", "no column"]);
}

#[test]
fn codes_are_decoded_once_and_keep_their_signs() {
    assert_eq!(import(fixture("shlink-escaped-codes.csv")).codes(), ["地図", "news+"]);
    let list =
        import("a%2Bb,https://a.example/\n50%off,https://a.example/\n%FF,https://a.example/");
    assert_eq!(list.codes(), ["a+b", "50%off", "%FF"]);
}

#[test]
fn a_base_path_leaves_the_code_only_where_the_server_has_it_too() {
    let under = |base_path: &str, text: &str| {
        let site = Site { base_path: base_path.into(), added_domains: Vec::new() };
        let import = try_import(text, Options { site, ..Options::default() }).unwrap();
        (import.codes().join(" "), import.notes.concat().contains("base_url"))
    };
    let api = fixture("shlink-api.json").replace("example/abc12", "example/s/abc12");
    let yourls = fixture("yourls-stats.json").replace("old.example/faq", "old.example/s/abc12");
    for (text, at_the_root) in [
        (&*fixture("shlink-base-path.csv"), "s/abc12"),
        ("https://old.example/s/abc12,https://a.example/", "s/abc12"),
        ("short_url,url\nhttps://old.example/s/abc12,https://a.example/", "s/abc12"),
        ("/s/abc12 https://a.example/ 301", "s/abc12"),
        (&api, "abc12"),
        (&yourls, "abc12"),
    ] {
        assert_eq!(under("s", text), ("abc12".into(), false), "{text}");
        assert_eq!(under("", text), (at_the_root.into(), true), "{text}");
    }
    assert_eq!(under("s", "https://old.example/sale/x,https://a.example/").0, "sale/x");
}

#[test]
fn a_rule_of_redirects_is_a_link_or_is_refused_with_its_cause() {
    let rules = import(
        "/a\thttps://a.example/x,y\t301 # old\n/docs/* https://d.example/v2/:splat 302!\n\
         /b /elsewhere\n/c https://c.example/ 200\n/d https://d.example/ 302 Country=at\n\
         /e/:id https://e.example/:id\n/f id=:id https://f.example/\n",
    );
    assert_eq!(rules.links(), ["a https://a.example/x,y", "docs https://d.example/v2"]);
    let forwarding = rules.rows.iter().map(|row| (row.forward_query, row.forward_path));
    assert!(forwarding.eq([(Some(true), Some(false)), (Some(true), Some(true))]));
    let causes = [(3, "whole URL"), (4, "200"), (5, "Country"), (6, "pattern"), (7, "id=")];
    assert_says(&rules.refusals, &causes);
    let list = import("a https://a.example/\nb https://b.example/\nc https://c.example/ 301\n");
    assert_says(&list.refusals, &[(3, "\"301\" follows")]);
}

#[test]
fn pairs_are_read_in_either_order_and_the_choice_is_told() {
    for (text, taken) in [
        ("sho.example/a,https://a.example/?x=1,2\nsho.example/b,https://b.example/\n", "first"),
        (
            "https://sho.example/a https://a.example/?x=1,2\nhttps://sho.example/b  https://b.example/",
            "first",
        ),
        (
            "https://a.example/?x=1,2\thttps://sho.example/a\nhttps://b.example/\thttps://sho.example/b",
            "second",
        ),
    ] {
        let pairs = import(text);
        assert_eq!(pairs.links(), ["a https://a.example/?x=1,2", "b https://b.example/"], "{text}");
        assert_has(&pairs.notes[0], &[taken, "--column"]);
    }
    let titled = "https://sho.example/a,https://a.example/,One\nhttps://sho.example/b,https://b.example/,Two";
    assert_has(&refusal(titled), &["no header", "--column"]);
}

#[test]
fn every_url_of_a_list_may_hold_commas() {
    let urls = [
        "https://maps.example/@48.2,16.4,12z",
        "https://shop.example/?ids=1,2,3",
        "https://wiki.example/Washington,_D.C.",
        "https://news.example/0,1518,7,00.html",
    ];
    let list = import(urls.join("\n"));
    assert!(list.rows.iter().map(|row| &row.url).eq(urls));
    assert_says(&[list.remarks, list.refusals, list.notes].concat(), &[]);
}

#[test]
fn a_map_may_be_wrapped_hold_objects_and_have_any_codes() {
    for text in [
        r#"{"url": "https://a.example/", "no": "https://b.example/"}"#,
        r#"{"version": 1, "links": {"/url": "https://a.example/", "/no": "https://b.example/"}}"#,
        r#"{"url": {"url": "https://a.example/"}, "no": {"target": "https://b.example/"}}"#,
        "---\nlinks:\n  url: &a https://a.example/ # first\n  no: >-\n    https://b.example/\n",
        "url:\n  url: https://a.example/\nno:\n  url: https://b.example/\n",
    ] {
        assert_eq!(
            import(text).links(),
            ["url https://a.example/", "no https://b.example/"],
            "{text}"
        );
    }
    let pairs = (0..5000).map(|number| format!("\"c{number}\":\"https://a.example/{number}\""));
    let long = format!("{{{}}}", pairs.collect::<Vec<_>>().join(","));
    assert!(long.len() > ROW_BYTES_MAX);
    assert_eq!(import(&long).rows.len(), 5000);
    assert!(try_import(&long[..long.len() - 9], Options::default()).is_err());
}

#[test]
fn yaml_keeps_its_lines_and_names_its_faults() {
    let map = import("a: &x https://a.example/\n\n# none yet\nb:\nc: *x\n");
    assert_eq!(map.links(), ["a https://a.example/", "c https://a.example/"]);
    assert_says(&map.refusals, &[(4, "no URL")]);
    assert_has(&refusal("a: https://a.example/\nb: \"open\nc: x\n"), &["line 2", "YAML"]);
    assert_has(
        &refusal(b"a: https://a.example/\ncaf\xe9: https://b.example/\nc: x"),
        &["line 2", "--encoding"],
    );
    let large = format!("{}{}", "a: https://a.example/\n".repeat(50), "#".repeat(YAML_BYTES_MAX));
    assert_has(&refusal(large), &["8 MiB"]);
}

#[test]
fn small_yaml_that_would_take_much_memory_is_refused() {
    let anchors = (0..11_000).map(|number| format!("c{number}: &a{number} https://a.example/\n"));
    for (text, cause) in [
        (format!("links:\n  - [{}]\n", "a,".repeat(100_000)), "too long in one piece"),
        (format!("links:\n  {}a\n", "- ".repeat(100)), "nested too deep"),
        (anchors.collect(), "too many anchors"),
    ] {
        assert_has(&refusal(text), &[cause]);
    }
}

#[test]
fn a_typed_lists_headings_colons_and_bullets_become_no_part_of_a_link() {
    let headed = import("Work:\n  https://a.example/\n  https://b.example/\n");
    assert_eq!(headed.links(), ["- https://a.example/", "- https://b.example/"]);
    let keyed = import("https://sho.example/a: https://a.example/\n");
    assert_eq!(keyed.links(), ["a https://a.example/"]);
    let paths = import("/a: https://a.example/\n/b https://b.example/\n");
    assert_eq!(paths.codes(), ["a", "b"]);
    let typed = import(
        "1. https://a.example/\n* https://b.example/\nblog: https://c.example/\n2b https://d.example/",
    );
    assert_eq!(typed.links(), ["blog https://c.example/", "2b https://d.example/"]);
    assert_says(&typed.refusals, &[(1, "bullet"), (2, "bullet")]);
}

#[test]
fn a_pattern_that_cannot_be_kept_is_never_passed_over_in_silence() {
    let map = import(r#"{"/docs/*": "https://a.example/", "/u/:id": "https://b.example/"}"#);
    assert_says(&map.remarks, &[(1, "not a pattern"), (1, "not a pattern")]);
    assert_says(&import("/app/* https://a.example/#/:splat").refusals, &[(1, "pattern")]);
    let golink = fixture("golink.jsonl").replace("com/wiki", "com/#/{{.Path}}");
    assert_says(&import(golink).refusals, &[(1, "template")]);
}

#[test]
fn bookmarks_of_any_browser_keep_their_urls_and_titles() {
    let icon = "A".repeat(2 * ROW_BYTES_MAX);
    let marks = import(format!(
        "<!DOCTYPE NETSCAPE-Bookmark-file-1>\n<!-- Don't edit -->\n<META CHARSET=UTF-8>\n<DL><p>\n\
         <DT><A HREF=\"https://a.example/?a=1&b=2\" ICON=\"data:{icon}\">It&#39;s &lt;new&gt;</A>\n\
         <DD>Fish & chips\n<DT><a href='place:sort=8'>Recent</a>\n\
         <DT><A HREF=\"https://b.example/\" TAGS=\"x,y\" SHORTCUTURL=\"b\"></A>\n</DL>"
    ));
    assert_eq!(
        marks.links(),
        ["- https://a.example/?a=1&b=2 - - It's <new>", "b https://b.example/ - - - x+y"]
    );
    assert_says(&marks.remarks, &[(7, "saved search")]);
}

#[test]
fn a_dump_gives_only_its_table_of_links_in_any_layout() {
    let log = "(1,'INSERT INTO yourls_url VALUES (;\\''),".repeat(ROW_BYTES_MAX / 20);
    let dump = import(format!(
        "/*!40101 SET NAMES utf8mb4; it's */;\nINSERT INTO `my_log` VALUES {log}(2,'');\n\
         CREATE TABLE `my_url` (\n  `url` text,\n  `keyword` varchar(100),\n  PRIMARY KEY (`keyword`)\n);\n\
         INSERT INTO `my_url` VALUES ('https://a.example/',0x61),\n(now(,'x'),\n('https://c.example/');\n\
         insert ignore into db.my_url (`keyword`, `title`, `url`) values\n\
         (_binary 'b', 'It''s \\\"b\\\";', 'https://b.example/');\n"
    ));
    assert_eq!(dump.links(), ["a https://a.example/", "b https://b.example/ - - It's \"b\";"]);
    assert_says(&dump.refusals, &[(9, "SQL values"), (10, "1 values")]);
    assert_has(&refusal("INSERT INTO users VALUES (1);"), &["yourls_url"]);
    let whole = fixture("yourls-dump.sql");
    let other = import(format!("{whole}INSERT INTO yourls_url SET keyword = 'x';"));
    assert_says(&other.refusals, &[(4, "was not read")]);
    assert_has(&refusal(&whole[..whole.len() - 20]), &["ends in the middle"]);
}

#[test]
fn backslashes_are_escapes_only_where_mysql_wrote_them() {
    let titles =
        |text: &str| -> Vec<_> { import(text).rows.into_iter().map(|row| row.title).collect() };
    assert_eq!(titles(&fixture("yourls-outfile.csv")), [Some("The \"big\" list".into()), None]);
    for (delimiter, written, title) in [
        ('\t', "a\\\tb\\\nc \"d\" \\\\", "a\tb\nc \"d\" \\"),
        (',', "a\\, b", "a, b"),
        (',', r#""\"a\", b""#, "\"a\", b"),
        (',', r#""C:\dir ""x""""#, r#"C:\dir "x""#),
        (',', r#""ends\""#, "ends\\"),
    ] {
        let row = ["a", "https://a.example/", written, "2024-02-01 10:00:00", "::1", "3\n"];
        assert_eq!(titles(&row.join(&delimiter.to_string())), [Some(title.into())], "{written}");
    }
}

#[test]
fn what_a_product_does_by_default_goes_on() {
    let shlink = &import(fixture("shlink-api.json")).rows[0];
    assert_eq!((shlink.max_clicks, shlink.forward_query), (Some(50), Some(true)));
    let used_up =
        import(fixture("shlink-api.json").replace("\"maxVisits\": 50", "\"maxVisits\": 12"));
    assert_eq!(used_up.rows[0].clicks, Some(12));
    let table = import(fixture("shlink.csv"));
    assert_eq!(table.rows[0].forward_query, Some(true));
    assert_has(&table.notes[0], &["no limits", "--from shlink"]);

    let golink = |long| import(fixture("golink.jsonl").replace("https://example.com/wiki", long));
    let row = &golink("https://a.example/x{{with .Path}}/{{.}}{{end}}").rows[0];
    assert_eq!((&*row.url, row.forward_path), ("https://a.example/x", Some(true)));
    assert_eq!(row.owner.as_deref(), Some("ops@example.com"));
    assert_says(&golink("https://a.example/?q={{.User}}").refusals, &[(1, "template")]);
}

#[test]
fn a_saved_page_says_that_there_are_others() {
    for (name, whole, partial, said) in [
        ("shlink-api.json", "\"totalItems\": 1", "\"totalItems\": 7", "1 of 7"),
        ("yourls-stats.json", "\"total_links\": \"1\"", "\"total_links\": \"7\"", "1 of 7"),
        ("bitly-api.json", "\"next\": \"\"", "\"next\": \"https://api.example/2\"", "next one"),
    ] {
        assert!(!import(fixture(name)).notes.concat().contains(said));
        assert_has(&import(fixture(name).replace(whole, partial)).notes[0], &[said]);
        assert_eq!(
            import(fixture(name).repeat(2)).rows.len(),
            2 * import(fixture(name)).rows.len()
        );
    }
}
