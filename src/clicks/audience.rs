//! A visitor's country, device and browser in one number.

use serde::{Deserialize, Serialize};

use super::Browser;
use crate::link::{Country, Device};

const FIRST_PERSON: u32 = 2;
const DEVICE_SHIFT: u32 = 5;
const COUNTRY_SHIFT: u32 = 8;

/// On disk. For a person it is 2 more than these bits: ten for the country's letters, three for the
/// device and five for the browser, each 0 if unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Audience(u32);

impl Audience {
    /// People of whom only the number is kept.
    pub const UNRECORDED: Self = Self(0);
    pub const BOTS: Self = Self(1);
    /// Every number is below this.
    pub const LIMIT: u32 = FIRST_PERSON + (1 << (COUNTRY_SHIFT + 10));

    pub fn person(
        country: Option<Country>,
        device: Option<Device>,
        browser: Option<Browser>,
    ) -> Self {
        let device = device.map_or(0, |device| device as u32) << DEVICE_SHIFT;
        Self(FIRST_PERSON + device + browser.map_or(0, |browser| browser as u32)).placed_in(country)
    }

    /// For a person who has no country yet.
    pub fn placed_in(self, country: Option<Country>) -> Self {
        let letters = country.iter().flat_map(|country| country.as_str().bytes());
        let number = letters.fold(0, |number, letter| number << 5 | u32::from(letter - b'@'));
        Self(self.0 + (number << COUNTRY_SHIFT))
    }

    pub fn from_number(number: u32) -> Option<Self> {
        (number < Self::LIMIT).then_some(Self(number))
    }

    pub fn number(self) -> u32 {
        self.0
    }

    /// Whether these are people with a country, a device, a browser and a referrer, known or not.
    pub fn is_detailed(self) -> bool {
        self.0 >= FIRST_PERSON
    }

    /// A person's country, device and browser, each as a number below 1,024, 8 and 32.
    pub fn parts(self) -> [usize; 3] {
        let bits = (self.0 - FIRST_PERSON) as usize;
        [bits >> COUNTRY_SHIFT & 1023, bits >> DEVICE_SHIFT & 7, bits & 31]
    }

    pub fn country_numbered(number: usize) -> Option<Country> {
        Country::from_code(&[number >> 5, number & 31].map(|letter| letter as u8 + b'@'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_numbers_on_disk_stay_as_they_are() {
        let austria = Country::parse("AT");
        let audience = Audience::person(austria, Some(Device::Ios), Some(Browser::Safari));
        assert_eq!((audience.number(), audience.parts()), (13_348, [52, 1, 2]));
        assert_eq!(Audience::country_numbered(52), austria);
        assert_eq!(Audience::person(None, None, None).parts(), [0; 3]);
        assert_eq!(Audience::country_numbered(0), None);
    }
}
