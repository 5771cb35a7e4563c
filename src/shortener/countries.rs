//! Visitors' countries from `country_database`: a thread reads the file, and a cache spares it.

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use ipnet::IpNet;
use siphasher::sip::SipHasher13;

use super::Shortener;
use crate::config::Settings;
use crate::link::Country;
use crate::lock::lock;
use crate::mmdb::Database;
use crate::store::history::Locate;

/// They take 44 KiB.
const CACHED_NETWORKS: usize = 2048;

pub struct Countries {
    /// Held while the file is read, so never by the scheduler.
    source: Mutex<Option<Source>>,
    /// Empty without a database. An address has one place in it, by its /24 or /48.
    cache: Mutex<Vec<Option<Located>>>,
    hasher: SipHasher13,
}

type Located = (IpNet, Option<Country>);

pub struct Source {
    database: Database,
    has_failed: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("can't use {} as `country_database`: {cause}", path.display())]
pub struct CountryDatabaseError {
    path: PathBuf,
    cause: std::io::Error,
}

pub fn check_country_database(settings: &Settings) -> Result<(), CountryDatabaseError> {
    Source::of(settings).map(drop)
}

impl Source {
    pub fn of(settings: &Settings) -> Result<Option<Self>, CountryDatabaseError> {
        let Some(path) = &settings.country_database else { return Ok(None) };
        match Database::open(path) {
            Ok(database) => Ok(Some(Self { database, has_failed: false })),
            Err(cause) => Err(CountryDatabaseError { path: path.clone(), cause }),
        }
    }
}

impl Countries {
    pub fn new(key: [u8; 16]) -> Self {
        let hasher = SipHasher13::new_with_key(&key);
        Self { source: Mutex::default(), cache: Mutex::default(), hasher }
    }

    pub fn replace(&self, new: Option<Source>) {
        let mut source = lock(&self.source);
        let mut cache = lock(&self.cache);
        cache.clear();
        cache.resize(if new.is_some() { CACHED_NETWORKS } else { 0 }, None);
        // Closing a file can wait for the disk too.
        drop(cache);
        *source = new;
    }

    /// For statistics, which ask from a plain thread.
    pub fn locator(self: &Arc<Self>) -> Locate {
        let countries = self.clone();
        Box::new(move |address, may_read| {
            countries
                .cached(address)
                .unwrap_or_else(|| may_read.then(|| countries.read(address))?)
        })
    }

    fn cached(&self, address: IpAddr) -> Option<Option<Country>> {
        let cache = lock(&self.cache);
        if cache.is_empty() {
            return Some(None);
        }
        let (network, country) = cache[self.place_of(address)]?;
        network.contains(&address).then_some(country)
    }

    fn read(&self, address: IpAddr) -> Option<Country> {
        let mut source = lock(&self.source);
        let Source { database, has_failed } = source.as_mut()?;
        match database.find(address) {
            Ok(located) => {
                lock(&self.cache)[self.place_of(address)] = Some(located);
                located.1
            }
            Err(error) => {
                if !std::mem::replace(has_failed, true) {
                    log::warn!(
                        "can't read `country_database`, so some visitors have no country: {error}; \
                         put a whole file in its place, and reload"
                    );
                }
                None
            }
        }
    }

    fn place_of(&self, address: IpAddr) -> usize {
        let hash = match address {
            IpAddr::V4(ip) => self.hasher.hash(&ip.octets()[..3]),
            IpAddr::V6(ip) => self.hasher.hash(&ip.octets()[..6]),
        };
        hash as usize % CACHED_NETWORKS
    }
}

impl Shortener {
    /// What [`Self::read_country`] would give, if that is known at once. It allocates nothing.
    pub fn cached_country(&self, address: IpAddr) -> Option<Option<Country>> {
        self.countries.cached(address)
    }

    /// It needs a turn. Yields.
    pub fn read_country(self: &Arc<Self>, address: IpAddr) -> Option<Country> {
        self.offload_lookup(move |shortener| shortener.countries.read(address))
    }
}
