//! The read of an embedding program, which has hashed its key and wants only the bytes.

use super::{Key, Read, Shards, Tx};
use crate::error::{Error, Result};
use crate::value::string::Str;

impl Tx<'_> {
    /// Shows a key's string to `read`. Unless the lookup may have to expire, report or sample
    /// something, the keyspace does it all in one pass over the item.
    #[inline(always)]
    pub(crate) fn show_string<R>(
        &mut self,
        (key, hash): (&[u8], u64),
        read: impl FnOnce(&[u8]) -> R,
    ) -> Result<Option<R>> {
        let (ceiling, horizon_ms) = (self.eviction().clock_ceiling(), self.horizon_ms());
        let context = &mut *self.context;
        let is_plain = context.uses_to_sample > 1 && context.settings.event_classes == 0;
        if is_plain
            && !context.no_touch
            && let Shards::One(shard) = &mut self.shards
            && let keyspace = shard.keyspace_mut(self.db).0
            && !keyspace.may_have_expired(horizon_ms)
        {
            context.uses_to_sample -= 1;
            let Some(entry) = keyspace.read(key, hash, ceiling) else { return Ok(None) };
            return Ok(Some(read(entry.value.downcast::<Str>().ok_or(Error::WrongType)?.bytes())));
        }
        Ok(self.read_string_apart(key)?.map(read))
    }

    #[inline(never)]
    fn read_string_apart(&mut self, key: &[u8]) -> Result<Option<&[u8]>> {
        self.read_string(Key::<Read>::new(key))
    }
}
