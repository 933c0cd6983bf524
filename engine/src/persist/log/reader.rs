//! Reads one segment's frames, and looks past damage for more.

use std::io::{self, Read};
use std::sync::Arc;

use super::format::{
    BadHeader, FRAME_HEADER_BYTES, FRAME_MARK, FrameHeader, SEGMENT_HEADER_BYTES, SegmentHeader,
};
use crate::sys::disk::{Cursor, File};

const READ_BYTES: u64 = 256 << 10;

/// Reads the header of the segment that should have this number.
pub fn read_header(file: &dyn File, number: u64) -> io::Result<Result<SegmentHeader, BadHeader>> {
    let mut bytes = [0; SEGMENT_HEADER_BYTES];
    match Cursor::new(file, 0).read_exact(&mut bytes) {
        Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => return Err(error),
        _ => {}
    }
    Ok(match SegmentHeader::decode(&bytes) {
        Ok(header) if header.number != number => Err(BadHeader::Damaged),
        header => header,
    })
}

/// Walks a segment. Its memory is bounded by the largest frame that is really in the file.
pub struct FrameReader {
    file: Arc<dyn File>,
    segment: SegmentHeader,
    size_bytes: u64,
    offset: u64,
    /// The file's bytes from `window_offset` on.
    window: Vec<u8>,
    window_offset: u64,
}

impl FrameReader {
    /// Starts at `offset`, or at the first frame if that is later.
    pub fn new(file: Arc<dyn File>, segment: SegmentHeader, offset: u64) -> io::Result<Self> {
        let (size_bytes, offset) = (file.size_bytes()?, offset.max(SEGMENT_HEADER_BYTES as u64));
        Ok(Self { file, segment, size_bytes, offset, window: Vec::new(), window_offset: offset })
    }

    /// Where the next frame should be.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// The next frame and its records. None at the end of the file, and at damage.
    pub fn next_frame(&mut self) -> io::Result<Option<(FrameHeader, &[u8])>> {
        let Some(header) = self.header()? else { return Ok(None) };
        let frame_bytes = FRAME_HEADER_BYTES as u64 + header.record_bytes;
        let is_whole = self.offset + frame_bytes <= self.size_bytes;
        let records = FRAME_HEADER_BYTES..frame_bytes as usize;
        if !is_whole || !header.matches(&self.ahead(frame_bytes)?[records.clone()]) {
            return Ok(None);
        }
        let start = (self.offset - self.window_offset) as usize;
        self.offset += frame_bytes;
        Ok(Some((header, &self.window[start..][records])))
    }

    /// The next intact frame header, wherever it is. Its records are skipped unread.
    pub fn search(&mut self) -> io::Result<Option<FrameHeader>> {
        while self.offset < self.size_bytes {
            if let Some(header) = self.header()? {
                self.offset += FRAME_HEADER_BYTES as u64 + header.record_bytes;
                return Ok(Some(header));
            }
            let rest = &self.ahead(1)?[1..];
            self.offset += 1 + memchr::memchr(FRAME_MARK, rest).unwrap_or(rest.len()) as u64;
        }
        Ok(None)
    }

    fn header(&mut self) -> io::Result<Option<FrameHeader>> {
        let (segment, offset) = (self.segment, self.offset);
        let bytes = self.ahead(FRAME_HEADER_BYTES as u64)?.first_chunk();
        Ok(bytes.and_then(|bytes| segment.frame_at(bytes, offset)))
    }

    /// The bytes from `offset` on: at least `count` of them, unless the file ends first.
    fn ahead(&mut self, count: u64) -> io::Result<&[u8]> {
        let left_bytes = self.size_bytes.saturating_sub(self.offset);
        let window_end = self.window_offset + self.window.len() as u64;
        if self.offset + count.min(left_bytes) > window_end {
            self.window.resize((count + READ_BYTES).min(left_bytes) as usize, 0);
            self.window_offset = self.offset;
            Cursor::new(&*self.file, self.offset).read_exact(&mut self.window)?;
        }
        Ok(&self.window[(self.offset - self.window_offset) as usize..])
    }
}
