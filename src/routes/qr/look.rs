//! The size and colours that a QR code is asked for in.

use std::fmt;

use schemars::JsonSchema;

use crate::routes::input::{Fields, invalid};
use crate::routes::typed::FromFields;
use crate::shortener::Problem;

const SIZE_MIN: i32 = 64;
/// One job of the scan thread draws it. Print takes the SVG.
const SIZE_MAX: i32 = 2048;
/// What the standard asks for.
const MARGIN_DEFAULT: i32 = 4;
const MARGIN_MAX: i32 = 32;
/// Of the luminances, each with a twentieth added for glare: black on white has 21.
const CONTRAST_MIN: f32 = 2.0;
/// Between the greys that a reader makes of the two colours, of 255.
const GREY_GAP_MIN: f32 = 40.0;
const COLOUR_PATTERN: &str = "^#?([0-9a-fA-F]{3}){1,2}$";

#[derive(Clone, Copy, JsonSchema)]
pub struct Look {
    /// The picture's side in pixels. A PNG needs 2 for each module, and by default has 8.
    #[schemars(range(min = SIZE_MIN, max = SIZE_MAX))]
    pub size: Option<i32>,
    /// The light border, in modules.
    #[schemars(range(min = 0, max = MARGIN_MAX), extend("default" = MARGIN_DEFAULT))]
    pub margin: i32,
    /// Of the code, in hexadecimal. It must be clearly darker than the background.
    #[schemars(with = "String", pattern(COLOUR_PATTERN), extend("default" = "000000"))]
    pub color: Colour,
    #[schemars(with = "String", pattern(COLOUR_PATTERN), extend("default" = "ffffff"))]
    pub background: Colour,
}

/// Red, green and blue.
#[derive(Clone, Copy, PartialEq)]
pub struct Colour(pub [u8; 3]);

impl FromFields for Look {
    fn take(query: &mut Fields) -> Result<Self, Problem> {
        let mut number = |name, min, max| {
            query.take_as(name, &format!("a whole number from {min} to {max}"), |text| {
                text.parse().ok().filter(|number| (min..=max).contains(number))
            })
        };
        let size = number("size", SIZE_MIN, SIZE_MAX)?;
        let margin = number("margin", 0, MARGIN_MAX)?.unwrap_or(MARGIN_DEFAULT);
        let mut colour =
            |name| query.take_as(name, "a colour in hexadecimal, such as 1a2b3c", Colour::parse);
        let color = colour("color")?.unwrap_or(Colour::BLACK);
        let background = colour("background")?.unwrap_or(Colour::WHITE);
        let contrast = (background.luminance() + 0.05) / (color.luminance() + 0.05);
        if contrast < CONTRAST_MIN || background.grey() - color.grey() < GREY_GAP_MIN {
            return Err(invalid(format_args!(
                "{color} on {background} would not scan everywhere; `color` must be clearly \
                 darker than `background`"
            )));
        }
        // Pictures' addresses often have more, such as a version for caches, which has always worked.
        *query = Fields::default();
        Ok(Self { size, margin, color, background })
    }
}

impl Look {
    pub fn is_black_on_white(self) -> bool {
        (self.color, self.background) == (Colour::BLACK, Colour::WHITE)
    }
}

impl Colour {
    const BLACK: Self = Self([0; 3]);
    const WHITE: Self = Self([u8::MAX; 3]);

    fn parse(text: &str) -> Option<Self> {
        let digits = match *text.strip_prefix('#').unwrap_or(text).as_bytes() {
            [red, green, blue] => [red, red, green, green, blue, blue],
            ref six => six.try_into().ok()?,
        };
        hex::FromHex::from_hex(digits).ok().map(Self)
    }

    /// BT.601's luma, in which a pure green is far darker than it looks.
    fn grey(self) -> f32 {
        let [red, green, blue] = self.0.map(f32::from);
        0.299 * red + 0.587 * green + 0.114 * blue
    }

    /// From 0 to 1, with squaring for sRGB's curve.
    fn luminance(self) -> f32 {
        let [red, green, blue] = self.0.map(|part| (f32::from(part) / 255.0).powi(2));
        0.2126 * red + 0.7152 * green + 0.0722 * blue
    }
}

impl fmt::Display for Colour {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "#{}", hex::encode(self.0))
    }
}
