//! Compiled scripts, by their SHA-1.

use std::collections::BTreeSet;
use std::hash::{Hash, Hasher};

use nohash_hasher::{IntMap, IsEnabled};
use xxhash_rust::xxh3::xxh3_64;

use super::interpreter::Interpreter;
use super::{Flags, Status};
use crate::error::{Error, Result};
use crate::programs::shebang;
use crate::sys::lua::Kept;

/// How many scripts that came by `EVAL` are kept. Programs that build each one afresh would
/// otherwise fill the memory.
const PASSING_LIMIT: usize = 500;

/// A SHA-1, in small hexadecimal digits.
pub type Digest = [u8; 40];

/// A digest as a key. It is a hash already, and needs no strong one on top.
#[derive(PartialEq, Eq)]
struct Filed(Digest);

impl Hash for Filed {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(xxh3_64(&self.0));
    }
}

impl IsEnabled for Filed {}

#[derive(Clone, Copy)]
pub struct Script {
    pub code: Kept,
    /// None if it has no shebang.
    pub flags: Option<Flags>,
    last_use: u64,
}

#[derive(Default)]
pub struct Cache {
    interpreter: Option<Interpreter>,
    scripts: IntMap<Filed, Script>,
    /// Those that may be evicted, by a use of theirs that need not be the last.
    passing: BTreeSet<(u64, Digest)>,
    uses: u64,
}

impl Cache {
    pub fn contains(&self, digest: &[u8]) -> bool {
        parse_digest(digest).is_some_and(|digest| self.scripts.contains_key(&Filed(digest)))
    }

    /// Compiles a script unless it is there. One that `stays` is never evicted.
    pub fn add(
        &mut self,
        source: &[u8],
        stays: bool,
        status: &Status,
        memory_bytes: usize,
    ) -> Result<Digest> {
        let digest = digest(source);
        if !self.scripts.contains_key(&Filed(digest)) {
            let (flags, code) = shebang::of_script(source)?;
            let interpreter = self.interpreter.get_or_insert_with(Interpreter::for_scripts);
            let code =
                interpreter.compile(code, "@user_script", memory_bytes).map_err(|reason| {
                    Error::invalid(format!("Error compiling script (new function): {reason}"))
                })?;
            status.set_script_bytes(interpreter.used_bytes());
            self.scripts.insert(Filed(digest), Script { code, flags, last_use: self.uses });
            if !stays {
                self.make_room(status);
                self.passing.insert((self.uses, digest));
            }
            status.set_scripts(self.scripts.len());
        } else if stays {
            self.passing.retain(|(_, passing)| *passing != digest);
        }
        Ok(digest)
    }

    #[inline]
    pub fn script(&mut self, digest: &Digest) -> Result<(&mut Interpreter, Script)> {
        let found = self.interpreter.as_mut().zip(self.scripts.get_mut(&Filed(*digest)));
        let (interpreter, script) = found.ok_or_else(no_script)?;
        self.uses += 1;
        script.last_use = self.uses;
        Ok((interpreter, *script))
    }

    fn make_room(&mut self, status: &Status) -> Option<()> {
        while self.passing.len() >= PASSING_LIMIT {
            let (filed_use, digest) = self.passing.pop_first()?;
            let last_use = self.scripts.get(&Filed(digest))?.last_use;
            if last_use > filed_use {
                self.passing.insert((last_use, digest));
            } else {
                self.interpreter.as_mut()?.discard(self.scripts.remove(&Filed(digest))?.code);
                status.count_eviction();
            }
        }
        Some(())
    }
}

pub fn digest(bytes: &[u8]) -> Digest {
    let binary = sha1_smol::Sha1::from(bytes).digest().bytes();
    std::array::from_fn(|digit| {
        b"0123456789abcdef"[usize::from(binary[digit / 2] >> (4 - digit % 2 * 4) & 15)]
    })
}

#[inline]
pub fn parse_digest(text: &[u8]) -> Option<Digest> {
    let mut digest = Digest::try_from(text).ok()?;
    digest.make_ascii_lowercase();
    Some(digest)
}

pub fn no_script() -> Error {
    Error::coded("NOSCRIPT No matching script. Please use EVAL.")
}
