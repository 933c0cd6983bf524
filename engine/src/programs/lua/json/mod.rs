//! The table `cjson`, and its options.

mod decode;
mod encode;

use super::api::Natives;
use super::fault::{self, Fault, Outcome};
use crate::sys::lua::{Slot, Stack, Value};

/// No option lets tables nest deeper, since each level takes some of the thread's stack.
const MAX_DEPTH: i64 = 2000;
/// The field of a metatable that makes a table an array even when it is empty.
const ARRAY_MARK: &str = "__is_cjson_array";
const ANY: i64 = i32::MAX as i64;

pub static NATIVES: Natives = &[
    ("encode", encode::encode),
    ("decode", decode::decode),
    ("encode_sparse_array", |stack, run| {
        let options = &mut run.tools.json;
        let given = stack.top();
        check_count(stack, 3)?;
        (given..3).for_each(|_| stack.push_nil());
        switch(stack, 1, &mut options.converts_sparse, false)?;
        amount(stack, 2, &mut options.sparse_ratio, 0, ANY)?;
        amount(stack, 3, &mut options.sparse_safe, 0, ANY).map(|_| 3)
    }),
    ("encode_max_depth", |stack, run| {
        amount(check_count(stack, 1)?, 1, &mut run.tools.json.encode_depth, 1, ANY)
    }),
    ("decode_max_depth", |stack, run| {
        amount(check_count(stack, 1)?, 1, &mut run.tools.json.decode_depth, 1, ANY)
    }),
    ("encode_number_precision", |stack, run| {
        amount(check_count(stack, 1)?, 1, &mut run.tools.json.digits, 1, 14)
    }),
    ("encode_keep_buffer", |stack, run| {
        switch(check_count(stack, 1)?, 1, &mut run.tools.json.keeps_buffer, false)
    }),
    ("encode_invalid_numbers", |stack, run| {
        switch(check_count(stack, 1)?, 1, &mut run.tools.json.encodes_invalid, true)
    }),
    ("decode_invalid_numbers", |stack, run| {
        switch(check_count(stack, 1)?, 1, &mut run.tools.json.decodes_invalid, false)
    }),
    ("decode_array_with_array_mt", |stack, run| {
        switch(check_count(stack, 1)?, 1, &mut run.tools.json.marks_arrays, false)
    }),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Switch {
    Off,
    On,
    Null,
}

/// They last from script to script, as they do in Redis.
pub struct Options {
    converts_sparse: Switch,
    sparse_ratio: i64,
    sparse_safe: i64,
    encode_depth: i64,
    decode_depth: i64,
    digits: i64,
    keeps_buffer: Switch,
    encodes_invalid: Switch,
    decodes_invalid: Switch,
    marks_arrays: Switch,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            converts_sparse: Switch::Off,
            sparse_ratio: 2,
            sparse_safe: 10,
            encode_depth: 1000,
            decode_depth: 1000,
            digits: fault::LUA_DIGITS.into(),
            keeps_buffer: Switch::On,
            encodes_invalid: Switch::Off,
            decodes_invalid: Switch::On,
            marks_arrays: Switch::Off,
        }
    }
}

fn check_count<'a, 'b>(stack: &'a mut Stack<'b>, most: usize) -> Outcome<&'a mut Stack<'b>> {
    match stack.top() <= most {
        true => Ok(stack),
        false => Err(Fault::argument(most + 1, "found too many arguments")),
    }
}

fn check_one_argument(stack: &Stack<'_>) -> Outcome<()> {
    if stack.top() == 1 { Ok(()) } else { Err(Fault::argument(1, "expected 1 argument")) }
}

/// Sets an option unless its argument is nil, and pushes its value.
fn amount(stack: &mut Stack<'_>, slot: Slot, option: &mut i64, least: i64, most: i64) -> Outcome {
    let wanted = fault::integer_or(stack, slot, *option)?;
    if !(least..=most).contains(&wanted) {
        return Err(Fault::argument(1, format!("expected integer between {least} and {most}")));
    }
    *option = wanted;
    stack.push_number(wanted as f64);
    Ok(1)
}

fn switch(stack: &mut Stack<'_>, slot: Slot, option: &mut Switch, takes_null: bool) -> Outcome {
    *option = match stack.get(slot) {
        Value::Nil => *option,
        Value::Bool(true) | Value::String(b"on") => Switch::On,
        Value::Bool(false) | Value::String(b"off") => Switch::Off,
        Value::String(b"null") if takes_null => Switch::Null,
        _ => {
            let given = fault::describe(stack, slot);
            return Err(Fault::argument(slot, format!("invalid option '{given}'")));
        }
    };
    match option {
        Switch::Null => stack.push_string("null"),
        _ => stack.push_bool(*option == Switch::On),
    }
    Ok(1)
}
