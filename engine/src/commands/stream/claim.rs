//! Handing pending entries to another consumer.

use super::{ids, no_key_or_group};
use crate::commands::prelude::*;
use crate::value::stream::{Entry, Group, History, Id, Stream};

commands! { Stream;
    /// Takes over those of the given pending entries that have been idle long enough.
    "XCLAIM" => claim(key: Key<Update>, group: &[u8], consumer: &[u8], min_idle_time: &[u8], ids: AtLeast<1>), [Fast];
    /// Takes over idle pending entries from `start` on, and returns where to go on.
    "XAUTOCLAIM" => auto_claim(key: Key<Update>, group: &[u8], consumer: &[u8], min_idle_time: &[u8], start: &[u8], options: Args), [Fast];
}

/// How many pending entries `XAUTOCLAIM` looks at for each that it may return.
const LOOKS_PER_RESULT: usize = 10;
const MOST_RESULTS: i64 = i64::MAX / 16;

/// One command's claims, and what came of them.
#[derive(Default)]
struct Claim<'a> {
    consumer: &'a [u8],
    now_ms: u64,
    least_idle_ms: u64,
    /// What becomes the time of delivery.
    time_ms: u64,
    /// What becomes the number of deliveries.
    count: Option<u64>,
    /// An entry need not be pending.
    force: bool,
    /// Only IDs are returned, which does not count as a delivery.
    just_id: bool,
    /// The group moves on to here, unless it is further.
    last_id: Id,
    made_consumer: bool,
    moved_group: bool,
    /// The entries that changed hands or stopped being pending.
    affected: Vec<Id>,
}

enum Outcome<'h> {
    Claimed(Entry<'h>),
    /// It was pending, but the stream no longer has it.
    Gone,
    Left,
}

impl<'a> Claim<'a> {
    fn new(consumer: &'a [u8], least_idle: &[u8], now_ms: u64, command: &str) -> Result<Self> {
        let invalid = || Error::invalid(format!("Invalid min-idle-time argument for {command}"));
        let least_idle_ms = number::parse_int(least_idle).ok_or_else(invalid)?.max(0) as u64;
        Ok(Self { consumer, now_ms, least_idle_ms, time_ms: now_ms, ..Self::default() })
    }

    /// Reads `XCLAIM`'s options. A time of delivery after `latest_ms` means now.
    fn parse_options(&mut self, mut options: Args, latest_ms: u64) -> Result<()> {
        let now_ms = self.now_ms;
        let checked =
            |ms: i64| u64::try_from(ms).ok().filter(|ms| *ms <= latest_ms).unwrap_or(now_ms);
        while let Some(option) = options.pop() {
            let is = |name: &str| option.eq_ignore_ascii_case(name.as_bytes());
            let has_value = !options.is_empty();
            let mut number = |name: &str| {
                let invalid =
                    || Error::invalid(format!("Invalid {name} option argument for XCLAIM"));
                options.pop().and_then(number::parse_int).ok_or_else(invalid)
            };
            if is("FORCE") {
                self.force = true;
            } else if is("JUSTID") {
                self.just_id = true;
            } else if is("IDLE") && has_value {
                self.time_ms = checked((now_ms as i64).wrapping_sub(number("IDLE")?));
            } else if is("TIME") && has_value {
                self.time_ms = checked(number("TIME")?);
            } else if is("RETRYCOUNT") && has_value {
                self.count = number("RETRYCOUNT")?.try_into().ok();
            } else if is("LASTID") && has_value {
                self.last_id = options.take()?;
            } else {
                let option = String::from_utf8_lossy(option);
                return Err(Error::invalid(format!("Unrecognized XCLAIM option '{option}'")));
            }
        }
        Ok(())
    }

    fn begin(&mut self, group: &mut Group) {
        self.made_consumer = group.see(self.consumer, self.now_ms);
        self.moved_group = self.last_id > group.last_id;
        group.last_id = group.last_id.max(self.last_id);
    }

    fn attempt<'h>(&mut self, history: &'h History, group: &mut Group, id: Id) -> Outcome<'h> {
        let Some(entry) = history.entries.get(id) else {
            if !group.acknowledge(id) {
                return Outcome::Left;
            }
            self.affected.push(id);
            return Outcome::Gone;
        };
        let before = match group.pending().get(&id) {
            Some(delivery) if delivery.idle_ms(self.now_ms) >= self.least_idle_ms => delivery.count,
            None if self.force => 1,
            _ => return Outcome::Left,
        };
        let count = self.count.unwrap_or(if self.just_id { before } else { one_more(before) });
        group.assign(id, self.consumer, self.time_ms, count);
        group.set_active(self.consumer, Some(self.now_ms));
        self.affected.push(id);
        Outcome::Claimed(entry)
    }

    fn reply(&self, out: &mut Reply, entry: Entry) {
        if self.just_id { out.value(entry.id) } else { out.value(entry) }
    }

    /// Notes the changes, and logs them as a claim that does not depend on the clock.
    fn finish(self, stream: &mut Guard<Stream>, key: &[u8], group: &[u8]) {
        if !self.made_consumer && !self.moved_group && self.affected.is_empty() {
            return;
        }
        stream.changed_unwatched(self.made_consumer.then_some("xgroup-createconsumer"));
        let (count, last_id) = (self.count.map_or(Text::int(-1), Text::int), self.last_id.text());
        let mut options: Vec<&[u8]> = vec![b"RETRYCOUNT", &count, b"LASTID", &last_id];
        options.extend(self.force.then_some(&b"FORCE"[..]));
        options.extend(self.just_id.then_some(&b"JUSTID"[..]));
        log_claim(stream, [key, group, self.consumer], &self.affected, self.time_ms, &options);
    }
}

