//! A fixed hash index from keys to link ids. The keys themselves stay in the records.
//!
//! A bucket is one cache line: twelve ids, a byte of each one's hash, and counts of the entries
//! that found it full and went on. A search stops where that count is zero, and a removal lowers
//! it again, so there are no tombstones and churn wears nothing out.
//!
//! Any number of links may share a key, such as a campaign's taken-down destination. They form a
//! tree whose nodes are ordinary entries, hashed by the key and the way from the root. A link
//! sits somewhere along its own path, below newer links only. So the root is the newest, and
//! adding or removing one costs a few probes however many there are.

use prefetch_index::prefetch_index;

use super::touched;

const LANES: usize = 12;
const LOAD_PERCENT_MAX: usize = 90;
/// A tree's node has 8 children. Two million fit on the last level, which also takes duplicates.
const BRANCH_BITS: u32 = 3;
pub const DEPTH_MAX: u32 = 7;
/// Tag 0 is a free lane. Roots, which are nearly all entries, have most of the other values; the
/// rest tell a node's depth.
const ROOT_TAGS: u32 = 255 - DEPTH_MAX * DEEP_TAGS;
const DEEP_TAGS: u32 = 8;
/// A count that gets here stays. At the highest load its mean is about 1.
const PASSED_MAX: u32 = 0xf;

pub struct Index {
    buckets: Vec<Bucket>,
}

/// What links are filed under.
pub trait Key {
    /// Keyed, so that no client can aim at a bucket.
    fn hash(&self) -> u64;
    fn is_key_of(&self, id: u32) -> bool;
    /// The way down the tree for a link with this key, lowest bits first.
    fn path_of(&self, id: u32) -> u32;
}

#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
struct Bucket {
    tags: [u8; LANES],
    /// Eight 4-bit counts, each for an eighth of the hashes.
    passed: u32,
    ids: [u32; LANES],
}

impl Bucket {
    fn lanes_with(&self, tag: u8) -> impl Iterator<Item = usize> + use<> {
        const LOW_BITS: u128 = u128::from_le_bytes([0x7f; 16]);
        let mut tags = [!tag; 16];
        tags[..LANES].copy_from_slice(&self.tags);
        let differences = u128::from_le_bytes(tags) ^ u128::from_le_bytes([tag; 16]);
        // The top bit of each byte that is zero.
        let mut matches = !(((differences & LOW_BITS) + LOW_BITS) | differences | LOW_BITS);
        std::iter::from_fn(move || {
            let lane = (matches != 0).then(|| matches.trailing_zeros() as usize / 8)?;
            matches &= matches - 1;
            Some(lane)
        })
    }

    fn passed(&self, node: Node) -> u32 {
        (self.passed >> node.count_shift()) & PASSED_MAX
    }
}

/// A position in one key's tree.
#[derive(Clone, Copy)]
pub struct Node {
    hash: u64,
    depth: u32,
    way: u32,
}

impl Node {
    pub fn new(key_hash: u64, depth: u32, path: u32) -> Self {
        let way = way_to(depth, path);
        let position = u64::from(way << BRANCH_BITS | depth);
        Self { hash: key_hash ^ position.wrapping_mul(0x9e37_79b9_7f4a_7c15), depth, way }
    }

    fn tag(self) -> u8 {
        let random = u32::from(self.hash as u16);
        match self.depth {
            0 => (1 + ((random * ROOT_TAGS) >> 16)) as u8,
            depth => (1 + ROOT_TAGS + (depth - 1) * DEEP_TAGS + ((random * DEEP_TAGS) >> 16)) as u8,
        }
    }

    fn count_shift(self) -> u32 {
        (self.hash as u32 >> 16) % 8 * 4
    }

    /// Every bucket once, since their number is prime.
    fn buckets(self, count: usize) -> impl Iterator<Item = usize> {
        let scale = |random: u32, range: usize| ((u64::from(random) * range as u64) >> 32) as usize;
        let mut bucket = scale((self.hash >> 32) as u32, count);
        let stride = 1 + scale(self.hash as u32, count - 1);
        (0..count).map(move |_| {
            let current = bucket;
            bucket += stride;
            if bucket >= count {
                bucket -= count;
            }
            current
        })
    }
}

fn way_to(depth: u32, path: u32) -> u32 {
    path & ((1 << (depth * BRANCH_BITS)) - 1)
}

/// An entry that was found.
#[derive(Clone, Copy)]
pub struct Slot {
    pub id: u32,
    node: Node,
    bucket: usize,
    lane: usize,
}

impl Index {
    pub fn new(entries_max: usize) -> Self {
        Self { buckets: touched(bucket_count(entries_max), Bucket::default()) }
    }

    pub fn memory_bytes(entries_max: usize) -> usize {
        bucket_count(entries_max) * size_of::<Bucket>()
    }

