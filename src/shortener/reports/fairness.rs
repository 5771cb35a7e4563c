//! Whose report makes way when the queue is full: that of the network that holds the most places.

use super::case::Origin;
use crate::link::{LinkId, Time};

/// A report in the queue.
pub struct Place {
    pub origin: Origin,
    pub first_at: Time,
    pub link: LinkId,
}

pub fn holds_fewer(places: &[Place], one: Origin, other: Origin) -> bool {
    let held_by = |of: Origin| {
        [0, 1, 2]
            .map(|level| places.iter().filter(|place| place.origin[level] == of[level]).count())
    };
    held_by(one) < held_by(other)
}

/// The newest report of whoever has most in the queue, if that is more than the newcomer would.
pub fn loser(mut rivals: Vec<Place>, newcomer: Origin) -> Option<LinkId> {
    let mut is_outweighed = false;
    // From the widest network inwards, keeping to the heaviest part of each.
    for (level, own) in newcomer.into_iter().enumerate() {
        let held_by = |mark| rivals.iter().filter(|rival| rival.origin[level] == mark).count();
        let heaviest =
            rivals.iter().map(|rival| rival.origin[level]).max_by_key(|mark| held_by(*mark))?;
        is_outweighed |= held_by(heaviest) > held_by(own) + 1;
        let kept = if is_outweighed { heaviest } else { own };
        rivals.retain(|rival| rival.origin[level] == kept);
    }
    let newest = rivals.into_iter().max_by_key(|rival| (rival.first_at, rival.link));
    newest.filter(|_| is_outweighed).map(|rival| rival.link)
}
