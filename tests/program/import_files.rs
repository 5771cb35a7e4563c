//! Every source's file, clean and as people save it, through the reader.

mod shapes;

use std::path::Path;

use linklet::transfer::{
    DateOrder, Format, Options, Outcome, ROW_BYTES_MAX, ReadError, Reader, Row, WrittenRule,
    write_header, write_row,
};

/// Each link is `code url created_at clicks title tags expires_at state`, with `-` for none.
#[rustfmt::skip]
const FIXTURES: &[(&str, &str, &[&str])] = &[
    ("linklet.jsonl", "linklet", &[
        "handbook https://example.com/handbook 2024-03-14T09:30:00Z 1234 Handbook, café edition docs+staff 2099-12-31T23:59:59Z active",
        "Xk7mPq2 https://example.org/a?b=1&c=2 2024-04-03T18:05:00Z 0 - - - active",
        "prize https://prize.example.net/ 2024-05-20T07:00:00Z 7 =1+1 - - blocked",
    ]),
    ("linklet.csv", "linklet", &[
        "budget https://example.com/budget 2024-03-14T09:30:00Z 1234 =SUM(1,2) money+2024 2099-12-31T23:59:59Z active",
        "007 https://example.org/agent 2024-04-03T18:05:00Z 0 Café - - active",
    ]),
    ("plain.txt", "plain list", &[
        "- https://example.com/first", "- https://example.org/second?a=1&b=2", "- https://example.net/third#part",
    ]),
    ("plain-codes.csv", "plain list", &[
        "menu https://example.com/menu", "café https://example.org/coffee?size=large", "hours https://example.net/hours",
    ]),
    ("yourls-table.csv", "YOURLS table", &[
        "ozh https://example.com/blog 2024-03-14T09:30:00Z 1234 Blog, café and \"more\"",
        "Ozh https://example.org/other 2024-04-03T18:05:00Z 0 Other case",
        "1a https://example.net/?q=1 2023-12-25T00:00:00Z 56",
    ]),
    ("yourls-plugin.csv", "YOURLS plugin", &[
        "shop https://example.com/shop - 1234", "jobs https://example.org/jobs?team=ops - 0",
    ]),
    ("shlink.csv", "Shlink", &[
        "aB3dE https://example.com/launch 2024-03-14T09:30:00Z 1234 Launch día news+spring sale",
        "team/wiki https://example.org/wiki 2024-04-03T18:05:00Z 0",
    ]),
    ("kutt.json", "Kutt", &[
        "slides https://example.com/slides 2024-03-14T09:30:00Z 1234 Café talk - 2099-01-01T12:00:00Z",
        "secret https://example.org/private 2024-04-03T18:05:00Z 2 - - - blocked",
        "spam https://example.net/spam 2024-05-20T07:00:00Z 0 - - - blocked",
    ]),
    ("chhoto.json", "Chhoto URL", &[
        "brave-otter https://example.com/otters - 1234 Café wall",
        "offer https://example.org/offer - 3 - - 2099-01-01T12:00:00Z",
    ]),
    ("dub.csv", "Dub", &[
        "pricing https://example.com/pricing 2024-03-14T09:30:00Z 1234 - ads+social",
        "thé https://example.org/tea 2024-04-03T18:05:00Z 0",
    ]),
    ("bitly.csv", "Bitly", &[
        "3xYzAbC https://example.com/spring 2024-03-04T00:00:00Z 1234 Spring café",
        "spring https://example.com/spring 2024-03-04T00:00:00Z - Spring café",
        "2QrStUv https://example.net/summer 2024-07-08T00:00:00Z 0",
    ]),
    ("bitly-bitlinks.csv", "Bitly", &[
        "1AbCdEf https://example.com/report 2024-03-14T09:30:00Z 1234 Annual report",
        "report https://example.com/report 2024-03-14T09:30:00Z - Annual report",
        "1GhIjKl https://example.org/press 2024-04-03T18:05:00Z 0",
    ]),
    ("_redirects", "_redirects", &[
        "talk https://example.com/talks/2031", "cv https://example.com/cv.pdf", "home https://example.com/",
    ]),
    ("bitly-api.json", "Bitly", &[
        "3aBcDeF https://example.com/fair 2024-02-01T10:00:00Z - Fair events",
        "fair https://example.com/fair 2024-02-01T10:00:00Z - Fair events",
    ]),
    ("bookmarks.html", "bookmarks", &["wiki https://example.com/wiki?a=1&b=2 2024-02-01T10:00:00Z - Q&A wiki"]),
    ("golink.jsonl", "golink", &["wiki https://example.com/wiki 2024-02-01T10:00:00Z"]),
    ("kutt-admin.json", "Kutt", &["plan https://example.com/plan 2024-02-01T10:00:00Z 1204"]),
    ("map.json", "map of codes", &["blog https://example.com/blog", "git https://example.com/code"]),
    ("map.yaml", "map of codes", &["blog https://example.com/blog", "007 https://example.com/bond#top"]),
    ("pairs.csv", "plain list", &["blog https://example.com/blog", "git https://example.com/code"]),
    ("rebrandly.csv", "table of links", &["menu https://example.com/menu - - Menu"]),
    ("shlink-api.json", "Shlink", &["abc12 https://example.com/a 2024-02-01T10:00:00Z 9 A print 2041-01-01T00:00:00Z"]),
    ("shlink-base-path.csv", "Shlink", &["s/abc12 https://example.com/a 2024-02-01T10:00:00Z 4"]),
    ("yourls-dump.sql", "YOURLS table", &[
        "faq https://example.com/faq 2024-02-01T10:00:00Z 31 It's asked (often), here",
        "map https://example.com/map?a=1,2 2024-02-02T10:00:00Z 0",
    ]),
    ("yourls-punctuation.csv", "YOURLS table", &[
        "q&a https://example.com/0 2024-02-01T10:00:00Z 0", "@team https://example.com/1 2024-02-01T10:00:00Z 0",
        "$5off https://example.com/2 2024-02-01T10:00:00Z 0", "c++ https://example.com/3 2024-02-01T10:00:00Z 0",
    ]),
    ("yourls-stats.json", "YOURLS", &["faq https://example.com/faq 2024-02-01T10:00:00Z 31 Questions"]),
];

