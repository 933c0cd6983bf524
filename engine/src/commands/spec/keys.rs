//! Parameters that are several keys.

use std::marker::PhantomData;

use super::{KeyShape, Param, Shape, Take};
use crate::args::Args;
use crate::error::{Error, Result};
use crate::tx::{Access, Key, Write};
use crate::value::number;

/// One key or more: all the arguments that are left but the last `LEAVE`.
#[derive(Clone, Copy, Debug)]
pub struct Keys<'a, A, const LEAVE: usize = 0>(pub Args<'a>, PhantomData<A>);

impl<'a, A: Access, const LEAVE: usize> Keys<'a, A, LEAVE> {
    /// The keys with these names.
    pub fn new(names: Args<'a>) -> Self {
        Self(names, PhantomData)
    }

    /// Each key.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Key<'a, A>> + Clone + use<'a, A, LEAVE> {
        self.0.iter().map(Key::new)
    }
}

impl<'a, A: Access, const LEAVE: usize> Param<'a> for Keys<'a, A, LEAVE> {
    const SHAPE: Shape = Shape::at_least(1).with_keys::<A>(KeyShape::Every(1));

    fn take(args: &mut Args<'a>) -> Result<Self> {
        args.split_off(args.len().saturating_sub(LEAVE)).map(Self::new).ok_or(Error::Syntax)
    }
}

/// A count above zero, then that many keys. A command that words the errors in another way
/// declares a type of its own with the same `SHAPE`.
#[derive(Clone, Copy, Debug)]
pub struct CountedKeys<'a, A>(pub Keys<'a, A>);

impl<'a, A: Access> Param<'a> for CountedKeys<'a, A> {
    const SHAPE: Shape = Shape::at_least(2).with_keys::<A>(KeyShape::Counted);

    fn take(args: &mut Args<'a>) -> Result<Self> {
        let count = number::parse_int(args.take()?).filter(|count| *count > 0);
        let count = count.ok_or_else(|| Error::invalid("numkeys should be greater than 0"))?;
        args.split_off(count as usize).map(|names| Self(Keys::new(names))).ok_or(Error::Syntax)
    }
}

/// Keys to write, each followed by its value.
#[derive(Clone, Copy, Debug)]
pub struct KeyValues<'a>(pub Args<'a>);

impl<'a> KeyValues<'a> {
    /// Each key with its value, or the arity error of the command `name` if a value is missing.
    pub fn pairs(
        self,
        name: &str,
    ) -> Result<impl Iterator<Item = (Key<'a, Write>, &'a [u8])> + Clone + use<'a>> {
        if self.0.len() % 2 == 1 {
            return Err(Error::arity(name));
        }
        Ok(self.0.pairs().map(|(key, value)| (Key::new(key), value)))
    }
}

impl<'a> Param<'a> for KeyValues<'a> {
    const SHAPE: Shape = Shape::at_least(2).with_keys::<Write>(KeyShape::Every(2));

    fn take(args: &mut Args<'a>) -> Result<Self> {
        args.take().map(Self)
    }
}
