//! `linklet setup`: from a fresh package to HTTPS and an admin key.

mod checks;
mod draft;
mod service;

use std::thread::sleep;
use std::time::{Duration, Instant, SystemTime};

use clap::Args;
use linklet::certificates::{Supply, has_account, terms_of_service};
use linklet::config::{Mailbox, MemoryPlan, Settings, Source};
use linklet::link::Time;
use linklet::routes::wire;
use serde::Serialize;

use self::draft::{Draft, Wishes};
use super::check::fit_stored_links;
use super::control::Control;
use super::failure::{Failure, Outcome};
use super::output::{Output, is_yes, note};

/// An authority that can't connect takes about half a minute to say so.
const CERTIFICATE_TIME_MAX: Duration = Duration::from_mins(3);
const POLL_PERIOD: Duration = Duration::from_millis(500);

/// Serve a domain over HTTPS, and make the first admin key
///
/// It checks the name and ports 80 and 443, adds to the settings file, restarts the service, and waits
/// for the certificate. Run it as root. Running it again is safe.
#[derive(Args)]
#[command(after_help = "Examples:
  linklet setup sho.rt
  linklet setup sho.rt --email me@example.com --public --agree-terms")]
pub struct Setup {
    /// The name in every short URL. Its DNS records must lead to this machine
    #[arg(value_parser = checks::domain_in)]
    domain: String,
    /// An address for the certificate authority to write to
    #[arg(long, value_name = "ADDRESS")]
    email: Option<Mailbox>,
    /// Let anyone shorten without a key, within the limits
    #[arg(long)]
    public: bool,
    /// Agree to the certificate authority's terms without being asked
    #[arg(long)]
    agree_terms: bool,
    /// Give up the domain that short URLs have now without being asked
    #[arg(long)]
    replace: bool,
}

#[derive(Serialize)]
struct Ready {
    dashboard: String,
    /// Null if there was an admin key already.
    key: Option<String>,
    certificate: wire::Certificate,
}

impl Setup {
    pub fn run(self, source: &Source, out: &mut Output) -> Outcome {
        let old = source.load()?;
        let email = self.email.as_ref().map(|email| email.0.as_str());
        let draft =
            Draft::new(source, &old, &Wishes { domain: &self.domain, email, public: self.public })?;
        let control = Control::of(&old);
        let running = control.get::<wire::Status>("/api/status").ok();
        let has_https = running.as_ref().is_some_and(|status| !status.certificates.is_empty());
        let old_name = old.base_url.as_ref().and_then(|url| url.domain());
        // With no link yet, nothing can break, and the old name was likely a slip.
        let lost_name = old_name.filter(|name| {
            *name != self.domain && running.as_ref().is_none_or(|status| status.links > 0)
        });
        self.check(&draft.settings, has_https, lost_name)
            .map_err(|failure| failure.with_line("Nothing was changed."))?;

        let base_url = draft.settings.base_url_at(&draft.settings.listen);
        let base_url = base_url.as_str().trim_end_matches('/');
        let current = running.filter(|status| has_https && status.base_url == base_url);
        let may_be_pausing = match &current {
            Some(status) => status.certificates[0].error.is_some(),
            None => lost_name.is_none() && !has_https && has_account(&draft.settings),
        };
        if draft.has_changes() || current.is_none() {
            apply(&draft, &old)?;
        }
        if may_be_pausing {
            // An earlier failure need not be waited out.
            service::reload()?;
        }
        let certificate = wait_for_certificate(&control).map_err(|missing| match lost_name {
            Some(_) => go_back(Failure::new(missing.cause), &draft, &old),
            None => Failure::new(missing.cause).with_line(&missing.outlook),
        })?;
        let key = first_admin_key(&control)?;
        out.either(&Ready { dashboard: format!("{base_url}/admin"), key, certificate }, print);
        Ok(())
    }

    fn check(&self, settings: &Settings, has_https: bool, lost_name: Option<&str>) -> Outcome {
        let is_by_acme = matches!(Supply::of(settings)?, Some(Supply::Acme(_)));
        fit_stored_links(&mut MemoryPlan::new(settings)?, settings)?;
        let holds_ports = service::holds_ports()?;
        checks::name(&self.domain)?;
        if !has_https && !holds_ports {
            checks::ports(&settings.https)?;
        }
        if let Some(name) = lost_name.filter(|_| !self.replace) {
            ask_to_replace(name, &self.domain)?;
        }
        if is_by_acme && !has_account(settings) {
            let terms = terms_of_service(&settings.https).map_err(|cause| {
                Failure::new(format_args!("{cause}\nCheck this machine's DNS, clock and firewall."))
            })?;
            if let Some(terms) = terms.filter(|_| !self.agree_terms) {
                ask_to_agree(settings.https.acme_directory.authority(), &terms)?;
            }
        }
        Ok(())
    }
}

