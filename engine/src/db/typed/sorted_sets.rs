//! Sorted sets, and the places that they can hold.

use std::ops::{Bound, RangeBounds};

use super::prelude::*;

/// A member of a sorted set, and its score.
pub type Scored = (Vec<u8>, f64);

/// A place on the Earth, in degrees.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    /// East of Greenwich, from -180 to 180.
    pub longitude: f64,
    /// North of the equator, from about -85 to 85.
    pub latitude: f64,
}

impl Call {
    fn scores(self, scores: impl RangeBounds<f64>) -> Self {
        let bound = |call: Self, bound: Bound<&f64>, open_end| match bound {
            Bound::Included(score) => call.float(*score),
            Bound::Excluded(score) => call.arg(format!("({score:e}")),
            Bound::Unbounded => call.arg(open_end),
        };
        bound(bound(self, scores.start_bound(), "-inf"), scores.end_bound(), "+inf")
    }

    fn point(self, point: Point) -> Self {
        self.float(point.longitude).float(point.latitude)
    }
}

typed!(
    impl Db {
        /// Gives a member of a sorted set its score. True if the member is new.
        ///
        /// ```
        /// # let db = evenkeel_engine::Db::builder().open()?;
        /// db.zadd("board", "ada", 36.0)?;
        /// db.zadd("board", "grace", 85.0)?;
        /// assert_eq!(db.zrevrange("board", 0, 0)?, [(b"grace".to_vec(), 85.0)]);
        /// assert_eq!(db.zcount("board", ..85.0)?, 1);
        /// # Ok::<(), Box<dyn std::error::Error>>(())
        /// ```
        pub fn zadd(&self, key: impl AsRef<[u8]>, member: impl AsRef<[u8]>, score: f64) -> Result<bool> {
            self.run(Call::new("ZADD").arg(key).float(score).arg(member))
        }

        /// Adds `step` to a member's score, and returns the sum. An absent member counts as zero.
        pub fn zincr_by(&self, key: impl AsRef<[u8]>, member: impl AsRef<[u8]>, step: f64) -> Result<f64> {
            self.run(Call::new("ZINCRBY").arg(key).float(step).arg(member))
        }

        /// Removes a member from a sorted set. False if it was not there.
        pub fn zrem(&self, key: impl AsRef<[u8]>, member: impl AsRef<[u8]>) -> Result<bool> {
            self.run(Call::new("ZREM").arg(key).arg(member))
        }

        /// Removes the members whose scores are in a range, and returns how many.
        pub fn zrem_by_score(&self, key: impl AsRef<[u8]>, scores: impl RangeBounds<f64>) -> Result<usize> {
            self.run(Call::new("ZREMRANGEBYSCORE").arg(key).scores(scores))
        }

        /// A member's score.
        pub fn zscore(&self, key: impl AsRef<[u8]>, member: impl AsRef<[u8]>) -> Result<Option<f64>> {
            self.run(Call::new("ZSCORE").arg(key).arg(member))
        }

        /// How many members come before this one.
        pub fn zrank(&self, key: impl AsRef<[u8]>, member: impl AsRef<[u8]>) -> Result<Option<usize>> {
            self.run(Call::new("ZRANK").arg(key).arg(member))
        }

        /// How many members a sorted set has.
        pub fn zcard(&self, key: impl AsRef<[u8]>) -> Result<usize> {
            self.run(Call::new("ZCARD").arg(key))
        }

        /// How many members have a score in a range.
        pub fn zcount(&self, key: impl AsRef<[u8]>, scores: impl RangeBounds<f64>) -> Result<usize> {
            self.run(Call::new("ZCOUNT").arg(key).scores(scores))
        }

        /// The members with ranks from `start` to `stop` inclusive. Negative ones count from the end.
        pub fn zrange(&self, key: impl AsRef<[u8]>, start: i64, stop: i64) -> Result<Vec<Scored>> {
            self.run(Call::new("ZRANGE").arg(key).int(start).int(stop).arg("WITHSCORES"))
        }

        /// Like [`zrange`](Self::zrange), from the highest score down.
        pub fn zrevrange(&self, key: impl AsRef<[u8]>, start: i64, stop: i64) -> Result<Vec<Scored>> {
            self.run(Call::new("ZREVRANGE").arg(key).int(start).int(stop).arg("WITHSCORES"))
        }

        /// The first `most` members whose scores are in a range.
        pub fn zrange_by_score(&self, key: impl AsRef<[u8]>, scores: impl RangeBounds<f64>, most: usize) -> Result<Vec<Scored>> {
            let call = Call::new("ZRANGEBYSCORE").arg(key).scores(scores);
            self.run(call.args(["WITHSCORES", "LIMIT", "0"]).count(most))
        }

        /// Removes and returns the member with the lowest score.
        pub fn zpopmin(&self, key: impl AsRef<[u8]>) -> Result<Option<Scored>> {
            self.run(Call::new("ZPOPMIN").arg(key).int(1)).map(|mut popped: Vec<_>| popped.pop())
        }

        /// Removes and returns the member with the highest score.
        pub fn zpopmax(&self, key: impl AsRef<[u8]>) -> Result<Option<Scored>> {
            self.run(Call::new("ZPOPMAX").arg(key).int(1)).map(|mut popped: Vec<_>| popped.pop())
        }

        /// Puts a member of a sorted set at a place. True if the member is new.
        pub fn geoadd(&self, key: impl AsRef<[u8]>, member: impl AsRef<[u8]>, at: Point) -> Result<bool> {
            self.run(Call::new("GEOADD").arg(key).point(at).arg(member))
        }

        /// Where a member is, to within about a metre.
        pub fn geopos(&self, key: impl AsRef<[u8]>, member: impl AsRef<[u8]>) -> Result<Option<Point>> {
            let mut places: Vec<Option<_>> = self.run(Call::new("GEOPOS").arg(key).arg(member))?;
            Ok(places.pop().flatten().map(|(longitude, latitude)| Point { longitude, latitude }))
        }

        /// The members within `radius_m` of a place, nearest first, with their distances in metres.
        pub fn geosearch(&self, key: impl AsRef<[u8]>, centre: Point, radius_m: f64) -> Result<Vec<Scored>> {
            let call = Call::new("GEOSEARCH").arg(key).arg("FROMLONLAT").point(centre);
            self.run(call.arg("BYRADIUS").float(radius_m).args(["M", "ASC", "WITHDIST"]))
        }
    }
);
