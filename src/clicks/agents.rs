//! What the latest user agents stand for. Most visitors send one of a few, and comparing one takes
//! a tenth of the time of reading it.

use super::{Browser, browser_of, device_of, is_bot};
use crate::link::Device;

/// They take 6 KiB.
const REMEMBERED: usize = 32;
const AGENT_BYTES_MAX: usize = 192;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Agent {
    pub is_bot: bool,
    pub device: Option<Device>,
    pub browser: Option<Browser>,
}

pub struct Agents {
    /// Apart, so that most are passed over without a look at their text.
    lengths: [u8; REMEMBERED],
    known: Box<[([u8; AGENT_BYTES_MAX], Agent)]>,
    oldest: usize,
}

impl Default for Agents {
    fn default() -> Self {
        let known = vec![([0; AGENT_BYTES_MAX], Agent::of(b"")); REMEMBERED].into();
        Self { lengths: [0; REMEMBERED], known, oldest: 0 }
    }
}

impl Agents {
    /// It allocates nothing.
    pub fn read(&mut self, text: &[u8]) -> Agent {
        if text.len() > AGENT_BYTES_MAX {
            return Agent::of(text);
        }
        for place in memchr::memchr_iter(text.len() as u8, &self.lengths) {
            let (known, agent) = &self.known[place];
            if known[..text.len()] == *text {
                return *agent;
            }
        }
        let (known, agent) = &mut self.known[self.oldest];
        known[..text.len()].copy_from_slice(text);
        (*agent, self.lengths[self.oldest]) = (Agent::of(text), text.len() as u8);
        self.oldest = (self.oldest + 1) % REMEMBERED;
        *agent
    }
}

impl Agent {
    fn of(text: &[u8]) -> Self {
        Self { is_bot: is_bot(text), device: device_of(text), browser: browser_of(text) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remembered_agent_stands_for_what_it_would_if_it_were_read() {
        let (mut agents, mut random) = (Agents::default(), fastrand::Rng::with_seed(1));
        for _ in 0..2000 {
            let name =
                ["", "iPhone Firefox/", "Android Chrome/", "Windows Slurp//"][random.usize(..4)];
            let text = format!("{name}{}", "1".repeat(random.usize(..14) * 15));
            assert_eq!(agents.read(text.as_bytes()), Agent::of(text.as_bytes()), "{text}");
        }
    }
}
