//! Streams in RDB form. Each of the five layouts adds to the one before:
//!
//! 1. nodes as listpacks, the last ID, groups, pending entries and consumers;
//! 2. the counters from which a group's lag is reckoned;
//! 3. when each consumer was last active;
//! 4. the recent IDs of idempotent producers;
//! 5. pending entries that their consumer gave back.

use std::collections::BTreeMap;
use std::iter;

use super::{Error, Listpack, ListpackWriter, Reader, Result, Writer};
use crate::value::framed::End;
use crate::value::stream::{Entry, Group, History, Id, Node, Stream};
use crate::value::{Limits, Value, View, packed};

const DELETED: i64 = 1;
const SHARED_NAMES: i64 = 2;
/// Holds the entries that were given back. Redis shows this name as their owner too.
const NOBODY: &[u8] = b"";

/// Writes a stream in layout 3.
pub(super) fn write(writer: &mut Writer<'_>, stream: View<'_, Stream>) {
    let (stream, history) = (stream.get(), &stream.get().history);
    writer.length(history.entries.node_count() as u64);
    for node in history.entries.nodes() {
        let Some(first) = node.entries().pop(End::Left) else { continue };
        writer.string(&raw_id(first.id));
        writer.listpack(|pack| write_node(pack, node, first));
    }
    writer.length(history.entries.len() as u64);
    for id in [history.last_id, history.first_id(), history.max_deleted_id] {
        write_id(writer, id);
    }
    writer.length(history.entries_added);
    writer.length(stream.groups().len() as u64);
    for (name, group) in stream.groups() {
        writer.string(name);
        write_group(writer, group);
    }
}

fn write_node(pack: &mut ListpackWriter<'_, '_>, node: &Node, first: Entry<'_>) {
    let shared_names = first.fields().map(|(name, _)| name);
    [node.len(), 0, shared_names.len()].into_iter().for_each(|count| pack.int(count as i64));
    shared_names.clone().for_each(|name| pack.bytes(name));
    pack.int(0);
    let mut entries = node.entries();
    while let Some(entry) = entries.pop(End::Left) {
        let count = entry.fields().len() as i64;
        let shares = entry.fields().map(|(name, _)| name).eq(shared_names.clone());
        pack.int(if shares { SHARED_NAMES } else { 0 });
        pack.int(entry.id.ms.wrapping_sub(first.id.ms) as i64);
        pack.int(entry.id.sequence.wrapping_sub(first.id.sequence) as i64);
        if !shares {
            pack.int(count);
        }
        for (name, value) in entry.fields() {
            if !shares {
                pack.bytes(name);
            }
            pack.bytes(value);
        }
        // How many pieces the entry took, for walking backwards.
        pack.int(if shares { 3 + count } else { 4 + 2 * count });
    }
}

fn write_group(writer: &mut Writer<'_>, group: &Group) {
    write_id(writer, group.last_id);
    writer.length(group.entries_read.unwrap_or(u64::MAX));
    writer.length(group.pending().len() as u64);
    for (id, delivery) in group.pending() {
        writer.raw(&raw_id(*id));
        writer.millis(delivery.time_ms as i64);
        writer.length(delivery.count);
    }
    writer.length(group.consumers().len() as u64);
    for (name, consumer) in group.consumers() {
        writer.string(name);
        writer.millis(consumer.seen_ms as i64);
        writer.millis(consumer.active_ms.map_or(-1, |time_ms| time_ms as i64));
        writer.length(consumer.pending().len() as u64);
        consumer.pending().iter().for_each(|id| writer.raw(&raw_id(*id)));
    }
}

fn write_id(writer: &mut Writer<'_>, id: Id) {
    writer.length(id.ms);
    writer.length(id.sequence);
}

fn raw_id(id: Id) -> [u8; 16] {
    id.to_bits().to_be_bytes()
}

/// Reads a stream in `layout`, from 1 to 5.
pub(super) fn read(reader: &mut Reader<'_>, layout: u8, limits: &Limits) -> Result<Value<Stream>> {
    let mut stream = Box::<Stream>::default();
    for _ in 0..reader.length()? {
        let base = reader.string()?.try_into().map(id_from_raw);
        let base = base.map_err(|_| Error::Corrupt("a stream node's key is no ID"))?;
        read_node(Listpack::new(reader.string()?)?, base, &mut stream, limits)?;
    }
    let history = &mut stream.history;
    // The length, like the first ID below, follows from the entries.
    reader.length()?;
    let newest = std::mem::replace(&mut history.last_id, read_id(reader)?);
    if history.last_id < newest {
        return Err(Error::Corrupt("a stream has entries beyond its last ID"));
    }
    if layout >= 2 {
        read_id(reader)?;
        history.max_deleted_id = read_id(reader)?;
        history.entries_added = reader.length()?;
    }
    for _ in 0..reader.length()? {
        let name = reader.string()?.to_vec();
        let group = read_group(reader, layout, &stream.history)?;
        if !stream.add_group(&name, group) {
            return Err(Error::Corrupt("two consumer groups have one name"));
        }
    }
    if layout >= 4 {
        skip_producers(reader)?;
    }
    Ok(Value::Large(stream))
}

