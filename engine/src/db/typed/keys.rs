//! Keys of any type, and whole databases.

use super::prelude::*;
use crate::commands::keys::scan::KEYS_PER_SLICE;
use crate::value::{Kind, glob};

/// How long a key will last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifetime {
    /// It has no deadline.
    Forever,
    /// It expires after this long.
    For(Duration),
}

impl Lifetime {
    /// What a reply such as `PTTL`'s means.
    pub(super) fn from_reply(left_ms: i64) -> Option<Self> {
        match left_ms {
            -1 => Some(Self::Forever),
            _ => Some(Self::For(Duration::from_millis(left_ms.try_into().ok()?))),
        }
    }
}

typed!(
    impl Db {
        /// Whether a key exists. That does not count as a use, for eviction.
        pub fn contains(&self, key: impl AsRef<[u8]>) -> Result<bool> {
            self.kind(key).map(|kind| kind.is_some())
        }

        /// The type of a key's value.
        pub fn kind(&self, key: impl AsRef<[u8]>) -> Result<Option<Kind>> {
            let key = Key::<Read>::new(key.as_ref());
            self.on_key(&key, READ, |tx| Ok(tx.inspect(key).map(|entry| entry.value.kind())))
        }

        /// Removes a key of any type. False if there was none.
        pub fn remove(&self, key: impl AsRef<[u8]>) -> Result<bool> {
            let key = Key::<Write>::new(key.as_ref());
            let words = [b"DEL", key.name()];
            self.on_key(&key, WRITE, |tx| Ok(tx.command(words.iter(), |tx| tx.remove(key))))
        }

        /// Gives a key another name, replacing any key of that name. The key must exist.
        pub fn rename(&self, key: impl AsRef<[u8]>, new_key: impl AsRef<[u8]>) -> Result<()> {
            self.run(Call::new("RENAME").arg(key).arg(new_key))
        }

        /// Makes a key expire after `ttl`. False if there is no key.
        pub fn expire(&self, key: impl AsRef<[u8]>, ttl: Duration) -> Result<bool> {
            self.run(Call::new("PEXPIRE").arg(key).millis(ttl))
        }

        /// Makes a key last. False if there is no key, or it had no deadline.
        pub fn clear_ttl(&self, key: impl AsRef<[u8]>) -> Result<bool> {
            self.run(Call::new("PERSIST").arg(key))
        }

        /// How long a key will last. None if there is no key.
        pub fn ttl(&self, key: impl AsRef<[u8]>) -> Result<Option<Lifetime>> {
            self.run(Call::new("PTTL").arg(key)).map(Lifetime::from_reply)
        }

        /// How many keys the database has, counting any that have just expired.
        pub fn len(&self) -> Result<usize> {
            self.run(Call::new("DBSIZE"))
        }

        /// Whether the database has no keys.
        pub fn is_empty(&self) -> Result<bool> {
            self.len().map(|keys| keys == 0)
        }

        /// Empties the database at once. Its memory is freed afterwards.
        pub fn clear(&self) -> Result<()> {
            self.run(Call::new("FLUSHDB"))
        }
    }
);

/// The keys that match a glob, from [`Db::keys`].
#[must_use]
pub struct Keys<'a> {
    db: &'a Db,
    pattern: Vec<u8>,
    /// None after the last slice.
    cursor: Option<u64>,
    found: Vec<Vec<u8>>,
}

impl Db {
    /// The keys that match a glob such as `user:*`, in no order.
    ///
    /// They are read in slices, and nothing is held in between, so the loop may use the `Db`.
    /// A key that exists throughout comes exactly once.
    ///
    /// ```
    /// # let db = evenkeel_engine::Db::builder().open()?;
    /// db.set("user:1", "ada")?;
    /// db.set("order:1", "tea")?;
    /// for key in db.keys("user:*") {
    ///     db.remove(key?)?;
    /// }
    /// assert_eq!(db.len()?, 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn keys(&self, pattern: impl AsRef<[u8]>) -> Keys<'_> {
        Keys { db: self, pattern: pattern.as_ref().into(), cursor: Some(0), found: Vec::new() }
    }
}

impl Iterator for Keys<'_> {
    type Item = Result<Vec<u8>>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.found.is_empty() {
            let cursor = self.cursor.take()?;
            let slice = |tx: &mut Tx<'_>| {
                Ok(tx.scan(cursor, KEYS_PER_SLICE, |entry| {
                    if glob::matches(&self.pattern, entry.key) {
                        self.found.push(entry.key.into());
                    }
                }))
            };
            match self.db.on_any(READ, slice) {
                Ok(next) => self.cursor = Some(next).filter(|next| *next != 0),
                Err(error) => return Some(Err(error)),
            }
        }
        self.found.pop().map(Ok)
    }
}
