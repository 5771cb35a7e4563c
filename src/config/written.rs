//! Settings as someone wrote them, in the file or as flags and variables, and their defaults.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::BoolishValueParser;
use serde::Deserialize;

use super::values::{
    BaseUrl, Between, DomainName, Interval, Listen, Memory, MetricsListen, Proxy, Rate,
    RedirectStatus, Scheme, Span, WebUrl,
};
use super::{AbuseSettings, RedirectSettings, Settings, SettingsError};
use crate::abuse::Mode;
use crate::admission::Policies;
use crate::http::ListenAddress;
use crate::limit::Limits;

// One definition gives the file's keys, the flags, the variables and their help.
#[derive(Clone, Default, Deserialize, clap::Args)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Settings (each beats the settings file)")]
pub struct Written {
    /// Where to listen: ADDRESS:PORT or unix:PATH [default: 127.0.0.1:8080]
    #[arg(long, env = "LINKLET_LISTEN", value_name = "ADDRESS")]
    listen: Option<Listen>,
    /// The start of every short URL, such as https://sho.rt [default: the listen address]
    #[arg(long, env = "LINKLET_BASE_URL", value_name = "URL")]
    base_url: Option<BaseUrl>,
    // Every command takes this one, so the command line defines its flag.
    #[arg(skip)]
    pub data_dir: Option<PathBuf>,
    /// The whole process's peak resident memory, at least 16MiB [default: 32MiB]
    #[arg(long, env = "LINKLET_MEMORY", value_name = "SIZE")]
    memory: Option<Memory>,
    /// Connections served at once [default: follows from the memory]
    #[arg(long, env = "LINKLET_MAX_CONNECTIONS", value_name = "COUNT")]
    max_connections: Option<Between<1, 65_536>>,
    /// Whether clients without a key may shorten
    #[arg(long, env = "LINKLET_PUBLIC", value_name = "BOOL", hide_possible_values = true)]
    #[arg(num_args = 0..=1, default_missing_value = "true")]
    #[arg(value_parser = BoolishValueParser::new())]
    public: Option<bool>,
    /// The longest life of a link made without a key, such as 90d [default: no end]
    #[arg(long, env = "LINKLET_ANONYMOUS_EXPIRES_IN", value_name = "DURATION")]
    anonymous_expires_in: Option<Interval>,
    /// Proxies whose X-Forwarded-For is believed: addresses or ranges, with commas between
    #[arg(long, env = "LINKLET_TRUSTED_PROXIES", value_name = "LIST", value_delimiter = ',')]
    trusted_proxies: Option<Vec<Proxy>>,
    /// How many bits of an IPv6 address make one client [default: 64]
    #[arg(long, env = "LINKLET_IPV6_PREFIX", value_name = "BITS")]
    ipv6_prefix: Option<Between<1, 128>>,
    /// How often to write a snapshot, if anything changed [default: 5m]
    #[arg(long, env = "LINKLET_SNAPSHOT_INTERVAL", value_name = "DURATION")]
    snapshot_interval: Option<Interval>,
    /// The schemes that a destination may have, with commas between [default: http,https]
    #[arg(long, env = "LINKLET_SCHEMES", value_name = "LIST", value_delimiter = ',')]
    schemes: Option<Vec<Scheme>>,
    /// A loopback ADDRESS:PORT for Prometheus metrics [default: none]
    #[arg(long, env = "LINKLET_METRICS_LISTEN", value_name = "ADDRESS")]
    metrics_listen: Option<MetricsListen>,
    #[arg(skip)]
    redirect: RedirectTable,
    #[arg(skip)]
    limits: LimitsTable,
    #[arg(skip)]
    sketch: SketchTable,
    #[arg(skip)]
    abuse: AbuseTable,
}

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct RedirectTable {
    status: Option<RedirectStatus>,
    max_age: Option<Span>,
    not_found: Option<WebUrl>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct LimitsTable {
    anonymous: Rates,
    all_anonymous: Rates,
    redirect: Rates,
    failed_auth: Rates,
    reports: Rates,
    other: Rates,
    tiers: BTreeMap<TierName, Rates>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Rates {
    per_second: Option<Rate>,
    per_minute: Option<Rate>,
    per_day: Option<Rate>,
}

#[derive(Clone, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(try_from = "String")]
struct TierName(String);

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct SketchTable {
    depth: Option<Between<1, 8>>,
    width: Option<Between<16, { 1 << 24 }>>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct AbuseTable {
    detector: DetectorMode,
    blocklist_files: Vec<PathBuf>,
    trusted_domains: Vec<DomainName>,
    allowed_domains: Vec<DomainName>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum DetectorMode {
    #[default]
    Throttle,
    Flag,
    Off,
}

impl Written {
    pub(super) fn read(path: &Path) -> Result<Self, SettingsError> {
        let name = path.display();
        let text = std::fs::read_to_string(path).map_err(|error| {
            SettingsError(format!("can't read the settings file {name}: {error}"))
        })?;
        let mut written: Self = toml::from_str(&text)
            .map_err(|error| SettingsError(format!("{name}: {}", error.to_string().trim_end())))?;
        // So that every command finds the same files, wherever it is run.
        let folder = path.parent().unwrap_or(Path::new(""));
        for relative in written.data_dir.iter_mut().chain(&mut written.abuse.blocklist_files) {
            *relative = folder.join(&relative);
        }
        Ok(written)
    }

    /// These values, then the file's, then the defaults.
    pub(super) fn over(self, file: Self) -> Settings {
        macro_rules! given {
            ($name:ident) => {
                self.$name.or(file.$name).map(|value| value.0)
            };
        }
        macro_rules! listed {
            ($name:ident) => {
                self.$name.or(file.$name).map(|list| list.into_iter().map(|item| item.0).collect())
            };
        }
        let loopback = SocketAddr::from((Ipv4Addr::LOCALHOST, 8080));
        Settings {
            listen: given!(listen).unwrap_or(ListenAddress::Tcp(loopback)),
            base_url: given!(base_url),
            data_dir: self.data_dir.or(file.data_dir).unwrap_or("linklet-data".into()),
            memory_bytes: given!(memory).unwrap_or(32 << 20),
            max_connections: given!(max_connections),
            public: self.public.or(file.public),
            anonymous_expires_in: given!(anonymous_expires_in),
            trusted_proxies: listed!(trusted_proxies).unwrap_or_default(),
            ipv6_prefix: given!(ipv6_prefix).map_or(64, |bits| bits as u8),
            snapshot_interval: given!(snapshot_interval).unwrap_or(Duration::from_mins(5)),
            schemes: listed!(schemes).unwrap_or(vec!["http".into(), "https".into()]),
            metrics_listen: given!(metrics_listen),
            redirect: RedirectSettings {
                status: file.redirect.status.map_or(302, |status| status.0),
                max_age: file.redirect.max_age.map_or(Duration::ZERO, |age| age.0),
                not_found: file.redirect.not_found.map(|url| url.0),
            },
            limits: file.limits.over(Policies::default()),
            sketch_depth: file.sketch.depth.map_or(4, |depth| depth.0),
            sketch_width: file.sketch.width.map(|width| width.0),
            abuse: file.abuse.into(),
        }
    }
}

impl LimitsTable {
    fn over(self, mut policies: Policies) -> Policies {
        self.anonymous.apply(&mut policies.anonymous);
        self.all_anonymous.apply(&mut policies.all_anonymous);
        self.redirect.apply(&mut policies.redirect);
        self.failed_auth.apply(&mut policies.failed_auth);
        self.reports.apply(&mut policies.reports);
        self.other.apply(&mut policies.other);
        for (TierName(name), rates) in self.tiers {
            rates.apply(policies.tiers.entry(name).or_default());
        }
        policies
    }
}

impl Rates {
    fn apply(self, limits: &mut Limits) {
        limits.per_second = self.per_second.map_or(limits.per_second, |rate| rate.0);
        limits.per_minute = self.per_minute.map_or(limits.per_minute, |rate| rate.0);
        limits.per_day = self.per_day.map_or(limits.per_day, |rate| rate.0);
    }
}

impl TryFrom<String> for TierName {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let fits = (1..=64).contains(&name.len());
        fits.then_some(Self(name)).ok_or("a tier's name has 1 to 64 bytes")
    }
}

impl From<AbuseTable> for AbuseSettings {
    fn from(table: AbuseTable) -> Self {
        let set = |names: Vec<DomainName>| names.into_iter().map(|name| name.0).collect();
        Self {
            detector: match table.detector {
                DetectorMode::Throttle => Mode::Throttle,
                DetectorMode::Flag => Mode::Flag,
                DetectorMode::Off => Mode::Off,
            },
            blocklist_files: table.blocklist_files,
            trusted_domains: set(table.trusted_domains),
            allowed_domains: set(table.allowed_domains),
        }
    }
}
