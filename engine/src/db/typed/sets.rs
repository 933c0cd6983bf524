//! Sets, and the strings that stand in for them: bitmaps and HyperLogLogs.

use super::prelude::*;

typed!(
    impl Db {
        /// Adds a member to a set. False if it was there.
        ///
        /// ```
        /// # let db = evenkeel_engine::Db::builder().open()?;
        /// db.sadd_many("ada", ["tea", "maths"])?;
        /// db.sadd("grace", "maths")?;
        /// assert_eq!(db.sinter(["ada", "grace"])?, [b"maths"]);
        /// # Ok::<(), Box<dyn std::error::Error>>(())
        /// ```
        pub fn sadd(&self, key: impl AsRef<[u8]>, member: impl AsRef<[u8]>) -> Result<bool> {
            self.run(Call::new("SADD").arg(key).arg(member))
        }

        /// Adds any number of members, and returns how many are new.
        pub fn sadd_many(&self, key: impl AsRef<[u8]>, members: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<usize> {
            let call = Call::new("SADD").arg(key).args(members);
            if call.len() == 2 { Ok(0) } else { self.run(call) }
        }

        /// Removes a member from a set. False if it was not there.
        pub fn srem(&self, key: impl AsRef<[u8]>, member: impl AsRef<[u8]>) -> Result<bool> {
            self.run(Call::new("SREM").arg(key).arg(member))
        }

        /// Whether a set has a member.
        pub fn sismember(&self, key: impl AsRef<[u8]>, member: impl AsRef<[u8]>) -> Result<bool> {
            self.run(Call::new("SISMEMBER").arg(key).arg(member))
        }

        /// How many members a set has.
        pub fn scard(&self, key: impl AsRef<[u8]>) -> Result<usize> {
            self.run(Call::new("SCARD").arg(key))
        }

        /// Every member of a set, in no order.
        pub fn smembers(&self, key: impl AsRef<[u8]>) -> Result<Vec<Vec<u8>>> {
            self.run(Call::new("SMEMBERS").arg(key))
        }

        /// Removes and returns a member picked by chance.
        pub fn spop(&self, key: impl AsRef<[u8]>) -> Result<Option<Vec<u8>>> {
            self.run(Call::new("SPOP").arg(key))
        }

        /// The members that are in all of one or more sets.
        pub fn sinter(&self, keys: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<Vec<Vec<u8>>> {
            self.run(Call::new("SINTER").args(keys))
        }

        /// The members that are in any of one or more sets.
        pub fn sunion(&self, keys: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<Vec<Vec<u8>>> {
            self.run(Call::new("SUNION").args(keys))
        }

        /// The members of the first set that are in none of the others.
        pub fn sdiff(&self, keys: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<Vec<Vec<u8>>> {
            self.run(Call::new("SDIFF").args(keys))
        }

        /// Sets a bit of a string, which grows to reach it, and returns the bit before.
        pub fn setbit(&self, key: impl AsRef<[u8]>, offset: u64, bit: bool) -> Result<bool> {
            self.run(Call::new("SETBIT").arg(key).int(offset).int(u8::from(bit)))
        }

        /// A bit of a string. Those past its end are clear.
        pub fn getbit(&self, key: impl AsRef<[u8]>, offset: u64) -> Result<bool> {
            self.run(Call::new("GETBIT").arg(key).int(offset))
        }

        /// How many bits of a string are set.
        pub fn bitcount(&self, key: impl AsRef<[u8]>) -> Result<u64> {
            self.run(Call::new("BITCOUNT").arg(key))
        }

        /// Counts an element in a HyperLogLog. True if the estimate may have changed.
        pub fn pfadd(&self, key: impl AsRef<[u8]>, element: impl AsRef<[u8]>) -> Result<bool> {
            self.run(Call::new("PFADD").arg(key).arg(element))
        }

        /// About how many distinct elements one or more HyperLogLogs have counted together.
        pub fn pfcount(&self, keys: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<u64> {
            self.run(Call::new("PFCOUNT").args(keys))
        }
    }
);
