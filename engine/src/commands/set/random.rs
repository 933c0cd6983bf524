//! Members picked by chance.

use super::basic::{NO_DETAIL, view, write_all};
use crate::commands::picks::Picks;
use crate::commands::prelude::*;
use crate::value::packed::{self, Entries};
use crate::value::set::Set;

commands! { Set;
    /// Returns a member picked by chance, or `count` of them, which may repeat if it is negative.
    "SRANDMEMBER" => random(key: Key<Read>, count: Args), [];
    /// Removes and returns a member picked by chance, or up to `count` of them.
    "SPOP" => pop_some(key: Key<Update>, count: Args), [Fast];
}

/// Many picks are logged in several records, so that none is too long for a request.
const MEMBERS_PER_RECORD: usize = 1024;

fn random(tx: &mut Tx, key: Key<Read>, mut args: Args, out: &mut Reply) -> Result<()> {
    if args.len() > 1 {
        return Err(Error::Syntax);
    }
    let (picks, mut rng, limits) = (args.take::<Option<Picks>>()?, tx.rng(), tx.limits());
    let set = view(tx, key)?;
    let Some(picks) = picks else {
        out.value(set.random(&mut rng).as_deref());
        return Ok(());
    };
    picks.reply(set, (rng, limits), NO_DETAIL, out)
}

pub fn pop(tx: &mut Tx, key: Key<Update>) -> Result<Option<Vec<u8>>> {
    let mut rng = tx.rng();
    let Some(mut set) = tx.write::<Set>(key)? else { return Ok(None) };
    let member = set.view().random(&mut rng).expect("no key holds an empty set").to_vec();
    set.remove(&member);
    set.changed("spop");
    set.log_as(&[b"SREM", &key, &member]);
    Ok(Some(member))
}

fn pop_some(tx: &mut Tx, key: Key<Update>, args: Args, out: &mut Reply) -> Result<()> {
    let count = match args.len() {
        0 => return pop(tx, key).map(|member| out.value(member)),
        1 => number::parse_int(&args[0]).and_then(|count| usize::try_from(count).ok()),
        _ => return Err(Error::Syntax),
    };
    let count = count.ok_or_else(|| Error::invalid("value is out of range, must be positive"))?;
    let mut rng = tx.rng();
    let Some(mut set) = tx.write::<Set>(key)?.filter(|_| count > 0) else {
        out.set(0);
        return Ok(());
    };
    set.changed("spop");
    if count >= set.view().len() {
        write_all(set.view(), out);
        set.replace(Value::default());
        set.log_as(&[b"DEL", &key]);
        return Ok(());
    }
    let mut picked = Vec::new();
    set.view().sample(&mut rng, count, |member| packed::push(&mut picked, &member));
    out.set(count);
    let mut rest = Entries(&picked);
    while !rest.0.is_empty() {
        set.log_each(
            [b"SREM", key.name()].into_iter().chain(rest.clone().take(MEMBERS_PER_RECORD)),
        );
        for member in rest.by_ref().take(MEMBERS_PER_RECORD) {
            set.remove(member);
            out.bulk(member);
        }
    }
    Ok(())
}
