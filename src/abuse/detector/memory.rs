//! What the detector keeps across a restart: its alerts, and what the stored links tell it.

use super::{Detector, seconds};
use crate::abuse::alert::{Alert, RestoreError};
use crate::abuse::cache::Bucket;
use crate::abuse::domain::canonical_host;
use crate::abuse::name::Site;
use crate::abuse::rule::Standing;
use crate::abuse::sighting::{DAY_SECONDS, Sighting, sender_of};
use crate::abuse::signal::domain_digest;
use crate::abuse::trace::Trace;
use crate::link::{AlertId, KeyId, SourceMark, Time, host_of};

#[derive(Clone, Copy)]
pub struct StoredLink<'a> {
    pub destination: &'a str,
    pub owner: Option<KeyId>,
    pub source: Option<SourceMark>,
    pub created_at: Time,
    pub alert: Option<AlertId>,
}

impl Detector {
    /// Learns how long a domain has had links, and whether it was flagged. Restore the alerts
    /// first. A link may be learnt twice, or after it was inspected.
    pub fn learn(&mut self, link: &StoredLink<'_>, now: Time) {
        let Some(host) = host_of(link.destination).map(canonical_host) else { return };
        let domain = domain_digest(&Site::of(&host));
        let key = self.domain_key(domain);
        let (sender, at) = (sender_of(link.owner, link.source), seconds(link.created_at.min(now)));
        self.began_at = self.began_at.min(at);
        let known = self.domains.get(key);
        let mut sighting = known.unwrap_or(Sighting::new(sender, at));
        let alert = link.alert.and_then(|id| self.alerts.get(id));
        if let Some(alert) = alert.filter(|alert| !sighting.has_flag(alert.id, at)) {
            sighting.flag_for(alert.id, alert.traces.iter(), domain, known.is_none(), at);
        }
        sighting.add_link(sender, at, link.alert.is_some());
        // The operator's own link, or an imported one, whose date may be that of the import.
        if link.owner.is_none() && link.source.is_none() && link.alert.is_none() {
            sighting.first_at = sighting.first_at.min(at.saturating_sub(DAY_SECONDS));
        }
        self.domains.put(key, sighting, seconds(now));
    }

    /// Like [`Alert::includes`], but it also spares a link to a domain that was in use here well
    /// before a campaign of many domains, unless that is one address's or key's.
    pub fn is_of_campaign(&self, alert: &Alert, link: &StoredLink<'_>) -> bool {
        let StoredLink { destination, owner, source, created_at, .. } = *link;
        let first_link_at =
            |domain| self.domains.get(self.domain_key(domain)).map(|it| it.first_at);
        link.alert == Some(alert.id)
            || alert.includes_unless_familiar(destination, owner, source, created_at, first_link_at)
    }

    /// What to store since the last call, at most 1 KiB an alert. `None` deletes; those come first.
    pub fn take_changes(&mut self) -> Vec<(AlertId, Option<Vec<u8>>)> {
        self.alerts.take_changes()
    }

    /// Takes back a stored alert and refills its buckets, so a restart gives its campaign nothing.
    pub fn restore(&mut self, id: AlertId, bytes: &[u8]) -> Result<(), RestoreError> {
        let alert = Alert::decode(id, bytes).ok_or(RestoreError)?;
        for &Trace { rule, scope, family, client, owner, level, since, updated_at, .. } in
            &alert.traces
        {
            let key = self.bucket_key(rule, client, family);
            let thresholds = rule.thresholds(scope, owner.is_some(), Standing::default());
            let drain_seconds = thresholds.drain_seconds;
            if self.buckets.get(key).is_none_or(|other| other.updated_at <= updated_at) {
                let bucket = Bucket { level, updated_at, since, drain_seconds, links: 0 };
                self.buckets.put(key, bucket, updated_at);
            }
        }
        self.alerts.restore(alert);
        Ok(())
    }
}
