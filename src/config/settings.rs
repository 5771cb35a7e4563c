//! Every setting, each declared once. `declare.rs` says how to read a declaration.

use std::path::{Path, PathBuf};

use clap::builder::BoolishValueParser;
use url::Url;

use super::access::Access;
use super::declare::{Fixed, Live, PerKey, settings};
use super::limits::LimitsTable;
use super::values::{
    AcmeDirectory, BaseUrl, Between, ChallengeMode, Contact, DiskSize, Domains, HeaderName,
    Interval, Listen, Mailbox, Memory, MetricsListen, PersonName, Proxy, RedirectStatus, RoleName,
    Scheme, SigningKey, Span, TcpListen, WarningPage, WebUrl,
};
use crate::abuse::Mode;
use crate::http::ListenAddress;

settings! {
    /// Every setting, checked and with its default filled in.
    pub struct Settings;

    #[derive(clap::Args)]
    #[command(next_help_heading = "Settings (each beats the settings file)")]
    #[command(mut_args = add_default_to_help)]
    pub struct Written {
        /// Where to listen: ADDRESS:PORT or unix:PATH
        #[arg(long, env = "LINKLET_LISTEN", value_name = "ADDRESS")]
        listen: Fixed<Listen> = "127.0.0.1:8080",

        /// The start of every short URL, such as https://sho.rt [default: the listen address]
        #[arg(long, env = "LINKLET_BASE_URL", value_name = "URL")]
        base_url: Fixed<BaseUrl>,

        // Every command takes this one, so the command line defines its flag.
        #[arg(skip)]
        data_dir: Fixed<PathBuf> = "linklet-data",

        /// The whole process's peak resident memory, at least 16MiB
        #[arg(long, env = "LINKLET_MEMORY", value_name = "SIZE")]
        memory: Fixed<Memory> = "32MiB",

        /// Connections served at once [default: follows from the memory]
        #[arg(long, env = "LINKLET_MAX_CONNECTIONS", value_name = "COUNT")]
        max_connections: Fixed<Between<usize, 1, 65_536>>,

        /// Whether clients without a key may shorten
        #[arg(long, env = "LINKLET_PUBLIC", value_name = "BOOL", hide_possible_values = true)]
        #[arg(num_args = 0..=1, default_missing_value = "true")]
        #[arg(value_parser = BoolishValueParser::new())]
        public: Live<bool>,

        /// The longest life of a link made without a key, such as 90d [default: no end]
        #[arg(long, env = "LINKLET_ANONYMOUS_EXPIRES_IN", value_name = "DURATION")]
        anonymous_expires_in: Fixed<Interval>,

        /// A link made without a key expires after this long unless a person has followed it [default: never]
        #[arg(long, env = "LINKLET_ANONYMOUS_UNUSED_EXPIRES_IN", value_name = "DURATION")]
        anonymous_unused_expires_in: Live<Interval>,

        /// Proxies whose X-Forwarded-For is believed: addresses or ranges, with commas between
        #[arg(long, env = "LINKLET_TRUSTED_PROXIES", value_name = "LIST", value_delimiter = ',')]
        trusted_proxies: Fixed<Vec<Proxy>> = [],

        /// The header in which a trusted proxy names a visitor's country, such as CF-IPCountry
        #[arg(long, env = "LINKLET_COUNTRY_HEADER", value_name = "NAME")]
        country_header: Live<HeaderName>,

        /// A MaxMind DB file that gives visitors' countries
        #[arg(long, env = "LINKLET_COUNTRY_DATABASE", value_name = "FILE")]
        country_database: Live<PathBuf>,

        /// How many bits of an IPv6 address make one client
        #[arg(long, env = "LINKLET_IPV6_PREFIX", value_name = "BITS")]
        ipv6_prefix: Fixed<Between<u8, 1, 128>> = 64,

        /// How often to write a snapshot, if anything changed
        #[arg(long, env = "LINKLET_SNAPSHOT_INTERVAL", value_name = "DURATION")]
        snapshot_interval: Fixed<Interval> = "5m",

        /// The schemes that a destination may have, with commas between
        #[arg(long, env = "LINKLET_SCHEMES", value_name = "LIST", value_delimiter = ',')]
        schemes: Fixed<Vec<Scheme>> = ["http", "https"],

        /// A loopback ADDRESS:PORT for Prometheus metrics [default: none]
        #[arg(long, env = "LINKLET_METRICS_LISTEN", value_name = "ADDRESS")]
        metrics_listen: Fixed<MetricsListen>,

        #[arg(skip)]
        redirect: PerKey<RedirectTable> = {},
        #[arg(skip)]
        limits: Live<LimitsTable> = {},
        #[arg(skip)]
        sketch: PerKey<SketchTable> = {},
        #[arg(skip)]
        abuse: PerKey<AbuseTable> = {},
        #[arg(skip)]
        notify: PerKey<NotifyTable> = {},
        #[arg(skip)]
        https: PerKey<HttpsTable> = {},
        #[arg(skip)]
        sign_in: PerKey<SignInTable> = {},
        #[arg(skip)]
        statistics: PerKey<StatisticsTable> = {},
    }
}

