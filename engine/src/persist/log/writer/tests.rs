use std::io::ErrorKind;

use super::*;
use crate::persist::Verdict;
use crate::persist::limits::{MAX_BEHIND, MAX_BEHIND_BYTES, RETRY};
use crate::persist::link::NO_SNAPSHOT;

/// A writer whose first segment is durable.
fn writer(fsync: Fsync) -> Writer {
    let mut writer = Writer::new(Chain::new(Vec::new(), 1, NO_SNAPSHOT, 0), true, fsync, 1 << 30);
    write_all(&mut writer);
    sync_all(&mut writer);
    writer
}

fn finish(writer: &mut Writer, write: WriteOp, result: io::Result<()>) {
    match write {
        WriteOp::Append(append) => writer.finish_write(append.frame, result),
        _ => writer.finish_write(Records::default(), result),
    }
}

fn write_all(writer: &mut Writer) {
    while let Some(write) = writer.poll_write() {
        finish(writer, write, Ok(()));
    }
}

fn sync_all(writer: &mut Writer) -> Vec<SyncOp> {
    std::iter::from_fn(|| writer.poll_sync().inspect(|_| writer.finish_sync(Ok(())))).collect()
}

#[test]
fn everysec_releases_on_write_and_syncs_a_second_later() {
    let mut writer = writer(Fsync::EverySecond);
    writer.append(1, 1, &b"a".into());
    assert_eq!(writer.released(), 0);
    write_all(&mut writer);
    assert_eq!((writer.released(), writer.durable()), (1, 0));
    assert_eq!((writer.poll_sync(), writer.due_at()), (None, Some(SYNC_INTERVAL)));
    writer.tick(SYNC_INTERVAL);
    assert_eq!(sync_all(&mut writer), [SyncOp::Segment(1)]);
    assert_eq!(writer.durable(), 1);
}

#[test]
fn always_commits_in_groups_and_syncs_only_finished_writes() {
    let mut writer = writer(Fsync::Always);
    writer.append(1, 1, &b"a".into());
    write_all(&mut writer);
    assert!(writer.poll_sync().is_some());
    writer.append(2, 1, &b"b".into());
    writer.append(3, 1, &b"c".into());
    write_all(&mut writer);
    writer.finish_sync(Ok(()));
    assert_eq!(writer.released(), 1);
    assert_eq!(sync_all(&mut writer).len(), 1);
    assert_eq!(writer.released(), 3);
}

#[test]
fn a_stall_frees_replies_except_under_always() {
    for (fsync, released) in [(Fsync::EverySecond, 2), (Fsync::No, 2), (Fsync::Always, 0)] {
        let mut writer = writer(fsync);
        writer.append(1, 1, &b"a".into());
        let write = writer.poll_write().unwrap();
        writer.declare_stall(writer.stall_due_at().unwrap());
        writer.append(2, 1, &b"b".into());
        assert_eq!(writer.released(), released);
        finish(&mut writer, write, Ok(()));
        writer.append(3, 1, &b"c".into());
        assert!(writer.released() < 3, "replies wait again once the disk moves");
    }
}

#[test]
fn callers_do_the_work_only_where_replies_wait_out_a_stall() {
    assert!(writer(Fsync::Always).is_left_to_callers());
    for fsync in [Fsync::EverySecond, Fsync::No] {
        let mut writer = writer(fsync);
        assert!(!writer.is_left_to_callers());
        writer.write_through();
        writer.append(1, 1, &b"a".into());
        assert!(writer.is_left_to_callers() && writer.poll_append().is_some());
        assert_eq!((writer.stall_due_at(), writer.released()), (None, 0));
    }
}

#[test]
fn writers_wait_when_the_log_is_too_far_behind() {
    for (fsync, admission) in [(Fsync::EverySecond, Verdict::Wait), (Fsync::No, Verdict::Go)] {
        let mut late = writer(fsync);
        late.append(1, 1, &b"a".into());
        late.tick(Duration::ZERO);
        late.tick(MAX_BEHIND / 2);
        assert_eq!(late.admission(), Verdict::Go);
        late.tick(MAX_BEHIND);
        assert_eq!(late.admission(), Verdict::Wait);
        write_all(&mut late);
        assert_eq!(late.admission(), admission, "`no` counts unwritten bytes only");
        sync_all(&mut late);
        assert_eq!(late.admission(), Verdict::Go);

        let mut long = writer(fsync);
        long.append(1, 1, &vec![0; MAX_BEHIND_BYTES as usize].into());
        assert_eq!(long.admission(), Verdict::Wait);
    }
}

