//! The options that describe load, whichever server gets it.

use std::time::Duration;

use clap::{Args, value_parser};

use crate::workload::{Data, MAX_COUNT, Order, Workload};

pub const GET: &str = "GET key:{key} => value";
pub const SET: &str = "SET key:{key} {value} => ok";

#[derive(Args, Clone)]
pub struct Shape {
    /// Connections to the server
    #[arg(short, long, default_value_t = 50, value_parser = value_parser!(u32).range(1..))]
    pub connections: u32,
    /// Size of a value
    #[arg(long, default_value_t = 64, value_parser = value_parser!(u32).range(..=512 << 20))]
    pub value_bytes: u32,
    /// Share of SET in the mix of GET and SET
    #[arg(long, default_value_t = 10, value_parser = value_parser!(u32).range(..=100))]
    pub set_percent: u32,
    /// Draw keys from a Zipf distribution with this exponent, such as 0.99 [default: uniform]
    #[arg(long, value_name = "EXPONENT", value_parser = positive)]
    pub zipf: Option<f64>,
    /// Speak RESP3
    #[arg(long)]
    pub resp3: bool,
    /// Seed of the keys and values
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
}

impl Shape {
    pub fn data(&self, keys: u64) -> Data {
        Data {
            keys,
            elements: 1,
            value_bytes: self.value_bytes as usize,
            order: self.zipf.map_or(Order::Uniform, Order::Zipf),
            seed: self.seed,
        }
    }

    /// GET and SET, in the chosen proportion.
    pub fn mix(&self, data: Data) -> anyhow::Result<Workload> {
        Workload::new(&[(GET, 100 - self.set_percent), (SET, self.set_percent)], data)
    }
}

pub fn positive(text: &str) -> Result<f64, &'static str> {
    let number = text.parse().ok().filter(|number: &f64| number.is_finite() && *number > 0.0);
    number.ok_or("expected a number above zero")
}

pub fn seconds(text: &str) -> Result<Duration, String> {
    Duration::try_from_secs_f64(positive(text)?).map_err(|error| error.to_string())
}

pub fn count() -> clap::builder::RangedU64ValueParser {
    value_parser!(u64).range(1..=MAX_COUNT)
}
