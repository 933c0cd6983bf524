//! What the process may use of the machine.

use std::fs;
use std::path::Path;
use std::sync::OnceLock;

use nix::sched::{CpuSet, sched_getaffinity};
use nix::unistd::Pid;

/// The CPUs in the calling thread's affinity mask.
pub fn allowed_cpus() -> nix::Result<Vec<usize>> {
    let mask = sched_getaffinity(Pid::from_raw(0))?;
    Ok((0..CpuSet::count()).filter(|cpu| mask.is_set(*cpu) == Ok(true)).collect())
}

/// The machine's memory, or the tightest limit of the process's cgroups if that is less.
pub fn usable_memory_bytes() -> usize {
    static BYTES: OnceLock<usize> = OnceLock::new();
    *BYTES.get_or_init(|| {
        let installed = nix::sys::sysinfo::sysinfo().map_or(0, |info| info.ram_total() as usize);
        let membership = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
        let limit = cgroup_limit_bytes(Path::new("/sys/fs/cgroup"), &membership);
        installed.min(limit.unwrap_or(usize::MAX))
    })
}

fn cgroup_limit_bytes(mount: &Path, membership: &str) -> Option<usize> {
    let limit_of = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let file = match controllers {
            "" => "memory.max",
            _ if controllers.split(',').any(|name| name == "memory") => "memory.limit_in_bytes",
            _ => return None,
        };
        // Any ancestor's limit binds. In a container, only the root may be visible.
        let groups = Path::new(group.trim_start_matches('/')).ancestors();
        let files = groups.map(|group| mount.join(controllers).join(group).join(file));
        files.filter_map(|file| fs::read_to_string(file).ok()?.trim().parse().ok()).min()
    };
    membership.lines().filter_map(limit_of).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_ancestor_limits_memory() {
        let mount = tempfile::tempdir().unwrap();
        for (file, limit) in [
            ("a/memory.max", "1000\n"),
            ("a/b/memory.max", "max\n"),
            ("a/b/c/memory.max", "5000\n"),
            ("memory/memory.limit_in_bytes", "700\n"),
        ] {
            let path = mount.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, limit).unwrap();
        }
        assert_eq!(cgroup_limit_bytes(mount.path(), "0::/a/b/c\n"), Some(1000));
        assert_eq!(cgroup_limit_bytes(mount.path(), "3:cpu:/a\n2:memory:/docker/1\n"), Some(700));
        assert_eq!(cgroup_limit_bytes(mount.path(), "0::/\n"), None);
    }
}
