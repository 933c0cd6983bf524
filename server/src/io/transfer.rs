//! What goes to a socket in one call, and reading one with no buffer in between.
#![allow(unsafe_code)]

use std::io::{self, IoSlice};

use socket2::Socket;

/// The bytes of one send.
#[derive(Debug)]
pub enum Outgoing<'a> {
    /// They lie together.
    Whole(IoSlice<'a>),
    /// They lie in these pieces, of which there are at most [`Self::MAX_PIECES`].
    Pieces(Vec<IoSlice<'a>>),
}

impl Outgoing<'_> {
    /// Well below the kernel's limit of 1,024.
    pub const MAX_PIECES: usize = 256;

    /// Its pieces.
    pub fn slices(&self) -> &[IoSlice<'_>] {
        match self {
            Self::Whole(bytes) => std::slice::from_ref(bytes),
            Self::Pieces(pieces) => pieces,
        }
    }

    /// Their length together.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.slices().iter().map(|piece| piece.len()).sum()
    }

    /// Sends as much as the socket takes at once.
    pub fn send_to(&self, socket: &Socket) -> io::Result<usize> {
        let flags = libc::MSG_DONTWAIT | libc::MSG_NOSIGNAL;
        match self {
            Self::Whole(bytes) => socket.send_with_flags(bytes, flags),
            Self::Pieces(pieces) => socket.send_vectored_with_flags(pieces, flags),
        }
    }
}

impl<'a> From<&'a [u8]> for Outgoing<'a> {
    #[inline]
    fn from(bytes: &'a [u8]) -> Self {
        Self::Whole(IoSlice::new(bytes))
    }
}

/// A socket that has something to say.
#[derive(Clone, Copy, Debug)]
pub struct Readable<'a>(pub(super) &'a Socket);

impl Readable<'_> {
    /// Appends up to `most_bytes` that have arrived, and returns how many. None if no more ever will.
    pub fn append_to(self, buffer: &mut Vec<u8>, most_bytes: usize) -> Option<usize> {
        use io::ErrorKind::{Interrupted, WouldBlock};
        buffer.reserve(most_bytes);
        let room = &mut buffer.spare_capacity_mut()[..most_bytes];
        match self.0.recv_with_flags(room, libc::MSG_DONTWAIT) {
            Ok(length @ 1..) => {
                // SAFETY: the kernel has written that many bytes at the start of the spare room.
                unsafe { buffer.set_len(buffer.len() + length) };
                Some(length)
            }
            Err(error) if matches!(error.kind(), WouldBlock | Interrupted) => Some(0),
            Ok(0) | Err(_) => None,
        }
    }
}
