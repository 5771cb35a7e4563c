//! Settings, and the memory plan that follows from them.

mod plan;
#[cfg(test)]
mod tests;
mod values;
mod written;

use std::path::{Path, PathBuf};
use std::time::Duration;

use ipnet::IpNet;
use url::Url;

pub use plan::MemoryPlan;
pub use written::Written;

use crate::abuse::{DomainSet, Mode};
use crate::admission::Policies;
use crate::http::ListenAddress;

const SYSTEM_FILE: &str = "/etc/linklet/linklet.toml";

/// Every setting, checked and with its default filled in.
#[derive(Clone)]
pub struct Settings {
    pub listen: ListenAddress,
    pub base_url: Option<Url>,
    pub data_dir: PathBuf,
    pub memory_bytes: usize,
    pub max_connections: Option<usize>,
    pub public: Option<bool>,
    pub anonymous_expires_in: Option<Duration>,
    pub trusted_proxies: Vec<IpNet>,
    pub ipv6_prefix: u8,
    pub snapshot_interval: Duration,
    pub schemes: Vec<String>,
    pub metrics_listen: Option<std::net::SocketAddr>,
    pub redirect: RedirectSettings,
    pub limits: Policies,
    pub sketch_depth: usize,
    pub sketch_width: Option<usize>,
    pub abuse: AbuseSettings,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RedirectSettings {
    pub status: u16,
    pub max_age: Duration,
    pub not_found: Option<Url>,
}

#[derive(Clone)]
pub struct AbuseSettings {
    pub detector: Mode,
    pub blocklist_files: Vec<PathBuf>,
    pub trusted_domains: DomainSet,
    pub allowed_domains: DomainSet,
}

/// Who may shorten without a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Private,
    /// Only someone at this machine.
    LocalTrial,
    Public,
}

/// Where settings come from. It is kept, so that a reload reads the same places.
#[derive(Clone, Default)]
pub struct Source {
    pub file: Option<PathBuf>,
    /// Flags and variables, which beat the file.
    pub overrides: Written,
}

/// Wrong settings. The message names the place.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SettingsError(pub String);

impl Source {
    /// The file that `load` reads, if any.
    pub fn path(&self) -> Option<&Path> {
        self.file.as_deref().or(Some(Path::new(SYSTEM_FILE)).filter(|path| path.exists()))
    }

    pub fn load(&self) -> Result<Settings, SettingsError> {
        let in_file = match self.path() {
            Some(path) => Written::read(path)?,
            None => Written::default(),
        };
        Ok(self.overrides.clone().over(in_file))
    }
}

impl Settings {
    pub fn access(&self) -> Access {
        let on_loopback = matches!(self.listen, ListenAddress::Tcp(at) if at.ip().is_loopback());
        match self.public {
            Some(true) => Access::Public,
            None if on_loopback && self.base_url.is_none() => Access::LocalTrial,
            _ => Access::Private,
        }
    }

    /// The start of every short URL, for a server that listens at `bound`.
    pub fn base_url_at(&self, bound: &ListenAddress) -> Url {
        self.base_url.clone().unwrap_or_else(|| {
            let mut url = Url::parse("http://localhost").expect("a valid literal");
            if let ListenAddress::Tcp(address) = bound {
                url.set_port(Some(address.port())).expect("an http URL takes a port");
                if !address.ip().is_unspecified() {
                    url.set_ip_host(address.ip()).expect("an http URL takes a host");
                }
            }
            url
        })
    }

    /// These settings, with the parts of `read` that a running server can take over.
    pub fn reloaded_from(&self, read: &Self) -> Self {
        Self {
            public: read.public,
            redirect: read.redirect.clone(),
            limits: read.limits.clone(),
            abuse: read.abuse.clone(),
            ..self.clone()
        }
    }

    /// The names of the other settings in which `read` differs.
    pub fn differences_needing_restart(&self, read: &Self) -> impl Iterator<Item = &'static str> {
        let settings = [
            ("listen", self.listen != read.listen),
            ("base_url", self.base_url != read.base_url),
            ("data_dir", self.data_dir != read.data_dir),
            ("memory", self.memory_bytes != read.memory_bytes),
            ("max_connections", self.max_connections != read.max_connections),
            ("anonymous_expires_in", self.anonymous_expires_in != read.anonymous_expires_in),
            ("trusted_proxies", self.trusted_proxies != read.trusted_proxies),
            ("ipv6_prefix", self.ipv6_prefix != read.ipv6_prefix),
            ("snapshot_interval", self.snapshot_interval != read.snapshot_interval),
            ("schemes", self.schemes != read.schemes),
            ("metrics_listen", self.metrics_listen != read.metrics_listen),
            ("sketch.depth", self.sketch_depth != read.sketch_depth),
            ("sketch.width", self.sketch_width != read.sketch_width),
        ];
        settings.into_iter().filter_map(|(name, differs)| differs.then_some(name))
    }

    pub fn control_socket(&self) -> PathBuf {
        self.data_dir.join("control.sock")
    }
}

impl Access {
    pub fn name(self) -> &'static str {
        match self {
            Self::Private => "private",
            Self::LocalTrial => "local_trial",
            Self::Public => "public",
        }
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::Private => "private: shortening needs a key",
            Self::LocalTrial => {
                "local trial: shortening needs no key from this machine; \
                 set `base_url` and `public` to serve others"
            }
            Self::Public => "public: anyone may shorten, within the limits",
        }
    }
}
