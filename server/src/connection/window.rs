//! How many of a connection's requests may be in the engine at once.
//!
//! A reply's size is unknown until it exists, so the window follows the size of recent replies.
//! That bounds what a client that does not read can pile up, and one client's share of a turn.

const FIRST_REQUESTS: usize = 32;
const MAX_REQUESTS: usize = 512;
/// What a full window's replies should come to.
const TARGET_BYTES: usize = 1 << 20;

/// See the module's description.
pub struct Window {
    size: usize,
    in_flight: usize,
    usual_reply_bytes: usize,
    /// The replies since the size was last set.
    replies: usize,
    reply_bytes: usize,
}

impl Default for Window {
    fn default() -> Self {
        Self {
            size: FIRST_REQUESTS,
            in_flight: 0,
            usual_reply_bytes: 0,
            replies: 0,
            reply_bytes: 0,
        }
    }
}

impl Window {
    /// Whether another request may enter.
    #[inline]
    pub fn is_open(&self) -> bool {
        self.in_flight < self.size
    }

    /// Whether every reply has come back.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.in_flight == 0
    }

    /// The mean size of the replies that last set its size.
    #[inline]
    pub fn usual_reply_bytes(&self) -> usize {
        self.usual_reply_bytes
    }

    /// A request has entered the engine.
    #[inline]
    pub fn enter(&mut self) {
        self.in_flight += 1;
    }

    /// Replies have come back.
    #[inline]
    pub fn leave(&mut self, replies: usize, bytes: usize) {
        self.in_flight -= replies;
        self.replies += replies;
        self.reply_bytes += bytes;
        if self.replies >= self.size || self.reply_bytes > TARGET_BYTES {
            let fitting = TARGET_BYTES * self.replies / self.reply_bytes.max(1);
            self.size = fitting.clamp(1, MAX_REQUESTS.min(self.size * 4));
            self.usual_reply_bytes = self.reply_bytes / self.replies.max(1);
            (self.replies, self.reply_bytes) = (0, 0);
        }
    }
}