#[derive(Debug, Default)]
struct Import {
    rows: Vec<Row>,
    remarks: Vec<String>,
    refusals: Vec<String>,
    notes: Vec<String>,
}

impl Import {
    fn of(mut reader: Reader) -> Result<Self, ReadError> {
        let mut import = Self::default();
        for record in reader.by_ref() {
            let record = record?;
            let at_line = |text| format!("{}: {text}", record.line);
            match record.outcome {
                Outcome::Links { rows, remarks } => {
                    import.rows.extend(rows);
                    import.remarks.extend(remarks.into_iter().map(at_line));
                }
                Outcome::Skipped(why) => import.remarks.push(at_line(why)),
                Outcome::Refused(cause) => import.refusals.push(at_line(cause)),
            }
        }
        assert_eq!(Some(reader.bytes_read()), reader.bytes_total());
        Ok(Self { notes: reader.notes(), ..import })
    }

    fn links(&self) -> Vec<String> {
        let summary = |row: &Row| {
            let Row { code, url, created_at, clicks, title, tags, expires_at, state, .. } =
                row.clone();
            let (clicks, tags) =
                (clicks.map(|n| n.to_string()), tags.into_iter().reduce(|a, b| a + "+" + &b));
            let fields = [code, Some(url), created_at, clicks, title, tags, expires_at, state];
            fields.map(|field| field.unwrap_or("-".into())).join(" ").trim_end_matches(" -").into()
        };
        self.rows.iter().map(summary).collect()
    }

    fn codes(&self) -> Vec<&str> {
        self.rows.iter().filter_map(|row| row.code.as_deref()).collect()
    }
}

