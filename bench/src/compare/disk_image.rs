//! A file system of our own, which can be frozen without touching anyone else's.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

/// A separate process owns the mount, so that even `kill -9` of this one leaves nothing frozen.
pub struct DiskImage {
    keeper: Child,
    pub mount: PathBuf,
}

impl DiskImage {
    pub fn mount_in(parent: &Path) -> Result<Self> {
        let dir = super::server::scratch_dir(parent)?.keep();
        let keeper = Command::new("sh")
            .args(["-c", include_str!("disk_image.sh"), "disk_image.sh"])
            .arg(&dir)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .process_group(0)
            .spawn()?;
        let mut image = Self { keeper, mount: dir.join("mount") };
        image
            .await_ready()
            .context("cannot mount a disk image, which takes root and a loop device")?;
        Ok(image)
    }

    /// Returns after the thaw.
    pub fn freeze(&mut self, length: Duration) -> Result<()> {
        let input = self.keeper.stdin.as_mut().context("no input")?;
        input.write_all(format!("{}\n", length.as_secs_f64()).as_bytes())?;
        self.await_ready().context("cannot freeze the disk image")
    }

    fn await_ready(&mut self) -> Result<()> {
        let mut line = String::new();
        BufReader::new(self.keeper.stdout.as_mut().context("no output")?).read_line(&mut line)?;
        ensure!(line == "ready\n", "see the message above");
        Ok(())
    }
}

impl Drop for DiskImage {
    fn drop(&mut self) {
        // Waiting closes the keeper's input first, which is its cue to clean up.
        let _ = self.keeper.wait();
    }
}
