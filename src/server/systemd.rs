//! What systemd gives the server and is told by it. Without systemd, none of this does anything.

use std::cell::Cell;
use std::io;
use std::os::fd::{FromRawFd, OwnedFd};
use std::thread;
use std::time::{Duration, Instant};

use sd_notify::NotifyState;

use super::listeners::Passed;
use crate::http::{self, Listener};

/// How long a start may go without progress.
const START_EXTENSION: Duration = Duration::from_secs(90);
const EXTENSION_PERIOD: Duration = Duration::from_secs(1);
/// So the scheduler may stall for two thirds of the watchdog's time and never be killed.
const FEEDS_PER_WATCHDOG_TIME: u32 = 3;

/// The socket units' sockets. Call it only once.
#[allow(unsafe_code, reason = "systemd passes sockets by number")]
pub fn passed_listeners() -> io::Result<Vec<Passed>> {
    // SAFETY: they were opened for this very process, and nothing else in it takes them.
    let own = |number| unsafe { OwnedFd::from_raw_fd(number) };
    let adopt = |(number, name)| Ok(Passed { listener: Listener::adopt(own(number))?, name });
    sd_notify::listen_fds_with_names()?.map(adopt).collect()
}

/// Call the result whenever loading has advanced: a slow start then never times out, and a stuck
/// one does.
pub fn start_extender() -> Box<dyn Fn() + Send> {
    let extended_at = Cell::new(None::<Instant>);
    Box::new(move || {
        if extended_at.get().is_none_or(|then| then.elapsed() >= EXTENSION_PERIOD) {
            extended_at.set(Some(Instant::now()));
            notify(&[
                NotifyState::Status("loading the links"),
                NotifyState::ExtendTimeoutUsec(START_EXTENSION.as_micros() as u32),
            ]);
        }
    })
}

/// `status` is the line that `systemctl status` shows.
pub fn ready(status: &str) {
    notify(&[NotifyState::Ready, NotifyState::Status(status)]);
}

/// `ready` must follow.
pub fn reloading() {
    let now = NotifyState::monotonic_usec_now().expect("Linux has a monotonic clock");
    notify(&[NotifyState::Reloading, now]);
}

pub fn stopping() {
    notify(&[NotifyState::Stopping, NotifyState::Status("saving")]);
}

/// Feeds the watchdog for as long as the scheduler that serves requests runs.
pub fn start_watchdog() -> io::Result<()> {
    let Some(time) = sd_notify::watchdog_enabled() else { return Ok(()) };
    let feed = move || {
        loop {
            match wait_for_scheduler() {
                Ok(()) => notify(&[NotifyState::Watchdog]),
                Err(error) => log::warn!("can't check the scheduler for the watchdog: {error}"),
            }
            thread::sleep(time / FEEDS_PER_WATCHDOG_TIME);
        }
    };
    thread::Builder::new().name("watchdog".into()).spawn(feed).map(drop)
}

/// A coroutine from another thread reaches the scheduler through the same poll as a request does.
fn wait_for_scheduler() -> io::Result<()> {
    http::spawn(|| ())?.wait();
    Ok(())
}

fn notify(states: &[NotifyState]) {
    if let Err(error) = sd_notify::notify(states) {
        log::warn!("can't reach systemd through NOTIFY_SOCKET: {error}");
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn the_watchdog_goes_unfed_while_a_coroutine_holds_the_scheduler() {
        http::init_runtime();
        let ((holding, is_held), (release, released)) = (mpsc::channel(), mpsc::channel());
        http::spawn(move || _ = holding.send(()).map(|()| released.recv())).unwrap();
        is_held.recv().unwrap();
        let feeder = thread::spawn(wait_for_scheduler);
        thread::sleep(Duration::from_millis(200));
        let was_fed = feeder.is_finished();
        release.send(()).unwrap();
        feeder.join().unwrap().unwrap();
        assert!(!was_fed);
    }
}
