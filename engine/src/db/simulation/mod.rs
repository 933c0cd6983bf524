//! Crashes the real engine, over and over, on a disk that loses whatever it may.
//!
//! What comes back must be a prefix of the history that holds all that was promised.
//! `EVENKEEL_CRASH_SEEDS=10000` runs more seeds than the usual number.

mod history;
mod process;

use std::path::Path;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::persist::Error;
use crate::sys::disk::{Disk, Faults, SimDisk};
use history::{Crash, History};
use process::Process;

const SEEDS: u64 = 100;
const LIVES: usize = 6;
const STEPS_PER_LIFE: usize = 300;

struct World {
    rng: SmallRng,
    skipped_sync: Option<&'static str>,
    crashes: u64,
}

impl World {
    /// The disk as the next process finds it.
    fn crash(&mut self, disk: &SimDisk, history: &mut History) -> SimDisk {
        self.crashes += 1;
        if self.rng.random_bool(0.6) {
            history.crash(Crash::PowerCut);
            disk.after_power_cut()
        } else {
            disk.after_kill()
        }
    }

    fn set_faults(&mut self, disk: &SimDisk, most_calls: u64) {
        let faults = Faults {
            failure_chance: [0.0, 0.0, 0.01, 0.08][self.rng.random_range(0..4)],
            calls_until_crash: self
                .rng
                .random_bool(0.6)
                .then(|| self.rng.random_range(0..most_calls)),
            is_full: self.rng.random_bool(0.1),
            skipped_sync: self.skipped_sync,
        };
        disk.set_faults(|old| *old = faults);
    }

    fn clear_faults(&self, disk: &SimDisk) {
        disk.set_faults(|old| {
            *old = Faults { skipped_sync: self.skipped_sync, ..Faults::default() }
        });
    }

    /// Crashes, then recovers, perhaps after some recoveries that themselves fail or crash.
    fn restart(
        &mut self,
        disk: &SimDisk,
        history: &mut History,
    ) -> Result<(SimDisk, Process), String> {
        let mut disk = self.crash(disk, history);
        loop {
            let is_faulty = self.rng.random_bool(0.4);
            if is_faulty {
                self.set_faults(&disk, 60)
            } else {
                self.clear_faults(&disk)
            }
            match Process::start(&disk, self.rng.random()) {
                Ok(process) => {
                    history.resume_at(&process.state())?;
                    if process.is_logging() {
                        history.promise(Crash::PowerCut, history.commands());
                    }
                    return Ok((disk, process));
                }
                Err(Error::Io { .. } | Error::Snapshot { .. } | Error::Import(_)) if is_faulty => {
                    disk = self.crash(&disk, history);
                }
                Err(error) => return Err(format!("the start was refused: {error}")),
            }
        }
    }

    fn live(
        &mut self,
        disk: &SimDisk,
        process: &mut Process,
        history: &mut History,
    ) -> Result<(), String> {
        for step in 0..STEPS_PER_LIFE {
            if step % 100 == 0 {
                self.set_faults(disk, 250);
            }
            process.step(history);
            if disk.is_down() {
                return Ok(());
            }
            if self.rng.random_bool(0.015) {
                // What if it had crashed right here?
                self.restart(disk, &mut history.clone())?;
            }
        }
        if self.rng.random() {
            self.clear_faults(disk);
            process.heals(history).then_some(()).ok_or("writes did not resume")?;
        }
        Ok(())
    }
}

/// Gives the number of crashes that were survived.
fn simulate(seed: u64, skipped_sync: Option<&'static str>) -> Result<u64, String> {
    let mut world = World { rng: SmallRng::seed_from_u64(seed), skipped_sync, crashes: 0 };
    let (mut disk, mut history) = (SimDisk::new(seed), History::new());
    disk.create_dir(Path::new("/data")).and_then(|()| disk.sync_dir(Path::new("/"))).unwrap();
    for _ in 0..LIVES {
        let mut process;
        (disk, process) = world.restart(&disk, &mut history)?;
        world.live(&disk, &mut process, &mut history)?;
        // The process must not get to tidy up before it dies.
        disk = disk.after_kill();
    }
    world.restart(&disk, &mut history).map(|_| world.crashes)
}

#[test]
fn every_crash_leaves_a_prefix_that_holds_what_was_promised() {
    let seeds = std::env::var("EVENKEEL_CRASH_SEEDS").map_or(SEEDS, |text| text.parse().unwrap());
    let run = |seed| simulate(seed, None).unwrap_or_else(|fault| panic!("seed {seed}: {fault}"));
    let crashes: u64 = (0..seeds).map(run).sum();
    println!("{crashes} crashes");
    assert!(crashes >= 20 * seeds);
}

#[test]
fn the_removal_of_any_kind_of_sync_is_caught() {
    for synced_path in [".log", "/evenkeel-log", "dump.rdb.tmp", "/data"] {
        let is_caught = (0..SEEDS).any(|seed| simulate(seed, Some(synced_path)).is_err());
        assert!(is_caught, "nothing depends on the syncs of {synced_path}");
    }
}
