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
        if let Some(number) = parse_plain(text) {
            return Some(Self(number));
        }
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
        let (mut text, mut digits) = (String::with_capacity(40), itoa::Buffer::new());
        text.extend([sign, digits.format(whole), "."]);
        // The leading one keeps the fraction's zeros.
        text.push_str(&digits.format(scale as u64 + fraction)[1..]);
        text.truncate(text.trim_end_matches('0').trim_end_matches('.').len());
        text
    }
}

/// Reads the usual form, a few digits with perhaps a point among them, in one division.
fn parse_plain(text: &[u8]) -> Option<X87DoubleExtended> {
    const MAX_BYTES: usize = 38;
    /// Five to this power leaves the quotient three bits more than a mantissa has.
    const MAX_PLACES: usize = 26;
    let unsigned =
        Some(text.strip_prefix(b"-").unwrap_or(text)).filter(|text| text.len() <= MAX_BYTES)?;
    let mut parts = unsigned.splitn(2, |byte| *byte == b'.');
    let (whole, fraction) = (parts.next()?, parts.next().unwrap_or_default());
    let digits = whole.iter().chain(fraction).try_fold(0, |sum: u128, digit| {
        digit.is_ascii_digit().then(|| sum * 10 + u128::from(digit - b'0'))
    })?;
    if digits == 0 || fraction.len() > MAX_PLACES {
        return None;
    }
    let (shift, places) = (digits.leading_zeros(), fraction.len() as u32);
    let (dividend, divisor) = (digits << shift, u128::from(5u64.pow(places)));
    // A remainder shows in the last bit, so that it breaks a tie in rounding.
    let quotient = (dividend / divisor) | u128::from(dividend % divisor != 0);
    let number = X87DoubleExtended::from_u128(quotient).value.scalbn(-((shift + places) as i32));
    Some(if unsigned.len() < text.len() { -number } else { number })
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
    use rand::rngs::SmallRng;
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn plain_numbers_round_as_all_others_do() {
        let mut rng = SmallRng::seed_from_u64(1);
        for _ in 0..5_000 {
            let (whole, places) = (
                rng.random_range(1..1i64 << 36) >> rng.random_range(0..36),
                rng.random_range(1..=26),
            );
            let fraction = rng.random_range(1..10u128.pow(places as u32));
            let text = format!("{}{whole}.{fraction:0places$}", ["", "-"][places % 2]);
            let expected = X87DoubleExtended::from_str_r(&text, Round::NearestTiesToEven).unwrap();
            assert_eq!(
                parse_plain(text.as_bytes()).unwrap().to_bits(),
                expected.value.to_bits(),
                "{text}"
            );
        }
    }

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
