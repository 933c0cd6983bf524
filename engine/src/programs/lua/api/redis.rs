//! The table `redis`, which is also called `server`.

use super::super::fault::{self, Fault, Outcome, push_tagged};
use super::super::interpreter::Purpose;
use super::super::{Calls, cache, convert, lossy};
use super::{Natives, Run};
use crate::args::Request;
use crate::reply::Protocol;
use crate::sys::lua::{Stack, Value};
use crate::value::number::Text;

/// A command's arguments are bounded like a client's.
const MAX_REQUEST_BYTES: usize = 1 << 30;
/// A reply this large took long enough to be worth a look at the clock.
const SLOW_REPLY_BYTES: usize = 16 << 10;

pub static NATIVES: Natives = &[
    ("call", call),
    ("pcall", |stack, run| call(stack, run).or_else(|fault| returned(stack, fault))),
    ("error_reply", error_reply),
    ("status_reply", status_reply),
    ("sha1hex", sha1_hex),
    ("log", log),
    ("setresp", set_protocol),
    ("set_repl", set_replication),
    ("acl_check_cmd", check_rights),
];

/// Gives a fault to the script as a result.
fn returned(stack: &mut Stack<'_>, fault: Fault) -> Outcome {
    fault.push(stack);
    Ok(1)
}

#[inline]
fn caller<'p>(purpose: &'p mut Purpose<'_>) -> Outcome<&'p mut dyn Calls> {
    match purpose {
        Purpose::Calling(caller) => Ok(*caller),
        Purpose::Loading { .. } => Err(Fault::reply("this can only be called inside a script")),
    }
}

/// Takes all the arguments off the stack.
#[inline]
fn take_request(stack: &mut Stack<'_>, request: &mut Request) -> Outcome<()> {
    if stack.top() == 0 {
        return Err(Fault::reply("Please specify at least one argument for this redis lib call"));
    }
    request.clear(usize::MAX);
    for slot in 1..=stack.top() {
        match stack.get(slot) {
            Value::String(bytes) if request.bytes() + bytes.len() > MAX_REQUEST_BYTES => {
                return Err(Fault::reply("a command's arguments must be under 1 GiB in all"));
            }
            Value::String(bytes) => request.push(bytes),
            // Adding zero drops the sign of a negative zero.
            Value::Number(number) => request.push(&Text::float(number + 0.0)),
            _ => {
                return Err(Fault::reply(
                    "Lua redis lib command arguments must be strings or integers",
                ));
            }
        }
    }
    stack.truncate(0);
    Ok(())
}

fn call(stack: &mut Stack<'_>, run: &mut Run<'_>) -> Outcome {
    let (caller, tools) = (caller(&mut run.purpose)?, &mut *run.tools);
    take_request(stack, &mut tools.request)?;
    tools.reply.bytes.clear();
    caller.call(tools.request.args(), &mut tools.reply)?;
    let mut reply = &tools.reply.bytes[..];
    if let [b'-', text @ .., _, _] = reply {
        return Err(Fault::Reply(text.into()));
    }
    if reply.len() > SLOW_REPLY_BYTES {
        caller.tick()?;
    }
    fault::check_memory(stack, reply.len())?;
    convert::push_reply(stack, &mut reply);
    Ok(1)
}

fn only_string(stack: &Stack<'_>) -> Outcome<Vec<u8>> {
    match stack.get(1) {
        Value::String(text) if stack.top() == 1 => Ok(text.to_vec()),
        _ => Err(Fault::reply("wrong number or type of arguments")),
    }
}

fn error_reply(stack: &mut Stack<'_>, _: &mut Run<'_>) -> Outcome {
    let fault = only_string(stack).map_or_else(
        |fault| fault,
        |text| {
            let text = text.strip_prefix(b"-").unwrap_or(&text);
            // The first word is the code, unless it is the only one.
            let code: &[u8] = if text.contains(&b' ') { b"" } else { b"ERR " };
            Fault::Reply([code, convert::without_line_end(text)].concat().into())
        },
    );
    returned(stack, fault)
}

fn status_reply(stack: &mut Stack<'_>, _: &mut Run<'_>) -> Outcome {
    match only_string(stack) {
        Ok(_) => push_tagged(stack, "ok", |stack| stack.push_again(1)),
        Err(fault) => return returned(stack, fault),
    }
    Ok(1)
}

fn sha1_hex(stack: &mut Stack<'_>, _: &mut Run<'_>) -> Outcome {
    if stack.top() != 1 {
        return Err(Fault::reply("wrong number of arguments"));
    }
    stack.push_string(cache::digest(&fault::as_text(stack, 1).unwrap_or_default()));
    Ok(1)
}

fn log(stack: &mut Stack<'_>, _: &mut Run<'_>) -> Outcome {
    if stack.top() < 2 {
        return Err(Fault::reply("redis.log() requires two arguments or more."));
    }
    let level = stack.number(1);
    let level =
        level.ok_or_else(|| Fault::reply("First argument must be a number (log level)."))?;
    let words: Vec<_> = (2..=stack.top()).filter_map(|slot| fault::as_text(stack, slot)).collect();
    fault::check_size(stack, words.iter().map(|word| word.len()).sum())?;
    let line = words.join(&b' ');
    let line = lossy(&line);
    let line = line.escape_debug();
    match level as i32 {
        0 => tracing::trace!("script: {line}"),
        1 => tracing::debug!("script: {line}"),
        2 => tracing::info!("script: {line}"),
        3 => tracing::warn!("script: {line}"),
        _ => return Err(Fault::reply("Invalid log level.")),
    }
    Ok(0)
}

fn only_integer(stack: &Stack<'_>, function: &str) -> Outcome<i32> {
    if stack.top() != 1 {
        return Err(Fault::reply(&format!("redis.{function}() requires one argument.")));
    }
    Ok(stack.number(1).unwrap_or_default() as i32)
}

fn set_protocol(stack: &mut Stack<'_>, run: &mut Run<'_>) -> Outcome {
    *caller(&mut run.purpose)?.protocol() = match only_integer(stack, "setresp")? {
        2 => Protocol::Resp2,
        3 => Protocol::Resp3,
        _ => return Err(Fault::reply("RESP version must be 2 or 3.")),
    };
    Ok(0)
}

/// The log is replayed exactly, so it cannot do without some of the effects.
fn set_replication(stack: &mut Stack<'_>, _: &mut Run<'_>) -> Outcome {
    match only_integer(stack, "set_repl")? {
        3 => Ok(0),
        0..3 => {
            Err(Fault::reply("Only REPL_ALL is supported: every effect is logged and replicated."))
        }
        _ => Err(Fault::reply(
            "Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.",
        )),
    }
}

fn check_rights(stack: &mut Stack<'_>, run: &mut Run<'_>) -> Outcome {
    take_request(stack, &mut run.tools.request)?;
    stack.push_bool(caller(&mut run.purpose)?.permits(run.tools.request.args())?);
    Ok(1)
}
