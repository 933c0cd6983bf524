//! A large value's allocations: what each really takes, and moving it into a hole.

/// How far the moving of one value has come. Each type gives it a meaning, and starts from zero.
pub type Piece = u128;

/// A longer allocation has pages of its own, and leaves no holes.
pub(super) const MAX_MOVED_BYTES: usize = 16 << 10;

/// What an allocation takes. Allocators have four sizes to each doubling, up to whole pages.
#[inline]
pub(super) fn rounded_bytes(bytes: usize) -> usize {
    let step_bytes = (bytes.next_power_of_two() / 8).clamp(16, 4096);
    (bytes + step_bytes - 1) & !(step_bytes - 1)
}

/// Moves a vector, and keeps its capacity.
pub(super) fn relocate<T>(items: &mut Vec<T>) {
    if items.capacity() * size_of::<T>() < MAX_MOVED_BYTES {
        let mut moved = Vec::with_capacity(items.capacity());
        moved.append(items);
        *items = moved;
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn sizes_are_rounded_as_jemalloc_does() {
        let sizes = [0, 17, 129, 3584, 4097, 12_289, 70_000].map(super::rounded_bytes);
        assert_eq!(sizes, [0, 32, 160, 3584, 5120, 14_336, 73_728]);
    }
}
