//! Lua values as JSON.

use super::super::fault::{self, Fault, Outcome};
use super::super::interpreter::Run;
use super::{ARRAY_MARK, MAX_DEPTH, Options, Switch};
use crate::sys::lua::{Slot, Stack, Value, write_number};

/// What follows the backslash that a byte needs, or zero.
static ESCAPES: [u8; 256] = {
    let (mut escapes, mut byte) = ([0; 256], 0);
    while byte < 256 {
        escapes[byte] = match byte as u8 {
            8 => b'b',
            b'\t' => b't',
            b'\n' => b'n',
            12 => b'f',
            b'\r' => b'r',
            ..32 | 127 => b'u',
            byte @ (b'"' | b'/' | b'\\') => byte,
            _ => 0,
        };
        byte += 1;
    }
    escapes
};

pub fn encode(stack: &mut Stack<'_>, run: &mut Run<'_>) -> Outcome {
    super::check_one_argument(stack)?;
    let (options, out) = (&run.tools.json, &mut run.tools.output);
    out.clear();
    Encoder { options, out }.value(stack, 1, 0)?;
    fault::check_memory(stack, out.len())?;
    stack.push_string(&out);
    if options.keeps_buffer == Switch::Off {
        *out = Vec::new();
    }
    Ok(1)
}

struct Encoder<'a> {
    options: &'a Options,
    out: &'a mut Vec<u8>,
}

fn refusal(stack: &Stack<'_>, slot: Slot, reason: &str) -> Fault {
    Fault::message(format!("Cannot serialise {}: {reason}", stack.type_name(slot)))
}

impl Encoder<'_> {
    fn value(&mut self, stack: &mut Stack<'_>, slot: Slot, depth: i64) -> Outcome<()> {
        fault::check_size(stack, self.out.len())?;
        match stack.get(slot) {
            Value::String(bytes) => self.string(bytes),
            Value::Number(number) => self.number(number)?,
            Value::Bool(true) => self.out.extend_from_slice(b"true"),
            Value::Bool(false) => self.out.extend_from_slice(b"false"),
            Value::Nil | Value::Null => self.out.extend_from_slice(b"null"),
            Value::Table => self.table(stack, slot, depth + 1)?,
            Value::Function | Value::Thread => {
                return Err(refusal(stack, slot, "type not supported"));
            }
        }
        Ok(())
    }

    fn string(&mut self, mut rest: &[u8]) {
        self.out.reserve(rest.len() + 2);
        self.out.push(b'"');
        while let Some(plain) = rest.iter().position(|byte| ESCAPES[usize::from(*byte)] != 0) {
            let (byte, escape) = (rest[plain], ESCAPES[usize::from(rest[plain])]);
            self.out.extend_from_slice(&rest[..plain]);
            self.out.extend([b'\\', escape]);
            if escape == b'u' {
                let digit = |value: u8| b"0123456789abcdef"[usize::from(value)];
                self.out.extend([b'0', b'0', digit(byte >> 4), digit(byte & 15)]);
            }
            rest = &rest[plain + 1..];
        }
        self.out.extend_from_slice(rest);
        self.out.push(b'"');
    }

    fn number(&mut self, number: f64) -> Outcome<()> {
        match (number.is_finite(), self.options.encodes_invalid) {
            (false, Switch::Off) => {
                return Err(Fault::message("Cannot serialise number: must not be NaN or Inf"));
            }
            (false, Switch::Null) => self.out.extend_from_slice(b"null"),
            _ if number.is_nan() => self.out.extend_from_slice(b"nan"),
            _ => write_number(number, self.options.digits as u8, self.out),
        }
        Ok(())
    }

    fn table(&mut self, stack: &mut Stack<'_>, table: Slot, depth: i64) -> Outcome<()> {
        if depth > self.options.encode_depth.min(MAX_DEPTH) {
            return Err(Fault::message(format!("Cannot serialise, excessive nesting ({depth})")));
        }
        let length = self.array_length(stack, table)?;
        self.out.push(if length.is_some() { b'[' } else { b'{' });
        match length {
            Some(length) => (1..=length).try_for_each(|position| {
                let item = stack.push_item(table, position);
                self.value(stack, item, depth)?;
                stack.pop();
                self.out.push(b',');
                Ok(())
            }),
            None => stack.for_each(table, |stack, key| self.field(stack, key, depth)),
        }?;
        self.out.pop_if(|last| *last == b',');
        self.out.push(if length.is_some() { b']' } else { b'}' });
        Ok(())
    }

    fn field(&mut self, stack: &mut Stack<'_>, key: Slot, depth: i64) -> Outcome<()> {
        match stack.get(key) {
            Value::String(name) => self.string(name),
            Value::Number(number) => {
                self.out.push(b'"');
                self.number(number)?;
                self.out.push(b'"');
            }
            _ => return Err(refusal(stack, key, "table key must be a number or string")),
        }
        self.out.push(b':');
        self.value(stack, key + 1, depth)?;
        self.out.push(b',');
        Ok(())
    }

    /// None if the table is written as an object.
    fn array_length(&self, stack: &mut Stack<'_>, table: Slot) -> Outcome<Option<i32>> {
        if let Some(metatable) = stack.push_metatable(table) {
            let mark = stack.push_field(metatable, ARRAY_MARK);
            let is_marked = !matches!(stack.get(mark), Value::Nil | Value::Bool(false));
            stack.truncate(metatable - 1);
            if is_marked {
                return Ok(Some(stack.length(table) as i32));
            }
        }
        let (mut count, mut highest) = (0, 0);
        let all_positions = stack.for_each(table, |stack, key| match stack.get(key) {
            Value::Number(key) if key >= 1.0 && f64::from(key as i32) == key => {
                (count, highest) = (count + 1, highest.max(key as i64));
                Ok(())
            }
            _ => Err(()),
        });
        let Options { sparse_ratio, sparse_safe, converts_sparse, .. } = *self.options;
        let is_sparse = sparse_ratio > 0 && highest > count * sparse_ratio && highest > sparse_safe;
        if all_positions.is_ok() && is_sparse && converts_sparse == Switch::Off {
            return Err(refusal(stack, table, "excessively sparse array"));
        }
        Ok((all_positions.is_ok() && count > 0 && !is_sparse).then_some(highest as i32))
    }
}
