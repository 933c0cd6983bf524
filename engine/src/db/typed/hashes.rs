//! Hashes.

use super::Lifetime;
use super::prelude::*;
use crate::commands::hash::read;

typed!(
    impl Db {
        /// Sets a field of a hash, and drops the field's deadline. True if the field is new.
        ///
        /// ```
        /// # let db = evenkeel_engine::Db::builder().open()?;
        /// db.hset("user:7", "name", "ada")?;
        /// assert_eq!(db.hget("user:7", "name")?.unwrap(), b"ada");
        /// # Ok::<(), Box<dyn std::error::Error>>(())
        /// ```
        pub fn hset(&self, key: impl AsRef<[u8]>, field: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> Result<bool> {
            self.run(Call::new("HSET").arg(key).arg(field).arg(value))
        }

        /// Sets any number of fields, and returns how many are new.
        pub fn hset_many(&self, key: impl AsRef<[u8]>, fields: impl IntoIterator<Item = (impl AsRef<[u8]>, impl AsRef<[u8]>)>) -> Result<usize> {
            let call = Call::new("HSET").arg(key).pairs(fields);
            if call.len() == 2 { Ok(0) } else { self.run(call) }
        }

        /// A copy of a field's value.
        pub fn hget(&self, key: impl AsRef<[u8]>, field: impl AsRef<[u8]>) -> Result<Option<Vec<u8>>> {
            self.with_field(key, field, <[u8]>::to_vec)
        }

        /// Shows a field's value to `read` without a copy, as [`with_value`](Self::with_value) does.
        pub fn with_field<R>(&self, key: impl AsRef<[u8]>, field: impl AsRef<[u8]>, read: impl FnOnce(&[u8]) -> R) -> Result<Option<R>> {
            let (key, field) = (key.as_ref(), field.as_ref());
            self.on_key(key, READ, |tx| Ok(read::get(tx, Key::<Read>::new(key), field)?.map(read)))
        }

        /// Every field of a hash with its value.
        pub fn hgetall(&self, key: impl AsRef<[u8]>) -> Result<Fields> {
            self.run(Call::new("HGETALL").arg(key))
        }

        /// Removes a field. False if there was none.
        pub fn hdel(&self, key: impl AsRef<[u8]>, field: impl AsRef<[u8]>) -> Result<bool> {
            self.run(Call::new("HDEL").arg(key).arg(field))
        }

        /// How many fields a hash has.
        pub fn hlen(&self, key: impl AsRef<[u8]>) -> Result<usize> {
            self.run(Call::new("HLEN").arg(key))
        }

        /// Adds `step` to a field, and returns the sum. An absent field counts as zero.
        pub fn hincr_by(&self, key: impl AsRef<[u8]>, field: impl AsRef<[u8]>, step: i64) -> Result<i64> {
            self.run(Call::new("HINCRBY").arg(key).arg(field).int(step))
        }

        /// Makes one field expire after `ttl`. False if there is no such field.
        pub fn hexpire(&self, key: impl AsRef<[u8]>, field: impl AsRef<[u8]>, ttl: Duration) -> Result<bool> {
            let call = Call::new("HPEXPIRE").arg(key).millis(ttl).args(["FIELDS", "1"]).arg(field);
            self.run(call).map(|outcomes: Vec<i64>| outcomes.iter().any(|outcome| *outcome > 0))
        }

        /// How long a field will last. None if there is no such field.
        pub fn httl(&self, key: impl AsRef<[u8]>, field: impl AsRef<[u8]>) -> Result<Option<Lifetime>> {
            let call = Call::new("HPTTL").arg(key).args(["FIELDS", "1"]).arg(field);
            self.run(call).map(|left_ms: Vec<i64>| left_ms.into_iter().find_map(Lifetime::from_reply))
        }
    }
);

/// Names with their values.
pub type Fields = Vec<(Vec<u8>, Vec<u8>)>;