fn try_import(bytes: impl AsRef<[u8]>, options: Options) -> Result<Import, ReadError> {
    Import::of(Reader::from_bytes(bytes.as_ref(), options)?)
}

fn import(bytes: impl AsRef<[u8]>) -> Import {
    try_import(bytes, Options::default()).unwrap()
}

fn fixture_path(name: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/import").join(name)
}

fn fixture(name: &str) -> String {
    std::fs::read_to_string(fixture_path(name)).unwrap()
}

/// Each message starts with its line and holds its words.
#[track_caller]
fn assert_says(messages: &[String], expected: &[(u64, &str)]) {
    assert_eq!(messages.len(), expected.len(), "{messages:?}");
    for (message, (line, words)) in messages.iter().zip(expected) {
        assert!(message.starts_with(&format!("{line}: ")) && message.contains(words), "{message}");
    }
}

#[test]
fn each_source_is_named_and_gives_its_links() {
    for (name, source, links) in FIXTURES {
        let reader = Reader::open(&fixture_path(name), Options::default()).unwrap();
        assert_eq!(reader.source().to_string(), *source);
        let import = Import::of(reader).unwrap();
        assert_eq!(import.links(), *links);
        assert_says(&import.refusals, &[]);
    }
}

#[test]
fn what_does_not_carry_over_is_reported() {
    assert_says(&import(fixture("kutt.json")).remarks, &[(7, "password"), (8, "banned")]);
    assert_says(&import(fixture("bitly.csv")).remarks, &[(3, "deleted")]);
    assert_eq!(import(fixture("yourls-table.csv")).notes, ["not carried over: \"ip\""]);
    let page = fixture("kutt.json").replace("\"total\": 3", "\"total\": 6");
    assert!(import(&page).notes[0].contains("3 of 6 links"));
    let both = import(page.repeat(2));
    assert_eq!((both.rows.len(), both.notes.len()), (6, 1));
    for empty in ["", "\n", "[]", "code,url\n", "url\n", "{\"data\": []}"] {
        assert_eq!(import(empty).notes, ["the file holds no links"], "{empty}");
    }
}

#[test]
fn a_file_as_windows_saves_it_gives_the_same_links() {
    for (name, _, links) in FIXTURES {
        let text = fixture(name);
        let marked = format!("\u{feff}{}", text.replace('\n', "\r\n\r\n"));
        let utf_16 = |order: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(order).collect();
        let fenced = format!("```\n{text}```\n").into_bytes();
        for bytes in
            [marked.clone().into(), utf_16(u16::to_le_bytes), utf_16(u16::to_be_bytes), fenced]
        {
            assert_eq!(import(bytes).links(), *links);
        }
        let latin = encoding_rs::WINDOWS_1252.encode(&text).0;
        let options = Options { encoding: "latin1".parse().ok(), ..Options::default() };
        assert_eq!(try_import(&latin, options).unwrap().links(), *links);
        let refusals = import(&latin).refusals;
        assert_eq!(refusals.is_empty(), text.is_ascii(), "{name}");
        assert!(refusals.iter().all(|cause| cause.contains("--encoding")), "{refusals:?}");
    }
}

#[test]
fn a_table_as_a_spreadsheet_saves_it_gives_the_same_links() {
    for (name, _, links) in FIXTURES.iter().filter(|fixture| fixture.0.ends_with(".csv")) {
        for (delimiter, padding, line_end) in
            [(";", "", "\r\n"), ("\t", " ", "\n"), (",", " ", "\r")]
        {
            let mut text = format!("My links, 2026{delimiter}{line_end}{delimiter}{line_end}");
            let original = fixture(name);
            let rows =
                csv::ReaderBuilder::new().has_headers(false).from_reader(original.as_bytes());
            for row in rows.into_records() {
                for cell in &row.unwrap() {
                    let cell = cell.replace("1234", "1,234").replace("true", "TRUE");
                    text +=
                        &format!("{padding}\"{}\"{padding}{delimiter}", cell.replace('"', "\"\""));
                }
                text += line_end;
            }
            let import = import(&text);
            assert_eq!(import.links(), *links, "{text}");
            assert_says(&import.refusals, &[]);
        }
    }
}

