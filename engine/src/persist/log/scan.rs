//! Reads a whole log without changing it: pairs it with its snapshot, replays it, judges its end.

use std::collections::BTreeMap;

use super::folder::Folder;
use super::format::{BadHeader, Place, SEGMENT_HEADER_BYTES, SegmentHeader};
use super::reader::{FrameReader, read_header};
use super::writer::Segment;
use crate::persist::error::{At, Error, Result};
use crate::persist::link::{Base, NO_SNAPSHOT};

struct Found {
    /// None if it is damaged.
    header: Option<SegmentHeader>,
    size_bytes: u64,
}

/// A log whose headers are read, and fit its snapshot.
pub struct Inventory<'a> {
    folder: &'a Folder,
    base: &'a Base,
    found: BTreeMap<u64, Found>,
    marker: Option<u64>,
}

/// What a replay found.
#[derive(Default)]
pub struct Scan {
    /// The replayed segments, with the length of what is intact in each.
    pub kept: Vec<Segment>,
    /// Where the intact log ends.
    pub end: Place,
    /// The furthest place that the log says is synced.
    pub synced: Place,
    /// Segments that are not replayed: held by the snapshot, or beyond the end.
    pub unused: Vec<u64>,
    /// Bytes beyond the end.
    pub lost_bytes: u64,
    /// Frames beyond the end whose headers are intact.
    pub lost_frames: u64,
}

impl Scan {
    /// Whether the log ends before data that was synced, which no crash explains.
    pub fn is_corrupt(&self) -> bool {
        self.synced > self.end
    }
}

impl<'a> Inventory<'a> {
    /// Reads the headers. Refuses a newer format, and a log that `base` does not lead into.
    pub fn take(folder: &'a Folder, base: &'a Base) -> Result<Self> {
        let listing = folder.list()?;
        let mut found = BTreeMap::new();
        for number in listing.segments {
            let path = folder.segment(number);
            let file = folder.disk.open(&path).at(&path)?;
            let header = match read_header(&*file, number).at(&path)? {
                Err(BadHeader::Newer(_)) => return Err(Error::NewerFormat(path)),
                header => header.ok(),
            };
            found.insert(number, Found { header, size_bytes: file.size_bytes().at(&path)? });
        }
        let mut inventory = Self { folder, base, found, marker: listing.markers.last().copied() };
        if inventory.has_strangers() {
            if !inventory.is_pristine() {
                return Err(inventory.mismatch());
            }
            inventory.disown();
        }
        Ok(inventory)
    }

    /// Leaves all segments of an empty log unused.
    pub fn disown(&mut self) {
        self.marker = None;
        self.found.values_mut().for_each(|found| *found = Found { header: None, size_bytes: 0 });
    }

    /// The bytes that a replay will read.
    pub fn size_bytes(&self) -> u64 {
        self.found.range(self.base.first_segment()..).map(|(_, found)| found.size_bytes).sum()
    }

    /// Whether no segment holds a frame.
    pub fn is_empty(&self) -> bool {
        self.found.values().all(|found| found.size_bytes <= SEGMENT_HEADER_BYTES as u64)
    }

    fn headers(&self) -> impl Iterator<Item = SegmentHeader> {
        self.found.values().filter_map(|found| found.header)
    }

    fn continues_base(&self, header: &SegmentHeader) -> bool {
        let is_linked = self.base.link.as_ref().is_some_and(|link| link.tag == Some(header.tag));
        is_linked || header.follows == self.base.fingerprint
    }

    fn has_strangers(&self) -> bool {
        let first = self.base.first_segment();
        let replaced = self.base.link.as_ref().map_or(&[][..], |link| &link.replaces);
        self.headers().any(|header| match header.number.cmp(&first) {
            std::cmp::Ordering::Less => !replaced.contains(&header.tag),
            std::cmp::Ordering::Equal => header.gap != first && !self.continues_base(&header),
            std::cmp::Ordering::Greater => false,
        })
    }

    /// A log that began on nothing and never took a write gives way to any snapshot.
    fn is_pristine(&self) -> bool {
        let began_empty = self.headers().next().is_some_and(|first| first.follows == NO_SNAPSHOT);
        began_empty && self.is_empty()
    }

