//! The turns that a request takes before it does what only a few may do at once.
//!
//! Each of these yields, and fails if the request is refused or its key has ended meanwhile. A turn
//! takes the place of any before it, and ends with the handler.

use std::io::{self, Write};

use super::exchange::{Answer, Exchange};
use crate::footprint;
use crate::http::{Claimant, Client, Line, Rank};
use crate::link::LinkId;
use crate::shortener::{Caller, Cause, Found, Inquiry, Problem, Statistics, Subject, Wanted};

impl Exchange<'_, '_> {
    /// Call it before a scan, or before holding a page of a list or a report in memory.
    pub fn take_heavy_turn(&mut self) -> Answer {
        match self.response.turn() {
            Some(Line::Heavy) => Ok(()),
            _ => self.wait_for(Line::Heavy),
        }
    }

    /// Call it between the pieces of a long body, holding nothing large. The turn is given up for
    /// as long as the client doesn't read, and other clients go first.
    pub fn pass_heavy_turn(&mut self) -> io::Result<()> {
        self.pass_turn(Line::Heavy)
    }

    /// Likewise.
    pub fn pass_survey_turn(&mut self) -> io::Result<()> {
        self.pass_turn(Line::Survey)
    }

    pub fn take_survey_turn(&mut self) -> Answer {
        self.wait_for(Line::Survey)
    }

    /// It leaves the turn under which the answer may be held.
    pub fn inquire(&mut self, inquiry: &Inquiry) -> Result<Box<Statistics>, Problem> {
        if let Subject::Link(_) = inquiry.subject {
            self.wait_for(Line::LinkHistory)?;
        }
        self.shortener.survey_lightly(&self.caller, inquiry).unwrap_or_else(|| {
            self.take_survey_turn()?;
            self.shortener.survey(&self.caller, inquiry)
        })
    }

    /// Finds a page of the caller's links, for which it needs a heavy turn.
    pub fn find_page(&mut self, wanted: Wanted) -> Result<Found, Problem> {
        let (shortener, caller) = (self.shortener, self.caller.clone());
        shortener.find_page(&caller, wanted, &mut || self.wait_for(Line::Heavy))
    }

    /// The caller's links whose codes are nearly `code`. It leaves a heavy turn for reading them.
    pub fn find_near(&mut self, code: &str) -> Result<Vec<LinkId>, Problem> {
        let (shortener, caller) = (self.shortener, self.caller.clone());
        shortener.near_matches(&caller, code, &mut || self.wait_for(Line::Heavy))
    }

    /// Call it before reading a link that is then held while the client or the disk takes its time.
    pub fn make_room_for_link(&mut self, code: &str) -> Answer {
        if self.shortener.is_long(code) { self.take_heavy_turn() } else { Ok(()) }
    }

    pub fn take_batch_turn(&mut self) -> Answer {
        self.wait_for(Line::Batch)
    }

    /// Call it before checking a visitor's password.
    pub fn take_guess_turn(&mut self) -> Answer {
        self.wait_for(Line::Guess)
    }

    pub fn take_lookup_turn(&mut self) -> Answer {
        self.wait_for(Line::Lookup)
    }

    /// Call it before a write. Any other turn will do, since there are so few of those.
    pub fn take_disk_turn(&mut self) -> Answer {
        match self.response.turn() {
            Some(_) => Ok(()),
            None => self.wait_for(Line::Disk),
        }
    }

    fn pass_turn(&mut self, line: Line) -> io::Result<()> {
        self.response.end_turn();
        self.response.resume().flush()?;
        self.wait_for(line).map_err(io::Error::other)
    }

    fn wait_for(&mut self, line: Line) -> Answer {
        let client = match self.caller.key_id() {
            Some(id) => Client::account(id.0.get()),
            None => self.response.client(),
        };
        let rank = match &self.caller {
            Caller::Operator => Rank::Operator,
            caller if caller.is_admin() => Rank::Admin,
            _ => Rank::Ordinary,
        };
        if self.response.take_turn(line, Claimant { client, rank }) {
            footprint::make_room();
            return self.shortener.check_key(&self.caller);
        }
        Err(Cause::Busy.because(match line {
            Line::Disk => {
                "too many requests are waiting for the server's disk, so this one changed nothing; \
                 try again in a moment"
            }
            Line::Guess => "the server is busy checking other passwords; try again in a moment",
            Line::Lookup => "the server's disk is slow just now; try again in a moment",
            Line::Heavy | Line::Batch | Line::LinkHistory | Line::Survey => {
                "the server is busy with other long requests; try again in a moment, with fewer \
                 at once"
            }
        }))
    }
}
