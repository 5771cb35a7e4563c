//! Reading the links in a running shortener's answers, which are those of its saved JSON.

use serde_json::{Map, Value};

use super::base_path::{BasePaths, Site};
use super::object::{Members, Objects};
use super::{Outcome, Source, convert};

pub struct Answers {
    source: Source,
    objects: Objects,
    paths: BasePaths,
}

impl Answers {
    pub fn new(source: Source, site: Site) -> Self {
        Self { source, objects: Objects::new(Some(source), &[]), paths: BasePaths::new(site) }
    }

    pub fn site_mut(&mut self) -> &mut Site {
        &mut self.paths.site
    }

    pub fn outcome(&mut self, link: Map<String, Value>) -> Outcome {
        let mut members = Members::default();
        link.into_iter().for_each(|(name, value)| members.push(name, value));
        match self.objects.cells_of(members, None) {
            Ok(cells) => convert::outcome(cells, self.source, None, &[], &mut self.paths),
            Err(cause) => Outcome::Refused(cause),
        }
    }

    /// Remarks on all links, such as the fields left out. Ask after the last.
    pub fn notes(&self) -> Vec<String> {
        self.paths.notes().chain(self.objects.notes()).collect()
    }
}
