//! The functions that Rust gives to Lua.

mod base;
mod bit;
mod msgpack;
mod packing;
mod redis;
mod register;

use super::fault::Outcome;
use super::interpreter::Run;
use super::json;
use crate::args::Request;
use crate::reply::Reply;
use crate::sys::lua::{Stack, Value};

/// An interpreter keeps this much of each buffer between scripts.
const KEEP_BYTES: usize = 64 << 10;

pub type Native = fn(&mut Stack<'_>, &mut Run<'_>) -> Outcome;
pub type Natives = &'static [(&'static str, Native)];

#[derive(PartialEq)]
enum Role {
    /// They are added, or replace Lua's own.
    Function,
    /// They check the arguments of Lua's own function of that name, which then runs.
    Guard,
}

/// By the global table that they go into. A function's number is its place here.
static LIBRARIES: [(&str, Role, Natives); 11] = [
    ("internal", Role::Function, base::INTERNAL),
    ("_G", Role::Function, base::GLOBALS),
    ("_G", Role::Guard, base::GLOBAL_GUARDS),
    ("table", Role::Guard, base::TABLE_GUARDS),
    ("string", Role::Guard, base::STRING_GUARDS),
    ("math", Role::Function, base::MATH),
    ("redis", Role::Function, redis::NATIVES),
    ("cjson", Role::Function, json::NATIVES),
    ("cmsgpack", Role::Function, msgpack::NATIVES),
    ("struct", Role::Function, packing::NATIVES),
    ("bit", Role::Function, bit::NATIVES),
];

/// The number of the first internal function.
pub const ERROR_HANDLER: usize = 0;

#[inline]
pub fn native(number: usize) -> Native {
    LIBRARIES[number >> 8].2[number & 255].1
}

/// Puts every native function among the globals.
pub fn install(stack: &mut Stack<'_>) {
    let globals = stack.push_globals();
    for (place, (library, role, natives)) in LIBRARIES.iter().enumerate() {
        let mut table = stack.push_field(globals, library);
        if stack.get(table) == Value::Nil {
            table = stack.push_table(0, 0);
            stack.set_field(globals, library, |stack| stack.push_again(table));
        }
        for (position, (name, _)) in natives.iter().enumerate() {
            stack.set_field(table, name, |stack| {
                if *role == Role::Guard {
                    stack.push_field(table, name);
                    stack.guard(place << 8 | position);
                } else {
                    stack.push_native(place << 8 | position);
                }
            });
        }
        if *library == "cjson" {
            stack.set_field(table, "null", Stack::push_null);
        }
    }
    stack.truncate(globals - 1);
}

/// What native functions keep from call to call.
#[derive(Default)]
pub struct Tools {
    request: Request,
    reply: Reply,
    /// A copy of what is being decoded, and what is being encoded.
    pub input: Vec<u8>,
    pub output: Vec<u8>,
    pub json: json::Options,
    random: base::Rand48,
}

impl Tools {
    #[inline]
    pub fn trim(&mut self) {
        self.request.clear(KEEP_BYTES);
        for buffer in [&mut self.reply.bytes, &mut self.input, &mut self.output] {
            buffer.clear();
            buffer.shrink_to(KEEP_BYTES);
        }
    }
}

/// Copies a string argument, so that values can be pushed while it is read.
pub fn copy_input<'a>(stack: &Stack<'_>, slot: usize, input: &'a mut Vec<u8>) -> Outcome<&'a [u8]> {
    input.clear();
    input.extend_from_slice(&super::fault::text(stack, slot)?);
    Ok(input)
}
