//! The table `bit`: operations on 32-bit integers.

use super::super::fault::{self, Outcome};
use super::{Natives, Run};
use crate::sys::lua::{Slot, Stack};

pub static NATIVES: Natives = &[
    ("tobit", |stack, _| unary(stack, |bits| bits)),
    ("bnot", |stack, _| unary(stack, |bits| !bits)),
    ("bswap", |stack, _| unary(stack, u32::swap_bytes)),
    ("band", |stack, _| fold(stack, |left, right| left & right)),
    ("bor", |stack, _| fold(stack, |left, right| left | right)),
    ("bxor", |stack, _| fold(stack, |left, right| left ^ right)),
    ("lshift", |stack, _| shift(stack, u32::wrapping_shl)),
    ("rshift", |stack, _| shift(stack, u32::wrapping_shr)),
    ("arshift", |stack, _| shift(stack, |bits, by| (bits as i32).wrapping_shr(by) as u32)),
    ("rol", |stack, _| shift(stack, u32::rotate_left)),
    ("ror", |stack, _| shift(stack, u32::rotate_right)),
    ("tohex", to_hex),
];

/// Adding 2^52 + 2^51 rounds a number, and leaves it modulo 2^32 in the low bits.
fn bits(stack: &Stack<'_>, slot: Slot) -> Outcome<u32> {
    fault::number(stack, slot).map(|number| (number + 6_755_399_441_055_744.0).to_bits() as u32)
}

fn unary(stack: &mut Stack<'_>, operate: impl FnOnce(u32) -> u32) -> Outcome {
    let result = operate(bits(stack, 1)?);
    stack.truncate(0);
    stack.push_number(f64::from(result as i32));
    Ok(1)
}

fn shift(stack: &mut Stack<'_>, operate: fn(u32, u32) -> u32) -> Outcome {
    let (value, by) = (bits(stack, 1)?, bits(stack, 2)?);
    unary(stack, |_| operate(value, by))
}

fn fold(stack: &mut Stack<'_>, operate: fn(u32, u32) -> u32) -> Outcome {
    let mut result = bits(stack, 1)?;
    for slot in (2..=stack.top()).rev() {
        result = operate(result, bits(stack, slot)?);
    }
    unary(stack, |_| result)
}

fn to_hex(stack: &mut Stack<'_>, _: &mut Run<'_>) -> Outcome {
    let value = bits(stack, 1)?;
    let digits = if stack.top() < 2 { 8 } else { bits(stack, 2)? as i32 };
    let text = if digits < 0 { format!("{value:08X}") } else { format!("{value:08x}") };
    stack.push_string(&text[8 - digits.unsigned_abs().min(8) as usize..]);
    Ok(1)
}
