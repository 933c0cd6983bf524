//! Strings too long for a slab item.

use std::ops::Deref;
use std::sync::Arc;

use super::allocation::rounded_bytes;
use super::{Kind, Limits, Object, Type, Value, View, number};

/// How much of a dead string is given back at a time.
const SHED_BYTES: usize = 1 << 20;

/// The large form of a string. Copies share their bytes until one is written to.
#[derive(Clone, Debug)]
pub struct Str {
    buffer: Arc<Vec<u8>>,
    /// How much of the buffer lies before and after it, if it stayed in the request that it came in.
    margins: (usize, usize),
}

impl Str {
    /// A shorter argument is copied. That costs less than receiving it apart from others.
    pub const ADOPTED_BYTES: usize = 16 << 10;

    /// Shares `part`, if that is long, lies in this string's buffer and is nearly all of it.
    pub fn adopt(&self, part: &[u8]) -> Option<Self> {
        let before = self.buffer.element_offset(part.first()?)?;
        let after = self.buffer.len().checked_sub(before + part.len())?;
        (part.len() >= Self::ADOPTED_BYTES.max(self.buffer.capacity() / 16 * 15))
            .then(|| Self { buffer: Arc::clone(&self.buffer), margins: (before, after) })
    }

    /// Its whole buffer, unless that is shared.
    pub fn into_buffer(self) -> Result<Vec<u8>, Self> {
        Arc::try_unwrap(self.buffer).map_err(|buffer| Self { buffer, ..self })
    }

    /// Its bytes, unless they are shared.
    #[inline]
    pub fn get_mut(&mut self) -> Option<&mut [u8]> {
        let end = self.buffer.len() - self.margins.1;
        Some(&mut Arc::get_mut(&mut self.buffer)?[self.margins.0..end])
    }

    /// Its bytes, first padded with zeros to `length`.
    pub fn grown_to(&mut self, length: usize) -> &mut [u8] {
        let bytes = self.make_mut();
        if length > bytes.capacity() {
            // An eighth to spare keeps appending linear without doubling the memory.
            bytes.reserve_exact(length - bytes.len() + bytes.len() / 8);
        }
        bytes.resize(length.max(bytes.len()), 0);
        bytes
    }

    #[inline]
    fn make_mut(&mut self) -> &mut Vec<u8> {
        let bytes = Arc::make_mut(&mut self.buffer);
        if self.margins != (0, 0) {
            let (before, after) = std::mem::take(&mut self.margins);
            bytes.truncate(bytes.len() - after);
            bytes.drain(..before);
        }
        bytes
    }
}

impl From<Vec<u8>> for Str {
    fn from(bytes: Vec<u8>) -> Self {
        Self { buffer: Arc::new(bytes), margins: (0, 0) }
    }
}

impl Deref for Str {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.buffer[self.margins.0..self.buffer.len() - self.margins.1]
    }
}

impl<'a> View<'a, Str> {
    /// The string's bytes.
    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        match self {
            View::Packed(bytes) => bytes,
            View::Large(large) => large,
        }
    }
}

impl Value<Str> {
    /// The string's bytes, to be changed in any way.
    #[inline]
    pub fn bytes_mut(&mut self) -> &mut Vec<u8> {
        match self {
            Self::Packed(bytes) => bytes,
            Self::Large(large) => large.make_mut(),
        }
    }
}

impl Object for Str {
    fn bytes(&self) -> usize {
        rounded_bytes(self.buffer.capacity())
    }

    fn is_empty(&self) -> bool {
        false
    }

    fn shed(&mut self) -> bool {
        let Some(bytes) = Arc::get_mut(&mut self.buffer) else { return true };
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
