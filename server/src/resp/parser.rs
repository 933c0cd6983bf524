//! The incremental request parser.
//!
//! It never copies a RESP request and never reserves memory on a declared length. It remembers
//! how far it got, so a request costs the same however it is cut into pieces.

use memchr::memchr;

use super::{Span, split_words};

/// The longest inline command, and the longest search for the end of a length.
const MAX_LINE_BYTES: usize = 64 * 1024;
const MAX_UNAUTHENTICATED_ARGS: usize = 10;
const MAX_UNAUTHENTICATED_BULK_BYTES: usize = 16 * 1024;
/// What an idle parser may hold on to.
const KEPT_SPANS: usize = 64;
const KEPT_WORD_BYTES: usize = 256;

/// Why a connection's input cannot be read any further. The texts are Redis's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)]
pub enum ProtocolError {
    #[error("too big inline request")]
    InlineTooBig,
    #[error("unbalanced quotes in request")]
    UnbalancedQuotes,
    #[error("too big mbulk count string")]
    CountTooBig,
    #[error("invalid multibulk length")]
    InvalidCount,
    #[error("unauthenticated multibulk length")]
    UnauthenticatedCount,
    #[error("expected '$', got '{}'", if .0.is_ascii_graphic() { char::from(*.0) } else { ' ' })]
    ExpectedBulk(u8),
    #[error("too big bulk count string")]
    LengthTooBig,
    #[error("invalid bulk length")]
    InvalidLength,
    #[error("unauthenticated bulk length")]
    UnauthenticatedLength,
    #[error("invalid CRLF in request")]
    InvalidTerminator,
}

/// How large a request may be.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The longest argument.
    pub max_bulk_bytes: usize,
    /// Until a client has authenticated, it may send only small requests.
    pub authenticated: bool,
}

/// A whole request. It has no arguments if it was a blank line or an empty array.
#[derive(Debug)]
pub struct Request<'a> {
    /// The bytes that `spans` point into.
    pub bytes: &'a [u8],
    /// The arguments, the command's name first.
    pub spans: &'a [Span],
    /// How much of the input it took.
    pub wire_bytes: usize,
}

/// One connection's progress through its current request.
#[derive(Debug, Default)]
pub struct Parser {
    spans: Vec<Span>,
    /// An inline command's words, unquoted.
    words: Vec<u8>,
    /// Arguments still to come; zero between requests.
    missing: usize,
    /// Where the next argument's header starts, while some are missing.
    resume_at: usize,
    /// Where the last argument whose header was read will end, if it has not arrived.
    awaited_bytes: usize,
    /// How far the search for a line's end has got.
    searched_to: usize,
}

