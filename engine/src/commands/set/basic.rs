//! Adding, removing and finding members.

use crate::commands::options::Cursor;
use crate::commands::pages::reply_scan;
use crate::commands::prelude::*;
use crate::value::set::{Member, Set};

commands! { Set;
    /// Adds members, and returns how many are new.
    "SADD" => add_named(key: Key<Write>, members: AtLeast<1>) -> usize, [DenyOom, Fast, Members];
    /// Removes members, and returns how many there were.
    "SREM" => remove_named(key: Key<Write>, members: AtLeast<1>) -> usize, [Fast, Members];
    /// Moves a member from one set to another.
    "SMOVE" => transfer(source: Key<Update>, destination: Key<Write>, member: &[u8]) -> bool, [Fast];
    /// Tells whether a set has a member.
    "SISMEMBER" => contains(key: Key<Read>, member: &[u8]) -> bool, [Fast, Member2];
    /// Tells for each of several members whether a set has it.
    "SMISMEMBER" => contains_each(key: Key<Read>, members: AtLeast<1>), [Fast, Members];
    /// Returns the number of members.
    "SCARD" => len(key: Key<Read>) -> usize, [Fast];
    /// Returns all members.
    "SMEMBERS" => members(key: Key<Read>), [];
    /// Returns some members, and a cursor for the next call.
    "SSCAN" => scan(key: Key<Read>, cursor: Cursor, options: Args), [];
}

/// What an absent key counts as.
pub(super) const EMPTY: View<Set> = View::Packed(&[]);

/// A member is no more than its name.
pub(super) const NO_DETAIL: Option<fn(&mut Reply, Member)> = None;

/// A key's set.
#[inline]
pub fn view<'t>(tx: &'t mut Tx, key: Key<impl Access>) -> Result<View<'t, Set>> {
    Ok(tx.read(key)?.unwrap_or(EMPTY))
}

#[inline]
pub fn add<'m>(
    tx: &mut Tx,
    key: Key<Write>,
    members: impl IntoIterator<Item = &'m [u8]>,
) -> Result<usize> {
    let (limits, mut members) = (tx.limits(), members.into_iter().peekable());
    let mut set = tx.write_or_create::<Set>(key)?;
    if let Some(&first) = members.peek() {
        set.expect(first, members.size_hint().0, &limits);
    }
    let added = members.filter(|member| set.insert(member, &limits)).count();
    if added > 0 {
        set.changed("sadd");
    }
    Ok(added)
}

fn add_named(tx: &mut Tx, key: Key<Write>, members: AtLeast<1>) -> Result<usize> {
    add(tx, key, members.iter())
}

#[inline]
pub fn remove<'m>(
    tx: &mut Tx,
    key: Key<impl Writable>,
    members: impl IntoIterator<Item = &'m [u8]>,
) -> Result<usize> {
    let Some(mut set) = tx.write::<Set>(key)? else { return Ok(0) };
    let removed = members.into_iter().filter(|member| set.remove(member)).count();
    if removed > 0 {
        set.changed("srem");
    }
    Ok(removed)
}

fn remove_named(tx: &mut Tx, key: Key<Write>, members: AtLeast<1>) -> Result<usize> {
    remove(tx, key, members.iter())
}

pub fn transfer(
    tx: &mut Tx,
    source: Key<Update>,
    destination: Key<Write>,
    member: &[u8],
) -> Result<bool> {
    let Some(is_member) = tx.read::<Set>(source)?.map(|set| set.contains(member)) else {
        return Ok(false);
    };
    tx.read::<Set>(destination)?;
    if is_member && *source != *destination {
        remove(tx, source, [member])?;
        add(tx, destination, [member])?;
    }
    Ok(is_member)
}

#[inline]
pub fn contains(tx: &mut Tx, key: Key<Read>, member: &[u8]) -> Result<bool> {
    Ok(view(tx, key)?.contains(member))
}

fn contains_each(tx: &mut Tx, key: Key<Read>, members: AtLeast<1>, out: &mut Reply) -> Result<()> {
    let set = view(tx, key)?;
    out.array(members.len());
    members.iter().for_each(|member| out.value(set.contains(member)));
    Ok(())
}

pub fn len(tx: &mut Tx, key: Key<Read>) -> Result<usize> {
    Ok(view(tx, key)?.len())
}

fn members(tx: &mut Tx, key: Key<Read>, out: &mut Reply) -> Result<()> {
    write_all(view(tx, key)?, out);
    Ok(())
}

/// Replies with a whole set.
pub(super) fn write_all(set: View<Set>, out: &mut Reply) {
    out.set(set.len());
    set.members().for_each(|member| out.bulk(&*member));
}

fn scan(tx: &mut Tx, key: Key<Read>, cursor: Cursor, options: Args, out: &mut Reply) -> Result<()> {
    reply_scan(view(tx, key)?, (cursor, options), false, NO_DETAIL, out)
}
