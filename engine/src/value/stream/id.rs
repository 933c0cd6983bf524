//! The IDs of stream entries.

use std::fmt;

use crate::value::number::Text;

/// An entry's place in its stream.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id {
    /// Usually the Unix time at which the entry was added.
    pub ms: u64,
    /// Tells apart the entries of one millisecond.
    pub sequence: u64,
}

/// An ID's text, on the stack.
pub type IdText = Text<41>;

impl Id {
    /// Less than the ID of any entry.
    pub const MIN: Self = Self { ms: 0, sequence: 0 };
    /// The last possible ID.
    pub const MAX: Self = Self { ms: u64::MAX, sequence: u64::MAX };

    /// Reads `ms-sequence`, or `ms` alone, which gets `missing_sequence`.
    pub fn parse(text: &[u8], missing_sequence: u64) -> Option<Self> {
        let mut parts = text.splitn(2, |byte| *byte == b'-');
        let ms = parse_part(parts.next()?)?;
        Some(Self { ms, sequence: parts.next().map_or(Some(missing_sequence), parse_part)? })
    }

    /// The ID as one number, which sorts as it does.
    #[inline]
    pub fn to_bits(self) -> u128 {
        u128::from(self.ms) << 64 | u128::from(self.sequence)
    }

    /// The reverse of [`Self::to_bits`].
    #[inline]
    pub fn from_bits(bits: u128) -> Self {
        Self { ms: (bits >> 64) as u64, sequence: bits as u64 }
    }

    /// The least ID that is greater.
    #[inline]
    pub fn next(self) -> Option<Self> {
        self.to_bits().checked_add(1).map(Self::from_bits)
    }

    /// The greatest ID that is less.
    #[inline]
    pub fn previous(self) -> Option<Self> {
        self.to_bits().checked_sub(1).map(Self::from_bits)
    }

    /// `ms-sequence`.
    #[inline(always)]
    pub fn text(self) -> IdText {
        let mut text = IdText::default();
        text.add_int(self.ms).add(b"-").add_int(self.sequence);
        text
    }
}

/// Redis takes what C's `strtoull` takes, short of a negative number.
fn parse_part(text: &[u8]) -> Option<u64> {
    match text.trim_ascii_start() {
        b"-0" => Some(0),
        digits => str::from_utf8(digits).ok()?.parse().ok(),
    }
}

impl fmt::Display for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}-{}", self.ms, self.sequence)
    }
}