impl Parser {
    /// Parses the request at the start of `input`.
    ///
    /// After `Ok(None)`, call again with the same bytes and more.
    #[inline(always)]
    pub fn parse<'a>(
        &'a mut self,
        input: &'a [u8],
        limits: Limits,
    ) -> Result<Option<Request<'a>>, ProtocolError> {
        let (mut missing, mut at) = (self.missing, self.resume_at);
        if missing == 0 {
            self.spans.clear();
            match input.first() {
                None => return Ok(None),
                Some(b'*') => {}
                Some(_) => {
                    // Built here, so that the other path's request need not pass through memory.
                    let Some(wire_bytes) = self.inline(input)? else { return Ok(None) };
                    return Ok(Some(Request {
                        bytes: &self.words,
                        spans: &self.spans,
                        wire_bytes,
                    }));
                }
            }
            (missing, at) = match short_header(b'*', input, 0) {
                Some(header) => header,
                None if let Some(header) = self.any_header(b'*', input, 0)? => header,
                None => return Ok(None),
            };
            if !limits.authenticated && missing > MAX_UNAUTHENTICATED_ARGS {
                return Err(ProtocolError::UnauthenticatedCount);
            }
        }
        // Spans cannot reach further.
        let input = &input[..input.len().min(u32::MAX as usize)];
        while missing > 0 {
            let Some(span) = self.bulk(input, at, limits)? else {
                (self.missing, self.resume_at) = (missing, at);
                return Ok(None);
            };
            self.spans.push(span);
            at = span.end as usize + 2;
            missing -= 1;
        }
        self.missing = 0;
        Ok(Some(Request { bytes: &input[..at], spans: &self.spans, wire_bytes: at }))
    }

    /// The least length of the request that the last call found incomplete, or zero.
    #[inline]
    pub fn awaited_bytes(&self) -> usize {
        if self.missing > 0 { self.awaited_bytes } else { 0 }
    }

    /// Gives back the memory that a large request left behind.
    pub fn trim(&mut self) {
        if self.missing == 0
            && (self.spans.capacity() > KEPT_SPANS || self.words.capacity() > KEPT_WORD_BYTES)
        {
            (self.spans, self.words) = Default::default();
        }
    }

    #[inline(always)]
    fn bulk(
        &mut self,
        input: &[u8],
        at: usize,
        limits: Limits,
    ) -> Result<Option<Span>, ProtocolError> {
        let (length, start) = match short_header(b'$', input, at) {
            Some(header) => header,
            None if let Some(header) = self.any_header(b'$', input, at)? => header,
            None => {
                self.awaited_bytes = 0;
                return Ok(None);
            }
        };
        let end = start + length;
        if length > limits.max_bulk_bytes {
            return Err(ProtocolError::InvalidLength);
        }
        if !limits.authenticated && length > MAX_UNAUTHENTICATED_BULK_BYTES {
            return Err(ProtocolError::UnauthenticatedLength);
        }
        match input.get(end..end + 2) {
            Some(terminator) if terminator == b"\r\n" => {
                Ok(Some(Span { start: start as u32, end: end as u32 }))
            }
            // A wrong length would otherwise store a value cut short.
            Some(_) => Err(ProtocolError::InvalidTerminator),
            None if end + 2 > u32::MAX as usize => Err(ProtocolError::InvalidLength),
            None => {
                self.awaited_bytes = end + 2;
                Ok(None)
            }
        }
    }

    /// Reads `mark`, a number and CRLF at `at`. Gives the number and the offset past the line.
    #[cold]
    fn any_header(
        &mut self,
        mark: u8,
        input: &[u8],
        at: usize,
    ) -> Result<Option<(usize, usize)>, ProtocolError> {
        let (too_big, invalid) = match mark {
            b'*' => (ProtocolError::CountTooBig, ProtocolError::InvalidCount),
            _ => (ProtocolError::LengthTooBig, ProtocolError::InvalidLength),
        };
        let Some(end) = self.find(b'\r', input, at, too_big)? else { return Ok(None) };
        let Some(&after) = input.get(end + 1) else { return Ok(None) };
        if input[at] != mark {
            return Err(ProtocolError::ExpectedBulk(input[at]));
        }
        let number = match integer(&input[at + 1..end]).ok_or(invalid)? {
            ..0 if mark == b'*' => 0,
            number if number > i64::from(i32::MAX) && mark == b'*' => return Err(invalid),
            number => usize::try_from(number).map_err(|_| invalid)?,
        };
        if after != b'\n' {
            return Err(ProtocolError::InvalidTerminator);
        }
        Ok(Some((number, end + 2)))
    }

    /// Finds the end of the line that starts at `at`, without searching any byte twice.
    fn find(
        &mut self,
        terminator: u8,
        input: &[u8],
        at: usize,
        too_big: ProtocolError,
    ) -> Result<Option<usize>, ProtocolError> {
        let limit = input.len().min(at + MAX_LINE_BYTES + 1);
        let from = std::mem::take(&mut self.searched_to).clamp(at, limit);
        match memchr(terminator, &input[from..limit]) {
            Some(offset) => Ok(Some(from + offset)),
            None if limit - at > MAX_LINE_BYTES => Err(too_big),
            None => {
                // A short header may yet be read without a search, which would leave this stale.
                self.searched_to = if limit - at > size_of::<u64>() { limit } else { 0 };
                Ok(None)
            }
        }
    }

    /// Splits an inline command into `words`, and gives its length.
    #[inline(never)]
    fn inline(&mut self, input: &[u8]) -> Result<Option<usize>, ProtocolError> {
        let Some(end) = self.find(b'\n', input, 0, ProtocolError::InlineTooBig)? else {
            return Ok(None);
        };
        self.words.clear();
        split_words(&input[..end], &mut self.words, &mut self.spans)
            .map_err(|_| ProtocolError::UnbalancedQuotes)?;
        Ok(Some(end + 1))
    }
}

/// What [`Parser::any_header`] gives for a sound header of up to three digits, from one load.
/// The next argument's place waits for this, so the latency counts.
#[inline(always)]
fn short_header(mark: u8, input: &[u8], at: usize) -> Option<(usize, usize)> {
    let line: [u8; 8] = *input.get(at..)?.first_chunk()?;
    let word = u64::from_le_bytes(line);
    let ends_after = |digits: usize| {
        let frame = u64::from(mark) | u64::from(u16::from_le_bytes(*b"\r\n")) << (8 + 8 * digits);
        word & (0xff | 0xffff << (8 + 8 * digits)) == frame
    };
    let [first, second, third] = [1, 2, 3].map(|nth| usize::from(line[nth] ^ b'0'));
    if ends_after(1) && first < 10 {
        Some((first, at + 4))
    } else if !(1..10).contains(&first) || second >= 10 {
        None
    } else if ends_after(2) {
        Some((first * 10 + second, at + 5))
    } else {
        (ends_after(3) && third < 10).then_some((first * 100 + second * 10 + third, at + 6))
    }
}

/// A decimal integer with no plus sign or leading zero.
fn integer(text: &[u8]) -> Option<i64> {
    match text {
        [b'0'] | [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..] => {
            str::from_utf8(text).ok()?.parse().ok()
        }
        _ => None,
    }
}
