//! Commands on streams and their consumer groups.

pub mod add;
pub mod claim;
pub mod edit;
pub mod group;
mod ids;
pub mod info;
pub mod pending;
pub mod range;
pub mod read;
pub mod read_group;
mod trim;

use super::prelude::*;
use crate::value::stream::{Entry, Id};

impl Respond for Id {
    #[inline(always)]
    fn respond(self, out: &mut Reply) {
        out.bulk(&self.text()[..]);
    }
}

impl Respond for Entry<'_> {
    #[inline]
    fn respond(self, out: &mut Reply) {
        let fields = self.fields();
        out.array(2);
        out.value(self.id);
        out.array(fields.len() * 2);
        for (name, value) in fields {
            out.bulk(name);
            out.bulk(value);
        }
    }
}

/// Writes an array of `items`, whose number is not known beforehand, and returns that number.
#[inline]
fn reply_each<T>(
    out: &mut Reply,
    items: impl Iterator<Item = T>,
    mut write: impl FnMut(&mut Reply, T),
) -> usize {
    let mark = out.mark();
    let count = items.map(|item| write(out, item)).count();
    out.insert_at(mark, |out| out.array(count));
    count
}

/// `tail` ends the sentence.
fn no_key_or_group(key: &[u8], group: &[u8], tail: &str) -> Error {
    let (key, group) = (String::from_utf8_lossy(key), String::from_utf8_lossy(group));
    Error::NoSuchGroup(format!("No such key '{key}' or consumer group '{group}'{tail}").into())
}

fn no_group(key: &[u8], group: &[u8]) -> Error {
    let (key, group) = (String::from_utf8_lossy(key), String::from_utf8_lossy(group));
    Error::NoSuchGroup(format!("No such consumer group '{group}' for key name '{key}'").into())
}

fn subcommand_syntax(command: &str, subcommand: &str) -> Error {
    Error::invalid(format!(
        "unknown subcommand or wrong number of arguments for '{subcommand}'. Try {command} HELP."
    ))
}
