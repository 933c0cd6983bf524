//! Requests as they arrive: RESP arrays of bulk strings, and inline commands.

mod parser;
mod words;

pub use evenkeel_engine::args::Span;
pub use parser::{Limits, Parser, ProtocolError, Request};
pub use words::{UnbalancedQuotes, quote, split_words};
