//! One key's value as RDB bytes, which Redis and Valkey also understand.

use crate::commands::options::Unit;
use crate::commands::prelude::*;
use crate::rdb;

commands! { Generic;
    /// Returns a key's value in the form that `RESTORE` takes.
    "DUMP" => dump(key: Key<Read>), [];
    /// Creates a key from what `DUMP` returned. Takes `REPLACE`, `ABSTTL`, `IDLETIME` and `FREQ`.
    "RESTORE" => restore(key: Key<Write>, ttl: &[u8], payload: &[u8], options: Args) -> (), [DenyOom, Dangerous];
}

fn dump(tx: &mut Tx, key: Key<Read>, out: &mut Reply) -> Result<()> {
    match tx.entry(key) {
        Some(entry) => out.bulk(rdb::dump(entry.value)),
        None => out.null(),
    }
    Ok(())
}

#[derive(Default)]
struct Options {
    replaces: bool,
    is_absolute: bool,
    frequency: Option<u8>,
}

impl Options {
    fn parse(mut args: Args<'_>) -> Result<Self> {
        let (mut options, mut has_idle_time) = (Self::default(), false);
        while !args.is_empty() {
            if args.accept("REPLACE") {
                options.replaces = true;
            } else if args.accept("ABSTTL") {
                options.is_absolute = true;
            } else if options.frequency.is_none() && args.accept("IDLETIME") {
                // A new key already counts as idle, which is all that eviction can know.
                has_idle_time = true;
                if args.take::<i64>()? < 0 {
                    return Err(Error::invalid("Invalid IDLETIME value, must be >= 0"));
                }
            } else if !has_idle_time && args.accept("FREQ") {
                let invalid = |_| Error::invalid("Invalid FREQ value, must be >= 0 and <= 255");
                options.frequency = Some(args.take::<i64>()?.try_into().map_err(invalid)?);
            } else {
                return Err(Error::Syntax);
            }
        }
        Ok(options)
    }
}

fn restore(tx: &mut Tx, key: Key<Write>, ttl: &[u8], payload: &[u8], options: Args) -> Result<()> {
    let options = Options::parse(options)?;
    if !options.replaces && tx.inspect(key).is_some() {
        return Err(Error::coded("BUSYKEY Target key name already exists."));
    }
    let unit = if options.is_absolute { Unit::AtMillis } else { Unit::Millis };
    let time = number::parse_int(ttl).ok_or(Error::NotInteger)?;
    if time < 0 {
        return Err(Error::invalid("Invalid TTL value, must be >= 0"));
    }
    let value = rdb::restore(payload, &tx.limits()).map_err(|error| match error {
        rdb::Error::Checksum | rdb::Error::NewerVersion(_) => {
            Error::invalid("DUMP payload version or checksum are wrong")
        }
        _ => Error::invalid("Bad data format"),
    })?;
    let deadline_ms =
        (time > 0).then(|| unit.deadline_ms(time, tx.now_ms(), "restore")).transpose()?;

    if deadline_ms.is_some_and(|deadline_ms| tx.is_past(deadline_ms)) {
        if tx.remove(key) {
            tx.log_as(&[b"DEL", &key]);
        }
        return Ok(());
    }
    tx.insert_anew(key, value, deadline_ms.into(), Event::generic("restore"));
    if let Some(frequency) = options.frequency.filter(|_| tx.eviction().is_lfu()) {
        tx.add_uses(key, frequency);
    }
    log_restore(tx, &key, deadline_ms, payload);
    Ok(())
}

/// Logs a key's whole value, for a log that has not seen it come about.
pub fn log_whole(tx: &mut Tx, key: Key<Write>) {
    if let Some(entry) = tx.inspect(key) {
        let (payload, deadline_ms) = (crate::rdb::dump(entry.value), entry.deadline_ms);
        log_restore(tx, &key, deadline_ms, &payload);
    }
}

fn log_restore(tx: &mut Tx, key: &[u8], deadline_ms: Option<u64>, payload: &[u8]) {
    let deadline = Text::int(deadline_ms.unwrap_or(0));
    tx.log_as(&[b"RESTORE", key, &deadline, payload, b"ABSTTL", b"REPLACE"]);
}
