//! Replies as Lua values, and Lua values as replies.

use std::convert::Infallible;

use super::fault::{self, push_tagged};
use super::interpreter::FIRST_TAG;
use crate::error::{Error, Result};
use crate::reply::{Protocol, Reply};
use crate::sys::lua::{Slot, Stack, Value};
use crate::value::number;

/// The fields that make a table something other than an array, in the order of their precedence.
pub const TAGS: [&str; 7] = ["err", "ok", "double", "big_number", "verbatim_string", "map", "set"];
/// A table may hold itself.
const MAX_DEPTH: usize = 1000;

/// Takes one reply, which a command has written, off the front of `bytes`, and pushes it.
pub fn push_reply(stack: &mut Stack<'_>, bytes: &mut &[u8]) {
    let line_bytes = bytes.iter().position(|byte| *byte == b'\r').expect("a reply is whole");
    let (kind, line) = (bytes[0], &bytes[1..line_bytes]);
    *bytes = &bytes[line_bytes + 2..];
    let count = || line.iter().fold(0, |count, digit| count * 10 + usize::from(digit - b'0'));
    let mut take_string = || {
        let (string, rest) = bytes.split_at(count());
        *bytes = &rest[2..];
        string
    };
    match kind {
        b'$' | b'*' if line == b"-1" => stack.push_bool(false),
        b'$' => stack.push_string(take_string()),
        b':' => stack.push_number(match number::parse_int(line) {
            Some(integer) => integer as f64,
            None => number::parse_float(line).unwrap_or_default(),
        }),
        b'*' => {
            let table = stack.push_table(count(), 0);
            for position in 1..=count() {
                push_reply(stack, bytes);
                stack.set_item(table, position);
            }
        }
        b'+' => push_tagged(stack, "ok", |stack| stack.push_string(line)),
        b'-' => push_tagged(stack, "err", |stack| stack.push_string(line)),
        b',' => push_tagged(stack, "double", |stack| {
            stack.push_number(number::parse_float(line).unwrap_or(f64::NAN))
        }),
        b'%' | b'~' => push_tagged(stack, if kind == b'%' { "map" } else { "set" }, |stack| {
            let table = stack.push_table(0, count());
            for _ in 0..count() {
                push_reply(stack, bytes);
                if kind == b'%' {
                    push_reply(stack, bytes)
                } else {
                    stack.push_bool(true)
                }
                stack.set(table);
            }
        }),
        b'=' => push_tagged(stack, "verbatim_string", |stack| {
            let (table, text) = (stack.push_table(0, 2), take_string());
            stack.set_field(table, "string", |stack| stack.push_string(&text[4..]));
            stack.set_field(table, "format", |stack| stack.push_string(&text[..3]));
        }),
        b'#' => stack.push_bool(line == b"t"),
        _ => stack.push_nil(),
    }
}

/// Writes the value on top of the bottom frame. `protocol` is the one that the script chose.
#[inline]
pub fn write_reply(stack: &mut Stack<'_>, protocol: Protocol, out: &mut Reply) -> Result<()> {
    let end_bytes = out.mark().saturating_add(stack.limit_bytes());
    Writer { out, protocol, end_bytes }.value(stack, stack.top(), 0)
}

struct Writer<'a> {
    out: &'a mut Reply,
    protocol: Protocol,
    /// Tables that are shared can make a reply far larger than the script's memory.
    end_bytes: usize,
}

