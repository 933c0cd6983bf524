//! Integers of any width, at any bit of a string.

/// Where an integer lies, and how its bits are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// Its first and most significant bit.
    pub offset_bits: u64,
    /// From 1 to 64, or to 63 if it is unsigned.
    pub width_bits: u32,
    /// Whether it is in two's complement.
    pub is_signed: bool,
}

/// What becomes of a number that does not fit its field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Overflow {
    /// It loses its high bits.
    #[default]
    Wrap,
    /// It becomes the nearest that fits.
    Saturate,
    /// The field stays as it was.
    Fail,
}

impl Field {
    /// A single bit.
    pub fn bit(offset_bits: u64) -> Self {
        Self { offset_bits, width_bits: 1, is_signed: false }
    }

    /// How long a string must be to hold it.
    #[inline]
    pub fn end_byte(self) -> usize {
        (self.offset_bits + u64::from(self.width_bits)).div_ceil(8) as usize
    }

    /// The bytes that it touches, as one number, and how many bits of that follow it.
    #[inline]
    fn window(self, bytes: &[u8]) -> (u128, u32) {
        let indexes = (self.offset_bits / 8) as usize..self.end_byte();
        let window = indexes
            .fold(0, |window, index| window << 8 | u128::from(*bytes.get(index).unwrap_or(&0)));
        (window, ((self.offset_bits + u64::from(self.width_bits)).wrapping_neg() % 8) as u32)
    }

    /// Reads it. Bits past the end of `bytes` are zero.
    #[inline]
    pub fn get(self, bytes: &[u8]) -> i64 {
        let (window, trailing_bits) = self.window(bytes);
        self.wrap((window >> trailing_bits) as i64)
    }

    /// Writes the low bits of `number` into a string that is long enough.
    #[inline]
    pub fn set(self, bytes: &mut [u8], number: i64) {
        let (window, trailing_bits) = self.window(bytes);
        let mask = ((1 << self.width_bits) - 1) << trailing_bits;
        let mut window = window & !mask | (number as u128) << trailing_bits & mask;
        for byte in bytes[(self.offset_bits / 8) as usize..self.end_byte()].iter_mut().rev() {
            *byte = window as u8;
            window >>= 8;
        }
    }

    fn wrap(self, number: i64) -> i64 {
        let spare_bits = 64 - self.width_bits;
        let raised = number << spare_bits;
        if self.is_signed { raised >> spare_bits } else { (raised as u64 >> spare_bits) as i64 }
    }

    /// What the field holds once `number` is stored in it, unless that fails.
    pub fn fit(self, number: i128, overflow: Overflow) -> Option<i64> {
        let most = (1 << (self.width_bits - u32::from(self.is_signed))) - 1;
        let nearest = number.clamp(if self.is_signed { -most - 1 } else { 0 }, most);
        match overflow {
            Overflow::Wrap => Some(self.wrap(number as i64)),
            Overflow::Saturate => Some(nearest as i64),
            Overflow::Fail => (nearest == number).then_some(number as i64),
        }
    }
}
