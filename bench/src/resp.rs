//! RESP2 and RESP3 on the client's side, without I/O.

use anyhow::{Result, anyhow, bail};

/// One element of a reply. An aggregate's members follow it as tokens of their own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    /// A status, double, boolean or big number.
    Line(&'a [u8]),
    Error(&'a [u8]),
    Integer(i64),
    Bulk(&'a [u8]),
    Null,
    /// An array, set, push or map with this many members; a map's pair counts as two.
    Aggregate(usize),
}

/// The token at the start of `input` and its length, or `None` until all of it has arrived.
#[inline(always)]
pub fn token(input: &[u8]) -> Result<Option<(Token<'_>, usize)>> {
    // Headers are a few bytes long, where a plain loop beats a vectorised search.
    let Some(newline) = input.iter().position(|&byte| byte == b'\n') else { return Ok(None) };
    let header_len = newline + 1;
    let [kind, line @ .., b'\r'] = &input[..newline] else { return Err(malformed(input)) };
    let length = || match integer(line).and_then(|length| u32::try_from(length).ok()) {
        Some(length) => Ok(length as usize),
        None => Err(malformed(input)),
    };
    let token = match kind {
        b'$' | b'*' if line == b"-1" => Token::Null,
        b'$' | b'=' | b'!' => {
            let end = header_len + length()? + 2;
            return match input.get(header_len..end) {
                None => Ok(None),
                Some([text @ .., b'\r', b'\n']) if *kind == b'!' => {
                    Ok(Some((Token::Error(text), end)))
                }
                Some([bytes @ .., b'\r', b'\n']) => Ok(Some((Token::Bulk(bytes), end))),
                Some(_) => Err(malformed(input)),
            };
        }
        b'+' | b',' | b'#' | b'(' => Token::Line(line),
        b'-' => Token::Error(line),
        b':' => Token::Integer(integer(line).ok_or_else(|| malformed(input))?),
        b'_' => Token::Null,
        b'*' | b'~' | b'>' => Token::Aggregate(length()?),
        b'%' => Token::Aggregate(2 * length()?),
        b'|' => bail!("attributes are not supported"),
        _ => return Err(malformed(input)),
    };
    Ok(Some((token, header_len)))
}

#[inline(always)]
fn integer(text: &[u8]) -> Option<i64> {
    let (sign, digits) = match text {
        [] | [b'-'] => return None,
        [b'-', digits @ ..] => (-1, digits),
        digits => (1, digits),
    };
    digits.iter().try_fold(0i64, |sum, byte| {
        let digit = byte.is_ascii_digit().then(|| i64::from(byte - b'0'))?;
        sum.checked_mul(10)?.checked_add(sign * digit)
    })
}

#[cold]
fn malformed(input: &[u8]) -> anyhow::Error {
    anyhow!("the server's reply is not RESP: \"{}\"", excerpt(input))
}

/// The start of a server's bytes, safe to show on a terminal.
pub fn excerpt(bytes: &[u8]) -> String {
    String::from_utf8_lossy(&bytes[..bytes.len().min(200)]).escape_debug().to_string()
}

/// Appends a command to `output`, and returns where each of its words begins there.
pub fn encode(words: &[impl AsRef<[u8]>], output: &mut Vec<u8>) -> Vec<usize> {
    output.extend(format!("*{}\r\n", words.len()).bytes());
    let append = |word: &[u8]| {
        output.extend(format!("${}\r\n", word.len()).bytes());
        let start = output.len();
        output.extend_from_slice(word);
        output.extend_from_slice(b"\r\n");
        start
    };
    words.iter().map(AsRef::as_ref).map(append).collect()
}

/// Received bytes that have not been parsed yet.
#[derive(Default)]
pub struct Inbox {
    buffer: Vec<u8>,
    start: usize,
    end: usize,
}

impl Inbox {
    const SPARE_BYTES: usize = 16 << 10;

    /// Room for the next read, to be followed by [`Self::filled`].
    pub fn spare(&mut self) -> &mut [u8] {
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        if self.buffer.len() - self.end < Self::SPARE_BYTES {
            self.buffer.resize(2 * self.end + Self::SPARE_BYTES, 0);
        }
        &mut self.buffer[self.end..]
    }

    pub fn filled(&mut self, count: usize) {
        self.end += count;
    }

    #[inline(always)]
    pub fn next_token(&mut self) -> Result<Option<Token<'_>>> {
        let Some((token, length)) = token(&self.buffer[self.start..self.end])? else {
            return Ok(None);
        };
        self.start += length;
        Ok(Some(token))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_parse_only_once_whole() {
        let cases: [(&[u8], Token); 10] = [
            (b"+OK\r\n", Token::Line(b"OK")),
            (b",1.5\r\n", Token::Line(b"1.5")),
            (b"-ERR no\r\n", Token::Error(b"ERR no")),
            (b"!2\r\nno\r\n", Token::Error(b"no")),
            (b":-9223372036854775808\r\n", Token::Integer(i64::MIN)),
            (b"$4\r\na\r\nb\r\n", Token::Bulk(b"a\r\nb")),
            (b"$-1\r\n", Token::Null),
            (b"_\r\n", Token::Null),
            (b"*3\r\n", Token::Aggregate(3)),
            (b"%3\r\n", Token::Aggregate(6)),
        ];
        for (bytes, expected) in cases {
            assert_eq!(token(bytes).unwrap(), Some((expected, bytes.len())));
            for cut in 0..bytes.len() {
                assert_eq!(token(&bytes[..cut]).unwrap(), None);
            }
        }
    }

    #[test]
    fn malformed_replies_are_errors() {
        for bytes in ["HTTP/1.1 400\r\n", "\n", "+OK\n", "$1\r\nabc", "$-2\r\n", ":\r\n", ":1x\r\n"]
        {
            assert!(token(bytes.as_bytes()).is_err(), "{bytes:?}");
        }
    }
}
