//! The RDB codec: every layout, damaged input, and a writer that does not allocate.

mod samples;

use std::io::{self, Read};

use evenkeel_engine::rdb::{self, Buffers, Decoded, Error, Parser, Record, Version, Writer};
use evenkeel_engine::value::{AnyValue, AnyView, Collection, Element, Kind, Limits};
use evenkeel_engine::value::{hash::Hash, list::List, set::Set, zset::SortedSet};
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use samples::{SAMPLES, Sample};

/// A string's bytes, or a collection's elements: a list's in order, the others' sorted.
fn describe(value: AnyView<'_>) -> String {
    fn elements<T: Collection>(value: AnyView<'_>) -> Option<String> {
        let mut all = Vec::new();
        T::for_each(value.downcast()?, &mut |element| {
            all.push(match element {
                Element::Member(member) => member.escape_ascii().to_string(),
                Element::Scored(member, score) => format!("{}={score}", member.escape_ascii()),
                Element::Field { name, value, deadline_ms } => {
                    let deadline = deadline_ms.map(|ms| format!("@{ms}")).unwrap_or_default();
                    format!("{}={}{deadline}", name.escape_ascii(), value.escape_ascii())
                }
            });
        });
        if T::KIND != Kind::List {
            all.sort();
        }
        Some(format!("{} {}", T::KIND.name(), all.join(" ")))
    }
    let readers = [elements::<List>, elements::<Set>, elements::<SortedSet>, elements::<Hash>];
    readers.iter().find_map(|read| read(value)).unwrap_or_else(|| match value {
        AnyView::Packed(Kind::String, bytes) => format!("string {}", bytes.escape_ascii()),
        _ => value.kind().name().into(),
    })
}

fn values_in(source: &mut dyn Read) -> rdb::Result<Vec<String>> {
    let (limits, mut values) = (Limits::default(), Vec::new());
    let mut parser = Parser::new(source, &limits)?;
    while let Some(record) = parser.next_record()? {
        let Record::Key { value, .. } = record else { continue };
        values.push(match value {
            Decoded::String(bytes) => describe(AnyView::Packed(Kind::String, bytes)),
            Decoded::Other(value) => describe(value.view()),
        });
    }
    Ok(values)
}

fn restore(payload: &[u8]) -> rdb::Result<AnyValue> {
    rdb::restore(payload, &Limits::default())
}

fn all_values() -> Vec<AnyValue> {
    SAMPLES.iter().flat_map(|sample| restore(&sample.payload())).collect()
}

fn write_file(writer: &mut Writer<'_>, values: &[AnyValue], version: Version) -> io::Result<()> {
    writer.start_file(version);
    writer.aux(b"name", b"12");
    writer.function(b"source");
    writer.select_db(3, values.len(), 0);
    values.iter().for_each(|value| writer.key(b"key", value.view(), Some(9), version));
    writer.finish_file()
}

fn file_of(values: &[AnyValue], version: Version) -> io::Result<Vec<u8>> {
    let mut file = Vec::new();
    write_file(&mut Writer::new(&mut file, Buffers::new(true)), values, version).map(|()| file)
}

#[test]
fn every_layout_is_read_and_written_back() {
    for sample in SAMPLES {
        let value = restore(&sample.payload()).expect(sample.contents);
        assert_eq!(describe(value.view()), sample.contents);
        assert_eq!(describe(restore(&rdb::dump(value.view())).unwrap().view()), sample.contents);
    }
}

#[test]
fn files_come_back_however_their_bytes_arrive() {
    struct Trickle<'a>(&'a [u8]);
    impl Read for Trickle<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            self.0.read(&mut buffer[..1])
        }
    }
    let expected: Vec<_> = SAMPLES.iter().map(|sample| sample.contents).collect();
    for version in [Version::REDIS_FIELD_TTLS, Version::VALKEY_FIELD_TTLS] {
        let file = file_of(&all_values(), version).unwrap();
        assert_eq!(values_in(&mut &file[..]).unwrap(), expected);
        assert_eq!(values_in(&mut Trickle(&file)).unwrap(), expected);
    }
}

