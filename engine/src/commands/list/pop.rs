//! Taking elements off either end, at once or when there are some.

use std::iter;

use super::push::push_onto;
use crate::commands::options::{LateTimeout, take_count};
use crate::commands::prelude::*;
use crate::value::list::{End, List, Walk};

commands! { List;
    /// Removes and returns the first element, or the first `count`.
    "LPOP" => pop_counted[End::Left](key: Key<Update>, count: Args), [Fast];
    /// Removes and returns the last element, or the last `count`.
    "RPOP" => pop_counted[End::Right](key: Key<Update>, count: Args), [Fast];
    /// Removes elements from the first of several lists that has any.
    "LMPOP" => pop_first(keys: CountedKeys<Update>, options: PopOptions), [];
    /// Moves an element from an end of one list to an end of another, and returns it.
    "LMOVE" => move_element(source: Key<Update>, destination: Key<Write>, from: End, to: End) -> Option<Vec<u8>>, [DenyOom, Brief];
    /// Moves the last element of one list to the head of another, and returns it.
    "RPOPLPUSH" => rotate(source: Key<Update>, destination: Key<Write>) -> Option<Vec<u8>>, [DenyOom, Brief];
    /// Removes the first element of the first list that has one, or waits for one.
    "BLPOP" => wait_one[End::Left](keys: Keys<Update, 1>, timeout: Timeout), [Blocking];
    /// Removes the last element of the first list that has one, or waits for one.
    "BRPOP" => wait_one[End::Right](keys: Keys<Update, 1>, timeout: Timeout), [Blocking];
    /// Like `LMPOP`, but waits for an element.
    "BLMPOP" => wait_first(timeout: LateTimeout, keys: CountedKeys<Update>, options: PopOptions), [Blocking];
    /// Like `LMOVE`, but waits for an element.
    "BLMOVE" => wait_move(source: Key<Update>, destination: Key<Write>, from: End, to: End, timeout: Timeout), [DenyOom, Blocking];
    /// Like `RPOPLPUSH`, but waits for an element.
    "BRPOPLPUSH" => wait_rotate(source: Key<Update>, destination: Key<Write>, timeout: Timeout), [DenyOom, Blocking];
}

/// `LEFT|RIGHT [COUNT count]`.
#[derive(Clone, Copy)]
struct PopOptions {
    end: End,
    most: usize,
}

impl Param<'_> for PopOptions {
    const SHAPE: Shape = Shape::at_least(1);

    fn take(args: &mut Args<'_>) -> Result<Self> {
        let mut options = Self { end: args.take()?, most: 1 };
        if args.accept("COUNT") {
            options.most = take_count(args, 1, "count should be greater than 0")?;
        }
        Ok(options)
    }
}

/// Removes up to `most` elements at `end`, after showing them and their number to `read`.
/// None if there is no list.
#[inline]
pub fn pop_with<R>(
    tx: &mut Tx,
    key: Key<Update>,
    end: End,
    most: usize,
    read: impl FnOnce(usize, iter::Take<Walk>) -> R,
) -> Result<Option<R>> {
    let Some(mut list) = tx.write::<List>(key)? else { return Ok(None) };
    let count = most.min(list.view().len());
    let result = read(count, list.view().walk(end, 0).take(count));
    if count > 0 {
        pop_off(&mut list, end, count);
    }
    Ok(Some(result))
}

#[inline]
fn pop_off(list: &mut Guard<List>, end: End, count: usize) {
    list.trim(end, count);
    list.changed(if end == End::Left { "lpop" } else { "rpop" });
}

#[inline]
fn pop_counted(
    tx: &mut Tx,
    end: End,
    key: Key<Update>,
    mut count: Args,
    out: &mut Reply,
) -> Result<()> {
    let most = match count.len() {
        0 => None,
        1 => Some(take_count(&mut count, 0, "value is out of range, must be positive")?),
        _ => return Err(Error::arity(pop_name(end))),
    };
    let found = pop_with(tx, key, end, most.unwrap_or(1), |count, elements| {
        if most.is_some() {
            out.array(count);
        }
        elements.for_each(|element| out.bulk(element));
    })?;
    match (found, most) {
        (Some(()), _) => {}
        (None, None) => out.null(),
        (None, Some(_)) => out.null_array(),
    }
    Ok(())
}