fn ask_to_agree(authority: &str, terms: &str) -> Outcome {
    note(format_args!("The certificate comes from {authority}, under these terms:"));
    note(format_args!("  {terms}"));
    match is_yes("Do you agree?") {
        true => Ok(()),
        false => Err(Failure::new("the terms were not agreed to; answer y, or add --agree-terms")),
    }
}

fn ask_to_replace(old: &str, new: &str) -> Outcome {
    note(format_args!("Short URLs are on {old} now. It will have no certificate from linklet, so"));
    note(format_args!(
        "they may stop working. To have both, run `linklet domain add {new}` instead."
    ));
    match is_yes(&format!("Replace {old} with {new}?")) {
        true => Ok(()),
        false => Err(Failure::new(format_args!("{old} stays; answer y, or add --replace"))),
    }
}

/// If the service doesn't start with the new settings, it gets the old ones back.
fn apply(draft: &Draft, old: &Settings) -> Outcome {
    draft.save()?;
    note("Starting linklet.");
    service::restart(&draft.settings.https).map_err(|failure| match draft.has_changes() {
        true => go_back(failure, draft, old),
        false => failure,
    })
}

fn go_back(failure: Failure, draft: &Draft, old: &Settings) -> Failure {
    let restored = draft.undo().and_then(|()| service::restart(&old.https));
    failure.with_line(match restored {
        Ok(()) => "It runs with the old settings again.",
        Err(_) => "Going back to the old settings failed too.",
    })
}

/// Why there is no certificate.
struct Missing {
    cause: String,
    /// What happens next, if the new settings stay.
    outlook: String,
}

fn wait_for_certificate(control: &Control) -> Result<wire::Certificate, Missing> {
    note("Waiting for the certificate.");
    let missing = |cause: String, rest: &str| Missing {
        cause,
        outlook: format!("The settings are saved{rest}."),
    };
    let started = Instant::now();
    while started.elapsed() < CERTIFICATE_TIME_MAX {
        // First, so that the server has begun any attempt that a reload allows.
        sleep(POLL_PERIOD);
        let status: wire::Status =
            control.get("/api/status").map_err(|error| missing(error.to_string(), ""))?;
        let Some(certificate) = status.certificates.into_iter().next() else {
            let cause = "the service runs without HTTPS; does it read this settings file?";
            return Err(missing(cause.into(), ""));
        };
        if is_to_come(certificate.expires_at.as_deref()) {
            return Ok(certificate);
        }
        let next_attempt = certificate.next_attempt_at.as_deref();
        match (certificate.error, next_attempt) {
            (Some(error), None) => return Err(missing(error, "")),
            (Some(error), Some(time)) if is_to_come(next_attempt) => {
                let rest = format!(
                    ", and linklet tries again at {time}. Once that is mended, run this command again"
                );
                return Err(missing(format!("there is no certificate yet: {error}"), &rest));
            }
            _ => {}
        }
    }
    let rest = ", and linklet goes on trying. Run this command again later";
    Err(missing("there is no certificate yet".into(), rest))
}

fn is_to_come(time: Option<&str>) -> bool {
    let now = Time::since_epoch(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
    time.and_then(|time| Time::parse(time).ok()).is_some_and(|time| time > now)
}

/// None if there is one already: only its hash is stored.
fn first_admin_key(control: &Control) -> Outcome<Option<String>> {
    let wire::Keys { keys } = control.get("/api/keys")?;
    if keys.iter().any(|key| key.admin) {
        return Ok(None);
    }
    let mut names =
        std::iter::once("admin".into()).chain((2..).map(|number| format!("admin-{number}")));
    let name = names.find(|name| keys.iter().all(|key| key.name != *name));
    let new = serde_json::json!({"name": name, "admin": true});
    Ok(control.send::<wire::Key>("POST", "/api/keys", &new)?.key)
}

fn print(out: &mut Output, Ready { dashboard, key, certificate }: &Ready) {
    out.fields(&[
        ("Dashboard", Some(dashboard.clone())),
        ("Admin key", key.clone()),
        ("Certificate", certificate.expires_at.as_ref().map(|time| format!("valid until {time}"))),
        ("Certificate error", certificate.error.clone()),
    ]);
    out.line("");
    out.line(match key {
        Some(_) => "Sign in with this key, and keep it: it is not shown again.",
        None => {
            "Sign in with your admin key, or make another with `linklet key create NAME --admin`."
        }
    });
}
