//! The kinds of visitor that a rule can tell apart.

use std::fmt;

/// ISO 3166-1 alpha-2, and XK, by which country databases know Kosovo.
const COUNTRIES: &str = "\
    AD AE AF AG AI AL AM AO AQ AR AS AT AU AW AX AZ BA BB BD BE BF BG BH BI BJ BL BM BN BO BQ BR \
    BS BT BV BW BY BZ CA CC CD CF CG CH CI CK CL CM CN CO CR CU CV CW CX CY CZ DE DJ DK DM DO DZ \
    EC EE EG EH ER ES ET FI FJ FK FM FO FR GA GB GD GE GF GG GH GI GL GM GN GP GQ GR GS GT GU GW \
    GY HK HM HN HR HT HU ID IE IL IM IN IO IQ IR IS IT JE JM JO JP KE KG KH KI KM KN KP KR KW KY \
    KZ LA LB LC LI LK LR LS LT LU LV LY MA MC MD ME MF MG MH MK ML MM MN MO MP MQ MR MS MT MU MV \
    MW MX MY MZ NA NC NE NF NG NI NL NO NP NR NU NZ OM PA PE PF PG PH PK PL PM PN PR PS PT PW PY \
    QA RE RO RS RU RW SA SB SC SD SE SG SH SI SJ SK SL SM SN SO SR SS ST SV SX SY SZ TC TD TF TG \
    TH TJ TK TL TM TN TO TR TT TV TW TZ UA UG UM US UY UZ VA VC VE VG VI VN VU WF WS XK YE YT ZA \
    ZM ZW";

/// A kind of device. A visitor's is the narrowest that is known. On disk: never renumber one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Device {
    Ios = 1,
    Android = 2,
    /// A phone or a tablet.
    Mobile = 3,
    Desktop = 4,
    Windows = 5,
    Macos = 6,
    Linux = 7,
}

/// Two capital letters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Country(pub(super) [u8; 2]);

impl Device {
    /// In the order of their numbers.
    pub const ALL: [Self; 7] = [
        Self::Ios,
        Self::Android,
        Self::Mobile,
        Self::Desktop,
        Self::Windows,
        Self::Macos,
        Self::Linux,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Ios => "ios",
            Self::Android => "android",
            Self::Mobile => "mobile",
            Self::Desktop => "desktop",
            Self::Windows => "windows",
            Self::Macos => "macos",
            Self::Linux => "linux",
        }
    }

    /// In any letter case.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|device| device.name().eq_ignore_ascii_case(name))
    }

    /// `Mobile` or `Desktop`.
    pub fn family(self) -> Self {
        match self {
            Self::Ios | Self::Android | Self::Mobile => Self::Mobile,
            Self::Desktop | Self::Windows | Self::Macos | Self::Linux => Self::Desktop,
        }
    }
}

impl Country {
    /// What a proxy or a database says, in any letter case. `XX` and `ZZ` are their "unknown".
    pub fn from_code(code: &[u8]) -> Option<Self> {
        let letters = <[u8; 2]>::try_from(code).ok()?.map(|letter| letter.to_ascii_uppercase());
        let is_known =
            letters.iter().all(u8::is_ascii_uppercase) && !matches!(&letters, b"XX" | b"ZZ");
        is_known.then_some(Self(letters))
    }

    /// Like `from_code`, but only a code that is in use.
    pub fn parse(text: &str) -> Option<Self> {
        Self::from_code(text.as_bytes()).filter(|country| COUNTRIES.contains(country.as_str()))
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).expect("a country is two letters")
    }
}

impl fmt::Display for Country {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_country_is_one_of_the_standards_249_or_kosovo() {
        assert_eq!(COUNTRIES.split(' ').filter_map(Country::parse).count(), 250);
        assert_eq!(Country::parse("at").unwrap().as_str(), "AT");
        for text in ["UK", "EN", "XX", "T1", "AUT", "A ", "é", ""] {
            assert_eq!(Country::parse(text), None, "{text}");
        }
    }
}
