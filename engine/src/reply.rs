//! For hosts: the sink that commands stream their replies into, as RESP2 or RESP3.

use crate::error::Error;
use crate::sys::framing::append_framed;
use crate::value::View;
use crate::value::inserts::Inserts;
use crate::value::number::{Integer, Text, short_digits};
use crate::value::string::Str;

/// A version of the Redis protocol.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Protocol {
    /// Strings, integers and arrays.
    #[default]
    Resp2,
    /// Also maps, sets, doubles, one null, and pushes.
    Resp3,
}

/// Encoded replies. An aggregate's header comes first, and the caller then writes its elements.
#[derive(Debug, Default)]
pub struct Reply {
    /// What has been written.
    pub bytes: Vec<u8>,
    /// How the next reply is encoded.
    pub protocol: Protocol,
    /// Whether its reader takes long strings apart from `bytes`.
    pub(crate) shares_strings: bool,
    pub(crate) inserts: Inserts,
}

/// The line that announces a small count, and its length.
#[inline(always)]
fn short_header(kind: u8, count: usize) -> Option<([u8; 8], usize)> {
    let digit = |place: usize| b'0' + (count / place % 10) as u8;
    match count {
        0..10 => Some(([kind, digit(1), b'\r', b'\n', 0, 0, 0, 0], 4)),
        10..100 => Some(([kind, digit(10), digit(1), b'\r', b'\n', 0, 0, 0], 5)),
        _ => None,
    }
}

impl Reply {
    /// An empty sink.
    pub fn new(protocol: Protocol) -> Self {
        Self { protocol, ..Self::default() }
    }

    /// Whether it speaks RESP3, for replies whose shape differs between the versions.
    #[inline]
    pub fn is_resp3(&self) -> bool {
        self.protocol == Protocol::Resp3
    }

    /// `+OK`.
    #[inline]
    pub fn ok(&mut self) {
        self.bytes.extend_from_slice(b"+OK\r\n");
    }

    /// A simple string.
    pub fn status(&mut self, text: &str) {
        self.one_line(b'+', text);
    }

    /// An error.
    #[cold]
    pub fn error(&mut self, error: &Error) {
        self.one_line(b'-', &error.to_string());
    }

    /// An integer.
    #[inline]
    pub fn int(&mut self, number: impl Integer) {
        self.number_line(b':', number);
    }

    /// A string of any bytes.
    #[inline(always)]
    pub fn bulk(&mut self, bytes: impl AsRef<[u8]>) {
        self.bulk_bytes(bytes.as_ref());
    }

    #[inline(always)]
    fn bulk_bytes(&mut self, bytes: &[u8]) {
        let head = short_header(b'$', bytes.len()).unwrap_or_else(|| {
            self.long_header(b'$', bytes.len());
            Default::default()
        });
        append_framed(&mut self.bytes, head, bytes);
    }

    #[inline(never)]
    fn long_bulk(&mut self, string: &Str) {
        if !self.shares_strings {
            return self.bulk_bytes(string);
        }
        self.header(b'$', string.len());
        self.inserts.push(self.bytes.len(), string.clone());
        self.bytes.extend_from_slice(b"\r\n");
    }

    #[cold]
    fn fail(&mut self, mark: usize, error: &Error) {
        self.truncate(mark);
        self.error(error);
    }

    /// Text for people to read, such as `INFO`'s.
    pub fn verbatim(&mut self, text: impl AsRef<[u8]>) {
        let text = text.as_ref();
        if !self.is_resp3() {
            return self.bulk(text);
        }
        self.header(b'=', text.len() + 4);
        self.bytes.extend([b"txt:", text, b"\r\n"].concat());
    }

    /// A float: a string in RESP2.
    pub fn double(&mut self, number: f64) {
        let text = Text::float(number);
        if self.is_resp3() { self.line(b',', &text) } else { self.bulk(&text[..]) }
    }

    /// The absence of a string.
    #[inline]
    pub fn null(&mut self) {
        self.bytes.extend_from_slice(if self.is_resp3() { b"_\r\n" } else { b"$-1\r\n" });
    }

    /// The absence of an array.
    pub fn null_array(&mut self) {
        self.bytes.extend_from_slice(if self.is_resp3() { b"_\r\n" } else { b"*-1\r\n" });
    }

    /// The header of an array.
    #[inline]
    pub fn array(&mut self, elements: usize) {
        self.header(b'*', elements);
    }

    /// The header of a map: a flat array in RESP2.
    #[inline]
    pub fn map(&mut self, pairs: usize) {
        if self.is_resp3() { self.header(b'%', pairs) } else { self.array(pairs * 2) }
    }

