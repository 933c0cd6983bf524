//! Making and removing consumer groups and consumers.

use super::{ids, no_group, subcommand_syntax};
use crate::commands::TABLE;
use crate::commands::prelude::*;
use crate::value::stream::{Group, Id, Stream};

commands! { Stream;
    /// Makes a group that reads what follows an ID, or `$`. Options: MKSTREAM, ENTRIESREAD count.
    "XGROUP|CREATE" => create(key: Key<Write>, group: &[u8], id: &[u8], options: Args) -> (), [DenyOom];
    /// Moves a group to an ID, or `$`. Option: ENTRIESREAD count.
    "XGROUP|SETID" => set_id(key: Key<Write>, group: &[u8], id: &[u8], options: Args) -> (), [];
    /// Removes a group, with its consumers and pending entries.
    "XGROUP|DESTROY" => destroy(key: Key<Write>, group: &[u8]) -> bool, [];
    /// Adds a consumer to a group.
    "XGROUP|CREATECONSUMER" => create_consumer(key: Key<Write>, group: &[u8], consumer: &[u8]) -> bool, [DenyOom];
    /// Removes a consumer with its pending entries, and returns how many those were.
    "XGROUP|DELCONSUMER" => delete_consumer(key: Key<Write>, group: &[u8], consumer: &[u8]) -> usize, [];
    /// Lists these subcommands.
    "XGROUP|HELP" => help(), [];
}

/// Reads `ENTRIESREAD`, and for `CREATE` also `MKSTREAM`.
fn parse_options(mut options: Args, subcommand: &str) -> Result<(Option<u64>, bool)> {
    let (mut entries_read, mut make_stream) = (None, false);
    while !options.is_empty() {
        if subcommand == "CREATE" && options.accept("MKSTREAM") {
            make_stream = true;
        } else if options.len() > 1 && options.accept("ENTRIESREAD") {
            entries_read = match options.take::<i64>()? {
                ..-1 => return Err(Error::invalid("value for ENTRIESREAD must be positive or -1")),
                count => count.try_into().ok(),
            };
        } else {
            return Err(subcommand_syntax("XGROUP", subcommand));
        }
    }
    Ok((entries_read, make_stream))
}

fn no_stream() -> Error {
    Error::invalid(
        "The XGROUP subcommand requires the key to exist. Note that for CREATE you may want to use \
         the MKSTREAM option to create an empty stream automatically.",
    )
}

fn create(tx: &mut Tx, key: Key<Write>, name: &[u8], id: &[u8], options: Args) -> Result<()> {
    let (entries_read, make_stream) = parse_options(options, "CREATE")?;
    let mut stream = tx.write_or_create::<Stream>(key)?;
    if stream.is_new() && !make_stream {
        return Err(no_stream());
    }
    if options.len() > 3 {
        return Err(subcommand_syntax("XGROUP", "CREATE"));
    }
    let history = &stream.view().get().history;
    let last_id = if id == b"$" { history.last_id } else { ids::exact(id)? };
    let group = Group::new(last_id, entries_read.map(|count| count.min(history.entries_added)));
    if !stream.get_mut().add_group(name, group) {
        return Err(Error::GroupExists);
    }
    if stream.is_new() {
        stream.changed_quietly();
    }
    stream.changed_unwatched(Some("xgroup-create"));
    Ok(())
}

fn set_id(tx: &mut Tx, key: Key<Write>, name: &[u8], id: &[u8], options: Args) -> Result<()> {
    let (entries_read, _) = parse_options(options, "SETID")?;
    // The log holds counts as they were, and `XSETID` can leave one above the stream's.
    let exact = tx.is_replaying();
    let mut stream = tx.write::<Stream>(key)?.ok_or_else(no_stream)?;
    let moved = stream.get_mut().update_group(name, |history, group| {
        if options.len() > 2 {
            return Err(subcommand_syntax("XGROUP", "SETID"));
        }
        let most_read = if exact { u64::MAX } else { history.entries_added };
        group.last_id = if id == b"$" { history.last_id } else { ids::loose(id, 0)? };
        group.entries_read = entries_read.map(|count| count.min(most_read));
        Ok((group.last_id, group.entries_read))
    });
    let position = moved.ok_or_else(|| no_group(&key, name))??;
    stream.changed_unwatched(Some("xgroup-setid"));
    log_position(&mut stream, &key, name, position);
    Ok(())
}

/// Logs how far a group has read.
pub(super) fn log_position(
    stream: &mut Guard<Stream>,
    key: &[u8],
    group: &[u8],
    (last_id, entries_read): (Id, Option<u64>),
) {
    let (id, count) = (last_id.text(), entries_read.map_or(Text::int(-1), Text::int));
    stream.log_as(&[b"XGROUP", b"SETID", key, group, &id, b"ENTRIESREAD", &count]);
}

fn destroy(tx: &mut Tx, key: Key<Write>, name: &[u8]) -> Result<bool> {
    let mut stream = tx.write::<Stream>(key)?.ok_or_else(no_stream)?;
    let Some(removed) = stream.get_mut().remove_group(name) else { return Ok(false) };
    stream.bury(removed);
    // Those who wait on the group must learn that it is gone.
    stream.changed("xgroup-destroy");
    Ok(true)
}

fn create_consumer(tx: &mut Tx, key: Key<Write>, name: &[u8], consumer: &[u8]) -> Result<bool> {
    let now_ms = tx.now_ms();
    let mut stream = tx.write::<Stream>(key)?.ok_or_else(no_stream)?;
    let created = stream.get_mut().update_group(name, |_, group| {
        !group.consumers().contains_key(consumer) && group.see(consumer, now_ms)
    });
    if created == Some(true) {
        stream.changed_unwatched(Some("xgroup-createconsumer"));
    }
    created.ok_or_else(|| no_group(&key, name))
}

fn delete_consumer(tx: &mut Tx, key: Key<Write>, name: &[u8], consumer: &[u8]) -> Result<usize> {
    let mut stream = tx.write::<Stream>(key)?.ok_or_else(no_stream)?;
    let held = stream.get_mut().update_group(name, |_, group| group.remove_consumer(consumer));
    let held = held.ok_or_else(|| no_group(&key, name))?;
    if held.is_some() {
        stream.changed_unwatched(Some("xgroup-delconsumer"));
    }
    Ok(held.unwrap_or(0))
}

fn help(_: &mut Tx, out: &mut Reply) -> Result<()> {
    TABLE.help("XGROUP", out);
    Ok(())
}
