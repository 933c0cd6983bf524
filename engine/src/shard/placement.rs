//! From a key to its hash and its shard.

use xxhash_rust::xxh3::xxh3_64_with_seed;

/// The most shards: a set of them fits in a `u64`.
pub const MAX_SHARDS: usize = 64;

/// Hashes keys with a seed that clients cannot know, and places them on shards.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    seed: u64,
    shards: usize,
}

impl Placement {
    /// A placement over `shards` shards.
    pub fn new(seed: u64, shards: usize) -> Self {
        assert!((1..=MAX_SHARDS).contains(&shards));
        Self { seed, shards }
    }

    /// How many shards there are.
    #[inline]
    pub fn shards(self) -> usize {
        self.shards
    }

    /// The hash of a whole key.
    #[inline(always)]
    pub fn hash(self, key: &[u8]) -> u64 {
        xxh3_64_with_seed(key, self.seed)
    }

    /// The shard of a key with this hash. Keys with the same `{tag}` share one.
    #[inline(always)]
    pub fn shard_of(self, key: &[u8], hash: u64) -> usize {
        if self.shards == 1 { 0 } else { self.shard_among_several(key, hash) }
    }

    #[inline]
    fn shard_among_several(self, key: &[u8], hash: u64) -> usize {
        let hash = if may_have_tag(key) { self.hash_of_tag(key).unwrap_or(hash) } else { hash };
        // The index uses the lowest 8 bits and the top 40.
        (usize::from((hash >> 8) as u16) * self.shards) >> 16
    }

    #[inline(never)]
    fn hash_of_tag(self, key: &[u8]) -> Option<u64> {
        tag_of(key).map(|tag| self.hash(tag))
    }
}

/// One number for a key's hash and its database.
#[inline]
pub fn key_id(db: usize, hash: u64) -> u64 {
    hash.wrapping_add(db as u64)
}

/// Clears most keys without a call to `memchr`, which costs more than hashing them.
///
/// It reads words, as the hash does: a wider read of a key that was just put together would stall.
#[inline(always)]
fn may_have_tag(key: &[u8]) -> bool {
    let has_brace = |bytes: Option<&[u8; 8]>| {
        let word =
            bytes.map_or(0, |bytes| u64::from_ne_bytes(*bytes) ^ u64::from_ne_bytes([b'{'; 8]));
        word.wrapping_sub(u64::from_ne_bytes([1; 8])) & !word & u64::from_ne_bytes([0x80; 8]) != 0
    };
    let at_ends = |bytes: &[u8]| has_brace(bytes.first_chunk()) | has_brace(bytes.last_chunk());
    match key.len() {
        8..=16 => at_ends(key),
        17..=32 => at_ends(&key[..16]) | at_ends(&key[key.len() - 16..]),
        _ => true,
    }
}

#[inline]
fn tag_of(key: &[u8]) -> Option<&[u8]> {
    let rest = &key[memchr::memchr(b'{', key)? + 1..];
    Some(&rest[..memchr::memchr(b'}', rest)?]).filter(|tag| !tag.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_brace_is_seen_anywhere_in_a_key_of_any_length() {
        for length in 1..40 {
            let plain = vec![b'z'; length];
            assert_eq!(may_have_tag(&plain), !(8..=32).contains(&length));
            for position in 0..length {
                let mut key = plain.clone();
                key[position] = b'{';
                assert!(may_have_tag(&key), "at {position} of {length}");
            }
        }
    }
}
