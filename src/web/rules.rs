//! A rule's conditions, for people.

use crate::link::{Device, Rule};

/// As in "On iOS, in the language de".
pub fn conditions_in_words(rule: Rule) -> String {
    let conditions = [
        rule.device.map(|device| format!("on {}", device_in_words(device))),
        rule.language().map(|language| format!("in the language {language}")),
        rule.country.map(|country| format!("from the country {country}")),
        rule.query().map(|query| format!("with ?{query}")),
    ];
    let mut words = Vec::from_iter(conditions.into_iter().flatten()).join(", ");
    if let Some(first) = words.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    words
}

fn device_in_words(device: Device) -> &'static str {
    match device {
        Device::Ios => "iOS",
        Device::Android => "Android",
        Device::Mobile => "a phone or tablet",
        Device::Desktop => "a computer",
        Device::Windows => "Windows",
        Device::Macos => "macOS",
        Device::Linux => "Linux",
    }
}
