//! `XREAD`, and the options and the reply that `XREADGROUP` shares with it.

use std::marker::PhantomData;

use super::{ids, reply_each};
use crate::args::Request;
use crate::commands::prelude::*;
use crate::value::framed::End;
use crate::value::stream::{History, Id, Stream};

commands! { Stream;
    /// Returns the entries after an ID in each of several streams, and may wait for some.
    "XREAD" => read(options: Reading<Read>), [Blocking, BlockOption];
}

/// The arguments of `XREAD`, or with an access that writes, of `XREADGROUP`.
pub(super) struct Reading<'a, A> {
    pub keys: Args<'a>,
    pub ids: Args<'a>,
    /// Entries from each stream.
    pub most: usize,
    pub timeout_ms: Option<u64>,
    pub group: &'a [u8],
    pub consumer: &'a [u8],
    /// What is delivered does not become pending.
    pub no_ack: bool,
    access: PhantomData<A>,
}

impl<'a, A: Access> Param<'a> for Reading<'a, A> {
    const SHAPE: Shape = Shape::at_least(if A::RIGHTS.writes { 6 } else { 3 })
        .with_keys::<A>(KeyShape::Found(find_keys::<A>));

    fn take(args: &mut Args<'a>) -> Result<Self> {
        let for_groups = |option: &str| match A::RIGHTS.writes {
            true => Ok(()),
            false => Err(Error::invalid(format!(
                "The {option} option is only supported by XREADGROUP. You called XREAD instead."
            ))),
        };
        let (mut most, mut timeout_ms, mut names, mut no_ack) = (usize::MAX, None, None, false);
        while !(args.len() > 1 && args.accept("STREAMS")) {
            if args.accept("COUNT") {
                let count = args.take::<i64>()?;
                most = if count > 0 { count as usize } else { usize::MAX };
            } else if args.accept("BLOCK") {
                timeout_ms = Some(parse_timeout_ms(args.take()?)?);
            } else if args.accept("GROUP") {
                names = Some((args.take()?, args.take()?));
                for_groups("GROUP")?;
            } else if args.accept("NOACK") {
                for_groups("NOACK")?;
                no_ack = true;
            } else {
                return Err(Error::Syntax);
            }
        }
        if args.len() % 2 == 1 {
            return Err(unbalanced(A::RIGHTS.writes));
        }
        if A::RIGHTS.writes && names.is_none() {
            return Err(Error::invalid("Missing GROUP option for XREADGROUP"));
        }
        let (keys, (group, consumer)) = (args.split_off(args.len() / 2), names.unwrap_or_default());
        let (keys, ids) = (keys.unwrap_or_default(), args.take()?);
        Ok(Self { keys, ids, most, timeout_ms, group, consumer, no_ack, access: PhantomData })
    }
}

/// The keys are the first half of what follows `STREAMS`, which may also be a group's name.
fn find_keys<A: Access>(command: Args<'_>, start: usize, visit: &mut dyn FnMut(usize, Rights)) {
    let mut rest = command;
    rest.split_off(start);
    while let Some(values) = rest.choose(&[("COUNT", 1), ("BLOCK", 1), ("GROUP", 2), ("NOACK", 0)])
    {
        rest.split_off(values);
    }
    if rest.accept("STREAMS") && rest.len().is_multiple_of(2) {
        let first = command.len() - rest.len();
        (first..first + rest.len() / 2).for_each(|position| visit(position, A::RIGHTS));
    }
}

fn parse_timeout_ms(text: &[u8]) -> Result<u64> {
    match number::parse_int(text) {
        None => Err(Error::invalid("timeout is not an integer or out of range")),
        Some(ms) => ms.try_into().map_err(|_| Error::invalid("timeout is negative")),
    }
}

fn unbalanced(for_group: bool) -> Error {
    let (name, ids) =
        if for_group { ("xreadgroup", "ID or '>'") } else { ("xread", "ID, '+', or '$'") };
    Error::invalid(format!(
        "Unbalanced '{name}' list of streams: for each stream key an {ids} must be specified."
    ))
}

