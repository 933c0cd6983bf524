//! Replies that wait for the log to take a long value, apart from other clients' replies.
//!
//! Turns are delivered in order, so in its turn such a reply would hold up every later one.

use crate::exec::Delivery;
use crate::value::string::Str;

/// The log takes a shorter value within about a millisecond.
pub const LONG_BYTES: usize = 1 << 20;

struct Piece {
    tag: u64,
    bytes: Str,
    replies: u32,
    unblocks: bool,
}

/// The host bounds a client's unanswered commands, and so these pieces.
struct Kept {
    tag: u64,
    gate: u64,
    pieces: Vec<Piece>,
}

impl Kept {
    #[inline]
    fn is_for(&self, tag: u64) -> bool {
        (self.tag ^ tag) << u8::BITS == 0
    }
}

#[derive(Default)]
pub struct Aside(Vec<Kept>);

impl Aside {
    /// The earliest sequence that any of them waits for.
    #[inline]
    pub fn gate(&self) -> Option<u64> {
        self.0.iter().map(|kept| kept.gate).min()
    }

    /// Keeps a client's replies from now until the log has released `gate`.
    pub fn begin(&mut self, tag: u64, gate: u64) {
        match self.0.iter_mut().find(|kept| kept.is_for(tag)) {
            Some(kept) => kept.gate = gate,
            None => self.0.push(Kept { tag, gate, pieces: Vec::new() }),
        }
    }

    /// Passes a delivery on, unless its client's are kept.
    #[inline(always)]
    pub fn filter(&mut self, delivery: Delivery<'_>, deliver: &mut impl FnMut(Delivery<'_>)) {
        let Some(kept) = self.0.iter_mut().find(|kept| kept.is_for(delivery.tag)) else {
            return deliver(delivery);
        };
        let Delivery { tag, bytes, owner, replies, unblocks } = delivery;
        let bytes = owner.cloned().unwrap_or_else(|| bytes.to_vec().into());
        kept.pieces.push(Piece { tag, bytes, replies, unblocks });
    }

    /// Hands over what waited for `released` or an earlier sequence.
    pub fn release(&mut self, released: u64, deliver: &mut impl FnMut(Delivery<'_>)) {
        for Kept { pieces, .. } in self.0.extract_if(.., |kept| kept.gate <= released) {
            for Piece { tag, bytes, replies, unblocks } in pieces {
                deliver(Delivery {
                    bytes: &bytes,
                    owner: Some(&bytes),
                    ..Delivery::completing(tag, 0)
                });
                deliver(Delivery { unblocks, ..Delivery::completing(tag, replies) });
            }
        }
    }
}
