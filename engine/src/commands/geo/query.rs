//! Reading the arguments of a search, which the `GEORADIUS` and `GEOSEARCH` commands share.

use super::Unit;
use super::place::locate;
use crate::commands::prelude::*;
use crate::value::geo::{self, Area, Point};
use crate::value::zset::SortedSet;

/// Which command is searching.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form<'a> {
    /// `GEORADIUS` and its kin, which start with the centre and the radius.
    Radius { by_member: bool, may_store: bool },
    /// `GEOSEARCH`, or with a destination `GEOSEARCHSTORE`.
    Search { destination: Option<&'a [u8]> },
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Order {
    NearestFirst,
    FarthestFirst,
}

#[derive(Default)]
pub(super) struct Query<'a> {
    /// The centre, which means nothing if the key is absent, and whether it is a member's.
    centre: Option<(Point, bool)>,
    shape: Option<(geo::Shape, Unit)>,
    pub order: Option<Order>,
    pub count: Option<usize>,
    /// The first `count` that are found will do.
    pub any: bool,
    pub with_distance: bool,
    pub with_hash: bool,
    pub with_point: bool,
    pub destination: Option<&'a [u8]>,
    pub stores_distance: bool,
}

type Places<'s> = Option<View<'s, SortedSet>>;

impl<'a> Query<'a> {
    pub fn parse(form: Form<'a>, mut args: Args<'a>, set: Places<'_>) -> Result<Self> {
        let mut query = Self::default();
        match form {
            Form::Search { destination } => query.destination = destination,
            // Redis does not look at the radius when there is no key to find the member in.
            Form::Radius { by_member: true, .. } if set.is_none() => drop(args.split_off(3)),
            Form::Radius { by_member, .. } => {
                query.take_centre(&mut args, by_member, set)?;
                query.take_circle(&mut args)?;
            }
        }
        while !args.is_empty() {
            if !query.take_common_option(&mut args)?
                && !query.take_option_of(form, &mut args, set)?
            {
                return Err(Error::Syntax);
            }
        }
        query.check(form)?;
        if query.count.is_some() && !query.any {
            query.order.get_or_insert(Order::NearestFirst);
        }
        Ok(query)
    }

    /// Where to look, and the unit of distances. Always there if the key is.
    pub fn area(&self) -> Option<(Area, Unit)> {
        self.centre
            .zip(self.shape)
            .map(|((centre, _), (shape, unit))| (Area { centre, shape }, unit))
    }

    fn take_common_option(&mut self, args: &mut Args<'a>) -> Result<bool> {
        if let Some(order) =
            args.choose(&[("ASC", Order::NearestFirst), ("DESC", Order::FarthestFirst)])
        {
            self.order = Some(order);
        } else if args.accept("COUNT") {
            let count = usize::try_from(args.take::<i64>()?).ok().filter(|count| *count > 0);
            self.count = Some(count.ok_or_else(|| Error::invalid("COUNT must be > 0"))?);
        } else {
            let flags = [
                ("ANY", &mut self.any),
                ("WITHDIST", &mut self.with_distance),
                ("WITHHASH", &mut self.with_hash),
                ("WITHCOORD", &mut self.with_point),
            ];
            let Some((_, flag)) = flags.into_iter().find(|(word, _)| args.accept(word)) else {
                return Ok(false);
            };
            *flag = true;
        }
        Ok(true)
    }

