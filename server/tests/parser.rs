//! The request parser, on chosen inputs and on seeded random ones.

use evenkeel::resp::{Limits, Parser, ProtocolError, quote};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

type Words = Vec<Vec<u8>>;

const OPEN: Limits = Limits { max_bulk_bytes: 512 << 20, authenticated: true };

/// Parses `input` as it would arrive in pieces of the given sizes.
fn parse_in_pieces(
    input: &[u8],
    limits: Limits,
    mut piece_bytes: impl FnMut() -> usize,
) -> (Vec<Words>, Option<ProtocolError>) {
    let (mut parser, mut requests) = (Parser::default(), Vec::new());
    let (mut start, mut end) = (0, 0);
    loop {
        match parser.parse(&input[start..end], limits) {
            Ok(Some(request)) => {
                let spans = request.spans.iter();
                let words =
                    spans.map(|span| &request.bytes[span.start as usize..span.end as usize]);
                requests.push(words.map(<[u8]>::to_vec).collect());
                start += request.wire_bytes;
            }
            Ok(None) if end == input.len() => return (requests, None),
            Ok(None) => end = input.len().min(end + piece_bytes()),
            Err(error) => return (requests, Some(error)),
        }
        parser.trim();
    }
}

fn parse(input: &[u8], limits: Limits) -> (Vec<Words>, Option<ProtocolError>) {
    parse_in_pieces(input, limits, || input.len())
}

fn encode(words: &Words, inline: bool, wire: &mut Vec<u8>) {
    if inline {
        let quoted: Vec<_> = words.iter().map(|word| quote(word)).collect();
        return wire.extend(format!("{}\r\n", quoted.join(" ")).bytes());
    }
    wire.extend(format!("*{}\r\n", words.len()).bytes());
    for word in words {
        wire.extend([format!("${}\r\n", word.len()).as_bytes(), word, b"\r\n"].concat());
    }
}

fn random_requests(random: &mut SmallRng) -> (Vec<Words>, Vec<u8>) {
    let (mut requests, mut wire) = (Vec::new(), Vec::new());
    for _ in 0..random.random_range(1..6) {
        let mut words = Words::new();
        for _ in 0..random.random_range(0..13) {
            let longest = [3, 12, 120][random.random_range(0..3)];
            words.push((0..random.random_range(0..longest)).map(|_| random.random()).collect());
        }
        encode(&words, random.random_bool(0.2), &mut wire);
        requests.push(words);
    }
    (requests, wire)
}

#[test]
fn requests_come_back_however_they_are_cut() {
    for seed in 0..1000 {
        let mut random = SmallRng::seed_from_u64(seed);
        let (requests, wire) = random_requests(&mut random);
        let longest = random.random_range(1..40);
        let parsed = parse_in_pieces(&wire, OPEN, || random.random_range(1..=longest));
        assert_eq!(parsed, (requests, None), "seed {seed}");
    }
}

#[test]
fn damaged_input_gives_one_result_however_it_is_cut() {
    let mut errors = 0;
    for seed in 0..2000 {
        let mut random = SmallRng::seed_from_u64(seed);
        let (_, mut wire) = random_requests(&mut random);
        for _ in 0..random.random_range(1..8) {
            let at = random.random_range(0..wire.len());
            wire[at] = b"*$\r\n-019\"' "[random.random_range(0..11)];
        }
        let whole = parse(&wire, OPEN);
        errors += usize::from(whole.1.is_some());
        assert_eq!(parse_in_pieces(&wire, OPEN, || random.random_range(1..4)), whole, "{seed}");
    }
    assert!(errors > 500, "the damage was too mild to test anything");
}

#[test]
fn any_byte_in_a_header_is_read_as_if_it_came_alone() {
    for length in [0, 7, 10, 99, 100, 999, 1000] {
        let mut wire = Vec::new();
        encode(&vec![vec![b'x'; length]], false, &mut wire);
        for (at, byte) in (0..12.min(wire.len())).flat_map(|at| (0..=255).map(move |it| (at, it))) {
            let mut wire = [&wire[..], b"PING\r\n"].concat();
            wire[at] = byte;
            let mut sizes = [1; 12].into_iter();
            let alone = parse_in_pieces(&wire, OPEN, || sizes.next().unwrap_or(wire.len()));
            assert_eq!(parse(&wire, OPEN), alone, "{length}: {byte} at {at}");
        }
    }
}

#[test]
fn a_huge_request_in_tiny_pieces_is_read_once() {
    // Starting over with each piece would take hours.
    let (words, mut wire) = (vec![b"x".to_vec(); 300_000], Vec::new());
    encode(&words, false, &mut wire);
    assert_eq!(parse_in_pieces(&wire, OPEN, || 3), (vec![words], None));
}

#[test]
fn inline_commands_follow_redis_quoting() {
    let (requests, error) = parse(b"\r\n set\t'it\\'s \\n' a\"\\x41\\n\\xZ\" \"\"\n", OPEN);
    let words = [&b"set"[..], b"it's \\n", b"aA\nxZ", b""].map(<[u8]>::to_vec);
    assert_eq!((requests, error), (vec![vec![], words.to_vec()], None));
}

#[test]
fn malformed_frames_are_named() {
    let long = "1".repeat(70_000);
    for (input, text) in [
        ("*x\r\n", "invalid multibulk length"),
        ("*01\r\n", "invalid multibulk length"),
        ("*2147483648\r\n", "invalid multibulk length"),
        ("*1\r\n:1\r\n", "expected '$', got ':'"),
        ("*1\r\n\r\n", "expected '$', got ' '"),
        ("*1\r\n$-1\r\n", "invalid bulk length"),
        ("*1\r\n$536870913\r\n", "invalid bulk length"),
        ("*1\r\n$9223372036854775807\r\n", "invalid bulk length"),
        ("*1\r\n$1\r\nabc\r\n", "invalid CRLF in request"),
        ("get \"a\r\n", "unbalanced quotes in request"),
        ("get 'a'b\r\n", "unbalanced quotes in request"),
        (&long, "too big inline request"),
        (&format!("*{long}"), "too big mbulk count string"),
        (&format!("*1\r\n${long}"), "too big bulk count string"),
    ] {
        let error = parse(input.as_bytes(), OPEN).1.map(|error| error.to_string());
        assert_eq!(error.as_deref(), Some(text), "{input:.30}");
    }
}

#[test]
fn strangers_may_send_only_small_requests() {
    let limits = Limits { authenticated: false, ..OPEN };
    assert_eq!(parse(b"*10\r\n$16384\r\n", limits).1, None);
    assert_eq!(parse(b"*11\r\n", limits).1, Some(ProtocolError::UnauthenticatedCount));
    assert_eq!(parse(b"*1\r\n$16385\r\n", limits).1, Some(ProtocolError::UnauthenticatedLength));
}
