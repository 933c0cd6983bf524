//! Lists.
//!
//! The packed form is a count of two bytes, then the elements in frames.

mod chunk;
mod encoding;
mod large;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use large::List;
use large::Place;

pub use super::framed::End;
use super::framed::{self, Frames};
use super::{Collection, Element, Kind, Limits, Object, Piece, Type, Value, View, packed};

const COUNT_BYTES: usize = 2;
/// Each write copies a packed list, so a longer one is quicker in chunks.
const MOST_PACKED_BYTES: usize = 2048;
/// A large list that falls to this many elements is packed again, if they are small.
const REPACK_LEN: usize = 16;
const SHED_BYTES: usize = 256 * 1024;

impl<'a> View<'a, List> {
    /// How many elements it has.
    #[inline]
    pub fn len(self) -> usize {
        match self {
            View::Packed(bytes) => unpack(bytes).0,
            View::Large(list) => list.len(),
        }
    }

    /// Whether it has no elements.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The elements from `end` inwards, after the first `skip`.
    #[inline]
    pub fn walk(self, end: End, skip: usize) -> Walk<'a> {
        let mut walk = Walk { frames: Frames::default(), end, chunk: None };
        if skip >= self.len() {
            return walk;
        }
        let index = end.index(skip, self.len());
        let (len, Frames(bytes), index) = match self {
            View::Packed(bytes) => (self.len(), unpack(bytes).1, index),
            View::Large(list) => {
                let (place, index) = list.find(index);
                walk.chunk = Some((list, place));
                (list.chunk(place).len(), list.chunk(place).frames(), index)
            }
        };
        walk.frames = Frames(match end {
            End::Left => &bytes[framed::locate(bytes, len, index..index).start..],
            End::Right => &bytes[..framed::locate(bytes, len, index + 1..index + 1).end],
        });
        walk
    }
}

/// Iterates over a list in either direction.
#[derive(Clone, Debug)]
pub struct Walk<'a> {
    frames: Frames<'a>,
    end: End,
    chunk: Option<(&'a List, Place)>,
}

impl Walk<'_> {
    /// Goes past the next copy of `element` among `most` elements, and says how many came before it.
    pub fn find_copy(&mut self, element: &[u8], most: usize) -> Option<usize> {
        let mut skipped = 0;
        while skipped < most {
            self.refill()?;
            skipped += self.frames.skip(self.end, most - skipped, |it| !packed::equal(it, element));
            if skipped < most && self.frames.pop(self.end).is_some() {
                return Some(skipped);
            }
        }
        None
    }

    /// Moves on to the next chunk if this one is over. None at the list's end.
    #[inline(always)]
    fn refill(&mut self) -> Option<()> {
        if self.frames.0.is_empty() {
            let (list, place) = self.chunk.as_mut()?;
            *place = list.after(*place, self.end)?;
            self.frames = list.chunk(*place).frames();
        }
        Some(())
    }
}

impl<'a> Iterator for Walk<'a> {
    type Item = &'a [u8];

    #[inline(always)]
    fn next(&mut self) -> Option<&'a [u8]> {
        self.refill()?;
        self.frames.pop(self.end)
    }
}

impl Value<List> {
    /// Adds `element` at `end`.
    #[inline]
    pub fn push(&mut self, end: End, element: &[u8]) {
        self.make_room(element);
        match self {
            Self::Packed(bytes) => replace_packed(bytes, end.span(0, unpack(bytes).0), element),
            Self::Large(list) => list.push(end, element),
        }
    }

    /// Adds `element` so that it has `index`, which is at most the length.
    pub fn insert(&mut self, index: usize, element: &[u8]) {
        if index == self.view().len() {
            self.push(End::Right, element);
        } else {
            self.replace(index..index, element);
        }
    }

    /// Overwrites the element at `index`, which exists.
    pub fn set(&mut self, index: usize, element: &[u8]) {
        self.replace(index..index + 1, element);
    }

    /// Drops `count` elements at `end`. It has that many.
    #[inline]
    pub fn trim(&mut self, end: End, count: usize) {
        match self {
            Self::Packed(bytes) => {
                let (len, frames) = unpack(bytes);
                let range = framed::locate(frames.0, len, end.span(count, len));
                bytes.drain(COUNT_BYTES + range.start..COUNT_BYTES + range.end);
                set_count(bytes, len - count);
            }
            Self::Large(list) => list.trim(end, count),
        }
        self.repack();
    }