    fn mismatch(&self) -> Error {
        let log = self.folder.path.clone();
        match self.base.fingerprint {
            NO_SNAPSHOT => Error::MissingSnapshot { log },
            _ => Error::ForeignSnapshot { log },
        }
    }

    /// Hands each intact frame's place and records to `apply`, in order.
    pub fn replay(&self, mut apply: impl FnMut(Place, &[u8]) -> Result<()>) -> Result<Scan> {
        let first = self.base.first_segment();
        let mut scan = Scan { end: Place::before(first), ..Scan::default() };
        scan.synced = self.marker.map_or(scan.end, Place::inside).max(scan.end);
        while let Some((header, size_bytes)) = self.successor(scan.kept.last()) {
            let path = self.folder.segment(header.number);
            let mut frames = self.frames(header, 0)?;
            let mut record_bytes = 0;
            loop {
                let place = Place { segment: header.number, offset: frames.offset() };
                let Some((frame, records)) = frames.next_frame().at(&path)? else {
                    let is_whole = place.offset == size_bytes;
                    scan.end = if is_whole { Place::before(header.number + 1) } else { place };
                    scan.kept.push(Segment { header, record_bytes, file_bytes: place.offset });
                    break;
                };
                scan.synced = scan.synced.max(frame.synced);
                record_bytes += records.len() as u64;
                apply(place, records)?;
            }
        }
        self.look_beyond(&mut scan)?;
        let used = first..first + scan.kept.len() as u64;
        scan.unused = self.found.keys().copied().filter(|number| !used.contains(number)).collect();
        Ok(scan)
    }

    fn successor(&self, last: Option<&Segment>) -> Option<(SegmentHeader, u64)> {
        let number = last.map_or(self.base.first_segment(), |last| last.header.number + 1);
        let found = self.found.get(&number)?;
        let header = found.header.filter(|header| match last {
            Some(last) => {
                (header.follows, header.previous_bytes) == (last.header.tag, last.file_bytes)
            }
            None => self.continues_base(header),
        })?;
        Some((header, found.size_bytes))
    }

    fn frames(&self, header: SegmentHeader, offset: u64) -> Result<FrameReader> {
        let path = self.folder.segment(header.number);
        let file = self.folder.disk.open(&path).at(&path)?;
        FrameReader::new(file, header, offset).at(&path)
    }

    /// Asks the frames after the end how much of the log was synced.
    fn look_beyond(&self, scan: &mut Scan) -> Result<()> {
        if let Some(last) = scan.kept.last() {
            // A segment that lost whole frames looks intact; only its successor knows better.
            let next = self.found.get(&(last.header.number + 1)).and_then(|next| next.header);
            if next.is_some_and(|next| next.follows == last.header.tag) {
                scan.end = Place { segment: last.header.number, offset: last.file_bytes };
            }
        }
        for (number, found) in self.found.range(scan.end.segment..) {
            let offset = if *number == scan.end.segment { scan.end.offset } else { 0 };
            // A log that was turned on, but whose snapshot never landed, promised nothing.
            if found.header.is_some_and(|header| Place::before(header.gap) >= scan.end) {
                continue;
            }
            scan.lost_bytes += found.size_bytes - offset;
            let Some(header) = found.header else { continue };
            let mut frames = self.frames(header, offset)?;
            while let Some(frame) = frames.search().at(&self.folder.segment(*number))? {
                scan.synced = scan.synced.max(frame.synced);
                scan.lost_frames += u64::from(frame.record_bytes > 0);
            }
        }
        Ok(())
    }

    /// The error for a scan that is corrupt.
    pub fn corruption(&self, scan: &Scan) -> Error {
        let Place { segment, offset } = scan.end;
        let path = self.folder.segment(segment);
        match self.found.get(&segment) {
            Some(found) if scan.kept.is_empty() && found.header.is_some() => self.mismatch(),
            Some(_) => Error::Corrupt { path, offset },
            None if scan.kept.is_empty() && self.needs_another_base() => self.mismatch(),
            None => Error::MissingSegment(path),
        }
    }

    /// Whether there are segments, and none is known to come just after the one that is missing.
    fn needs_another_base(&self) -> bool {
        let missing_tag = self.base.link.as_ref().and_then(|link| link.tag);
        let next = self.headers().find(|header| header.number > self.base.first_segment());
        next.is_some_and(|next| Some(next.follows) != missing_tag)
    }
}
