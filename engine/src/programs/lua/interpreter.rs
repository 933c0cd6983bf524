//! One sandboxed Lua state, and the calls into it.

use std::time::Instant;

use super::Calls;
use super::api::{self, Tools};
use super::convert::{self, TAGS};
use super::fault::{self, Fault, NO_MEMORY};
use super::functions::Function;
use crate::args::Args;
use crate::error::{Error, Result};
use crate::reply::Reply;
use crate::sys::lua::{Guest, Kept, Raised, Slot, Stack, Value, Vm};

/// What stays at the bottom of the stack, so that no call looks it up.
const ERROR_HANDLER: Slot = 1;
/// The table behind the read-only globals.
const GLOBALS: Slot = 2;
/// The strings `KEYS` and `ARGV`.
const INPUT_NAMES: [Slot; 2] = [3, 4];
/// The strings of `TAGS`, from here on.
pub const FIRST_TAG: Slot = 5;
const BASE: Slot = FIRST_TAG + TAGS.len() - 1;

/// What the Lua code is running for.
pub enum Purpose<'r> {
    /// Setting up, or registering a library's functions.
    Loading {
        functions: &'r mut Vec<Function>,
        started: Instant,
        timeout_ms: u64,
    },
    Calling(&'r mut dyn Calls),
}

/// What native functions work with.
pub struct Run<'r> {
    pub tools: &'r mut Tools,
    pub purpose: Purpose<'r>,
}

impl Guest for Run<'_> {
    #[inline]
    fn call(&mut self, function: usize, stack: &mut Stack<'_>) -> Result<usize, Raised> {
        api::native(function)(stack, self).map_err(|fault| fault.push(stack))
    }

    fn tick(&mut self, stack: &mut Stack<'_>) -> Result<(), Raised> {
        self.check_time().map_err(|error| Fault::from(error).push(stack))
    }
}

impl Run<'_> {
    /// An error means that the code must stop.
    pub fn check_time(&mut self) -> Result<()> {
        match &mut self.purpose {
            Purpose::Calling(caller) => caller.tick(),
            Purpose::Loading { started, timeout_ms, .. } => {
                let in_time = started.elapsed().as_millis() <= (*timeout_ms).into();
                if in_time { Ok(()) } else { Err(Error::invalid("FUNCTION LOAD timeout")) }
            }
        }
    }
}

pub struct Interpreter {
    vm: Vm,
    tools: Tools,
    /// The least memory that it has used since it was last swept.
    swept_bytes: usize,
    /// For a library: the function that swaps the globals of loading for those of running.
    finish_loading: Option<Kept>,
}

impl Interpreter {
    pub fn for_scripts() -> Self {
        Self::new(false)
    }

    pub fn for_library() -> Self {
        Self::new(true)
    }

    fn new(is_library: bool) -> Self {
        let mut this =
            Self { vm: Vm::new(), tools: Tools::default(), swept_bytes: 0, finish_loading: None };
        let mut stack = this.vm.stack();
        stack.set_limit_bytes(usize::MAX);
        api::install(&mut stack);
        stack.push_native(api::ERROR_HANDLER);
        assert!(stack.compile(include_bytes!("sandbox.lua"), b"=[C]"), "the sandbox compiles");
        stack.push_bool(is_library);
        this.load(1, u64::MAX).expect("the sandbox is set up");
        let mut stack = this.vm.stack();
        stack.push_field(GLOBALS, "finish_loading");
        this.finish_loading = Some(stack.keep()).filter(|_| is_library);
        stack.push_field(GLOBALS, "globals");
        stack.pop_into(GLOBALS);
        ["KEYS", "ARGV"].iter().chain(&TAGS).for_each(|name| stack.push_string(name));
        this
    }

    #[inline]
    pub fn used_bytes(&mut self) -> usize {
        self.vm.stack().used_bytes()
    }

    pub fn compile(
        &mut self,
        code: &[u8],
        name: &str,
        memory_bytes: usize,
    ) -> Result<Kept, String> {
        self.prepare(memory_bytes);
        let mut stack = self.vm.stack();
        if stack.compile(code, name.as_bytes()) {
            return Ok(stack.keep());
        }
        let reason = fault::describe(&stack, stack.top());
        stack.pop();
        Err(reason)
    }

