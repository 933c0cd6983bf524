//! The deadlines of fields.

use super::fields::{self, Dialect};
use super::read;
use crate::commands::keys::expire::Condition;
use crate::commands::options::Unit;
use crate::commands::prelude::*;
use crate::value::hash::Hash;

commands! { Hash;
    /// Makes fields expire in so many seconds.
    "HEXPIRE" => expire[("hexpire", Unit::Seconds)](key: Key<Write>, seconds: &[u8], fields: AtLeast<3>), [Fast];
    /// Makes fields expire in so many milliseconds.
    "HPEXPIRE" => expire[("hpexpire", Unit::Millis)](key: Key<Write>, milliseconds: &[u8], fields: AtLeast<3>), [Fast];
    /// Makes fields expire at a Unix time in seconds.
    "HEXPIREAT" => expire[("hexpireat", Unit::AtSeconds)](key: Key<Write>, time: &[u8], fields: AtLeast<3>), [Fast];
    /// Makes fields expire at a Unix time in milliseconds.
    "HPEXPIREAT" => expire[("hpexpireat", Unit::AtMillis)](key: Key<Write>, time: &[u8], fields: AtLeast<3>), [Fast];
    /// Clears the deadlines of fields.
    "HPERSIST" => persist(key: Key<Write>, fields: AtLeast<3>), [Fast];
    /// Returns how many seconds fields have left.
    "HTTL" => deadlines[Unit::Seconds](key: Key<Read>, fields: AtLeast<3>), [Fast];
    /// Returns how many milliseconds fields have left.
    "HPTTL" => deadlines[Unit::Millis](key: Key<Read>, fields: AtLeast<3>), [Fast];
    /// Returns when fields expire, as Unix time in seconds.
    "HEXPIRETIME" => deadlines[Unit::AtSeconds](key: Key<Read>, fields: AtLeast<3>), [Fast];
    /// Returns when fields expire, as Unix time in milliseconds.
    "HPEXPIRETIME" => deadlines[Unit::AtMillis](key: Key<Read>, fields: AtLeast<3>), [Fast];
}

// What these commands reply for one field.
const NO_FIELD: i64 = -2;
const NO_DEADLINE: i64 = -1;
const REFUSED: i64 = 0;
const UPDATED: i64 = 1;
const REMOVED: i64 = 2;

/// Gives fields of one hash the same deadline, and then reports and logs that.
pub(super) struct Expiry<'a> {
    deadline_ms: u64,
    is_past: bool,
    /// The fields that it was applied to. It stays empty if there is no log to tell.
    names: Option<Vec<&'a [u8]>>,
    is_applied: bool,
}

impl<'a> Expiry<'a> {
    pub fn new(tx: &Tx, deadline_ms: u64) -> Self {
        Self {
            deadline_ms,
            is_past: tx.is_past(deadline_ms),
            names: tx.is_logging().then(Vec::new),
            is_applied: false,
        }
    }

    /// Gives a field the deadline, or removes it if that has passed, unless `condition` forbids it.
    pub fn apply(&mut self, hash: &mut Value<Hash>, name: &'a [u8], condition: Condition) -> i64 {
        let allows = |old_ms| condition.allows(old_ms, self.deadline_ms);
        let allowed = match self.is_past {
            true => hash.view().get(name).map(|field| allows(field.deadline_ms)),
            false => hash.set_deadline_if(name, Some(self.deadline_ms), allows),
        };
        if allowed != Some(true) {
            return allowed.map_or(NO_FIELD, |_| REFUSED);
        }
        self.is_applied = true;
        self.names.iter_mut().for_each(|names| names.push(name));
        if self.is_past && hash.remove(name) { REMOVED } else { UPDATED }
    }

    pub fn finish(self, hash: &mut Guard<Hash>, key: &[u8]) {
        if !self.is_applied {
            return;
        }
        hash.changed(if self.is_past { "hdel" } else { "hexpire" });
        let Some(names) = self.names else { return };
        let (time, count) = (Text::int(self.deadline_ms), Text::int(names.len()));
        let head: &[&[u8]] = if self.is_past {
            &[b"HDEL", key]
        } else {
            &[b"HPEXPIREAT", key, &time, b"FIELDS", &count]
        };
        hash.log_each(head.iter().chain(&names));
    }
}

fn expire(
    tx: &mut Tx,
    (command, unit): (&str, Unit),
    key: Key<Write>,
    time: &[u8],
    AtLeast(args): AtLeast<3>,
    out: &mut Reply,
) -> Result<()> {
    let expiry = fields::deadline_ms(time, unit, tx.now_ms(), command, tx.is_replaying())
        .map(|deadline_ms| Expiry::new(tx, deadline_ms));
    // Valkey takes several conditions, and sends them to its replicas.
    let takes_many = tx.is_replaying();
    // A wrong type is reported before a wrong time.
    let mut hash = tx.write_or_create::<Hash>(key)?;
    let mut expiry = expiry?;
    let mut condition = Condition::default();
    let names = Dialect::Expire.parse(args, |args| Ok(condition.accept(args)))?;
    if condition.options() > 1 && !takes_many {
        return Err(Error::invalid("Multiple condition flags specified"));
    }
    hash.expire_fields(names.iter());
    out.array(names.len());
    for name in names.iter() {
        out.int(expiry.apply(&mut hash, name, condition));
    }
    expiry.finish(&mut hash, &key);
    Ok(())
}

/// Clears a field's deadline, and tells whether it had one, if the field exists.
pub(super) fn clear_deadline(hash: &mut Value<Hash>, name: &[u8]) -> Option<bool> {
    hash.set_deadline_if(name, None, |old_ms| old_ms.is_some())
}

fn persist(tx: &mut Tx, key: Key<Write>, args: AtLeast<3>, out: &mut Reply) -> Result<()> {
    let mut hash = tx.write_or_create::<Hash>(key)?;
    let (names, mut any_cleared) = (fields::parse_alone(args.0)?, false);
    hash.expire_fields(names.iter());
    out.array(names.len());
    for name in names.iter() {
        let cleared = clear_deadline(&mut hash, name);
        any_cleared |= cleared == Some(true);
        out.int(cleared.map_or(NO_FIELD, |cleared| if cleared { UPDATED } else { NO_DEADLINE }));
    }
    if any_cleared {
        hash.changed("hpersist");
    }
    Ok(())
}

fn deadlines(
    tx: &mut Tx,
    unit: Unit,
    key: Key<Read>,
    AtLeast(args): AtLeast<3>,
    out: &mut Reply,
) -> Result<()> {
    let (scale, base_ms) = unit.scale_and_base_ms(tx.now_ms());
    let in_unit = |deadline_ms: u64| deadline_ms.saturating_sub(base_ms).div_ceil(scale) as i64;
    let (hash, names) = (read::view(tx, key)?, fields::parse_alone(args)?);
    out.array(names.len());
    for name in names.iter() {
        out.int(
            hash.get(name).map_or(NO_FIELD, |field| field.deadline_ms.map_or(NO_DEADLINE, in_unit)),
        );
    }
    Ok(())
}
