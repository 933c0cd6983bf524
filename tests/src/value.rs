//! A reply, with every distinction that the wire makes.

use std::fmt::{self, Debug, Display, Formatter};

/// A RESP2 or RESP3 reply. Each variant's comment gives the way that it is displayed.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Value {
    /// `OK`
    Simple(String),
    /// `-ERR syntax error`
    Error(String),
    /// `12`
    Int(i64),
    /// `"text"`
    Bulk(Vec<u8>),
    /// `$-1`
    NullBulk,
    /// `*-1`
    NullArray,
    /// `_`
    Null,
    /// `[1, "a"]`
    Array(Vec<Value>),
    /// `~[1, "a"]`
    Set(Vec<Value>),
    /// `>["message", "channel", "text"]`
    Push(Vec<Value>),
    /// `{"name": 1}`
    Map(Vec<(Value, Value)>),
    /// `,1.5`, spelled as it was sent.
    Double(String),
    /// `#true`
    Bool(bool),
    /// `(12345678901234567890`
    BigNumber(String),
    /// `="txt:text"`
    Verbatim(Vec<u8>),
}

impl Value {
    /// A bulk string.
    pub fn bulk(bytes: impl AsRef<[u8]>) -> Self {
        Self::Bulk(bytes.as_ref().to_vec())
    }

    /// Whether this is an error reply.
    pub fn is_error(&self) -> bool {
        matches!(self, Self::Error(_))
    }

    /// Whether this is any of the three nulls.
    pub fn is_null(&self) -> bool {
        matches!(self, Self::NullBulk | Self::NullArray | Self::Null)
    }

    /// An integer reply, or a string that holds an integer.
    #[track_caller]
    pub fn int(&self) -> i64 {
        match self {
            Self::Int(number) => *number,
            _ => self.text().parse().unwrap_or_else(|_| panic!("expected an integer: {self}")),
        }
    }

    /// The bytes of any kind of string.
    #[track_caller]
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Bulk(bytes) => bytes,
            Self::Verbatim(bytes) => &bytes["txt:".len()..],
            Self::Simple(text) | Self::Double(text) | Self::BigNumber(text) => text.as_bytes(),
            _ => panic!("expected a string: {self}"),
        }
    }

    /// Any kind of string, as text.
    #[track_caller]
    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.bytes()).into_owned()
    }

    /// The items of an array, set or push.
    #[track_caller]
    pub fn items(&self) -> &[Value] {
        match self {
            Self::Array(items) | Self::Set(items) | Self::Push(items) => items,
            _ => panic!("expected an array: {self}"),
        }
    }

    /// The pairs of a map, or of the flat array that stands for one in RESP2.
    #[track_caller]
    pub fn pairs(&self) -> Vec<(Value, Value)> {
        match self {
            Self::Map(pairs) => pairs.clone(),
            _ => self.items().chunks(2).map(|pair| (pair[0].clone(), pair[1].clone())).collect(),
        }
    }

    /// The value under `name` among [`pairs`](Self::pairs).
    #[track_caller]
    pub fn field(&self, name: &str) -> Value {
        let found = self.pairs().into_iter().find(|(key, _)| key.bytes() == name.as_bytes());
        found.unwrap_or_else(|| panic!("no field {name} in {self}")).1
    }

    /// The values directly inside this one: none for a scalar, keys and values in turn for a map.
    pub fn children_mut(&mut self) -> Vec<&mut Value> {
        match self {
            Self::Array(items) | Self::Set(items) | Self::Push(items) => items.iter_mut().collect(),
            Self::Map(pairs) => pairs.iter_mut().flat_map(|(key, value)| [key, value]).collect(),
            _ => Vec::new(),
        }
    }

    /// Applies `change` to this value and then to all that is nested in it.
    pub fn visit(&mut self, change: &mut impl FnMut(&mut Value)) {
        change(self);
        for child in self.children_mut() {
            child.visit(change);
        }
    }

    /// Sorts the values directly inside this one, keeping each run of `width` together.
    pub fn sort_runs(&mut self, width: usize) {
        let mut children = self.children_mut();
        let taken: Vec<_> =
            children.iter_mut().map(|child| std::mem::replace(*child, Self::Null)).collect();
        let mut runs: Vec<_> = taken.chunks(width).collect();
        runs.sort();
        for (child, value) in children.into_iter().zip(runs.into_iter().flatten()) {
            *child = value.clone();
        }
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Simple(text) => write!(f, "{text}"),
            Self::Error(text) => write!(f, "-{text}"),
            Self::Int(number) => write!(f, "{number}"),
            Self::Bulk(bytes) => write!(f, "\"{}\"", bytes.escape_ascii()),
            Self::NullBulk => write!(f, "$-1"),
            Self::NullArray => write!(f, "*-1"),
            Self::Null => write!(f, "_"),
            Self::Array(items) => write!(f, "{items:?}"),
            Self::Set(items) => write!(f, "~{items:?}"),
            Self::Push(items) => write!(f, ">{items:?}"),
            Self::Map(pairs) => f.debug_map().entries(pairs.iter().map(|(k, v)| (k, v))).finish(),
            Self::Double(text) => write!(f, ",{text}"),
            Self::Bool(truth) => write!(f, "#{truth}"),
            Self::BigNumber(text) => write!(f, "({text}"),
            Self::Verbatim(bytes) => write!(f, "=\"{}\"", bytes.escape_ascii()),
        }
    }
}

impl Debug for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}
