//! The processor instructions that lookups and long loops depend on.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64 as arch;

/// Starts loading the cache line that holds `target`.
#[inline(always)]
pub fn prefetch<T>(target: &T) {
    prefetch_at(target);
}

/// Starts loading the cache line at `address`, which need not be valid.
#[inline(always)]
#[allow(clippy::not_unsafe_ptr_arg_deref, reason = "a prefetch cannot fault")]
pub fn prefetch_at<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE is part of x86-64, and a prefetch has no effect that a program can see.
    unsafe {
        arch::_mm_prefetch::<{ arch::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch has no effect that a program can see.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly));
    }
}

/// Starts loading all of `items`, so that a search through them waits for memory only once.
#[inline(always)]
pub fn prefetch_all<T>(items: &[T]) {
    const LINE_BYTES: usize = 64;
    let (start, bytes) = (items.as_ptr().cast::<u8>(), size_of_val(items));
    let mut offset = 0;
    while offset < bytes {
        prefetch_at(start.wrapping_add(offset));
        offset += LINE_BYTES;
    }
    prefetch_at(start.wrapping_add(bytes.saturating_sub(1)));
}

/// A mask with bit `n` set where `bytes[n]` is `wanted`.
#[inline(always)]
pub fn equal_bytes(bytes: &[u8; 16], wanted: u8) -> u32 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE2 is part of x86-64, and the load reads exactly the 16 bytes, unaligned.
    unsafe {
        let bytes = arch::_mm_loadu_si128(bytes.as_ptr().cast());
        let equal = arch::_mm_cmpeq_epi8(bytes, arch::_mm_set1_epi8(wanted as i8));
        arch::_mm_movemask_epi8(equal) as u32
    }
    #[cfg(not(target_arch = "x86_64"))]
    bytes.iter().enumerate().fold(0, |mask, (n, byte)| mask | u32::from(*byte == wanted) << n)
}

/// Runs `work` as compiled for AVX2, if this processor has it.
///
/// Only what is inlined into it gains, so mark the closure and what it calls `#[inline(always)]`.
#[inline(always)]
pub fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx2,popcnt")]
        fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("popcnt") {
            // SAFETY: the processor has just been found to have these instructions.
            return unsafe { with_avx2(work) };
        }
    }
    work()
}
