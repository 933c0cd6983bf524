//! How a snapshot and the log that continues it recognise each other.

use std::io::{self, Read};

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::log::format::VERSION;
use crate::sys::disk::{Cursor, File};

/// The name of the snapshot's auxiliary field that holds the [`Link`].
pub const AUX_NAME: &[u8] = b"evenkeel-log";
/// The fingerprint of having no snapshot.
pub const NO_SNAPSHOT: u64 = 1;

const FINGERPRINT_SPAN_BYTES: u64 = 64 << 10;

/// What a snapshot says about the log.
#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    /// The first segment that the snapshot does not hold.
    pub segment: u64,
    /// That segment's tag. None if the log was off.
    pub tag: Option<u64>,
    /// The tags of the older segments that still existed.
    pub replaces: Vec<u64>,
}

impl Link {
    /// The value of the auxiliary field.
    pub fn encode(&self) -> String {
        let tag = self.tag.map_or("-".to_owned(), |tag| format!("{tag:x}"));
        let replaces: String = self.replaces.iter().map(|tag| format!(" {tag:x}")).collect();
        format!("{VERSION} {} {tag}{replaces}", self.segment)
    }

    /// Reads the auxiliary field. None if it is not in this version's form.
    pub fn decode(value: &[u8]) -> Option<Self> {
        let hex = |word| u64::from_str_radix(word, 16).ok();
        let mut words = str::from_utf8(value).ok()?.split(' ');
        words.next().filter(|version| version.parse() == Ok(VERSION))?;
        let segment = words.next()?.parse::<u32>().ok().filter(|number| *number > 0)?.into();
        let tag = match words.next()? {
            "-" => None,
            word => Some(hex(word)?),
        };
        Some(Self { segment, tag, replaces: words.map(hex).collect::<Option<_>>()? })
    }
}

/// The snapshot that a recovery starts from, as the log sees it.
#[derive(Clone, Debug)]
pub struct Base {
    /// None in a dump that another program wrote.
    pub link: Option<Link>,
    /// Names the file for a log that begins on it, such as after a restore from a backup.
    pub fingerprint: u64,
}

impl Base {
    /// No snapshot: the log starts from an empty store.
    pub const EMPTY: Self = Self { link: None, fingerprint: NO_SNAPSHOT };

    /// The number of the first segment to replay.
    pub fn first_segment(&self) -> u64 {
        self.link.as_ref().map_or(1, |link| link.segment)
    }
}

/// Hashes a dump's length and both its ends, which hold its time and its checksum.
pub fn fingerprint(file: &dyn File) -> io::Result<u64> {
    let (size_bytes, mut ends) = (file.size_bytes()?, Vec::new());
    for offset in [0, size_bytes.saturating_sub(FINGERPRINT_SPAN_BYTES)] {
        Cursor::new(file, offset).take(FINGERPRINT_SPAN_BYTES).read_to_end(&mut ends)?;
    }
    Ok(xxh3_64_with_seed(&ends, size_bytes))
}
