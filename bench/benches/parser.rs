//! How fast requests are parsed.
#![allow(missing_docs)]

use std::hint::black_box;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use evenkeel::resp::{Limits, Parser};

const LIMITS: Limits = Limits { max_bulk_bytes: 512 << 20, authenticated: true };
const PIPELINE: usize = 64;

fn encode(words: &[&str]) -> String {
    let bulks: String = words.iter().map(|word| format!("${}\r\n{word}\r\n", word.len())).collect();
    format!("*{}\r\n{bulks}", words.len())
}

fn parse_all(parser: &mut Parser, mut input: &[u8]) {
    while let Ok(Some(request)) = parser.parse(input, LIMITS) {
        input = &input[black_box(&request).wire_bytes..];
    }
    assert!(input.is_empty());
}

fn pipelines(criterion: &mut Criterion) {
    let key = "key:000000012345";
    let mut group = criterion.benchmark_group("parser");
    group.throughput(Throughput::Elements(PIPELINE as u64));
    for (name, request) in [
        ("get", encode(&["GET", key])),
        ("set_64", encode(&["SET", key, &"v".repeat(64)])),
        ("set_1000", encode(&["SET", key, &"v".repeat(1000)])),
        ("inline_get", format!("GET {key}\r\n")),
    ] {
        let (input, mut parser) = (request.repeat(PIPELINE), Parser::default());
        group.bench_function(name, |bench| bench.iter(|| parse_all(&mut parser, input.as_bytes())));
    }
    group.finish();
}

criterion_group!(benches, pipelines);
criterion_main!(benches);
