//! Rising link ids in about a byte each, and a run of them in three.
//!
//! A list is varints: each id's distance from the one before, or 0 and the length of a run.

use std::ops::RangeInclusive;

use crate::link::LinkId;

/// The most that `id` adds to a list that ends in `last`.
pub fn cost_bytes(last: Option<&LinkId>, id: LinkId) -> usize {
    (id.0 - last.map_or(0, |last| last.0)).ilog2() as usize / 7 + 1
}

pub fn encode(ids: &[LinkId], out: &mut Vec<u8>) {
    let mut push = |number: u32| {
        postcard::to_io(&number, &mut *out).expect("a Vec takes any bytes");
    };
    let mut last = 0;
    for run in ids.chunk_by(|one, next| one.0 + 1 == next.0) {
        let rest = run.len() as u32 - 1;
        push(run[0].0 - last);
        match rest {
            0 => {}
            1 => push(1),
            _ => [0, rest].into_iter().for_each(&mut push),
        }
        last = run[0].0 + rest;
    }
}

pub fn runs(mut list: &[u8]) -> impl Iterator<Item = RangeInclusive<u32>> {
    let mut take = move || {
        let number: u32;
        (number, list) = postcard::take_from_bytes(list).ok()?;
        Some(number)
    };
    let mut last = 0_u32;
    std::iter::from_fn(move || {
        let (distance, length) = match take()? {
            0 => (1, take()?),
            distance => (distance, 1),
        };
        let first = last.checked_add(distance)?;
        last = first.checked_add(length.checked_sub(1)?)?;
        Some(first..=last)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_gives_back_its_ids_and_is_no_longer_than_their_costs() {
        let mut random = fastrand::Rng::with_seed(1);
        for distance_max in [1, 2, 3, 200, 1 << 21] {
            let (mut ids, mut cost, mut list) = (Vec::<LinkId>::new(), 0, Vec::new());
            for _ in 0..2000 {
                let id = LinkId(ids.last().map_or(0, |last| last.0) + random.u32(1..=distance_max));
                cost += cost_bytes(ids.last(), id);
                ids.push(id);
            }
            encode(&ids, &mut list);
            assert!(runs(&list).flatten().map(LinkId).eq(ids));
            assert!(list.len() <= if distance_max == 1 { 4 } else { cost });
        }
    }
}
