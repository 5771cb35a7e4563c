//! The detector's fixed memory: leaky buckets and their members, in caches of fingerprints.

use prefetch_index::prefetch_index;
use siphasher::sip::SipHasher13;

use crate::resident::touched;

/// The slots that a key may take. With 32-bit fingerprints, one lookup in 5 × 10^8 finds another's.
const WAYS: usize = 8;
/// The latest entries of a set are never replaced. In a cache full of worthy junk, a campaign's
/// first link would otherwise always be the next to go.
const NEWEST_WAYS: usize = 3;
/// No bucket takes a week to drain.
const DRAIN_SECONDS_MAX: f64 = 7. * 86_400.;

/// A set-associative cache, each set newest first. A newcomer replaces the least worthy, so junk
/// that is seen once displaces other junk. The hash is keyed, so nobody can aim at a set.
pub struct FingerprintCache<T> {
    sets: Box<[[Slot<T>; WAYS]]>,
    hasher: SipHasher13,
}

#[derive(Clone, Copy, Default)]
struct Slot<T> {
    /// Odd; 0 in a free slot.
    fingerprint: u32,
    value: T,
}

/// The default value is what a free slot holds, and is worth the least. What lies ahead of the
/// clock counts as that far behind it, or a clock that was once wrong would keep it for good.
pub trait Entry: Copy + Default {
    fn worth(&self, now: u32) -> f64;
}

#[derive(Clone, Copy, PartialEq)]
pub struct Key(pub u64);

impl<T: Entry> FingerprintCache<T> {
    pub fn new(memory_bytes: usize, secret: &[u8; 16]) -> Self {
        let count = (memory_bytes / size_of::<[Slot<T>; WAYS]>()).max(1);
        let sets = touched(count, [Slot::default(); WAYS]).into();
        Self { sets, hasher: SipHasher13::new_with_key(secret) }
    }

    /// Also starts to fetch the key's set, so that the cache misses of several keys overlap.
    pub fn key(&self, parts: [u64; 3]) -> Key {
        let key = Key(self.hasher.hash(parts.map(u64::to_le_bytes).as_flattened()));
        let set = &self.sets[self.place(key).0];
        for way in [0, WAYS / 2, WAYS - 1] {
            prefetch_index(set, way);
        }
        key
    }

    pub fn get(&self, key: Key) -> Option<T> {
        let (set, fingerprint) = self.place(key);
        self.sets[set].iter().find(|slot| slot.fingerprint == fingerprint).map(|slot| slot.value)
    }

    pub fn put(&mut self, key: Key, value: T, now: u32) {
        let (set, fingerprint) = self.place(key);
        let set = &mut self.sets[set];
        let own = set.iter().position(|slot| slot.fingerprint == fingerprint);
        let way = own.unwrap_or_else(|| {
            let worths = (NEWEST_WAYS..WAYS).rev().map(|way| (way, set[way].value.worth(now)));
            worths.min_by(|one, other| one.1.total_cmp(&other.1)).map_or(0, |(way, _)| way)
        });
        set.copy_within(..way, 1);
        set[0] = Slot { fingerprint, value };
    }

    fn place(&self, Key(hash): Key) -> (usize, u32) {
        ((((hash >> 32) * self.sets.len() as u64) >> 32) as usize, hash as u32 | 1)
    }

    #[cfg(test)]
    pub fn memory_bytes(&self) -> usize {
        size_of_val(&*self.sets)
    }
}

/// A leaky bucket. Times here are Unix seconds.
#[derive(Clone, Copy, Default)]
pub struct Bucket {
    pub level: f32,
    pub updated_at: u32,
    /// When it was last empty.
    pub since: u32,
    pub drain_seconds: u16,
    /// Its scope's count of ordinary links when it was updated. That count wraps.
    pub links: u16,
}

impl Bucket {
    /// The bucket as it stands at `now`. A clock that went back drains it too, so none can freeze.
    pub fn at(self, now: u32) -> Self {
        let elapsed = now.abs_diff(self.updated_at) as f32;
        let bucket = Self { updated_at: now, since: self.since.min(now), ..self };
        bucket.less(elapsed / f32::from(self.drain_seconds.max(1)))
    }

    /// Once its scope's count has reached `links`.
    pub fn after(self, links: u16, drain_per_link: f32) -> Self {
        // None, if the count was forgotten and began again.
        let since = links.wrapping_sub(self.links).cast_signed().max(0);
        Self { links, ..self.less(f32::from(since) * drain_per_link) }
    }

    fn less(self, members: f32) -> Self {
        let level = (self.level - members).max(0.);
        Self { level, since: if level > 0. { self.since } else { self.updated_at }, ..self }
    }

    pub fn seconds_to_drain(self, members: f32) -> u32 {
        (members * f32::from(self.drain_seconds)).ceil() as u32
    }
}

impl Entry for Bucket {
    fn worth(&self, now: u32) -> f64 {
        self.at(now).level.into()
    }
}

/// A member of a family, already counted.
#[derive(Clone, Copy, Default)]
pub struct Member {
    /// When its family's bucket will be empty. Forgetting it sooner could count it twice.
    pub matters_until: u32,
    pub was_flagged: bool,
}

impl Entry for Member {
    fn worth(&self, now: u32) -> f64 {
        let left = f64::from(self.matters_until) - f64::from(now);
        if left > DRAIN_SECONDS_MAX { -left } else { left }
    }
}
