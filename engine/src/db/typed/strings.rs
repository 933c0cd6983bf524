//! Strings and counters.

use super::prelude::*;
use crate::commands::options::{Jitter, Unit};
use crate::commands::string::counter;
use crate::commands::string::set::{Condition, set_if};
use crate::tx::Ttl;
use crate::value::number::Text;

/// The options of [`Db::set_with`]. By default a string is always stored, and lasts.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Set<'a> {
    condition: Condition<'a>,
    ttl: Option<Duration>,
    jitter: Option<Duration>,
    keeps_ttl: bool,
}

impl Default for Set<'_> {
    fn default() -> Self {
        Self::new()
    }
}

impl<'a> Set<'a> {
    /// The default options.
    pub const fn new() -> Self {
        Self { condition: Condition::Always, ttl: None, jitter: None, keeps_ttl: false }
    }

    /// The key expires after this long, rounded up to a millisecond. Zero removes it at once.
    pub const fn ttl(self, ttl: Duration) -> Self {
        Self { ttl: Some(ttl), keeps_ttl: false, ..self }
    }

    /// Adds a random time, up to this, to the time to live.
    pub const fn jitter(self, jitter: Duration) -> Self {
        Self { jitter: Some(jitter), ..self }
    }

    /// The key keeps the deadline that it has.
    pub const fn keep_ttl(self) -> Self {
        Self { ttl: None, keeps_ttl: true, ..self }
    }

    /// Only if the key does not exist.
    pub const fn if_absent(self) -> Self {
        Self { condition: Condition::Absent, ..self }
    }

    /// Only if the key exists.
    pub const fn if_present(self) -> Self {
        Self { condition: Condition::Present, ..self }
    }

    /// Only if the key holds exactly this string.
    pub fn if_equal(self, expected: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        Self { condition: Condition::Equal(expected.as_ref()), ..self }
    }

    /// Only if the key has not been written or removed since [`Db::get_lease`] gave this token,
    /// and nobody has taken the lease over.
    pub const fn lease(self, token: u64) -> Self {
        Self { condition: Condition::Leased(token), ..self }
    }

    #[inline(always)]
    pub(in crate::db) fn intent(&self) -> Intent {
        GROW.timed(self.ttl.is_some())
    }

    #[inline(always)]
    pub(in crate::db) fn store(&self, tx: &mut Tx<'_>, key: &[u8], value: &[u8]) -> Result<bool> {
        check_length(tx, key.len().max(value.len()))?;
        let ttl = match self.ttl {
            Some(ttl) => {
                let deadline_ms = Unit::Millis.deadline_ms(millis(ttl), tx.now_ms(), "set")?;
                let jitter = self.jitter.map(|jitter| Jitter(millis(jitter) as u64));
                let is_lock = self.condition == Condition::Absent;
                Ttl::At(tx.draw(Unit::Millis.lifetime(tx, deadline_ms, jitter, is_lock)))
            }
            None if self.keeps_ttl => Ttl::Keep,
            None => Ttl::Clear,
        };
        set_if(tx, Key::<Write>::new(key), value, self.condition, ttl)
    }
}

