//! A HyperLogLog's registers. Many strings spell the same ones, so strings cannot be compared.

use std::iter::repeat_n;

use crate::Value;

const REGISTERS: usize = 1 << 14;
const HEADER_BYTES: usize = 16;
const REGISTER_BITS: usize = 6;

/// The index and value of each register that is set, or nothing if this is no valid HyperLogLog.
pub(crate) fn registers(string: &[u8]) -> Option<Value> {
    let (header, body) = string.split_at_checked(HEADER_BYTES)?;
    let values = match header.strip_prefix(b"HYLL")?[0] {
        0 => dense(body),
        1 => sparse(body)?,
        _ => return None,
    };
    let set = (0..).zip(&values).filter(|(_, value)| **value != 0);
    let pairs = set.map(|(index, value)| (Value::Int(index), Value::Int((*value).into())));
    (values.len() == REGISTERS).then(|| Value::Map(pairs.collect()))
}

fn dense(body: &[u8]) -> Vec<u8> {
    let groups = body.as_chunks::<3>().0.iter().map(|&[a, b, c]| u32::from_le_bytes([a, b, c, 0]));
    groups.flat_map(|bits| (0..4).map(move |n| (bits >> (n * REGISTER_BITS)) as u8 & 63)).collect()
}

fn sparse(body: &[u8]) -> Option<Vec<u8>> {
    let mut values = Vec::with_capacity(REGISTERS);
    let mut bytes = body.iter().map(|byte| usize::from(*byte));
    while let Some(code) = bytes.next().filter(|_| values.len() <= REGISTERS) {
        let (value, run) = match code >> 6 {
            0 => (0, code),
            1 => (0, (code & 63) << 8 | bytes.next()?),
            _ => ((code >> 2 & 31) + 1, code & 3),
        };
        values.extend(repeat_n(value as u8, run + 1));
    }
    Some(values)
}
