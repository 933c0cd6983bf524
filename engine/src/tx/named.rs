//! What routing and prefetching have learnt of the keys that a run of commands names.

use std::mem;

use crate::args::Span;
use crate::memory::Place;

/// One key in a buffer of arguments.
#[derive(Clone, Copy)]
pub(crate) struct NamedKey {
    pub hash: u64,
    pub span: Span,
    pub db: u32,
    /// Only a guess, since earlier commands may move or remove the key.
    pub likely: Place,
}

/// The keys of the commands that are running. A lookup knows one by its address.
#[derive(Default)]
pub(crate) struct NamedKeys {
    pub all: Vec<NamedKey>,
    /// The one that the current command will look up first, or has looked up last.
    pub current: usize,
    buffer_address: usize,
}

impl NamedKeys {
    /// Takes the keys of a buffer, which must stay as it is until `end`.
    #[inline]
    pub fn begin(&mut self, keys: &mut Vec<NamedKey>, buffer: &[u8]) {
        mem::swap(&mut self.all, keys);
        self.buffer_address = buffer.as_ptr().addr();
    }

    /// Gives them back.
    #[inline]
    pub fn end(&mut self, keys: &mut Vec<NamedKey>) {
        mem::swap(&mut self.all, keys);
    }

    /// The hash and the likely place of `key`, if it is the current one or the next.
    #[inline(always)]
    pub fn recall(&mut self, key: &[u8]) -> Option<(u64, Place)> {
        let start = key.as_ptr().addr().wrapping_sub(self.buffer_address);
        let is_it = |named: &&NamedKey| {
            named.span.start as usize == start && named.span.end as usize - start == key.len()
        };
        let mut named = self.all.get(self.current)?;
        if !is_it(&named) {
            named = self.all.get(self.current + 1).filter(is_it)?;
            self.current += 1;
        }
        Some((named.hash, named.likely))
    }
}