#[test]
fn a_yourls_table_needs_no_header_and_joined_files_may_repeat_it() {
    let text = fixture("yourls-table.csv");
    assert_eq!(import(text.split_once('\n').unwrap().1).rows, import(&text).rows);
    let joined = import(format!("\u{feff}{text}").repeat(2));
    assert_eq!((joined.rows.len(), joined.refusals.len()), (6, 0));
}

#[test]
fn a_list_keeps_the_commas_of_a_url_and_takes_no_other_column_for_part_of_one() {
    let list = import(
        "URL\nhttps://a.example/@1,2z\nb,https://b.example/,\n# old\nc https://c.example/\n\
         d.example\ne,https://e.example/,My page\n",
    );
    let links = [
        "- https://a.example/@1,2z",
        "b https://b.example/",
        "c https://c.example/",
        "- d.example",
    ];
    assert_eq!(list.links(), links);
    assert_says(&list.remarks, &[]);
    assert_says(&list.refusals, &[(7, "add a header")]);
    assert_eq!(import("a.example\nhttps://b.example/").rows.len(), 2);
    let wide = try_import("https://a.example/,a\nhttps://b.example/,b\n", Options::default());
    assert!(matches!(wide, Err(ReadError::NoHeader { line: 1 })));
}

#[test]
fn the_order_of_dates_comes_from_the_flag_then_the_file_then_the_source() {
    let first_date = |header: &str, later: &str, date_order| {
        // The date that settles it lies beyond what the reader holds at once.
        let filler = format!("b,https://b.example/{},\n", "b".repeat(9000)).repeat(30);
        let text = format!("{header}\na,https://a.example/,03/04/2026\n{filler}{later}");
        let import = try_import(text, Options { date_order, ..Options::default() }).unwrap();
        import.rows[0].created_at.clone().unwrap_or_else(|| import.refusals[0].clone())
    };
    let (yourls, bitly) = ("keyword,url,timestamp", "Bitlink,Long URL,Date Created");
    let (dmy, mdy) = ("c,https://c.example/,25/04/2026\n", "d,https://d.example/,4/25/26 9:00\n");
    let (april, march) = ("2026-04-03T00:00:00Z", "2026-03-04T00:00:00Z");
    assert_eq!(first_date(yourls, dmy, None), april);
    assert_eq!(first_date(yourls, mdy, None), march);
    assert_eq!(first_date(bitly, "", None), march);
    assert_eq!(first_date(bitly, dmy, None), april);
    assert_eq!(first_date(bitly, "", Some(DateOrder::DayFirst)), april);
    for unsettled in [first_date(yourls, "", None), first_date(bitly, &[dmy, mdy].concat(), None)] {
        assert_says(&[unsettled], &[(2, "--date-order")]);
    }
}

#[test]
fn what_a_spreadsheet_mangled_is_mended_or_named() {
    let bare = import(
        "keyword,url,clicks\n1.23E+11,https://a.example/,1\n#NAME?,https://a.example/,1\n\
         1-Mar,https://a.example/,1.2E+06\nb,https://a.example/,1.234E+03\n",
    );
    assert_says(&bare.refusals, &[(2, "spreadsheet"), (3, "spreadsheet")]);
    assert_says(&bare.remarks, &[(4, "check the code"), (4, "rounded")]);
    assert_eq!(bare.links(), ["1-Mar https://a.example/ - 1200000", "b https://a.example/ - 1234"]);

    let mut text = String::from("code,short_url,url\n");
    let damaged = [("7", "s/007"), ("1.20E+04", "12e3"), ("1-Mar", "3/1"), ("TRUE", "true")];
    for (code, path) in damaged.into_iter().chain([("2-Mar", "2-Mar"), ("2025", "renamed")]) {
        text += &format!("{code},https://sho.example/{path},https://a.example/\n");
    }
    let mended = import(text);
    assert_eq!(mended.codes(), ["007", "12e3", "3/1", "true", "2-Mar", "2025"]);
    assert_eq!(mended.remarks.len(), 4);
}

