//! Tagging and deleting several links that a person has picked.

use std::sync::Arc;

use super::listing::is_same_but_for_case;
use super::{Caller, Cause, Problem, Shortener};
use crate::link::{Link, LinkId, TAGS_MAX, Tags};

pub const PICKED_LINKS_MAX: usize = 25;

/// A link as a person saw it. It is not changed once it has another code.
#[derive(PartialEq)]
pub struct Picked {
    pub id: LinkId,
    pub code: String,
}

/// What became of the picked links. Each is counted once.
#[derive(Default)]
pub struct Handled {
    pub changed: usize,
    /// Their tags were as wanted already.
    pub unchanged: usize,
    pub gone: usize,
    /// The link has another code, or its code is another link's.
    pub moved: usize,
    pub blocked: usize,
    /// They would have too many tags.
    pub full: usize,
    /// The refusal that ended the work, and the number of links that were left.
    pub stopped: Option<(Problem, usize)>,
}

#[derive(Clone)]
pub enum Tagging {
    Add(Tags),
    Remove(Tags),
}

impl Shortener {
    /// Deletes those that it may, all at once. Yields.
    pub fn delete_picked(&self, caller: &Caller, picked: &[Picked]) -> Result<Handled, Problem> {
        let mut handled = Handled::default();
        let links = picked.iter().filter_map(|one| self.still_as_seen(caller, one, &mut handled));
        let ids: Vec<_> = links.map(|link| link.id).collect();
        let wanted = ids.len();
        if wanted > 0 {
            handled.changed = self.delete_links(ids)?;
        }
        handled.gone += wanted - handled.changed;
        Ok(handled)
    }

    /// Each link is an edit of its own, and costs the caller's limits the same. Yields.
    pub fn tag_picked(
        self: &Arc<Self>,
        caller: &Caller,
        picked: &[Picked],
        tagging: &Tagging,
    ) -> Handled {
        let mut handled = Handled::default();
        for (index, one) in picked.iter().enumerate() {
            let Some(link) = self.still_as_seen(caller, one, &mut handled) else { continue };
            let (id, tags) = (link.id, link.tags.clone());
            drop(link);
            match tagging.applied_to(&tags) {
                None => handled.full += 1,
                Some(wanted) if wanted == tags => handled.unchanged += 1,
                Some(_) => match self.retag(caller, id, tagging) {
                    Ok(true) => handled.changed += 1,
                    Ok(false) => handled.full += 1,
                    Err(problem) if problem.cause == Cause::NotFound => handled.gone += 1,
                    Err(problem) => {
                        handled.stopped = Some((problem, picked.len() - index));
                        break;
                    }
                },
            }
        }
        handled
    }

    /// Counts the reason if the link is not to be changed.
    fn still_as_seen(&self, caller: &Caller, seen: &Picked, handled: &mut Handled) -> Option<Link> {
        let view = self.link_with_id(caller, seen.id);
        match view {
            None if self.link(caller, &seen.code).is_ok() => handled.moved += 1,
            None => handled.gone += 1,
            Some(view) if view.name() != seen.code => handled.moved += 1,
            Some(view) if caller.check_change(view.state).is_err() => {
                handled.blocked += 1;
            }
            Some(view) => return Some(view.link),
        }
        None
    }

    /// It works on the link's latest tags. False if those leave no room. Yields.
    fn retag(
        self: &Arc<Self>,
        caller: &Caller,
        id: LinkId,
        tagging: &Tagging,
    ) -> Result<bool, Problem> {
        let ask = self.ask_for(tagging.added_bytes());
        let payer = caller.client().filter(|_| ask.bytes > 0);
        let ruling = payer.map(|client| self.admission.charge(client, &ask, self.clock.now()));
        if let Some(ruling) = &ruling {
            Problem::unless_admitted(ruling)?;
            self.reclaim_room(self.now());
        }
        let (bytes_before, change) = (self.stored_bytes(id), tagging.clone());
        let edited = self.store.edit(
            id,
            Box::new(move |link| {
                if let Some(tags) = change.applied_to(&link.tags) {
                    link.bare &= tags.is_empty();
                    link.tags = tags;
                }
            }),
        );
        if let Some(ruling) = &ruling {
            let growth = edited.is_ok().then(|| self.stored_bytes(id).saturating_sub(bytes_before));
            self.settle(caller, &ask, ruling, growth);
        }
        Ok(tagging.applied_to(&edited?.tags).is_some())
    }
}

impl Tagging {
    /// A tag in another letter case is the same tag. None if there would be too many.
    fn applied_to(&self, tags: &Tags) -> Option<Tags> {
        let has = |tags: &Tags, wanted| tags.iter().any(|tag| is_same_but_for_case(tag, wanted));
        let mut after = Tags::default();
        match self {
            Self::Add(added) => {
                after.clone_from(tags);
                for tag in added.iter() {
                    if !has(&after, tag) {
                        after.push_stored(tag);
                    }
                }
            }
            Self::Remove(removed) => {
                for tag in tags.iter().filter(|tag| !has(removed, tag)) {
                    after.push_stored(tag);
                }
            }
        }
        Some(after).filter(|tags| tags.iter().len() <= TAGS_MAX)
    }

    fn added_bytes(&self) -> usize {
        match self {
            Self::Add(tags) => tags.iter().map(str::len).sum(),
            Self::Remove(_) => 0,
        }
    }
}
