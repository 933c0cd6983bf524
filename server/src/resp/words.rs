//! Words and quotes, as inline commands and configuration files write them.

use super::Span;

/// A quote is left open, or its closing mark runs into the next word.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("unbalanced quotes")]
pub struct UnbalancedQuotes;

/// Appends the words of `line`, unquoted, to `bytes`, and their places to `spans`.
pub fn split_words(
    mut line: &[u8],
    bytes: &mut Vec<u8>,
    spans: &mut Vec<Span>,
) -> Result<(), UnbalancedQuotes> {
    loop {
        line = line.trim_ascii_start();
        if line.is_empty() {
            return Ok(());
        }
        let start = bytes.len() as u32;
        line = word(line, bytes)?;
        spans.push(Span { start, end: bytes.len() as u32 });
    }
}

fn word<'a>(line: &'a [u8], bytes: &mut Vec<u8>) -> Result<&'a [u8], UnbalancedQuotes> {
    let plain = line.iter().take_while(|byte| !b" \t\r\n\"'".contains(byte)).count();
    bytes.extend_from_slice(&line[..plain]);
    let [mark @ (b'"' | b'\''), rest @ ..] = &line[plain..] else { return Ok(&line[plain..]) };
    let rest = quoted(*mark, rest, bytes)?;
    if rest.first().is_none_or(u8::is_ascii_whitespace) { Ok(rest) } else { Err(UnbalancedQuotes) }
}

fn quoted<'a>(
    mark: u8,
    mut text: &'a [u8],
    bytes: &mut Vec<u8>,
) -> Result<&'a [u8], UnbalancedQuotes> {
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    loop {
        let (byte, rest) = match (mark, text) {
            (b'"', [b'\\', b'x', high, low, rest @ ..])
                if let (Some(high), Some(low)) = (digit(high), digit(low)) =>
            {
                ((high * 16 + low) as u8, rest)
            }
            (b'"', [b'\\', letter, rest @ ..]) => (unescape(*letter), rest),
            (b'\'', [b'\\', b'\'', rest @ ..]) => (b'\'', rest),
            (_, [byte, rest @ ..]) if *byte == mark => return Ok(rest),
            (_, [byte, rest @ ..]) => (*byte, rest),
            (_, []) => return Err(UnbalancedQuotes),
        };
        bytes.push(byte);
        text = rest;
    }
}

fn unescape(letter: u8) -> u8 {
    match letter {
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'b' => 0x08,
        b'a' => 0x07,
        other => other,
    }
}

/// Writes `word` so that [`split_words`] reads it back as one word, in printable ASCII.
pub fn quote(word: &[u8]) -> String {
    format!("\"{}\"", word.escape_ascii())
}
