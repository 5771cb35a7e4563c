//! The thread that does each second's housekeeping.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::control::Control;
use super::rescue::Rescue;
use crate::certificates::Certificates;
use crate::notify::{Notifier, Watch};
use crate::shortener::{OwnDomains, Shortener};

const PERIOD: Duration = Duration::from_secs(1);

pub struct Heartbeat {
    stop: mpsc::Sender<()>,
    thread: JoinHandle<()>,
}

impl Heartbeat {
    /// `control` stops when the heartbeat does. `certificates` come with the domains that they know.
    pub fn start(
        shortener: Arc<Shortener>,
        mut control: Control,
        mut notices: Option<(Arc<Notifier>, Watch)>,
        mut certificates: Option<(Arc<Certificates>, Arc<OwnDomains>)>,
    ) -> std::io::Result<Self> {
        let (stop, stopped) = mpsc::channel();
        let thread = thread::Builder::new().name("heartbeat".into()).spawn(move || {
            let mut rescue = Rescue::default();
            while stopped.recv_timeout(PERIOD) == Err(RecvTimeoutError::Timeout) {
                // Before the tick, whose retry may hide that the disk has failed.
                if let Some((notifier, watch)) = &mut notices {
                    notifier.tell(watch.look(&shortener));
                }
                shortener.tick();
                let is_lost = shortener.store().is_lost();
                if let Some((certificates, known)) = &mut certificates {
                    let domains = shortener.domains();
                    if !Arc::ptr_eq(known, &domains) {
                        certificates.follow(&domains);
                        *known = domains;
                    }
                    certificates.tick();
                }
                rescue.tend(&shortener, is_lost);
                control.tend(is_lost);
            }
        })?;
        Ok(Self { stop, thread })
    }

    pub fn stop(self) {
        drop(self.stop);
        if self.thread.join().is_err() {
            log::error!("the housekeeping thread had failed");
        }
    }
}
