//! What `order` and `bell` are built from. The loom test compiles them over its own versions.

pub use std::sync::atomic::{AtomicBool, AtomicU64, fence};

pub use crossbeam_queue::ArrayQueue;
pub use parking_lot::{Mutex, MutexGuard};

pub use crate::sys::cpu::prefetch_all;
