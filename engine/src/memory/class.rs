//! Slab size classes: 4 bytes apart up to 256, 8 apart up to 512, then whatever divides a page.

use super::PAGE_BYTES;

/// The smallest slot.
pub const MIN_SLOT_BYTES: usize = 16;
/// The largest slot.
pub const MAX_SLOT_BYTES: usize = PAGE_BYTES / 4;

const FIRST_BY_8: usize = (256 - MIN_SLOT_BYTES) / 4 + 1;
const FIRST_BY_COUNT: usize = FIRST_BY_8 + 256 / 8;
const MOST_BY_COUNT: usize = PAGE_BYTES / 513;

/// How many classes there are.
pub const COUNT: usize = FIRST_BY_COUNT + MOST_BY_COUNT - PAGE_BYTES / MAX_SLOT_BYTES + 1;

/// The smallest class whose slots hold `bytes`.
#[inline]
pub fn fitting(bytes: usize) -> usize {
    match bytes {
        ..=256 => bytes.saturating_sub(MIN_SLOT_BYTES).div_ceil(4),
        257..=512 => FIRST_BY_8 + (bytes - 257) / 8,
        _ => FIRST_BY_COUNT + MOST_BY_COUNT - PAGE_BYTES / bytes,
    }
}

/// The size of a class's slots.
pub const fn slot_bytes(class: usize) -> usize {
    match class {
        ..FIRST_BY_8 => MIN_SLOT_BYTES + class * 4,
        FIRST_BY_8..FIRST_BY_COUNT => 264 + (class - FIRST_BY_8) * 8,
        _ => PAGE_BYTES / (MOST_BY_COUNT - (class - FIRST_BY_COUNT)),
    }
}

/// The largest class of a group of neighbours within a quarter of each other's size.
///
/// A group shares that one class until it fills a few pages, so that a small store with values
/// of many sizes does not keep a nearly empty page for each.
#[inline]
pub fn group_leader(class: usize) -> usize {
    const LEADERS: [u8; COUNT] = {
        let mut leaders = [0; COUNT];
        let (mut class, mut leader) = (COUNT, COUNT - 1);
        while class > 0 {
            class -= 1;
            if slot_bytes(class) * 5 <= slot_bytes(leader) * 4 {
                leader = class;
            }
            leaders[class] = leader as u8;
        }
        leaders
    };
    LEADERS[class].into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_size_gets_the_smallest_class_that_holds_it() {
        for bytes in 1..=MAX_SLOT_BYTES {
            let class = fitting(bytes);
            assert!(slot_bytes(class) >= bytes && group_leader(class) >= class);
            assert!(class == 0 || slot_bytes(class - 1) < bytes, "{bytes}");
        }
    }
}
