//! HyperLogLog sketches, which are strings in Redis's format, byte for byte.
//!
//! ```text
//! "HYLL" | 0 dense, 1 sparse | 3 unused | u64 last count, top bit set if stale | registers
//! ```

mod dense;
mod estimate;
mod sparse;
#[cfg(test)]
mod tests;

use estimate::{estimate, histogram, observe};
use sparse::Cursor;

use crate::sys::cpu::vectorized;

const REGISTERS: usize = 1 << 14;
const MAGIC: &[u8] = b"HYLL";
const FORM_OFFSET: usize = 4;
const COUNT_OFFSET: usize = 8;
const HEADER_BYTES: usize = 16;
const DENSE: u8 = 0;
const SPARSE: u8 = 1;
const STALE_BIT: u8 = 0x80;

/// A sketch of nothing.
pub const EMPTY: &[u8] = b"HYLL\x01\0\0\0\0\0\0\0\0\0\0\0\x7f\xff";

/// The rank of every register, a byte each.
pub type Registers = [u8; REGISTERS];

/// A sparse sketch whose runs do not add up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Corrupt;

/// A string that has a sketch's header.
#[derive(Clone, Copy, Debug)]
pub struct Sketch<'a>(&'a [u8]);

impl<'a> Sketch<'a> {
    /// None if `string` is no sketch.
    pub fn new(string: &'a [u8]) -> Option<Self> {
        let (header, body) = string.split_at_checked(HEADER_BYTES)?;
        let form = header[FORM_OFFSET];
        let fits = form == SPARSE || (form == DENSE && body.len() == dense::BYTES);
        (header.starts_with(MAGIC) && fits).then_some(Self(string))
    }

    /// Whether it has left the sparse form.
    pub fn is_dense(self) -> bool {
        self.0[FORM_OFFSET] == DENSE
    }

    fn body(self) -> &'a [u8] {
        &self.0[HEADER_BYTES..]
    }

    /// Whether it accounts for every register exactly once.
    pub fn check(self) -> Result<(), Corrupt> {
        if self.is_dense() || sparse::is_whole(self.body()) { Ok(()) } else { Err(Corrupt) }
    }

    /// Whether it is plain at a glance that adding `element` would change nothing.
    #[inline]
    pub fn surely_covers(self, element: &[u8]) -> bool {
        self.is_dense() && {
            let (register, rank) = observe(element);
            rank <= dense::get(self.body(), register)
        }
    }

    /// The count in its header, unless it has changed since.
    pub fn cached_count(self) -> Option<u64> {
        let count = u64::from_le_bytes(*self.0[COUNT_OFFSET..].first_chunk()?);
        (self.0[HEADER_BYTES - 1] & STALE_BIT == 0).then_some(count)
    }

    /// Estimates how many distinct elements it has seen.
    pub fn count(self) -> Result<u64, Corrupt> {
        if self.is_dense() {
            return Union::of(self).map(|union| union.count());
        }
        self.check()?;
        let mut histogram = [0; _];
        sparse::runs(self.body())
            .for_each(|run| histogram[usize::from(run.rank)] += run.len as u32);
        Ok(estimate(&histogram))
    }

    /// The runs of a sparse sketch in words, as `PFDEBUG DECODE` gives them.
    pub fn describe_runs(self) -> String {
        let words = sparse::runs(self.body()).map(|run| match run.rank {
            0 => format!("{}:{}", if run.bytes == 1 { 'z' } else { 'Z' }, run.len),
            rank => format!("v:{rank},{}", run.len),
        });
        words.collect::<Vec<_>>().join(" ")
    }
}

/// What several sketches have seen between them.
pub struct Union {
    /// The highest rank that any has in each register.
    pub registers: Registers,
    any_dense: bool,
}

impl Default for Union {
    fn default() -> Self {
        Self { registers: [0; _], any_dense: false }
    }
}

