//! Reads the input as an RDB file and as a DUMP payload. What is accepted must be writable, and
//! what is written must be readable.
#![no_main]

use evenkeel_engine::rdb::{self, Decoded, Parser, Record};
use evenkeel_engine::value::{AnyValue, Limits};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let limits = Limits::default();
    let write_back = |value: AnyValue| {
        if !value.is_empty() {
            rdb::restore(&rdb::dump(value.view()), &limits).expect("our own payload is readable");
        }
    };

    if let Ok(mut parser) = Parser::new(&mut { data }, &limits) {
        while let Ok(Some(record)) = parser.next_record() {
            if let Record::Key { value: Decoded::Other(value), .. } = record {
                write_back(value);
            }
        }
    }

    // A checksum of zero is never checked, so the fuzzer need not guess one.
    let payload = [data, &14_u16.to_le_bytes(), &[0; 8]].concat();
    _ = rdb::restore(&payload, &limits).map(write_back);
    _ = rdb::restore_functions(&payload);
});
