//! Reading or setting fields together with their deadlines.

use super::expire::{Expiry, clear_deadline};
use super::fields::{self, Dialect};
use crate::commands::keys::expire::Condition;
use crate::commands::options::Unit;
use crate::commands::prelude::*;
use crate::value::hash::{Hash, Lifetime};

commands! { Hash;
    /// Returns fields' values, and sets or clears their deadlines.
    "HGETEX" => get_and_expire(key: Key<Update>, fields: AtLeast<3>), [Fast];
    /// Sets fields and their deadlines, if none (`FNX`) or all (`FXX`) of them exist, or in any case.
    "HSETEX" => set_and_expire(key: Key<Write>, fields: AtLeast<4>) -> bool, [DenyOom, Fast];
}

/// The one option that a command may have about deadlines.
struct Timing {
    command: &'static str,
    /// The option that takes no time: `PERSIST` or `KEEPTTL`.
    word: &'static str,
    now_ms: u64,
    is_replayed: bool,
    has_word: bool,
    deadline_ms: Option<u64>,
}

impl Timing {
    fn new(tx: &Tx, command: &'static str, word: &'static str) -> Self {
        Self {
            command,
            word,
            now_ms: tx.now_ms(),
            is_replayed: tx.is_replaying(),
            has_word: false,
            deadline_ms: None,
        }
    }

    /// Takes such an option, if one is next.
    fn take(&mut self, args: &mut Args) -> Result<bool> {
        let unit = args.choose(Unit::WORDS);
        if unit.is_none() && !args.accept(self.word) {
            return Ok(false);
        }
        if self.has_word || self.deadline_ms.is_some() {
            return Err(Error::invalid(format!(
                "Only one of EX, PX, EXAT, PXAT or {} arguments can be specified",
                self.word
            )));
        }
        if let Some(unit) = unit {
            let time = args.pop().ok_or_else(|| Error::invalid("missing expire time"))?;
            self.deadline_ms =
                Some(fields::deadline_ms(time, unit, self.now_ms, self.command, self.is_replayed)?);
        }
        self.has_word = unit.is_none();
        Ok(true)
    }
}

fn get_and_expire(tx: &mut Tx, key: Key<Update>, args: AtLeast<3>, out: &mut Reply) -> Result<()> {
    let mut timing = Timing::new(tx, "hgetex", "PERSIST");
    let names = Dialect::Get.parse(args.0, |args| timing.take(args));
    let mut expiry = timing.deadline_ms.map(|deadline_ms| Expiry::new(tx, deadline_ms));
    // A wrong type is reported before wrong options.
    let mut hash = tx.write_or_create::<Hash>(key)?;
    let (names, mut any_cleared) = (names?, false);
    hash.expire_fields(names.iter());
    out.array(names.len());
    for name in names.iter() {
        let Some(value) = hash.view().value(name) else {
            out.null();
            continue;
        };
        out.bulk(value);
        if let Some(expiry) = &mut expiry {
            expiry.apply(&mut hash, name, Condition::default());
        }
        any_cleared |= timing.has_word && clear_deadline(&mut hash, name) == Some(true);
    }
    if let Some(expiry) = expiry {
        expiry.finish(&mut hash, &key);
    } else if any_cleared {
        hash.changed("hpersist");
    }
    Ok(())
}

fn set_and_expire(tx: &mut Tx, key: Key<Write>, args: AtLeast<4>) -> Result<bool> {
    let (mut timing, mut must_exist) = (Timing::new(tx, "hsetex", "KEEPTTL"), None);
    let words =
        Dialect::Set.parse(args.0, |args| match args.choose(&[("FXX", true), ("FNX", false)]) {
            None => timing.take(args),
            Some(_) if must_exist.is_some() => {
                Err(Error::invalid("Only one of FXX or FNX arguments can be specified"))
            }
            chosen => {
                must_exist = chosen;
                Ok(true)
            }
        })?;
    let (limits, names) = (tx.limits(), words.pairs().map(|(name, _)| name));
    let is_past = timing.deadline_ms.is_some_and(|deadline_ms| tx.is_past(deadline_ms));
    let mut hash = tx.write_or_create::<Hash>(key)?;
    hash.expire_fields(names.clone());
    if must_exist
        .is_some_and(|wanted| names.clone().any(|name| hash.view().value(name).is_some() != wanted))
    {
        return Ok(false);
    }
    let lifetime =
        if timing.has_word { Lifetime::Keep } else { Lifetime::Until(timing.deadline_ms) };
    hash.expect(names.len(), &limits);
    words.pairs().for_each(|(name, value)| _ = hash.set(name, value, lifetime, &limits));
    hash.changed("hset");
    if is_past {
        names.clone().for_each(|name| _ = hash.remove(name));
        hash.changed("hdel");
        hash.log_each([b"HDEL", key.name()].into_iter().chain(names));
    } else if let Some(deadline_ms) = timing.deadline_ms {
        hash.changed("hexpire");
        hash.log_with(
            &[
                b"HSETEX",
                &key,
                b"PXAT",
                &Text::int(deadline_ms),
                b"FIELDS",
                &Text::int(names.len()),
            ],
            words,
        );
    }
    Ok(true)
}
