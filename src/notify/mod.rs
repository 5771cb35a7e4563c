//! Notices to the operator, as POSTs to `[notify] url`.
//!
//! The heartbeat looks for news and adds it to the schedule. One thread sends what is due, and
//! nothing waits for that thread but a test.

mod inert;
mod news;
mod receiver;
mod schedule;
mod watch;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use url::Url;

pub use watch::Watch;

use self::news::{Happening, News};
use self::receiver::{Receiver, Undelivered};
use self::schedule::{Fate, Notice, Schedule};
use crate::config::NotifySettings;
use crate::link::Time;
use crate::lock::lock;
use crate::shortener::{Clock, secret};

pub struct Notifier {
    state: Mutex<State>,
    has_work: Condvar,
    base_url: Url,
    clock: Arc<dyn Clock>,
}

#[derive(Default)]
struct State {
    /// None once a reload has taken the URL away.
    receiver: Option<Receiver>,
    schedule: Schedule,
    /// Whoever waits for the one test that may run.
    tester: Option<may::sync::mpsc::Sender<Result<(), TestError>>>,
    last_delivery: Option<Time>,
    last_failure: Option<(Time, String)>,
    is_stopped: bool,
}

/// Since the start, or since the receiver was changed. Tests count too.
#[derive(Clone, Debug, PartialEq)]
pub struct NoticeStatus {
    /// With any port. The rest of the URL is a secret.
    pub host: String,
    pub last_delivery: Option<Time>,
    /// When, and why. It is None again after a delivery.
    pub last_failure: Option<(Time, String)>,
    /// Notices that are being grouped, or await a retry.
    pub waiting: usize,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum TestError {
    #[error("notices are off; set `url` under `[notify]`, and restart")]
    Off,
    #[error("another test notice is on its way; try again in a moment")]
    Busy,
    #[error("the server is stopping, and can't wait to hear whether the test notice arrives")]
    Stopping,
    #[error("the test notice to {host} failed: {cause}")]
    Undelivered { host: String, cause: String },
}

/// All that may be shown of `[notify] url`.
pub fn host_in(settings: &NotifySettings) -> Option<String> {
    Receiver::of(settings).map(|receiver| receiver.host().into())
}

impl Notifier {
    /// Without a URL there is no notifier, and no thread.
    pub fn start(
        settings: &NotifySettings,
        base_url: &Url,
        clock: Arc<dyn Clock>,
    ) -> std::io::Result<Option<Arc<Self>>> {
        let Some(receiver) = Receiver::of(settings) else { return Ok(None) };
        let notifier = Arc::new(Self {
            state: Mutex::new(State { receiver: Some(receiver), ..State::default() }),
            has_work: Condvar::new(),
            base_url: base_url.clone(),
            clock,
        });
        let sender = notifier.clone();
        std::thread::Builder::new().name("notify".into()).spawn(move || sender.send_all())?;
        Ok(Some(notifier))
    }

    /// Call it each second, even with no news: the thread has no timer.
    pub fn tell(&self, news: impl Iterator<Item = News>) {
        let mut state = lock(&self.state);
        if state.receiver.is_some() {
            news.for_each(|news| state.schedule.add(news));
        }
        if state.schedule.waiting() > 0 {
            self.has_work.notify_one();
        }
    }

    /// What is waiting goes to the new receiver, or is dropped if there is none.
    pub fn reload(&self, settings: &NotifySettings) {
        let (receiver, mut state) = (Receiver::of(settings), lock(&self.state));
        if receiver == state.receiver {
            return;
        }
        match receiver {
            Some(_) => state.schedule.retry_at_once(),
            None => state.schedule = Schedule::default(),
        }
        (state.receiver, state.last_delivery, state.last_failure) = (receiver, None, None);
    }

    /// Sends a test notice, once, after any attempt that is under way. Yields until it knows.
    pub fn test(&self) -> Result<(), TestError> {
        let (tester, outcome) = may::sync::mpsc::channel();
        match &mut *lock(&self.state) {
            State { is_stopped: true, .. } => return Err(TestError::Stopping),
            State { tester: Some(_), .. } => return Err(TestError::Busy),
            state => state.tester = Some(tester),
        }
        self.has_work.notify_one();
        outcome.recv().unwrap_or(Err(TestError::Stopping))
    }

