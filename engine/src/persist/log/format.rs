//! The bytes of segment headers and frames. `docs/formats.md` draws them.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// The format that this version writes, and the newest that it reads.
pub const VERSION: u64 = 1;
/// The size of a segment's header.
pub const SEGMENT_HEADER_BYTES: usize = 64;
/// The size of a frame's header.
pub const FRAME_HEADER_BYTES: usize = 32;
/// The first byte of every frame.
pub const FRAME_MARK: u8 = 0xEF;

const MAGIC: u64 = u64::from_le_bytes(*b"EVENKLOG");
const OFFSET_BITS: u32 = 48;

/// A byte's position in the log. Offset 0 is a segment that may not exist yet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// The segment's number.
    pub segment: u64,
    /// The offset in its file.
    pub offset: u64,
}

impl Place {
    /// Just before a segment's header.
    pub fn before(segment: u64) -> Self {
        Self { segment, offset: 0 }
    }

    /// Just after a segment's header.
    pub fn inside(segment: u64) -> Self {
        Self { segment, offset: SEGMENT_HEADER_BYTES as u64 }
    }
}

/// What a segment says about itself and what it continues.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SegmentHeader {
    /// One more than the previous segment's.
    pub number: u64,
    /// Random: tells it from any other segment of that number, and seeds its frames' checksums.
    pub tag: u64,
    /// The previous segment's tag, or the fingerprint of the snapshot that the log began on.
    pub follows: u64,
    /// The length of the previous segment's file.
    pub previous_bytes: u64,
    /// The latest segment that came after unlogged writes, or 0. No replay leads into it.
    pub gap: u64,
}

/// Why a segment's first bytes are no header.
#[derive(Debug, PartialEq)]
pub enum BadHeader {
    /// Torn or overwritten.
    Damaged,
    /// Written in this newer format.
    Newer(u64),
}

impl SegmentHeader {
    /// The header's bytes.
    pub fn encode(&self) -> [u8; SEGMENT_HEADER_BYTES] {
        let Self { number, tag, follows, previous_bytes, gap } = *self;
        let mut bytes = [0; SEGMENT_HEADER_BYTES];
        seal(&mut bytes, &[MAGIC, VERSION, number, tag, follows, previous_bytes, gap], 0);
        bytes
    }

    /// Reads a header.
    pub fn decode(bytes: &[u8; SEGMENT_HEADER_BYTES]) -> Result<Self, BadHeader> {
        match words::<7>(bytes) {
            [MAGIC, version, ..] if version > VERSION => Err(BadHeader::Newer(version)),
            [MAGIC, VERSION, number, tag, follows, previous_bytes, gap] if is_sealed(bytes, 0) => {
                Ok(Self { number, tag, follows, previous_bytes, gap })
            }
            _ => Err(BadHeader::Damaged),
        }
    }

    /// Fills in the header of a frame whose records follow room left for it.
    pub fn seal_frame(&self, frame: &mut [u8], offset: u64, synced: Place) {
        let (header, records) = frame.split_at_mut(FRAME_HEADER_BYTES);
        let (record_bytes, checksum) = (records.len() as u64, xxh3_64(records));
        header.copy_from_slice(
            &self.encode_frame(FrameHeader { record_bytes, synced, checksum }, offset),
        );
    }

    /// The header of a frame at `offset` of this segment.
    pub fn encode_frame(&self, frame: FrameHeader, offset: u64) -> [u8; FRAME_HEADER_BYTES] {
        let FrameHeader { record_bytes, synced, checksum } = frame;
        let length = record_bytes << 8 | u64::from(FRAME_MARK);
        let claim = match self.number.checked_sub(synced.segment).map(u16::try_from) {
            Some(Ok(back)) if back < u16::MAX => u64::from(back) << OFFSET_BITS | synced.offset,
            _ => u64::MAX,
        };
        let mut bytes = [0; FRAME_HEADER_BYTES];
        seal(&mut bytes, &[length, claim, checksum], self.tag ^ offset);
        bytes
    }

    /// Reads the header of a frame that was written at `offset` of this very segment.
    pub fn frame_at(&self, bytes: &[u8; FRAME_HEADER_BYTES], offset: u64) -> Option<FrameHeader> {
        if bytes[0] != FRAME_MARK || !is_sealed(bytes, self.tag ^ offset) {
            return None;
        }
        let [length, claim, checksum] = words(bytes);
        let synced = match self.number.checked_sub(claim >> OFFSET_BITS) {
            Some(segment) if claim != u64::MAX => {
                Place { segment, offset: claim & ((1 << OFFSET_BITS) - 1) }
            }
            _ => Place::default(),
        };
        Some(FrameHeader { record_bytes: length >> 8, synced, checksum })
    }
}

/// What a frame says about itself and the log before it.
pub struct FrameHeader {
    /// The length of the records that follow the header.
    pub record_bytes: u64,
    /// All before this was durable when the frame was written.
    pub synced: Place,
    /// The records' xxh3.
    pub checksum: u64,
}

impl FrameHeader {
    /// Whether these are the records that were written.
    pub fn matches(&self, records: &[u8]) -> bool {
        xxh3_64(records) == self.checksum
    }
}

fn words<const N: usize>(bytes: &[u8]) -> [u64; N] {
    std::array::from_fn(|index| u64::from_le_bytes(bytes.as_chunks().0[index]))
}

/// Writes the words, then their checksum.
fn seal(bytes: &mut [u8], words: &[u64], seed: u64) {
    let (body, checksum) = bytes.split_at_mut(size_of_val(words));
    for (slot, word) in body.as_chunks_mut().0.iter_mut().zip(words) {
        *slot = word.to_le_bytes();
    }
    checksum.copy_from_slice(&xxh3_64_with_seed(body, seed).to_le_bytes());
}

fn is_sealed(bytes: &[u8], seed: u64) -> bool {
    let (body, checksum) = bytes.split_at(bytes.len() - size_of::<u64>());
    xxh3_64_with_seed(body, seed).to_le_bytes() == checksum
}
