//! Runs a job in a forked child, which sees memory as it was at the fork.
#![allow(unsafe_code)]

mod output;

use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

pub use output::Output;

/// A forked child. Dropping it kills it.
pub struct Child {
    pid: libc::pid_t,
    /// The child sends its job's errno here, or zero. An exit status would be lost in a program
    /// that ignores SIGCHLD or reaps every child.
    report: UnixStream,
    has_ended: bool,
}

/// Forks, and runs `job` in the child with every descriptor closed but `keep` and standard error.
///
/// The child has no other thread, so `job` must not allocate or take a lock, and memory marked
/// `MADV_DONTFORK` is not there. The kernel kills the child when the calling *thread* ends.
pub fn spawn(keep: BorrowedFd<'_>, job: impl FnOnce() -> io::Result<()>) -> io::Result<Child> {
    let (report, mut reporter) = UnixStream::pair()?;
    let parent = std::process::id();
    // SAFETY: the child runs only `detach` and `job`, and leaves through `_exit`, so it never
    // returns into code that expects the parent's threads or descriptors.
    match unsafe { libc::fork() } {
        -1 => {
            let cause = io::Error::last_os_error();
            Err(io::Error::new(cause.kind(), format!("cannot fork: {cause}")))
        }
        0 => {
            let outcome = catch_unwind(AssertUnwindSafe(|| {
                detach(parent, [libc::STDERR_FILENO, keep.as_raw_fd(), reporter.as_raw_fd()]);
                job().err().map_or(0, |error| error.raw_os_error().unwrap_or(libc::EIO))
            }));
            if let Ok(errno) = outcome {
                // If the parent has gone, there is nobody to tell.
                _ = reporter.write_all(&errno.to_ne_bytes());
            }
            // Tearing down its memory offers nobody the CPU.
            super::task::lower_priority();
            // SAFETY: ends the process without running the parent's exit handlers.
            unsafe { libc::_exit(0) }
        }
        pid => Ok(Child { pid, report, has_ended: false }),
    }
}

/// Lets go of all that the child should not share with its parent.
fn detach(parent: u32, mut keep: [RawFd; 3]) {
    // SAFETY: plain system calls on this process's own state, with valid pointers.
    unsafe {
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
        if libc::getppid() as u32 != parent {
            libc::_exit(0);
        }
        for signal in [libc::SIGTERM, libc::SIGINT] {
            libc::signal(signal, libc::SIG_DFL);
        }
        let mut none = std::mem::zeroed();
        libc::sigemptyset(&mut none);
        libc::sigprocmask(libc::SIG_SETMASK, &none, std::ptr::null_mut());
    }
    keep.sort_unstable();
    let mut first = 0;
    for end in keep.into_iter().chain([RawFd::MAX]) {
        close_range(first, end);
        first = end.saturating_add(1);
    }
    // SAFETY: the path and the text are valid; a failed open only makes the other calls fail.
    unsafe {
        // Where memory runs out, losing the child costs far less than losing its parent.
        let file = libc::open(c"/proc/self/oom_score_adj".as_ptr(), libc::O_WRONLY);
        libc::write(file, b"1000".as_ptr().cast(), 4);
        libc::close(file);
    }
}

fn close_range(first: RawFd, end: RawFd) {
    // SAFETY: the objects that own these descriptors are never used or dropped in the child.
    unsafe {
        if first < end && libc::syscall(libc::SYS_close_range, first, end - 1, 0) != 0 {
            // Kernels before 5.9.
            let limit = libc::sysconf(libc::_SC_OPEN_MAX).min(end.into()) as RawFd;
            (first..limit).for_each(|descriptor| _ = libc::close(descriptor));
        }
    }
}

impl Child {
    /// Its process ID.
    pub fn pid(&self) -> u32 {
        self.pid as u32
    }

    /// The memory that it alone holds. This walks its page tables.
    pub fn private_bytes(&self) -> Option<u64> {
        let figures = std::fs::read_to_string(format!("/proc/{}/smaps_rollup", self.pid)).ok()?;
        let (_, rest) = figures.split_once("Private_Dirty:")?;
        Some(rest.split_whitespace().next()?.parse::<u64>().ok()? << 10)
    }

    /// The job's result, if it comes within `timeout`. A killed child is `Interrupted`.
    pub fn wait(&mut self, timeout: Duration) -> Option<io::Result<()>> {
        let mut errno = [0; size_of::<i32>()];
        let report = &mut self.report;
        let result = report.set_read_timeout(Some(timeout)).and_then(|()| report.read(&mut errno));
        self.has_ended = result.is_ok();
        Some(match (result, i32::from_ne_bytes(errno)) {
            (Ok(0), _) => Err(io::Error::new(ErrorKind::Interrupted, "the child process died")),
            (Ok(_), 0) => Ok(()),
            (Ok(_), errno) => Err(io::Error::from_raw_os_error(errno)),
            (Err(error), _) => match error.kind() {
                ErrorKind::WouldBlock | ErrorKind::Interrupted => return None,
                _ => Err(error),
            },
        })
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        // SAFETY: plain system calls about our own child; a null status pointer is allowed.
        unsafe {
            if !self.has_ended {
                libc::kill(self.pid, libc::SIGKILL);
            }
            while libc::waitpid(self.pid, std::ptr::null_mut(), 0) == -1
                && io::Error::last_os_error().kind() == ErrorKind::Interrupted
            {}
        }
    }
}

/// Bytes of the pages that this process has faulted in since it started. Each page copied after a
/// fork is such a fault, so the difference of two readings bounds the memory that a child costs.
pub fn faulted_bytes() -> u64 {
    // SAFETY: `rusage` is plain numbers, and the pointer is valid.
    unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage.ru_minflt as u64 * libc::sysconf(libc::_SC_PAGESIZE) as u64
    }
}

#[cfg(test)]
mod tests {
    use std::os::fd::AsFd;

    use super::*;

    fn run(job: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        spawn(io::stderr().as_fd(), job).unwrap().wait(Duration::from_secs(60)).unwrap()
    }

    #[test]
    fn the_jobs_error_reaches_the_parent() {
        assert!(run(|| Ok(())).is_ok());
        let error = run(|| Err(io::Error::from_raw_os_error(libc::ENOSPC))).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::StorageFull);
    }

    #[test]
    fn a_killed_child_is_no_success() {
        let error = run(|| {
            // SAFETY: signals only the child itself.
            unsafe { libc::kill(libc::getpid(), libc::SIGKILL) };
            Ok(())
        });
        assert_eq!(error.unwrap_err().kind(), ErrorKind::Interrupted);
    }

    #[test]
    fn a_running_child_keeps_no_connection_open() {
        let (mut client, server) = UnixStream::pair().unwrap();
        let sleep = || {
            std::thread::sleep(Duration::from_secs(600));
            Ok(())
        };
        let _child = spawn(io::stderr().as_fd(), sleep).unwrap();
        drop(server);
        client.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        assert_eq!(client.read(&mut [0]).unwrap(), 0);
    }
}
