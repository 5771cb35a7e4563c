//! `linklet serve`: the wiring of listeners, threads and signals.

mod footprint;
mod heartbeat;
pub mod logging;

use std::io;
use std::sync::Arc;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::config::{Access, MemoryPlan, Settings, SettingsError, Source};
use crate::http::{self, ListenAddress, Listener, Server};
use crate::routes::Router;
use crate::shortener::{Clock, Shortener, StartError, Surroundings, SystemClock, secret};
use crate::store::OpenError;
use heartbeat::Heartbeat;

/// A proxy runs as another user. The socket's directory says who may connect.
const PUBLIC_SOCKET_MODE: u32 = 0o666;
const CONTROL_SOCKET_MODE: u32 = 0o600;

#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    #[error(transparent)]
    Settings(#[from] SettingsError),
    #[error(transparent)]
    Start(StartError),
    #[error(
        "the stored links don't fit in `memory`; set memory = \"{mib_needed}MiB\" or more \
         (nothing was changed)"
    )]
    TooSmall { mib_needed: usize },
    #[error("can't listen on {0}: {1}; stop what uses it, or change `listen`")]
    Listen(ListenAddress, io::Error),
    #[error("can't make the control socket {0}: {1}")]
    Control(ListenAddress, io::Error),
    #[error("can't start serving: {0}")]
    Threads(#[from] io::Error),
    #[error("the last save failed: {0}; every acknowledged link is in the journal")]
    Save(io::Error),
}

/// Serves until SIGTERM or SIGINT.
pub fn serve(source: &Source) -> Result<(), ServeError> {
    // First, so that a signal during a long start waits its turn.
    let mut signals = Signals::new([SIGTERM, SIGINT, SIGHUP])?;
    footprint::restrain_allocator();
    let settings = source.load()?;
    let instance = Instance::start(&settings, Arc::new(SystemClock::default()))?;
    footprint::release_startup_code();
    greet(&instance, &settings);
    for _ in signals.forever().take_while(|signal| *signal == SIGHUP) {
        match instance.reload(source) {
            Ok(access) => log::info!("reloaded the settings; {}", access.describe()),
            Err(error) => {
                log::error!("the settings were not reloaded, and the old ones hold: {error}")
            }
        }
    }
    log::info!("stopping");
    instance.stop()?;
    log::info!("saved and stopped");
    Ok(())
}

/// A running server.
pub struct Instance {
    shortener: Arc<Shortener>,
    address: ListenAddress,
    public: Server,
    control: Server,
    heartbeat: Heartbeat,
    started_with: Settings,
}

impl Instance {
    pub fn start(settings: &Settings, clock: Arc<dyn Clock>) -> Result<Self, ServeError> {
        let plan = MemoryPlan::new(settings)?;
        http::init_runtime();
        // Bound before the links load, so that early visitors wait and are not refused.
        let listener = Listener::bind(&settings.listen, PUBLIC_SOCKET_MODE)
            .map_err(|error| ServeError::Listen(settings.listen.clone(), error))?;
        let address = listener.address();
        let surroundings = Surroundings {
            base_url: settings.base_url_at(&address),
            clock,
            seed: secret(),
            progress: Box::new(|| ()),
        };
        let shortener =
            Shortener::open(settings, plan.clone(), surroundings).map_err(|error| match error {
                StartError::Store(OpenError::TooSmall { table_bytes_needed }) => {
                    ServeError::TooSmall {
                        mib_needed: plan.mib_needed(settings, table_bytes_needed),
                    }
                }
                other => ServeError::Start(other),
            })?;
        let control_address = ListenAddress::Unix(settings.control_socket());
        let control_listener = Listener::bind(&control_address, CONTROL_SOCKET_MODE)
            .map_err(|error| ServeError::Control(control_address, error))?;
        let control_router = Arc::new(Router::control(shortener.clone()));
        let public_router = Arc::new(Router::public(shortener.clone(), settings));
        Ok(Self {
            control: Server::start(
                vec![control_listener],
                control_router,
                plan.control_connections,
            )?,
            public: Server::start(vec![listener], public_router, plan.connections)?,
            heartbeat: Heartbeat::start(shortener.clone())?,
            shortener,
            address,
            started_with: settings.clone(),
        })
    }

    pub fn address(&self) -> &ListenAddress {
        &self.address
    }

    /// Reads the settings again, and takes over those that can change while serving.
    pub fn reload(&self, source: &Source) -> Result<Access, SettingsError> {
        let read = source.load()?;
        let settings = self.started_with.reloaded_from(&read);
        self.shortener.reload(&settings).map_err(|error| SettingsError(error.to_string()))?;
        for name in settings.differences_needing_restart(&read) {
            log::warn!("the change to `{name}` takes effect at the next restart");
        }
        Ok(settings.access())
    }

    /// Finishes the requests that have begun, and saves.
    pub fn stop(self) -> Result<(), ServeError> {
        self.public.stop();
        self.control.stop();
        self.heartbeat.stop();
        self.shortener.close().map_err(ServeError::Save)
    }
}

fn greet(instance: &Instance, settings: &Settings) {
    let status = instance.shortener.status();
    log::info!(
        "{} links in {}, with room for about {}",
        status.usage.links,
        settings.data_dir.display(),
        status.usage.links_capacity,
    );
    log::info!("{}", settings.access().describe());
    let base_url = instance.shortener.base_url();
    if settings.base_url.is_none() && settings.access() != Access::LocalTrial {
        log::warn!("`base_url` is not set, so short URLs start with {base_url}");
    }
    if status.keys == 0 {
        log::info!("there is no key yet; make one with `linklet key create NAME --admin`");
    }
    log::info!("listening on {}", instance.address);
}