#[test]
fn a_bad_row_of_a_table_is_refused_by_its_line_and_the_others_go_in() {
    let long = "x".repeat(3 * ROW_BYTES_MAX);
    let table = import(format!(
        "code,url,title,clicks\r\n\r\na,https://a.example/,\"two\r\nlines\",1\r\n\
         b,https://b.example/,\"open,1\r\nc,https://c.example/,\"shut\",1\r\n\
         d,https://d.example/,t,1,234\r\ne,https://e.example/{long},t,1\r\n\
         f,https://f.example/,t,\x1b[2J\r\ng,,t,1\r\nh,https://h.exa"
    ));
    assert_eq!(table.codes(), ["a", "c", "h"]);
    let causes =
        [(5, "quote"), (7, "5 cells"), (8, "96 KiB"), (9, r"\u{1b}"), (10, "no destination")];
    assert_says(&table.refusals, &causes);
    assert_says(&table.remarks, &[(11, "ends within")]);
    let swallowed = import("code,url,title\na,https://a.example/,\"x\nb,https://b.example/,5\"\n");
    assert_says(&swallowed.remarks, &[(2, "further rows")]);
}

#[test]
fn a_bad_object_is_refused_by_its_line_and_the_others_go_in() {
    let long = format!(r#"{{"url":"{}"}}"#, "]".repeat(3 * ROW_BYTES_MAX));
    let objects = [
        r#"{"code":"a","url":"https://a.example/"}"#,
        r#"{"code":"b","url":oops}"#,
        &long,
        r#"{"url":"https://a.example/","clicks":1.234}"#,
        r#"{"url":"https://a.example/","url":"https://b.example/"}"#,
        r#"{"url":"https://a.example/","state":"bloked"}"#,
        "17",
        r#"{"code":7,"url":"https://a.example/","tags":null}"#,
    ];
    for text in [objects.join("\n"), format!("[{}]", objects.join(",\n"))] {
        let import = import(text);
        assert_eq!(import.codes(), ["a", "7"]);
        let causes = ["valid JSON", "96 KiB", "1.234", "twice", "bloked", "object"];
        assert_says(&import.refusals, &(2..).zip(causes).collect::<Vec<_>>());
    }
}

#[test]
fn a_file_that_cannot_be_read_is_refused_with_its_cause() {
    let kutt = fixture("kutt.json");
    for (text, words) in [
        ("PK\x03\x04\x14\0\0\0\x08\0\0\0", "save a spreadsheet as CSV"),
        ("u\0r\0l\0\n\0", "--encoding"),
        ("name,age\nAda,36\n", "name that column url"),
        ("Link,Custom Link\nhttps://bit.ly/a,\n", "name that column url"),
        ("code,url,URL\n", "named twice"),
        (&kutt[..kutt.len() - 4], "ends in the middle"),
        (&kutt[..kutt.len() - 40], "ends in the middle"),
    ] {
        let error = try_import(text, Options::default()).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn a_long_title_or_too_many_tags_do_not_cost_the_link() {
    let tags = (0..20).map(|tag| tag.to_string()).collect::<Vec<_>>().join("|");
    let import = import(format!("url,title,tags\nhttps://a.example/,{},{tags}\n", "é".repeat(501)));
    assert_eq!((&import.rows[0].title, import.rows[0].tags.len()), (&Some("é".repeat(500)), 16));
    assert_says(&import.remarks, &[(2, "500"), (2, "16 of 20")]);
}

fn random_row(random: &mut fastrand::Rng) -> Row {
    const PIECES: [&str; 22] = [
        "=", "+", "-", "@", "'", "\"", ",", ";", "|", "[", "]", " ", "\t", "\r", "\n", "\\", "é",
        "a", "#", "NULL", "\u{feff}", "\u{a0}",
    ];
    let mut text = || -> String {
        (0..random.usize(1..5)).map(|_| PIECES[random.usize(..PIECES.len())]).collect()
    };
    let (title, tags) = (text(), [text(), text()]);
    let query = Some(format!("a={}", text()).into());
    let rule = WrittenRule { url: "https://example.org/".into(), query, ..WrittenRule::default() };
    let hash = format!("$pbkdf2-sha256$i=9${}A${}A", "+".repeat(21), "/".repeat(42));
    let tags = tags.iter().map(|tag| tag.trim().to_owned()).filter(|tag| !tag.is_empty()).collect();
    let code = ["-x", "007", "1-Mar", "a/b.c", "TRUE", "null", "🦀"][random.usize(..7)];
    Row {
        domain: None,
        url: "https://example.com/?a=1,2;3&b='x'".into(),
        code: Some(code.into()),
        custom_code: Some(random.bool()),
        short_url: Some(format!("https://sho.example/s/{code}")),
        created_at: Some("1970-01-01T00:00:00Z".into()),
        clicks: Some(random.u64(..)),
        owner: random.bool().then(|| "-team".into()),
        state: Some(["active", "blocked"][random.usize(..2)].into()),
        flagged: Some(random.bool()),
        title: random.bool().then_some(title),
        tags,
        expires_at: random.bool().then(|| "9999-12-31T23:59:59Z".into()),
        unused_expires_at: None,
        keyless: None,
        spares_url: None,
        owner_signs_in: None,
        max_clicks: random.bool().then(|| random.u64(1..)),
        forward_query: Some(random.bool()),
        forward_path: random.bool().then_some(true),
        starts_at: random.bool().then(|| "2031-03-14T00:00:00Z".into()),
        rules: vec![rule; random.usize(..3)],
        password_hash: random.bool().then_some(hash),
    }
}

#[test]
fn export_then_import_gives_every_field_back_and_no_cell_is_a_formula() {
    let mut random = fastrand::Rng::with_seed(1);
    let rows: Vec<_> = (0..3000).map(|_| random_row(&mut random)).collect();
    for format in [Format::Jsonl, Format::Csv] {
        let mut bytes = Vec::new();
        write_header(format, &mut bytes).unwrap();
        rows.iter().for_each(|row| write_row(format, row, &mut bytes).unwrap());
        let import = import(&bytes);
        assert_says(&[import.refusals, import.remarks, import.notes].concat(), &[]);
        assert_eq!(import.rows.len(), rows.len());
        import.rows.iter().zip(&rows).for_each(|(read, written)| assert_eq!(read, written));
        if format == Format::Csv {
            for record in csv::Reader::from_reader(&bytes[..]).records().map(Result::unwrap) {
                let runs = |cell: &str| cell.starts_with(['=', '+', '-', '@', '\t', '\r', ' ']);
                assert!(!record.iter().any(runs), "{record:?}");
            }
        }
    }
}

#[test]
fn a_damaged_file_gives_printable_messages_in_order_and_links_that_can_be_exported() {
    const BYTES: &[u8] = b"\"\\{}[],;:/\n\r\t -+.'#09eET()<>&*%`\0\xc3\xff";
    let mut random = fastrand::Rng::with_seed(1);
    for (name, ..) in FIXTURES.iter().cycle().take(2600) {
        let mut bytes = fixture(name).into_bytes();
        for _ in 0..random.usize(1..8) {
            let start = random.usize(..bytes.len());
            let end = bytes.len().min(start + random.usize(..4));
            bytes.splice(start..end, [BYTES[random.usize(..BYTES.len())]]);
        }
        linklet::transfer::fuzz::check(&bytes);
    }
}
