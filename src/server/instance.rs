//! One running server: its listeners, links and threads.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use super::control::Control;
use super::heartbeat::Heartbeat;
use super::listeners::{Listeners, Passed, tcp_address};
use super::{ServeError, metrics, rescue};
use crate::certificates::{Certificates, Supply};
use crate::config::{Access, MemoryPlan, Settings, SettingsError, Source};
use crate::http::{self, ListenAddress, Listener, Server};
use crate::lock::lock;
use crate::notify::{Notifier, Watch};
use crate::routes::{Router, Services};
use crate::shortener::{Clock, Shortener, StartError, Surroundings, secret};
use crate::store::OpenError;

pub struct Instance {
    pub(super) shortener: Arc<Shortener>,
    /// Never empty. The one that most clients can reach is first.
    pub(super) addresses: Vec<ListenAddress>,
    pub(super) metrics_address: Option<SocketAddr>,
    pub(super) https_address: Option<SocketAddr>,
    pub(super) http_address: Option<SocketAddr>,
    written_listen: ListenAddress,
    written_https_listen: Option<SocketAddr>,
    pub(super) certificates: Option<Arc<Certificates>>,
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
        passed: Vec<Passed>,
        written: &Settings,
        clock: Arc<dyn Clock>,
        progress: Box<dyn Fn() + Send>,
    ) -> Result<Self, ServeError> {
        let plan = MemoryPlan::new(written)?;
        let supply = Supply::of(written)?;
        http::init_runtime();
        // Bound before the links load, so that early visitors wait and are not refused.
        let Listeners { plain: mut listeners, https, http } = Listeners::open(passed, written)?;
        let [https_address, http_address] =
            [&https, &http].map(|it| it.first().and_then(tcp_address));
        let addresses: Vec<_> = listeners.iter().map(Listener::address).collect();
        // The address in use decides whether this is a local trial.
        let mut settings = Settings { listen: addresses[0].clone(), ..written.clone() };
        settings.https.listen = https_address;
        let metrics_port = settings.metrics_listen.map(metrics::Port::reserve).transpose()?;
        let (shortener, plan) = open(&settings, plan, clock.clone(), progress)?;
        let domains = shortener.domains();
        let certificates =
            supply.map(|it| Certificates::start(it, &domains, clock.clone())).transpose()?;
        if let Some(certificates) = &certificates {
            let tls = certificates.server_config()?;
            listeners.extend(https.into_iter().map(|listener| listener.https(tls.clone())));
            listeners.extend(http.into_iter().map(Listener::http));
        }
        let notifier = Notifier::start(&settings.notify, shortener.base_url(), clock)?;
        // Before any request, so that whatever one causes is news.
        let notices =
            notifier.clone().map(|it| (it, Watch::starting_from(&shortener, certificates.clone())));
        let services = Services { notifier: notifier.clone(), certificates: certificates.clone() };
        let control =
            Control::start(shortener.clone(), services.clone(), plan.control_connections)?;
        let public_router = Arc::new(Router::public(shortener.clone(), services));
        let public = Server::start(listeners, public_router, plan.connections)?;
        // Now that challenges can be answered.
        certificates.iter().for_each(|certificates| certificates.tick());
        let connections = Box::new(public.connection_gauge());
        let sources = metrics::Sources {
            shortener: shortener.clone(),
            connections,
            certificates: certificates.clone(),
        };
        Ok(Self {
            metrics_address: metrics_port.map(|port| port.serve(sources)).transpose()?,
            heartbeat: Heartbeat::start(
                shortener.clone(),
                control,
                notices,
                certificates.clone().zip(Some(domains)),
            )?,
            certificates,
            https_address,
            http_address,
            written_https_listen: written.https.listen,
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

    pub fn https_address(&self) -> Option<SocketAddr> {
        self.https_address
    }

    pub fn http_address(&self) -> Option<SocketAddr> {
        self.http_address
    }

    /// Reads the settings again, and takes over those that can change while serving.
    pub fn reload(&self, source: &Source) -> Result<Access, SettingsError> {
        let mut read = source.load()?;
        if read.listen == self.written_listen {
            read.listen = self.address().clone();
        }
        let replacement = self.certificates.as_ref().map(|it| it.read_again(&read)).transpose()?;
        if read.https.listen == self.written_https_listen {
            read.https.listen = self.https_address;
        }
        let reloaded = self.shortener.reload(&read);
        let mut waiting = reloaded.map_err(|error| SettingsError(error.to_string()))?;
        if let Some((certificates, replacement)) = self.certificates.as_ref().zip(replacement) {
            certificates.reload(replacement);
        }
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
        if let Some(certificates) = &self.certificates {
            certificates.stop();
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
