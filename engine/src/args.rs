//! For hosts: a command's arguments, as spans over whatever buffer they arrived in.

use std::ops::Index;

use crate::error::{Error, Result};
use crate::value::string::Str;

/// Where one argument lies in a buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    /// Its first byte.
    pub start: u32,
    /// The byte after its last.
    pub end: u32,
}

/// Arguments, and a cursor that takes them from the front. A whole command starts with its name.
#[derive(Clone, Copy, Debug, Default)]
pub struct Args<'a> {
    bytes: &'a [u8],
    spans: &'a [Span],
}

impl<'a> Args<'a> {
    /// The arguments that `spans` mark in `bytes`, in ascending order.
    #[inline]
    pub fn new(bytes: &'a [u8], spans: &'a [Span]) -> Self {
        Self { bytes, spans }
    }

    /// How many are left.
    #[inline]
    pub fn len(&self) -> usize {
        self.spans.len()
    }

    /// Whether none is left.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    /// The bytes from the start of the first to the end of the last.
    #[inline(always)]
    pub fn extent_bytes(&self) -> usize {
        let ends = self.spans.first().zip(self.spans.last());
        ends.map_or(0, |(first, last)| (last.end - first.start) as usize)
    }

    /// The argument at `position`.
    #[inline(always)]
    pub fn get(&self, position: usize) -> Option<&'a [u8]> {
        self.spans.get(position).map(|span| &self.bytes[span.start as usize..span.end as usize])
    }

    /// Where that argument lies.
    #[inline(always)]
    pub(crate) fn span(&self, position: usize) -> Span {
        self.spans[position]
    }

    #[inline(always)]
    pub(crate) fn buffer(&self) -> &'a [u8] {
        self.bytes
    }

    /// The first argument's first eight bytes, padded with zeros, and its length.
    #[inline(always)]
    pub fn first_word(&self) -> Option<(u64, usize)> {
        let span = self.spans.first()?;
        let (rest, length) = (&self.bytes[span.start as usize..], (span.end - span.start) as usize);
        let word = match rest.first_chunk() {
            Some(bytes) => u64::from_le_bytes(*bytes),
            None => rest.iter().rev().fold(0, |word, byte| word << 8 | u64::from(*byte)),
        };
        Some((word & !u64::MAX.unbounded_shl(length.min(8) as u32 * 8), length))
    }

    /// Those that are left, without moving the cursor.
    #[inline]
    pub fn iter(
        &self,
    ) -> impl DoubleEndedIterator<Item = &'a [u8]> + ExactSizeIterator + Clone + use<'a> {
        let bytes = self.bytes;
        self.spans.iter().map(move |span| &bytes[span.start as usize..span.end as usize])
    }

    /// Those that are left, two at a time. An odd one is left out.
    #[inline]
    pub fn pairs(&self) -> impl ExactSizeIterator<Item = (&'a [u8], &'a [u8])> + Clone + use<'a> {
        let bytes = self.bytes;
        let text = move |span: Span| &bytes[span.start as usize..span.end as usize];
        self.spans.as_chunks().0.iter().map(move |&[name, value]| (text(name), text(value)))
    }

    /// Takes the next one, if there is one.
    #[inline(always)]
    pub fn pop(&mut self) -> Option<&'a [u8]> {
        let first = self.get(0)?;
        self.spans = &self.spans[1..];
        Some(first)
    }

    /// Takes the next `count`, if there are that many.
    #[inline]
    pub fn split_off(&mut self, count: usize) -> Option<Self> {
        Some(Self { bytes: self.bytes, spans: self.spans.split_off(..count)? })
    }

    /// Takes the next one if it is `word`, in any letter case.
    #[inline]
    pub fn accept(&mut self, word: &str) -> bool {
        // The length rules out most words without a call.
        self.get(0).is_some_and(|first| {
            first.len() == word.len() && first.eq_ignore_ascii_case(word.as_bytes())
        }) && self.pop().is_some()
    }

    /// Takes the next one if it is among `words`, and returns what stands beside it there.
    #[inline]
    pub fn choose<T: Copy>(&mut self, words: &[(&str, T)]) -> Option<T> {
        words.iter().find(|(word, _)| self.accept(word)).map(|(_, meaning)| *meaning)
    }

    /// A syntax error if any is left.
    #[inline]
    pub fn finish(&self) -> Result<()> {
        if self.is_empty() { Ok(()) } else { Err(Error::Syntax) }
    }
}