#[test]
fn a_full_disk_refuses_new_writes_and_takes_the_admitted_ones() {
    let mut writer = writer(Fsync::Always);
    writer.append(1, 1, &[0; 300 << 10].into());
    let write = writer.poll_write().unwrap();
    finish(&mut writer, write, Ok(()));
    writer.append(2, 1, &b"admitted".into());
    assert!(matches!(writer.poll_write(), Some(WriteOp::Reserve { .. })));
    writer.finish_write(Records::default(), Err(ErrorKind::StorageFull.into()));
    write_all(&mut writer);
    sync_all(&mut writer);
    assert_eq!((writer.released(), writer.admission()), (2, Verdict::Refuse));
    writer.tick(RETRY);
    write_all(&mut writer);
    assert_eq!(writer.admission(), Verdict::Go);
}

#[test]
fn only_a_snapshot_makes_up_for_a_failed_sync() {
    let mut writer = writer(Fsync::Always);
    writer.append(1, 1, &b"a".into());
    write_all(&mut writer);
    writer.poll_sync().unwrap();
    writer.finish_sync(Err(ErrorKind::Other.into()));
    writer.tick(MAX_BEHIND);
    let cut = writer.cut(true);
    write_all(&mut writer);
    assert_eq!((writer.poll_sync(), writer.released()), (None, 0));
    assert_eq!(writer.admission(), Verdict::Refuse);
    writer.cover(&cut);
    assert_eq!(writer.released(), 1);
    assert_eq!(sync_all(&mut writer), [SyncOp::Segment(2), SyncOp::Directory]);
    assert_eq!((writer.admission(), writer.removable()), (Verdict::Go, vec![1]));
}

#[test]
fn only_short_frames_that_are_each_synced_get_zeros_ahead() {
    let zeros = |fsync, frame_bytes: usize, frames| {
        let (mut writer, mut ranges) = (writer(fsync), Vec::new());
        for sequence in 1..=frames {
            writer.append(sequence, 1, &vec![1; frame_bytes - 32].into());
            while let Some(write) = writer.poll_write() {
                if let WriteOp::Zero(range) = &write {
                    ranges.push((range.start - 64, range.end - 64));
                }
                finish(&mut writer, write, Ok(()));
            }
        }
        ranges
    };
    let (first, second) = ((0, ZEROS_BYTES), (ZEROS_BYTES, 2 * ZEROS_BYTES));
    assert_eq!(zeros(Fsync::Always, 1024, ZEROS_BYTES / 1024 + 1), [first, second]);
    assert_eq!(zeros(Fsync::Always, 32 << 10, 9), []);
    assert_eq!(zeros(Fsync::EverySecond, 1024, 9), []);
}

#[test]
fn rotation_does_not_wait_for_a_sync() {
    let mut writer = writer(Fsync::EverySecond);
    writer.append(1, 1, &b"a".into());
    writer.cut(true);
    writer.append(2, 1, &b"b".into());
    write_all(&mut writer);
    assert_eq!(writer.released(), 2);
    assert_eq!(sync_all(&mut writer), [SyncOp::Segment(1), SyncOp::Segment(2), SyncOp::Directory]);
}

#[test]
fn an_idle_log_vouches_for_its_last_frame_once() {
    let mut writer = writer(Fsync::Always);
    writer.append(1, 1, &b"a".into());
    write_all(&mut writer);
    sync_all(&mut writer);
    writer.tick(IDLE);
    let write = writer.poll_write().unwrap();
    assert!(
        matches!(write, WriteOp::Append(Append { offset, synced, .. }) if synced.offset == offset)
    );
    finish(&mut writer, write, Ok(()));
    assert_eq!((writer.poll_sync(), writer.due_at()), (None, None));
}
