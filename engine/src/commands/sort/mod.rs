//! Sorting the elements of a list, a set or a sorted set. Strings compare by their bytes.

mod options;

use std::cmp::Ordering;
use std::ops::Range;

use options::{MayStore, Options, Pattern};

use crate::commands::prelude::*;
use crate::value::list::{End, List};
use crate::value::set::Set;
use crate::value::zset::SortedSet;

commands! { Generic;
    /// Sorts a list, set or sorted set. Takes `BY`, `LIMIT`, `GET`, `ASC`, `DESC`, `ALPHA` and `STORE`.
    "SORT" => sort(key: Key<Read>, options: MayStore), [DenyOom, Borrows, Dangerous];
    /// Like `SORT`, without `STORE`.
    "SORT_RO" => sort_read_only(key: Key<Read>, options: Args), [Borrows, Dangerous];
}

/// An element and what it is sorted by. The ranges lie in [`Rows::bytes`].
struct Row {
    element: Range<usize>,
    number: f64,
    text: Option<Range<usize>>,
}

/// A copy of the elements, which leaves the transaction free to look up other keys.
#[derive(Default)]
struct Rows {
    bytes: Vec<u8>,
    rows: Vec<Row>,
}

fn keep(bytes: &mut Vec<u8>, more: &[u8]) -> Range<usize> {
    bytes.extend_from_slice(more);
    bytes.len() - more.len()..bytes.len()
}

impl Rows {
    fn copy(elements: impl Iterator<Item = impl AsRef<[u8]>>) -> Self {
        let mut bytes = Vec::new();
        let rows = elements.map(|element| Row {
            element: keep(&mut bytes, element.as_ref()),
            number: 0.0,
            text: None,
        });
        Self { rows: rows.collect(), bytes }
    }

    /// The elements of a value; if they need no sorting, only the wanted ones, in order.
    fn of(value: AnyView<'_>, options: &Options<'_>) -> Result<Self> {
        let wanted = |len| if options.unsorted { options.window(len) } else { 0..len };
        let reverse = options.unsorted && options.descending;
        if let Some(list) = value.downcast::<List>() {
            let wanted = wanted(list.len());
            Ok(Self::copy(
                list.walk(if reverse { End::Right } else { End::Left }, wanted.start)
                    .take(wanted.len()),
            ))
        } else if let Some(set) = value.downcast::<SortedSet>() {
            let (Range { start, end }, len) = (wanted(set.len()), set.len());
            let ranks = if reverse { len - end..len - start } else { start..end };
            Ok(Self::copy(set.range(ranks, reverse).map(|entry| entry.member)))
        } else {
            let set = value.downcast::<Set>().ok_or(Error::WrongType)?;
            let wanted = wanted(set.len());
            Ok(Self::copy(set.members().skip(wanted.start).take(wanted.len())))
        }
    }

    /// Finds what each row is sorted by.
    fn weigh(&mut self, tx: &mut Tx, options: &Options<'_>) -> Result<()> {
        let (mut name, mut texts, texts_start) = (Vec::new(), Vec::new(), self.bytes.len());
        for row in &mut self.rows {
            let element = &self.bytes[row.element.clone()];
            match (
                options.by.unwrap_or(Pattern::Element).look_up(tx, element, &mut name),
                options.alphabetic,
            ) {
                (None, _) => {}
                (Some(_), true) if options.by.is_none() => row.text = Some(row.element.clone()),
                (Some(text), true) => {
                    let Range { start, end } = keep(&mut texts, text);
                    row.text = Some(texts_start + start..texts_start + end);
                }
                (Some(text), false) => {
                    let number = number::parse_float(text);
                    row.number = number.ok_or_else(|| {
                        Error::invalid("One or more scores can't be converted into double")
                    })?;
                }
            }
        }
        self.bytes.append(&mut texts);
        Ok(())
    }

    /// Leaves the wanted rows, in order.
    fn sort(&mut self, options: &Options<'_>, has_order: bool) {
        let Self { bytes, rows } = self;
        let element = |row: &Row| &bytes[row.element.clone()];
        let text = |row: &Row| row.text.clone().map(|text| &bytes[text]);
        let compare = |a: &Row, b: &Row| {
            let order = match options.alphabetic {
                true => text(a).cmp(&text(b)),
                false => a.number.partial_cmp(&b.number).unwrap_or(Ordering::Equal),
            };
            // A set's own order differs from run to run, so it may never decide.
            let order = if options.alphabetic && has_order {
                order
            } else {
                order.then_with(|| element(a).cmp(element(b)))
            };
            let position = |row: &Row| (row.element.start, row.element.end);
            if options.descending { order.reverse() } else { order }
                .then_with(|| position(a).cmp(&position(b)))
        };
        let window = options.window(rows.len());
        if window.end < rows.len() {
            rows.select_nth_unstable_by(window.end, compare);
            rows.truncate(window.end);
        }
        rows.sort_unstable_by(compare);
        rows.drain(..window.start);
    }

    /// Visits what `GET` finds for each row.
    fn emit(&self, tx: &mut Tx, patterns: &[Pattern<'_>], mut visit: impl FnMut(Option<&[u8]>)) {
        let mut name = Vec::new();
        for row in &self.rows {
            for pattern in patterns {
                visit(pattern.look_up(tx, &self.bytes[row.element.clone()], &mut name));
            }
        }
    }
}

fn sort_read_only(tx: &mut Tx, key: Key<Read>, options: Args, out: &mut Reply) -> Result<()> {
    sort(tx, key, MayStore(Options::parse(options, false)?), out)
}

fn sort(
    tx: &mut Tx,
    key: Key<Read>,
    MayStore(mut options): MayStore,
    out: &mut Reply,
) -> Result<()> {
    let limits = tx.limits();
    let value = tx.entry(key).map(|entry| entry.value);
    let has_order = value.is_none_or(|value| value.kind() != Kind::Set);
    if !has_order && options.unsorted && options.destination.is_some() {
        // Replaying the log must store the same list.
        (options.unsorted, options.by, options.alphabetic) = (false, None, true);
    }
    let mut rows = value.map(|value| Rows::of(value, &options)).transpose()?.unwrap_or_default();
    if !options.unsorted {
        rows.weigh(tx, &options)?;
        rows.sort(&options, has_order);
    }
    let patterns = if options.get.is_empty() { &[Pattern::Element] } else { &options.get[..] };
    let len = rows.rows.len() * patterns.len();
    if let Some((destination, _)) = options.destination {
        let mut list = Value::<List>::default();
        rows.emit(tx, patterns, |found| {
            List::push(&mut list, Element::Member(found.unwrap_or_default()), &limits);
        });
        tx.store(Key::<Write>::new(destination), list, "sortstore");
        out.value(len);
    } else {
        out.array(len);
        rows.emit(tx, patterns, |found| out.value(found));
    }
    Ok(())
}
