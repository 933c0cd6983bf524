//! Acknowledging and listing pending entries.

use super::{ids, no_key_or_group, reply_each};
use crate::commands::prelude::*;
use crate::value::stream::{Delivery, Group, Id, Stream};

commands! { Stream;
    /// Marks entries as handled by a group, and returns how many were pending.
    "XACK" => acknowledge(key: Key<Write>, group: &[u8], ids: AtLeast<1>) -> usize, [Fast];
    /// Sums up a group's pending entries, or lists those in a range.
    "XPENDING" => pending(key: Key<Read>, group: &[u8], range: Option<Selection>), [];
}

fn acknowledge(tx: &mut Tx, key: Key<Write>, name: &[u8], ids: AtLeast<1>) -> Result<usize> {
    let Some(mut stream) = tx.write::<Stream>(key)? else { return Ok(0) };
    let count = stream.get_mut().update_group(name, |_, group| {
        ids::all(ids.0).map(|ids| ids.filter(|id| group.acknowledge(*id)).count())
    });
    let count = count.unwrap_or(Ok(0))?;
    if count > 0 {
        stream.changed_unwatched(None);
    }
    Ok(count)
}

/// `[IDLE ms] start end count [consumer]`.
struct Selection<'a> {
    least_idle_ms: u64,
    first: Id,
    last: Id,
    most: usize,
    consumer: Option<&'a [u8]>,
}

impl<'a> Param<'a> for Selection<'a> {
    fn take(args: &mut Args<'a>) -> Result<Self> {
        let mut args: Args = args.take()?;
        if !(3..=6).contains(&args.len()) {
            return Err(Error::Syntax);
        }
        let least_idle_ms = if args.accept("IDLE") { args.take::<i64>()?.max(0) as u64 } else { 0 };
        let (start, end, most) = (args.take()?, args.take()?, args.take::<i64>()?.max(0) as usize);
        let (first, last) = (ids::first(start)?, ids::last(end)?);
        Ok(Self { least_idle_ms, first, last, most, consumer: args.pop() })
    }
}

fn pending(
    tx: &mut Tx,
    key: Key<Read>,
    name: &[u8],
    selection: Option<Selection>,
    out: &mut Reply,
) -> Result<()> {
    let now_ms = tx.now_ms();
    let group = tx.read::<Stream>(key)?.and_then(|stream| stream.get().group(name));
    let group = group.ok_or_else(|| no_key_or_group(&key, name, ""))?;
    let Some(selection) = selection else {
        summarise(group, out);
        return Ok(());
    };
    match selection.consumer.map(|name| group.consumers().get(name)) {
        None => list(group.pending().range(selection.first..), &selection, now_ms, out),
        Some(None) => out.array(0),
        Some(Some(consumer)) => {
            let held = consumer.pending().range(selection.first..);
            list(held.map(|id| (id, &group.pending()[id])), &selection, now_ms, out);
        }
    }
    Ok(())
}

fn summarise(group: &Group, out: &mut Reply) {
    let mut ids = group.pending().keys().copied();
    out.array(4);
    out.value(ids.len());
    out.value(ids.clone().next());
    out.value(ids.next_back());
    if group.pending().is_empty() {
        return out.null_array();
    }
    let holders = group.consumers().iter().filter(|(_, consumer)| !consumer.pending().is_empty());
    reply_each(out, holders, |out, (name, consumer)| {
        out.array(2);
        out.bulk(name);
        out.bulk(Text::int(consumer.pending().len()));
    });
}

fn list<'g>(
    pending: impl Iterator<Item = (&'g Id, &'g Delivery)>,
    selection: &Selection,
    now_ms: u64,
    out: &mut Reply,
) {
    let in_range = pending.take_while(|(id, _)| **id <= selection.last);
    let idle = in_range.filter(|(_, delivery)| delivery.idle_ms(now_ms) >= selection.least_idle_ms);
    reply_each(out, idle.take(selection.most), |out, (id, delivery)| {
        out.array(4);
        out.value(*id);
        out.bulk(&delivery.owner);
        out.int(delivery.idle_ms(now_ms));
        out.int(delivery.count as i64);
    });
}
