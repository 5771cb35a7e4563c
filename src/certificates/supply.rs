//! Where `[https]` says that certificates come from.

use std::path::PathBuf;

use url::{Host, Url};

use super::pair::Pair;
use crate::config::{Settings, SettingsError};
use crate::outbound;

pub enum Supply {
    Files(Pair),
    Acme(AcmeTerms),
}

pub struct AcmeTerms {
    pub directory: Url,
    pub email: Option<String>,
    pub ca_file: Option<PathBuf>,
    /// Without `http_listen`, challenges are answered in the handshake.
    pub has_http_port: bool,
    pub data_dir: PathBuf,
}

impl Supply {
    /// Checks the table as a whole, and reads its files. None while HTTPS is off.
    pub fn of(settings: &Settings) -> Result<Option<Self>, SettingsError> {
        let https = &settings.https;
        let wrong = |message: &str| Err(SettingsError(message.into()));
        let Some(listen) = https.listen else { return Ok(None) };
        if https.http_listen == Some(listen) && listen.port() != 0 {
            return wrong("under `[https]`, `listen` and `http_listen` need different ports");
        }
        if settings.base_url.as_ref().is_some_and(|url| url.scheme() != "https") {
            return wrong("with `[https]` on, `base_url` must start with https://");
        }
        let supply = match (&https.certificate_file, &https.key_file) {
            (Some(certificate), Some(key)) => Pair::from_files(certificate, key).map(Self::Files),
            (None, None) => AcmeTerms::of(settings).map(Self::Acme),
            _ => return wrong("under `[https]`, set both `certificate_file` and `key_file`"),
        };
        supply.map(Some).map_err(SettingsError)
    }

    /// For an operator.
    pub fn describe(&self) -> String {
        match self {
            Self::Files(pair) => format!("from files, valid until {}", pair.life.end),
            Self::Acme(terms) => format!("by ACME, from {}", terms.directory.authority()),
        }
    }
}

impl AcmeTerms {
    fn of(settings: &Settings) -> Result<Self, String> {
        let https = &settings.https;
        if !matches!(settings.base_url.as_ref().and_then(Url::host), Some(Host::Domain(_))) {
            return Err("to get a certificate, `base_url` must have a domain name, as in \
                        \"https://sho.rt\"; or set `certificate_file` and `key_file` under `[https]`"
                .into());
        }
        outbound::agent(https.acme_ca_file.as_deref())?;
        Ok(Self {
            directory: https.acme_directory.clone(),
            email: https.acme_email.clone(),
            ca_file: https.acme_ca_file.clone(),
            has_http_port: https.http_listen.is_some(),
            data_dir: settings.data_dir.clone(),
        })
    }
}