    /// None while notices are off.
    pub fn status(&self) -> Option<NoticeStatus> {
        let state = lock(&self.state);
        Some(NoticeStatus {
            host: state.receiver.as_ref()?.host().into(),
            last_delivery: state.last_delivery,
            last_failure: state.last_failure.clone(),
            waiting: state.schedule.waiting(),
        })
    }

    /// Ends a test's wait, and doesn't wait for the thread, which a receiver may be holding.
    pub fn stop(&self) {
        let mut state = lock(&self.state);
        (state.is_stopped, state.tester) = (true, None);
        self.has_work.notify_one();
        if let waiting @ 1.. = state.schedule.waiting() {
            log::warn!("notices that are not yet delivered, and won't be tried again: {waiting}");
        }
    }

    fn send_all(&self) {
        let mut state = lock(&self.state);
        while !state.is_stopped {
            let has_test = state.tester.is_some();
            let due = state.schedule.due(self.clock.now().monotonic, new_id);
            if !has_test && due.is_none() {
                state = self.has_work.wait(state).unwrap_or_else(PoisonError::into_inner);
                continue;
            }
            drop(state);
            // One of each in turn, so that neither can starve the other.
            if has_test {
                self.send_test();
            }
            if let Some(notice) = due {
                self.send(&notice);
            }
            state = lock(&self.state);
        }
    }

    fn send_test(&self) {
        let news = News { count: 1, latest: Happening::Test, at: self.now() };
        let outcome = match self.attempt(&Notice { id: new_id(), news }) {
            Some((_, Ok(()))) => Ok(()),
            Some((receiver, Err(Undelivered { cause, .. }))) => {
                Err(TestError::Undelivered { host: receiver.host().into(), cause })
            }
            None => Err(TestError::Off),
        };
        let tester = lock(&self.state).tester.take();
        if let Some(tester) = tester {
            // It waits until this is sent.
            let _ = tester.send(outcome);
        }
    }

    fn send(&self, notice: &Notice) {
        let Some((receiver, outcome)) = self.attempt(notice) else { return };
        let mut state = lock(&self.state);
        let Err(Undelivered { cause, retry_after, is_final }) = outcome else {
            return state.schedule.remove(notice);
        };
        if state.receiver.as_ref() != Some(&receiver) {
            // It is still due, for the new one.
            return;
        }
        if is_final {
            state.schedule.remove(notice);
        }
        let host = receiver.host();
        match state.schedule.failed(notice, retry_after, self.clock.now().monotonic) {
            Fate::FirstRetry => {
                log::warn!("a notice to {host} failed, and will be retried: {cause}")
            }
            Fate::LaterRetry => log::debug!("a notice to {host} failed again: {cause}"),
            Fate::GivenUp => log::error!("a notice to {host} failed, and is given up: {cause}"),
        }
    }

    /// Posts it and notes how that went, unless notices are off by now.
    fn attempt(&self, notice: &Notice) -> Option<(Receiver, Result<(), Undelivered>)> {
        let receiver = {
            let state = lock(&self.state);
            state.receiver.clone().filter(|_| !state.is_stopped)?
        };
        // ureq panics if it can't start the thread that looks up a name.
        let post = AssertUnwindSafe(|| receiver.post(notice, &self.base_url, self.now()));
        let outcome = catch_unwind(post)
            .unwrap_or_else(|_| Err(Undelivered::because("the server's log says why".into())));
        let mut state = lock(&self.state);
        match &outcome {
            _ if state.receiver.as_ref() != Some(&receiver) => {}
            Ok(()) => {
                state.last_delivery = Some(self.now());
                if state.last_failure.take().is_some() {
                    log::info!("notices reach {} again", receiver.host());
                    state.schedule.retry_at_once();
                }
            }
            Err(Undelivered { cause, .. }) => {
                state.last_failure = Some((self.now(), cause.clone()))
            }
        }
        drop(state);
        Some((receiver, outcome))
    }

    fn now(&self) -> Time {
        Time::since_epoch(self.clock.now().unix)
    }
}

fn new_id() -> u128 {
    u128::from_le_bytes(secret())
}
