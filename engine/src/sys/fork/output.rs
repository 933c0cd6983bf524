//! A forked child's way to a file: io_uring and direct I/O, with no heap.
//!
//! Direct writes cost the CPU almost nothing, push nothing out of the page cache, and leave no
//! pile of dirty pages for the log's next sync to queue behind.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd};
use std::os::unix::fs::FileExt;

use io_uring::{IoUring, opcode, types};

const BUFFER_BYTES: usize = 512 << 10;
const BUFFER_COUNT: usize = 8;
/// A direct write that lengthens the file is synchronous, so the file is lengthened ahead: by its
/// own size, up to this.
const MAX_STEP_BYTES: u64 = 64 << 20;

/// Writes a regular file from its start. [`Self::finish`] makes it whole and durable.
///
/// Its buffers are never unmapped, so a write in flight cannot outlive them: it is made for a
/// process that exits afterwards.
pub struct Output<'a> {
    descriptor: BorrowedFd<'a>,
    /// Absent where io_uring is blocked, or has failed a write: then writes are plain and blocking.
    ring: Option<IoUring>,
    buffers: *mut [u8; BUFFER_BYTES],
    /// For each buffer that the kernel is writing, its place in the file.
    in_flight: [Option<u64>; BUFFER_COUNT],
    current: usize,
    filled_bytes: usize,
    /// Where the current buffer belongs.
    offset: u64,
    reserved_bytes: u64,
}

impl<'a> Output<'a> {
    /// Starts writing, through io_uring if that is wanted and allowed.
    pub fn new(descriptor: BorrowedFd<'a>, wants_io_uring: bool) -> io::Result<Self> {
        let (length, access) = (BUFFER_COUNT * BUFFER_BYTES, libc::PROT_READ | libc::PROT_WRITE);
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: asks for fresh memory, which is aligned to a page as direct I/O needs.
        let buffers = unsafe { libc::mmap(std::ptr::null_mut(), length, access, flags, -1, 0) };
        if buffers == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: advice about the mapping just made. Huge pages are quicker for the disk to take.
        unsafe { libc::madvise(buffers, length, libc::MADV_HUGEPAGE) };
        let output = Self {
            descriptor,
            ring: wants_io_uring.then(|| IoUring::new(BUFFER_COUNT as u32).ok()).flatten(),
            buffers: buffers.cast(),
            in_flight: [None; BUFFER_COUNT],
            current: 0,
            filled_bytes: 0,
            offset: 0,
            reserved_bytes: 0,
        };
        output.set_direct(output.ring.is_some());
        Ok(output)
    }

    /// Writes what is left, gives the file its exact length, and syncs it.
    pub fn finish(mut self) -> io::Result<()> {
        (0..BUFFER_COUNT).try_for_each(|buffer| self.await_free(buffer))?;
        self.write_plainly(self.current, self.filled_bytes, self.offset)?;
        self.file().set_len(self.offset + self.filled_bytes as u64)?;
        self.file().sync_all()
    }

    fn submit_current(&mut self) -> io::Result<()> {
        let descriptor = self.descriptor.as_raw_fd();
        if let Some(ring) = &mut self.ring {
            if self.offset == self.reserved_bytes {
                let step_bytes = self.offset.clamp(BUFFER_BYTES as u64, MAX_STEP_BYTES);
                // SAFETY: takes no pointer. If it fails, writes are slower or fail by themselves.
                unsafe { libc::fallocate(descriptor, 0, self.offset as i64, step_bytes as i64) };
                self.reserved_bytes += step_bytes;
            }
            let start = self.buffers.wrapping_add(self.current).cast();
            let write = opcode::Write::new(types::Fd(descriptor), start, BUFFER_BYTES as u32);
            let write = write.offset(self.offset).build().user_data(self.current as u64);
            // SAFETY: the buffer is never unmapped, and is left alone while it is in flight.
            unsafe { ring.submission().push(&write) }.map_err(|_| ErrorKind::Other)?;
            self.in_flight[self.current] = Some(self.offset);
            enter(ring, 0)?;
        } else {
            self.write_plainly(self.current, BUFFER_BYTES, self.offset)?;
        }
        self.offset += BUFFER_BYTES as u64;
        (self.current, self.filled_bytes) = ((self.current + 1) % BUFFER_COUNT, 0);
        self.await_free(self.current)
    }

