//! The certificates of the HTTPS port: from the operator's files, or from an authority by ACME.
//!
//! Only the names given here ever get one. What a client asks for just chooses among them.

mod acme;
mod pair;
mod shelf;
mod supply;

use std::io;
use std::sync::{Arc, Mutex};

use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::crypto::ring::{Ticketer, kx_group};
use rustls::server::NoServerSessionStorage;

pub use acme::{has_account, terms_of_service};
pub use supply::Supply;

pub use crate::outbound::addresses_of;

use self::acme::Renewer;
use self::pair::Pair;
use self::shelf::{ACME_PROTOCOL, Entry, Shelf};
use crate::config::{Settings, SettingsError};
use crate::link::Time;
use crate::lock::lock;
use crate::outbound;
use crate::shortener::{Clock, OwnDomains};

/// A certificate from files is in trouble with one such part of its life left. Whatever renews it
/// should have done so with a third left.
const PARTS_OF_LIFE_TO_WARN: u32 = 10;

pub struct Certificates {
    shelf: Arc<Shelf>,
    renewer: Option<Arc<Renewer>>,
    /// Those that a certificate from files must cover.
    names: Mutex<Vec<String>>,
    clock: Arc<dyn Clock>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CertificateStatus {
    pub name: String,
    pub is_by_acme: bool,
    /// None until there is one.
    pub expires_at: Option<Time>,
    /// When the authority is next asked for one.
    pub next_attempt_at: Option<Time>,
    /// What needs the operator.
    pub error: Option<String>,
}

/// What a reload has read and found good.
pub struct Replacement(Option<Pair>);

impl Certificates {
    /// Certificates that were saved earlier are in use when this returns.
    pub fn start(
        supply: Supply,
        domains: &OwnDomains,
        clock: Arc<dyn Clock>,
    ) -> io::Result<Arc<Self>> {
        let (shelf, name) = (Arc::new(Shelf::default()), domains.base_host().to_owned());
        let renewer = match supply {
            Supply::Acme(terms) => {
                shelf.set_names(&names_of(domains));
                Some(Renewer::start(terms, shelf.clone(), clock.clone())?)
            }
            Supply::Files(pair) => {
                warn_of_uncovered(&pair, &names_of(domains));
                shelf.set_names(std::slice::from_ref(&name));
                shelf.update(Entry { name, pair: Some(pair), ..Entry::default() });
                None
            }
        };
        Ok(Arc::new(Self { shelf, renewer, names: Mutex::new(names_of(domains)), clock }))
    }

    /// TLS 1.2 and 1.3. A client keeps its own ticket, so resuming takes no memory here.
    pub fn server_config(&self) -> Result<Arc<ServerConfig>, rustls::Error> {
        // Given P-384, rustls insists on it: a round trip more for browsers, and many times the CPU.
        let kx_groups = vec![kx_group::X25519, kx_group::SECP256R1];
        let cryptography = CryptoProvider { kx_groups, ..outbound::cryptography() };
        let mut config = ServerConfig::builder_with_provider(Arc::new(cryptography))
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_cert_resolver(self.shelf.clone());
        config.session_storage = Arc::new(NoServerSessionStorage {});
        config.ticketer = Ticketer::new()?;
        config.alpn_protocols = vec![b"http/1.1".into(), b"http/1.0".into(), ACME_PROTOCOL.into()];
        Ok(Arc::new(config))
    }

    /// Call it when the domains have changed. With files, the one certificate serves them all.
    pub fn follow(&self, domains: &OwnDomains) {
        let names = names_of(domains);
        if let Some(renewer) = &self.renewer {
            self.shelf.set_names(&names);
            renewer.wake();
        } else if let Some(pair) = &self.shelf.entries()[0].pair {
            warn_of_uncovered(pair, &names);
            *lock(&self.names) = names;
        }
    }

    /// The body of `/.well-known/acme-challenge/{token}`, while the authority may ask for it.
    pub fn answer_to_challenge(&self, token: &str) -> Option<String> {
        self.shelf.answer_to(token)
    }