/// Pops from the first of `keys` that exists, and replies with its name and the element, or with
/// an array of up to `most`. False if none exists.
fn pop_any(
    tx: &mut Tx,
    keys: Args,
    end: End,
    most: Option<usize>,
    out: &mut Reply,
) -> Result<bool> {
    for key in keys.iter() {
        let popped = pop_with(tx, Key::new(key), end, most.unwrap_or(1), |count, elements| {
            out.array(2);
            out.bulk(key);
            if most.is_some() {
                out.array(count);
            }
            elements.for_each(|element| out.bulk(element));
            count
        })?;
        match popped {
            None => continue,
            Some(1) => tx.log_as(&[pop_name(end).as_bytes(), key]),
            Some(count) => tx.log_as(&[pop_name(end).as_bytes(), key, &Text::int(count)]),
        }
        return Ok(true);
    }
    Ok(false)
}

fn pop_first(
    tx: &mut Tx,
    keys: CountedKeys<Update>,
    options: PopOptions,
    out: &mut Reply,
) -> Result<()> {
    if !pop_any(tx, keys.0.0, options.end, Some(options.most), out)? {
        out.null_array();
    }
    Ok(())
}

fn wait_one(
    tx: &mut Tx,
    end: End,
    keys: Keys<Update, 1>,
    timeout: Timeout,
    out: &mut Reply,
) -> Result<()> {
    wait_any(tx, keys.0, end, None, timeout, out)
}

fn wait_first(
    tx: &mut Tx,
    timeout: LateTimeout,
    keys: CountedKeys<Update>,
    options: PopOptions,
    out: &mut Reply,
) -> Result<()> {
    wait_any(tx, keys.0.0, options.end, Some(options.most), timeout.0?, out)
}

fn wait_any(
    tx: &mut Tx,
    keys: Args,
    end: End,
    most: Option<usize>,
    timeout: Timeout,
    out: &mut Reply,
) -> Result<()> {
    match pop_any(tx, keys, end, most, out)? {
        true => {}
        false if tx.may_block() => tx.block(Block::on(keys.iter(), Kind::List, timeout.ms)),
        false => out.null_array(),
    }
    Ok(())
}

/// Moves an element from one end of `source` to one end of `destination`, and returns it.
pub fn move_element(
    tx: &mut Tx,
    source: Key<Update>,
    destination: Key<Write>,
    from: End,
    to: End,
) -> Result<Option<Vec<u8>>> {
    let element = tx.read::<List>(source)?.and_then(|list| list.walk(from, 0).next());
    let Some(element) = element.map(Vec::from) else { return Ok(None) };
    // Pushing first fails before any change, and never empties a list that is moved onto itself.
    let mut list = tx.write_or_create(destination)?;
    push_onto(&mut list, to, [&element]);
    if *source != *destination {
        drop(list);
        list = tx.write_or_create(source)?;
    }
    pop_off(&mut list, from, 1);
    Ok(Some(element))
}

fn rotate(tx: &mut Tx, source: Key<Update>, destination: Key<Write>) -> Result<Option<Vec<u8>>> {
    move_element(tx, source, destination, End::Right, End::Left)
}

fn wait_move(
    tx: &mut Tx,
    source: Key<Update>,
    destination: Key<Write>,
    from: End,
    to: End,
    timeout: Timeout,
    out: &mut Reply,
) -> Result<()> {
    let word = |end| if end == End::Left { &b"LEFT"[..] } else { b"RIGHT" };
    match move_element(tx, source, destination, from, to)? {
        Some(element) => {
            tx.log_as(&[b"LMOVE", &source, &destination, word(from), word(to)]);
            out.bulk(element);
        }
        None if tx.may_block() => tx.block(Block::on([source], Kind::List, timeout.ms)),
        None => out.null(),
    }
    Ok(())
}

fn wait_rotate(
    tx: &mut Tx,
    source: Key<Update>,
    destination: Key<Write>,
    timeout: Timeout,
    out: &mut Reply,
) -> Result<()> {
    wait_move(tx, source, destination, End::Right, End::Left, timeout, out)
}

fn pop_name(end: End) -> &'static str {
    if end == End::Left { "LPOP" } else { "RPOP" }
}
