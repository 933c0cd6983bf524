//! The table `cmsgpack`: MessagePack without its binary and extension types.

use std::convert::Infallible;

use super::super::fault::{self, Fault, Outcome};
use super::{Natives, Run, copy_input};
use crate::sys::lua::{Slot, Stack, Value};

/// Tables deeper than this are packed as nil, since they may hold themselves.
const MAX_PACK_DEPTH: usize = 16;
const MAX_UNPACK_DEPTH: usize = 1000;

pub static NATIVES: Natives = &[
    ("pack", pack),
    ("unpack", |stack, run| unpack(stack, run, 0, 0)),
    ("unpack_one", |stack, run| unpack(stack, run, 1, fault::integer_or(stack, 2, 0)?)),
    ("unpack_limit", |stack, run| {
        unpack(stack, run, fault::integer(stack, 2)?, fault::integer_or(stack, 3, 0)?)
    }),
];

fn pack(stack: &mut Stack<'_>, run: &mut Run<'_>) -> Outcome {
    if stack.top() == 0 {
        return Err(Fault::argument(0, "MessagePack pack needs input."));
    }
    if !stack.reserve(4 * MAX_PACK_DEPTH) {
        return Err(Fault::argument(0, "Too many arguments for MessagePack pack."));
    }
    let out = &mut run.tools.output;
    out.clear();
    (1..=stack.top()).try_for_each(|slot| write(stack, slot, 0, out))?;
    fault::check_memory(stack, out.len())?;
    stack.push_string(out);
    Ok(1)
}

fn write(stack: &mut Stack<'_>, slot: Slot, depth: usize, out: &mut Vec<u8>) -> Outcome<()> {
    fault::check_size(stack, out.len())?;
    match stack.get(slot) {
        Value::String(bytes) => {
            match bytes.len() {
                length @ ..32 => out.push(0xa0 | length as u8),
                length @ ..256 => out.extend([0xd9, length as u8]),
                length => write_length(0xda, length, out),
            }
            out.extend_from_slice(bytes);
        }
        Value::Number(number) => write_number(number, out),
        Value::Bool(truth) => out.push(0xc2 | u8::from(truth)),
        Value::Table if depth < MAX_PACK_DEPTH => return write_table(stack, slot, depth + 1, out),
        _ => out.push(0xc0),
    }
    Ok(())
}

/// Writes `tag` and the last `bytes` of `value`.
#[inline]
fn write_tagged(tag: u8, value: u64, bytes: usize, out: &mut Vec<u8>) {
    out.push(tag);
    out.extend_from_slice(&value.to_be_bytes()[8 - bytes..]);
}

/// The tag after that of a 16-bit length is that of a 32-bit one.
fn write_length(tag: u8, length: usize, out: &mut Vec<u8>) {
    let is_long = length > u16::MAX.into();
    write_tagged(tag + u8::from(is_long), length as u64, if is_long { 4 } else { 2 }, out);
}

fn write_number(number: f64, out: &mut Vec<u8>) {
    let whole = fault::truncate(number);
    if whole as f64 != number {
        return match f64::from(number as f32) == number {
            true => write_tagged(0xca, (number as f32).to_bits().into(), 4, out),
            false => write_tagged(0xcb, number.to_bits(), 8, out),
        };
    }
    let width = match whole {
        -32..0x80 => return out.push(whole as u8),
        -0x80..0x100 => 0,
        -0x8000..0x1_0000 => 1,
        -0x8000_0000..0x1_0000_0000 => 2,
        _ => 3,
    };
    write_tagged(if whole < 0 { 0xd0 } else { 0xcc } + width, whole as u64, 1 << width, out);
}

fn write_table(stack: &mut Stack<'_>, table: Slot, depth: usize, out: &mut Vec<u8>) -> Outcome<()> {
    let (mut count, mut highest) = (0, 0.0);
    let Ok(()) = stack.for_each::<Infallible>(table, |stack, key| {
        count += 1;
        highest = match stack.get(key) {
            Value::Number(key) if key >= 1.0 && f64::from(key as i32) == key => key.max(highest),
            _ => f64::INFINITY,
        };
        Ok(())
    });
    let is_array = highest == count as f64;
    let (short_tag, long_tag) = if is_array { (0x90, 0xdc) } else { (0x80, 0xde) };
    if count < 16 {
        out.push(short_tag | count as u8)
    } else {
        write_length(long_tag, count, out)
    }
    if !is_array {
        return stack.for_each(table, |stack, key| {
            write(stack, key, depth, out)?;
            write(stack, key + 1, depth, out)
        });
    }
    for position in 1..=count {
        let item = stack.push_item(table, position as i32);
        write(stack, item, depth, out)?;
        stack.pop();
    }
    Ok(())
}

