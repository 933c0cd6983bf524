//! The 80-bit floats of `INCRBYFLOAT` and `HINCRBYFLOAT`, in which 0.1 + 0.2 prints as 0.3.

use rustc_apfloat::ieee::X87DoubleExtended;
use rustc_apfloat::{Float, Round, Status};

const MAX_TEXT_BYTES: usize = 5 * 1024;
const FRACTION_DIGITS: usize = 17;

/// A number with the precision of C's `long double` on x86.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extended(X87DoubleExtended);

impl Extended {
    /// Reads a float or an infinity. NaN, overflow and underflow to zero are refused.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let text = str::from_utf8(text).ok().filter(|text| text.len() < MAX_TEXT_BYTES)?;
        // The standard parser decides what is a number: the other one takes more forms.
        let Ok(near) = text.parse::<f64>() else {
            return super::number::parse_hex_float(text).map(Self);
        };
        if !text.bytes().any(|byte| byte.is_ascii_digit()) {
            let infinity = X87DoubleExtended::INFINITY;
            return near.is_infinite().then(|| Self(if near < 0.0 { -infinity } else { infinity }));
        }
        let parsed = X87DoubleExtended::from_str_r(text, Round::NearestTiesToEven).ok()?;
        let vanished = parsed.status.contains(Status::UNDERFLOW) && parsed.value.is_zero();
        (parsed.value.is_finite() && !vanished).then_some(Self(parsed.value))
    }

    /// Whether it is not an infinity.
    pub fn is_finite(self) -> bool {
        self.0.is_finite()
    }

    /// The sum, if it is finite.
    pub fn checked_add(self, other: Self) -> Option<Self> {
        Some(Self((self.0 + other.0).value)).filter(|sum| sum.is_finite())
    }

    /// A finite number without exponent, rounded to 17 places, less its trailing zeros.
    pub fn to_text(self) -> String {
        let bits = self.0.to_bits();
        let mantissa = bits as u64;
        let power = ((bits >> 64) as i32 & 0x7fff) - 16383 - 63;
        let sign = if self.0.is_negative() { "-" } else { "" };
        if power >= 0 {
            return format!("{sign}{}", doubled(mantissa, power as u32));
        }
        let scale = 10u128.pow(FRACTION_DIGITS as u32);
        let units = halved(u128::from(mantissa) * scale, power.unsigned_abs());
        if units == 0 {
            return "0".into();
        }
        let (whole, fraction) = ((units / scale) as u64, (units % scale) as u64);
        let mut text = format!("{sign}{whole}.{fraction:0FRACTION_DIGITS$}");
        text.truncate(text.trim_end_matches('0').trim_end_matches('.').len());
        text
    }
}

/// `number` halved `times` times, with ties going to the even result.
fn halved(number: u128, times: u32) -> u128 {
    let Some(quotient) = number.checked_shr(times) else { return 0 };
    let (remainder, half) = (number - (quotient << times), 1 << (times - 1));
    quotient + u128::from(remainder > half || (remainder == half && quotient % 2 == 1))
}

/// The digits of `number` doubled `times` times.
fn doubled(number: u64, times: u32) -> String {
    const BASE: u64 = 1_000_000_000;
    let mut groups = vec![number % BASE, number / BASE % BASE, number / BASE / BASE];
    for done in (0..times).step_by(29) {
        let mut carry = 0;
        for group in &mut groups {
            let product = (*group << (times - done).min(29)) + carry;
            (*group, carry) = (product % BASE, product / BASE);
        }
        groups.push(carry);
    }
    let digits: String = groups.iter().rev().map(|group| format!("{group:09}")).collect();
    digits.trim_start_matches('0').into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sums_print_as_in_redis() {
        for (left, right, sum) in [
            ("0.1", "0.2", "0.3"),
            ("10.50", "0.1", "10.6"),
            ("5.0e3", "2.0e2", "5200"),
            ("-1", "1", "0"),
            ("-1e-30", "0", "0"),
            ("1e25", "0", "10000000000000000000000000"),
        ] {
            let [left, right] = [left, right].map(|text| Extended::parse(text.as_bytes()).unwrap());
            assert_eq!(left.checked_add(right).unwrap().to_text(), sum);
        }
    }
}
