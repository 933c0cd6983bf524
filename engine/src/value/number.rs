//! Numbers as text, in the forms that Redis reads and writes.

use std::ops::Deref;

use rustc_apfloat::ieee::Double;
use rustc_apfloat::{Float, Round, Status};

/// Reads an integer in its one canonical form: no sign but `-`, no leading zero, no spaces.
#[inline]
pub fn parse_int(text: &[u8]) -> Option<i64> {
    let (negative, digits) = match text {
        b"0" => return Some(0),
        [b'-', digits @ ..] => (true, digits),
        digits => (false, digits),
    };
    if !matches!(digits.first(), Some(b'1'..=b'9')) || digits.len() > 19 {
        return None;
    }
    let mut magnitude = 0u64;
    for digit in digits {
        if !digit.is_ascii_digit() {
            return None;
        }
        magnitude = magnitude * 10 + u64::from(digit - b'0');
    }
    if negative { 0i64.checked_sub_unsigned(magnitude) } else { magnitude.try_into().ok() }
}

/// Reads a float or an infinity. NaN, overflow and underflow to zero are refused.
pub fn parse_float(text: &[u8]) -> Option<f64> {
    // Most scores are whole, and the conversion rounds as parsing would.
    if let Some(whole) = parse_int(text) {
        return Some(whole as f64);
    }
    let string = str::from_utf8(text).ok()?;
    let Ok(number) = string.parse::<f64>() else {
        return parse_hex_float::<Double>(string).map(|hex| f64::from_bits(hex.to_bits() as u64));
    };
    let mut mantissa = text.iter().take_while(|byte| !matches!(byte, b'e' | b'E'));
    let out_of_range =
        (number == 0.0 || number.is_infinite()) && mantissa.any(|byte| matches!(byte, b'1'..=b'9'));
    (!number.is_nan() && !out_of_range).then_some(number)
}

/// Reads a float in C's hexadecimal form, such as `0x1.8p3`, with the limits of [`parse_float`].
#[cold]
pub(super) fn parse_hex_float<F: Float>(text: &str) -> Option<F> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    unsigned.get(..2).filter(|prefix| prefix.eq_ignore_ascii_case("0x"))?;
    let exponent = if text.contains(['p', 'P']) { "" } else { "p0" };
    let parsed = F::from_str_r(&[text, exponent].concat(), Round::NearestTiesToEven).ok()?;
    let vanished = parsed.status.contains(Status::UNDERFLOW) && parsed.value.is_zero();
    (parsed.value.is_finite() && !vanished).then_some(parsed.value)
}

/// An integer of any width.
pub trait Integer: itoa::Integer + TryInto<u64> {}

impl<T: itoa::Integer + TryInto<u64>> Integer for T {}

/// The digits of a number that has at most `MOST`, first in the lowest byte, and their count.
///
/// They stay in a register. Digits that go through a buffer stall the wider load that copies them on.
#[inline(always)]
pub(crate) fn short_digits<const MOST: u32>(number: impl Integer) -> Option<(u64, usize)> {
    let digits = eight_digits(number.try_into().ok().filter(|it| *it < 10u64.pow(MOST))? as u32);
    let zeros = (digits | 1 << 56).trailing_zeros() as usize / 8;
    Some(((digits | ZERO_DIGITS) >> (8 * zeros), 8 - zeros))
}

const ZERO_DIGITS: u64 = u64::from_le_bytes(*b"00000000");

/// Splits a number below 10^8 into halves, quarters and digits, each step in all lanes at once.
#[inline(always)]
fn eight_digits(number: u32) -> u64 {
    let halves = u64::from(number / 10_000) | u64::from(number % 10_000) << 32;
    // These products and shifts divide by 100 and by 10, exactly in the lanes' range.
    let hundreds = ((halves * 10_486) >> 20) & 0x7f_0000_007f;
    let quarters = hundreds | (halves - hundreds * 100) << 16;
    let tens = ((quarters * 103) >> 10) & 0xf_000f_000f_000f;
    tens | (quarters - tens * 10) << 8
}

/// A number's text, on the stack.
#[derive(Clone, Copy, Debug)]
pub struct Text<const ROOM_BYTES: usize = 32> {
    bytes: [u8; ROOM_BYTES],
    length: u8,
}

impl<const N: usize> Default for Text<N> {
    fn default() -> Self {
        Self { bytes: [0; N], length: 0 }
    }
}

impl<const N: usize> Text<N> {
    /// Appends `more`, for which there is room.
    #[inline(always)]
    pub(crate) fn add(&mut self, more: &[u8]) -> &mut Self {
        self.bytes[self.length as usize..][..more.len()].copy_from_slice(more);
        self.length += more.len() as u8;
        self
    }

    /// Appends an integer. There is room for it, and for at least eight bytes.
    #[inline(always)]
    pub(crate) fn add_int(&mut self, number: impl Integer) -> &mut Self {
        const SHORT: u64 = 100_000_000;
        let whole = TryInto::<u64>::try_into(number).unwrap_or(u64::MAX);
        let is_short = whole < SHORT;
        let Some((digits, count)) = short_digits::<8>(if is_short { whole } else { whole / SHORT })
        else {
            return self.add(itoa::Buffer::new().format(number).as_bytes());
        };
        self.add(&digits.to_le_bytes()).length -= 8 - count as u8;
        if !is_short {
            self.add(&(eight_digits((whole % SHORT) as u32) | ZERO_DIGITS).to_le_bytes());
        }
        self
    }
}

