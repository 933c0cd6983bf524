//! Finding the places within a circle or a box.
//!
//! A search reads the cell of its centre and some of the eight around it; more only next to a pole.
//! Unsorted results come in the order of those cells, so their size and order are Redis's.

use smallvec::{SmallVec, smallvec};

use super::cell::{Cell, FINEST_STEP, LATITUDE, LONGITUDE};
use super::{EARTH_RADIUS_METERS, Point};
use crate::value::View;
use crate::value::zset::{Entry, SortedSet};

const HALF_EQUATOR_METERS: f64 = 20_037_726.37;
/// Steps to the east and north, in the order in which cells are read.
const NEIGHBOURS: [(i64, i64); 9] =
    [(0, 0), (0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1)];

/// The outline of a search.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// Everything within a distance.
    Circle {
        /// That distance.
        radius_meters: f64,
    },
    /// A box along the parallels and meridians.
    Box {
        /// From west to east.
        width_meters: f64,
        /// From south to north.
        height_meters: f64,
    },
}

/// A shape at a position.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Area {
    /// Its middle, from which distances are measured.
    pub centre: Point,
    /// Its outline.
    pub shape: Shape,
}

/// A place that a search found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit<'a> {
    /// Its member and score.
    pub entry: Entry<'a>,
    /// How far it is from the centre.
    pub distance_meters: f64,
}

impl Area {
    /// The places of `set` that lie within it.
    pub fn search(self, set: View<'_, SortedSet>) -> impl Iterator<Item = Hit<'_>> {
        let (east_degrees, north_degrees) = self.reach_degrees();
        let cells = self.cells(east_degrees, north_degrees).into_iter();
        let entries = cells.flat_map(move |cell| set.scored(cell.scores()));
        entries.filter_map(move |entry| {
            let point = Point::from_score(entry.score);
            // Most of what the cells hold is turned away here, without trigonometry.
            let across = (point.longitude - self.centre.longitude).abs();
            if (point.latitude - self.centre.latitude).abs() > north_degrees
                || across.min(360.0 - across) > east_degrees
            {
                return None;
            }
            self.distance_within(point).map(|distance_meters| Hit { entry, distance_meters })
        })
    }

    fn distance_within(self, point: Point) -> Option<f64> {
        match self.shape {
            Shape::Circle { radius_meters } => {
                Some(self.centre.distance_meters(point)).filter(|&meters| meters <= radius_meters)
            }
            Shape::Box { width_meters, height_meters } => {
                let abreast = Point { longitude: self.centre.longitude, ..point };
                (point.northing_meters(self.centre) <= height_meters / 2.0
                    && point.distance_meters(abreast) <= width_meters / 2.0)
                    .then(|| self.centre.distance_meters(point))
            }
        }
    }

    /// From the centre to the east edge, to the north edge, and to the farthest corner.
    fn extent_meters(self) -> (f64, f64, f64) {
        match self.shape {
            Shape::Circle { radius_meters } => (radius_meters, radius_meters, radius_meters),
            Shape::Box { width_meters, height_meters } => {
                let (east, north) = (width_meters / 2.0, height_meters / 2.0);
                (east, north, (east * east + north * north).sqrt())
            }
        }
    }

    /// More than any place within differs from the centre, in longitude and in latitude.
    fn reach_degrees(self) -> (f64, f64) {
        const MARGIN_DEGREES: f64 = 1e-6;
        let (east_meters, north_meters, _) = self.extent_meters();
        let north = (north_meters / EARTH_RADIUS_METERS).to_degrees() + MARGIN_DEGREES;
        let narrowest = (self.centre.latitude.abs() + north).min(90.0).to_radians().cos();
        let half_sine = (east_meters / EARTH_RADIUS_METERS / 2.0 / narrowest).min(1.0);
        (2.0 * half_sine.asin().to_degrees() + MARGIN_DEGREES, north)
    }

    /// The cell of the centre, at a step where it and its neighbours nearly always hold the shape.
    fn middle_cell(self) -> Cell {
        let Point { longitude, latitude } = self.centre;
        let (east_meters, north_meters, corner_meters) = self.extent_meters();
        let up = (north_meters / EARTH_RADIUS_METERS).to_degrees();
        let poleward = (latitude.abs() + up).to_radians();
        let across = (east_meters / EARTH_RADIUS_METERS / poleward.cos()).to_degrees();

        let step = step_for(corner_meters, latitude);
        let middle = Cell::around(self.centre, step);
        let (low, high) = (middle.shifted(-1, -1), middle.shifted(1, 1));
        let too_small = LONGITUDE.edge(low.column, step) > longitude - across
            || LONGITUDE.edge(high.column + 1, step) < longitude + across
            || LATITUDE.edge(low.row, step) > latitude - up
            || LATITUDE.edge(high.row + 1, step) < latitude + up;
        if too_small && step > 1 { Cell::around(self.centre, step - 1) } else { middle }
    }

    /// The cells that lie within reach of the centre, in the order of reading.
    fn cells(self, east_degrees: f64, north_degrees: f64) -> SmallVec<[Cell; 9]> {
        let middle = self.middle_cell();
        let (step, side) = (middle.step, 1 << middle.step);
        let (west, east) = LONGITUDE.span(self.centre.longitude, east_degrees, step);
        let (south, north) = LATITUDE.span(self.centre.latitude, north_degrees, step);
        let mut cells: SmallVec<_> = smallvec![middle];
        for row in south.max(0)..=north.min(side - 1) {
            let columns = (west..=east.min(west + side - 1)).map(|column| column & (side - 1));
            let row = columns.map(|column| Cell { column: column as u64, row: row as u64, step });
            cells.extend(row.filter(|&cell| cell != middle));
        }
        let order = NEIGHBOURS.map(|(east, north)| middle.shifted(east, north));
        cells.sort_by_key(|cell| order.iter().take_while(|&other| other != cell).count());
        cells
    }
}

/// The step whose cells are a few times `meters` wide at this latitude.
fn step_for(meters: f64, latitude: f64) -> u32 {
    let widths = std::iter::successors(Some(meters), |meters| Some(meters * 2.0)).take(32);
    let doublings = widths.take_while(|meters| *meters < HALF_EQUATOR_METERS).count();
    let narrowing = usize::from(latitude.abs() > 66.0) + usize::from(latitude.abs() > 80.0);
    (doublings.saturating_sub(1 + narrowing) as u32).clamp(1, FINEST_STEP)
}

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{Rng, SeedableRng};

