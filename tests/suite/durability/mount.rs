//! Small file systems of a test's own. Making one takes root.

use std::fs::File;
use std::path::PathBuf;
use std::process::Command;

use evenkeel_tests::report_skip;
use tempfile::TempDir;

pub struct Mount {
    pub path: PathBuf,
    _scratch: TempDir,
}

fn run(command: &mut Command) -> bool {
    command.output().is_ok_and(|output| output.status.success())
}

impl Mount {
    /// An ext4 image on a loop device.
    pub fn ext4(size_bytes: u64) -> Option<Self> {
        let scratch = TempDir::with_prefix("evenkeel-mount-").unwrap();
        let (image, path) = (scratch.path().join("image"), scratch.path().join("mount"));
        File::create(&image).unwrap().set_len(size_bytes).unwrap();
        std::fs::create_dir(&path).unwrap();
        let is_mounted = run(Command::new("mkfs.ext4").args(["-q", "-m", "0"]).arg(&image))
            && run(Command::new("mount").args(["-o", "loop"]).arg(&image).arg(&path));
        if !is_mounted {
            report_skip("a loop mount, which needs root and mkfs.ext4");
        }
        is_mounted.then_some(Self { path, _scratch: scratch })
    }

    /// Blocks every write until the result is dropped, which must be before any server on it is.
    pub fn freeze(&self) -> Frozen<'_> {
        assert!(run(Command::new("fsfreeze").arg("--freeze").arg(&self.path)));
        Frozen(self)
    }
}

impl Drop for Mount {
    fn drop(&mut self) {
        run(Command::new("umount").arg("--lazy").arg(&self.path));
    }
}

pub struct Frozen<'a>(&'a Mount);

impl Drop for Frozen<'_> {
    fn drop(&mut self) {
        run(Command::new("fsfreeze").arg("--unfreeze").arg(&self.0.path));
    }
}
