//! JSON as Lua values.

use super::super::api::copy_input;
use super::super::fault::{self, Fault, Outcome};
use super::super::interpreter::Run;
use super::{ARRAY_MARK, MAX_DEPTH, Options, Switch};
use crate::sys::lua::{Slot, Stack};

pub fn decode(stack: &mut Stack<'_>, run: &mut Run<'_>) -> Outcome {
    super::check_one_argument(stack)?;
    let tools = &mut *run.tools;
    let input = copy_input(stack, 1, &mut tools.input)?;
    if matches!(input, [0, _, ..] | [_, 0, ..]) {
        return Err(Fault::message("JSON parser does not support UTF-16 or UTF-32"));
    }
    let mut decoder =
        Decoder { options: &tools.json, input, offset: 0, start: 0, unescaped: &mut tools.output };
    let first = decoder.next(stack);
    decoder.value(stack, first, 0)?;
    match decoder.next(stack) {
        Token::End => Ok(1),
        token => Err(decoder.unexpected("the end", token)),
    }
}

/// A string, number, boolean or null has been pushed by the time its token is seen.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Token {
    Mark(u8),
    String,
    Number,
    Boolean,
    Null,
    End,
    Invalid(&'static &'static str),
}

struct Decoder<'a> {
    options: &'a Options,
    input: &'a [u8],
    offset: usize,
    /// Where the last token starts, or where it went wrong.
    start: usize,
    unescaped: &'a mut Vec<u8>,
}