/// With neither a limit nor an offset, returns every value; otherwise first where the next starts.
fn unpack(stack: &mut Stack<'_>, run: &mut Run<'_>, limit: i64, offset: i64) -> Outcome {
    let input = copy_input(stack, 1, &mut run.tools.input)?;
    if limit < 0 || offset < 0 {
        return Err(Fault::message(format!(
            "Invalid request to unpack with offset of {offset} and limit of {}.",
            input.len()
        )));
    }
    let mut rest = input.get(offset as usize..).ok_or_else(|| {
        Fault::message(format!("Start offset {offset} greater than input length {}.", input.len()))
    })?;
    let wants_all = limit == 0 && offset == 0;
    stack.truncate(1);
    while !rest.is_empty() && (wants_all || stack.top() as i64 <= limit) {
        read(stack, &mut rest, 0)?;
    }
    if wants_all {
        return Ok(stack.top() - 1);
    }
    stack.push_number(if rest.is_empty() { -1.0 } else { (input.len() - rest.len()) as f64 });
    stack.pop_into(1);
    Ok(stack.top())
}

#[inline]
fn take<'a>(rest: &mut &'a [u8], bytes: usize) -> Outcome<&'a [u8]> {
    rest.split_off(..bytes).ok_or_else(|| Fault::message("Missing bytes in input."))
}

#[inline]
fn take_integer(rest: &mut &[u8], bytes: usize) -> Outcome<u64> {
    Ok(take(rest, bytes)?.iter().fold(0, |value, byte| value << 8 | u64::from(*byte)))
}

fn read(stack: &mut Stack<'_>, rest: &mut &[u8], depth: usize) -> Outcome<()> {
    if !stack.reserve(2) || depth > MAX_UNPACK_DEPTH {
        return Err(Fault::message(
            "stack overflow (too many return values at once; use unpack_one or unpack_limit instead.)",
        ));
    }
    let tag = take(rest, 1)?[0];
    let mut length = |bytes| take_integer(rest, bytes).map(|length| length as usize);
    match tag {
        0x00..=0x7f | 0xe0.. => stack.push_number(f64::from(tag as i8)),
        0x80..=0x9f => read_table(stack, rest, (tag & 15).into(), tag < 0x90, depth)?,
        0xa0..=0xbf => stack.push_string(take(rest, (tag & 31).into())?),
        0xc0 => stack.push_nil(),
        0xc2 | 0xc3 => stack.push_bool(tag == 0xc3),
        0xca => stack.push_number(f32::from_bits(take_integer(rest, 4)? as u32).into()),
        0xcb => stack.push_number(f64::from_bits(take_integer(rest, 8)?)),
        0xcc..=0xcf => stack.push_number(take_integer(rest, 1 << (tag - 0xcc))? as f64),
        0xd0..=0xd3 => {
            let bytes = 1 << (tag - 0xd0);
            let spare_bits = 64 - 8 * bytes;
            stack.push_number(
                ((take_integer(rest, bytes)? << spare_bits) as i64 >> spare_bits) as f64,
            );
        }
        0xd9..=0xdb => {
            let length = length(1 << (tag - 0xd9))?;
            stack.push_string(take(rest, length)?);
        }
        0xdc..=0xdf => {
            let count = length(2 << (tag & 1))?;
            read_table(stack, rest, count, tag >= 0xde, depth)?;
        }
        _ => return Err(Fault::message("Bad data format in input.")),
    }
    Ok(())
}

fn read_table(
    stack: &mut Stack<'_>,
    rest: &mut &[u8],
    count: usize,
    is_map: bool,
    depth: usize,
) -> Outcome<()> {
    // A map is not sized ahead, so that its keys come in the order that they do in Redis.
    let table = stack.push_table(if is_map { 0 } else { count.min(rest.len()) }, 0);
    for position in 1..=count {
        fault::check_memory(stack, 0)?;
        read(stack, rest, depth + 1)?;
        if !is_map {
            stack.set_item(table, position);
            continue;
        }
        read(stack, rest, depth + 1)?;
        if !stack.is_key(table + 1) {
            let key = if stack.get(table + 1) == Value::Nil { "nil" } else { "NaN" };
            return Err(Fault::message(format!("table index is {key}")));
        }
        stack.set(table);
    }
    Ok(())
}
