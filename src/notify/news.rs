//! What has happened, and the words for it. Whatever a user chose passes through `inert` here.

use serde::Serialize;

use super::inert::inert;
use crate::link::{AlertId, Time, host_of};

/// The most urgent first. Receivers rely on these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    DataLost,
    DiskFailing,
    CertificateFailing,
    StoreFilling,
    Report,
    Alert,
    Test,
}

/// One or more things of a kind.
#[derive(Clone, Debug, PartialEq)]
pub struct News {
    pub count: u64,
    pub latest: Happening,
    pub at: Time,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Happening {
    DataLost,
    DiskFailing {
        cause: String,
        is_writable: bool,
    },
    CertificateFailing {
        name: String,
        cause: String,
        expires_at: Option<Time>,
    },
    StoreFilling {
        percent: u8,
    },
    /// None if the report was closed at once.
    Report(Option<ReportedLink>),
    Alert {
        id: AlertId,
        description: String,
    },
    Test,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ReportedLink {
    pub code: String,
    pub host: Option<String>,
}

impl ReportedLink {
    /// The rest of a destination may be private, and has no place in another party's chat.
    pub fn new(code: &str, destination: &str) -> Self {
        Self { code: code.into(), host: host_of(destination).map(Into::into) }
    }
}

impl News {
    pub fn event(&self) -> Event {
        match self.latest {
            Happening::DataLost => Event::DataLost,
            Happening::DiskFailing { .. } => Event::DiskFailing,
            Happening::CertificateFailing { .. } => Event::CertificateFailing,
            Happening::StoreFilling { .. } => Event::StoreFilling,
            Happening::Report(_) => Event::Report,
            Happening::Alert { .. } => Event::Alert,
            Happening::Test => Event::Test,
        }
    }

    pub fn text(&self) -> String {
        match (&self.latest, self.count) {
            (Happening::DataLost, _) => "The data directory is lost, and only the server's memory \
                has every link. Keep it running, and save them with 'linklet backup FILE'."
                .into(),
            (Happening::DiskFailing { cause, is_writable: true }, _) => {
                format!("The disk is failing, though links can still be saved: {}.", inert(cause))
            }
            (Happening::DiskFailing { cause, is_writable: false }, _) => {
                format!("The disk is failing, so no link can be saved: {}.", inert(cause))
            }
            (Happening::CertificateFailing { name, cause, expires_at }, _) => {
                let state = match expires_at {
                    Some(time) => format!("The one in use is valid until {}", time.date()),
                    None => "There is none yet".into(),
                };
                format!(
                    "The certificate for {} needs attention: {}. {state}.",
                    inert(name),
                    inert(cause)
                )
            }
            (Happening::StoreFilling { percent }, _) => format!(
                "The store is {percent}% full. Raise 'memory', or make room with 'linklet prune'."
            ),
            (Happening::Report(link), count) => {
                let reported = match count {
                    1 => "A link was reported".into(),
                    _ => format!("{count} links were reported"),
                };
                let Some(ReportedLink { code, host }) = link else { return reported + "." };
                let lead = if count == 1 { ":" } else { ", the latest being" };
                let to = host.as_ref().map(|host| format!(", which leads to {}", inert(host)));
                format!("{reported}{lead} {}{}.", inert(code), to.unwrap_or_default())
            }
            (Happening::Alert { description, .. }, 1) => {
                format!("There is a new alert: {}", inert(description))
            }
            (Happening::Alert { description, .. }, count) => {
                format!("There are {count} new alerts. The latest: {}", inert(description))
            }
            (Happening::Test, _) => "This is a test notice from linklet.".into(),
        }
    }

    /// The dashboard's page for it, below the base URL.
    pub fn page(&self) -> String {
        match (&self.latest, self.count) {
            (Happening::Alert { id, .. }, 1) => format!("/admin/abuse/alert?id={}", id.0),
            (Happening::Alert { .. }, _) => "/admin/abuse#alerts".into(),
            (Happening::Report(_), _) => "/admin/abuse#reports".into(),
            _ => "/admin".into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::num::NonZeroU32;

    use super::*;

    #[test]
    fn no_notice_carries_markup_that_a_user_chose() {
        let hostile = "@channel <!here> [a](https://a.example)\n:joy:";
        let link = ReportedLink { code: hostile.into(), host: Some(hostile.into()) };
        for latest in [
            Happening::Alert { id: AlertId(NonZeroU32::MIN), description: hostile.into() },
            Happening::Report(Some(link)),
            Happening::CertificateFailing {
                name: hostile.into(),
                cause: hostile.into(),
                expires_at: None,
            },
            Happening::DiskFailing { cause: hostile.into(), is_writable: true },
            Happening::DiskFailing { cause: hostile.into(), is_writable: false },
        ] {
            for count in [1, 2] {
                let text = News { count, latest: latest.clone(), at: Time::default() }.text();
                let markup = ["@", "<", "](", "://", "a.example", "\n", ":joy:"];
                assert!(text.contains("channel"), "{text}");
                assert!(!markup.iter().any(|part| text.contains(part)), "{text}");
            }
        }
    }
}
