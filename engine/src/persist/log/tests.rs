//! What the reader makes of logs that the writer wrote and something else damaged.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::Log;
use super::driver::Driver;
use super::folder::Folder;
use super::format::{FRAME_HEADER_BYTES, SEGMENT_HEADER_BYTES};
use super::scan::Inventory;
use super::writer::{Chain, Writer};
use crate::exec::Journal;
use crate::persist::check::check;
use crate::persist::limits::{LONG_FRAME_BYTES, PIECE_BYTES, RETRY};
use crate::persist::link::{Base, NO_SNAPSHOT};
use crate::persist::{Error, Files, Fsync, Result};
use crate::sys::disk::{Cursor, Disk, Faults, RealDisk, SimDisk};
use crate::sys::queue::{Queue, RingQueue, SimQueue, ThreadQueue};

const TURNS: u64 = 12;

/// A new log that syncs every frame, and its driver.
fn start_log(folder: &Folder, queue: Box<dyn Queue>, segment_bytes: u64) -> (Arc<Log>, Driver) {
    folder.create().unwrap();
    let chain = Chain::new(Vec::new(), 1, NO_SNAPSHOT, 7);
    let log = Arc::new(Log::new(Writer::new(chain, true, Fsync::Always, segment_bytes)));
    (log.clone(), Driver::new(log, folder.clone(), queue))
}

/// Writes one frame for each turn, over several segments, and closes the log.
fn write_log(folder: &Folder, queue: Box<dyn Queue>, turn_bytes: usize) -> Vec<u8> {
    let (log, mut driver) = start_log(folder, queue, 4 * turn_bytes as u64);
    let mut history = Vec::new();
    for sequence in 1..=TURNS {
        let records = vec![sequence as u8; turn_bytes];
        history.extend(&records);
        log.append(sequence, 1, &mut records.into());
        log.submit();
        let bell = log.state.lock().driver.clone();
        log.wake_on_progress(&bell);
        while log.released() < sequence {
            driver.step(Duration::ZERO);
        }
    }
    log.update(Writer::close);
    while driver.step(Duration::ZERO) {}
    folder.mark(log.inspect(Writer::newest_durable_segment)).unwrap();
    history
}

fn folder_on(disk: SimDisk) -> Folder {
    Folder { disk: Arc::new(disk), path: "/evenkeel-log".into() }
}

fn simulated() -> (Folder, Vec<u8>) {
    let folder = folder_on(SimDisk::new(0));
    let history = write_log(&folder, Box::new(SimQueue::new(0)), 50);
    (folder, history)
}

fn read_log(folder: &Folder) -> Result<Vec<u8>> {
    let (inventory, mut history) = (Inventory::take(folder, &Base::EMPTY)?, Vec::new());
    let scan = inventory.replay(|_, records| {
        history.extend(records);
        Ok(())
    })?;
    if scan.is_corrupt() { Err(inventory.corruption(&scan)) } else { Ok(history) }
}

fn contents(disk: &dyn Disk, path: &Path) -> Vec<u8> {
    let mut bytes = Vec::new();
    Cursor::new(&*disk.open(path).unwrap(), 0).read_to_end(&mut bytes).unwrap();
    bytes
}

fn edit(folder: &Folder, segment: u64, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = contents(&*folder.disk, &folder.segment(segment));
    change(&mut bytes);
    folder.disk.create(&folder.segment(segment)).unwrap().write_at(&bytes, 0).unwrap();
}

#[test]
fn both_queues_write_short_and_long_frames_to_a_real_disk() {
    for turn_bytes in [10, 400 << 10] {
        let mut queues: Vec<Box<dyn Queue>> = vec![Box::new(ThreadQueue::new().unwrap())];
        queues.extend(RingQueue::new().ok().map(|ring| Box::new(ring) as _));
        for queue in queues {
            let dir = tempfile::tempdir().unwrap();
            let folder = Folder { disk: Arc::new(RealDisk), path: dir.path().join("log") };
            let history = write_log(&folder, queue, turn_bytes);
            assert!(read_log(&folder).unwrap() == history);
        }
    }
}

/// Logs one long frame on a disk with these faults, until it is synced or the machine is down.
fn write_long_frame(disk: &SimDisk, frame: &[u8], faults: impl FnOnce(&mut Faults)) -> bool {
    let (log, mut driver) =
        start_log(&folder_on(disk.clone()), Box::new(SimQueue::new(0)), 1 << 30);
    (0..100).for_each(|_| _ = driver.step(Duration::ZERO));
    disk.set_faults(faults);
    log.append(1, 1, &mut frame.to_vec().into());
    log.submit();
    for step in (0..100).take_while(|_| log.released() == 0 && !disk.is_down()) {
        driver.step(RETRY * step);
    }
    log.released() == 1
}

fn long_frame() -> Vec<u8> {
    (0..=250).collect::<Vec<u8>>().repeat(LONG_FRAME_BYTES / 200)
}

