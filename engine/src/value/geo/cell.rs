//! The grid of geohashes: at step `n` the map is cut into 2ⁿ columns and 2ⁿ rows.

use std::ops::Range;

use super::Point;

pub(super) const FINEST_STEP: u32 = 26;
pub(super) const LONGITUDE: Axis = Axis { limit: 180.0 };
pub(super) const LATITUDE: Axis = Axis { limit: 85.051_128_78 };

/// Degrees from `-limit` to `limit`.
pub(super) struct Axis {
    pub limit: f64,
}

impl Axis {
    /// The column or row at `degrees`. Off the map, the numbering just goes on.
    pub fn index(&self, degrees: f64, step: u32) -> i64 {
        ((degrees + self.limit) / (2.0 * self.limit) * f64::from(1 << step)).floor() as i64
    }

    /// The first and last index within `reach` of `degrees`.
    pub fn span(&self, degrees: f64, reach: f64, step: u32) -> (i64, i64) {
        (self.index(degrees - reach, step), self.index(degrees + reach, step))
    }

    /// Where a column or row starts.
    #[inline]
    pub fn edge(&self, index: u64, step: u32) -> f64 {
        -self.limit + index as f64 / f64::from(1 << step) * (2.0 * self.limit)
    }

    #[inline]
    pub fn middle(&self, index: u64, step: u32) -> f64 {
        ((self.edge(index, step) + self.edge(index + 1, step)) / 2.0).clamp(-self.limit, self.limit)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Cell {
    pub column: u64,
    pub row: u64,
    pub step: u32,
}

/// Runs of 1, 2, 4, 8, 16 and 32 ones, with as many zeros between them.
const STRIPES: [u64; 6] =
    [u64::MAX / 3, u64::MAX / 5, u64::MAX / 17, u64::MAX / 257, u64::MAX / 65_537, u64::MAX >> 32];

/// Moves the low 32 bits to the even positions.
fn spread(bits: u64) -> u64 {
    (0..5).rev().fold(bits, |bits, level| (bits | bits << (1 << level)) & STRIPES[level])
}

#[inline]
fn gather(bits: u64) -> u64 {
    (0..5).fold(bits & STRIPES[0], |bits, level| (bits | bits >> (1 << level)) & STRIPES[level + 1])
}

impl Cell {
    pub fn around(point: Point, step: u32) -> Self {
        let column = LONGITUDE.index(point.longitude, step) as u64;
        Self { column, row: LATITUDE.index(point.latitude, step) as u64, step }
    }

    #[inline]
    pub fn from_bits(bits: u64) -> Self {
        Self { column: gather(bits >> 1), row: gather(bits), step: FINEST_STEP }
    }

    pub fn bits(self) -> u64 {
        spread(self.column) << 1 | spread(self.row)
    }

    /// The cell so far to the east and north. The grid wraps around.
    pub fn shifted(self, east: i64, north: i64) -> Self {
        let shift = |index: u64, by| match by {
            0 => index,
            _ => index.wrapping_add_signed(by) & ((1 << self.step) - 1),
        };
        Self { column: shift(self.column, east), row: shift(self.row, north), ..self }
    }

    /// The scores of the places within it.
    pub fn scores(self) -> Range<f64> {
        let score = |bits: u64| (bits << (2 * (FINEST_STEP - self.step))) as f64;
        score(self.bits())..score(self.bits() + 1)
    }
}
