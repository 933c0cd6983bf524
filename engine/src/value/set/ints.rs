//! A small set of integers: a byte that gives their width (2, 4 or 8), then each, in order.

/// A set in this form, or an empty one.
#[derive(Clone, Copy)]
pub(super) struct Ints<'a> {
    width_bytes: usize,
    numbers: &'a [u8],
}

impl<'a> Ints<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        let (&width_bytes, numbers) = bytes.split_first().unwrap_or((&2, &[]));
        Self { width_bytes: width_bytes.into(), numbers }
    }

    pub fn len(self) -> usize {
        self.numbers.len() >> self.width_bytes.trailing_zeros()
    }

    pub fn get(self, index: usize) -> i64 {
        match self.width_bytes {
            2 => i16::from_le_bytes(self.numbers.as_chunks().0[index]).into(),
            4 => i32::from_le_bytes(self.numbers.as_chunks().0[index]).into(),
            _ => i64::from_le_bytes(self.numbers.as_chunks().0[index]),
        }
    }

    pub fn iter(self) -> impl Iterator<Item = i64> {
        (0..self.len()).map(move |index| self.get(index))
    }

    /// The index of `number`, or else where it belongs.
    pub fn search(self, number: i64) -> Result<usize, usize> {
        fn search<const N: usize>(
            numbers: &[u8],
            number: i64,
            decode: impl Fn([u8; N]) -> i64,
        ) -> Result<usize, usize> {
            numbers.as_chunks().0.binary_search_by_key(&number, |&bytes| decode(bytes))
        }
        match self.width_bytes {
            2 => search(self.numbers, number, |bytes| i16::from_le_bytes(bytes).into()),
            4 => search(self.numbers, number, |bytes| i32::from_le_bytes(bytes).into()),
            _ => search(self.numbers, number, i64::from_le_bytes),
        }
    }
}

fn width_bytes(number: i64) -> u8 {
    match number {
        -0x8000..0x8000 => 2,
        -0x8000_0000..0x8000_0000 => 4,
        _ => 8,
    }
}

/// Adds `number`, and tells whether it is new.
pub(super) fn insert(bytes: &mut Vec<u8>, number: i64) -> bool {
    let Err(index) = Ints::new(bytes).search(number) else { return false };
    let needed = width_bytes(number);
    if bytes.first().is_none_or(|&width| width < needed) {
        let narrow = bytes.clone();
        bytes.clear();
        bytes.push(needed);
        Ints::new(&narrow).iter().for_each(|old| bytes.extend(&old.to_le_bytes()[..needed.into()]));
    }
    let width = usize::from(bytes[0]);
    bytes.extend(&number.to_le_bytes()[..width]);
    bytes[1 + index * width..].rotate_right(width);
    true
}

/// Removes `number`, and tells whether it was there.
pub(super) fn remove(bytes: &mut Vec<u8>, number: i64) -> bool {
    let Ok(index) = Ints::new(bytes).search(number) else { return false };
    let width = usize::from(bytes[0]);
    bytes.drain(1 + index * width..1 + (index + 1) * width);
    if bytes.len() == 1 {
        bytes.clear();
    }
    true
}
