//! Byte strings laid end to end, each behind its length as a LEB128 varint.

/// Appends `number` as a varint.
#[inline]
pub fn push_varint(buffer: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        buffer.push(number as u8 | 0x80);
        number >>= 7;
    }
    buffer.push(number as u8);
}

/// Takes a varint off the front of `bytes`. None if it is cut short or too long.
#[inline(always)]
pub fn take_varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for shift in (0..64).step_by(7) {
        let byte = *bytes.split_off_first()?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

/// How many bytes `number` takes as a varint.
#[inline]
pub fn varint_bytes(number: u64) -> usize {
    (number | 1).ilog2() as usize / 7 + 1
}

/// Appends one entry.
#[inline]
pub fn push(buffer: &mut Vec<u8>, entry: &[u8]) {
    push_varint(buffer, entry.len() as u64);
    buffer.extend_from_slice(entry);
}

/// Takes one entry off the front of `bytes`.
#[inline(always)]
pub fn take<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = take_varint(bytes)?;
    bytes.split_off(..length as usize)
}

/// How many bytes `entry` takes once packed.
#[inline]
pub fn entry_bytes(entry: &[u8]) -> usize {
    varint_bytes(entry.len() as u64) + entry.len()
}

/// Whether two strings are the same. Those of the usual lengths are compared in two overlapping
/// words, without a call to `memcmp`: the last first, since names tend to differ near their end.
#[inline(always)]
pub fn equal(left: &[u8], right: &[u8]) -> bool {
    #[inline(always)]
    fn ends<const N: usize>(left: &[u8], right: &[u8]) -> bool {
        left.last_chunk::<N>() == right.last_chunk()
            && left.first_chunk::<N>() == right.first_chunk()
    }
    left.len() == right.len()
        && match right.len() {
            8..=16 => ends::<8>(left, right),
            17..=32 => ends::<16>(left, right),
            4..8 => ends::<4>(left, right),
            _ => left.last_chunk::<2>() == right.last_chunk() && left == right,
        }
}

/// Passes over the first entries while they have the same `HEAD` bytes, and `skips` them. Such
/// entries take `entry_bytes` each, so a step need not wait for a length to be loaded.
#[inline(always)]
pub fn skip_alike<const HEAD: usize>(
    bytes: &mut &[u8],
    entry_bytes: usize,
    mut skips: impl FnMut(&[u8]) -> bool,
) {
    let head = bytes.first_chunk::<HEAD>().copied();
    while let Some((entry, rest)) = bytes.split_at_checked(entry_bytes)
        && entry.first_chunk().copied() == head
        && skips(&entry[HEAD..])
    {
        *bytes = rest;
    }
}

/// The entries of a buffer. The field is what remains to be read.
#[derive(Clone, Debug)]
pub struct Entries<'a>(pub &'a [u8]);

impl<'a> Iterator for Entries<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        take(&mut self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_difference_in_any_byte_counts() {
        for (len, at) in (1..40).flat_map(|len| (0..len).map(move |at| (len, at))) {
            let (left, mut right) = (vec![7; len], vec![7; len]);
            assert!(equal(&left, &right) && !equal(&left, &right[1..]));
            right[at] = 8;
            assert!(!equal(&left, &right));
        }
    }

    #[test]
    fn varints_round_trip_at_each_width() {
        for number in (0..64).flat_map(|bit| [(1 << bit) - 1, 1 << bit]).chain([u64::MAX]) {
            let mut buffer = Vec::new();
            push_varint(&mut buffer, number);
            assert_eq!(buffer.len(), varint_bytes(number));
            assert_eq!(take_varint(&mut &buffer[..]), Some(number));
            assert_eq!(take_varint(&mut &buffer[..buffer.len() - 1]), None);
        }
    }
}
