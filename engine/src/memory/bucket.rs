//! One cache line of the index.
//!
//! ```text
//! | 12 tags | 12 CLOCK counts of 2 bits | overflow | 12 item references |
//!     12                 3                   1              48
//! ```
//!
//! A tag of zero marks a free slot. `overflow` counts the entries that probed past this bucket;
//! once it saturates it stays, until the segment is rebuilt.

use super::ItemRef;
use crate::sys::cpu::equal_bytes;

pub const SLOTS: usize = 12;
const COUNTS: usize = 12;
const OVERFLOW: usize = 15;
const REFERENCES: usize = 16;

pub type Bucket = [u8; 64];

#[inline(always)]
pub fn tag_of(hash: u64) -> u8 {
    (hash as u8).max(1)
}

/// A set of a bucket's slots.
#[derive(Clone, Copy)]
pub struct Slots(u32);

impl Iterator for Slots {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let slot = self.0.trailing_zeros() as usize;
        self.0 &= self.0.wrapping_sub(1);
        (slot < SLOTS).then_some(slot)
    }
}

#[inline(always)]
pub fn tagged(bucket: &Bucket, tag: u8) -> Slots {
    Slots(equal_bytes(&bucket.as_chunks().0[0], tag))
}

#[inline(always)]
pub fn occupied(bucket: &Bucket) -> Slots {
    Slots(!tagged(bucket, 0).0)
}

#[inline(always)]
pub fn item(bucket: &Bucket, slot: usize) -> ItemRef {
    ItemRef(u32::from_ne_bytes(bucket[REFERENCES..].as_chunks().0[slot]))
}

#[inline(always)]
pub fn holds(bucket: &Bucket, slot: usize, wanted: ItemRef) -> bool {
    slot < SLOTS && bucket[slot] != 0 && item(bucket, slot) == wanted
}

#[inline(always)]
pub fn set_item(bucket: &mut Bucket, slot: usize, item: ItemRef) {
    bucket[REFERENCES..].as_chunks_mut().0[slot] = item.0.to_ne_bytes();
}

#[inline(always)]
pub fn set_tag(bucket: &mut Bucket, slot: usize, tag: u8) {
    bucket[slot] = tag;
}

#[inline(always)]
pub fn count(bucket: &Bucket, slot: usize) -> u8 {
    bucket[COUNTS + slot / 4] >> (slot % 4 * 2) & 0b11
}

#[inline(always)]
pub fn set_count(bucket: &mut Bucket, slot: usize, new: u8) {
    bucket[COUNTS + slot / 4] ^= (count(bucket, slot) ^ new) << (slot % 4 * 2);
}

#[inline(always)]
pub fn overflows(bucket: &Bucket) -> bool {
    bucket[OVERFLOW] != 0
}

#[inline(always)]
pub fn add_overflow(bucket: &mut Bucket, change: i8) {
    if bucket[OVERFLOW] != u8::MAX {
        bucket[OVERFLOW] = bucket[OVERFLOW].wrapping_add_signed(change);
    }
}
