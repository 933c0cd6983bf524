//! Lists.

use super::prelude::*;

typed!(
    impl Db {
        /// Adds an element at the head of a list, and returns its length.
        pub fn lpush(&self, key: impl AsRef<[u8]>, element: impl AsRef<[u8]>) -> Result<usize> {
            self.run(Call::new("LPUSH").arg(key).arg(element))
        }

        /// Adds an element at the tail of a list, and returns its length.
        pub fn rpush(&self, key: impl AsRef<[u8]>, element: impl AsRef<[u8]>) -> Result<usize> {
            self.run(Call::new("RPUSH").arg(key).arg(element))
        }

        /// Adds any number of elements at the tail of a list, and returns its length.
        pub fn rpush_many(
            &self,
            key: impl AsRef<[u8]>,
            elements: impl IntoIterator<Item = impl AsRef<[u8]>>,
        ) -> Result<usize> {
            let call = Call::new("RPUSH").arg(&key).args(elements);
            if call.len() == 2 { self.llen(key) } else { self.run(call) }
        }

        /// Removes and returns the first element of a list.
        pub fn lpop(&self, key: impl AsRef<[u8]>) -> Result<Option<Vec<u8>>> {
            self.run(Call::new("LPOP").arg(key))
        }

        /// Removes and returns the last element of a list.
        pub fn rpop(&self, key: impl AsRef<[u8]>) -> Result<Option<Vec<u8>>> {
            self.run(Call::new("RPOP").arg(key))
        }

        /// The length of a list.
        pub fn llen(&self, key: impl AsRef<[u8]>) -> Result<usize> {
            self.run(Call::new("LLEN").arg(key))
        }

        /// The element at `index`. A negative one counts from the tail.
        pub fn lindex(&self, key: impl AsRef<[u8]>, index: i64) -> Result<Option<Vec<u8>>> {
            self.run(Call::new("LINDEX").arg(key).int(index))
        }

        /// The elements from `start` to `stop` inclusive, so that `0, -1` is all of them.
        ///
        /// ```
        /// # let db = evenkeel_engine::Db::builder().open()?;
        /// db.rpush_many("steps", ["one", "two", "six"])?;
        /// assert_eq!(db.lrange("steps", 1, -1)?, [b"two", b"six"]);
        /// # Ok::<(), Box<dyn std::error::Error>>(())
        /// ```
        pub fn lrange(&self, key: impl AsRef<[u8]>, start: i64, stop: i64) -> Result<Vec<Vec<u8>>> {
            self.run(Call::new("LRANGE").arg(key).int(start).int(stop))
        }

        /// Overwrites the element at `index`, which must exist.
        pub fn lset(
            &self,
            key: impl AsRef<[u8]>,
            index: i64,
            element: impl AsRef<[u8]>,
        ) -> Result<()> {
            self.run(Call::new("LSET").arg(key).int(index).arg(element))
        }

        /// Removes up to `count` copies of an element (from the tail if negative, all if zero),
        /// and returns how many.
        pub fn lrem(
            &self,
            key: impl AsRef<[u8]>,
            count: i64,
            element: impl AsRef<[u8]>,
        ) -> Result<usize> {
            self.run(Call::new("LREM").arg(key).int(count).arg(element))
        }

        /// Keeps only the elements from `start` to `stop` inclusive.
        pub fn ltrim(&self, key: impl AsRef<[u8]>, start: i64, stop: i64) -> Result<()> {
            self.run(Call::new("LTRIM").arg(key).int(start).int(stop))
        }
    }
);
