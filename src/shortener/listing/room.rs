//! Room for what a list holds while it waits for its reader or a turn: up to 17 KiB.
//!
//! A list without room is still answered. It holds about 1 KiB, and may have to read more links.

use std::sync::{Arc, Mutex};

use crate::link::KeyId;
use crate::lock::lock;

const ROOMS_MAX: usize = 16;
const ROOMS_PER_KEY_MAX: usize = 2;
/// What a list without room is held to.
pub const CRAMPED_LINKS_MAX: usize = 63;
pub const CRAMPED_RUNS_MAX: usize = 16;

/// Their holders. None is the operator.
#[derive(Clone, Default)]
pub struct Rooms(Arc<Mutex<heapless::Vec<Option<KeyId>, ROOMS_MAX>>>);

/// It is given back when it is dropped.
pub struct Room {
    rooms: Rooms,
    holder: Option<KeyId>,
}

impl Rooms {
    pub fn take(&self, holder: Option<KeyId>) -> Option<Room> {
        let mut holders = lock(&self.0);
        let held = holders.iter().filter(|other| **other == holder).count();
        let is_taken = held < ROOMS_PER_KEY_MAX && holders.push(holder).is_ok();
        is_taken.then(|| Room { rooms: self.clone(), holder })
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        let mut holders = lock(&self.rooms.0);
        if let Some(index) = holders.iter().position(|other| *other == self.holder) {
            holders.swap_remove(index);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_key_leaves_room_for_others_and_all_together_are_bounded() {
        let rooms = Rooms::default();
        let take = |id: u32| rooms.take(Some(KeyId(id.try_into().unwrap())));
        let greedy: Vec<_> = (0..100).filter_map(|_| take(1)).collect();
        let others: Vec<_> = (2..100).filter_map(take).collect();
        assert_eq!((greedy.len(), others.len()), (2, 14));
        drop(greedy);
        assert!(take(1).is_some());
    }
}
