//! The table `struct`: C structures as strings.

use super::super::fault::{self, Fault, Outcome};
use super::{Natives, Run, copy_input};
use crate::sys::lua::Stack;

const MAX_INTEGER_BYTES: usize = 32;

pub static NATIVES: Natives = &[("pack", pack), ("unpack", unpack), ("size", size)];

/// One letter of a format that stands for bytes.
#[derive(Clone, Copy)]
struct Field {
    letter: u8,
    /// Zero for a string whose length the format does not give.
    bytes: usize,
    alignment: usize,
    is_big_endian: bool,
}

impl Field {
    fn padding_bytes(self, offset: usize) -> usize {
        offset.wrapping_neg() & (self.alignment - 1)
    }

    /// Turns little-endian bytes into the field's order, or back.
    fn reorder(self, bytes: &mut [u8]) {
        if self.is_big_endian {
            bytes.reverse();
        }
    }
}

fn take_count(format: &mut &[u8], default: usize) -> Outcome<usize> {
    let digits = format.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let digits = format.split_off(..digits).unwrap_or_default();
    if digits.is_empty() {
        return Ok(default);
    }
    let count = super::super::lossy(digits).parse::<i32>();
    count.map(|count| count as usize).map_err(|_| Fault::message("integral size overflow"))
}

/// The fields of the format in the first slot.
fn fields(stack: &Stack<'_>) -> Outcome<Vec<Field>> {
    let format = fault::text(stack, 1)?;
    fault::check_size(stack, format.len() * size_of::<Field>())?;
    let (mut format, mut fields) = (&format[..], Vec::new());
    let (mut is_big_endian, mut most_alignment) = (cfg!(target_endian = "big"), 1);
    while let Some(&letter) = format.split_off_first() {
        let bytes = match letter {
            b'b' | b'B' | b'x' => 1,
            b'h' | b'H' => 2,
            b'f' => 4,
            b'l' | b'L' | b'T' | b'd' => 8,
            b's' => 0,
            b'c' => take_count(&mut format, 1)?,
            b'i' | b'I' => match take_count(&mut format, 4)? {
                bytes @ ..=MAX_INTEGER_BYTES => bytes,
                bytes => {
                    return Err(Fault::message(format!(
                        "integral size {bytes} is larger than limit of {MAX_INTEGER_BYTES}"
                    )));
                }
            },
            b' ' => continue,
            b'<' | b'>' => {
                is_big_endian = letter == b'>';
                continue;
            }
            b'!' => {
                most_alignment = take_count(&mut format, 8)?;
                if most_alignment.is_power_of_two() {
                    continue;
                }
                return Err(Fault::message(format!(
                    "alignment {most_alignment} is not a power of 2"
                )));
            }
            _ => {
                return Err(Fault::argument(
                    1,
                    format!("invalid format option '{}'", char::from(letter)),
                ));
            }
        };
        let alignment = if letter == b'c' { 1 } else { bytes.clamp(1, most_alignment) };
        fields.push(Field { letter, bytes, alignment, is_big_endian });
    }
    Ok(fields)
}

fn pack(stack: &mut Stack<'_>, run: &mut Run<'_>) -> Outcome {
    let (out, fields, mut slot) = (&mut run.tools.output, fields(stack)?, 1);
    out.clear();
    stack.push_nil();
    for field in fields {
        fault::check_size(stack, out.len())?;
        let start = out.len() + field.padding_bytes(out.len());
        out.resize(start, 0);
        slot += usize::from(field.letter != b'x');
        match field.letter {
            b'x' => out.push(0),
            b'c' | b's' => {
                let text = fault::text(stack, slot)?;
                let text = if field.bytes == 0 { Some(&text[..]) } else { text.get(..field.bytes) };
                out.extend(text.ok_or_else(|| Fault::argument(slot + 1, "string too short"))?);
                out.extend((field.letter == b's').then_some(0));
                continue;
            }
            b'f' => out.extend((fault::number(stack, slot)? as f32).to_le_bytes()),
            b'd' => out.extend(fault::number(stack, slot)?.to_le_bytes()),
            _ => {
                let number = fault::number(stack, slot)?;
                let bits = if number < 0.0 { number as i64 as u64 } else { number as u64 };
                out.extend(bits.to_le_bytes());
                out.resize(start + field.bytes, 0);
            }
        }
        field.reorder(&mut out[start..]);
    }
    fault::check_memory(stack, out.len())?;
    stack.push_string(out);
    Ok(1)
}

fn unpack(stack: &mut Stack<'_>, run: &mut Run<'_>) -> Outcome {
    let (fields, data) = (fields(stack)?, copy_input(stack, 2, &mut run.tools.input)?);
    let offset = usize::try_from(fault::integer_or(stack, 3, 1)?.saturating_sub(1));
    let mut offset = offset.map_err(|_| Fault::argument(3, "offset must be 1 or greater"))?;
    let too_short = || Fault::argument(2, "data string too short");
    stack.truncate(0);
    for mut field in fields {
        if !stack.reserve(2) {
            return Err(Fault::message("stack overflow (too many results)"));
        }
        offset += field.padding_bytes(offset);
        let rest = data.get(offset..).ok_or_else(too_short)?;
        if field.letter == b's' {
            let end = memchr::memchr(0, rest);
            field.bytes = 1 + end.ok_or_else(|| Fault::message("unfinished string in data"))?;
        } else if (field.letter, field.bytes) == (b'c', 0) {
            let length = Some(stack.top()).filter(|top| *top > 0).and_then(|top| stack.number(top));
            let length =
                length.ok_or_else(|| Fault::message("format 'c0' needs a previous size"))?;
            field.bytes = fault::truncate(length) as usize;
            stack.pop();
        }
        let bytes = rest.get(..field.bytes).ok_or_else(too_short)?;
        offset += bytes.len();
        match field.letter {
            b'x' => {}
            b'c' => stack.push_string(bytes),
            b's' => stack.push_string(&bytes[..bytes.len() - 1]),
            _ => stack.push_number(read_number(field, bytes)),
        }
    }
    stack.push_number((offset + 1) as f64);
    Ok(stack.top())
}

fn read_number(field: Field, bytes: &[u8]) -> f64 {
    let mut ordered = [0; MAX_INTEGER_BYTES];
    ordered[..bytes.len()].copy_from_slice(bytes);
    field.reorder(&mut ordered[..bytes.len()]);
    let bits = u64::from_le_bytes(std::array::from_fn(|position| ordered[position]));
    let spare_bits = 64 - 8 * bytes.len().clamp(1, 8);
    match field.letter {
        b'f' => f32::from_bits(bits as u32).into(),
        b'd' => f64::from_bits(bits),
        b'a'..=b'z' => ((bits << spare_bits) as i64 >> spare_bits) as f64,
        _ => bits as f64,
    }
}

fn size(stack: &mut Stack<'_>, _: &mut Run<'_>) -> Outcome {
    let bytes = fields(stack)?.into_iter().try_fold(0, |offset, field| match field {
        Field { letter: b's', .. } => Err(Fault::argument(1, "option 's' has no fixed size")),
        Field { letter: b'c', bytes: 0, .. } => {
            Err(Fault::argument(1, "option 'c0' has no fixed size"))
        }
        _ => Ok(offset + field.padding_bytes(offset) + field.bytes),
    })?;
    stack.push_number(bytes as f64);
    Ok(1)
}
