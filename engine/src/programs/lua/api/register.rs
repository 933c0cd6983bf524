//! `redis.register_function`, in its two forms.

use super::super::fault::{self, Fault, Outcome};
use super::super::functions::Function;
use super::super::interpreter::Purpose;
use super::super::{Flags, lossy};
use super::Run;
use crate::programs::shebang;
use crate::sys::lua::{Kept, Slot, Stack, Value};

#[derive(Default)]
struct Given {
    name: Option<Vec<u8>>,
    description: Option<Vec<u8>>,
    flags: Flags,
    code: Option<Kept>,
}

pub fn register_function(stack: &mut Stack<'_>, run: &mut Run<'_>) -> Outcome {
    let Purpose::Loading { functions, .. } = &mut run.purpose else {
        return Err(Fault::reply(
            "redis.register_function can only be called on FUNCTION LOAD command",
        ));
    };
    let Given { name, description, flags, code } = match stack.top() {
        1 => named(stack)?,
        2 => Given {
            name: Some(string(stack, 1, "first argument to")?),
            code: Some(callback(stack, 2, "second argument to")?),
            ..Given::default()
        },
        _ => return Err(Fault::reply("wrong number of arguments to redis.register_function")),
    };
    let missing =
        |what| Fault::reply(&format!("redis.register_function must get a {what} argument"));
    let name = name.ok_or_else(|| missing("function name"))?;
    let code = code.ok_or_else(|| missing("callback"))?;
    let name = shebang::check_name(&name)?;
    if functions.iter().any(|function| function.name.eq_ignore_ascii_case(&name)) {
        return Err(Fault::reply("Function already exists in the library"));
    }
    functions.push(Function { name, description, flags, code });
    Ok(0)
}

fn named(stack: &mut Stack<'_>) -> Outcome<Given> {
    if stack.get(1) != Value::Table {
        return Err(Fault::reply(
            "calling redis.register_function with a single argument is only applicable to Lua table (representing named arguments).",
        ));
    }
    let mut given = Given::default();
    stack.for_each(1, |stack, key| {
        let (name, value) = (fault::as_text(stack, key), key + 1);
        let name =
            name.ok_or_else(|| Fault::reply("unknown argument given to redis.register_function"))?;
        let name = lossy(&name).to_ascii_lowercase();
        let role = format!("{name} argument given to");
        match name.as_str() {
            "function_name" => given.name = Some(string(stack, value, &role)?),
            "description" => given.description = Some(string(stack, value, &role)?),
            "callback" => given.code = Some(callback(stack, value, &role)?),
            "flags" => given.flags = flags(stack, value)?,
            _ => return Err(Fault::reply("unknown argument given to redis.register_function")),
        }
        Ok(())
    })?;
    Ok(given)
}

fn string(stack: &Stack<'_>, slot: Slot, role: &str) -> Outcome<Vec<u8>> {
    let wrong = || Fault::reply(&format!("{role} redis.register_function must be a string"));
    fault::as_text(stack, slot).map(Vec::from).ok_or_else(wrong)
}

fn callback(stack: &mut Stack<'_>, slot: Slot, role: &str) -> Outcome<Kept> {
    if stack.get(slot) != Value::Function {
        return Err(Fault::reply(&format!("{role} redis.register_function must be a function")));
    }
    stack.push_again(slot);
    Ok(stack.keep())
}

fn flags(stack: &mut Stack<'_>, table: Slot) -> Outcome<Flags> {
    if stack.get(table) != Value::Table {
        return Err(Fault::reply(
            "flags argument to redis.register_function must be a table representing function flags",
        ));
    }
    (1..=stack.length(table)).try_fold(Flags::default(), |flags, position| {
        let item = stack.push_item(table, position as i32);
        let name = fault::describe(stack, item).to_ascii_lowercase();
        stack.pop();
        flags.with(&name).ok_or_else(|| Fault::reply("unknown flag given"))
    })
}
