//! Addresses and ranges that may not shorten, edit, report or sign in.

use std::fmt;
use std::net::IpAddr;

use ipnet::{IpNet, Ipv4Net};
use serde::{Deserialize, Serialize};

use super::draft::expiry;
use super::problem::when_full;
use super::{Cause, Problem, Shortener};
use crate::link::Time;
use crate::store::BANS_MAX;
use crate::store::note_kind::BAN;

pub const BAN_REASON_CHARS_MAX: usize = 200;

/// An address, or a range with no bits set beyond its prefix.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Range(IpNet);

pub struct Ban {
    pub range: Range,
    pub reason: String,
    /// Its last second.
    pub expires_at: Option<Time>,
}

/// A ban on disk, in postcard's encoding. A new layout is a new variant.
#[derive(Serialize, Deserialize)]
enum Stored<'n> {
    V1 { address: IpAddr, prefix: u8, expires_at: Option<u64>, reason: &'n str },
}

/// A ban as a client sent it.
#[derive(Default)]
pub struct BanDraft {
    pub range: String,
    pub reason: Option<String>,
    pub expires_at: Option<String>,
    pub expires_in: Option<String>,
}

impl Shortener {
    /// Replaces any ban of the very same range. True if there was none. Yields.
    pub fn ban(&self, draft: BanDraft) -> Result<(Ban, bool), Problem> {
        let (range, now) = (self.range_in(&draft.range)?, self.now());
        let reason = draft.reason.unwrap_or_default().trim().to_owned();
        if reason.chars().count() > BAN_REASON_CHARS_MAX {
            return Err(Cause::InvalidRequest
                .because(format!("`reason` has at most {BAN_REASON_CHARS_MAX} characters")));
        }
        let expires_at = expiry(Some(draft.expires_at), Some(draft.expires_in), now)?.flatten();
        let stored = Stored::V1 {
            address: range.0.addr(),
            prefix: range.0.prefix_len(),
            expires_at: expires_at.map(Time::unix),
            reason: &reason,
        };
        let note = postcard::to_stdvec(&stored).expect("numbers and text encode");
        let _turn = self.banning_turn.lock();
        let same = self.find_ban(|other| other == range).map(|(id, _)| id);
        let registry = self.store.registry();
        let ended = registry.notes(BAN).find(|(_, note)| in_force(note, now).is_none());
        let next = registry.notes(BAN).next_back().map_or(0, |(id, _)| id + 1);
        let id = same.or(ended.map(|(id, _)| id)).unwrap_or(next);
        drop(registry);
        self.store.edit_note(BAN, id, Box::new(|_| Some(note))).map_err(when_full(format!(
            "there is room for {BANS_MAX} bans, or fewer with long reasons; lift some, or ban a wider range"
        )))?;
        Ok((Ban { range, reason, expires_at }, same.is_none()))
    }

    /// Gives the range, and a wider one that still covers it, if there is one. Yields.
    pub fn unban(&self, range: &str) -> Result<(Range, Option<Range>), Problem> {
        let range = self.range_in(range)?;
        let _turn = self.banning_turn.lock();
        let wider = self.find_ban(|other| other != range && other.0.contains(&range.0));
        let wider = wider.map(|(_, wider)| wider);
        let Some((id, _)) = self.find_ban(|other| other == range) else {
            return Err(Cause::NotFound.because(match wider {
                Some(wider) => format!("{range} is banned as part of {wider}; lift that ban"),
                None => format!("{range} has no ban; `linklet ban` lists them"),
            }));
        };
        self.store.edit_note(BAN, id, Box::new(|_| None))?;
        Ok((range, wider))
    }

    /// Those in force, in the order of their addresses.
    pub fn bans(&self) -> Vec<Ban> {
        let (registry, now) = (self.store.registry(), self.now());
        let bans = registry.notes(BAN).filter_map(|(_, note)| in_force(note, now));
        let mut bans: Vec<_> = bans
            .map(|(range, expires_at, reason)| Ban { range, reason: reason.into(), expires_at })
            .collect();
        bans.sort_by_key(|ban| ban.range.0);
        bans
    }

    /// Whether a ban covers all of `range`.
    pub fn is_banned(&self, range: Range) -> bool {
        self.find_ban(|other| other.0.contains(&range.0)).is_some()
    }

    /// The ban's reason is the operator's own note, and is not told.
    pub fn check_ban(&self, address: IpAddr) -> Result<(), Problem> {
        match self.is_banned(Range(address.to_canonical().into())) {
            true => Err(Cause::Banned.because(
                "this site's operator has banned your address from shortening, editing, reporting and signing in",
            )),
            false => Ok(()),
        }
    }

    /// An IPv6 address stands for its client's whole network, within which it can change at will.
    pub fn range_in(&self, text: &str) -> Result<Range, Problem> {
        let text = text.trim().replace(['[', ']'], "");
        let range = match text.parse::<IpAddr>().map(|address| address.to_canonical()) {
            Ok(address @ IpAddr::V4(_)) => Some(address.into()),
            Ok(address) => IpNet::new(address, self.settings().ipv6_prefix).ok(),
            Err(_) => text.parse().ok().map(unmapped),
        };
        range.map(|range: IpNet| Range(range.trunc())).ok_or_else(|| {
            Cause::InvalidRequest.because(
                "a ban takes an address or a range, such as 192.0.2.1, 192.0.2.0/24 or 2001:db8::/48; \
                 `linklet block` is for a destination's domain, and `linklet key revoke` for a key",
            )
        })
    }

    fn find_ban(&self, is_wanted: impl Fn(Range) -> bool) -> Option<(u32, Range)> {
        let registry = self.store.registry();
        let mut notes = registry.notes(BAN).peekable();
        let now = notes.peek().map(|_| self.now())?;
        notes.find_map(|(id, note)| {
            let (range, ..) = in_force(note, now)?;
            is_wanted(range).then_some((id, range))
        })
    }
}

impl Range {
    pub fn contains(self, address: IpAddr) -> bool {
        self.0.contains(&address.to_canonical())
    }
}

impl fmt::Display for Range {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            IpNet::V4(range) if range.prefix_len() == 32 => range.addr().fmt(formatter),
            range => range.fmt(formatter),
        }
    }
}

fn in_force(note: &[u8], now: Time) -> Option<(Range, Option<Time>, &str)> {
    let Stored::V1 { address, prefix, expires_at, reason } = postcard::from_bytes(note).ok()?;
    let (range, expires_at) =
        (Range(IpNet::new(address, prefix).ok()?), expires_at.and_then(Time::from_unix));
    expires_at.is_none_or(|last| now <= last).then_some((range, expires_at, reason))
}

/// Clients have IPv4 addresses as such, so `::ffff:192.0.2.0/120` would match none.
fn unmapped(range: IpNet) -> IpNet {
    let prefix = range.prefix_len().checked_sub(96);
    match (range.addr().to_canonical(), prefix) {
        (IpAddr::V4(address), Some(prefix)) => Ipv4Net::new_assert(address, prefix).into(),
        _ => range,
    }
}
