//! What the table notes about its links as a whole.

use std::collections::BTreeMap;

use crate::link::{DomainId, Slug};

#[derive(Default)]
pub struct Census {
    pub links_by_domain: BTreeMap<DomainId, usize>,
    pub forwarding_segments_max: usize,
}

impl Census {
    pub fn count(&mut self, slug: Slug<'_>, forwards_path: bool) {
        if let Some(domain) = slug.domain {
            *self.links_by_domain.entry(domain).or_default() += 1;
        }
        if forwards_path {
            let segments = slug.code.split('/').count();
            self.forwarding_segments_max = self.forwarding_segments_max.max(segments);
        }
    }

    pub fn forget(&mut self, slug: Slug<'_>) {
        if let Some(domain) = slug.domain {
            let links = self.links_by_domain.remove(&domain).expect("it was counted") - 1;
            self.links_by_domain.extend((links > 0).then_some((domain, links)));
        }
    }
}
