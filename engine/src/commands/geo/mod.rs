//! Places, in sorted sets.

pub mod place;
mod query;
pub mod search;

use crate::commands::prelude::*;
use crate::value::geo::Point;

/// A longitude and then a latitude.
impl Param<'_> for Point {
    const SHAPE: Shape = Shape::exactly(2);

    fn take(args: &mut Args<'_>) -> Result<Self> {
        let (longitude, latitude) = (args.take()?, args.take()?);
        Self::new(longitude, latitude).ok_or_else(|| {
            Error::invalid(format!("invalid longitude,latitude pair {longitude:.6},{latitude:.6}"))
        })
    }
}

impl Respond for Point {
    fn respond(self, out: &mut Reply) {
        out.array(2);
        out.double(self.longitude());
        out.double(self.latitude());
    }
}

/// A unit of length.
#[derive(Clone, Copy, Debug)]
struct Unit {
    meters: f64,
}

impl Unit {
    const METER: Self = Self { meters: 1.0 };

    /// Writes a distance in this unit, as a string with four decimals.
    fn reply(self, meters: f64, out: &mut Reply) {
        let ten_thousandths = (meters / self.meters * 1e4).round_ties_even() as u64;
        let mut text = Text::int(ten_thousandths / 10_000);
        // The leading one keeps the fraction's zeros.
        text.add(b".").add(&Text::int(10_000 + ten_thousandths % 10_000)[1..]);
        out.bulk(&text[..]);
    }
}

impl Param<'_> for Unit {
    fn take(args: &mut Args<'_>) -> Result<Self> {
        let meters = args.choose(&[("M", 1.0), ("KM", 1000.0), ("FT", 0.3048), ("MI", 1609.34)]);
        meters
            .map(|meters| Self { meters })
            .ok_or_else(|| Error::invalid("unsupported unit provided. please use M, KM, FT, MI"))
    }
}
