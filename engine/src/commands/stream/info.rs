//! Describing streams, groups and consumers.

use super::{no_group, reply_each, subcommand_syntax};
use crate::commands::TABLE;
use crate::commands::prelude::*;
use crate::value::framed::End;
use crate::value::stream::{Consumer, Group, History, Id, Stream};

commands! { Stream;
    /// Describes a stream. With FULL [COUNT count], also its entries, groups and consumers.
    "XINFO|STREAM" => stream(key: Key<Read>, options: Args), [];
    /// Describes a stream's groups.
    "XINFO|GROUPS" => groups(key: Key<Read>), [];
    /// Describes a group's consumers.
    "XINFO|CONSUMERS" => consumers(key: Key<Read>, group: &[u8]), [];
    /// Lists these subcommands.
    "XINFO|HELP" => help(), [];
}

/// How many of each thing `FULL` lists, unless it is told otherwise.
const DEFAULT_COUNT: usize = 10;

fn field(out: &mut Reply, name: &str, value: impl Respond) {
    out.bulk(name);
    out.value(value);
}

fn find<'t>(tx: &'t mut Tx, key: Key<Read>) -> Result<&'t Stream> {
    Ok(tx.read::<Stream>(key)?.ok_or(Error::NoSuchKey)?.get())
}

/// How many of each thing to list, if `FULL` is given.
fn parse_full(mut options: Args) -> Result<Option<usize>> {
    match options.len() {
        0 => Ok(None),
        1 if options.accept("FULL") => Ok(Some(DEFAULT_COUNT)),
        3 if options.accept("FULL") && options.accept("COUNT") => {
            Ok(Some(match options.take::<i64>()? {
                ..0 => DEFAULT_COUNT,
                0 => usize::MAX,
                count => count as usize,
            }))
        }
        _ => Err(subcommand_syntax("XINFO", "STREAM")),
    }
}

fn stream(tx: &mut Tx, key: Key<Read>, options: Args, out: &mut Reply) -> Result<()> {
    let (stream, full) = (find(tx, key)?, parse_full(options)?);
    let (history, entries) = (&stream.history, &stream.history.entries);
    out.map(if full.is_some() { 9 } else { 10 });
    field(out, "length", entries.len());
    // There is no radix tree. These are the least that one over the same nodes would have.
    field(out, "radix-tree-keys", entries.node_count());
    field(out, "radix-tree-nodes", entries.node_count() + 1);
    field(out, "last-generated-id", history.last_id);
    field(out, "max-deleted-entry-id", history.max_deleted_id);
    field(out, "entries-added", history.entries_added as i64);
    field(out, "recorded-first-entry-id", history.first_id());
    let Some(most) = full else {
        field(out, "groups", stream.groups().len());
        field(out, "first-entry", entries.edge(End::Left));
        field(out, "last-entry", entries.edge(End::Right));
        return Ok(());
    };
    out.bulk("entries");
    reply_each(out, entries.range(Id::MIN, Id::MAX, End::Left).take(most), Reply::value);
    out.bulk("groups");
    reply_each(out, stream.groups(), |out, (name, group)| {
        full_group(out, history, name, group, most)
    });
    Ok(())
}

fn progress(out: &mut Reply, history: &History, group: &Group) {
    field(out, "last-delivered-id", group.last_id);
    field(out, "entries-read", group.entries_read);
    field(out, "lag", history.lag(group));
}

fn full_group(out: &mut Reply, history: &History, name: &[u8], group: &Group, most: usize) {
    out.map(7);
    field(out, "name", name);
    progress(out, history, group);
    field(out, "pel-count", group.pending().len());
    out.bulk("pending");
    reply_each(out, group.pending().iter().take(most), |out, (id, delivery)| {
        out.array(4);
        out.value(*id);
        out.bulk(&delivery.owner);
        out.int(delivery.time_ms);
        out.int(delivery.count as i64);
    });
    out.bulk("consumers");
    reply_each(out, group.consumers().iter(), |out, (name, consumer)| {
        full_consumer(out, group, name, consumer, most);
    });
}

fn full_consumer(out: &mut Reply, group: &Group, name: &[u8], consumer: &Consumer, most: usize) {
    out.map(5);
    field(out, "name", name);
    field(out, "seen-time", consumer.seen_ms);
    field(out, "active-time", consumer.active_ms.map_or(-1, |time_ms| time_ms as i64));
    field(out, "pel-count", consumer.pending().len());
    out.bulk("pending");
    reply_each(out, consumer.pending().iter().take(most), |out, id| {
        let delivery = &group.pending()[id];
        out.array(3);
        out.value(*id);
        out.int(delivery.time_ms);
        out.int(delivery.count as i64);
    });
}

fn groups(tx: &mut Tx, key: Key<Read>, out: &mut Reply) -> Result<()> {
    let stream = find(tx, key)?;
    reply_each(out, stream.groups(), |out, (name, group)| {
        out.map(6);
        field(out, "name", name);
        field(out, "consumers", group.consumers().len());
        field(out, "pending", group.pending().len());
        progress(out, &stream.history, group);
    });
    Ok(())
}

fn consumers(tx: &mut Tx, key: Key<Read>, name: &[u8], out: &mut Reply) -> Result<()> {
    let now_ms = tx.now_ms();
    let since_ms = |time_ms: u64| now_ms.saturating_sub(time_ms) as i64;
    let group = find(tx, key)?.group(name).ok_or_else(|| no_group(&key, name))?;
    reply_each(out, group.consumers().iter(), |out, (name, consumer)| {
        out.map(4);
        field(out, "name", &**name);
        field(out, "pending", consumer.pending().len());
        field(out, "idle", since_ms(consumer.seen_ms));
        field(out, "inactive", consumer.active_ms.map_or(-1, since_ms));
    });
    Ok(())
}

fn help(_: &mut Tx, out: &mut Reply) -> Result<()> {
    TABLE.help("XINFO", out);
    Ok(())
}
