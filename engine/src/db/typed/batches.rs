//! Many strings in one call, with their cache misses overlapped.

use arrayvec::ArrayVec;

use super::Set;
use super::prelude::*;
use crate::args::Args;
use crate::commands::spec::Command;
use crate::shard::{MAX_SHARDS, PREFETCH_BATCH, Placement, prefetch_batch};

/// This many keys are grouped by shard at a time, which also bounds how long one is held.
const WINDOW_KEYS: usize = 256;

/// A key of a batch.
#[derive(Clone, Copy)]
struct Target<'a> {
    key: &'a [u8],
    hash: u64,
    shard: usize,
    position: usize,
}

type Targets<'a> = Vec<Target<'a>>;

#[inline]
fn locate<'a>(placement: Placement, keys: impl Iterator<Item = (usize, &'a [u8])>) -> Targets<'a> {
    let target = |(position, key)| {
        let hash = placement.hash(key);
        Target { key, hash, shard: placement.shard_of(key, hash), position }
    };
    keys.map(target).collect()
}

#[inline]
fn prefetched<'a>(
    tx: &mut Tx<'_>,
    targets: &[Target<'a>],
    mut run: impl FnMut(&mut Tx<'_>, &Target<'a>) -> Result<()>,
) -> Result<()> {
    let db = tx.db();
    for group in targets.chunks(PREFETCH_BATCH) {
        for target in group {
            tx.shard_mut(target.shard).keyspace_mut(db);
        }
        prefetch_batch(
            group.iter().map(|target| (&tx.shard(target.shard).keyspaces()[db], target.hash)),
        );
        group.iter().try_for_each(|target| run(tx, target))?;
    }
    Ok(())
}

/// Starts loading the first keys of a command that names more than a pair.
pub(in crate::db) fn prefetch_keys(
    tx: &mut Tx<'_>,
    command: &Command,
    args: Args<'_>,
) -> Result<()> {
    let mut keys = ArrayVec::<_, PREFETCH_BATCH>::new();
    command.for_each_key(args, |position, _| _ = keys.try_push((position, &args[position])));
    match keys.len() {
        ..=2 => Ok(()),
        _ => prefetched(tx, &locate(tx.common().placement, keys.into_iter()), |_, _| Ok(())),
    }
}

/// As in `MGET`, a key of another type counts as absent.
#[inline]
fn read_all(
    tx: &mut Tx<'_>,
    targets: &[Target<'_>],
    read: &mut impl FnMut(usize, Option<&[u8]>),
) -> Result<()> {
    prefetched(tx, targets, |tx, target| {
        let show = |value: &[u8]| read(target.position, Some(value));
        if !matches!(tx.show_string((target.key, target.hash), show), Ok(Some(()))) {
            read(target.position, None);
        }
        Ok(())
    })
}

typed!(
    impl Db {
        /// Copies of several keys' strings, all at one moment. A key of another type gives None.
        pub fn get_many(&self, keys: &[impl AsRef<[u8]>]) -> Result<Vec<Option<Vec<u8>>>> {
            let mut values = Vec::with_capacity(keys.len());
            self.on_any(READ, |tx| {
                let keys = keys.iter().map(AsRef::as_ref).enumerate();
                let targets = locate(tx.common().placement, keys);
                read_all(tx, &targets, &mut |_, value| values.push(value.map(Vec::from)))
            })?;
            Ok(values)
        }

        /// Stores several strings in one step, and waits for the log only once.
        pub fn set_many(
            &self,
            pairs: impl IntoIterator<Item = (impl AsRef<[u8]>, impl AsRef<[u8]>)>,
        ) -> Result<()> {
            let pairs: Vec<_> = pairs.into_iter().collect();
            let pairs: Vec<_> = pairs.iter().map(|(key, value)| (key.as_ref(), value.as_ref())).collect();
            let longest = pairs.iter().map(|(key, value)| key.len().max(value.len())).max();
            self.on_any(GROW, |tx| {
                check_length(tx, longest.unwrap_or(0))?;
                let targets = locate(tx.common().placement, pairs.iter().map(|pair| pair.0).enumerate());
                prefetched(tx, &targets, |tx, target| {
                    Set::new().store(tx, target.key, pairs[target.position].1).map(drop)
                })
            })
        }
    }
);

impl Db {
    /// The fastest way to read many keys: shows each one's position and string to `read`, without
    /// a copy. A key that is absent or of another type gives None.
    ///
    /// They come grouped by shard, not in order, and other threads may write in between. For one
    /// moment's values, use [`get_many`](Self::get_many).
    ///
    /// ```
    /// # let db = evenkeel_engine::Db::builder().open()?;
    /// db.set_many([("a", "one"), ("c", "three")])?;
    /// let mut lengths = [None; 3];
    /// db.with_values(&["a", "b", "c"], |at, value| lengths[at] = value.map(<[u8]>::len))?;
    /// assert_eq!(lengths, [Some(3), None, Some(5)]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn with_values(
        &self,
        keys: &[impl AsRef<[u8]>],
        mut read: impl FnMut(usize, Option<&[u8]>),
    ) -> Result<()> {
        let placement = self.shared.common.placement;
        for (first, window) in (0..).step_by(WINDOW_KEYS).zip(keys.chunks(WINDOW_KEYS)) {
            let targets = locate(placement, (first..).zip(window.iter().map(AsRef::as_ref)));
            for group in by_shard(&targets).chunk_by(|one, next| one.shard == next.shard) {
                self.on_shard(group[0].shard, READ, has_deadlines, |tx| {
                    read_all(tx, group, &mut read)
                })?;
            }
        }
        Ok(())
    }
}

/// A counting sort.
#[inline]
fn by_shard<'a>(targets: &[Target<'a>]) -> Targets<'a> {
    let mut starts = [0u16; MAX_SHARDS];
    targets.iter().for_each(|target| starts[target.shard] += 1);
    starts.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
    let mut sorted = targets.to_vec();
    for target in targets {
        sorted[usize::from(starts[target.shard])] = *target;
        starts[target.shard] += 1;
    }
    sorted
}
