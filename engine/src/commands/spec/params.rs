//! The types that a command's parameters may have.

use std::ops::{Deref, DerefMut};

use crate::args::Args;
use crate::error::{Error, Result};
use crate::tx::{Access, Key, Rights};
use crate::value::number;

/// Visits the positions of the keys in a whole command, given where its parameter starts.
pub type KeyFinder = fn(Args<'_>, usize, &mut dyn FnMut(usize, Rights));

/// Where a parameter's keys are.
#[derive(Clone, Copy, Debug)]
pub enum KeyShape {
    /// It has none.
    None,
    /// It is one.
    One,
    /// Every so many arguments, up to those that later parameters need.
    Every(usize),
    /// A count, and then that many keys.
    Counted,
    /// A function finds them. Such a parameter comes last.
    Found(KeyFinder),
}

/// The arguments that a parameter takes.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// It takes at least this many.
    pub least: usize,
    /// It never takes more.
    pub exact: bool,
    /// Which of them are keys.
    pub keys: KeyShape,
    /// The most that the command does with those keys.
    pub rights: Rights,
}

impl Shape {
    /// Exactly `count` arguments.
    pub const fn exactly(count: usize) -> Self {
        Self {
            least: count,
            exact: true,
            keys: KeyShape::None,
            rights: Rights { reads: false, writes: false },
        }
    }

    /// `count` arguments or more.
    pub const fn at_least(count: usize) -> Self {
        Self { exact: false, ..Self::exactly(count) }
    }

    /// The same, with keys among them.
    pub const fn with_keys<A: Access>(self, keys: KeyShape) -> Self {
        Self { keys, rights: A::RIGHTS, ..self }
    }

    /// Visits its keys if it starts at `start`, and returns where the next parameter starts.
    #[inline]
    pub(super) fn visit_keys(
        &self,
        args: Args<'_>,
        start: usize,
        needed_later: usize,
        visit: &mut impl FnMut(usize, Rights),
    ) -> usize {
        let (keys, step) = match self.keys {
            KeyShape::None => return start + self.least,
            KeyShape::One => (start..start + 1, 1),
            KeyShape::Every(step) => (start..args.len().saturating_sub(needed_later), step),
            KeyShape::Counted => {
                let count = args.get(start).and_then(number::parse_int).unwrap_or(0).max(0);
                (start + 1..start + 1 + count as usize, 1)
            }
            KeyShape::Found(find) => {
                find(args, start, visit);
                return args.len();
            }
        };
        if keys.end <= args.len() {
            let mut position = keys.start;
            while position < keys.end {
                visit(position, self.rights);
                position += step;
            }
        }
        keys.end.min(args.len())
    }
}

/// A type that can be taken off the front of a command's arguments.
pub trait Param<'a>: Sized {
    /// The arguments that it takes.
    const SHAPE: Shape = Shape::exactly(1);

    /// Takes and checks them. Running out of arguments is a syntax error.
    fn take(args: &mut Args<'a>) -> Result<Self>;
}

/// `args.take::<i64>()`, for the values of options.
pub trait Take<'a> {
    /// Takes a `P` off the front.
    fn take<P: Param<'a>>(&mut self) -> Result<P>;
}

impl<'a> Take<'a> for Args<'a> {
    #[inline]
    fn take<P: Param<'a>>(&mut self) -> Result<P> {
        P::take(self)
    }
}

impl<'a> Param<'a> for &'a [u8] {
    #[inline]
    fn take(args: &mut Args<'a>) -> Result<Self> {
        match args.pop() {
            Some(argument) => Ok(argument),
            None => Err(Error::Syntax),
        }
    }
}

impl Param<'_> for i64 {
    #[inline]
    fn take(args: &mut Args<'_>) -> Result<Self> {
        number::parse_int(args.take()?).ok_or(Error::NotInteger)
    }
}

impl Param<'_> for f64 {
    fn take(args: &mut Args<'_>) -> Result<Self> {
        number::parse_float(args.take()?).ok_or(Error::NotFloat)
    }
}

impl<'a, A: Access> Param<'a> for Key<'a, A> {
    const SHAPE: Shape = Shape::exactly(1).with_keys::<A>(KeyShape::One);

    #[inline]
    fn take(args: &mut Args<'a>) -> Result<Self> {
        args.take().map(Key::new)
    }
}

/// Present if any argument is left.
impl<'a, P: Param<'a>> Param<'a> for Option<P> {
    const SHAPE: Shape = Shape::at_least(0);

    #[inline]
    fn take(args: &mut Args<'a>) -> Result<Self> {
        if args.is_empty() { Ok(None) } else { args.take().map(Some) }
    }
}

/// All that are left, if any.
impl<'a> Param<'a> for Args<'a> {
    const SHAPE: Shape = Shape::at_least(0);

    #[inline]
    fn take(args: &mut Args<'a>) -> Result<Self> {
        Ok(std::mem::take(args))
    }
}

/// All the arguments that are left, of which there are `N` or more.
#[derive(Clone, Copy, Debug)]
pub struct AtLeast<'a, const N: usize>(pub Args<'a>);

impl<'a, const N: usize> Param<'a> for AtLeast<'a, N> {
    const SHAPE: Shape = Shape::at_least(N);

    #[inline]
    fn take(args: &mut Args<'a>) -> Result<Self> {
        if args.len() < N { Err(Error::Syntax) } else { args.take().map(Self) }
    }
}

impl<'a, const N: usize> Deref for AtLeast<'a, N> {
    type Target = Args<'a>;

    fn deref(&self) -> &Args<'a> {
        &self.0
    }
}

impl<const N: usize> DerefMut for AtLeast<'_, N> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

/// How long a blocking command waits, given in seconds. Zero means for ever.
#[derive(Clone, Copy, Debug)]
pub struct Timeout {
    /// In milliseconds, rounded up.
    pub ms: u64,
}

impl Param<'_> for Timeout {
    fn take(args: &mut Args<'_>) -> Result<Self> {
        let seconds = number::parse_float(args.take()?);
        match seconds.map(|seconds| (seconds * 1000.0).ceil()) {
            None => Err(Error::invalid("timeout is not a float or out of range")),
            Some(ms) if ms >= i64::MAX as f64 => Err(Error::invalid("timeout is out of range")),
            Some(ms) if ms < 0.0 => Err(Error::invalid("timeout is negative")),
            Some(ms) => Ok(Self { ms: ms as u64 }),
        }
    }
}