impl Decoder<'_> {
    #[inline]
    fn value(&mut self, stack: &mut Stack<'_>, token: Token, depth: i64) -> Outcome<()> {
        match token {
            Token::String | Token::Number | Token::Boolean | Token::Null => Ok(()),
            Token::Mark(opening @ (b'[' | b'{')) => self.table(stack, opening == b'[', depth + 1),
            _ => Err(self.unexpected("value", token)),
        }
    }

    fn table(&mut self, stack: &mut Stack<'_>, is_array: bool, depth: i64) -> Outcome<()> {
        if depth > self.options.decode_depth.min(MAX_DEPTH) {
            return Err(Fault::message(format!(
                "Found too many nested data structures ({depth}) at character {}",
                self.offset
            )));
        }
        let table = stack.push_table(0, 0);
        if is_array && self.options.marks_arrays == Switch::On {
            fault::push_tagged(stack, ARRAY_MARK, |stack| stack.push_bool(true));
            stack.set_metatable(table);
        }
        let closing = Token::Mark(if is_array { b']' } else { b'}' });
        let (mut token, mut position) = (self.next(stack), 0);
        if token == closing {
            return Ok(());
        }
        loop {
            fault::check_memory(stack, 0)?;
            if is_array {
                position += 1;
                self.value(stack, token, depth)?;
                stack.set_item(table, position);
            } else {
                self.field(stack, table, token, depth)?;
            }
            token = match self.next(stack) {
                Token::Mark(b',') => self.next(stack),
                token if token == closing => return Ok(()),
                token if is_array => return Err(self.unexpected("comma or array end", token)),
                token => return Err(self.unexpected("comma or object end", token)),
            };
        }
    }

    fn field(&mut self, stack: &mut Stack<'_>, table: Slot, key: Token, depth: i64) -> Outcome<()> {
        if key != Token::String {
            return Err(self.unexpected("object key string", key));
        }
        let colon = self.next(stack);
        if colon != Token::Mark(b':') {
            return Err(self.unexpected("colon", colon));
        }
        let token = self.next(stack);
        self.value(stack, token, depth)?;
        stack.set(table);
        Ok(())
    }

    #[inline]
    fn peek(&self) -> u8 {
        self.input.get(self.offset).copied().unwrap_or(0)
    }

    fn next(&mut self, stack: &mut Stack<'_>) -> Token {
        while matches!(self.peek(), b' ' | b'\t' | b'\n' | b'\r') {
            self.offset += 1;
        }
        self.start = self.offset;
        match self.peek() {
            0 => Token::End,
            mark @ (b'{' | b'}' | b'[' | b']' | b',' | b':') => {
                self.offset += 1;
                Token::Mark(mark)
            }
            b'"' => self.string(stack).unwrap_or_else(|reason| {
                self.start = self.offset;
                Token::Invalid(reason)
            }),
            first @ (b't' | b'f')
                if self.accept(if first == b't' { b"true" } else { b"false" }) =>
            {
                stack.push_bool(first == b't');
                Token::Boolean
            }
            b'n' if self.accept(b"null") => {
                stack.push_null();
                Token::Null
            }
            first => match self.number() {
                Some(number) => {
                    stack.push_number(number);
                    Token::Number
                }
                None if first == b'-' || first.is_ascii_digit() => {
                    Token::Invalid(&"invalid number")
                }
                None => Token::Invalid(&"invalid token"),
            },
        }
    }

    fn accept(&mut self, word: &[u8]) -> bool {
        let found = self.input[self.offset..].starts_with(word);
        self.offset += if found { word.len() } else { 0 };
        found
    }

    /// Reads what C's `strtod` would, which is more than JSON allows unless an option says not to.
    fn number(&mut self) -> Option<f64> {
        let text = &self.input[self.offset..];
        let unsigned = text.strip_prefix(b"-").unwrap_or(text);
        let is_json = matches!(unsigned, [b'0'..=b'9' | b'.', ..])
            && !matches!(unsigned, [b'0', b'0'..=b'9' | b'x' | b'X', ..]);
        if text[0] == b'.' || (!is_json && self.options.decodes_invalid == Switch::Off) {
            return None;
        }
        let digits = unsigned.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let (number, bytes) = match unsigned.get(digits) {
            Some(b',' | b']' | b'}') | None if (1..16).contains(&digits) => {
                let whole = unsigned[..digits]
                    .iter()
                    .fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0'));
                let sign_bytes = text.len() - unsigned.len();
                (if sign_bytes > 0 { -(whole as f64) } else { whole as f64 }, sign_bytes + digits)
            }
            _ => crate::sys::lua::read_number(text)?,
        };
        self.offset += bytes;
        Some(number)
    }

    fn string(&mut self, stack: &mut Stack<'_>) -> Result<Token, &'static &'static str> {
        self.offset += 1;
        self.unescaped.clear();
        loop {
            let rest = &self.input[self.offset..];
            let plain = &rest[..memchr::memchr3(b'"', b'\\', 0, rest).unwrap_or(rest.len())];
            self.offset += plain.len();
            let stop = self.peek();
            if stop == b'"' && self.unescaped.is_empty() {
                stack.push_string(plain);
                break;
            }
            self.unescaped.extend_from_slice(plain);
            match stop {
                b'"' => break stack.push_string(&self.unescaped),
                b'\\' => self.escape()?,
                _ => return Err(&"unexpected end of string"),
            }
        }
        self.offset += 1;
        Ok(Token::String)
    }

    fn escape(&mut self) -> Result<(), &'static &'static str> {
        let rest = &self.input[self.offset..];
        let (character, bytes) = match rest.get(1) {
            Some(same @ (b'"' | b'\\' | b'/')) => (char::from(*same), 2),
            Some(b'b') => ('\x08', 2),
            Some(b't') => ('\t', 2),
            Some(b'n') => ('\n', 2),
            Some(b'f') => ('\x0c', 2),
            Some(b'r') => ('\r', 2),
            Some(b'u') => {
                let units = rest.chunks_exact(6).map_while(code_unit);
                let character = char::decode_utf16(units).next().and_then(Result::ok);
                let character = character.ok_or(&"invalid unicode escape code")?;
                (character, 6 * character.len_utf16())
            }
            _ => return Err(&"invalid escape code"),
        };
        self.unescaped.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
        self.offset += bytes;
        Ok(())
    }

    #[cold]
    fn unexpected(&self, expected: &str, token: Token) -> Fault {
        let found = match token {
            Token::Mark(b'{') => "T_OBJ_BEGIN",
            Token::Mark(b'}') => "T_OBJ_END",
            Token::Mark(b'[') => "T_ARR_BEGIN",
            Token::Mark(b']') => "T_ARR_END",
            Token::Mark(b':') => "T_COLON",
            Token::Mark(_) => "T_COMMA",
            Token::String => "T_STRING",
            Token::Number => "T_NUMBER",
            Token::Boolean => "T_BOOLEAN",
            Token::Null => "T_NULL",
            Token::End => "T_END",
            Token::Invalid(reason) => reason,
        };
        let position = self.start + 1;
        Fault::message(format!("Expected {expected} but found {found} at character {position}"))
    }
}

/// The value of a `\uXXXX`.
fn code_unit(escape: &[u8]) -> Option<u16> {
    let mut digits = escape.strip_prefix(b"\\u")?.iter();
    digits.try_fold(0, |unit, digit| Some(unit << 4 | char::from(*digit).to_digit(16)? as u16))
}
