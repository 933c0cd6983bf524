//! The log and snapshots.

use std::path::PathBuf;

use crate::config::spec::options;
use crate::config::syntax::{Choice, Integer, Path, Size, Syntax, YesNo};

options! { persistence: Persistence, "Persistence";
    /// The data directory, which must exist. Other relative paths start from it.
    "dir" => dir: PathBuf = ".", Path, Protected;
    /// Logs every write.
    "appendonly" => log: bool = "yes", YesNo, Live;
    /// When the log is synced to the disk.
    "appendfsync" => fsync: Fsync = "everysec", FSYNC, Live;
    /// The log's directory.
    "appenddirname" => log_dir: PathBuf = "appendonlydir", Path, Protected;
    /// Takes a snapshot after so many seconds, if there were so many changes.
    "save" => save_points: Vec<SavePoint> = "3600 1 300 100 60 10000", SavePoints, Live;
    /// The snapshot's file.
    "dbfilename" => snapshot_file: PathBuf = "dump.rdb", Path, Protected;
    /// Compresses strings in snapshots.
    "rdbcompression" => compression: bool = "yes", YesNo, Live;
    /// Compacts the log when it has grown by this percentage of the snapshot's size. 0 is never.
    "auto-aof-rewrite-percentage" => compact_percent: u64 = "100", Integer(0, i32::MAX.into()), Live;
    /// A smaller log than this is not compacted.
    "auto-aof-rewrite-min-size" => compact_min_bytes: u64 = "64mb", Size::ANY, Live;
}

/// When the log is synced.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fsync {
    /// Before each reply.
    Always,
    /// Once a second.
    EverySecond,
    /// When the kernel chooses.
    Never,
}

const FSYNC: Choice<Fsync> =
    Choice(&[("everysec", Fsync::EverySecond), ("always", Fsync::Always), ("no", Fsync::Never)]);

/// A rule for automatic snapshots.
#[derive(Clone, Copy)]
pub struct SavePoint {
    /// The least time since the last snapshot.
    pub after_s: u64,
    /// The least number of changes since then.
    pub changes: u64,
}

struct SavePoints;

impl Syntax<Vec<SavePoint>> for SavePoints {
    fn accepts(&self) -> String {
        "pairs of seconds and changes, or \"\" for none".into()
    }

    fn parse(&self, text: &str) -> Result<Vec<SavePoint>, String> {
        let words: Vec<_> = text.split_whitespace().collect();
        let point = |pair: &[&str]| {
            let after_s = pair[0].parse().ok().filter(|seconds| *seconds > 0)?;
            Some(SavePoint { after_s, changes: pair.get(1)?.parse().ok()? })
        };
        words.chunks(2).map(point).collect::<Option<_>>().ok_or("Invalid save parameters".into())
    }

    /// Lines of one file add up, and an empty one starts over.
    fn update(&self, points: &mut Vec<SavePoint>, text: &str, again: bool) -> Result<(), String> {
        let more = self.parse(text)?;
        if !again || more.is_empty() {
            points.clear();
        }
        points.extend(more);
        Ok(())
    }

    fn show(&self, points: &Vec<SavePoint>) -> String {
        let pair = |point: &SavePoint| format!("{} {}", point.after_s, point.changes);
        points.iter().map(pair).collect::<Vec<_>>().join(" ")
    }

    fn takes_words(&self) -> bool {
        true
    }
}