fn read_node(mut pack: Listpack<'_>, base: Id, stream: &mut Stream, limits: &Limits) -> Result<()> {
    let entries = read_count(&mut pack)? + read_count(&mut pack)?;
    let (mut shared_names, mut fields) = (Vec::new(), Vec::new());
    for _ in 0..read_count(&mut pack)? {
        copy_text(&mut pack, &mut shared_names)?;
    }
    pack.expect_next()?;
    for _ in 0..entries {
        let flags = pack.expect_next()?.int()?;
        let ms = base.ms.wrapping_add_signed(pack.expect_next()?.int()?);
        let id = Id { ms, sequence: base.sequence.wrapping_add_signed(pack.expect_next()?.int()?) };
        fields.clear();
        if flags & SHARED_NAMES != 0 {
            for name in packed::Entries(&shared_names) {
                packed::push(&mut fields, name);
                copy_text(&mut pack, &mut fields)?;
            }
        } else {
            for _ in 0..2 * read_count(&mut pack)? {
                copy_text(&mut pack, &mut fields)?;
            }
        }
        pack.expect_next()?;
        if flags & DELETED != 0 {
            continue;
        }
        if id <= stream.history.last_id {
            return Err(Error::Corrupt("a stream's entries are out of order"));
        }
        let mut texts = packed::Entries(&fields);
        stream.add(id, iter::from_fn(move || texts.next().zip(texts.next())), limits);
    }
    match pack.next() {
        None => Ok(()),
        Some(_) => Err(Error::Corrupt("a stream node has more entries than it says")),
    }
}

fn read_count(pack: &mut Listpack<'_>) -> Result<u64> {
    let count = pack.expect_next()?.int()?;
    count.try_into().map_err(|_| Error::Corrupt("a stream node has a negative count"))
}

fn copy_text(pack: &mut Listpack<'_>, texts: &mut Vec<u8>) -> Result<()> {
    packed::push(texts, pack.expect_next()?.text(&mut itoa::Buffer::new()));
    Ok(())
}

fn read_group(reader: &mut Reader<'_>, layout: u8, history: &History) -> Result<Group> {
    let last_id = read_id(reader)?;
    let entries_read = match layout {
        1 => history.added_up_to(last_id),
        _ => Some(reader.length()?).filter(|count| i64::try_from(*count).is_ok()),
    };
    let (mut group, mut unowned) = (Group::new(last_id, entries_read), BTreeMap::new());
    for _ in 0..reader.length()? {
        let id = id_from_raw(reader.array()?);
        if unowned.insert(id, (read_time_ms(reader)?.unwrap_or(0), reader.length()?)).is_some() {
            return Err(Error::Corrupt("a stream entry is pending twice"));
        }
    }
    for _ in 0..reader.length()? {
        let name = reader.string()?.to_vec();
        let seen_ms = read_time_ms(reader)?.unwrap_or(0);
        let active_ms = if layout >= 3 { read_time_ms(reader)? } else { Some(seen_ms) };
        if !group.see(&name, seen_ms) {
            return Err(Error::Corrupt("two consumers have one name"));
        }
        group.set_active(&name, active_ms);
        for _ in 0..reader.length()? {
            let id = id_from_raw(reader.array()?);
            let unknown = Error::Corrupt("a consumer holds an entry that is not pending");
            let (time_ms, count) = unowned.remove(&id).ok_or(unknown)?;
            group.assign(id, &name, time_ms, count);
        }
    }
    if layout >= 5 {
        for _ in 0..reader.length()? {
            reader.array::<16>()?;
        }
    } else if !unowned.is_empty() {
        return Err(Error::Corrupt("a pending stream entry has no consumer"));
    }
    for (id, (time_ms, count)) in unowned {
        if !group.consumers().contains_key(NOBODY) {
            group.see(NOBODY, time_ms);
        }
        group.assign(id, NOBODY, time_ms, count);
    }
    Ok(group)
}

/// Passes over what lets Redis refuse repeats of `XADD IDMP`. It lapses with time, and no
/// command here consults it.
fn skip_producers(reader: &mut Reader<'_>) -> Result<()> {
    let (_duration_s, _most_ids) = (reader.length()?, reader.length()?);
    for _ in 0..reader.length()? {
        reader.string()?;
        for _ in 0..reader.length()? {
            reader.string()?;
            read_id(reader)?;
        }
    }
    let (_added, _repeated) = (reader.length()?, reader.length()?);
    Ok(())
}

fn read_time_ms(reader: &mut Reader<'_>) -> Result<Option<u64>> {
    Ok(reader.millis()?.try_into().ok())
}

fn read_id(reader: &mut Reader<'_>) -> Result<Id> {
    Ok(Id { ms: reader.length()?, sequence: reader.length()? })
}

fn id_from_raw(bytes: [u8; 16]) -> Id {
    Id::from_bits(u128::from_be_bytes(bytes))
}
