//! A frame on its way to its segment.

use std::io;

use xxhash_rust::xxh3::Xxh3Default;

use crate::persist::limits::{LET_GO_BYTES, LONG_FRAME_BYTES, PIECE_BYTES};
use crate::persist::log::format::{FRAME_HEADER_BYTES, FrameHeader, Place, SegmentHeader};
use crate::record::Records;
use crate::sys::courtesy::Courtesy;
use crate::sys::disk::File;

/// A frame and its place.
pub struct Append {
    /// The segment that takes it.
    pub segment: SegmentHeader,
    pub(super) offset: u64,
    /// What it claims to be durable.
    pub(super) synced: Place,
    /// Room for the header, then the records.
    pub(super) frame: Records,
}

impl Append {
    /// Whether sealing and writing it at once would keep a shard from its CPU.
    pub fn is_long(&self) -> bool {
        self.frame.len() > LONG_FRAME_BYTES
    }

    /// The bytes to write, and their offset.
    pub fn seal(self) -> (Vec<u8>, u64) {
        let mut frame = self.frame.into_joined();
        self.segment.seal_frame(&mut frame, self.offset, self.synced);
        (frame, self.offset)
    }

    /// Writes it on this thread, and gives the frame back.
    pub fn write_to(self, file: &dyn File) -> (Records, io::Result<()>) {
        if self.is_long() {
            let result = self.write_in_pieces(file);
            return (self.frame, result);
        }
        let (frame, offset) = self.seal();
        let result = file.write_at(&frame, offset);
        (frame.into(), result)
    }

    /// Copies no long value. The header goes last: until then the frame reads as a torn tail.
    fn write_in_pieces(&self, file: &dyn File) -> io::Result<()> {
        let (courtesy, mut hasher) = (Courtesy::start(), Xxh3Default::new());
        let (mut pieces, start) = (self.frame.pieces(), self.offset + FRAME_HEADER_BYTES as u64);
        pieces[0] = &pieces[0][FRAME_HEADER_BYTES..];
        let (mut record_bytes, mut released_bytes) = (0, 0);
        for piece in pieces.iter().flat_map(|piece| piece.chunks(PIECE_BYTES)) {
            hasher.update(piece);
            file.write_at(piece, start + record_bytes)?;
            record_bytes += piece.len() as u64;
            courtesy.offer_cpu();
            if record_bytes - released_bytes >= LET_GO_BYTES {
                // A sync that had to start all of the writing would hold the CPU.
                file.let_go(start + released_bytes, record_bytes - released_bytes);
                released_bytes = record_bytes;
                courtesy.offer_cpu();
            }
        }
        let header = FrameHeader { record_bytes, synced: self.synced, checksum: hasher.digest() };
        file.write_at(&self.segment.encode_frame(header, self.offset), self.offset)
    }
}
