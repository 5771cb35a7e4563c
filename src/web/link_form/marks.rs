//! Telling a person's changes from those made elsewhere while their page was open.

use super::{Form, INPUT_COUNT, INPUTS};
use crate::shortener::{Cause, Problem};
use crate::web::text::clip;

const VALUE_CHARS_MAX: usize = 200;

/// A checksum of each value that a page showed. A page from before an upgrade may lack some inputs.
pub struct Marks([Option<u32>; INPUT_COUNT]);

impl Marks {
    /// None if it names no input.
    pub fn parse(text: &str) -> Option<Self> {
        let marks = INPUTS.each_ref().map(|input| {
            let mut named = text.split('.').filter_map(|mark| mark.split_once('-'));
            let (_, digits) = named.find(|(name, _)| *name == input.name)?;
            u32::from_str_radix(digits, 16).ok()
        });
        marks.iter().any(Option::is_some).then_some(Self(marks))
    }
}

impl Form {
    /// What [`Marks::parse`] reads.
    pub fn marks(&self) -> String {
        let marks = self.inputs().map(|(input, value)| format!("{}-{:x}", input.name, mark(value)));
        marks.collect::<Vec<_>>().join(".")
    }

    /// This form as if it had been typed on a page that showed `current`, and not `shown`. It fails,
    /// and says so at each field, where both have changed in different ways.
    pub fn rebase(&mut self, shown: &Marks, current: &Self) -> Result<(), Problem> {
        for ((sent, shown), (input, now)) in
            self.values.iter_mut().zip(shown.0).zip(current.inputs())
        {
            match sent.as_deref().zip(shown) {
                Some((typed, shown)) if mark(typed) != shown => {
                    if mark(now) != shown && typed != now {
                        self.clashes.push((input.name, clash_with(now)));
                    }
                }
                _ => *sent = Some(now.into()),
            }
        }
        self.clashes.first().map_or(Ok(()), |(_, clash)| Err(clash.clone()))
    }
}

fn mark(value: &str) -> u32 {
    crc32fast::hash(value.as_bytes())
}

fn clash_with(value: &str) -> Problem {
    let change = match value {
        "" => "cleared".into(),
        _ => format!("changed to “{}”", clip(value, VALUE_CHARS_MAX)),
    };
    Cause::Changed.because(format!(
        "this was {change} while your page was open, so nothing was saved. Save again to replace \
         that with yours"
    ))
}