    /// Reads the files again. A pair that is worse than the one in use is an error.
    pub fn read_again(&self, settings: &Settings) -> Result<Replacement, SettingsError> {
        let supply = Supply::of(settings);
        if self.renewer.is_some() {
            return match supply? {
                Some(Supply::Files(_)) => Err(needs_restart()),
                _ => Ok(Replacement(None)),
            };
        }
        let entry = self.shelf.entries().remove(0);
        let pair = match supply {
            Ok(Some(Supply::Files(pair))) => self.unless_worse(pair, &entry).map(Some),
            Ok(Some(Supply::Acme(_))) => return Err(needs_restart()),
            Ok(None) => Ok(None),
            Err(error) => Err(error),
        };
        if let Err(error) = &pair {
            let error = Some(format!("the last reload failed: {error}"));
            self.shelf.update(Entry { error, ..entry });
        }
        pair.map(Replacement)
    }

    /// With ACME, a failed attempt is made again as soon as the authority's limits allow.
    pub fn reload(&self, Replacement(pair): Replacement) {
        if let Some(renewer) = &self.renewer {
            renewer.hurry();
        } else if let Some(pair) = pair {
            log::info!("the certificate in use is valid until {}", pair.life.end);
            let name = self.shelf.names().remove(0);
            self.shelf.update(Entry { name, pair: Some(pair), ..Entry::default() });
        }
    }

    /// Call it each second: the thread has no timer.
    pub fn tick(&self) {
        if let Some(renewer) = &self.renewer {
            renewer.wake_if_due();
        }
    }

    pub fn status(&self) -> Vec<CertificateStatus> {
        let (now, is_by_acme) = (self.now(), self.renewer.is_some());
        let status_of = |entry: Entry| {
            let from_files = entry.pair.as_ref().filter(|_| !is_by_acme);
            let misfit = from_files.and_then(|pair| pair.misfit(&lock(&self.names)));
            let life = entry.pair.map(|pair| pair.life);
            let ending =
                life.filter(|life| !is_by_acme && life.last_of(PARTS_OF_LIFE_TO_WARN) <= now);
            let warning = ending.map(|life| {
                let state = if life.end < now { "has expired" } else { "expires soon" };
                format!("`certificate_file` {state}; renew it, and reload")
            });
            CertificateStatus {
                name: entry.name,
                is_by_acme,
                expires_at: life.map(|life| life.end),
                next_attempt_at: entry.next_attempt,
                error: entry.error.or(warning).or(misfit),
            }
        };
        self.shelf.entries().into_iter().map(status_of).collect()
    }

    /// It doesn't wait for the thread, which an authority may be holding.
    pub fn stop(&self) {
        if let Some(renewer) = &self.renewer {
            renewer.stop();
        }
    }

    fn unless_worse(&self, new: Pair, entry: &Entry) -> Result<Pair, SettingsError> {
        let fault_of = |pair: &Pair| match self.now() {
            now if now > pair.life.end => Some(format!("expired at {}", pair.life.end)),
            now if now < pair.life.start => Some(format!("is not valid until {}", pair.life.start)),
            _ if !pair.covers(&entry.name) => Some(format!("is not for {}", entry.name)),
            _ => None,
        };
        match (fault_of(&new), entry.pair.as_ref().and_then(fault_of)) {
            (Some(fault), None) => {
                Err(SettingsError(format!("the new `certificate_file` {fault}")))
            }
            _ => Ok(new),
        }
    }

    fn now(&self) -> Time {
        Time::since_epoch(self.clock.now().unix)
    }
}

/// The default first.
fn names_of(domains: &OwnDomains) -> Vec<String> {
    let added = domains.added().iter().map(|domain| domain.host.as_str());
    [domains.base_host()].into_iter().chain(added).map(String::from).collect()
}

fn warn_of_uncovered(pair: &Pair, names: &[String]) {
    if let Some(misfit) = pair.misfit(names) {
        log::warn!("{misfit}");
    }
}

fn needs_restart() -> SettingsError {
    SettingsError("a change between ACME and `certificate_file` needs a restart".into())
}