    /// Like [`Self::trim`], but returns the bulk of a long cut, to be freed in slices.
    pub fn cut(&mut self, end: End, count: usize) -> Option<List> {
        let cut = match self {
            Self::Packed(_) => List::default(),
            Self::Large(list) => list.detach(end, count),
        };
        if count > 0 {
            self.trim(end, count - cut.len());
        }
        (cut.len() > 0).then_some(cut)
    }

    /// Removes up to `most` copies of `element`, nearest to `end` first, and says how many.
    pub fn remove(&mut self, end: End, element: &[u8], most: usize) -> usize {
        let removed = match self {
            Self::Packed(bytes) if bytes.is_empty() => 0,
            Self::Packed(bytes) => {
                let removed = chunk::remove_frames(bytes, COUNT_BYTES, end, element, most);
                let len = unpack(bytes).0 - removed;
                set_count(bytes, len);
                removed
            }
            Self::Large(list) => list.remove(end, element, most),
        };
        self.repack();
        removed
    }

    fn replace(&mut self, indices: Range<usize>, element: &[u8]) {
        self.make_room(element);
        match self {
            Self::Packed(bytes) => replace_packed(bytes, indices, element),
            Self::Large(list) => list.replace(indices, element),
        }
    }

    #[inline]
    fn make_room(&mut self, element: &[u8]) {
        if let Self::Packed(bytes) = self
            && bytes.len() + element.len() > MOST_PACKED_BYTES
        {
            let (len, frames) = unpack(bytes);
            *self = Self::Large(Box::new(List::from_frames(frames, len)));
        }
    }

    #[inline]
    fn repack(&mut self) {
        let elements = || self.view().walk(End::Left, 0);
        if matches!(self.view(), View::Large(list) if list.len() <= REPACK_LEN)
            && elements().map(<[u8]>::len).sum::<usize>() <= MOST_PACKED_BYTES / 2
        {
            let mut packed = Self::Packed(Vec::with_capacity(MOST_PACKED_BYTES));
            elements().for_each(|element| packed.push(End::Right, element));
            *self = packed;
        }
    }
}

#[inline]
fn unpack(bytes: &[u8]) -> (usize, Frames<'_>) {
    let (count, frames) = bytes.split_first_chunk().unwrap_or((&[0; COUNT_BYTES], &[]));
    (u16::from_le_bytes(*count).into(), Frames(frames))
}

#[inline]
fn set_count(bytes: &mut Vec<u8>, len: usize) {
    match len {
        0 => bytes.clear(),
        _ => bytes[..COUNT_BYTES].copy_from_slice(&(len as u16).to_le_bytes()),
    }
}

#[inline]
fn replace_packed(bytes: &mut Vec<u8>, indices: Range<usize>, element: &[u8]) {
    let (len, frames) = unpack(bytes);
    let range = framed::locate(frames.0, len, indices.clone());
    if len == 0 {
        bytes.resize(COUNT_BYTES, 0);
    }
    framed::replace(bytes, COUNT_BYTES + range.start..COUNT_BYTES + range.end, element);
    set_count(bytes, len + 1 - indices.len());
}

impl Object for List {
    fn bytes(&self) -> usize {
        self.heap_bytes()
    }

    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    fn shed(&mut self) -> bool {
        self.shed_bytes(SHED_BYTES)
    }

    fn duplicate(&self) -> Box<dyn Object> {
        Box::new(self.copy())
    }

    fn relocate(&mut self, piece: Piece) -> Option<Piece> {
        self.relocate_chunk(piece as usize).map(|next| next as Piece)
    }
}

impl Type for List {
    const KIND: Kind = Kind::List;

    fn len(view: View<'_, Self>) -> usize {
        view.len()
    }

    fn encoding(view: View<'_, Self>, limits: &Limits) -> &'static str {
        encoding::name(view, limits)
    }
}

impl Collection for List {
    fn for_each(view: View<'_, Self>, visit: &mut dyn FnMut(Element<'_>)) {
        view.walk(End::Left, 0).for_each(|element| visit(Element::Member(element)));
    }

    fn push(value: &mut Value<Self>, element: Element<'_>, _: &Limits) -> bool {
        let Element::Member(element) = element else { unreachable!("a list holds members") };
        value.push(End::Right, element);
        true
    }
}
