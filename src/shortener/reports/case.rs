//! The reports of one link, with their evidence, as one note.

use serde::{Deserialize, Serialize};

use crate::link::{Link, RULES_MAX, Time};
use crate::store::NOTE_BYTES_MAX;

const LATER_REMARKS_MAX: usize = 3;
/// When a note is too long, reasons are cut to this before any destination is.
const REASON_BYTES_MIN: usize = 200;
const CUT_BYTES: usize = 32;

/// Keyed hashes of a reporter's wide network, network and address. The key ends with the process,
/// so they only tell which reports came from the same place.
pub type Origin = [u32; 3];

pub struct Case {
    pub count: u32,
    pub first_at: Time,
    pub last_at: Time,
    /// The first that was given.
    pub reason: String,
    pub origin: Option<Origin>,
    /// The first release kept none.
    pub evidence: Option<Evidence>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Evidence {
    pub code: String,
    /// Where the link led when it was first reported.
    pub url: String,
    /// Oldest first.
    pub later: Vec<Remark>,
    /// The first few places that its rules led to at any report. They end the note, if there are any.
    #[serde(skip)]
    pub rule_urls: Vec<String>,
}

/// A report that had something new to tell.
#[derive(Clone, Serialize, Deserialize)]
pub struct Remark {
    network: u32,
    pub reason: String,
    /// Where the link led then, if that was elsewhere.
    pub url: Option<String>,
}

/// How a note starts, in postcard's encoding. The origin and the evidence follow, and the first
/// release ignores them.
#[derive(Serialize, Deserialize)]
enum Head {
    V1 { count: u32, first_at: u64, last_at: u64, reason: String },
}

impl Case {
    pub fn new(origin: Origin, now: Time) -> Self {
        let (reason, origin) = (String::new(), Some(origin));
        Self { count: 0, first_at: now, last_at: now, reason, origin, evidence: None }
    }

    pub fn add(&mut self, seen: Evidence, reason: String, origin: Origin, now: Time) {
        (self.count, self.last_at) = (self.count.saturating_add(1), now);
        let (url, rule_urls) = (seen.url.clone(), seen.rule_urls.clone());
        let evidence = self.evidence.get_or_insert(seen);
        add_new_urls(&mut evidence.rule_urls, rule_urls.iter().map(String::as_str));
        evidence.rule_urls.truncate(RULES_MAX);
        let url = Some(url).filter(|url| !is_kept_as(url, &evidence.url));
        if url.is_none() && (self.reason.is_empty() || reason.is_empty() || reason == self.reason) {
            if self.reason.is_empty() {
                self.reason = reason;
            }
            return;
        }
        let later = &mut evidence.later;
        later.retain(|remark| (&remark.reason, &remark.url) != (&reason, &url));
        if later.len() == LATER_REMARKS_MAX {
            // One network can't talk over the others.
            later.remove(later.iter().position(|remark| remark.network == origin[1]).unwrap_or(0));
        }
        later.push(Remark { network: origin[1], reason, url });
    }

    pub fn decode(note: &[u8]) -> Option<Self> {
        let (Head::V1 { count, first_at, last_at, reason }, rest) =
            postcard::take_from_bytes(note).ok()?;
        let (origin, rest) = postcard::take_from_bytes(rest).unwrap_or_default();
        let (first_at, last_at) = (Time::from_unix(first_at)?, Time::from_unix(last_at)?);
        let (evidence, rest) = postcard::take_from_bytes(rest).unwrap_or_default();
        let rule_urls = postcard::from_bytes(rest).unwrap_or_default();
        let evidence = Option::map(evidence, |evidence| Evidence { rule_urls, ..evidence });
        Some(Self { count, first_at, last_at, reason, origin, evidence })
    }

    /// The longest texts are cut until it fits.
    pub fn encode(mut self) -> Vec<u8> {
        loop {
            let (first_at, last_at) = (self.first_at.unix(), self.last_at.unix());
            let head =
                Head::V1 { count: self.count, first_at, last_at, reason: self.reason.clone() };
            let mut note = postcard::to_stdvec(&(head, self.origin, &self.evidence));
            if let Some(evidence) = self.evidence.as_ref().filter(|it| !it.rule_urls.is_empty()) {
                note = note.and_then(|note| postcard::to_extend(&evidence.rule_urls, note));
            }
            let note = note.expect("numbers and text encode");
            match self.longest_text().filter(|_| note.len() > NOTE_BYTES_MAX) {
                Some(text) => cut(text, text.len() - CUT_BYTES),
                None => return note,
            }
        }
    }

    fn longest_text(&mut self) -> Option<&mut String> {
        let Evidence { url, later, rule_urls, .. } = self.evidence.as_mut()?;
        let (mut reasons, mut urls) = (vec![&mut self.reason], vec![url]);
        urls.extend(rule_urls);
        for Remark { reason, url, .. } in later {
            reasons.push(reason);
            urls.extend(url);
        }
        reasons.retain(|reason| reason.len() > REASON_BYTES_MIN);
        if reasons.is_empty() { urls } else { reasons }.into_iter().max_by_key(|text| text.len())
    }
}

impl Evidence {
    pub fn of(link: &Link) -> Self {
        let mut url = link.destination.as_str().to_owned();
        cut(&mut url, NOTE_BYTES_MAX);
        let mut rule_urls = Vec::new();
        add_new_urls(&mut rule_urls, link.rules.iter().urls());
        Self { code: link.code.to_string(), url, later: Vec::new(), rule_urls }
    }
}

/// They are cut, so that a list of reports stays small whatever their links' rules hold.
pub fn add_new_urls<'u>(kept: &mut Vec<String>, urls: impl Iterator<Item = &'u str>) {
    const BYTES_MAX: usize = 100;
    for url in urls {
        let mut url = url.to_owned();
        cut(&mut url, BYTES_MAX);
        if !kept.iter().any(|kept| is_kept_as(&url, kept)) {
            kept.push(url);
        }
    }
}

/// Whether `kept` is `url`, or what was left of it. No destination has an ellipsis of its own.
pub fn is_kept_as(url: &str, kept: &str) -> bool {
    kept.strip_suffix('…').map_or(url == kept, |start| url.starts_with(start))
}

fn cut(text: &mut String, bytes: usize) {
    if text.len() > bytes {
        text.truncate(text.floor_char_boundary(bytes));
        text.push('…');
    }
}
