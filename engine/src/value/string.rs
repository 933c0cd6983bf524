//! Strings too long for a slab item.

use std::sync::Arc;

use super::{Kind, Limits, Object, Type, Value, View, number};

/// How much of a dead string is given back at a time.
const SHED_BYTES: usize = 1 << 20;

/// The large form of a string. Copies share their bytes until one is written to.
#[derive(Clone, Debug)]
pub struct Str(pub Arc<Vec<u8>>);

impl Str {
    /// Its bytes, first padded with zeros to `length`.
    pub fn grown_to(&mut self, length: usize) -> &mut [u8] {
        let bytes = Arc::make_mut(&mut self.0);
        if length > bytes.capacity() {
            // An eighth to spare keeps appending linear without doubling the memory.
            bytes.reserve_exact(length - bytes.len() + bytes.len() / 8);
        }
        bytes.resize(length.max(bytes.len()), 0);
        bytes
    }
}

impl From<Vec<u8>> for Str {
    fn from(bytes: Vec<u8>) -> Self {
        Self(Arc::new(bytes))
    }
}

impl<'a> View<'a, Str> {
    /// The string's bytes.
    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        match self {
            View::Packed(bytes) => bytes,
            View::Large(large) => &large.0,
        }
    }
}

impl Value<Str> {
    /// The string's bytes, to be changed in any way.
    #[inline]
    pub fn bytes_mut(&mut self) -> &mut Vec<u8> {
        match self {
            Self::Packed(bytes) => bytes,
            Self::Large(large) => Arc::make_mut(&mut large.0),
        }
    }
}

impl Object for Str {
    fn bytes(&self) -> usize {
        self.0.capacity()
    }

    fn is_empty(&self) -> bool {
        false
    }

    fn shed(&mut self) -> bool {
        let Some(bytes) = Arc::get_mut(&mut self.0) else { return true };
        if bytes.len() <= SHED_BYTES {
            return true;
        }
        bytes.truncate(bytes.len() - SHED_BYTES);
        bytes.shrink_to_fit();
        false
    }

    fn duplicate(&self) -> Box<dyn Object> {
        Box::new(self.clone())
    }
}

impl Type for Str {
    const KIND: Kind = Kind::String;

    fn len(view: View<'_, Self>) -> usize {
        view.bytes().len()
    }

    fn encoding(view: View<'_, Self>, _: &Limits) -> &'static str {
        match view.bytes() {
            bytes if number::parse_int(bytes).is_some() => "int",
            bytes if bytes.len() <= 44 => "embstr",
            _ => "raw",
        }
    }
}
