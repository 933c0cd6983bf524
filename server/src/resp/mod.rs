//! Requests as they arrive: RESP arrays of bulk strings, and inline commands.

mod parser;
mod words;

pub use parser::{Limits, Parser, ProtocolError, Request};
pub use words::{UnbalancedQuotes, quote, split_words};

/// Where an argument lies in a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    /// The offset of its first byte.
    pub start: u32,
    /// The offset past its last byte.
    pub end: u32,
}