    /// Lua does not collect when memory is short, so earlier scripts' garbage must not count.
    #[inline]
    fn prepare(&mut self, memory_bytes: usize) {
        let mut stack = self.vm.stack();
        stack.truncate(BASE);
        stack.set_limit_bytes(memory_bytes);
        self.swept_bytes = self.swept_bytes.min(stack.used_bytes());
        if stack.used_bytes() - self.swept_bytes > memory_bytes / 8 {
            stack.collect_garbage();
            self.swept_bytes = stack.used_bytes();
        }
    }

    pub fn discard(&mut self, code: Kept) {
        self.vm.stack().discard(code);
    }

    /// Runs a library's code, and returns the functions that it registers.
    pub fn register(&mut self, code: Kept, timeout_ms: u64) -> Result<Vec<Function>, String> {
        let mut functions = Vec::new();
        for code in [code].into_iter().chain(self.finish_loading) {
            self.vm.stack().push_kept(code);
            functions.append(&mut self.load(0, timeout_ms)?);
            self.vm.stack().truncate(BASE);
        }
        Ok(functions)
    }

    fn load(&mut self, arguments: usize, timeout_ms: u64) -> Result<Vec<Function>, String> {
        let (mut stack, mut functions) = (self.vm.stack(), Vec::new());
        let purpose =
            Purpose::Loading { functions: &mut functions, started: Instant::now(), timeout_ms };
        let succeeded =
            stack.call(arguments, ERROR_HANDLER, &mut Run { tools: &mut self.tools, purpose });
        if succeeded { Ok(functions) } else { Err(failure(&mut stack).0) }
    }

    /// Runs a script or a function on its keys and its other arguments, and writes its reply.
    #[inline]
    pub fn run(
        &mut self,
        code: Kept,
        name: &[u8],
        inputs: [Args<'_>; 2],
        caller: &mut dyn Calls,
        memory_bytes: usize,
        out: &mut Reply,
    ) -> Result<()> {
        self.prepare(memory_bytes);
        let (mut stack, is_function) = (self.vm.stack(), self.finish_loading.is_some());
        stack.push_kept(code);
        for (values, name) in inputs.into_iter().zip(INPUT_NAMES) {
            if is_function {
                push_strings(&mut stack, values);
            } else {
                stack.push_again(name);
                push_strings(&mut stack, values);
                stack.set(GLOBALS);
            }
        }
        caller.prefetch();
        let mut run = Run { tools: &mut self.tools, purpose: Purpose::Calling(caller) };
        let succeeded = stack.call(if is_function { 2 } else { 0 }, ERROR_HANDLER, &mut run);
        self.tools.trim();
        if succeeded {
            return convert::write_reply(&mut stack, *caller.protocol(), out);
        }
        let (mut text, place) = failure(&mut stack);
        if let Some(place) = place {
            text += &format!(" script: {}, on {place}.", super::lossy(name));
        }
        Err(Error::coded(text))
    }
}

#[inline]
fn push_strings(stack: &mut Stack<'_>, values: Args<'_>) {
    let table = stack.push_table(values.len(), 0);
    for (position, value) in values.iter().enumerate() {
        stack.push_string(value);
        stack.set_item(table, position + 1);
    }
}

/// The error reply that the value on top stands for, and where it was raised.
#[cold]
fn failure(stack: &mut Stack<'_>) -> (String, Option<String>) {
    let error = stack.top();
    if stack.get(error) != Value::Table {
        // The handler does not run when memory is short, or when it overflows the stack itself.
        let mut text = format!("ERR {}", fault::describe(stack, error));
        if text.ends_with(NO_MEMORY) {
            text += &format!(": a script may use {} bytes", stack.limit_bytes());
        }
        stack.collect_garbage();
        return (text, None);
    }
    let [text, source, line] = ["err", "source", "line"].map(|name| {
        let field = stack.push_field(error, name);
        fault::as_text(stack, field).map(|text| super::lossy(&text).into_owned())
    });
    let place = source.zip(line).map(|(source, line)| format!("{source}:{line}"));
    (text.unwrap_or_else(|| "ERR unknown error".into()), place)
}