impl Writer<'_> {
    fn value(&mut self, stack: &mut Stack<'_>, slot: Slot, depth: usize) -> Result<()> {
        if self.out.mark() > self.end_bytes {
            return Err(Error::invalid("the script's reply is larger than its memory limit"));
        }
        match stack.get(slot) {
            Value::String(bytes) => self.out.bulk(bytes),
            Value::Number(number) => self.out.int(fault::truncate(number)),
            Value::Bool(false) if self.protocol == Protocol::Resp2 => self.out.null(),
            Value::Bool(truth) if self.protocol == Protocol::Resp3 && self.out.is_resp3() => {
                self.line(b'#', if truth { b"t" } else { b"f" })
            }
            Value::Bool(truth) => self.out.value(truth),
            Value::Table if depth == MAX_DEPTH => {
                return Err(Error::invalid("reached lua stack limit"));
            }
            Value::Table => return self.table(stack, slot, depth + 1),
            _ => self.out.null(),
        }
        Ok(())
    }

    fn table(&mut self, stack: &mut Stack<'_>, table: Slot, depth: usize) -> Result<()> {
        let top = stack.top();
        for (position, tag) in TAGS.iter().enumerate() {
            stack.push_again(FIRST_TAG + position);
            let field = stack.look_up(table);
            let written =
                stack.get(field) != Value::Nil && self.tagged(stack, tag, field, depth)?;
            stack.truncate(top);
            if written {
                return Ok(());
            }
        }
        // The array ends at its first nil, which is nearly always where Lua thinks it does.
        let (start, expected) = (self.out.mark(), stack.length(table));
        self.out.array(expected);
        let (header, mut count) = (start..self.out.mark(), 0);
        while let item = stack.push_item(table, count + 1)
            && stack.get(item) != Value::Nil
        {
            self.value(stack, item, depth)?;
            stack.pop();
            count += 1;
        }
        stack.pop();
        if count as usize != expected {
            self.out.bytes.drain(header);
            self.out.insert_at(start, |out| out.array(count as usize));
        }
        Ok(())
    }

    /// Writes a table by one of its `TAGS`. False if that field has the wrong type.
    fn tagged(
        &mut self,
        stack: &mut Stack<'_>,
        tag: &str,
        field: Slot,
        depth: usize,
    ) -> Result<bool> {
        match (tag, stack.get(field)) {
            ("err", Value::String(text)) => self.line(b'-', without_line_end(text)),
            ("ok", Value::String(text)) => self.line(b'+', text),
            ("double", Value::Number(number)) => self.out.double(number),
            ("big_number", Value::String(text)) if self.out.is_resp3() => self.line(b'(', text),
            ("big_number", Value::String(text)) => {
                self.out.bulk(on_one_line(text).collect::<Vec<_>>())
            }
            ("verbatim_string", Value::Table) => {
                let [format, text] = ["format", "string"].map(|name| stack.push_field(field, name));
                let (Value::String(format), Value::String(text)) =
                    (stack.get(format), stack.get(text))
                else {
                    return Ok(false);
                };
                self.out.verbatim(text);
                if self.out.is_resp3() {
                    let start = self.out.mark() - text.len() - b"txt:\r\n".len();
                    self.out.bytes[start..start + 3]
                        .copy_from_slice(&[format, b"   "].concat()[..3]);
                }
            }
            ("map" | "set", Value::Table) => {
                let (mut count, slots) = (0, if tag == "map" { 2 } else { 1 });
                let Ok(()) = stack.for_each::<Infallible>(field, |_, _| {
                    count += 1;
                    Ok(())
                });
                if tag == "map" {
                    self.out.map(count)
                } else {
                    self.out.set(count)
                }
                stack.for_each(field, |stack, key| {
                    (key..key + slots).try_for_each(|slot| self.value(stack, slot, depth))
                })?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn line(&mut self, kind: u8, text: &[u8]) {
        self.out.bytes.push(kind);
        self.out.bytes.extend(on_one_line(text));
        self.out.bytes.extend_from_slice(b"\r\n");
    }
}

/// An error's text, without the line breaks that it may end in.
pub fn without_line_end(text: &[u8]) -> &[u8] {
    &text[..text.iter().rposition(|byte| !b"\r\n".contains(byte)).map_or(0, |last| last + 1)]
}

fn on_one_line(text: &[u8]) -> impl Iterator<Item = u8> {
    text.iter().map(|byte| if b"\r\n".contains(byte) { b' ' } else { *byte })
}