impl Index<usize> for Args<'_> {
    type Output = [u8];

    #[inline(always)]
    fn index(&self, position: usize) -> &[u8] {
        let span = self.spans[position];
        &self.bytes[span.start as usize..span.end as usize]
    }
}

/// Arguments that own their bytes.
#[derive(Clone, Debug, Default)]
pub struct Request {
    bytes: Vec<u8>,
    spans: Vec<Span>,
}

impl Request {
    /// The most bytes that it can hold.
    pub const MAX_BYTES: usize = u32::MAX as usize;

    /// All its arguments.
    #[inline]
    pub fn args(&self) -> Args<'_> {
        Args::new(&self.bytes, &self.spans)
    }

    /// Some of its arguments.
    #[inline]
    pub fn slice(&self, positions: std::ops::Range<usize>) -> Args<'_> {
        Args::new(&self.bytes, &self.spans[positions])
    }

    /// The bytes that it holds.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.bytes.len()
    }

    /// Adds one argument.
    #[inline]
    pub fn push(&mut self, argument: &[u8]) {
        let start = self.bytes.len() as u32;
        self.append_bytes(argument);
        self.spans.push(Span { start, end: self.bytes.len() as u32 });
    }

    /// Adds several with one copy, which takes along whatever lies between them.
    #[inline(always)]
    pub fn append(&mut self, args: Args<'_>) {
        let (Some(first), Some(last)) = (args.spans.first(), args.spans.last()) else { return };
        let shift = (self.bytes.len() as u32).wrapping_sub(first.start);
        self.append_bytes(&args.bytes[first.start as usize..last.end as usize]);
        // Mostly two or three, for which a vectorised loop costs more than it saves.
        for span in args.spans {
            self.spans.push(Span {
                start: span.start.wrapping_add(shift),
                end: span.end.wrapping_add(shift),
            });
        }
    }

    /// Empties it, and keeps at most `keep_bytes` of its memory.
    pub fn clear(&mut self, keep_bytes: usize) {
        self.bytes.clear();
        self.bytes.shrink_to(keep_bytes);
        self.spans.clear();
        self.spans.shrink_to(keep_bytes / size_of::<Span>());
    }

    #[inline(always)]
    fn append_bytes(&mut self, more: &[u8]) {
        assert!(self.bytes.len() + more.len() <= Self::MAX_BYTES, "a request is under 4 GiB");
        self.bytes.extend_from_slice(more);
    }
}

impl From<Args<'_>> for Request {
    fn from(args: Args<'_>) -> Self {
        let mut request = Self::default();
        request.append(args);
        request
    }
}

impl<A: AsRef<[u8]>> FromIterator<A> for Request {
    fn from_iter<I: IntoIterator<Item = A>>(arguments: I) -> Self {
        let mut request = Self::default();
        arguments.into_iter().for_each(|argument| request.push(argument.as_ref()));
        request
    }
}

/// Long arguments that share the buffer in which they arrived.
#[derive(Clone, Debug)]
pub struct SharedRequest {
    bytes: Str,
    spans: Box<[Span]>,
}

impl SharedRequest {
    /// None unless `args` are long, and fill `source`.
    pub fn new(source: &Str, args: Args<'_>) -> Option<Self> {
        Some(Self { bytes: source.adopt(args.bytes)?, spans: args.spans.into() })
    }

    /// All its arguments.
    pub fn args(&self) -> Args<'_> {
        Args::new(&self.bytes, &self.spans)
    }

    /// The bytes that they lie in.
    pub fn source(&self) -> &Str {
        &self.bytes
    }
}