/// Logs that a consumer was given `ids` at `time_ms`.
pub(super) fn log_claim(
    stream: &mut Guard<Stream>,
    [key, group, consumer]: [&[u8]; 3],
    ids: &[Id],
    time_ms: u64,
    options: &[&[u8]],
) {
    let (ids, time_ms): (Vec<_>, _) =
        (ids.iter().map(|id| id.text()).collect(), Text::int(time_ms));
    let head = [b"XCLAIM", key, group, consumer, b"0"].into_iter();
    let tail = [&b"TIME"[..], &time_ms].into_iter().chain(options.iter().copied());
    stream.log_each(head.chain(ids.iter().map(|id| &id[..])).chain(tail));
}

fn claim(
    tx: &mut Tx,
    key: Key<Update>,
    name: &[u8],
    consumer: &[u8],
    least_idle: &[u8],
    AtLeast(mut args): AtLeast<1>,
    out: &mut Reply,
) -> Result<()> {
    let now_ms = tx.now_ms();
    let latest_ms = if tx.is_replaying() { u64::MAX } else { now_ms };
    let missing = || no_key_or_group(&key, name, "");
    let mut stream = tx.write::<Stream>(key)?.ok_or_else(missing)?;
    let claim = stream.get_mut().update_group(name, |history, group| {
        let mut claim = Claim::new(consumer, least_idle, now_ms, "XCLAIM")?;
        let ids: Vec<_> = args.iter().map_while(|text| Id::parse(text, 0)).collect();
        args.split_off(ids.len());
        claim.parse_options(args, latest_ms)?;
        claim.begin(group);
        let claimed = ids.into_iter().filter_map(|id| match claim.attempt(history, group, id) {
            Outcome::Claimed(entry) => Some(entry),
            Outcome::Gone | Outcome::Left => None,
        });
        let claimed: Vec<_> = claimed.collect();
        out.array(claimed.len());
        claimed.into_iter().for_each(|entry| claim.reply(out, entry));
        Ok::<_, Error>(claim)
    });
    claim.ok_or_else(missing)??.finish(&mut stream, &key, name);
    Ok(())
}

#[allow(clippy::too_many_arguments, reason = "they are the command's")]
fn auto_claim(
    tx: &mut Tx,
    key: Key<Update>,
    name: &[u8],
    consumer: &[u8],
    least_idle: &[u8],
    start: &[u8],
    mut options: Args,
    out: &mut Reply,
) -> Result<()> {
    let mut claim = Claim::new(consumer, least_idle, tx.now_ms(), "XAUTOCLAIM")?;
    let (start, mut most) = (ids::first(start)?, 100);
    while !options.is_empty() {
        if options.accept("COUNT") {
            let count = number::parse_int(options.take()?)
                .filter(|count| (1..=MOST_RESULTS).contains(count));
            most = count.ok_or_else(|| Error::invalid("COUNT must be > 0"))? as usize;
        } else if options.accept("JUSTID") {
            claim.just_id = true;
        } else {
            return Err(Error::Syntax);
        }
    }
    let missing = || no_key_or_group(&key, name, "");
    let mut stream = tx.write::<Stream>(key)?.ok_or_else(missing)?;
    let found = stream.get_mut().update_group(name, |history, group| {
        claim.begin(group);
        let pending_from =
            |group: &Group, id| group.pending().range(id..).next().map(|(id, _)| *id);
        let (mut next, mut claimed, mut gone) =
            (pending_from(group, start), Vec::new(), Vec::new());
        for _ in 0..most * LOOKS_PER_RESULT {
            let Some(id) = next.filter(|_| claim.affected.len() < most) else { break };
            match claim.attempt(history, group, id) {
                Outcome::Claimed(entry) => claimed.push(entry),
                Outcome::Gone => gone.push(id),
                Outcome::Left => {}
            }
            next = id.next().and_then(|id| pending_from(group, id));
        }
        out.array(3);
        out.value(next.unwrap_or(Id::MIN));
        out.array(claimed.len());
        claimed.into_iter().for_each(|entry| claim.reply(out, entry));
        out.value(gone);
    });
    found.ok_or_else(missing)?;
    claim.finish(&mut stream, &key, name);
    Ok(())
}

/// A count of deliveries stops at the largest integer that a reply can hold.
pub(super) fn one_more(count: u64) -> u64 {
    count.saturating_add(1).min(i64::MAX as u64)
}
