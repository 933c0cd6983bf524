//! Reads the input as a client's requests. How it is cut into packets must not change them.
#![no_main]

use evenkeel::resp::{Limits, Parser, ProtocolError};

type Requests = Vec<Vec<Vec<u8>>>;

fn parse(input: &[u8], packet_bytes: usize, limits: Limits) -> (Requests, Option<ProtocolError>) {
    let (mut parser, mut requests) = (Parser::default(), Requests::new());
    let (mut start, mut arrived) = (0, 0);
    loop {
        match parser.parse(&input[start..arrived], limits) {
            Ok(Some(request)) => {
                assert!(request.wire_bytes > 0, "every request makes progress");
                start += request.wire_bytes;
                let ranges = request.spans.iter().map(|s| s.start as usize..s.end as usize);
                requests.push(ranges.map(|range| request.bytes[range].to_vec()).collect());
            }
            Ok(None) if arrived == input.len() => return (requests, None),
            Ok(None) => arrived = input.len().min(arrived + packet_bytes),
            Err(error) => return (requests, Some(error)),
        }
    }
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [choice, input @ ..] = data else { return };
    let limits = Limits { max_bulk_bytes: 512 << 20, authenticated: choice & 1 == 0 };
    let packet_bytes = usize::from(choice >> 1) + 1;
    assert_eq!(parse(input, packet_bytes, limits), parse(input, input.len(), limits));
});