#[test]
fn a_cut_or_a_flipped_bit_is_always_noticed() {
    let file = file_of(&all_values(), Version::REDIS_FIELD_TTLS).unwrap();
    for at in 0..file.len() {
        assert!(values_in(&mut &file[..at]).is_err(), "cut at {at}");
        let mut damaged = file.clone();
        damaged[at] ^= 1 << (at % 8);
        // A version below 5 has no checksum to notice with.
        assert!(values_in(&mut &damaged[..]).is_err() || (5..9).contains(&at), "flip at {at}");
    }
}

#[test]
fn damaged_values_neither_panic_nor_take_much_memory() {
    const HUGE_LENGTHS: [&[u8]; 3] =
        [b"\x80\x3f\xff\xff\xff", b"\x81\xff\xff\xff\xff\xff\xff\xff\xff", b"\xff\xff\xff\x7f"];
    let (mut rng, mut accepted_count) = (SmallRng::seed_from_u64(1), 0);
    for _ in 0..60_000 {
        let sample = SAMPLES.choose(&mut rng).unwrap();
        let mut body = sample.body.to_vec();
        for _ in 0..rng.random_range(1..4) {
            let at = rng.random_range(0..body.len());
            match rng.random_range(0..8) {
                0 => _ = body.splice(at..=at, HUGE_LENGTHS.choose(&mut rng).unwrap().to_vec()),
                1 => body.truncate(at + 1),
                2 => body[0] = rng.random_range(0..30),
                3 | 4 => body[at] = body[at].wrapping_add_signed(rng.random_range(-2..=2)),
                _ => body[at] = rng.random(),
            }
        }
        let (payload, mut result) = (Sample { body: &body, ..*sample }.payload(), None);
        let peak_bytes = allocation_counter::measure(|| result = restore(&payload).ok()).bytes_max;
        assert!(peak_bytes < 256 << 10, "{peak_bytes} bytes for {}", body.escape_ascii());
        if let Some(value) = result {
            let again = restore(&rdb::dump(value.view())).expect("what we write, we can read");
            assert_eq!(describe(again.view()), describe(value.view()));
            accepted_count += 1;
        }
    }
    assert!(accepted_count > 1_000, "the damage is too coarse to reach the values");
}

#[test]
fn writing_allocates_nothing() {
    let mut values = all_values();
    let nothing_packed = Limits {
        hash_max_listpack_entries: 0,
        set_max_intset_entries: 0,
        set_max_listpack_entries: 0,
        zset_max_listpack_entries: 0,
        list_max_listpack_size: 1,
        ..Limits::default()
    };
    values.extend(SAMPLES.iter().map(|s| rdb::restore(&s.payload(), &nothing_packed).unwrap()));
    values.push(AnyValue::Packed(Kind::String, b"compressible ".repeat(100_000)));
    let mut sink = io::sink();
    let mut writer = Writer::new(&mut sink, Buffers::reserved(true));
    let write = || write_file(&mut writer, &values, Version::REDIS_FIELD_TTLS).unwrap();
    assert_eq!(allocation_counter::measure(write).count_total, 0);
}

#[test]
fn what_cannot_be_held_is_refused_by_name() {
    for (file, expected) in [
        (&b"REDIS0015"[..], "RDB version 15 is newer"),
        (b"VALKEY081", "RDB version 81 is newer"),
        (b"*2\r\n$6\r\nSELECT", "not an RDB file"),
        (b"REDIS0014\xfe\x02\x1c\x02a\n", r#"key "a\n" in database 2: Evenkeel cannot hold"#),
        (b"REDIS0009\x07\x01j\x81\x45\xe2\x52\x38\xdf\x91\x2c\x03", "module type ReJSON-RL"),
        (b"REDIS0013\xf3\x01abcd\x02\x07\x00\x00\x01k\x01v", r#""k" in database 0: Evenkeel"#),
        (b"VALKEY080\x18\x01k", "unknown RDB type 24"),
        (b"REDIS0011\x02\x01s\x02\x01a\x01a", "an element appears twice"),
    ] {
        let error = values_in(&mut &file[..]).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn function_payloads_come_back() {
    let mut payload = rdb::dump_functions([&b"one"[..], b"two"]);
    assert_eq!(rdb::restore_functions(&payload).unwrap(), [b"one", b"two"]);
    payload[2] ^= 1;
    assert!(matches!(rdb::restore_functions(&payload), Err(Error::Checksum)));
}
