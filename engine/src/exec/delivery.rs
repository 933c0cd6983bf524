//! Replies on their way out of the engine.

use std::ops::Range;

use crate::reply::Reply;
use crate::value::string::Str;

/// Bytes for a client. A client's deliveries come in the order of its commands.
#[derive(Clone, Copy, Debug)]
pub struct Delivery<'a> {
    /// The [`Client::tag`](super::Client::tag) that the commands were pushed with.
    pub tag: u64,
    /// Encoded replies. The last may go on in the next delivery.
    pub bytes: &'a [u8],
    /// Set if `bytes` is all of a shared string, so that the host can keep it without a copy.
    pub owner: Option<&'a Str>,
    /// How many pushes, replies or sessions these bytes complete.
    pub replies: u32,
    /// Whether they end the client's wait.
    pub unblocks: bool,
}

impl Delivery<'_> {
    /// No bytes yet, that complete so many replies.
    #[inline(always)]
    pub(super) fn completing(tag: u64, replies: u32) -> Self {
        Self { tag, bytes: &[], owner: None, replies, unblocks: false }
    }

    /// Hands over a range of `from`: each long string apart, and then the rest as this delivery.
    #[inline(always)]
    pub(super) fn send(
        self,
        from: &Reply,
        mut range: Range<usize>,
        deliver: &mut impl FnMut(Delivery<'_>),
    ) {
        if !from.inserts.is_empty() {
            let piece = Self::completing(self.tag, 0);
            range = from.inserts.split(range, |before, string| {
                deliver(Delivery { bytes: &from.bytes[before], ..piece });
                deliver(Delivery { bytes: string, owner: Some(string), ..piece });
            });
        }
        deliver(Delivery { bytes: &from.bytes[range], ..self });
    }
}
