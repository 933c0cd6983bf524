//! The count of `SRANDMEMBER` and its like.

use super::prelude::*;

/// The most picks with repeats. A short command must not be able to fill the memory.
const MAX_REPEATED_PICKS: usize = 1 << 24;

/// How many elements to pick by chance.
#[derive(Clone, Copy, Debug)]
pub struct Picks {
    /// Exactly this many if they may repeat, and otherwise at most this many.
    pub count: usize,
    /// Whether an element may come more than once, which a negative count asks for.
    pub may_repeat: bool,
}

impl Param<'_> for Picks {
    fn take(args: &mut Args<'_>) -> Result<Self> {
        match args.take()? {
            i64::MIN => Err(Error::invalid(format!(
                "value is out of range, value must between {} and {}",
                -i64::MAX,
                i64::MAX
            ))),
            count => Ok(Self { count: count.unsigned_abs() as usize, may_repeat: count < 0 }),
        }
    }
}

impl Picks {
    /// How many are picked from a collection of `len`.
    pub fn from(self, len: usize) -> usize {
        if self.may_repeat && len > 0 { self.count } else { self.count.min(len) }
    }

    /// Lets `pick` write `count` elements, unless they are too many or too long together.
    pub fn repeat(
        self,
        out: &mut Reply,
        limits: &Limits,
        mut pick: impl FnMut(&mut Reply),
    ) -> Result<()> {
        if self.count > MAX_REPEATED_PICKS {
            return Err(Error::invalid("value is out of range"));
        }
        let mark = out.mark();
        for _ in 0..self.count {
            if out.mark() - mark > limits.proto_max_bulk_len {
                return Err(Error::invalid(
                    "reply exceeds maximum allowed size (proto-max-bulk-len)",
                ));
            }
            pick(out);
        }
        Ok(())
    }
}
