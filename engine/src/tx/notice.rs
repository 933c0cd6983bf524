//! Noticing hot keys and big values in passing.

use std::fmt;
use std::sync::atomic::Ordering::Relaxed;

use rand::Rng;

use super::{Spot, Tx};
use crate::shard::{Use, Uses};

const WARNING_PAUSE_MS: u64 = 10_000;
const SHOWN_KEY_BYTES: usize = 128;

/// Shows a key's name as printable ASCII, cut short if it is long.
pub struct Escaped<'a>(pub &'a [u8]);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (shown, rest) = self.0.split_at(self.0.len().min(SHOWN_KEY_BYTES));
        write!(out, "{}{}", shown.escape_ascii(), if rest.is_empty() { "" } else { "..." })
    }
}

impl Tx<'_> {
    #[inline(always)]
    pub(super) fn note_use(&mut self, spot: Spot) {
        self.context.uses_to_sample -= 1;
        if self.context.uses_to_sample == 0 {
            self.sample_use(spot);
        }
    }

    #[cold]
    fn sample_use(&mut self, spot: Spot) {
        // Gaps of random length fall in step with no pattern of requests.
        self.context.uses_to_sample = self.context.rng.random_range(1..2 * Uses::ONE_IN);
        if spot.place.is_some() && !self.is_replaying() {
            // An embedder's call may run with an old time.
            let sample = Use { db: self.db, hash: spot.hash, at_ms: self.common().clock.now_ms() };
            self.shard_mut(spot.shard).uses.push(sample);
        }
    }

    /// A value has been stored or has grown, and now takes so many bytes.
    #[inline(always)]
    pub(super) fn note_size(&self, key: &[u8], bytes: usize) {
        // Zero, which means never, wraps to the largest size.
        if bytes > self.context.settings.big_value_bytes.wrapping_sub(1) {
            self.warn_of_size(key, bytes);
        }
    }

    #[cold]
    fn warn_of_size(&self, key: &[u8], bytes: usize) {
        let now_ms = self.common().clock.now_ms();
        let pause = |until_ms| (until_ms <= now_ms).then_some(now_ms + WARNING_PAUSE_MS);
        if !self.is_replaying()
            && self.common().no_warning_until_ms.fetch_update(Relaxed, Relaxed, pause).is_ok()
        {
            tracing::warn!(
                "Big value: \"{}\" in database {} takes {bytes} bytes. KEYSTATS BIG lists others",
                Escaped(key),
                self.db
            );
        }
    }
}