impl Union {
    /// What one sketch has seen.
    pub fn of(sketch: Sketch<'_>) -> Result<Self, Corrupt> {
        let mut union = Self::default();
        union.include(sketch).map(|()| union)
    }

    /// Adds what `sketch` has seen.
    pub fn include(&mut self, sketch: Sketch<'_>) -> Result<(), Corrupt> {
        if !sketch.is_dense() {
            return sparse::merge_into(sketch.body(), &mut self.registers);
        }
        self.any_dense = true;
        vectorized(
            #[inline(always)]
            || dense::merge_into(sketch.body(), &mut self.registers),
        );
        Ok(())
    }

    /// Estimates how many distinct elements that is.
    pub fn count(&self) -> u64 {
        estimate(&histogram(&self.registers))
    }

    /// Writes it over `string`, which is [`EMPTY`] or one of the sketches that it was made of.
    pub fn store(&self, string: &mut Vec<u8>, max_sparse_bytes: usize) -> Result<(), Corrupt> {
        mark_stale(string);
        if self.any_dense || !self.store_sparse(string, max_sparse_bytes)? {
            self.store_dense(string);
        }
        Ok(())
    }

    /// False if the registers turn out not to fit.
    fn store_sparse(&self, string: &mut Vec<u8>, max_bytes: usize) -> Result<bool, Corrupt> {
        const BLOCK: usize = 16;
        let mut from = Cursor::START;
        // Nearly all registers are zero, and are passed over a block at a time.
        let blocks = self.registers.as_chunks::<BLOCK>().0.iter().enumerate();
        let raised = blocks
            .filter(|(_, ranks)| **ranks != [0; BLOCK])
            .flat_map(|(number, ranks)| (number * BLOCK..).zip(ranks));
        for (register, &rank) in raised.filter(|&(_, &rank)| rank > 0) {
            let found = sparse::find(string, from, register)?;
            from = found.before;
            if rank > found.run.rank && !sparse::raise(string, &found, register, rank, max_bytes) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn store_dense(&self, string: &mut Vec<u8>) {
        string[FORM_OFFSET] = DENSE;
        string.reserve_exact((HEADER_BYTES + dense::BYTES).saturating_sub(string.len()));
        string.resize(HEADER_BYTES + dense::BYTES, 0);
        dense::encode(&self.registers, &mut string[HEADER_BYTES..]);
    }
}

/// Adds `element` to a string that is a [`Sketch`], and tells whether that changed it.
pub fn add(string: &mut Vec<u8>, element: &[u8], max_sparse_bytes: usize) -> Result<bool, Corrupt> {
    let (register, rank) = observe(element);
    if !Sketch(string).is_dense() {
        let found = sparse::find(string, Cursor::START, register)?;
        if rank <= found.run.rank {
            return Ok(false);
        }
        if rank <= sparse::MAX_RANK
            && sparse::raise(string, &found, register, rank, max_sparse_bytes)
        {
            mark_stale(string);
            return Ok(true);
        }
        make_dense(string)?;
    }
    let rises = rank > dense::get(&string[HEADER_BYTES..], register);
    if rises {
        dense::set(&mut string[HEADER_BYTES..], register, rank);
        mark_stale(string);
    }
    Ok(rises)
}

/// Gives a string that is a [`Sketch`] the dense form.
pub fn make_dense(string: &mut Vec<u8>) -> Result<(), Corrupt> {
    Union::of(Sketch(string))?.store_dense(string);
    Ok(())
}

/// Notes in a sketch's header that the count there is out of date.
pub fn mark_stale(string: &mut [u8]) {
    string[HEADER_BYTES - 1] |= STALE_BIT;
}

/// Keeps `count` in a sketch's header.
pub fn cache_count(string: &mut [u8], count: u64) {
    string[COUNT_OFFSET..HEADER_BYTES].copy_from_slice(&count.to_le_bytes());
}