impl<A> Reading<'_, A> {
    /// Refuses a wait whose end is beyond the clock's range.
    pub fn check_timeout(&self, now_ms: u64) -> Result<()> {
        match self.timeout_ms {
            Some(ms) if ms + now_ms > i64::MAX as u64 => {
                Err(Error::invalid("timeout is out of range"))
            }
            _ => Ok(()),
        }
    }

    /// Replies with what `serve` writes for each key and ID, leaving out those for which it returns
    /// false. If that is all of them, returns what to wait for, or replies null.
    pub fn reply(
        &self,
        tx: &mut Tx,
        out: &mut Reply,
        mut serve: impl FnMut(&mut Tx, &[u8], &[u8], &mut Reply) -> Result<bool>,
    ) -> Result<Option<Block>> {
        let (start, mut served) = (out.mark(), 0);
        let header = |out: &mut Reply, streams| {
            if out.is_resp3() { out.map(streams) } else { out.array(streams) }
        };
        // Mostly every stream is served, and the reply then need not move to make room.
        header(out, self.keys.len());
        let body = out.mark();
        for (key, id) in self.keys.iter().zip(self.ids.iter()) {
            let mark = out.mark();
            if !out.is_resp3() {
                out.array(2);
            }
            out.bulk(key);
            match serve(tx, key, id, out)? {
                true => served += 1,
                false => out.truncate(mark),
            }
        }
        if served < self.keys.len() {
            out.bytes.drain(start..body);
            match self.timeout_ms.filter(|_| tx.may_block()) {
                _ if served > 0 => out.insert_at(start, |out| header(out, served)),
                Some(ms) => return Ok(Some(Block::on(self.keys.iter(), Kind::Stream, ms))),
                None => out.null_array(),
            }
        }
        Ok(None)
    }
}

fn read(tx: &mut Tx, reading: Reading<Read>, out: &mut Reply) -> Result<()> {
    reading.check_timeout(tx.now_ms())?;
    let mut waits_after = Vec::new();
    let block = reading.reply(tx, out, |tx, key, id, out| {
        let stream = tx.read::<Stream>(Key::<Read>::new(key))?.unwrap_or(View::Packed(&[]));
        let history = &stream.get().history;
        let after = last_unwanted(history, id)?;
        let entries = after.next().map(|first| history.entries.range(first, Id::MAX, End::Left));
        let count = reply_each(out, entries.into_iter().flatten().take(reading.most), Reply::value);
        if count == 0 && id == b"$" && reading.timeout_ms.is_some() {
            waits_after.push(after);
        }
        Ok(count > 0)
    })?;
    if let Some(block) = block {
        let retry = (!waits_after.is_empty()).then(|| pin_ids(&reading, &waits_after));
        tx.block(Block { retry, ..block });
    }
    Ok(())
}

fn last_unwanted(history: &History, id: &[u8]) -> Result<Id> {
    match id {
        b"$" => Ok(history.last_id),
        b"+" => Ok(history
            .entries
            .edge(End::Right)
            .and_then(|entry| entry.id.previous())
            .unwrap_or_default()),
        b">" => Err(Error::invalid(
            "The > ID can be specified only when calling XREADGROUP using the GROUP <group> \
             <consumer> option.",
        )),
        _ => ids::exact(id),
    }
}

/// The command with each `$` replaced by what it means now, since by its next run it would not.
fn pin_ids(reading: &Reading<Read>, last_ids: &[Id]) -> Request {
    let most = Text::int(reading.most.min(i64::MAX as usize));
    let timeout_ms = Text::int(reading.timeout_ms.unwrap_or(0));
    let head: [&[u8]; _] = [b"XREAD", b"COUNT", &most, b"BLOCK", &timeout_ms, b"STREAMS"];
    let mut command: Request = head.into_iter().chain(reading.keys.iter()).collect();
    let mut last_ids = last_ids.iter();
    for id in reading.ids.iter() {
        match (id == b"$").then(|| last_ids.next()).flatten() {
            Some(last) => command.push(&last.text()),
            None => command.push(id),
        }
    }
    command
}
