//! A visitor's device, by `User-Agent`.

use crate::link::Device;

/// An agent names its system early, and the work per redirect stays bounded.
const AGENT_BYTES_MAX: usize = 256;

/// None for an agent that names no system, such as `curl`. It allocates nothing.
pub fn device_of(user_agent: &[u8]) -> Option<Device> {
    let agent = &user_agent[..user_agent.len().min(AGENT_BYTES_MAX)];
    let mut rest = agent.strip_prefix(b"Mozilla/5.0 (").unwrap_or(agent);
    // Android's agents say "Linux" first, and so do televisions'.
    let mut likely = None;
    while let [first, after @ ..] = rest {
        let is_at = |word: &[u8]| rest.starts_with(word);
        match first {
            b'i' if is_at(b"iPhone") || is_at(b"iPad") || is_at(b"iPod") || is_at(b"iOS") => {
                return Some(Device::Ios);
            }
            b'A' if is_at(b"Android") => return Some(Device::Android),
            b'W' if is_at(b"Windows Phone") => return Some(Device::Mobile),
            b'W' if is_at(b"Windows") => return Some(Device::Windows),
            b'M' if is_at(b"Macintosh") => return Some(mac_or_ipad(rest)),
            b'M' if is_at(b"Mobile") => likely = Some(Device::Mobile),
            b'X' if is_at(b"X11") => likely = Some(Device::Desktop),
            b'L' if is_at(b"Linux") && likely == Some(Device::Desktop) => {
                return Some(Device::Linux);
            }
            _ => {}
        }
        rest = after;
    }
    likely
}

/// An iPad asks for pages as a Mac. Only its other browsers and its apps give it away.
fn mac_or_ipad(agent: &[u8]) -> Device {
    let mut products = memchr::memchr_iter(b'/', agent).map(|slash| &agent[..slash]);
    match products.any(|name| name.ends_with(b"iOS") || name.ends_with(b"Mobile")) {
        true => Device::Ios,
        false => Device::Macos,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_agent_gives_the_narrowest_device_that_it_names() {
        use Device::*;
        for (agent, device) in [
            ("(iPhone; CPU iPhone OS 18_0 like Mac OS X) Mobile/15E148 Safari/604.1", Some(Ios)),
            ("(iPad; CPU OS 12_5 like Mac OS X) AppleWebKit/605.1.15", Some(Ios)),
            ("(Macintosh; Intel Mac OS X 10_15_7) CriOS/130 Version/11.1.1 Safari/605", Some(Ios)),
            ("(Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 Mobile/15E148", Some(Ios)),
            ("(Macintosh; Intel Mac OS X 10_15_7) Version/18.0 Safari/605.1.15", Some(Macos)),
            ("(Linux; Android 10; K) Chrome/130.0.0.0 Mobile Safari/537.36", Some(Android)),
            ("(Linux; Android 14; SM-X910) Chrome/130.0.0.0 Safari/537.36", Some(Android)),
            ("(Android 15; Mobile; rv:140.0) Gecko/140.0 Firefox/140.0", Some(Android)),
            ("(Windows NT 10.0; Win64; x64) Chrome/130.0.0.0 Safari/537.36", Some(Windows)),
            ("(Windows Phone 10.0; Android 6.0.1; Lumia 950) Mobile Safari/537.36", Some(Mobile)),
            ("(Mobile; Nokia 8110; rv:48.0) Firefox/48.0 KAIOS/2.5", Some(Mobile)),
            ("(X11; Ubuntu; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0", Some(Linux)),
            ("(X11; CrOS x86_64 14541.0.0) Chrome/130.0.0.0 Safari/537.36", Some(Desktop)),
            ("(SMART-TV; Linux; Tizen 8.0) AppleWebKit/537.36", None),
        ] {
            assert_eq!(device_of(format!("Mozilla/5.0 {agent}").as_bytes()), device, "{agent}");
        }
        assert_eq!(device_of(b"Dalvik/2.1.0 (Linux; U; Android 14)"), Some(Android));
        assert_eq!(device_of(b"curl/8.14.1"), None);
    }
}
