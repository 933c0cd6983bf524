//! How native functions check their arguments, and fail.

use std::borrow::Cow;

use super::lossy;
use crate::error::Error;
use crate::sys::lua::{Raised, Slot, Stack, Value, write_number};

/// The digits that Lua prints.
pub const LUA_DIGITS: u8 = 14;
/// Lua's own words.
pub const NO_MEMORY: &str = "not enough memory";

/// How many results a native function has pushed.
pub type Outcome<T = usize> = Result<T, Fault>;

pub enum Fault {
    /// Raised as a string, after the place in the script.
    Message(Box<str>),
    /// The same, about an argument.
    Argument(u32, Box<str>),
    /// Raised as a table whose `err` is an error reply.
    Reply(Box<[u8]>),
}

impl Fault {
    #[cold]
    pub fn message(text: impl Into<Box<str>>) -> Self {
        Self::Message(text.into())
    }

    #[cold]
    pub fn argument(slot: Slot, text: impl Into<Box<str>>) -> Self {
        Self::Argument(slot as u32, text.into())
    }

    /// An error reply with the code `ERR`.
    #[cold]
    pub fn reply(text: &str) -> Self {
        Error::invalid(text).into()
    }

    #[cold]
    pub fn expected(stack: &Stack<'_>, slot: Slot, kind: &str) -> Self {
        Self::argument(slot, format!("{kind} expected, got {}", stack.type_name(slot)))
    }

    /// Pushes the value that stands for it.
    #[cold]
    pub fn push(self, stack: &mut Stack<'_>) -> Raised {
        if !stack.reserve(3) {
            stack.truncate(0);
        }
        let text = match self {
            Self::Reply(text) => {
                push_tagged(stack, "err", |stack| stack.push_string(text));
                return Raised;
            }
            Self::Message(text) => text.into(),
            Self::Argument(number, text) => {
                let name = stack.caller(0).map(|function| function.name).unwrap_or_default();
                format!("bad argument #{number} to '{name}' ({text})")
            }
        };
        let place = stack.caller(1).and_then(|caller| Some((caller.short_source, caller.line?)));
        let place = place.map(|(source, line)| format!("{source}:{line}: ")).unwrap_or_default();
        stack.push_string(place + &text);
        Raised
    }
}

impl From<Error> for Fault {
    #[cold]
    fn from(error: Error) -> Self {
        Self::Reply(error.to_string().into_bytes().into())
    }
}

/// Pushes a table whose one field is what `push` pushes.
#[inline]
pub fn push_tagged(stack: &mut Stack<'_>, tag: &str, push: impl FnOnce(&mut Stack<'_>)) {
    let table = stack.push_table(0, 1);
    stack.set_field(table, tag, push);
}

/// Fails if the interpreter, with `pending_bytes` more, would be over its limit.
#[inline]
pub fn check_memory(stack: &mut Stack<'_>, pending_bytes: usize) -> Outcome<()> {
    let fits =
        |stack: &Stack<'_>| stack.used_bytes().saturating_add(pending_bytes) <= stack.limit_bytes();
    if !fits(stack) {
        stack.collect_garbage();
        if !fits(stack) {
            return Err(Fault::message(NO_MEMORY));
        }
    }
    Ok(())
}

/// A string, or a number as Lua prints it.
#[inline]
pub fn as_text<'a>(stack: &'a Stack<'_>, slot: Slot) -> Option<Cow<'a, [u8]>> {
    match stack.get(slot) {
        Value::String(bytes) => Some(bytes.into()),
        Value::Number(number) => {
            let mut text = Vec::new();
            write_number(number, LUA_DIGITS, &mut text);
            Some(text.into())
        }
        _ => None,
    }
}

/// Any value, for a message.
pub fn describe(stack: &Stack<'_>, slot: Slot) -> String {
    match (as_text(stack, slot), stack.get(slot)) {
        (Some(text), _) => lossy(&text).into_owned(),
        (_, Value::Bool(truth)) => truth.to_string(),
        _ => stack.type_name(slot).into(),
    }
}

#[inline]
pub fn text<'a>(stack: &'a Stack<'_>, slot: Slot) -> Outcome<Cow<'a, [u8]>> {
    as_text(stack, slot).ok_or_else(|| Fault::expected(stack, slot, "string"))
}

#[inline]
pub fn number(stack: &Stack<'_>, slot: Slot) -> Outcome<f64> {
    stack.number(slot).ok_or_else(|| Fault::expected(stack, slot, "number"))
}

#[inline]
pub fn integer(stack: &Stack<'_>, slot: Slot) -> Outcome<i64> {
    number(stack, slot).map(truncate)
}

#[inline]
pub fn integer_or(stack: &Stack<'_>, slot: Slot, default: i64) -> Outcome<i64> {
    if stack.get(slot) == Value::Nil { Ok(default) } else { integer(stack, slot) }
}

/// C's cast on x86-64, where all that is out of range becomes the least integer.
#[inline]
pub fn truncate(number: f64) -> i64 {
    if number < i64::MAX as f64 { number as i64 } else { i64::MIN }
}

/// Fails if a buffer of this size is more than a script may use.
#[inline]
pub fn check_size(stack: &Stack<'_>, bytes: usize) -> Outcome<()> {
    if bytes > stack.limit_bytes() { Err(Fault::message(NO_MEMORY)) } else { Ok(()) }
}