    fn await_free(&mut self, buffer: usize) -> io::Result<()> {
        while let (Some(_), Some(ring)) = (self.in_flight[buffer], &mut self.ring) {
            let Some(completion) = ring.completion().next() else {
                enter(ring, 1)?;
                continue;
            };
            if completion.result() != BUFFER_BYTES as i32 {
                return self.leave_ring(completion.user_data() as usize);
            }
            self.in_flight[completion.user_data() as usize] = None;
        }
        Ok(())
    }

    /// After a short or failed write, writes again plainly all that was in flight. That gets past
    /// a kernel or a file system that cannot do better, and any real fault shows itself again.
    #[cold]
    fn leave_ring(&mut self, failed_buffer: usize) -> io::Result<()> {
        if let Some(ring) = self.ring.take() {
            let others = (0..BUFFER_COUNT).filter(|&buffer| buffer != failed_buffer);
            enter(&ring, others.filter_map(|buffer| self.in_flight[buffer]).count())?;
        }
        for (buffer, offset) in std::mem::take(&mut self.in_flight).into_iter().enumerate() {
            offset.map_or(Ok(()), |offset| self.write_plainly(buffer, BUFFER_BYTES, offset))?;
        }
        Ok(())
    }

    fn write_plainly(&self, buffer: usize, length: usize, offset: u64) -> io::Result<()> {
        self.set_direct(false);
        // SAFETY: `buffer` is within the mapping, and nothing writes to it meanwhile.
        let bytes = unsafe { &*self.buffers.add(buffer) };
        self.file().write_all_at(&bytes[..length], offset)?;
        let (descriptor, start) = (self.descriptor.as_raw_fd(), libc::SYNC_FILE_RANGE_WRITE);
        // SAFETY: takes no pointer. It only starts the writeback that the final sync will check.
        unsafe { libc::sync_file_range(descriptor, offset as i64, length as i64, start) };
        Ok(())
    }

    /// A file system without direct I/O refuses, and then writes go through the page cache.
    fn set_direct(&self, is_direct: bool) {
        let flags = if is_direct { libc::O_DIRECT } else { 0 };
        // SAFETY: takes no pointer.
        unsafe { libc::fcntl(self.descriptor.as_raw_fd(), libc::F_SETFL, flags) };
    }

    fn file(&self) -> ManuallyDrop<File> {
        // SAFETY: the descriptor is open while it is borrowed, and this `File` never closes it.
        ManuallyDrop::new(unsafe { File::from_raw_fd(self.descriptor.as_raw_fd()) })
    }
}

/// Submits what is queued, and returns once `completions` are ready.
fn enter(ring: &IoUring, completions: usize) -> io::Result<()> {
    loop {
        match ring.submit_and_wait(completions) {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            result => return result.map(drop),
        }
    }
}

impl Write for Output<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // SAFETY: the current buffer is within the mapping, and is not in flight.
        let room = unsafe { &mut (&mut *self.buffers.add(self.current))[self.filled_bytes..] };
        let count = room.len().min(bytes.len());
        room[..count].copy_from_slice(&bytes[..count]);
        self.filled_bytes += count;
        if self.filled_bytes == BUFFER_BYTES {
            self.submit_current()?;
        }
        Ok(count)
    }

    /// Direct writes take only whole blocks, so the tail waits for [`Output::finish`].
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::os::fd::AsFd;

    use super::*;

    #[test]
    fn files_come_out_exact_with_and_without_io_uring() {
        let bytes: Vec<u8> = (0..251).collect::<Vec<_>>().repeat(20_000);
        for wants_io_uring in [true, false] {
            for length in [0, 1, BUFFER_BYTES, BUFFER_BYTES + 1, bytes.len()] {
                let file = tempfile::NamedTempFile::new().unwrap();
                let mut output = Output::new(file.as_fd(), wants_io_uring).unwrap();
                bytes[..length].chunks(70_001).for_each(|part| output.write_all(part).unwrap());
                output.finish().unwrap();
                assert!(std::fs::read(file.path()).unwrap() == bytes[..length], "{length} bytes");
            }
        }
    }

    #[test]
    fn a_failed_write_is_reported_with_its_cause() {
        let full = File::options().write(true).open("/dev/full").unwrap();
        for wants_io_uring in [true, false] {
            let mut output = Output::new(full.as_fd(), wants_io_uring).unwrap();
            let result = output.write_all(&vec![0; BUFFER_BYTES]).and_then(|()| output.finish());
            assert_eq!(result.unwrap_err().kind(), ErrorKind::StorageFull);
        }
    }
}
