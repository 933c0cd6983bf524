//! `XREADGROUP`.

use super::claim::log_claim;
use super::group::log_position;
use super::read::Reading;
use super::{ids, no_key_or_group, reply_each};
use crate::commands::prelude::*;
use crate::value::framed::End;
use crate::value::stream::{Group, History, Id, Stream};

commands! { Stream;
    /// Gives a consumer its group's next entries, and may wait for some; or returns those it holds.
    "XREADGROUP" => read_group(options: Reading<Update>), [Blocking, BlockOption];
}

/// What `>` stands for: the entries that nobody was given yet.
const UNDELIVERED: Id = Id::MAX;

fn read_group(tx: &mut Tx, reading: Reading<Update>, out: &mut Reply) -> Result<()> {
    reading.check_timeout(tx.now_ms())?;
    // No stream may change unless all are in order. The first checks itself before it changes.
    if reading.keys.len() > 1 {
        for (key, id) in reading.keys.iter().zip(reading.ids.iter()) {
            let stream = tx.read::<Stream>(Key::<Update>::new(key))?;
            stream
                .and_then(|stream| stream.get().group(reading.group))
                .ok_or_else(|| missing(key, &reading))?;
            parse_id(id)?;
        }
    }
    let block = reading.reply(tx, out, |tx, key, id, out| serve(tx, key, id, &reading, out))?;
    if let Some(block) = block {
        tx.block(Block { wakes_on_removal: true, ..block });
    }
    Ok(())
}

fn missing(key: &[u8], reading: &Reading<Update>) -> Error {
    no_key_or_group(key, reading.group, " in XREADGROUP with GROUP option")
}

fn parse_id(text: &[u8]) -> Result<Id> {
    match text {
        b">" => Ok(UNDELIVERED),
        [symbol @ (b'$' | b'+')] => Err(Error::invalid(format!(
            "The {0} ID is meaningless in the context of XREADGROUP: you want to read the history \
             of this consumer by specifying a proper ID, or use the > ID to get new messages. \
             The {0} ID would just return an empty result set.",
            char::from(*symbol)
        ))),
        _ => ids::exact(text),
    }
}

/// Writes one stream's entries. False if there was nothing new.
fn serve(
    tx: &mut Tx,
    key: &[u8],
    id: &[u8],
    reading: &Reading<Update>,
    out: &mut Reply,
) -> Result<bool> {
    let Reading { group: name, consumer, .. } = *reading;
    let (now_ms, is_logging) = (tx.now_ms(), tx.is_logging());
    let mut stream =
        tx.write::<Stream>(Key::<Update>::new(key))?.ok_or_else(|| missing(key, reading))?;
    let mut delivered = Vec::new();
    let note = |id| delivered.extend(is_logging.then_some(id));
    let read = stream.get_mut().update_group(name, |history, group| {
        let after = parse_id(id)?;
        let is_new = group.see(consumer, now_ms);
        let count = match after {
            UNDELIVERED => deliver(history, group, reading, now_ms, note, out),
            _ => redeliver(history, group, after, reading, now_ms, note, out),
        };
        Ok::<_, Error>((after == UNDELIVERED, is_new, count, (group.last_id, group.entries_read)))
    });
    let (undelivered, is_new, count, position) = read.ok_or_else(|| missing(key, reading))??;
    if is_new {
        stream.changed_unwatched(Some("xgroup-createconsumer"));
        stream.log_as(&[b"XGROUP", b"CREATECONSUMER", key, name, consumer]);
    }
    if count > 0 {
        stream.changed_unwatched(None);
    }
    if !delivered.is_empty() {
        // A plain claim counts one more delivery, as reading an entry again does.
        let options: &[&[u8]] =
            if undelivered { &[b"RETRYCOUNT", b"1", b"FORCE", b"JUSTID"] } else { &[] };
        log_claim(&mut stream, [key, name, consumer], &delivered, now_ms, options);
    }
    if undelivered && count > 0 && is_logging {
        log_position(&mut stream, key, name, position);
    }
    Ok(count > 0 || !undelivered)
}

/// Replies with the entries after the group's last, names those that become pending to `note`,
/// and returns their number.
fn deliver(
    history: &History,
    group: &mut Group,
    reading: &Reading<Update>,
    now_ms: u64,
    mut note: impl FnMut(Id),
    out: &mut Reply,
) -> usize {
    let first = group.last_id.next().filter(|first| *first <= history.last_id);
    let entries = first.map(|first| history.entries.range(first, Id::MAX, End::Left));
    let count = reply_each(out, entries.into_iter().flatten().take(reading.most), |out, entry| {
        history.advance(group, entry.id);
        if !reading.no_ack {
            group.assign(entry.id, reading.consumer, now_ms, 1);
            note(entry.id);
        }
        out.value(entry);
    });
    if count > 0 && !reading.no_ack {
        group.set_active(reading.consumer, Some(now_ms));
    }
    count
}

/// Replies with the consumer's pending entries after `after`, names those that still exist to
/// `note`, and returns their number.
fn redeliver(
    history: &History,
    group: &mut Group,
    after: Id,
    reading: &Reading<Update>,
    now_ms: u64,
    mut note: impl FnMut(Id),
    out: &mut Reply,
) -> usize {
    let held = group.consumers()[reading.consumer].pending().range(after..);
    let ids: Vec<_> = held.filter(|id| **id > after).take(reading.most).copied().collect();
    let mut count = 0;
    out.array(ids.len());
    for id in ids {
        let Some(entry) = history.entries.get(id) else {
            out.array(2);
            out.value(id);
            out.null_array();
            continue;
        };
        group.assign(
            id,
            reading.consumer,
            now_ms,
            super::claim::one_more(group.pending()[&id].count),
        );
        note(id);
        count += 1;
        out.value(entry);
    }
    count
}
