//! A library's functions. Each library has an interpreter of its own, which goes when it does.

use std::collections::HashMap;

use smallvec::SmallVec;

use super::interpreter::Interpreter;
use super::{Flags, Status, memory_limit_bytes};
use crate::error::{Error, Result};
use crate::programs::libraries::{Libraries, Library};
use crate::shard::Settings;
use crate::sys::lua::Kept;

const LOAD_TIMEOUT_MS: u64 = 500;

pub struct Function {
    pub name: String,
    pub description: Option<Vec<u8>>,
    pub flags: Flags,
    pub code: Kept,
}

pub struct Compiled {
    interpreter: Interpreter,
    pub functions: Vec<Function>,
    loaded_bytes: usize,
}

impl Compiled {
    /// Runs a library's code, which registers its functions, within the limits of any `settings`.
    pub fn new(code: &[u8], settings: Option<&Settings>) -> Result<Self> {
        let (timeout_ms, memory_bytes) = match settings {
            None => (u64::MAX, usize::MAX),
            Some(settings) => (LOAD_TIMEOUT_MS, memory_limit_bytes(settings)),
        };
        let mut interpreter = Interpreter::for_library();
        let code = interpreter
            .compile(code, "@user_function", memory_bytes)
            .map_err(|reason| Error::invalid(format!("Error compiling function: {reason}")))?;
        let functions = interpreter
            .register(code, timeout_ms)
            .map_err(|reason| Error::invalid(format!("Error registering functions: {reason}")))?;
        if functions.is_empty() {
            return Err(Error::invalid("No functions registered"));
        }
        Ok(Self { loaded_bytes: interpreter.used_bytes(), interpreter, functions })
    }
}

/// Each function's library and position there, by its name in small letters.
#[derive(Default)]
pub struct Directory(HashMap<Vec<u8>, (String, usize)>);

impl Directory {
    /// The directory of these libraries, unless two of their functions share a name.
    pub fn new<'a>(libraries: impl Iterator<Item = &'a Library>, status: &Status) -> Result<Self> {
        let (mut places, mut count, mut bytes) = (HashMap::new(), 0, 0);
        for library in libraries {
            for (position, Function { name, .. }) in library.compiled.functions.iter().enumerate() {
                let place = (library.name.clone(), position);
                if places.insert(name.to_ascii_lowercase().into_bytes(), place).is_some() {
                    return Err(Error::invalid(format!("Function {name} already exists")));
                }
            }
            (count, bytes) = (count + 1, bytes + library.compiled.loaded_bytes);
        }
        status.set_libraries(count, places.len(), bytes);
        Ok(Self(places))
    }
}

impl Libraries {
    #[inline]
    pub fn function(&mut self, name: &[u8]) -> Result<(&mut Interpreter, &Function)> {
        let mut name = SmallVec::<[u8; 64]>::from_slice(name);
        name.make_ascii_lowercase();
        let found = self.directory.0.get(&name[..]).and_then(|(library, position)| {
            let compiled = &mut self.by_name.get_mut(library)?.compiled;
            Some((&mut compiled.interpreter, &compiled.functions[*position]))
        });
        found.ok_or_else(|| Error::invalid("Function not found"))
    }
}
