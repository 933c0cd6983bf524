//! Places on Earth, kept in sorted sets with a 52-bit geohash for a score, as Redis keeps them.

mod cell;
mod search;

use cell::{Axis, Cell, FINEST_STEP, LATITUDE, LONGITUDE};
pub use search::{Area, Hit, Shape};

const EARTH_RADIUS_METERS: f64 = 6_372_797.560_856;

/// A position in degrees, within what the Web Mercator projection covers.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Point {
    longitude: f64,
    latitude: f64,
}

impl Point {
    /// The position, unless it is off the map.
    pub fn new(longitude: f64, latitude: f64) -> Option<Self> {
        (longitude.abs() <= LONGITUDE.limit && latitude.abs() <= LATITUDE.limit)
            .then_some(Self { longitude, latitude })
    }

    /// The middle of the cell that a score names.
    #[inline]
    pub fn from_score(score: f64) -> Self {
        let cell = Cell::from_bits(if score < 0.0 { score as i64 as u64 } else { score as u64 });
        Self {
            longitude: LONGITUDE.middle(cell.column, FINEST_STEP),
            latitude: LATITUDE.middle(cell.row, FINEST_STEP),
        }
    }

    /// Degrees east.
    pub fn longitude(self) -> f64 {
        self.longitude
    }

    /// Degrees north.
    pub fn latitude(self) -> f64 {
        self.latitude
    }

    /// The score under which it is stored.
    pub fn score(self) -> f64 {
        Cell::around(self, FINEST_STEP).bits() as f64
    }

    /// The standard geohash, whose latitudes reach the poles. The last of its digits is padding.
    pub fn geohash(self) -> [u8; 11] {
        const DIGITS: &[u8; 32] = b"0123456789bcdefghjkmnpqrstuvwxyz";
        let row = Axis { limit: 90.0 }.index(self.latitude, FINEST_STEP) as u64;
        let bits = Cell { row, ..Cell::around(self, FINEST_STEP) }.bits();
        std::array::from_fn(|at| {
            if at < 10 { DIGITS[(bits >> (47 - 5 * at)) as usize % 32] } else { b'0' }
        })
    }

    /// The great-circle distance, by the haversine formula.
    pub fn distance_meters(self, other: Self) -> f64 {
        let across = ((other.longitude.to_radians() - self.longitude.to_radians()) / 2.0).sin();
        if across == 0.0 {
            return self.northing_meters(other);
        }
        let (from, to) = (self.latitude.to_radians(), other.latitude.to_radians());
        let up = ((to - from) / 2.0).sin();
        let haversine = up * up + from.cos() * to.cos() * across * across;
        2.0 * EARTH_RADIUS_METERS * haversine.sqrt().min(1.0).asin()
    }

    /// The distance between the two parallels.
    fn northing_meters(self, other: Self) -> f64 {
        EARTH_RADIUS_METERS * (other.latitude.to_radians() - self.latitude.to_radians()).abs()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_are_encoded_as_in_redis() {
        let score = Point::new(13.361389, 38.115556).unwrap().score();
        assert_eq!(score, 3479099956230698.0);
        let palermo = Point::from_score(score);
        assert_eq!(Some(palermo), Point::new(13.361389338970184, 38.1155563954963));
        assert_eq!(&palermo.geohash(), b"sqc8b49rny0");
        let catania = Point::from_score(3479447370796909.0);
        assert_eq!(format!("{:.4}", palermo.distance_meters(catania)), "166274.1516");
    }

    #[test]
    fn the_corner_of_the_map_is_on_it() {
        let corner = Point::new(180.0, 85.05112878).unwrap();
        assert_eq!(Point::from_score(corner.score()), corner);
        assert_eq!(&corner.geohash(), b"bp05b5048p0");
        assert_eq!(Point::new(0.0, 85.06), None);
    }
}
