//! A command's reply as a value.

use crate::error::{Error, Result};
use crate::value::number;

/// What [`Db::call`](crate::Db::call) returns: a reply in the shape that Redis gives it in RESP3.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Response {
    /// Nothing was there.
    Null,
    /// An integer, a count or a truth.
    Int(i64),
    /// A score.
    Float(f64),
    /// A string, or a status such as `OK`.
    Bytes(Vec<u8>),
    /// A sequence or a set.
    Array(Vec<Response>),
    /// Names with values.
    Map(Vec<(Response, Response)>),
}

impl Response {
    /// For hosts: reads one whole reply that a [`Worker`](crate::exec::Worker) has delivered to a
    /// client whose protocol is RESP3. An error reply becomes [`Error::Coded`].
    pub fn parse(mut bytes: &[u8]) -> Result<Self> {
        match bytes.strip_prefix(b"-") {
            Some(text) => Err(Error::coded(String::from_utf8_lossy(text.trim_ascii_end()))),
            None => Self::take(&mut bytes).ok_or_else(|| Error::invalid("not a whole reply")),
        }
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        let line = bytes.split_off(..memchr::memchr(b'\r', bytes)?)?;
        bytes.split_off(..2)?;
        let (kind, text) = line.split_first()?;
        let count = || usize::try_from(number::parse_int(text)?).ok();
        Some(match kind {
            b'_' => Self::Null,
            b':' => Self::Int(number::parse_int(text)?),
            b',' => Self::Float(str::from_utf8(text).ok()?.parse().ok()?),
            b'$' | b'=' => {
                let string = bytes.split_off(..count()? + 2)?;
                let start = if *kind == b'=' { "txt:".len() } else { 0 };
                Self::Bytes(string.get(start..string.len() - 2)?.to_vec())
            }
            b'*' | b'~' => Self::Array(take_many(bytes, count()?, Self::take)?),
            b'%' => {
                let pair = |bytes: &mut &[u8]| Some((Self::take(bytes)?, Self::take(bytes)?));
                Self::Map(take_many(bytes, count()?, pair)?)
            }
            _ => Self::Bytes(text.to_vec()),
        })
    }
}

fn take_many<T>(
    bytes: &mut &[u8],
    count: usize,
    take: impl Fn(&mut &[u8]) -> Option<T>,
) -> Option<Vec<T>> {
    // No reply is shorter than three bytes, so a false count reserves little.
    let mut all = Vec::with_capacity(count.min(bytes.len() / 3));
    for _ in 0..count {
        all.push(take(bytes)?);
    }
    Some(all)
}

/// What a typed method makes of its command's reply. None if that has another shape.
pub trait FromResponse: Sized {
    fn from_response(response: Response) -> Option<Self>;
}

macro_rules! conversions {
    ($($type:ty: $pattern:pat => $value:expr;)*) => {$(
        impl FromResponse for $type {
            #[allow(unreachable_patterns, reason = "some take any reply")]
            fn from_response(response: Response) -> Option<Self> {
                match response {
                    $pattern => Some($value),
                    _ => None,
                }
            }
        }
    )*};
}

conversions! {
    Response: response => response;
    (): _ => ();
    bool: Response::Int(number) => number != 0;
    i64: Response::Int(number) => number;
    u64: Response::Int(number) => number.try_into().ok()?;
    usize: Response::Int(number) => number.try_into().ok()?;
    Vec<u8>: Response::Bytes(bytes) => bytes;
}

impl FromResponse for f64 {
    fn from_response(response: Response) -> Option<Self> {
        match response {
            Response::Float(number) => Some(number),
            Response::Bytes(text) => str::from_utf8(&text).ok()?.parse().ok(),
            _ => None,
        }
    }
}

impl<T: FromResponse> FromResponse for Option<T> {
    fn from_response(response: Response) -> Option<Self> {
        if response == Response::Null { Some(None) } else { T::from_response(response).map(Some) }
    }
}

/// A map becomes its pairs, and null becomes no elements.
impl<T: FromResponse> FromResponse for Vec<T> {
    fn from_response(response: Response) -> Option<Self> {
        let pair = |(name, value)| T::from_response(Response::Array(vec![name, value]));
        match response {
            Response::Null => Some(Vec::new()),
            Response::Array(elements) => elements.into_iter().map(T::from_response).collect(),
            Response::Map(pairs) => pairs.into_iter().map(pair).collect(),
            _ => None,
        }
    }
}

impl<A: FromResponse, B: FromResponse> FromResponse for (A, B) {
    fn from_response(response: Response) -> Option<Self> {
        let Response::Array(elements) = response else { return None };
        let [first, second] = elements.try_into().ok()?;
        Some((A::from_response(first)?, B::from_response(second)?))
    }
}
