//! Replacements and guards for Lua's own functions, and the sandbox's helpers.

use super::super::fault::{self, Fault, Outcome, push_tagged};
use super::{Natives, Run, copy_input, register};
use crate::sys::lua::{Slot, Stack, Value};

/// Lua's matcher recurses, without a limit, for each repetition and capture in a pattern.
const MAX_PATTERN_DEPTH: usize = 5000;
const READ_ONLY: &str = "Attempt to modify a readonly table";

pub static INTERNAL: Natives = &[
    ("handle_error", handle_error),
    ("register_function", register::register_function),
    ("refuse_write", |_, _| Err(Fault::message(READ_ONLY))),
    ("refuse_read", |stack, _| {
        let name = fault::describe(stack, 2);
        Err(Fault::message(format!(
            "Script attempted to access nonexistent global variable '{name}'"
        )))
    }),
    ("is_stopping", |stack, run| {
        stack.push_bool(run.check_time().is_err());
        Ok(1)
    }),
];
pub static GLOBALS: Natives = &[("loadstring", load_string), ("unpack", unpack)];
pub static GLOBAL_GUARDS: Natives = &[
    ("rawset", refuse_frozen),
    ("setmetatable", refuse_frozen),
    ("rawget", thaw_a_copy),
    ("pairs", thaw_a_copy),
];
pub static TABLE_GUARDS: Natives = &[("insert", refuse_frozen)];
pub static STRING_GUARDS: Natives = &[
    ("find", check_pattern),
    ("match", check_pattern),
    ("gmatch", check_pattern),
    ("gsub", check_pattern),
];
pub static MATH: Natives = &[
    ("random", random),
    ("randomseed", |stack, run| {
        run.tools.random = Rand48(u64::from(fault::integer(stack, 1)? as u32) << 16 | 0x330e);
        Ok(0)
    }),
];

/// Makes any error a table, and notes in it where the script was.
fn handle_error(stack: &mut Stack<'_>, _: &mut Run<'_>) -> Outcome {
    if stack.get(1) != Value::Table {
        let text = fault::as_text(stack, 1).map(Vec::from);
        let text = text.unwrap_or_else(|| fault::describe(stack, 1).into());
        push_tagged(stack, "err", |stack| stack.push_string([b"ERR ", &text[..]].concat()));
    } else {
        stack.push_shallow_copy(1);
    }
    let error = stack.top();
    let mut callers = (1..=4).map_while(|level| stack.caller(level));
    let place = callers.find_map(|caller| {
        Some((caller.line?, caller.source)).filter(|(_, source)| source != "=[C]")
    });
    if let Some((line, source)) = place {
        stack.set_field(error, "source", |stack| stack.push_string(source));
        stack.set_field(error, "line", |stack| stack.push_number(line.into()));
    }
    Ok(1)
}

/// Pushes the table behind the first argument, if that is read-only.
#[inline]
fn push_frozen_contents(stack: &mut Stack<'_>) -> Option<Slot> {
    let top = Some(stack.top()).filter(|top| *top > 0 && stack.reserve(8))?;
    let metatable = stack.push_metatable(1)?;
    let (mark, contents) = (stack.push_item(metatable, 1), stack.push_field(metatable, "__index"));
    if (stack.get(mark), stack.get(contents)) == (Value::Null, Value::Table) {
        return Some(contents);
    }
    stack.truncate(top);
    None
}

fn refuse_frozen(stack: &mut Stack<'_>, _: &mut Run<'_>) -> Outcome {
    push_frozen_contents(stack).map_or(Ok(0), |_| Err(Fault::message(READ_ONLY)))
}

fn thaw_a_copy(stack: &mut Stack<'_>, _: &mut Run<'_>) -> Outcome {
    let top = stack.top();
    if let Some(contents) = push_frozen_contents(stack) {
        stack.push_shallow_copy(contents);
        stack.pop_into(1);
        stack.truncate(top);
    }
    Ok(0)
}

fn check_pattern(stack: &mut Stack<'_>, _: &mut Run<'_>) -> Outcome {
    match stack.get(2) {
        Value::String(pattern)
            if pattern.len() > MAX_PATTERN_DEPTH
                && pattern.iter().filter(|byte| b"?*+-()".contains(byte)).count()
                    > MAX_PATTERN_DEPTH =>
        {
            Err(Fault::message("pattern too complex"))
        }
        _ => Ok(0),
    }
}

fn load_string(stack: &mut Stack<'_>, run: &mut Run<'_>) -> Outcome {
    let source = copy_input(stack, 1, &mut run.tools.input)?;
    let name = fault::as_text(stack, 2).map(Vec::from);
    stack.push_nil();
    Ok(if stack.compile(source, name.as_deref().unwrap_or(source)) { 1 } else { 2 })
}

/// Lua's own overflows when it counts a wide range.
fn unpack(stack: &mut Stack<'_>, _: &mut Run<'_>) -> Outcome {
    if stack.get(1) != Value::Table {
        return Err(Fault::expected(stack, 1, "table"));
    }
    let first = fault::integer_or(stack, 2, 1)? as i32;
    let last = fault::integer_or(stack, 3, stack.length(1) as i64)? as i32;
    let count = (i64::from(last) - i64::from(first) + 1).max(0) as usize;
    if !stack.reserve(count) {
        return Err(Fault::message("too many results to unpack"));
    }
    for position in first..=last {
        stack.push_item(1, position);
    }
    Ok(count)
}

/// POSIX's generator, so that a seed gives the numbers that it gives in Redis.
pub struct Rand48(u64);

impl Default for Rand48 {
    fn default() -> Self {
        Self(0x1234_abcd_330e)
    }
}

fn random(stack: &mut Stack<'_>, run: &mut Run<'_>) -> Outcome {
    let Rand48(state) = &mut run.tools.random;
    *state = state.wrapping_mul(0x5_deec_e66d).wrapping_add(11) & ((1 << 48) - 1);
    let fraction = ((*state >> 17) % i32::MAX as u64) as f64 / f64::from(i32::MAX);
    let bound = |slot| fault::integer(stack, slot).map(|bound| f64::from(bound as i32));
    let (least, most) = match stack.top() {
        0 => {
            stack.push_number(fraction);
            return Ok(1);
        }
        1 => (1.0, bound(1)?),
        2 => (bound(1)?, bound(2)?),
        _ => return Err(Fault::message("wrong number of arguments")),
    };
    if least > most {
        return Err(Fault::argument(stack.top(), "interval is empty"));
    }
    stack.push_number((fraction * (most - least + 1.0)).floor() + least);
    Ok(1)
}