    /// The newest link with this key.
    pub fn newest(&self, key: &impl Key) -> Option<u32> {
        self.occupant(key, Node::new(key.hash(), 0, 0)).map(|slot| slot.id)
    }

    pub fn has_several(&self, key: &impl Key) -> bool {
        self.newest_child(key, Node::new(key.hash(), 0, 0)).is_some()
    }

    /// Starts to fetch a key's first two buckets, so that other work hides the cache misses.
    pub fn prefetch(&self, key_hash: u64) {
        let buckets = Node::new(key_hash, 0, 0).buckets(self.buckets.len());
        buckets.take(2).for_each(|index| prefetch_index(&self.buckets, index));
    }

    /// Offers `accept` every entry that may be this node, until it takes one.
    pub fn search<T>(&self, node: Node, mut accept: impl FnMut(Slot) -> Option<T>) -> Option<T> {
        for index in node.buckets(self.buckets.len()) {
            let bucket = &self.buckets[index];
            for lane in bucket.lanes_with(node.tag()) {
                let found = accept(Slot { id: bucket.ids[lane], node, bucket: index, lane });
                if found.is_some() {
                    return found;
                }
            }
            if bucket.passed(node) == 0 {
                break;
            }
        }
        None
    }

    fn occupant(&self, key: &impl Key, node: Node) -> Option<Slot> {
        let is_on_way = |id| node.depth == 0 || way_to(node.depth, key.path_of(id)) == node.way;
        self.search(node, |slot| (is_on_way(slot.id) && key.is_key_of(slot.id)).then_some(slot))
    }

    /// Files a link that is not in the index. The caller keeps within `entries_max`.
    pub fn insert(&mut self, key: &impl Key, mut id: u32) {
        let mut node = Node::new(key.hash(), 0, 0);
        while node.depth < DEPTH_MAX
            && let Some(slot) = self.occupant(key, node)
        {
            self.buckets[slot.bucket].ids[slot.lane] = id.max(slot.id);
            id = id.min(slot.id);
            node = Node::new(key.hash(), node.depth + 1, key.path_of(id));
        }
        self.occupy(node, id);
    }

    /// Like `insert`, by the key's hash alone. False, with nothing changed, if another link may have
    /// that key.
    pub fn insert_if_alone(&mut self, key_hash: u64, id: u32) -> bool {
        let root = Node::new(key_hash, 0, 0);
        let is_alone = self.search(root, Some).is_none();
        if is_alone {
            self.occupy(root, id);
        }
        is_alone
    }

    #[inline]
    fn occupy(&mut self, node: Node, id: u32) {
        for index in node.buckets(self.buckets.len()) {
            let bucket = &mut self.buckets[index];
            if let Some(lane) = bucket.lanes_with(0).next() {
                (bucket.tags[lane], bucket.ids[lane]) = (node.tag(), id);
                return;
            }
            if bucket.passed(node) < PASSED_MAX {
                bucket.passed += 1 << node.count_shift();
            }
        }
        unreachable!("an index has more lanes than the table has links");
    }

    pub fn remove(&mut self, key: &impl Key, id: u32) {
        let path = key.path_of(id);
        let found = (0..=DEPTH_MAX).find_map(|depth| {
            self.search(Node::new(key.hash(), depth, path), |slot| (slot.id == id).then_some(slot))
        });
        let Some(mut hole) = found else { return };
        while let Some(child) = self.newest_child(key, hole.node) {
            self.buckets[hole.bucket].ids[hole.lane] = child.id;
            hole = child;
        }
        self.buckets[hole.bucket].tags[hole.lane] = 0;
        let passed = hole.node.buckets(self.buckets.len());
        for index in passed.take_while(|&index| index != hole.bucket) {
            let bucket = &mut self.buckets[index];
            if bucket.passed(hole.node) < PASSED_MAX {
                bucket.passed -= 1 << hole.node.count_shift();
            }
        }
    }

    fn newest_child(&self, key: &impl Key, parent: Node) -> Option<Slot> {
        if parent.depth == DEPTH_MAX {
            return None;
        }
        (0..1 << BRANCH_BITS)
            .map(|branch| parent.way | branch << (parent.depth * BRANCH_BITS))
            .filter_map(|path| self.occupant(key, Node::new(key.hash(), parent.depth + 1, path)))
            .max_by_key(|slot| slot.id)
    }
}

fn bucket_count(entries_max: usize) -> usize {
    let is_prime =
        |number: usize| (2..=number.isqrt()).all(|factor| !number.is_multiple_of(factor));
    let least = (entries_max * 100).div_ceil(LANES * LOAD_PERCENT_MAX).max(2);
    (least..=2 * least).find(|&count| is_prime(count)).expect("a prime lies between n and 2n")
}
