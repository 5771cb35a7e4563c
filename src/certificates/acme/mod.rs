//! Certificates from an authority, on a thread that nothing waits for.
//!
//! The client is our own: the crates for it need an async runtime or OpenSSL.

mod account;
mod authority;
mod folder;
mod keeper;
mod order;
mod schedule;

use std::io;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use self::account::Account;
use self::authority::{Authority, Failure};
use self::folder::Folder;
use self::keeper::{Keeper, Office};
use super::shelf::Shelf;
use super::supply::AcmeTerms;
use crate::config::{HttpsSettings, Settings};
use crate::link::Time;
use crate::lock::lock;
use crate::shortener::Clock;

/// It looks at least this often, in case the clock was set back.
const REST_MAX: Duration = Duration::from_hours(1);

pub struct Renewer {
    office: Office,
    state: Mutex<State>,
    has_work: Condvar,
}

#[derive(Default)]
struct State {
    due_at: Time,
    is_woken: bool,
    is_hurried: bool,
    is_stopped: bool,
}

/// Asks the authority where its terms are. Blocks.
pub fn terms_of_service(settings: &HttpsSettings) -> Result<Option<String>, String> {
    let authority = Authority::open(&settings.acme_directory, settings.acme_ca_file.as_deref());
    Ok(authority.map_err(|failure| failure.message)?.terms_of_service())
}

/// If so, this authority's terms have been agreed to.
pub fn has_account(settings: &Settings) -> bool {
    Account::exists(&Folder::of(&settings.data_dir, &settings.https.acme_directory))
}

impl Renewer {
    /// It asks the authority nothing until it is first woken, when challenges can be answered.
    pub fn start(
        terms: AcmeTerms,
        shelf: Arc<Shelf>,
        clock: Arc<dyn Clock>,
    ) -> io::Result<Arc<Self>> {
        let (folder, started) =
            (Folder::of(&terms.data_dir, &terms.directory), clock.now().monotonic);
        let office = Office { terms, folder, shelf, clock, started };
        let renewer = Arc::new(Self { office, state: Mutex::default(), has_work: Condvar::new() });
        let (worker, mut keepers) = (renewer.clone(), Vec::new());
        renewer.follow_names(&mut keepers);
        std::thread::Builder::new().name("acme".into()).spawn(move || worker.run(keepers))?;
        Ok(renewer)
    }

    pub fn wake(&self) {
        lock(&self.state).is_woken = true;
        self.has_work.notify_all();
    }

    pub fn wake_if_due(&self) {
        let (due_at, now) = (lock(&self.state).due_at, self.office.now());
        if due_at <= now || due_at > now.saturating_add(REST_MAX) {
            self.wake();
        }
    }

    pub fn hurry(&self) {
        lock(&self.state).is_hurried = true;
        self.wake();
    }

    pub fn stop(&self) {
        lock(&self.state).is_stopped = true;
        self.wake();
    }

    fn run(&self, mut keepers: Vec<Keeper>) {
        loop {
            let state = self.has_work.wait_while(lock(&self.state), |state| !state.is_woken);
            let mut state = state.unwrap_or_else(PoisonError::into_inner);
            if state.is_stopped {
                return;
            }
            let is_hurried = std::mem::take(&mut state.is_hurried);
            let mut due_at = self.office.now().saturating_add(REST_MAX);
            (state.is_woken, state.due_at) = (false, due_at);
            drop(state);
            self.follow_names(&mut keepers);
            for keeper in keepers.iter_mut().take_while(|_| !lock(&self.state).is_stopped) {
                if is_hurried {
                    keeper.hurry(&self.office);
                }
                due_at = due_at.min(keeper.tend(&self.office, &|time| self.pause(time)));
            }
            lock(&self.state).due_at = due_at;
        }
    }

    fn follow_names(&self, keepers: &mut Vec<Keeper>) {
        let names = self.office.shelf.names();
        keepers.retain(|keeper| names.contains(&keeper.name));
        for name in names {
            if keepers.iter().all(|keeper| keeper.name != name) {
                keepers.push(Keeper::load(name, &self.office));
            }
        }
    }

    fn pause(&self, time: Duration) -> Result<(), Failure> {
        let waited = self.has_work.wait_timeout_while(lock(&self.state), time, |it| !it.is_stopped);
        match waited.unwrap_or_else(PoisonError::into_inner).0.is_stopped {
            true => Err("the server is stopping".to_owned().into()),
            false => Ok(()),
        }
    }
}