typed!(
    impl Db {
        /// A copy of a key's string.
        #[inline]
        pub fn get(&self, key: impl AsRef<[u8]>) -> Result<Option<Vec<u8>>> {
            self.with_value(key, <[u8]>::to_vec)
        }

        /// Shows a key's string to `read` where it lies, without a copy. None if there is no key.
        ///
        /// The key's shard is held meanwhile, so `read` should be brief.
        ///
        /// ```
        /// # let db = evenkeel_engine::Db::builder().open()?;
        /// db.set("name", "ada")?;
        /// assert_eq!(db.with_value("name", |bytes| bytes.len())?, Some(3));
        /// # Ok::<(), Box<dyn std::error::Error>>(())
        /// ```
        #[inline]
        pub fn with_value<R>(
            &self,
            key: impl AsRef<[u8]>,
            read: impl FnOnce(&[u8]) -> R,
        ) -> Result<Option<R>> {
            let key = key.as_ref();
            self.on_hashed_key(
                key,
                READ,
                #[inline(always)]
                move |tx, hash| tx.show_string((key, hash), read),
            )
        }

        /// Stores a string, whatever the key held, and drops its deadline.
        #[inline]
        pub fn set(&self, key: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> Result<()> {
            self.set_with(key, value, Set::new()).map(drop)
        }

        /// Stores a string with a deadline or on a condition. False if the condition failed.
        ///
        /// ```
        /// # let db = evenkeel_engine::Db::builder().open()?;
        /// use std::time::Duration;
        /// use evenkeel_engine::Set;
        ///
        /// let lock = Set::new().if_absent().ttl(Duration::from_secs(30));
        /// assert!(db.set_with("lock", "mine", lock)?);
        /// assert!(!db.set_with("lock", "yours", lock)?);
        /// # Ok::<(), Box<dyn std::error::Error>>(())
        /// ```
        #[inline]
        pub fn set_with(
            &self,
            key: impl AsRef<[u8]>,
            value: impl AsRef<[u8]>,
            options: Set<'_>,
        ) -> Result<bool> {
            let (key, value) = (key.as_ref(), value.as_ref());
            self.on_key(key, options.intent(), |tx| options.store(tx, key, value))
        }

        /// Replaces a key's string with what `change` makes of it, in one step. The deadline stays.
        ///
        /// If `change` panics, the key is as it was.
        pub fn update<V: AsRef<[u8]>>(
            &self,
            key: impl AsRef<[u8]>,
            change: impl FnOnce(Option<&[u8]>) -> V,
        ) -> Result<V> {
            let key = key.as_ref();
            self.on_key(key, GROW, |tx| {
                let value = change(tx.read_string(Key::<Write>::new(key))?);
                Set::new().keep_ttl().store(tx, key, value.as_ref()).map(|_| value)
            })
        }

        /// Stores a string, and returns the one before.
        pub fn replace(
            &self,
            key: impl AsRef<[u8]>,
            value: impl AsRef<[u8]>,
        ) -> Result<Option<Vec<u8>>> {
            self.run(Call::new("GETSET").arg(key).arg(value))
        }

        /// Removes a key, and returns its string.
        pub fn take(&self, key: impl AsRef<[u8]>) -> Result<Option<Vec<u8>>> {
            self.run(Call::new("GETDEL").arg(key))
        }

        /// Removes a key only if it holds this string, as when releasing a lock.
        pub fn remove_if_equal(
            &self,
            key: impl AsRef<[u8]>,
            expected: impl AsRef<[u8]>,
        ) -> Result<bool> {
            self.run(Call::new("DELIFEQ").arg(key).arg(expected))
        }

        /// Adds `step` to a counter, and returns the sum. An absent key counts as zero.
        pub fn incr_by(&self, key: impl AsRef<[u8]>, step: i64) -> Result<i64> {
            let key = key.as_ref();
            self.on_key(key, GROW, |tx| {
                check_length(tx, key.len())?;
                let words: [&[u8]; _] = [b"INCRBY", key, &Text::int(step)];
                tx.command(words.iter(), |tx| counter::incr_by(tx, Key::new(key), step))
            })
        }

        /// Adds `step` to a decimal number, and returns the sum.
        pub fn incr_by_float(&self, key: impl AsRef<[u8]>, step: f64) -> Result<f64> {
            self.run(Call::new("INCRBYFLOAT").arg(key).float(step))
        }

        /// Adds bytes at the end of a string, and returns its length.
        pub fn append(&self, key: impl AsRef<[u8]>, more: impl AsRef<[u8]>) -> Result<usize> {
            self.run(Call::new("APPEND").arg(key).arg(more))
        }
    }
);

impl Db {
    /// Like [`get`](Self::get), but yields while [`Fsync::Always`](crate::Fsync::Always) makes
    /// it wait for earlier writes. Under any other policy `get` never waits for the disk.
    pub async fn get_async(&self, key: impl AsRef<[u8]>) -> Result<Option<Vec<u8>>> {
        let key = key.as_ref();
        self.on_key_async(key, READ, |tx| Ok(tx.read_string(Key::<Read>::new(key))?.map(Vec::from)))
            .await
    }

    /// Like [`set_with`](Self::set_with), but yields while it waits for the log.
    pub async fn set_async(
        &self,
        key: impl AsRef<[u8]>,
        value: impl AsRef<[u8]>,
        options: Set<'_>,
    ) -> Result<bool> {
        let (key, value) = (key.as_ref(), value.as_ref());
        self.on_key_async(key, options.intent(), |tx| options.store(tx, key, value)).await
    }
}
