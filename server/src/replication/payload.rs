//! A dump as it comes over a link.

use std::io::{self, ErrorKind, Read};

const MARK_BYTES: usize = 40;

enum End {
    /// After so many more bytes.
    Count(u64),
    /// When the latest bytes are the mark. The primary then waits, so nothing follows it.
    Mark { mark: Vec<u8>, latest: Vec<u8> },
}

/// Reads a dump and any mark after it, and nothing more.
pub struct Payload<R> {
    source: R,
    end: End,
}

impl<R: Read> Payload<R> {
    /// The dump that `header` announces: `$LENGTH` or `$EOF:MARK`.
    pub fn new(header: &str, source: R) -> Option<Self> {
        let end = match header.strip_prefix("$EOF:") {
            Some(mark) if mark.len() == MARK_BYTES => {
                End::Mark { mark: mark.into(), latest: Vec::new() }
            }
            _ => End::Count(header.strip_prefix('$')?.parse().ok()?),
        };
        Some(Self { source, end })
    }
}

impl<R: Read> Read for Payload<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let room = match &self.end {
            End::Count(left) => buffer.len().min(*left as usize),
            End::Mark { mark, latest } if mark == latest => 0,
            End::Mark { .. } => buffer.len(),
        };
        if room == 0 {
            return Ok(0);
        }
        let length = self.source.read(&mut buffer[..room])?;
        match &mut self.end {
            _ if length == 0 => return Err(io::Error::other(ErrorKind::UnexpectedEof.to_string())),
            End::Count(left) => *left -= length as u64,
            End::Mark { latest, .. } => {
                latest.extend_from_slice(&buffer[length.saturating_sub(MARK_BYTES)..length]);
                latest.drain(..latest.len().saturating_sub(MARK_BYTES));
            }
        }
        Ok(length)
    }
}
