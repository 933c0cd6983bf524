//! Integers of any width inside a string.

use smallvec::SmallVec;

use super::checked_offset;
use crate::commands::prelude::*;
use crate::value::bitmap::{Field, Overflow};
use crate::value::string::Str;

commands! { Bitmap;
    /// Reads, sets and adds to integers of any width, at any bit of a string.
    "BITFIELD" => read_and_write(key: Key<Update>, steps: Args), [DenyOom, Brief];
    /// Reads integers of any width, at any bit of a string.
    "BITFIELD_RO" => read(key: Key<Read>, steps: Args), [Fast];
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    Get,
    Set,
    Add,
}

#[derive(Clone, Copy)]
struct Step {
    action: Action,
    field: Field,
    operand: i64,
    overflow: Overflow,
}

/// What a step does to a string as it is now.
struct Outcome {
    reply: Option<i64>,
    old: i64,
    new: Option<i64>,
}

impl Step {
    #[inline]
    fn outcome(self, bytes: &[u8]) -> Outcome {
        let old = self.field.get(bytes);
        let number = match self.action {
            Action::Get => return Outcome { reply: Some(old), old, new: None },
            Action::Set if self.field.is_signed => self.operand.into(),
            // To Redis, -1 is above an unsigned field's range, not below it.
            Action::Set => self.operand.cast_unsigned().into(),
            Action::Add => i128::from(old) + i128::from(self.operand),
        };
        let new = self.field.fit(number, self.overflow);
        Outcome {
            reply: if self.action == Action::Set { new.and(Some(old)) } else { new },
            old,
            new,
        }
    }
}

fn parse(tx: &Tx, mut args: Args) -> Result<SmallVec<[Step; 4]>> {
    const OVERFLOWS: &[(&str, Overflow)] =
        &[("WRAP", Overflow::Wrap), ("SAT", Overflow::Saturate), ("FAIL", Overflow::Fail)];
    let (mut steps, mut overflow) = (SmallVec::new(), Overflow::default());
    while !args.is_empty() {
        if args.len() > 1 && args.accept("OVERFLOW") {
            overflow = args
                .choose(OVERFLOWS)
                .ok_or_else(|| Error::invalid("Invalid OVERFLOW type specified"))?;
            continue;
        }
        let action = args
            .choose(&[("GET", Action::Get), ("SET", Action::Set), ("INCRBY", Action::Add)])
            .ok_or(Error::Syntax)?;
        let mut operands =
            args.split_off(if action == Action::Get { 2 } else { 3 }).ok_or(Error::Syntax)?;
        let field = parse_field(tx, operands.take()?, operands.take()?)?;
        steps.push(Step {
            action,
            field,
            operand: operands.take::<Option<_>>()?.unwrap_or(0),
            overflow,
        });
    }
    Ok(steps)
}

/// Reads a type such as `u8`, and an offset in bits or, after `#`, in fields.
fn parse_field(tx: &Tx, kind: &[u8], offset: &[u8]) -> Result<Field> {
    let (is_signed, width_bits) = match kind
        .split_first()
        .map(|(sign, width)| (sign, number::parse_int(width)))
    {
        Some((b'i', Some(width_bits @ 1..=64))) => (true, width_bits),
        Some((b'u', Some(width_bits @ 1..=63))) => (false, width_bits),
        _ => {
            return Err(Error::invalid(
                "Invalid bitfield type. Use something like i16 u8. Note that u64 is not supported but i64 is.",
            ));
        }
    };
    let offset = match offset.strip_prefix(b"#") {
        Some(index) => number::parse_int(index).and_then(|index| index.checked_mul(width_bits)),
        None => number::parse_int(offset),
    };
    Ok(Field { offset_bits: checked_offset(tx, offset)?, width_bits: width_bits as u32, is_signed })
}

fn read(tx: &mut Tx, key: Key<Read>, args: Args, out: &mut Reply) -> Result<()> {
    let steps = parse(tx, args)?;
    if steps.iter().any(|step| step.action != Action::Get) {
        return Err(Error::invalid("BITFIELD_RO only supports the GET subcommand"));
    }
    let bytes = tx.read_string(key)?.unwrap_or_default();
    out.array(steps.len());
    steps.iter().for_each(|step| out.int(step.field.get(bytes)));
    Ok(())
}

fn read_and_write(tx: &mut Tx, key: Key<Update>, args: Args, out: &mut Reply) -> Result<()> {
    let steps = parse(tx, args)?;
    let writes = steps.iter().filter(|step| step.action != Action::Get);
    let length = writes.map(|step| step.field.end_byte()).max().unwrap_or(0);
    let bytes = tx.read_string(key)?.unwrap_or_default();
    let grows = length > bytes.len();
    out.array(steps.len());
    // The string is opened for writing only if a step changes it.
    let outcomes = steps.iter().map(|step| step.outcome(bytes));
    let idle =
        outcomes.take_while(|outcome| outcome.new.is_none_or(|new| new == outcome.old && !grows));
    let done = idle.map(|outcome| out.value(outcome.reply)).count();
    if done < steps.len() {
        return tx.edit_string(key, length, "setbit", |bytes| {
            for step in &steps[done..] {
                let Outcome { reply, new, .. } = step.outcome(bytes);
                new.into_iter().for_each(|new| step.field.set(bytes, new));
                out.value(reply);
            }
        });
    }
    // Steps that all fail still lengthen it, with no event.
    if grows {
        let mut string = tx.write_or_create::<Str>(key)?;
        string.bytes_mut().resize(length, 0);
        string.changed_quietly();
    }
    Ok(())
}