impl Text {
    /// An integer in decimal.
    #[inline(always)]
    pub fn int(number: impl Integer) -> Self {
        let mut text = Self::default();
        text.add_int(number);
        text
    }

    /// The shortest text that reads back as `number`, laid out as Redis lays out a score.
    #[inline(always)]
    pub fn float(number: f64) -> Self {
        const WHOLE_LIMIT: f64 = (i64::MAX / 2) as f64;
        let (mut text, magnitude) = (Self::default(), number.abs());
        if number.is_sign_negative() && !number.is_nan() {
            text.add(b"-");
        }
        if magnitude <= WHOLE_LIMIT && magnitude == magnitude as i64 as f64 {
            text.add_int(magnitude as i64);
        } else {
            text.add_float(magnitude);
        }
        text
    }

    #[inline(never)]
    fn add_float(&mut self, magnitude: f64) {
        if (1e-3..1e4).contains(&magnitude) {
            // In this range every layout is the same.
            self.add(zmij::Buffer::new().format_finite(magnitude).as_bytes());
        } else if magnitude.is_finite() {
            self.add_shortest(zmij::Buffer::new().format_finite(magnitude));
        } else {
            self.add(if magnitude.is_nan() { b"nan" } else { b"inf" });
        }
    }

    /// Appends a number that is not whole or is huge, given in its shortest digits.
    fn add_shortest(&mut self, shortest: &str) -> &mut Self {
        const ZEROS: &[u8] = b"00000000";
        let (mantissa, exponent) = shortest.split_once('e').unwrap_or((shortest, ""));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let mut all = Self::default();
        let digits = all.add(whole.as_bytes()).add(fraction.as_bytes());
        let is_significant = |digit: &u8| *digit != b'0';
        let first = digits.iter().position(is_significant).unwrap_or(0);
        let digits = &digits[first..=digits.iter().rposition(is_significant).unwrap_or(0)];

        let whole_digits = exponent.parse().unwrap_or(0) + whole.len() as i32 - first as i32;
        let (power, exponent) = (whole_digits - digits.len() as i32, whole_digits - 1);
        if (0..8).contains(&power) {
            self.add(digits).add(&ZEROS[..power as usize])
        } else if power < 0 && (power > -7 || exponent.abs() < 4) {
            if whole_digits > 0 {
                let (whole, fraction) = digits.split_at(whole_digits as usize);
                self.add(whole).add(b".").add(fraction)
            } else {
                self.add(b"0.").add(&ZEROS[..-whole_digits as usize]).add(digits)
            }
        } else {
            let point: &[u8] = if digits.len() > 1 { b"." } else { b"" };
            let sign = if exponent < 0 { b"e-" } else { b"e+" };
            self.add(&digits[..1]).add(point).add(&digits[1..]).add(sign).add_int(exponent.abs())
        }
    }
}

impl<const N: usize> Deref for Text<N> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.bytes[..self.length as usize]
    }
}

impl<const N: usize> AsRef<[u8]> for Text<N> {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_have_one_form() {
        assert_eq!(parse_int(b"-9223372036854775808"), Some(i64::MIN));
        assert_eq!(parse_int(b"9223372036854775807"), Some(i64::MAX));
        for bad in ["", "-", "-0", "+1", "01", " 1", "1 ", "1.0", "9223372036854775808"] {
            assert_eq!(parse_int(bad.as_bytes()), None, "{bad}");
        }
    }

    #[test]
    fn integers_of_every_length_are_written_in_full() {
        let edges = (0..19).flat_map(|power| [-1, 0, 1].map(|step| 10i64.pow(power) + step));
        let lanes = (0..10_000).flat_map(|four| [four, four * 10_000, four * 1_0001_0001_0001]);
        for number in edges.chain(lanes).flat_map(|it| [it, -it]).chain([i64::MIN, i64::MAX]) {
            assert_eq!(&*Text::int(number), number.to_string().as_bytes());
        }
    }

    #[test]
    fn floats_out_of_range_are_refused() {
        assert_eq!(parse_float(b"-inf"), Some(f64::NEG_INFINITY));
        assert_eq!(parse_float(b"0e5"), Some(0.0));
        for bad in ["", "nan", "1e400", "1e-400", " 1", "1x"] {
            assert_eq!(parse_float(bad.as_bytes()), None, "{bad}");
        }
    }

    #[test]
    fn floats_may_be_hexadecimal() {
        for (text, number) in [("0x10", 16.0), ("-0X.8", -0.5), ("+0x1.8P+1", 3.0), ("0x0", 0.0)] {
            assert_eq!(parse_float(text.as_bytes()), Some(number));
        }
        let huge = "0x1p99999999999999999999";
        for bad in ["0x", "0x.", "0x1p", "0x1p-", "0x1g", "0x1.2.3", "0x1p9999", "0x1p-9999", huge]
        {
            assert_eq!(parse_float(bad.as_bytes()), None, "{bad}");
        }
    }

    #[test]
    fn floats_are_laid_out_as_scores() {
        for text in [
            "0",
            "-0",
            "1.5",
            "-0.001",
            "0.0012345678901",
            "9999.123456789",
            "1.0000123456789e+4",
            "12345.25",
            "1e-7",
            "1e+20",
            "1.2345e+100",
            "0.000001",
            "-inf",
        ] {
            assert_eq!(&*Text::float(text.parse().unwrap()), text.as_bytes());
        }
    }
}