    use super::*;
    use crate::value::{Limits, Value};

    #[test]
    fn a_search_finds_what_trying_every_place_finds() {
        let mut rng = SmallRng::seed_from_u64(1);
        let point = |rng: &mut SmallRng| {
            Point::new(rng.random_range(-180.0..180.0), rng.random_range(-85.0..85.0)).unwrap()
        };
        let mut set = Value::<SortedSet>::default();
        for member in (0..3_000u32).map(u32::to_be_bytes) {
            set.insert(
                Entry { score: point(&mut rng).score(), member: &member },
                &Limits::default(),
            );
        }
        for round in 0..600 {
            let [a, b] = [(); 2].map(|()| 10f64.powf(rng.random_range(5.0..7.4)));
            let shapes = [
                Shape::Circle { radius_meters: a },
                Shape::Box { width_meters: a, height_meters: b },
            ];
            let mut centre = point(&mut rng);
            if round % 3 == 0 {
                centre.latitude = 85.0 - centre.latitude.abs() / 10.0;
            }
            let area = Area { centre, shape: shapes[rng.random_range(0..2)] };
            let within =
                |entry: &Entry<'_>| area.distance_within(Point::from_score(entry.score)).is_some();
            let expected = set.view().iter().filter(within).count();
            assert_eq!(area.search(set.view()).count(), expected, "{area:?}");
        }
    }
}