    /// The header of a set: an array in RESP2.
    #[inline]
    pub fn set(&mut self, members: usize) {
        self.header(if self.is_resp3() { b'~' } else { b'*' }, members);
    }

    /// The header of a message that was not asked for: an array in RESP2.
    pub fn push(&mut self, elements: usize) {
        self.header(if self.is_resp3() { b'>' } else { b'*' }, elements);
    }

    /// Writes a value by its type.
    #[inline]
    pub fn value(&mut self, value: impl Respond) {
        value.respond(self);
    }

    /// Where the next reply starts, for [`Self::insert_at`].
    #[inline]
    pub fn mark(&self) -> usize {
        self.bytes.len()
    }

    /// Takes back all that came since `mark`.
    pub fn truncate(&mut self, mark: usize) {
        self.bytes.truncate(mark);
        self.inserts.truncate(mark);
    }

    /// Empties it, and keeps at most `keep_bytes` of its memory.
    pub(crate) fn clear(&mut self, keep_bytes: usize) {
        self.truncate(0);
        self.bytes.shrink_to(keep_bytes);
    }

    /// Puts what `write` writes before all that came since `mark`: a header whose count was unknown.
    pub fn insert_at(&mut self, mark: usize, write: impl FnOnce(&mut Self)) {
        let end = self.mark();
        write(self);
        let inserted = self.mark() - end;
        self.bytes[mark..].rotate_right(inserted);
    }

    /// Runs `write`, and replaces whatever it wrote with its error if it fails.
    #[inline(always)]
    pub fn attempt(&mut self, write: impl FnOnce(&mut Self) -> Result<(), Error>) -> bool {
        let mark = self.mark();
        let Err(error) = write(self) else { return true };
        self.fail(mark, &error);
        false
    }

    #[inline(always)]
    fn header(&mut self, kind: u8, count: usize) {
        match short_header(kind, count) {
            Some((head, length)) => append_framed(&mut self.bytes, (head, length - 2), &[]),
            None => self.long_header(kind, count),
        }
    }

    #[inline(never)]
    fn long_header(&mut self, kind: u8, count: usize) {
        self.number_line(kind, count);
    }

    #[inline(always)]
    fn number_line(&mut self, kind: u8, number: impl Integer) {
        match short_digits::<7>(number) {
            Some((digits, count)) => {
                let head = (digits << 8 | u64::from(kind)).to_le_bytes();
                append_framed(&mut self.bytes, (head, 1 + count), &[]);
            }
            None => self.line(kind, itoa::Buffer::new().format(number).as_bytes()),
        }
    }

    #[inline]
    fn line(&mut self, kind: u8, text: &[u8]) {
        append_framed(&mut self.bytes, ([kind; 8], 1), text);
    }

    /// A line break in the text, which may quote a client, must not end the reply.
    fn one_line(&mut self, kind: u8, text: &str) {
        let start = self.mark();
        self.line(kind, text.as_bytes());
        for byte in
            self.bytes[start..=start + text.len()].iter_mut().filter(|byte| b"\r\n".contains(byte))
        {
            *byte = b' ';
        }
    }
}

/// What a command's function may return.
pub trait Respond {
    /// Writes it as one reply.
    fn respond(self, out: &mut Reply);
}

/// A reply that is a simple string.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status(pub &'static str);

macro_rules! responses {
    ($($type:ty => |$value:pat_param, $out:ident| $write:expr;)*) => {$(
        impl Respond for $type {
            #[inline]
            fn respond(self, $out: &mut Reply) {
                let $value = self;
                $write
            }
        }
    )*};
}

responses! {
    () => |(), out| out.ok();
    Status => |status, out| out.status(status.0);
    bool => |truth, out| out.header(b':', truth.into());
    usize => |number, out| out.header(b':', number);
    u64 => |number, out| out.int(number);
    i64 => |number, out| out.int(number);
    f64 => |number, out| out.double(number);
    &[u8] => |bytes, out| out.bulk(bytes);
    Vec<u8> => |bytes, out| out.bulk(bytes);
    &str => |text, out| out.bulk(text);
    String => |text, out| out.bulk(text);
    Text => |text, out| out.bulk(text);
}

impl Respond for View<'_, Str> {
    #[inline]
    fn respond(self, out: &mut Reply) {
        match self {
            View::Packed(bytes) => out.bulk(bytes),
            View::Large(string) => out.long_bulk(string),
        }
    }
}

impl<T: Respond> Respond for Option<T> {
    #[inline]
    fn respond(self, out: &mut Reply) {
        match self {
            Some(value) => value.respond(out),
            None => out.null(),
        }
    }
}

impl<T: Respond> Respond for Vec<T> {
    fn respond(self, out: &mut Reply) {
        out.array(self.len());
        self.into_iter().for_each(|value| value.respond(out));
    }
}
