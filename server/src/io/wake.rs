//! Waking a thread that waits in its driver.

use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::task::Wake;

use nix::sys::eventfd::{EfdFlags, EventFd};

/// An eventfd. Drivers watch its edges, so nobody has to read it.
pub struct Bell(EventFd);

impl Bell {
    /// A bell that has not rung.
    pub fn new() -> std::io::Result<Arc<Self>> {
        Ok(Arc::new(Self(EventFd::from_flags(EfdFlags::EFD_CLOEXEC | EfdFlags::EFD_NONBLOCK)?)))
    }

    /// Ends the thread's current wait, or its next.
    pub fn ring(&self) {
        self.0.write(1).expect("an eventfd counts to 2^64");
    }
}

impl AsFd for Bell {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        self.ring();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.ring();
    }
}
