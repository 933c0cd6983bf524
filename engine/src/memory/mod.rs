//! Where keys and values live: slab pages and an index, in frames cut from huge pages.
//!
//! Nothing here knows what a key or a value means.

mod bucket;
mod class;
mod frames;
mod index;
pub mod item;
mod prefault;
mod slabs;

pub use frames::{Frames, HugePage};
pub use index::{Index, Keys, Place};
pub use prefault::Prefaulter;
pub use slabs::{ItemRef, MAX_SLAB_BYTES, Slabs};

/// The size of a slab page.
pub const PAGE_BYTES: usize = 64 << 10;

/// The size of one segment of the index.
pub const SEGMENT_BYTES: usize = 16 << 10;

/// One shard's frames, which all its databases draw from.
pub struct Pools {
    /// Slab pages. A forked child inherits these.
    pub pages: Frames<PAGE_BYTES>,
    /// Index segments. Reads write their CLOCK bits, so a forked child does not share them.
    pub segments: Frames<SEGMENT_BYTES>,
}

impl Pools {
    /// Empty pools.
    pub fn new(prefaulter: &Prefaulter) -> Self {
        Self {
            pages: Frames::new(prefaulter.clone(), true),
            segments: Frames::new(prefaulter.clone(), false),
        }
    }
}
