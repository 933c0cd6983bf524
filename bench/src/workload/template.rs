//! Command templates, encoded once with holes of fixed width for what varies.

use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};

use super::Data;
use crate::resp;

/// The reply that a command must get. Errors never pass.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Expect {
    Any,
    Ok,
    Integer,
    /// A bulk string or a null.
    String,
    /// What `{value}` wrote to this key, or a null.
    Value,
    /// An aggregate that is not empty.
    Array,
}

#[derive(Clone, Copy)]
pub enum Hole {
    Key,
    SameKey,
    Element,
    SameElement,
    Random,
    Value,
}

pub struct Command {
    pub bytes: Vec<u8>,
    pub holes: Vec<(Hole, Range<usize>)>,
    pub expect: Expect,
}

/// One or more commands that are sent together.
pub struct Template {
    /// The commands' names.
    pub name: String,
    pub commands: Vec<Command>,
}

impl Template {
    pub fn parse(text: &str, data: &Data) -> Result<Self> {
        let words = shlex::split(text).context("a quote is not closed")?;
        let commands = || words.split(|word| word == ";");
        let names: Vec<_> = commands().filter_map(|words| words.first().cloned()).collect();
        Ok(Self {
            name: names.join("+"),
            commands: commands().map(|words| command(words, data)).collect::<Result<_>>()?,
        })
    }
}

fn command(words: &[String], data: &Data) -> Result<Command> {
    let (words, expect) = match words {
        [words @ .., arrow, kind] if arrow == "=>" => (words, expectation(kind)?),
        words => (words, Expect::Any),
    };
    ensure!(!words.is_empty(), "a command is empty");
    let expanded = words.iter().map(|word| expand(word, data)).collect::<Result<Vec<_>>>()?;
    let (words, holes): (Vec<_>, Vec<_>) = expanded.into_iter().unzip();
    let mut bytes = Vec::new();
    let starts = resp::encode(&words, &mut bytes);
    let holes = holes.into_iter().zip(starts).flat_map(|(holes, start)| {
        holes.into_iter().map(move |(hole, at)| (hole, start + at.start..start + at.end))
    });
    Ok(Command { bytes, holes: holes.collect(), expect })
}

fn expectation(kind: &str) -> Result<Expect> {
    Ok(match kind {
        "ok" => Expect::Ok,
        "integer" => Expect::Integer,
        "string" => Expect::String,
        "value" => Expect::Value,
        "array" => Expect::Array,
        _ => bail!("{kind:?} is no kind of reply: use ok, integer, string, value or array"),
    })
}

type Expanded = (Vec<u8>, Vec<(Hole, Range<usize>)>);

fn expand(mut word: &str, data: &Data) -> Result<Expanded> {
    let (mut bytes, mut holes) = (Vec::new(), Vec::new());
    while let Some((before, rest)) = word.split_once('{') {
        bytes.extend(before.bytes());
        let (name, after) = rest.split_once('}').unwrap_or_default();
        if let Some((hole, width)) = placeholder(name, data)? {
            holes.push((hole, bytes.len()..bytes.len() + width));
            bytes.resize(bytes.len() + width, b'0');
            word = after;
        } else {
            // A hash tag, or a table in a script.
            bytes.push(b'{');
            word = rest;
        }
    }
    bytes.extend(word.bytes());
    Ok((bytes, holes))
}

fn placeholder(text: &str, data: &Data) -> Result<Option<(Hole, usize)>> {
    let (name, width) = text.split_once(':').unwrap_or((text, "12"));
    let (hole, count) = match name {
        "value" if text == name => return Ok(Some((Hole::Value, data.value_bytes))),
        "key" => (Hole::Key, data.keys),
        "same-key" => (Hole::SameKey, data.keys),
        "element" => (Hole::Element, data.elements),
        "same-element" => (Hole::SameElement, data.elements),
        "random" => (Hole::Random, 1),
        _ => return Ok(None),
    };
    let width = width.parse().ok().filter(|width| (1..=12).contains(width));
    let width: u32 = width.with_context(|| format!("the width in {{{text}}} must be 1 to 12"))?;
    ensure!(count <= 10u64.pow(width), "{{{text}}} has too few digits for {count} numbers");
    Ok(Some((hole, width as usize)))
}
