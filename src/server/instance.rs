//! One running server: its listeners, links and threads.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use super::control::Control;
use super::heartbeat::Heartbeat;
use super::{ServeError, metrics, rescue};
use crate::config::{Access, MemoryPlan, Settings, SettingsError, Source};
use crate::http::{self, ListenAddress, Listener, Server};
use crate::lock::lock;
use crate::notify::{Notifier, Watch};
use crate::routes::Router;
use crate::shortener::{Clock, Shortener, StartError, Surroundings, secret};
use crate::store::OpenError;

/// A proxy runs as another user. The socket's directory says who may connect.
const PUBLIC_SOCKET_MODE: u32 = 0o666;

pub struct Instance {
    pub(super) shortener: Arc<Shortener>,
    /// Never empty. The one that most clients can reach is first.
    pub(super) addresses: Vec<ListenAddress>,
    pub(super) metrics_address: Option<SocketAddr>,
    written_listen: ListenAddress,
    pub(super) notifier: Option<Arc<Notifier>>,
    public: Server,
    heartbeat: Heartbeat,
}

impl Instance {
    pub fn start(settings: &Settings, clock: Arc<dyn Clock>) -> Result<Self, ServeError> {
        Self::start_on(Vec::new(), settings, clock, Box::new(|| ()))
    }

    /// Any `passed` listeners take the place of `listen`. `progress` is called while links load.
    pub(super) fn start_on(
        passed: Vec<Listener>,
        written: &Settings,
        clock: Arc<dyn Clock>,
        progress: Box<dyn Fn() + Send>,
    ) -> Result<Self, ServeError> {
        let plan = MemoryPlan::new(written)?;
        http::init_runtime();
        // Bound before the links load, so that early visitors wait and are not refused.
        let listeners = public_listeners(passed, &written.listen)?;
        let addresses: Vec<_> = listeners.iter().map(Listener::address).collect();
        // The address in use decides whether this is a local trial.
        let settings = Settings { listen: addresses[0].clone(), ..written.clone() };
        let metrics_port = settings.metrics_listen.map(metrics::Port::reserve).transpose()?;
        let (shortener, plan) = open(&settings, plan, clock.clone(), progress)?;
        let notifier = Notifier::start(&settings.notify, shortener.base_url(), clock)?;
        // Before any request, so that whatever one causes is news.
        let notices = notifier.clone().map(|it| (it, Watch::starting_from(&shortener)));
        let control =
            Control::start(shortener.clone(), notifier.clone(), plan.control_connections)?;
        let public_router = Arc::new(Router::public(shortener.clone(), notifier.clone()));
        let public = Server::start(listeners, public_router, plan.connections)?;
        let connections = Box::new(public.connection_gauge());
        let sources = metrics::Sources { shortener: shortener.clone(), connections };
        Ok(Self {
            metrics_address: metrics_port.map(|port| port.serve(sources)).transpose()?,
            heartbeat: Heartbeat::start(shortener.clone(), control, notices)?,
            notifier,
            public,
            shortener,
            addresses,
            written_listen: written.listen.clone(),
        })
    }

    pub fn address(&self) -> &ListenAddress {
        &self.addresses[0]
    }

    /// Reads the settings again, and takes over those that can change while serving.
    pub fn reload(&self, source: &Source) -> Result<Access, SettingsError> {
        let mut read = source.load()?;
        if read.listen == self.written_listen {
            read.listen = self.address().clone();
        }
        let reloaded = self.shortener.reload(&read);
        let mut waiting = reloaded.map_err(|error| SettingsError(error.to_string()))?;
        match &self.notifier {
            Some(notifier) => notifier.reload(&read.notify),
            None if read.notify.url.is_some() => waiting.push("notify.url".into()),
            None => {}
        }
        for key in waiting {
            log::warn!("the change to `{key}` takes effect at the next restart");
        }
        Ok(self.shortener.settings().access())
    }

    /// Finishes the requests that have begun, and saves.
    pub fn stop(self) -> Result<(), ServeError> {
        // First, since a request may be waiting for a test notice.
        if let Some(notifier) = &self.notifier {
            notifier.stop();
        }
        self.public.stop();
        self.heartbeat.stop();
        let store = self.shortener.store();
        let rescued = store.is_lost().then(|| rescue::save_to_file(&self.shortener));
        match (rescued, self.shortener.close()) {
            (Some(Ok(report)), _) => Err(ServeError::Rescued(report.file)),
            (Some(Err(error)), _) => Err(ServeError::Lost(error.into())),
            (None, Err(_)) if store.status().is_lost => {
                Err(ServeError::Lost("its files went during the last save".into()))
            }
            (None, closed) => closed.map_err(ServeError::Save),
        }
    }
}

fn public_listeners(
    mut passed: Vec<Listener>,
    listen: &ListenAddress,
) -> Result<Vec<Listener>, ServeError> {
    if passed.is_empty() {
        let bound = Listener::bind(listen, PUBLIC_SOCKET_MODE);
        return Ok(vec![bound.map_err(|error| ServeError::Listen(listen.clone(), error))?]);
    }
    let is_default = *listen == Settings::default().listen;
    if !is_default && passed.iter().all(|it| it.address() != *listen) {
        log::warn!(
            "`listen = \"{listen}\"` has no effect, since systemd passed the sockets; set \
             ListenStream= with `systemctl edit linklet.socket`"
        );
    }
    passed.sort_by_key(|listener| match listener.address() {
        ListenAddress::Tcp(address) => u8::from(address.ip().is_loopback()),
        ListenAddress::Unix(_) => 2,
    });
    Ok(passed)
}

/// Loads the links, for which the blocklist makes way. Gives the plan that came of it.
fn open(
    settings: &Settings,
    mut plan: MemoryPlan,
    clock: Arc<dyn Clock>,
    progress: Box<dyn Fn() + Send>,
) -> Result<(Arc<Shortener>, MemoryPlan), ServeError> {
    if plan.listed_domains > 0 {
        plan.fit_stored_links(settings, &progress)
            .map_err(|error| ServeError::Start(error.into()))?;
    }
    let progress = Arc::new(Mutex::new(progress));
    loop {
        let (base_url, progress) = (settings.base_url_at(&settings.listen), progress.clone());
        let progress = Box::new(move || lock(&progress)());
        let surroundings =
            Surroundings { base_url, clock: clock.clone(), seed: secret(), progress };
        let needed = match Shortener::open(settings, plan.clone(), surroundings) {
            Ok(shortener) => return Ok((shortener, plan)),
            Err(StartError::Store(OpenError::TooSmall { table_bytes_needed })) => {
                table_bytes_needed
            }
            Err(other) => return Err(ServeError::Start(other)),
        };
        // Should the measure ever fall short, the links still come first.
        let tried = plan.table_bytes;
        plan.make_room_for_links(needed);
        if plan.table_bytes <= tried {
            return Err(ServeError::TooSmall { mib_needed: plan.mib_needed(settings, needed) });
        }
    }
}
