//! The names of owners that have no whole key: retired keys, and people.

use crate::link::KeyId;

/// Names packed end to end, in order of id.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Names {
    /// Each id, and where its name starts.
    index: Vec<(KeyId, u32)>,
    names: String,
}

impl Names {
    pub fn bytes(&self) -> usize {
        size_of_val(self.index.as_slice()) + self.names.len()
    }

    /// What one more name would add to [`Self::bytes`].
    pub fn bytes_of(name: &str) -> usize {
        size_of::<(KeyId, u32)>() + name.len()
    }

    pub fn name(&self, id: KeyId) -> Option<&str> {
        self.position(id).ok().map(|at| self.name_at(at))
    }

    /// In order of id, from the first above `last`.
    pub fn after(&self, last: Option<KeyId>) -> impl Iterator<Item = (KeyId, &str)> {
        let first = self.index.partition_point(|(id, _)| Some(*id) <= last);
        (first..self.index.len()).map(|at| (self.index[at].0, self.name_at(at)))
    }

    pub fn set(&mut self, id: KeyId, name: Option<&str>) {
        let (Ok(at) | Err(at)) = self.position(id);
        let start = self.start_of(at);
        let old_bytes = self.name(id).map(str::len);
        if old_bytes.is_some() {
            self.index.remove(at);
        }
        let (old_bytes, new) = (old_bytes.unwrap_or(0), name.unwrap_or_default());
        // Exactly, since doubling would take more than the registry's share.
        self.names.reserve_exact(new.len());
        self.names.replace_range(start..start + old_bytes, new);
        for (_, later) in &mut self.index[at..] {
            *later = *later - old_bytes as u32 + new.len() as u32;
        }
        if name.is_some() {
            self.index.reserve_exact(1);
            self.index.insert(at, (id, start as u32));
        } else {
            self.index.shrink_to_fit();
            self.names.shrink_to_fit();
        }
    }

    fn position(&self, id: KeyId) -> Result<usize, usize> {
        self.index.binary_search_by_key(&id, |(id, _)| *id)
    }

    fn start_of(&self, at: usize) -> usize {
        self.index.get(at).map_or(self.names.len(), |(_, start)| *start as usize)
    }

    fn name_at(&self, at: usize) -> &str {
        &self.names[self.start_of(at)..self.start_of(at + 1)]
    }
}
