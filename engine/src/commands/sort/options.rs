//! The options of `SORT`, and the patterns in them.

use std::ops::Range;

use crate::commands::prelude::*;
use crate::value::hash::Hash;
use crate::value::string::Str;

/// Where to find a string that belongs to an element.
#[derive(Clone, Copy)]
pub(super) enum Pattern<'a> {
    /// `#`: the element itself.
    Element,
    /// Without a `*`: nowhere.
    Nowhere,
    /// `prefix*suffix`, or `prefix*suffix->field`: in the key that has the element for the `*`.
    Key { prefix: &'a [u8], suffix: &'a [u8], field: Option<&'a [u8]> },
}

impl<'a> Pattern<'a> {
    fn parse(text: &'a [u8]) -> Self {
        let Some(star) = memchr::memchr(b'*', text) else {
            return if text == b"#" { Self::Element } else { Self::Nowhere };
        };
        let (prefix, rest) = (&text[..star], &text[star + 1..]);
        match memchr::memmem::find(rest, b"->").filter(|arrow| arrow + 2 < rest.len()) {
            Some(arrow) => {
                Self::Key { prefix, suffix: &rest[..arrow], field: Some(&rest[arrow + 2..]) }
            }
            None => Self::Key { prefix, suffix: rest, field: None },
        }
    }

    /// The string for `element`. A key of another type counts as absent. `name` is scratch space.
    pub fn look_up<'t>(
        self,
        tx: &'t mut Tx,
        element: &'t [u8],
        name: &mut Vec<u8>,
    ) -> Option<&'t [u8]> {
        let Self::Key { prefix, suffix, field } = self else {
            return matches!(self, Self::Element).then_some(element);
        };
        name.clear();
        [prefix, element, suffix].into_iter().for_each(|part| name.extend_from_slice(part));
        let horizon_ms = tx.horizon_ms();
        let value = tx.entry(Key::<Read>::new(name))?.value;
        match field {
            Some(field) => value.downcast::<Hash>()?.at(horizon_ms).value(field),
            None => Some(value.downcast::<Str>()?.bytes()),
        }
    }
}

#[derive(Default)]
pub(super) struct Options<'a> {
    /// What to sort by, if not the elements.
    pub by: Option<Pattern<'a>>,
    /// Some `BY` had no `*`.
    pub unsorted: bool,
    pub get: Vec<Pattern<'a>>,
    pub descending: bool,
    pub alphabetic: bool,
    /// The key to store in, and how many arguments there are from it on.
    pub destination: Option<(&'a [u8], usize)>,
    limit: Option<(i64, i64)>,
}

impl<'a> Options<'a> {
    pub fn parse(mut args: Args<'a>, may_store: bool) -> Result<Self> {
        let mut options = Self::default();
        while !args.is_empty() {
            if let Some(descending) = args.choose(&[("ASC", false), ("DESC", true)]) {
                options.descending = descending;
            } else if args.accept("ALPHA") {
                options.alphabetic = true;
            } else if args.len() > 2 && args.accept("LIMIT") {
                options.limit = Some((args.take()?, args.take()?));
            } else if may_store && args.accept("STORE") {
                options.destination = Some((args.take()?, args.len() + 1));
            } else if args.accept("BY") {
                match Pattern::parse(args.take()?) {
                    pattern @ Pattern::Key { .. } => options.by = Some(pattern),
                    _ => options.unsorted = true,
                }
            } else if args.accept("GET") {
                options.get.push(Pattern::parse(args.take()?));
            } else {
                return Err(Error::Syntax);
            }
        }
        Ok(options)
    }

    /// The positions that are wanted among `len` results.
    pub fn window(&self, len: usize) -> Range<usize> {
        let (offset, count) = self.limit.unwrap_or((0, -1));
        let start = (offset.max(0) as usize).min(len);
        start..start + usize::try_from(count).unwrap_or(len).min(len - start)
    }
}

/// Options that may name a key to write.
pub(super) struct MayStore<'a>(pub Options<'a>);

impl<'a> Param<'a> for MayStore<'a> {
    const SHAPE: Shape =
        Shape::at_least(0).with_keys::<Write>(KeyShape::Found(|whole, start, visit| {
            let mut args = whole;
            args.split_off(start);
            if let Ok(Options { destination: Some((_, from_end)), .. }) = Options::parse(args, true)
            {
                visit(whole.len() - from_end, Write::RIGHTS);
            }
        }));

    fn take(args: &mut Args<'a>) -> Result<Self> {
        Options::parse(args.take()?, true).map(Self)
    }
}
