//! Builds a log with valid checksums as the input says, damages it as the input says, and reads it.
//! Whatever a repair leaves must be readable.
#![no_main]

use std::sync::Arc;

use evenkeel_engine::persist::Files;
use evenkeel_engine::persist::check::check;
use evenkeel_engine::persist::log::folder::Folder;
use evenkeel_engine::persist::log::format::{FRAME_HEADER_BYTES, Place, SegmentHeader};
use evenkeel_engine::sys::disk::SimDisk;
use evenkeel_engine::{commands, record};

/// The synced segment and offset that it claims, and its records.
type Frame<'a> = (u8, u16, &'a [u8]);
/// Its header's `follows` and `gap`, its frames, bytes to flip, bytes to cut, and a raw tail.
type Segment<'a> = (Option<u8>, u8, Vec<Frame<'a>>, Vec<(u16, u8)>, u8, &'a [u8]);

fn parse(mut records: &[u8]) {
    let mut spans = Vec::new();
    while let Some((_, args)) = record::take(&mut records, &mut spans) {
        _ = commands::lookup(args);
        args.iter().for_each(drop);
    }
}

libfuzzer_sys::fuzz_target!(|input: (Option<u8>, Vec<Option<Segment<'_>>>)| {
    let (marker, segments) = input;
    let folder = Folder { disk: Arc::new(SimDisk::new(0)), path: "/evenkeel-log".into() };
    folder.create().unwrap();
    folder.mark(marker.map(u64::from)).unwrap();
    let mut previous_bytes = 0;
    for (number, segment) in (1..8).zip(segments) {
        let Some((follows, gap, frames, flips, cut_bytes, tail)) = segment else { continue };
        let (follows, gap) = (follows.map_or(number, u64::from), gap.into());
        let header = SegmentHeader { number, tag: number + 1, follows, previous_bytes, gap };
        let mut file = header.encode().to_vec();
        for (segment, offset, records) in frames {
            parse(records);
            let mut frame = [&[0; FRAME_HEADER_BYTES], records].concat();
            let synced = Place { segment: segment.into(), offset: offset.into() };
            header.seal_frame(&mut frame, file.len() as u64, synced);
            file.extend(frame);
        }
        previous_bytes = file.len() as u64;
        for (offset, bits) in flips {
            file[usize::from(offset) % previous_bytes as usize] ^= bits;
        }
        file.truncate(file.len().saturating_sub(cut_bytes.into()));
        file.extend(tail);
        folder.disk.create(&folder.segment(number)).unwrap().write_at(&file, 0).unwrap();
    }

    if let Ok(before) = check(folder.disk.clone(), Files::in_dir("/"), true) {
        let after = check(folder.disk.clone(), Files::in_dir("/"), false).unwrap();
        assert!(after.damage.is_none());
        assert_eq!(after.frames, before.frames);
    }
});
