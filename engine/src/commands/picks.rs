//! The count and the reply of `SRANDMEMBER` and its like.

use rand::Rng;
use rand::seq::IndexedRandom;

use super::prelude::*;

/// The most picks with repeats. A short command must not be able to fill the memory.
const MAX_REPEATED_PICKS: usize = 1 << 24;

/// How many elements to pick by chance.
#[derive(Clone, Copy, Debug)]
pub struct Picks {
    /// Exactly this many if they may repeat, and otherwise at most this many.
    count: usize,
    /// Whether an element may come more than once, which a negative count asks for.
    may_repeat: bool,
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
    /// Reads the end of a command, which may ask by `word` for each pick to come as a pair.
    pub fn wants_pairs(self, mut options: Args, word: &str) -> Result<bool> {
        let in_pairs = options.accept(word);
        options.finish()?;
        if in_pairs && self.count > i64::MAX as usize / 2 {
            Err(out_of_range())
        } else {
            Ok(in_pairs)
        }
    }

    /// Replies with the names of the picks. With `detail`, each is paired with what that writes.
    pub fn reply<P: Pool>(
        self,
        pool: P,
        (mut rng, limits): (impl Rng, Limits),
        detail: Option<impl Fn(&mut Reply, P::Item)>,
        out: &mut Reply,
    ) -> Result<()> {
        let size = pool.size();
        let count = if self.may_repeat && size > 0 { self.count } else { self.count.min(size) };
        if self.may_repeat && count > MAX_REPEATED_PICKS {
            return Err(out_of_range());
        }
        let (mark, nests) = (out.mark(), detail.is_some() && out.is_resp3());
        out.array(if detail.is_some() && !nests { count * 2 } else { count });
        let write = |out: &mut Reply, item: P::Item| {
            if nests {
                out.array(2);
            }
            out.bulk(P::name(&item));
            if let Some(detail) = &detail {
                detail(out, item);
            }
        };
        if !self.may_repeat {
            pool.sample(&mut rng, count, |item| write(out, item));
            return Ok(());
        }
        let mut all = Vec::new();
        if count > 2 && pool.is_quicker_to_pass(count) {
            all.reserve_exact(size);
            all.extend(pool.items());
        }
        for _ in 0..count {
            if out.mark() - mark > limits.proto_max_bulk_len {
                return Err(Error::invalid(
                    "reply exceeds maximum allowed size (proto-max-bulk-len)",
                ));
            }
            let item = all.choose(&mut rng).copied().or_else(|| pool.random(&mut rng));
            write(out, item.expect("the pool is not empty"));
        }
        Ok(())
    }
}

fn out_of_range() -> Error {
    Error::invalid("value is out of range")
}
