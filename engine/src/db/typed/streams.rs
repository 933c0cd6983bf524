//! Streams and their consumer groups.

use std::ops::{Bound, RangeBounds};

use super::Fields;
use super::blocking::Want;
use super::prelude::*;
use crate::db::response::FromResponse;
use crate::db::{Response, Transaction};
use crate::value::Kind;
pub use crate::value::stream::Id as StreamId;

/// An entry of a stream.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StreamEntry {
    /// Its place in the stream.
    pub id: StreamId,
    /// What it says.
    pub fields: Fields,
}

impl FromResponse for StreamId {
    fn from_response(response: Response) -> Option<Self> {
        Self::parse(&Vec::<u8>::from_response(response)?, 0)
    }
}

impl FromResponse for StreamEntry {
    fn from_response(response: Response) -> Option<Self> {
        let (id, words): (_, Vec<Vec<u8>>) = FromResponse::from_response(response)?;
        let mut words = words.into_iter();
        Some(Self { id, fields: std::iter::from_fn(|| words.next().zip(words.next())).collect() })
    }
}

impl Call {
    fn id(self, id: StreamId) -> Self {
        self.arg(id.to_string())
    }

    fn id_bound(self, bound: Bound<&StreamId>, open_end: &str) -> Self {
        match bound {
            Bound::Included(id) => self.id(*id),
            Bound::Excluded(id) => self.arg(format!("({id}")),
            Bound::Unbounded => self.arg(open_end),
        }
    }
}

typed!(
    impl Db {
        /// Adds an entry of one or more fields to a stream, and returns its ID.
        ///
        /// ```
        /// # let db = evenkeel_engine::Db::builder().open()?;
        /// use evenkeel_engine::StreamId;
        ///
        /// db.xgroup_create("orders", "packers", StreamId::MIN)?;
        /// let id = db.xadd("orders", [("item", "tea")])?;
        /// for order in db.xreadgroup("orders", "packers", "ada", 10)? {
        ///     assert_eq!(order.id, id);
        ///     db.xack("orders", "packers", order.id)?;
        /// }
        /// # Ok::<(), Box<dyn std::error::Error>>(())
        /// ```
        pub fn xadd(&self, key: impl AsRef<[u8]>, fields: impl IntoIterator<Item = (impl AsRef<[u8]>, impl AsRef<[u8]>)>) -> Result<StreamId> {
            self.run(Call::new("XADD").arg(key).arg("*").pairs(fields))
        }

        /// How many entries a stream has.
        pub fn xlen(&self, key: impl AsRef<[u8]>) -> Result<usize> {
            self.run(Call::new("XLEN").arg(key))
        }

        /// The first `most` entries whose IDs are in a range.
        pub fn xrange(&self, key: impl AsRef<[u8]>, ids: impl RangeBounds<StreamId>, most: usize) -> Result<Vec<StreamEntry>> {
            let call = Call::new("XRANGE").arg(key).id_bound(ids.start_bound(), "-");
            self.run(call.id_bound(ids.end_bound(), "+").arg("COUNT").count(most))
        }

        /// Removes an entry. False if there was none.
        pub fn xdel(&self, key: impl AsRef<[u8]>, id: StreamId) -> Result<bool> {
            self.run(Call::new("XDEL").arg(key).id(id))
        }

        /// Keeps only the newest `keep` entries, and returns how many it removed.
        pub fn xtrim(&self, key: impl AsRef<[u8]>, keep: usize) -> Result<usize> {
            self.run(Call::new("XTRIM").arg(key).arg("MAXLEN").count(keep))
        }

        /// Makes a consumer group that reads what follows `after`, and the stream if there is none.
        pub fn xgroup_create(&self, key: impl AsRef<[u8]>, group: impl AsRef<[u8]>, after: StreamId) -> Result<()> {
            self.run(Call::new("XGROUP").arg("CREATE").arg(key).arg(group).id(after).arg("MKSTREAM"))
        }

        /// Gives a consumer up to `most` entries that nobody in its group has had. They are pending
        /// until [`xack`](Self::xack).
        pub fn xreadgroup(&self, key: impl AsRef<[u8]>, group: impl AsRef<[u8]>, consumer: impl AsRef<[u8]>, most: usize) -> Result<Vec<StreamEntry>> {
            if most == 0 {
                // To the command, zero means all.
                return Ok(Vec::new());
            }
            let call = Call::new("XREADGROUP").arg("GROUP").arg(group).arg(consumer);
            let call = call.arg("COUNT").count(most).arg("STREAMS").arg(key).arg(">");
            let mut streams: Vec<((), _)> = self.run(call)?;
            Ok(streams.pop().map(|((), entries)| entries).unwrap_or_default())
        }

        /// Marks an entry as done for a group. False if it was not pending.
        pub fn xack(&self, key: impl AsRef<[u8]>, group: impl AsRef<[u8]>, id: StreamId) -> Result<bool> {
            self.run(Call::new("XACK").arg(key).arg(group).id(id))
        }
    }
);

impl Db {
    /// Up to `most` entries that follow `after`, waiting up to `timeout` for the first.
    pub fn xread(
        &self,
        key: impl AsRef<[u8]>,
        after: StreamId,
        most: usize,
        timeout: Duration,
    ) -> Result<Vec<StreamEntry>> {
        self.wait_up_to(timeout, following(key.as_ref(), after, most))
            .map(Option::unwrap_or_default)
    }

    /// Like [`xread`](Self::xread), but yields, and leaves any timeout to the runtime.
    pub async fn xread_async(
        &self,
        key: impl AsRef<[u8]>,
        after: StreamId,
        most: usize,
    ) -> Result<Vec<StreamEntry>> {
        self.wait_async(following(key.as_ref(), after, most)).await
    }
}

fn following(
    key: &[u8],
    after: StreamId,
    most: usize,
) -> Want<'_, impl Fn(&Transaction<'_>) -> Result<Option<Vec<StreamEntry>>>> {
    let attempt = move |tx: &Transaction<'_>| {
        let entries = tx.xrange(key, (Bound::Excluded(after), Bound::Unbounded), most)?;
        Ok(Some(entries).filter(|entries| most == 0 || !entries.is_empty()))
    };
    Want { key, kind: Kind::Stream, attempt }
}
