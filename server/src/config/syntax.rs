//! How values are written. The error texts are those of Redis's CONFIG SET.

use std::path::PathBuf;

/// A way to write a `T`.
pub trait Syntax<T> {
    /// Describes the accepted values.
    fn accepts(&self) -> String;

    /// Reads a value, or says what is wrong with it.
    fn parse(&self, text: &str) -> Result<T, String>;

    /// Writes a value so that `parse` reads it back.
    fn show(&self, value: &T) -> String;

    /// Whether a value is several words.
    fn takes_words(&self) -> bool {
        false
    }

    /// Changes a value. `_again` says that the same source has set it before.
    fn update(&self, value: &mut T, text: &str, _again: bool) -> Result<(), String> {
        *value = self.parse(text)?;
        Ok(())
    }
}

/// `yes` or `no`.
pub struct YesNo;

impl Syntax<bool> for YesNo {
    fn accepts(&self) -> String {
        "yes, no".into()
    }

    fn parse(&self, text: &str) -> Result<bool, String> {
        let choice = Choice(&[("yes", true), ("no", false)]).parse(text);
        choice.map_err(|_| "argument must be 'yes' or 'no'".into())
    }

    fn show(&self, value: &bool) -> String {
        if *value { "yes" } else { "no" }.into()
    }
}

/// One of a few names, in any letter case.
pub struct Choice<'a, T>(pub &'a [(&'a str, T)]);

impl<T: Copy + PartialEq> Syntax<T> for Choice<'_, T> {
    fn accepts(&self) -> String {
        self.0.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ")
    }

    fn parse(&self, text: &str) -> Result<T, String> {
        let found = self.0.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
        let refusal = || format!("argument(s) must be one of the following: {}", self.accepts());
        found.map(|(_, value)| *value).ok_or_else(refusal)
    }

    fn show(&self, value: &T) -> String {
        self.0.iter().find(|(_, known)| known == value).map_or("", |(name, _)| name).into()
    }
}

/// A whole number between two bounds, inclusive.
pub struct Integer(pub i64, pub i64);

impl Integer {
    fn check<T: TryFrom<i64>>(&self, number: i64) -> Result<T, String> {
        let value = T::try_from(number).ok().filter(|_| (self.0..=self.1).contains(&number));
        value.ok_or_else(|| format!("argument must be between {} and {} inclusive", self.0, self.1))
    }
}

impl<T: TryFrom<i64> + ToString> Syntax<T> for Integer {
    fn accepts(&self) -> String {
        match self {
            Self(min, max) if *max >= i32::MAX.into() && *min < 0 => "an integer".into(),
            Self(min, max) if *max >= i32::MAX.into() => format!("{min} or more"),
            Self(min, max) => format!("{min} to {max}"),
        }
    }

    fn parse(&self, text: &str) -> Result<T, String> {
        self.check(text.parse().map_err(|_| "argument couldn't be parsed into an integer")?)
    }

    fn show(&self, value: &T) -> String {
        value.to_string()
    }
}

/// A number of bytes between two bounds, inclusive, with an optional unit.
pub struct Size(pub i64, pub i64);

impl Size {
    /// Any size.
    pub const ANY: Self = Self(0, i64::MAX);
    const UNITS: Choice<'static, i64> = Choice(&[
        ("", 1),
        ("b", 1),
        ("k", 1000),
        ("kb", 1 << 10),
        ("m", 1_000_000),
        ("mb", 1 << 20),
        ("g", 1_000_000_000),
        ("gb", 1 << 30),
    ]);
}

impl<T: TryFrom<i64> + ToString> Syntax<T> for Size {
    fn accepts(&self) -> String {
        "a size, such as 4096, 64kb, 256mb or 2gb".into()
    }

    fn parse(&self, text: &str) -> Result<T, String> {
        let (digits, unit) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        let factors = digits.parse::<i64>().ok().zip(Self::UNITS.parse(unit).ok());
        let bytes = factors.and_then(|(number, unit)| number.checked_mul(unit));
        Integer(self.0, self.1).check(bytes.ok_or("argument must be a memory value")?)
    }

    fn show(&self, value: &T) -> String {
        value.to_string()
    }
}

/// Any text.
pub struct Text;

impl Syntax<String> for Text {
    fn accepts(&self) -> String {
        "text".into()
    }

    fn parse(&self, text: &str) -> Result<String, String> {
        Ok(text.into())
    }

    fn show(&self, value: &String) -> String {
        value.clone()
    }
}

/// A path. Where it is optional, the empty text means none.
pub struct Path;

impl Syntax<PathBuf> for Path {
    fn accepts(&self) -> String {
        "a path".into()
    }

    fn parse(&self, text: &str) -> Result<PathBuf, String> {
        if text.is_empty() { Err("argument must not be empty".into()) } else { Ok(text.into()) }
    }

    fn show(&self, value: &PathBuf) -> String {
        value.display().to_string()
    }
}

impl Syntax<Option<PathBuf>> for Path {
    fn accepts(&self) -> String {
        "a path, or \"\" for none".into()
    }

    fn parse(&self, text: &str) -> Result<Option<PathBuf>, String> {
        Ok(self.parse(text).ok())
    }

    fn show(&self, value: &Option<PathBuf>) -> String {
        value.as_ref().map(|path| self.show(path)).unwrap_or_default()
    }
}
