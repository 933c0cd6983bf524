//! The `#!lua` line that starts a library, and may start a script.

use crate::error::{Error, Result};

/// What a script or a function declares about itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flags(u8);

impl Flags {
    /// It only reads.
    pub const NO_WRITES: Self = Self(1);
    /// It runs when memory is exhausted.
    pub const ALLOW_OOM: Self = Self(2);
    /// It runs on a replica that has lost its primary.
    pub const ALLOW_STALE: Self = Self(4);
    /// By their bits. The last two mean nothing outside a cluster.
    const NAMES: [&str; 5] =
        ["no-writes", "allow-oom", "allow-stale", "no-cluster", "allow-cross-slot-keys"];

    /// Whether it has that flag.
    #[inline]
    pub fn has(self, flag: Self) -> bool {
        self.0 & flag.0 != 0
    }

    /// These flags and the one called `name`, if there is such a flag.
    pub fn with(self, name: &str) -> Option<Self> {
        Self::NAMES.iter().position(|known| *known == name).map(|bit| Self(self.0 | 1 << bit))
    }

    /// The flags' names.
    pub fn names(self) -> Vec<&'static str> {
        let named = Self::NAMES.into_iter().enumerate();
        named.filter(|(bit, _)| self.has(Self(1 << bit))).map(|(_, name)| name).collect()
    }
}

/// The words of the first line, and the code from that line's end on, so that lines keep their numbers.
fn split(source: &[u8]) -> Option<(Vec<String>, &[u8])> {
    let (line, code) = source.split_at(memchr::memchr(b'\n', source)?);
    let line = String::from_utf8_lossy(line);
    Some((line.split_ascii_whitespace().map(|word| word.replace(['"', '\''], "")).collect(), code))
}

/// A script's flags, if it has a shebang, and its code.
#[cfg(feature = "lua")]
pub fn of_script(source: &[u8]) -> Result<(Option<Flags>, &[u8])> {
    if !source.starts_with(b"#!") {
        return Ok((None, source));
    }
    let (words, code) = split(source).ok_or_else(|| Error::invalid("Invalid script shebang"))?;
    if words[0] != "#!lua" {
        return Err(Error::invalid(format!("Unexpected engine in script shebang: {}", words[0])));
    }
    let mut flags = Flags::default();
    for word in &words[1..] {
        let names = word.strip_prefix("flags=");
        let names =
            names.ok_or_else(|| Error::invalid(format!("Unknown lua shebang option: {word}")))?;
        for name in names.split(',').filter(|_| !names.is_empty()) {
            let unknown = || Error::invalid(format!("Unexpected flag in script shebang: {name}"));
            flags = flags.with(name).ok_or_else(unknown)?;
        }
    }
    Ok((Some(flags), code))
}

/// A library's name and code.
pub fn of_library(source: &[u8]) -> Result<(String, &[u8])> {
    if !source.starts_with(b"#!") {
        return Err(Error::invalid("Missing library metadata"));
    }
    let (words, code) = split(source).ok_or_else(|| Error::invalid("Invalid library metadata"))?;
    let mut name = None;
    for word in &words[1..] {
        let given = word.split_once('=').filter(|(key, _)| key.eq_ignore_ascii_case("name"));
        let invalid = || Error::invalid(format!("Invalid metadata value given: {word}"));
        if name.replace(given.ok_or_else(invalid)?.1).is_some() {
            let reason = "Invalid metadata value, name argument was given multiple times";
            return Err(Error::invalid(reason));
        }
    }
    let name = name.ok_or_else(|| Error::invalid("Library name was not given"))?;
    let (name, engine) = (check_name(name.as_bytes())?, &words[0][2..]);
    if !engine.eq_ignore_ascii_case("lua") {
        return Err(Error::invalid(format!("Engine '{engine}' not found")));
    }
    Ok((name, code))
}

/// A library's or a function's name, if it is a valid one.
pub fn check_name(name: &[u8]) -> Result<String> {
    if name.is_empty() || !name.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_') {
        return Err(Error::invalid(
            "Library names can only contain letters, numbers, or underscores(_) and must be at least one character long",
        ));
    }
    Ok(String::from_utf8_lossy(name).into_owned())
}
