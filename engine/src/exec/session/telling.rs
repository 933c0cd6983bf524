//! Keeping a caching client's invalidations in order with its replies.

use super::Session;
use crate::exec::Client;
use crate::reply::Reply;

impl Session<'_> {
    /// How many invalidations must precede a reply to the current origin. A client that saw the
    /// reply first could learn of a write, and then read from its cache what an earlier one voided.
    #[inline]
    pub(in crate::exec) fn untold(&mut self) -> usize {
        let origin = self.token.context.origin;
        if !origin.is_told_first {
            return 0;
        }
        // Earlier writes may still wait in their shards' queues.
        self.tx(0).for_each_shard(|_| {});
        self.token.meter.as_ref().map_or(0, |meter| meter.hub().witness.untold(origin.client_id))
    }

    /// Writes the invalidations that [`Self::untold`] counted.
    #[inline]
    pub(in crate::exec) fn tell(&self, client: Client, count: usize, out: &mut Reply) {
        if let Some(meter) = self.token.meter.as_ref().filter(|_| count > 0) {
            meter.hub().witness.tell(client.origin.client_id, count, out);
        }
    }

    /// Follows a whole reply with the invalidations that its command caused. In a later send they
    /// could come after the client has read, from its cache, what it has just overwritten.
    #[inline]
    pub(in crate::exec) fn tell_rest(&self, client: Client, out: &mut Reply) {
        if client.origin.is_told_first {
            self.tell(client, usize::MAX, out);
        }
    }
}
