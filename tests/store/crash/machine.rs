//! The real table and writer over a fake disk, stepped by hand.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use linklet::link::{Link, LinkId};
use linklet::store::disk::Reader;
use linklet::store::disk::frame::Format;
use linklet::store::stepped::{Chores, Reply, Snapshot, State, Writer, load};
use linklet::store::table::Direction;
use linklet::store::{Created, OpenError, Options, WriteError};

use super::disk::FakeDisk;
use crate::support::store::options;

pub struct Machine {
    pub state: Arc<State>,
    pub writer: Writer,
    snapshot: Option<Snapshot>,
}

impl Machine {
    pub fn boot(disk: &FakeDisk, table_bytes: usize) -> Result<Self, OpenError> {
        let mut random = disk.inner().random.fork();
        let options = Options { table_bytes, secret: random.u128(..).to_le_bytes(), ..options() };
        let loaded = load(disk, Path::new("data"), &options, Vec::new())?;
        let state = loaded.state.clone();
        let writer = Writer::start(Arc::new(disk.clone()), loaded, random);
        Ok(Self { state, writer, snapshot: None })
    }

    /// Creates a link in a batch of its own.
    pub fn create(&mut self, link: Link) -> Result<Link, WriteError> {
        let (reply, receipt) = Reply::pair();
        self.writer.create(link, 1.0, reply);
        self.writer.maintain();
        receipt.take().unwrap().map(|(Created::New(link) | Created::Existing(link))| link)
    }

    pub fn compact(&mut self) -> Result<(), String> {
        let (reply, receipt) = Reply::pair();
        self.writer.compact(reply);
        receipt.take().unwrap().unwrap()
    }

    pub fn start_snapshot(&mut self) {
        self.writer.do_chores(Chores { snapshot: true, ..Chores::default() });
    }

    /// False once no snapshot is running.
    pub fn step_snapshot(&mut self, links: usize) -> bool {
        self.snapshot = self.snapshot.take().or_else(|| self.writer.take_snapshot());
        let Some(snapshot) = &mut self.snapshot else { return false };
        snapshot.links_per_step = links;
        if let Some(outcome) = snapshot.step() {
            self.snapshot = None;
            self.writer.finish_snapshot(outcome);
        }
        true
    }

    pub fn finish_snapshot(&mut self) {
        while self.step_snapshot(usize::MAX) {}
    }

    /// Oldest first.
    pub fn links(&self) -> Vec<Link> {
        let mut links = Vec::new();
        self.state.scan(LinkId(0), Direction::Newer, |entry| {
            links.push(entry.to_link());
            ControlFlow::Continue(())
        });
        links
    }
}

pub fn format_of(disk: &FakeDisk) -> Format {
    Reader::of_store(disk).unwrap().unwrap().position.format
}
