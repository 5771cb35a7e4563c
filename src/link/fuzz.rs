//! An entry point for fuzzers: what must hold of a link's rules, however they are stored or written.

use super::{Conditions, Destination, Rule, Rules, Traits};

/// Reads `bytes` as stored rules, and as lines of a device, a language, a country and a query with
/// tabs between them. Panics if a rule doesn't survive storage, or suits not even its own visitor.
pub fn check_rules(bytes: &[u8]) {
    if let Some(rules) = Rules::from_stored(bytes) {
        let stranger = Traits { language: bytes, query: bytes, ..Traits::default() };
        let _ = rules.iter().choose(&stranger);
        rules.iter().for_each(|rule| _ = rules.iter().choose(&visitor_of(&rule)));
        assert_eq!(rules.iter().urls().count(), rules.iter().count());
    }
    let url = Destination::from_stored("https://example.com/".into()).expect("it is printable");
    let mut rules = Rules::default();
    for line in String::from_utf8_lossy(bytes).lines() {
        let mut fields = line.splitn(4, '\t');
        let [device, language, country, query] = [(); 4].map(|()| fields.next().unwrap_or(""));
        let _ = rules.push(Conditions { device, language, country, query }, &url);
    }
    assert_eq!(Rules::from_stored(rules.as_bytes()).as_ref(), Some(&rules));
    for rule in rules.iter() {
        assert!(matches!(rules.iter().choose(&visitor_of(&rule)), Ok(Some(_))), "{rules:?}");
    }
}

fn visitor_of<'a>(rule: &Rule<'a>) -> Traits<'a> {
    let [language, query] = [rule.language(), rule.query()].map(|it| it.unwrap_or("").as_bytes());
    Traits { device: rule.device, language, country: rule.country, query, lacks_country: false }
}
