//! Telling a person's changes from those made elsewhere while their page was open.

use super::{Form, INPUT_COUNT};
use crate::shortener::{Cause, Problem};
use crate::web::text::clip;

const VALUE_CHARS_MAX: usize = 200;

/// A checksum of each value that a page showed.
pub struct Marks([u32; INPUT_COUNT]);

impl Marks {
    pub fn parse(text: &str) -> Option<Self> {
        let marks = text.split('.').map(|mark| u32::from_str_radix(mark, 16).ok());
        marks.collect::<Option<Vec<_>>>()?.try_into().ok().map(Self)
    }
}

impl Form {
    /// What [`Marks::parse`] reads.
    pub fn marks(&self) -> String {
        let marks = self.inputs().map(|(_, value)| format!("{:x}", mark(value)));
        marks.collect::<Vec<_>>().join(".")
    }

    /// This form as if it had been typed on a page that showed `current`, and not `shown`. It fails,
    /// and says so at each field, where both have changed in different ways.
    pub fn rebase(&mut self, shown: &Marks, current: &Self) -> Result<(), Problem> {
        for ((sent, shown), (input, now)) in
            self.values.iter_mut().zip(shown.0).zip(current.inputs())
        {
            match sent.as_deref() {
                Some(typed) if mark(typed) != shown => {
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