#[test]
fn a_crash_between_the_pieces_of_a_long_frame_leaves_all_of_it_or_none() {
    let frame = long_frame();
    for calls in 0.. {
        let disk = SimDisk::new(calls);
        let is_acknowledged =
            write_long_frame(&disk, &frame, |it| it.calls_until_crash = Some(calls));
        for disk in [disk.after_kill(), disk.after_power_cut()] {
            let read = read_log(&folder_on(disk)).unwrap();
            assert!(read == frame || (read.is_empty() && !is_acknowledged), "after {calls} calls");
        }
        if is_acknowledged {
            return assert!(calls as usize > frame.len() / PIECE_BYTES);
        }
        assert!(calls < 200, "it is never acknowledged");
    }
}

#[test]
fn a_long_frame_is_written_again_after_a_piece_fails() {
    let frame = long_frame();
    let written = (0..8).map(SimDisk::new).filter(|disk| {
        // A failed sync is final, so a few never get there.
        write_long_frame(disk, &frame, |faults| faults.failure_chance = 0.04)
    });
    let is_whole = |disk: SimDisk| read_log(&folder_on(disk.after_power_cut())).unwrap() == frame;
    let verdicts: Vec<_> = written.map(is_whole).collect();
    assert!(verdicts.len() >= 6 && !verdicts.contains(&false), "{verdicts:?}");
}

#[test]
fn a_flip_of_any_synced_byte_is_refused_with_its_place() {
    let (folder, history) = simulated();
    for segment in 1..=3 {
        let length = contents(&*folder.disk, &folder.segment(segment)).len();
        for offset in 0..length {
            edit(&folder, segment, |bytes| bytes[offset] ^= 1);
            match read_log(&folder) {
                Err(Error::Corrupt { path, offset: frame }) => {
                    assert_eq!(path, folder.segment(segment));
                    assert!((frame..frame + 82).contains(&(offset as u64)), "{frame} {offset}");
                }
                Err(Error::NewerFormat(_)) => assert!((8..16).contains(&offset)),
                Err(error) => panic!("{error}"),
                Ok(read) => {
                    assert!(segment == 3 && offset >= length - FRAME_HEADER_BYTES);
                    assert_eq!(read, history, "only the closing frame is in doubt");
                }
            }
            edit(&folder, segment, |bytes| bytes[offset] ^= 1);
        }
    }
}

#[test]
fn a_tail_that_is_cut_or_zeroed_anywhere_leaves_whole_turns() {
    let length = contents(&*simulated().0.disk, Path::new("/evenkeel-log/0000000003.log")).len();
    for (kept, zeroes) in (SEGMENT_HEADER_BYTES..length).flat_map(|kept| [(kept, 0), (kept, 4096)])
    {
        let (folder, history) = simulated();
        edit(&folder, 3, |bytes| {
            bytes.truncate(kept);
            bytes.resize(kept + zeroes, 0);
        });
        let turns = 8 + (kept - SEGMENT_HEADER_BYTES) / 82;
        assert_eq!(read_log(&folder).unwrap(), history[..turns * 50]);
    }
}

#[test]
fn any_missing_segment_is_noticed() {
    for segment in 1..=3 {
        let (folder, _) = simulated();
        folder.remove_segments(&[segment]).unwrap();
        match read_log(&folder).unwrap_err() {
            Error::MissingSegment(path) => assert_eq!(path, folder.segment(segment)),
            Error::MissingSnapshot { .. } => assert_eq!(segment, 1),
            error => panic!("{error}"),
        }
    }
}

#[test]
fn an_older_segment_that_lost_whole_frames_is_noticed() {
    let (folder, _) = simulated();
    edit(&folder, 2, |bytes| bytes.truncate(SEGMENT_HEADER_BYTES + 82));
    assert!(matches!(read_log(&folder), Err(Error::Corrupt { offset: 146, .. })));
}

#[test]
fn random_damage_gives_a_prefix_or_an_error_that_repair_ends() {
    for seed in 0..1000 {
        let (mut rng, (folder, history)) = (SmallRng::seed_from_u64(seed), simulated());
        for _ in 0..rng.random_range(1..4) {
            let donor = contents(&*folder.disk, &folder.segment(rng.random_range(1..=3)));
            edit(&folder, rng.random_range(1..=3), |bytes| {
                let start = rng.random_range(0..=bytes.len());
                let end = rng.random_range(start..=bytes.len());
                match rng.random_range(0..5) {
                    0 => bytes[start..end].fill(0),
                    1 => rng.fill(&mut bytes[start..end]),
                    2 => drop(bytes.drain(start..end)),
                    3 => drop(bytes.splice(start..end, donor)),
                    _ => bytes.extend_from_within(start..end),
                }
            });
        }
        let before = folder.list().unwrap().segments;
        let read = match read_log(&folder) {
            Ok(read) => read,
            Err(Error::NewerFormat(_) | Error::MissingSnapshot { .. }) => continue,
            Err(_) => {
                let last = contents(&*folder.disk, &folder.segment(before[2]));
                let report = check(folder.disk.clone(), Files::in_dir("/"), true).unwrap();
                let copy = report.copies.unwrap().join("0000000003.log");
                assert_eq!(contents(&*folder.disk, &copy), last, "seed {seed}");
                read_log(&folder).unwrap()
            }
        };
        assert!(history.starts_with(&read) && read.len() % 50 == 0, "seed {seed}");
    }
}