settings! {
    pub struct RedirectSettings;

    pub struct RedirectTable {
        status: Live<RedirectStatus> = 302,
        max_age: Live<Span> = "0s",
        not_found: Live<WebUrl>,
    }
}

settings! {
    pub struct SketchSettings;

    pub struct SketchTable {
        depth: Fixed<Between<usize, 1, 8>> = 4,
        width: Fixed<Between<usize, 16, { 1 << 24 }>>,
    }
}

settings! {
    pub struct AbuseSettings;

    // Released versions read `abuse = []` as an empty table.
    #[serde(default)]
    pub struct AbuseTable {
        detector: Live<Mode> = "throttle",
        challenge: Live<ChallengeMode> = "auto",
        blocklist_files: Live<Vec<PathBuf>> = [],
        trusted_domains: Live<Domains> = [],
        allowed_domains: Live<Domains> = [],
        warning_page: Live<WarningPage> = "off",
        contact: Live<Contact>,
        terms_url: Live<WebUrl>,
    }
}

settings! {
    /// Both are secrets. Turning notices on takes memory, and so waits for a restart.
    pub struct NotifySettings;

    #[serde(expecting = "a table, as in `[notify]` and then `url = \"...\"`")]
    pub struct NotifyTable {
        url: Live<WebUrl>,
        secret: Live<SigningKey>,
    }
}

settings! {
    /// HTTPS is off until `listen` is set.
    pub struct HttpsSettings;

    #[serde(expecting = "a table, as in `[https]` and then `listen = \"[::]:443\"`")]
    pub struct HttpsTable {
        listen: Fixed<TcpListen>,
        http_listen: Fixed<TcpListen>,
        acme_email: Fixed<Mailbox>,
        acme_directory: Fixed<AcmeDirectory> = "https://acme-v02.api.letsencrypt.org/directory",
        acme_ca_file: Fixed<PathBuf>,
        certificate_file: Live<PathBuf>,
        key_file: Live<PathBuf>,
    }
}

settings! {
    /// Turning it on takes memory, and so waits for a restart.
    pub struct SignInSettings;

    #[serde(expecting = "a table, as in `[sign_in]` and then `user_header = \"...\"`")]
    pub struct SignInTable {
        user_header: Fixed<HeaderName>,
        admins: Live<Vec<PersonName>> = [],
        role: Live<RoleName> = "member",
    }
}

settings! {
    pub struct StatisticsSettings;

    #[serde(expecting = "a table, as in `[statistics]` and then `keep = \"800d\"`")]
    pub struct StatisticsTable {
        keep: Live<Interval> = "800d",
        disk: Live<DiskSize> = "256MiB",
    }
}

impl Default for Settings {
    fn default() -> Self {
        Written::default().over(Written::default(), Path::new(""))
    }
}

impl Settings {
    pub fn access(&self) -> Access {
        let on_loopback = matches!(self.listen, ListenAddress::Tcp(at) if at.ip().is_loopback());
        match self.public {
            Some(true) => Access::Public,
            None if on_loopback && self.base_url.is_none() && self.https.listen.is_none() => {
                Access::LocalTrial
            }
            _ => Access::Private,
        }
    }

    /// The start of every short URL, for a server that listens at `bound`.
    pub fn base_url_at(&self, bound: &ListenAddress) -> Url {
        self.base_url.clone().unwrap_or_else(|| {
            let (start, address) = match (self.https.listen, bound) {
                (Some(address), _) => ("https://localhost", Some(address)),
                (None, ListenAddress::Tcp(address)) => ("http://localhost", Some(*address)),
                (None, ListenAddress::Unix(_)) => ("http://localhost", None),
            };
            let mut url = Url::parse(start).expect("a valid literal");
            if let Some(address) = address {
                url.set_port(Some(address.port())).expect("an http URL takes a port");
                if !address.ip().is_unspecified() {
                    url.set_ip_host(address.ip()).expect("an http URL takes a host");
                }
            }
            url
        })
    }

    pub fn control_socket(&self) -> PathBuf {
        self.data_dir.join("control.sock")
    }

    /// Takes over the live settings of `read`, and returns the keys of the fixed ones that differ.
    pub fn reload_from(&mut self, read: &Self) -> Vec<String> {
        PerKey::<Written>::reload(self, read, "")
    }
}

fn add_default_to_help(flag: clap::Arg) -> clap::Arg {
    let in_toml = Written::default_of(flag.get_id().as_str()).unwrap_or_default();
    let as_flag = in_toml.replace(['[', ']', '"'], "").replace(", ", ",");
    match flag.get_help() {
        Some(help) if !as_flag.is_empty() => {
            let help = format!("{help} [default: {as_flag}]");
            flag.help(help)
        }
        _ => flag,
    }
}