    fn take_option_of(
        &mut self,
        form: Form<'a>,
        args: &mut Args<'a>,
        set: Places<'_>,
    ) -> Result<bool> {
        if let Form::Radius { may_store, .. } = form {
            let Some(stores_distance) = args.choose(STORE_WORDS).filter(|_| may_store) else {
                return Ok(false);
            };
            (self.destination, self.stores_distance) = (Some(args.take()?), stores_distance);
            return Ok(true);
        }
        // An option may be repeated, but not joined by its alternative.
        let from_member = self.centre.map(|(_, from_member)| from_member);
        let by_box = self.shape.map(|(shape, _)| matches!(shape, geo::Shape::Box { .. }));
        if self.destination.is_some() && args.accept("STOREDIST") {
            self.stores_distance = true;
        } else if from_member != Some(false) && args.accept("FROMMEMBER") {
            self.take_centre(args, true, set)?;
        } else if from_member != Some(true) && args.len() > 2 && args.accept("FROMLONLAT") {
            self.take_centre(args, false, set)?;
        } else if by_box != Some(true) && args.len() > 2 && args.accept("BYRADIUS") {
            self.take_circle(args)?;
        } else if by_box != Some(false) && args.len() > 3 && args.accept("BYBOX") {
            self.take_box(args)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn take_centre(&mut self, args: &mut Args<'a>, by_member: bool, set: Places<'_>) -> Result<()> {
        let centre = if by_member {
            let found = locate(set, args.take()?).or(set.is_none().then(Point::default));
            found.ok_or_else(|| Error::invalid("could not decode requested zset member"))?
        } else {
            args.take()?
        };
        self.centre = Some((centre, by_member));
        Ok(())
    }

    fn take_circle(&mut self, args: &mut Args<'a>) -> Result<()> {
        let radius = take_length(args, "radius")?;
        if radius < 0.0 {
            return Err(Error::invalid("radius cannot be negative"));
        }
        let unit: Unit = args.take()?;
        self.shape = Some((geo::Shape::Circle { radius_meters: radius * unit.meters }, unit));
        Ok(())
    }

    fn take_box(&mut self, args: &mut Args<'a>) -> Result<()> {
        let (width, height) = (take_length(args, "width")?, take_length(args, "height")?);
        if width < 0.0 || height < 0.0 {
            return Err(Error::invalid("height or width cannot be negative"));
        }
        let unit: Unit = args.take()?;
        let shape = geo::Shape::Box {
            width_meters: width * unit.meters,
            height_meters: height * unit.meters,
        };
        self.shape = Some((shape, unit));
        Ok(())
    }

    fn check(&self, form: Form<'_>) -> Result<()> {
        let (is_search, name) = match form {
            Form::Radius { .. } => (false, "STORE option in GEORADIUS"),
            Form::Search { destination: None } => (true, "GEOSEARCH"),
            Form::Search { destination: Some(_) } => (true, "GEOSEARCHSTORE"),
        };
        let fault = if self.destination.is_some()
            && (self.with_distance || self.with_hash || self.with_point)
        {
            format!("{name} is not compatible with WITHDIST, WITHHASH and WITHCOORD options")
        } else if is_search && self.centre.is_none() {
            format!("exactly one of FROMMEMBER or FROMLONLAT can be specified for {name}")
        } else if is_search && self.shape.is_none() {
            format!("exactly one of BYRADIUS and BYBOX can be specified for {name}")
        } else if self.any && self.count.is_none() {
            "the ANY argument requires COUNT argument".into()
        } else {
            return Ok(());
        };
        Err(Error::invalid(fault))
    }
}

fn take_length(args: &mut Args<'_>, name: &str) -> Result<f64> {
    args.take().map_err(|_| Error::invalid(format!("need numeric {name}")))
}

/// The options of `GEORADIUS` that name a key, and whether distances go there.
const STORE_WORDS: &[(&str, bool)] = &[("STORE", false), ("STOREDIST", true)];

/// `FIXED` arguments for the centre and the radius, then options that may name a key to write.
#[derive(Clone, Copy)]
pub(super) struct MayStore<'a, const FIXED: usize>(pub Args<'a>);

impl<'a, const FIXED: usize> Param<'a> for MayStore<'a, FIXED> {
    const SHAPE: Shape =
        Shape::at_least(FIXED).with_keys::<Write>(KeyShape::Found(|whole, start, visit| {
            let (mut args, mut destination) = (whole, None);
            args.split_off(start + FIXED);
            while args.len() > 1 {
                if args.choose(STORE_WORDS).is_some() {
                    destination = Some(whole.len() - args.len());
                }
                args.pop();
            }
            destination.into_iter().for_each(|position| visit(position, Write::RIGHTS));
        }));

    fn take(args: &mut Args<'a>) -> Result<Self> {
        args.take().map(Self)
    }
}
