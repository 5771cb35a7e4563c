//! A visitor's browser, by `User-Agent`.

/// A browser names itself last, and the work per redirect stays bounded.
const AGENT_BYTES_MAX: usize = 320;

/// On disk: never renumber one. The last possible number is 31.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Browser {
    Chrome = 1,
    Safari,
    Firefox,
    Edge,
    Opera,
    Samsung,
    Yandex,
    DuckDuckGo,
    Uc,
    GoogleApp,
    Facebook,
    Instagram,
    LinkedIn,
    TikTok,
    WeChat,
    /// A page inside an app that is none of those.
    InApp,
    Curl,
    Wget,
}

impl Browser {
    /// In the order of their numbers.
    #[rustfmt::skip]
    pub const NAMES: [&str; 18] = [
        "Chrome", "Safari", "Firefox", "Edge", "Opera", "Samsung Internet", "Yandex", "DuckDuckGo",
        "UC Browser", "Google app", "Facebook", "Instagram", "LinkedIn", "TikTok", "WeChat",
        "In-app", "curl", "Wget",
    ];
}

/// It allocates nothing.
pub fn browser_of(user_agent: &[u8]) -> Option<Browser> {
    let agent = &user_agent[user_agent.len().saturating_sub(AGENT_BYTES_MAX)..];
    // Before the engine's name come only the system and the phone's model.
    let products = agent.rsplit(|byte| *byte == b' ').take_while(|word| *word != b"Gecko)");
    let (mut chrome, mut safari, mut version, mut mobile) = (false, false, false, false);
    for product in products {
        let name = product.split(|byte| *byte == b'/').next().unwrap_or_default();
        match name {
            b"Chrome" | b"CriOS" | b"Chromium" => chrome = true,
            b"Safari" => safari = true,
            b"Version" => version = true,
            b"Mobile" => mobile = true,
            _ => match named(name) {
                None => {}
                own => return own,
            },
        }
    }
    // The rest borrow each other's names. Android's web view is Chrome with a version of its own,
    // and that of iOS is Safari without one.
    match (chrome, version) {
        (true, false) => Some(Browser::Chrome),
        (true, true) => Some(Browser::InApp),
        (false, true) if safari => Some(Browser::Safari),
        (false, _) => mobile.then_some(Browser::InApp),
    }
}

fn named(product: &[u8]) -> Option<Browser> {
    Some(match product {
        b"Firefox" | b"FxiOS" => Browser::Firefox,
        b"Edg" | b"EdgA" | b"EdgiOS" | b"Edge" => Browser::Edge,
        b"OPR" | b"OPT" | b"OPX" | b"OPiOS" | b"Opera" => Browser::Opera,
        b"SamsungBrowser" => Browser::Samsung,
        b"YaBrowser" => Browser::Yandex,
        b"DuckDuckGo" | b"Ddg" => Browser::DuckDuckGo,
        b"UCBrowser" => Browser::Uc,
        b"GSA" => Browser::GoogleApp,
        b"[FBAN" | b"[FB_IAB" => Browser::Facebook,
        b"Instagram" => Browser::Instagram,
        b"[LinkedInApp]" => Browser::LinkedIn,
        b"BytedanceWebview" | b"ByteLocale" => Browser::TikTok,
        b"MicroMessenger" => Browser::WeChat,
        b"curl" => Browser::Curl,
        b"Wget" => Browser::Wget,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_agent_gives_the_browser_and_not_those_that_it_imitates() {
        let name = |agent: &str| {
            browser_of(agent.as_bytes()).map(|browser| Browser::NAMES[browser as usize - 1])
        };
        for (products, browser) in [
            ("Chrome/130.0.0.0 Mobile Safari/537.36", "Chrome"),
            ("CriOS/130 Mobile/15E148 Safari/604.1", "Chrome"),
            ("Version/18.0 Mobile/15E148 Safari/604.1", "Safari"),
            ("FxiOS/140.0 Mobile/15E148 Safari/605.1.15", "Firefox"),
            ("Chrome/130.0.0.0 Safari/537.36 Edg/130.0.0.0", "Edge"),
            ("Version/18.0 EdgiOS/130.0 Mobile/15E148 Safari/605.1.15", "Edge"),
            ("Chrome/130.0.0.0 Safari/537.36 OPR/115.0.0.0 (Edition std)", "Opera"),
            ("SamsungBrowser/26.0 Chrome/122.0.0.0 Mobile Safari/537.36", "Samsung Internet"),
            ("Mobile/15E148 [FBAN/FBIOS;FBAV/480.0;FBSN/iOS]", "Facebook"),
            ("Mobile/15E148 Instagram 350.0 (iPhone15,2; iOS 18_0; en_US)", "Instagram"),
            ("Version/4.0 Chrome/130.0.0.0 Mobile Safari/537.36", "In-app"),
            ("Mobile/15E148", "In-app"),
        ] {
            let agent =
                format!("Mozilla/5.0 (X) AppleWebKit/537.36 (KHTML, like Gecko) {products}");
            assert_eq!(name(&agent), Some(browser), "{products}");
        }
        assert_eq!(
            name("Mozilla/5.0 (X11; rv:140.0) Gecko/20100101 Firefox/140.0"),
            Some("Firefox")
        );
        assert_eq!([name("Wget/1.21"), name("okhttp/4.12"), name("")], [Some("Wget"), None, None]);
    }
}
