//! From a key's hash to its item: extendible hashing over small segments.
//!
//! The hash's top bits pick a segment, the next eight a bucket, and the lowest eight are the tag.
//! So segments and their buckets lie in hash order, which is the order of a scan.

mod resize;
mod walk;

use super::bucket::{self, Bucket};
use super::frames::Frame;
use super::{Frames, ItemRef, SEGMENT_BYTES};
use crate::sys::cpu::prefetch;

const BUCKETS: usize = SEGMENT_BYTES / size_of::<Bucket>();
const CAPACITY: usize = BUCKETS * bucket::SLOTS;
/// A fuller segment would make probes long, so it splits.
const SPLIT_LENGTH: usize = CAPACITY * 86 / 100;

/// How the index learns about the keys that it refers to.
pub trait Keys {
    /// Starts loading the item's key.
    fn prefetch(&self, item: ItemRef);
    /// The hash of the item's key.
    fn hash(&self, item: ItemRef) -> u64;
}

/// Where an entry is. Good until the next insertion or upkeep.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    /// The item that the entry refers to.
    pub item: ItemRef,
    segment: u32,
    bucket: u8,
    slot: u8,
}

impl Place {
    /// A place that no index has.
    pub const NOWHERE: Self = Self { item: ItemRef(0), segment: u32::MAX, bucket: 0, slot: 0 };
}

struct Segment {
    frame: Frame<SEGMENT_BYTES>,
    /// The top 32 bits of its lowest hash.
    start: u32,
    length: u16,
    /// How many top bits its hashes share.
    depth: u8,
}

impl Segment {
    #[inline(always)]
    fn home(&self, hash: u64) -> u8 {
        (hash << self.depth >> 56) as u8
    }

    #[inline(always)]
    fn bucket(&self, number: u8) -> &Bucket {
        &self.frame.as_chunks().0[usize::from(number)]
    }

    #[inline(always)]
    fn bucket_mut(&mut self, number: u8) -> &mut Bucket {
        &mut self.frame.as_chunks_mut().0[usize::from(number)]
    }

    /// Looks at each bucket that may hold an entry whose home is `home`, until `look` finds something.
    #[inline(always)]
    fn probe<R>(&self, home: u8, mut look: impl FnMut(u8, &Bucket) -> Option<R>) -> Option<R> {
        let mut number = home;
        loop {
            let bucket = self.bucket(number);
            let found = look(number, bucket);
            number = number.wrapping_add(1);
            if found.is_some() || !bucket::overflows(bucket) || number == home {
                return found;
            }
        }
    }

    #[inline]
    fn insert(&mut self, hash: u64, item: ItemRef, count: u8) -> (u8, u8) {
        self.length += 1;
        let mut number = self.home(hash);
        loop {
            let bucket = self.bucket_mut(number);
            if let Some(slot) = bucket::tagged(bucket, 0).next() {
                bucket::set_tag(bucket, slot, bucket::tag_of(hash));
                bucket::set_item(bucket, slot, item);
                bucket::set_count(bucket, slot, count);
                return (number, slot as u8);
            }
            bucket::add_overflow(bucket, 1);
            number = number.wrapping_add(1);
        }
    }
}

/// The index of one database on one shard.
#[derive(Default)]
pub struct Index {
    /// A segment's number for each value of the hash's top `depth` bits.
    directory: Vec<u32>,
    depth: u8,
    segments: Vec<Segment>,
    length: usize,
    hand: walk::Hand,
    next_to_merge: usize,
}

impl Index {
    /// How many entries it has.
    #[inline]
    pub fn len(&self) -> usize {
        self.length
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// The memory that it holds.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.segments.len() * SEGMENT_BYTES
    }

    /// The bucket where a lookup of `hash` begins, and the next if it may well go on there.
    #[inline(always)]
    pub fn first_buckets(&self, hash: u64) -> Option<[&[u8; 64]; 2]> {
        let (_, segment) = self.segment_for(hash)?;
        let (home, is_crowded) =
            (segment.home(hash), usize::from(segment.length) > CAPACITY * 2 / 3);
        Some([segment.bucket(home), segment.bucket(home.wrapping_add(is_crowded.into()))])
    }

    /// Starts loading those buckets.
    #[inline(always)]
    pub fn prefetch(&self, hash: u64) {
        self.first_buckets(hash).into_iter().flatten().for_each(prefetch);
    }

