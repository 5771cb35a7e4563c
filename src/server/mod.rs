//! `linklet serve`: the wiring of listeners, threads and signals.

mod control;
mod error;
mod heartbeat;
mod instance;
mod listeners;
pub mod logging;
mod memory_cap;
mod metrics;
mod rescue;
mod spare;
mod systemd;

use std::sync::Arc;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

pub use error::ServeError;
pub use instance::Instance;
pub use spare::Spare;

use crate::config::{Access, Source};
use crate::footprint;
use crate::shortener::SystemClock;

/// Serves until SIGTERM or SIGINT.
pub fn serve(source: &Source) -> Result<(), ServeError> {
    // First, so that a signal during a long start waits its turn.
    let mut signals = Signals::new([SIGTERM, SIGINT, SIGHUP])?;
    footprint::restrain_allocator();
    let settings = source.load()?;
    memory_cap::check(settings.memory)?;
    let passed = systemd::passed_listeners().map_err(ServeError::Passed)?;
    let clock = Arc::new(SystemClock::default());
    footprint::prepare();
    let instance = Instance::start_on(passed, &settings, clock, systemd::start_extender())?;
    systemd::start_watchdog()?;
    footprint::settle(settings.memory);
    let listening = greet(&instance);
    log::logger().flush();
    systemd::ready(&listening);
    for signal in signals.forever() {
        if signal != SIGHUP {
            break;
        }
        systemd::reloading();
        footprint::make_room();
        match instance.reload(source) {
            Ok(access) => log::info!("reloaded the settings; {}", access.describe()),
            Err(error) => {
                log::error!("the settings were not reloaded, and the old ones hold: {error}")
            }
        }
        log::logger().flush();
        systemd::ready(&listening);
    }
    log::info!("stopping");
    systemd::stopping();
    instance.stop()?;
    log::info!("saved and stopped");
    Ok(())
}

/// Returns its last line, which says where the server listens.
fn greet(instance: &Instance) -> String {
    let shortener = &instance.shortener;
    let settings = shortener.settings();
    let status = shortener.status();
    log::info!(
        "links in {}: {}, with room for about {}",
        settings.data_dir.display(),
        status.usage.links,
        status.usage.links_capacity,
    );
    for file in rescue::saved_files(&settings.data_dir) {
        log::warn!(
            "{} was saved when the data directory had been lost. Delete it if those links are here \
             again; restoring it would replace the present store",
            file.display()
        );
    }
    log::info!("{}", settings.access().describe());
    if settings.base_url.is_none() && settings.access() != Access::LocalTrial {
        log::warn!("`base_url` is not set, so short URLs start with {}", shortener.base_url());
    }
    if status.keys == 0 {
        log::info!("there is no key yet; make one with `linklet key create NAME --admin`");
    }
    if let Some(notices) = instance.notifier.as_ref().and_then(|notifier| notifier.status()) {
        log::info!("notices go to {}", notices.host);
    }
    if let Some(address) = instance.metrics_address {
        log::info!("metrics are at http://{address}/metrics");
    }
    if let Some(address) = instance.https_address {
        let http = instance.http_address.map(|address| format!(", and HTTP on {address}"));
        log::info!("serving HTTPS on {address}{}", http.unwrap_or_default());
    } else if settings.https.http_listen.is_some() || settings.https.certificate_file.is_some() {
        log::warn!("HTTPS is off, since `[https]` has no `listen`");
    }
    for certificate in instance.certificates.iter().flat_map(|it| it.status()) {
        if let Some(error) = certificate.error {
            log::warn!("the certificate for {} needs attention: {error}", certificate.name);
        }
    }
    let addresses: Vec<_> = instance.addresses.iter().map(ToString::to_string).collect();
    let listening = format!("listening on {}", addresses.join(" and "));
    log::info!("{listening}");
    listening
}
