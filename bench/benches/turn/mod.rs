//! Turns of GET and SET through a worker.

use std::hint::black_box;

use evenkeel_engine::args::{Args, Span};
use evenkeel_engine::commands;
use evenkeel_engine::exec::{Client, Worker};

/// Pushes a GET or a SET of a 16-byte key and a 64-byte value.
pub fn push(worker: &mut Worker, number: u64, sets: bool) {
    const SPANS: [Span; 3] =
        [Span { start: 0, end: 3 }, Span { start: 3, end: 19 }, Span { start: 19, end: 83 }];
    let mut bytes = [b'v'; 83];
    bytes[..3].copy_from_slice(if sets { b"SET" } else { b"GET" });
    bytes[3..11].copy_from_slice(&number.to_ne_bytes());
    let args = Args::new(&bytes, &SPANS[..2 + usize::from(sets)]);
    let _accepted = worker.push(Client::default(), commands::lookup(args).unwrap(), args);
}

pub fn finish(worker: &mut Worker) {
    worker.poll_all(|delivery| {
        black_box(delivery);
    });
}

/// Sets the keys with the numbers below `keys`.
pub fn fill(worker: &mut Worker, keys: u64) {
    const TURN_COMMANDS: u64 = 1024;
    for first in (0..keys).step_by(TURN_COMMANDS as usize) {
        (first..keys.min(first + TURN_COMMANDS)).for_each(|number| push(worker, number, true));
        finish(worker);
    }
}
