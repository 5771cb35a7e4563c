//! Making a link.

use super::draft::{first_extra_field, is_only_a_url};
use super::{Caller, Cause, Draft, LinkView, Problem, Shortener};
use crate::link::{Code, Link, State};
use crate::store::{Created, WriteError};

const ANONYMOUS_URL_BYTES_MAX: usize = 2 * 1024;
/// Anonymous shortening stops here, so that strangers can't take the room that keys need.
const ANONYMOUS_FILL_MAX: f64 = 0.9;
/// With a million links, one generated code in 1.7 million is taken.
pub(super) const CODE_ATTEMPTS_MAX: usize = 4;

pub enum Shortened {
    New(LinkView),
    /// The caller had already shortened this bare URL.
    Existing(LinkView),
}

impl Shortener {
    /// Yields until the link is on disk. The caller has been admitted, and may shorten here.
    pub fn shorten(&self, caller: &Caller, draft: Draft) -> Result<Shortened, Problem> {
        let now = self.now();
        let mut changes = draft.check(&self.rules, now)?;
        let destination = changes.destination.take().ok_or_else(|| {
            Cause::InvalidRequest.because("`url` is missing; send the address to shorten")
        })?;
        let mut link = Link::new(self.new_code(), destination, now);
        changes.apply(&mut link);
        link.owner = caller.key_id();
        let mut fill_max = 1.0;
        if let Caller::Anonymous(_) = caller {
            self.restrict_anonymous(&mut link)?;
            fill_max = ANONYMOUS_FILL_MAX;
        } else {
            link.bare = is_only_a_url(&link);
        }
        self.check_destination(&link.destination)?;
        // The store checks this too, but a repeat must not count towards a campaign.
        if let Some(twin) = self.active_twin(&link) {
            return Ok(Shortened::Existing(self.view(twin, now)));
        }
        link.alert = self.inspect(caller, &link.destination, now)?;
        for _ in 0..CODE_ATTEMPTS_MAX {
            match self.store.create(link.clone(), fill_max) {
                Ok(Created::New(link)) => {
                    self.counters.creations.add_one();
                    return Ok(Shortened::New(self.view(link, now)));
                }
                Ok(Created::Existing(link)) => {
                    return Ok(Shortened::Existing(self.view(link, now)));
                }
                Err(WriteError::CodeTaken) if !link.custom_code => link.code = self.new_code(),
                Err(error) => return Err(error.into()),
            }
        }
        Err(WriteError::CodeTaken.into())
    }

    pub(super) fn new_code(&self) -> Code {
        Code::generate(self.random.number())
    }

    pub(super) fn active_twin(&self, link: &Link) -> Option<Link> {
        if !link.bare {
            return None;
        }
        let table = self.store.table();
        let twin = table.find_bare(link.owner, &link.destination)?;
        (twin.state(link.created_at) == State::Active).then(|| twin.to_link())
    }

    fn restrict_anonymous(&self, link: &mut Link) -> Result<(), Problem> {
        if let Some(field) = first_extra_field(link) {
            return Err(Cause::Forbidden.because(format!(
                "`{field}` needs an API key; without one, send only `url` and an expiry"
            )));
        }
        if link.destination.as_str().len() > ANONYMOUS_URL_BYTES_MAX {
            return Err(Cause::InvalidUrl.because(format!(
                "the URL is longer than {ANONYMOUS_URL_BYTES_MAX} bytes, which needs an API key"
            )));
        }
        if let Some(life) = self.settings().anonymous_expires_in {
            let latest = link.created_at.saturating_add(life);
            link.expires_at = Some(link.expires_at.map_or(latest, |asked| asked.min(latest)));
        }
        Ok(())
    }
}
