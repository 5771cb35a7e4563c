//! QR codes, read back as a scanner would.

use serde_json::json;

use crate::support::{Client, Site};

const SHORT_URL: &str = "https://sho.rt/caf%C3%A9";
/// Of its code, without a margin.
const MODULES: usize = 25;

fn scan(side: usize, is_dark: impl Fn(usize, usize) -> bool) -> String {
    // On a sheet of paper, which a code with no margin needs.
    const PAPER: usize = 8;
    let inside = PAPER..PAPER + side;
    let on_paper =
        |x, y| inside.contains(&x) && inside.contains(&y) && is_dark(x - PAPER, y - PAPER);
    let whole = side + 2 * PAPER;
    let mut image = rqrr::PreparedImage::prepare_from_bitmap(whole, whole, on_paper);
    image.detect_grids()[0].decode().unwrap().1
}

fn owner_of_a_link(site: &Site) -> Client {
    let ada = site.user("ada");
    ada.create(json!({"url": "example.com", "code": "café"}));
    ada
}

#[test]
fn a_png_has_the_size_margin_and_colours_asked_for_and_scans() {
    let site = Site::open();
    let ada = owner_of_a_link(&site);
    let (black, white): (&[u8], &[u8]) = (&[0], &[255]);
    for (query, side, border, dark, light) in [
        ("", (MODULES + 8) * 8, 32, black, white),
        ("size=300", 300, 37, black, white),
        ("size=100&margin=0", 100, 0, black, white),
        ("margin=1&color=%23036&background=FFEECC", 216, 8, &[0, 51, 102], &[255, 238, 204]),
    ] {
        let png = ada.get(&format!("/api/links/caf%C3%A9/qr.png?{query}")).body;
        assert_eq!(png, site.visitor().get(&format!("/-/qr.png?code=caf%C3%A9&{query}")).body);
        let mut decoder = png::Decoder::new(std::io::Cursor::new(png));
        decoder.set_transformations(png::Transformations::EXPAND);
        let mut reader = decoder.read_info().unwrap();
        let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
        assert_eq!(reader.next_frame(&mut bytes).unwrap().width as usize, side, "{query}");
        let pixels: Vec<_> = bytes.chunks(dark.len()).collect();
        assert!(pixels.iter().all(|pixel| [dark, light].contains(pixel)), "{query}");
        let first_dark = pixels.iter().position(|pixel| *pixel == dark);
        assert_eq!(first_dark, Some(border * side + border), "{query}");
        assert_eq!(scan(side, |x, y| pixels[y * side + x] == dark), SHORT_URL, "{query}");
    }
}

#[test]
fn an_svg_has_the_size_margin_and_colours_asked_for_and_scans() {
    let site = Site::open();
    let ada = owner_of_a_link(&site);
    let custom =
        r##"width="512" height="512" viewBox="0 0 29 29"|fill="#ffeecc"|stroke="#003366""##;
    for (query, modules, parts) in [
        ("", MODULES + 8, r##"svg" viewBox="0 0 33 33"|fill="#ffffff"|stroke="#000000""##),
        ("size=512&margin=2&color=036&background=fec", MODULES + 4, custom),
    ] {
        let reply = ada.get(&format!("/api/links/caf%C3%A9/qr.svg?{query}"));
        let svg = reply.text();
        assert!(parts.split('|').all(|part| svg.contains(part)), "{svg}");
        let path =
            svg.split(" d=\"").nth(1).unwrap().split('"').next().unwrap().replace(".5h", " ");
        let numbers = |run: &str| run.split(' ').map(|number| number.parse().unwrap()).collect();
        let runs: Vec<Vec<usize>> = path.split('M').skip(1).map(numbers).collect();
        let is_dark = |x, y| {
            runs.iter().any(|run| run[1] == y / 4 && (run[0]..run[0] + run[2]).contains(&(x / 4)))
        };
        assert_eq!(scan(4 * modules, is_dark), SHORT_URL);
    }
}

#[test]
fn a_look_that_is_unknown_or_would_not_scan_is_refused_by_name() {
    let site = Site::open();
    let ada = owner_of_a_link(&site);
    for (query, said) in [
        ("size=big", "`size` must be a whole number from 64 to 2048"),
        ("size=2049", "`size`"),
        ("size=64", "`size` must be 66 or more"),
        ("margin=-1", "`margin`"),
        ("color=red", "`color` must be a colour"),
        ("background=%22%3E%3Cx%3E1", "`background`"),
        ("color=eee", "#eeeeee on #ffffff would not scan"),
        ("color=fff&background=000", "darker"),
        ("color=808080&background=0e0", "would not scan"),
    ] {
        let reply = ada.get(&format!("/api/links/caf%C3%A9/qr.png?{query}"));
        let message = reply.refused(400, "invalid_request");
        assert!(message.contains(said), "{query}: {message}");
    }
}

#[test]
fn a_parameter_that_is_no_option_is_ignored_as_it_always_was() {
    let site = Site::open();
    let ada = site.user("ada");
    ada.create(json!({"url": "example.com", "code": "menu"}));
    let [plain, versioned] =
        ["", "?v=2"].map(|query| ada.get(&format!("/api/links/menu/qr.png{query}")));
    assert!(versioned.status == 200 && versioned.body == plain.body);
}