    /// Visits the entries with this hash's tag in the first bucket that has any.
    #[inline(always)]
    pub fn candidates(&self, hash: u64, mut visit: impl FnMut(Place)) {
        let Some((number, segment)) = self.segment_for(hash) else { return };
        segment.probe(
            segment.home(hash),
            #[inline(always)]
            |bucket_number, bucket| {
                let mut found = None;
                for slot in bucket::tagged(bucket, bucket::tag_of(hash)) {
                    let item = bucket::item(bucket, slot);
                    visit(Place { item, segment: number, bucket: bucket_number, slot: slot as u8 });
                    found = Some(());
                }
                found
            },
        );
    }

    /// Whether there is such an entry now, however old `place` is.
    #[inline(always)]
    pub fn holds(&self, place: Place) -> bool {
        // The first test is for the compiler, which can then drop a call with that constant.
        place.segment != Place::NOWHERE.segment
            && self.segments.get(place.segment as usize).is_some_and(|segment| {
                bucket::holds(segment.bucket(place.bucket), place.slot.into(), place.item)
            })
    }

    /// The first entry with this hash's tag whose item `is_wanted`.
    #[inline(always)]
    pub fn find(&self, hash: u64, mut is_wanted: impl FnMut(ItemRef) -> bool) -> Option<Place> {
        let (number, segment) = self.segment_for(hash)?;
        segment.probe(
            segment.home(hash),
            #[inline(always)]
            |bucket_number, bucket| {
                for slot in bucket::tagged(bucket, bucket::tag_of(hash)) {
                    let item = bucket::item(bucket, slot);
                    if is_wanted(item) {
                        return Some(Place {
                            item,
                            segment: number,
                            bucket: bucket_number,
                            slot: slot as u8,
                        });
                    }
                }
                None
            },
        )
    }

    /// Adds an entry, with a CLOCK count of zero, for a key that has none.
    pub fn insert(
        &mut self,
        hash: u64,
        item: ItemRef,
        keys: &impl Keys,
        frames: &mut Frames<SEGMENT_BYTES>,
    ) -> Place {
        loop {
            match self.segment_for(hash) {
                None => self.add_first_segment(frames),
                Some((number, segment)) if usize::from(segment.length) >= SPLIT_LENGTH => {
                    self.split(number, keys, frames);
                }
                Some((segment, _)) => {
                    self.length += 1;
                    let (bucket, slot) = self.segments[segment as usize].insert(hash, item, 0);
                    return Place { item, segment, bucket, slot };
                }
            }
        }
    }

    /// Removes the entry at `place`, whose key has this hash.
    pub fn remove(&mut self, place: Place, hash: u64) {
        let segment = &mut self.segments[place.segment as usize];
        bucket::set_tag(segment.bucket_mut(place.bucket), place.slot.into(), 0);
        let mut passed = segment.home(hash);
        while passed != place.bucket {
            bucket::add_overflow(segment.bucket_mut(passed), -1);
            passed = passed.wrapping_add(1);
        }
        segment.length -= 1;
        self.length -= 1;
    }

    /// Points an entry at the slot that its item has moved to.
    #[inline]
    pub fn repoint(&mut self, place: Place, item: ItemRef) -> Place {
        bucket::set_item(self.bucket_mut(place), place.slot.into(), item);
        Place { item, ..place }
    }

    /// An entry's CLOCK count, from 0 to 3.
    #[inline]
    pub fn count(&self, place: Place) -> u8 {
        bucket::count(self.segments[place.segment as usize].bucket(place.bucket), place.slot.into())
    }

    /// Raises an entry's CLOCK count, unless it has reached `ceiling`.
    #[inline(always)]
    pub fn touch(&mut self, place: Place, ceiling: u8) {
        let (bucket, slot) = (self.bucket_mut(place), usize::from(place.slot));
        let count = bucket::count(bucket, slot);
        if count < ceiling {
            bucket::set_count(bucket, slot, count + 1);
        }
    }

    /// Lowers an entry's CLOCK count. False if it was zero already, which makes it a victim.
    pub fn age(&mut self, place: Place) -> bool {
        let Some(lower) = self.count(place).checked_sub(1) else { return false };
        bucket::set_count(self.bucket_mut(place), place.slot.into(), lower);
        true
    }

    #[inline(always)]
    fn segment_for(&self, hash: u64) -> Option<(u32, &Segment)> {
        let number = *self.directory.get((hash >> 1 >> (63 - self.depth)) as usize)?;
        Some((number, &self.segments[number as usize]))
    }

    #[inline(always)]
    fn bucket_mut(&mut self, place: Place) -> &mut Bucket {
        self.segments[place.segment as usize].bucket_mut(place.bucket)
    }
}
