//! The log and snapshots.

use std::path::PathBuf;
use std::time::Duration;

use evenkeel_engine::persist::{Files, Fsync, Policy, SavePoint};

use crate::config::spec::options;
use crate::config::syntax::{Choice, Integer, Path, Size, Syntax, Text, YesNo};
use crate::persistence::apply;

options! { persistence: Persistence, "Persistence";
    /// The data directory, which must exist. Other relative paths start from it.
    "dir" => dir: PathBuf = ".", Path, Protected;
    /// Logs every write.
    "appendonly" => log: bool = "yes", YesNo, Applied(apply);
    /// When the log is synced to the disk.
    "appendfsync" => fsync: Fsync = "everysec", FSYNC, Applied(apply);
    /// The log's directory. An absolute path can put it on another disk.
    "appenddirname" => log_dir: PathBuf = "evenkeel-log", Path, Protected;
    /// The name that Redis gave its own log, which is imported at the first start.
    "appendfilename" => redis_log_name: String = "appendonly.aof", Text, AtStart;
    /// Takes a snapshot after so many seconds, if there were so many changes.
    "save" => save_points: Vec<SavePoint> = "3600 1 300 100 60 10000", SavePoints, Applied(apply);
    /// The snapshot's file.
    "dbfilename" => snapshot_file: PathBuf = "dump.rdb", Path, Protected;
    /// Compresses strings in snapshots.
    "rdbcompression" => compression: bool = "yes", YesNo, Applied(apply);
    /// Refuses writes while the log is off and the snapshots of `save` cannot be written.
    "stop-writes-on-bgsave-error" => stop_writes: bool = "yes", YesNo, Applied(apply);
    /// Compacts the log when it reaches this percentage of the snapshot's size. 0 is never.
    "auto-aof-rewrite-percentage" => compact_percent: u64 = "100", Integer(0, i32::MAX.into()), Applied(apply);
    /// A smaller log than this is not compacted.
    "auto-aof-rewrite-min-size" => compact_min_bytes: u64 = "64mb", Size::ANY, Applied(apply);
}

impl Persistence {
    /// Where the data is kept.
    pub fn files(&self) -> Files {
        Files {
            dir: self.dir.clone(),
            snapshot: self.snapshot_file.clone(),
            log_dir: self.log_dir.clone(),
            redis_log_name: self.redis_log_name.clone(),
        }
    }

    /// How it is kept.
    pub fn policy(&self) -> Policy {
        Policy {
            log: self.log,
            fsync: self.fsync,
            save_points: self.save_points.clone(),
            compression: self.compression,
            compact_percent: self.compact_percent,
            compact_min_bytes: self.compact_min_bytes,
            stop_writes_on_failed_save: self.stop_writes,
        }
    }
}

const FSYNC: Choice<Fsync> =
    Choice(&[("everysec", Fsync::EverySecond), ("always", Fsync::Always), ("no", Fsync::No)]);

struct SavePoints;

impl Syntax<Vec<SavePoint>> for SavePoints {
    fn accepts(&self) -> String {
        "pairs of seconds and changes, or \"\" for none".into()
    }

    fn parse(&self, text: &str) -> Result<Vec<SavePoint>, String> {
        let words: Vec<_> = text.split_whitespace().collect();
        let point = |pair: &[&str]| {
            let after_s = pair[0].parse().ok().filter(|seconds| *seconds > 0)?;
            Some(SavePoint {
                after: Duration::from_secs(after_s),
                changes: pair.get(1)?.parse().ok()?,
            })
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
        let pair = |point: &SavePoint| format!("{} {}", point.after.as_secs(), point.changes);
        points.iter().map(pair).collect::<Vec<_>>().join(" ")
    }

    fn takes_words(&self) -> bool {
        true
    }
}
